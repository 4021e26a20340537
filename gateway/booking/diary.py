"""One phone's bookings. Each change checks and writes in one transaction, which may be the caller's.

Every check comes before the first write, so a refusal leaves the caller's transaction as it was.
"""

import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo

from agent.store.database import Database
from agent.system.clock import DAY, HOUR, Clock
from gateway.booking import slots
from gateway.booking.calendars.store import CalendarStore
from gateway.booking.openings import Openings
from gateway.booking.records import UID_PREFIX, Booking, BookingRefused, RefusalReason
from gateway.booking.setup import MAX_NAME_CHARACTERS, Setup
from gateway.booking.times import Interval, contains, local, midnight, overlap, parse_start, without

HOLD_SECONDS = 2 * HOUR
MAX_FOR_A_CUSTOMER = 2
LISTED_DAYS = 45
"""How far ahead a model is shown the free time."""

_LIVE = "(state = 'confirmed' OR state = 'held' AND held_until > :now)"
_NEW_VERSION = "version = version + 1, changed_at = :now, contact_told = 0, owner_told = :by_owner"


@dataclass
class Diary:
    """`start` is always the owner's local YYYY-MM-DDTHH:MM. A method that takes a `customer` key reaches
    only that customer's bookings. Those named `owner_...` reach any."""

    phone: str
    database: Database
    clock: Clock
    zone: Callable[[], tzinfo]
    changed: Callable[[], None]

    def __post_init__(self) -> None:
        self.calendars = CalendarStore(self.phone, self.database, self.clock, self.zone)

    async def setup(self) -> Setup:
        row = await self.database.one("SELECT setup FROM booking_setups WHERE phone = ?", [self.phone])
        return Setup.from_json(row["setup"]) if row else Setup()

    async def change_setup(self, change: Callable[[Setup], Setup]) -> list[Booking]:
        """Returns the bookings that the change leaves outside the hours. They stay, so tell the owner."""
        async with self.database.transaction():
            before = await self.setup()
            after = change(before)
            await self.database.run(
                "INSERT INTO booking_setups VALUES (?1, ?2) ON CONFLICT DO UPDATE SET setup = ?2",
                [self.phone, after.to_json()],
            )
            coming = await self._select("state = 'confirmed' AND start > :now")
        self.changed()
        return [
            booking
            for booking in coming
            if self._is_open(before, booking.interval) and not self._is_open(after, booking.interval)
        ]

    # Free time

    async def slots(self, service: str, day: date | None = None) -> list[datetime]:
        setup, zone = await self.setup(), self.zone()
        _, minutes = setup.service(service)
        found = (local(start, zone) for start in slots.starts(await self._free(setup) or [], minutes))
        return [start for start in found if day in (None, start.date())]

    async def prompt(self, customer: str) -> str:
        openings = await self.openings(customer)
        return openings.text if openings else ""

    async def openings(self, customer: str) -> Openings | None:
        """The services, the free time and this customer's bookings. None until it is set up."""
        setup, zone = await self.setup(), self.zone()
        if not setup.is_ready:
            return None
        own = await self.of_customer(customer)
        earliest, latest = slots.bookable_window(setup, self.clock.now(), zone)
        unlisted = local(earliest, zone).date() + timedelta(days=LISTED_DAYS)
        listed = earliest, min(latest, midnight(unlisted, zone))
        free = await self._free(setup, [booking.id for booking in own if booking.state == "held"], listed)
        services = "; ".join(f"{name} ({minutes} min)" for name, minutes in setup.services.items())
        lines = [f"Now: {local(self.clock.now(), zone):%a %Y-%m-%d %H:%M}", f"Services: {services}"]
        if free is None:
            lines.append("The free time is not known now. Offer no time and book nothing.")
        else:
            lines.append("Free time (a service must start and end within one range):")
            lines.append(slots.free_text(setup, free, zone, unlisted if listed[1] < latest else None))
            lines.append(f"The last day that can be booked is {local(latest - 1, zone).date()}.")
        for each in own:
            label = f"Their booking {each.id}" if each.state == "confirmed" else "Waiting for the owner"
            moving = f" (moving booking {each.replaces})" if each.replaces else ""
            lines.append(f"{label}{moving}: {each.service}, {each.start:%a %Y-%m-%d %H:%M}")
        confirmed = [each for each in own if each.state == "confirmed"]
        return Openings("\n".join(lines), setup, free or [], confirmed, zone)

    # What a customer can do

    async def of_customer(self, customer: str) -> list[Booking]:
        """Their future bookings and live holds."""
        return await self._select(f"customer = :customer AND start > :now AND {_LIVE}", customer=customer)

    async def find(self, customer: str, booking_id: int) -> Booking | None:
        """Find one of the customer's bookings, in any state."""
        found = await self._select("id = :id AND customer = :customer", id=str(booking_id), customer=customer)
        return next(iter(found), None)

    async def hold(self, customer: str, service: str, start: str, name: str = "") -> Booking:
        """Keep a slot for `confirm`. Asking again for one's own hold or booking returns it."""
        async with self.database.transaction():
            setup = await self.setup()
            if not setup.is_ready:
                raise BookingRefused(RefusalReason.NOT_SET_UP)
            service, minutes = setup.service(service)
            interval = await self._interval(start, minutes)
            own = await self.of_customer(customer)
            for booking in own:
                if (booking.service, booking.interval, booking.replaces) == (service, interval, None):
                    return booking
            superseded = _holds_over(own, interval)
            self._check_count(own, superseded)
            await self._check(interval, superseded)
            await self._delete_holds(superseded)
            return await self._insert(customer, name, service, interval)

    async def hold_move(self, customer: str, booking_id: int, start: str) -> Booking:
        """Keep a new slot for a booking, which stays where it is until `confirm`."""
        async with self.database.transaction():
            booking = await self._own(customer, booking_id, "state = 'confirmed' AND start > :now")
            interval = await self._interval(start, booking.minutes)
            own = await self.of_customer(customer)
            superseded = _holds_over(own, interval) + [each.id for each in own if each.replaces == booking.id]
            await self._check(interval, [booking.id, *superseded])
            await self._delete_holds(superseded)
            return await self._insert(customer, booking.name, booking.service, interval, booking.id)

    async def confirm(self, customer: str, hold_id: int) -> Booking:
        """Check the slot again and book it. A hold that has expired is booked only if it could be made now.

        The hold of a move is used up, and the moved booking is returned under its own id.
        """
        async with self.database.transaction():
            hold = await self._own(customer, hold_id, "state != 'cancelled'")
            if hold.state == "confirmed":
                return hold
            own = await self.of_customer(customer)
            if hold.replaces:
                await self._own(customer, hold.replaces, "state = 'confirmed' AND start > :now")
            else:
                self._check_count(own, [hold.id])
            await self._check(
                hold.interval, [hold.id, hold.replaces or hold.id], needs_notice=hold not in own
            )
            return await self._place(hold.replaces or hold.id, hold.interval, by_owner=False)

    async def release(self, customer: str, hold_id: int | None = None, keep: int | None = None) -> None:
        """Give up one hold, or all of this customer's except `keep`."""
        await self.database.run(
            """DELETE FROM bookings
               WHERE phone = ? AND customer = ? AND state = 'held'
               AND id = coalesce(?, id) AND id IS NOT ?""",
            [self.phone, customer, hold_id, keep],
        )

    async def book(self, customer: str, service: str, start: str, name: str = "") -> Booking:
        async with self.database.transaction():
            return await self.confirm(customer, (await self.hold(customer, service, start, name)).id)

    async def move(self, customer: str, booking_id: int, start: str) -> Booking:
        async with self.database.transaction():
            return await self.confirm(customer, (await self.hold_move(customer, booking_id, start)).id)

    async def cancel(self, customer: str, booking_id: int) -> Booking:
        async with self.database.transaction():
            booking = await self._own(customer, booking_id, "state = 'confirmed' AND start > :now")
            return await self._cancel(booking.id, by_owner=False)

    # What the owner can do

    async def owner_list(self, first: date | None = None, until: date | None = None) -> list[Booking]:
        """Bookings and live holds from the first day, or from now. `until` is not included."""
        start = midnight(first, self.zone()) if first else self.clock.now()
        end = midnight(until, self.zone()) if until else float("inf")
        return await self._select(f"end > :start AND start < :end AND {_LIVE}", start=start, end=end)

    async def owner_add(
        self, service: str, start: str, name: str = "", customer: str | None = None, anyway: bool = False
    ) -> Booking:
        """`anyway` allows a time that is past, closed or busy in a calendar, but never another booking's."""
        async with self.database.transaction():
            service, minutes = (await self.setup()).service(service)
            interval = await self._interval(start, minutes)
            await self._make_room(interval, None, anyway)
            booking = await self._insert(customer, name, service, interval, by_owner=True)
            return await self._place(booking.id, interval, by_owner=True)

    async def owner_move(self, booking_id: int, start: str, anyway: bool = False) -> Booking:
        async with self.database.transaction():
            booking = await self._one(booking_id, "state = 'confirmed'")
            interval = await self._interval(start, booking.minutes)
            await self._make_room(interval, booking.id, anyway)
            return await self._place(booking.id, interval, by_owner=True)

    async def owner_cancel(self, booking_id: int) -> Booking:
        """Cancel a booking or a hold."""
        async with self.database.transaction():
            booking = await self._one(booking_id, "state != 'cancelled'")
            if booking.state == "held":
                await self._delete_holds([booking.id])
                return booking
            return await self._cancel(booking.id, by_owner=True)

    # Checks

    def _is_open(self, setup: Setup, interval: Interval) -> bool:
        return contains(slots.open_times(setup, interval, self.zone()), interval)

    async def _taken(self, window: Interval, ignored: Collection[int]) -> list[Interval]:
        rows = await self.database.all(
            f"SELECT id, start, end FROM bookings WHERE phone = :phone AND end > :start AND start < :end "
            f"AND {_LIVE}",
            {"phone": self.phone, "now": self.clock.now(), "start": window[0], "end": window[1]},
        )
        return [(start, end) for booking_id, start, end in rows if booking_id not in ignored]

    async def _free(
        self, setup: Setup, ignored: Collection[int] = (), within: Interval | None = None
    ) -> list[Interval] | None:
        """None while a calendar cannot be trusted."""
        if (known_until := await self.calendars.known_until()) is None:
            return None
        start, end = slots.bookable_window(setup, self.clock.now(), self.zone())
        window = slots.next_step(start + 1), min(end, known_until)
        if within:
            window = max(window[0], slots.next_step(within[0])), min(window[1], slots.next_step(within[1]))
        taken = await self._taken(window, ignored) + await self.calendars.busy(window, ignored)
        return without(slots.open_times(setup, window, self.zone()), taken)

    async def _refusal(
        self, reason: RefusalReason, interval: Interval, ignored: Collection[int] = ()
    ) -> BookingRefused:
        setup, (wanted, end) = await self.setup(), interval
        for within in ((wanted - 7 * DAY, end + 7 * DAY), None):
            others = slots.nearest(
                await self._free(setup, ignored, within) or [], (end - wanted) // 60, wanted
            )
            if len(others) == slots.NEAREST:
                break
        return BookingRefused(reason, [local(start, self.zone()) for start in others])

    async def _interval(self, start: str, minutes: int) -> Interval:
        moment, other = parse_start(start, self.zone())
        interval = moment, moment + minutes * 60
        if moment != other:
            raise await self._refusal(
                RefusalReason.REPEATED if moment < other else RefusalReason.SKIPPED, interval
            )
        return interval

    def _check_count(self, own: list[Booking], ignored: Collection[int]) -> None:
        # The hold of a move does not count, or someone with two bookings could move neither.
        if sum(not each.replaces and each.id not in ignored for each in own) >= MAX_FOR_A_CUSTOMER:
            raise BookingRefused(RefusalReason.TOO_MANY)

    async def _check(self, interval: Interval, ignored: Collection[int], needs_notice: bool = True) -> None:
        if (known_until := await self.calendars.known_until()) is None:
            raise BookingRefused(RefusalReason.NO_CALENDAR)
        setup, now = await self.setup(), self.clock.now()
        earliest, latest = slots.bookable_window(setup, now, self.zone())
        faults = {
            RefusalReason.PAST: interval[0] <= now,
            RefusalReason.TOO_SOON: needs_notice and interval[0] < earliest,
            RefusalReason.TOO_FAR: interval[1] > min(latest, known_until),
            RefusalReason.CLOSED: not self._is_open(setup, interval),
            RefusalReason.TAKEN: bool(await self._taken(interval, ignored)),
            RefusalReason.BUSY: bool(await self.calendars.busy(interval, ignored)),
        }
        for reason, applies in faults.items():
            if applies:
                raise await self._refusal(reason, interval, ignored)

    async def _make_room(self, interval: Interval, moving: int | None, anyway: bool) -> None:
        """The owner's booking ends any hold on that time. Its customer is then offered the nearest times."""
        ignored = [moving] if moving else []
        others = await self._select(
            f"end > :start AND start < :end AND id IS NOT :moving AND {_LIVE}",
            start=interval[0],
            end=interval[1],
            moving=moving,
        )
        faults = {
            RefusalReason.TAKEN: any(each.state == "confirmed" for each in others),
            RefusalReason.PAST: not anyway and interval[1] <= self.clock.now(),
            RefusalReason.CLOSED: not anyway and not self._is_open(await self.setup(), interval),
            RefusalReason.BUSY: not anyway and bool(await self.calendars.busy(interval, ignored)),
        }
        for reason, applies in faults.items():
            if applies:
                raise await self._refusal(reason, interval, ignored)
        await self.database.run_many(
            "UPDATE bookings SET held_until = 0 WHERE id = ?", [[each.id] for each in others]
        )

    # Rows

    async def _select(self, condition: str, **values: object) -> list[Booking]:
        rows = await self.database.all(
            f"SELECT * FROM bookings WHERE phone = :phone AND {condition} ORDER BY start, id",
            {"phone": self.phone, "now": self.clock.now(), **values},
        )
        zone = self.zone()
        return [Booking.of(row, zone) for row in rows]

    async def _one(self, booking_id: int, condition: str = "1", **values: object) -> Booking:
        # As text, since SQLite cannot take a number of more than 64 bits.
        found = await self._select(f"id = :id AND {condition}", id=str(booking_id), **values)
        if not found:
            raise BookingRefused(RefusalReason.NOT_FOUND)
        return found[0]

    async def _own(self, customer: str, booking_id: int, condition: str) -> Booking:
        return await self._one(booking_id, f"customer = :customer AND {condition}", customer=customer)

    async def _insert(
        self,
        customer: str | None,
        name: str,
        service: str,
        interval: Interval,
        replaces: int | None = None,
        by_owner: bool = False,
    ) -> Booking:
        now = self.clock.now()
        label = "".join(filter(str.isprintable, " ".join(name.split())))[:MAX_NAME_CHARACTERS]
        who = [UID_PREFIX + uuid.uuid4().hex, self.phone, customer, label, by_owner]
        booking_id = await self.database.insert(
            """INSERT INTO bookings (uid, phone, customer, name, added_by_owner, service, start, end,
                                     replaces, held_until, changed_at, state)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'held')""",
            [*who, service, *interval, replaces, now + HOLD_SECONDS, now],
        )
        return await self._one(booking_id)

    async def _delete_holds(self, ids: Collection[int]) -> None:
        await self.database.run_many("DELETE FROM bookings WHERE id = ?", [[each] for each in ids])

    async def _place(self, booking_id: int, interval: Interval, by_owner: bool) -> Booking:
        change = "state = 'confirmed', start = :start, end = :end, held_until = NULL, reminded = 0"
        return await self._update(booking_id, change, by_owner, start=interval[0], end=interval[1])

    async def _cancel(self, booking_id: int, by_owner: bool) -> Booking:
        return await self._update(booking_id, "state = 'cancelled'", by_owner)

    async def _update(self, booking_id: int, change: str, by_owner: bool, **values: object) -> Booking:
        await self.database.run(
            f"UPDATE bookings SET {change}, clash_told = 0, {_NEW_VERSION} WHERE id = :id",
            {"id": booking_id, "now": self.clock.now(), "by_owner": by_owner, **values},
        )
        await self.database.run("DELETE FROM bookings WHERE replaces = ?", [booking_id])
        self.changed()
        return await self._one(booking_id)


def _holds_over(own: list[Booking], interval: Interval) -> list[int]:
    """A customer's own hold does not block them, because the new hold replaces it."""
    return [each.id for each in own if each.state == "held" and overlap(each.interval, interval)]
