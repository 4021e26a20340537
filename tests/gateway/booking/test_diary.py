import asyncio
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from agent.system.clock import DAY, HOUR
from agent.system.errors import DeskhandError
from gateway.backup.unfinished import close_unfinished
from gateway.booking.diary import HOLD_SECONDS
from gateway.booking.records import BookingRefused, RefusalReason
from gateway.booking.service import Bookings
from gateway.booking.wording import confirmation
from tests.support.booking import MADRID, moment, open_salon

FIVE = "2027-01-05T17:00"


@pytest.fixture
async def salon(database):
    return await open_salon(database)


async def refusal(work):
    with pytest.raises(BookingRefused) as raised:
        await work
    return raised.value


async def test_of_many_at_once_one_gets_the_slot_and_the_rest_the_nearest(salon):
    tries = (salon.diary.book(str(number), "cut", FIVE) for number in range(5))
    won, *lost = await asyncio.gather(*tries, return_exceptions=True)
    assert won.start.isoformat() == "2027-01-05T17:00:00+01:00"
    for each in lost:
        assert each.reason is RefusalReason.TAKEN
        assert [f"{start:%H:%M}" for start in each.nearest] == ["16:00", "16:30", "17:30"]


@pytest.mark.parametrize(
    ("start", "reason"),
    [
        ("2027-01-01T10:00", RefusalReason.PAST),
        ("2027-01-04T09:45", RefusalReason.TOO_SOON),
        ("2027-02-04T10:00", RefusalReason.TOO_FAR),
        ("2027-01-05T17:45", RefusalReason.CLOSED),
        ("2027-01-09T10:00", RefusalReason.CLOSED),
        ("2027-01-06T10:00", RefusalReason.CLOSED),
    ],
)
async def test_the_limits_of_the_set_up_hold(salon, start, reason):
    await salon.diary.change_setup(lambda setup: setup.with_closed("2027-01-06"))
    refused = await refusal(salon.diary.hold("ana", "Cut", start))
    assert (refused.reason, len(refused.nearest)) == (reason, 3)


@pytest.mark.parametrize("start", ["Tuesday", "2027-02-30T10:00", "2027-01-05T17:00Z", "9999-12-31T23:59"])
async def test_a_start_in_another_form_is_an_error(salon, start):
    with pytest.raises(DeskhandError, match="YYYY-MM-DD"):
        await salon.diary.hold("ana", "Cut", start)


async def test_a_customer_reaches_only_their_own(salon):
    diary = salon.diary
    booking, hold = (
        await diary.book("ana", "Cut", FIVE, "Ana"),
        await diary.hold("ana", "Cut", "2027-01-06T10:00"),
    )
    for work in (
        diary.cancel("bo", booking.id),
        diary.move("bo", booking.id, "2027-01-07T10:00"),
        diary.confirm("bo", hold.id),
        diary.cancel("ana", 10**30),
    ):
        assert (await refusal(work)).reason is RefusalReason.NOT_FOUND
    await diary.release("bo", hold.id)
    assert await diary.of_customer("ana") == [booking, hold]
    theirs, others = await diary.prompt("ana"), await diary.prompt("bo")
    assert "Their booking 1: Cut, Tue 2027-01-05 17:00" in theirs and "Wed 2027-01-06 09:00-18:00" in theirs
    assert "Tue 2027-01-05 09:00-17:00 17:30-18:00\nWed 2027-01-06 09:00-10:00 10:30-18:00" in others
    assert "Ana" not in others and "Their" not in others


async def test_a_model_is_told_where_the_list_ends(salon):
    assert (await salon.diary.prompt("ana")).endswith(
        "09:00-18:00\nThe last day that can be booked is 2027-02-03."
    )
    await salon.diary.change_setup(lambda setup: setup.with_days_ahead(365))
    assert "Wed 2027-02-17 09:00-18:00\nDays from 2027-02-18 on are not" in await salon.diary.prompt("ana")


async def test_two_at_most_and_they_can_still_be_moved(salon):
    first = await salon.diary.book("ana", "Cut", FIVE)
    await salon.diary.hold("ana", "Cut", "2027-01-06T10:00")
    assert (
        await refusal(salon.diary.hold("ana", "Cut", "2027-01-07T10:00"))
    ).reason is RefusalReason.TOO_MANY
    assert await salon.diary.book("ana", "Cut", FIVE) == first
    hold = await salon.diary.hold_move("ana", first.id, "2027-01-05T17:15")
    assert {"17:00", "17:30"}.isdisjoint(await salon.starts())
    moved = await salon.diary.confirm("ana", hold.id)
    assert (moved.id, confirmation(moved, "en")) == (first.id, confirmation(hold, "en"))
    assert len(await salon.diary.owner_list()) == 2


async def test_a_hold_expires_and_is_checked_again(salon):
    lost = await salon.diary.hold("ana", "Cut", FIVE)
    kept = await salon.diary.hold("bo", "Cut", "2027-01-06T10:00")
    salon.clock.time += HOLD_SECONDS
    await salon.diary.book("cy", "Cut", FIVE)
    assert (await refusal(salon.diary.confirm("ana", lost.id))).reason is RefusalReason.TAKEN
    assert (await salon.diary.confirm("bo", kept.id)).state == "confirmed"


async def test_a_booking_is_undone_with_the_transaction_that_it_joined(salon, database):
    with pytest.raises(ZeroDivisionError):
        async with database.transaction():
            await salon.diary.book("ana", "Cut", FIVE)
            raise ZeroDivisionError
    assert await salon.diary.owner_list() == []


async def test_the_owner_comes_before_a_hold_but_not_before_a_booking(salon):
    hold = await salon.diary.hold("ana", "Cut", FIVE)
    booking = await salon.diary.owner_add("Cut", FIVE)
    assert (await refusal(salon.diary.confirm("ana", hold.id))).reason is RefusalReason.TAKEN
    assert (await refusal(salon.diary.owner_add("Cut", FIVE, anyway=True))).reason is RefusalReason.TAKEN
    assert await salon.diary.change_setup(lambda setup: setup.with_closed("2027-01-05")) == [booking]
    assert (
        await refusal(salon.diary.owner_move(booking.id, "2027-01-05T20:00"))
    ).reason is RefusalReason.CLOSED
    assert (await salon.diary.owner_move(booking.id, "2027-01-05T20:00", anyway=True)).start.hour == 20


@pytest.mark.parametrize(
    ("zone", "day", "hour", "reason"),
    [
        ("Europe/Madrid", "2027-03-28", "02", RefusalReason.SKIPPED),
        ("Europe/Madrid", "2027-10-31", "02", RefusalReason.REPEATED),
        ("America/Santiago", "2027-09-05", "00", RefusalReason.SKIPPED),
        ("America/Santiago", "2027-04-03", "23", RefusalReason.REPEATED),
    ],
)
async def test_the_hour_of_a_clock_change_is_neither_offered_nor_booked(database, zone, day, hour, reason):
    salon = await open_salon(database, "daily 00:00-24:00", f"{day[:8]}01T08:00", ZoneInfo(zone))
    starts = await salon.starts(day)
    assert len(set(starts)) == len(starts) >= 90
    assert not [start for start in starts if start.startswith(hour)]
    assert (await refusal(salon.diary.book("ana", "Cut", f"{day}T{hour}:30"))).reason is reason


async def test_code_writes_the_confirmation(salon):
    booking = await salon.diary.book("ana", "Cut", FIVE)
    assert [confirmation(booking, language) for language in ("en", "es", "pt")] == [
        "Booked: Cut, Tuesday 5 January at 17:00.",
        "Reservado: Cut, martes 5 de enero a las 17:00.",
        "Agendado: Cut, terça-feira, 5 de janeiro, às 17:00.",
    ]


async def test_a_reminder_is_off_by_default_and_given_once_to_those_who_booked(salon):
    booking = await salon.diary.book("ana", "Cut", FIVE)
    await salon.diary.owner_add("Cut", "2027-01-05T16:00", customer="bo")
    await salon.diary.cancel("cy", (await salon.diary.book("cy", "Cut", "2027-01-05T15:00")).id)
    salon.clock.time = moment(FIVE) - DAY + 60
    await salon.diary.book("di", "Cut", "2027-01-05T14:00")
    assert await salon.bookings.due_reminders() == []
    await salon.diary.change_setup(lambda setup: setup.with_reminders(True))
    salon.clock.time += 6 * HOUR
    assert await salon.bookings.due_reminders() == []
    salon.clock.time += 10 * HOUR
    assert await salon.bookings.due_reminders() == [booking]
    await salon.bookings.mark_reminded(booking)
    assert await salon.bookings.due_reminders() == []


async def test_a_restored_backup_does_not_repeat_a_reminder(salon, home, database):
    salon.clock.time = time.time() - 2 * DAY
    start = datetime.fromtimestamp(time.time() + 12 * HOUR, UTC)
    bookings = Bookings(database, salon.clock, lambda: UTC)
    await (await bookings.diary()).owner_add("Cut", f"{start:%Y-%m-%dT%H:%M}", anyway=True)
    assert await close_unfinished(home.database) == [
        "Bookings in the next 24 hours, for which no reminder is sent: 1"
    ]


async def test_word_of_a_booking_does_not_count_for_its_move(salon):
    booking = await salon.diary.book("ana", "Cut", FIVE)
    await salon.bookings.mark_told(booking.id, booking.version, "contact")
    assert await salon.bookings.untold("contact") == []
    assert len(await salon.bookings.untold("owner")) == 1
    moved = await salon.diary.owner_move(booking.id, "2027-01-06T10:00")
    await salon.bookings.mark_told(booking.id, booking.version, "contact")
    assert (await salon.bookings.untold("contact"), await salon.bookings.untold("owner")) == ([moved], [])


async def test_forgetting_keeps_the_time_and_retention_removes_it(salon):
    await salon.diary.book("ana", "Cut", FIVE, "Ana")
    await salon.bookings.forget("ana", "Ana".__eq__)
    assert await salon.bookings.history("ana") == []
    assert [(each.name, each.customer) for each in await salon.diary.owner_list()] == [("", None)]
    assert await salon.bookings.expire(moment(FIVE) + DAY) == 1


async def test_what_was_set_up_with_no_phone_goes_to_the_first(salon, database):
    await salon.diary.book("ana", "Cut", FIVE)
    bookings = Bookings(database, salon.clock, lambda: MADRID, lambda: ["shop", "home"])
    assert await (await bookings.diary("home")).prompt("ana") == ""
    assert len(await (await bookings.diary("shop")).of_customer("ana")) == 1
