"""A crash, a full disk or a moved clock in the middle of a publish, an order or a booking."""

import itertools
import sqlite3
from contextlib import suppress

import pytest

from agent.engines.scripted import call
from agent.store.failure import StorageFailure
from agent.system.clock import DAY, HOUR
from gateway.owner.notices import Press, Topic
from gateway.whatsapp.commands.publishing import PUBLISH_TOPIC, Publishing
from gateway.whatsapp.model import SendState, SendStep
from tests.support.booking import moment
from tests.support.counter import Counter

ORDER = call("take_order", items=[{"id": "p1", "quantity": 2}], details="name: Ana; day: Friday")


def book(start="2027-01-05T17:00"):
    return call("book", service="cut", start=start)


def fill_disk(database, commits_left):
    """Each later commit fails as SQLite's does on a full disk. Returns what makes room again."""
    connection, commits = database._connection, itertools.count()
    commit = connection.commit

    async def failing():
        if next(commits) >= commits_left:
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorcode = sqlite3.SQLITE_FULL
            raise error
        await commit()

    connection.commit = failing
    return lambda: delattr(connection, "commit")


async def column(counter, query):
    return [row[0] for row in await counter.store.database.all(query)]


async def answer(counter):
    """Decide what waits, and press Send or Accept on each card. It is safe to repeat."""
    for chat in await counter.store.chats.undecided_chats("main"):
        await counter.decide(chat)
    await counter.deliver()
    for card in await counter.store.cards.pending():
        await counter.service.cards.press(card.id, "send")
    await counter.deliver()
    await counter.service.business.follow_up()


async def at_each_commit(counter, begin, work, restarts):
    """Interrupt the work at its first commit, then at its second, and so on, and let it finish each time."""
    for step in itertools.count():
        async with counter.open():
            await begin(step)
            make_room = fill_disk(counter.store.database, step)
            with suppress(StorageFailure):
                await work()
            make_room()
            has_failed = counter.store.database.failure is not None
            if not restarts:
                await work()
        async with counter.open():
            await work()
            yield step
        if not has_failed:
            assert step
            return


@pytest.mark.parametrize("restarts", [True, False], ids=["crash", "full disk"])
@pytest.mark.parametrize("mode", ["auto", "draft"])
@pytest.mark.parametrize("table", ["orders", "bookings"])
@pytest.mark.slow
async def test_it_is_made_once_and_confirmed_once(home, table, mode, restarts):
    counter = Counter(home, mode, stores_notices=True)

    async def begin(step):
        if not step:
            await counter.publish()
            await counter.take_bookings()
        counter.model.follow(lambda _: ORDER if table == "orders" else book(f"2027-01-05T{9 + step:02}:00"))
        await counter.writes(f"Ana {'i' * (step + 1)}", "Two croissants on Friday, or a cut")

    async for step in at_each_commit(counter, begin, lambda: answer(counter), restarts):
        states = await column(counter, f"SELECT state FROM {table}")
        assert states == ["accepted" if table == "orders" else "confirmed"] * (step + 1)
        confirmed = [title for title, text in counter.sent if "is confirmed" in text or "Booked" in text]
        assert len(confirmed) == len(set(confirmed)) == step + 1
        notices = await column(counter, "SELECT body FROM telegram_notices")
        assert sum("Order #" in each or "Booked: #" in each for each in notices) == step + 1


@pytest.mark.parametrize("restarts", [True, False], ids=["crash", "full disk"])
async def test_a_list_is_replaced_whole_and_the_owner_sees_that(home, restarts):
    counter, previews = Counter(home, stores_notices=True), []

    async def begin(step):
        await counter.publish()
        previews.append(await counter.shop.prepare("prices.csv", b"Name,Price\nCroissant,9\nTea,1"))

    async def press():
        assert len((await counter.shop.catalog()).items) in (2, 4)
        Publishing(counter.shop, counter.config, counter.notices)
        topic = Topic(PUBLISH_TOPIC, str(len(previews)))
        await counter.notices.responders[PUBLISH_TOPIC](Press(topic, f"confirm {previews[-1].id}"))

    async for step in at_each_commit(counter, begin, press, restarts):
        assert [item.price for item in (await counter.shop.catalog()).items.values()] == [9, 1]
        assert await column(counter, "SELECT count(*) FROM shop_item_words") == [2]
        notices = await column(counter, "SELECT body FROM telegram_notices")
        assert sum("Published." in each for each in notices) == step + 1


@pytest.mark.parametrize("jump", [3 * HOUR, 365 * DAY])
async def test_a_clock_that_runs_ahead_and_comes_back_never_books_one_time_twice(home, jump):
    async with Counter(home, "draft").open() as salon:
        await salon.take_bookings()
        await salon.hears("Ana", "Tuesday at 5?", book())
        salon.clock.time += jump
        await salon.hears("Bo", "Tuesday at 5?", book())
        salon.clock.time -= jump
        for card in salon.cards:
            await salon.press(card, "send")
        assert sum("Booked" in text for _, text in salon.sent) == 1
        assert [each.state for each in await salon.diary.owner_list()] == ["confirmed"]


@pytest.mark.parametrize(("asked", "day"), [("2027-03-27T23:30", "03-29"), ("2027-10-30T23:30", "11-01")])
async def test_a_card_that_waits_over_a_clock_change_books_the_time_that_it_shows(home, asked, day):
    async with Counter(home, "draft").open() as salon:
        salon.clock.time = moment(asked)
        await salon.take_bookings()
        await salon.hears("Ana", "Monday at 9?", book(f"2027-{day}T09:00"))
        salon.clock.time += 5 * HOUR
        [text] = await salon.press(salon.cards[0], "send")
        [booking] = await salon.diary.owner_list()
        assert text.endswith("at 09:00.") and booking.interval[0] == moment(f"2027-{day}T09:00")


async def test_a_confirmation_does_not_go_once_its_time_has_passed(salon):
    await salon.diary.change_setup(lambda setup: setup.with_notice(0))
    salon.clock.time = moment("2027-01-04T10:25")
    await salon.hears("Ana", "Can I come now?", book("2027-01-04T10:30"), deliver=False)
    salon.clock.time = moment("2027-01-04T11:01")
    [send] = await salon.store.outbox.unfinished("main")
    assert (send.state, send.step) == (SendState.QUEUED, SendStep.WAITING)
    assert await salon.deliver() == []
    await salon.service.business.follow_up()
    assert "was not sent" in salon.told[-1]


async def test_a_reminders_card_does_not_send_once_its_time_has_passed(home):
    async with Counter(home, "draft").open() as salon:
        await salon.take_bookings()
        await salon.diary.change_setup(lambda setup: setup.with_reminders(True))
        await salon.hears("Ana", "Tuesday at 5?", book())
        await salon.press(salon.cards[0], "send")
        salon.clock.time = moment("2027-01-04T18:00")
        await salon.service._reminders.queue_due("main")
        await salon.deliver()
        salon.clock.time += DAY + HOUR
        assert await salon.press(salon.cards[0], "send") == []
