"""Whatever customers and the owner do, in any order and across a clock change, the diary stays sound."""

import asyncio
import tempfile
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.store.database import Database
from gateway.booking.records import BookingRefused
from gateway.booking.service import Bookings
from tests.support.booking import MADRID, Salon, moment, open_salon

# As typed, and the hours of the day that are then open.
HOURS = {
    "daily 00:00-06:00": {0, 1, 2, 3, 4, 5},
    "daily 01:00-03:00 04:00-06:00": {1, 2, 4, 5},
    "daily 22:00-04:00": {22, 23, 0, 1, 2, 3},
    "daily 02:00-05:00": {2, 3, 4},
}
ACTS = """book book book hold hold confirm confirm move hold_move cancel
          add owner_move owner_cancel hours close wait"""
steps = st.tuples(
    st.sampled_from(ACTS.split()),
    st.integers(0, 5),  # The customer.
    st.integers(0, 1),  # The day: that of the change, or the next.
    st.integers(0, 23),  # The quarter of an hour.
    st.sampled_from(["goes on"] * 6 + ["restarts", "crashes"]),
)


class Crash(Exception):
    pass


async def act(salon, known, first_day, step):
    name, who, day, quarter, _ = step
    diary, customer, service = salon.diary, str(who), ("Cut", "Colour")[quarter % 3 == 0]
    start = (datetime.fromisoformat(first_day) + timedelta(days=day, minutes=15 * quarter)).isoformat()[:16]
    other = known[quarter % len(known)] if known else None
    number, its_customer = (other.id, other.customer or customer) if other else (0, customer)
    acts = {
        "book": lambda: diary.book(customer, service, start),
        "hold": lambda: diary.hold(customer, service, start),
        "confirm": lambda: diary.confirm(its_customer, number),
        "move": lambda: diary.move(its_customer, number, start),
        "hold_move": lambda: diary.hold_move(its_customer, number, start),
        "cancel": lambda: diary.cancel(its_customer, number),
        "add": lambda: diary.owner_add(service, start),
        "owner_move": lambda: diary.owner_move(number, start),
        "owner_cancel": lambda: diary.owner_cancel(number),
        "hours": lambda: diary.change_setup(lambda setup: setup.with_hours(list(HOURS)[quarter % 4])),
        "close": lambda: diary.change_setup(lambda setup: setup.with_closed(start[:10], is_closed=who == 0)),
    }
    if name == "wait":
        salon.clock.time += quarter * 1800
    else:
        with suppress(BookingRefused):
            if name not in ("hours", "close"):
                known.append(await acts[name]())
                assert (
                    name in ("confirm", "cancel", "owner_cancel") or known[-1].start.isoformat()[:16] == start
                )
            else:
                await acts[name]()


async def check(salon, before):
    live, setup = await salon.diary.owner_list(), await salon.diary.setup()
    for one, other in pairwise(live):
        assert (
            one.end.timestamp() <= other.start.timestamp()
            or one.id == other.replaces
            or other.id == one.replaces
        )
    # The owner may move a past booking ahead, whatever else its customer has.
    coming = [each for each in live if each.interval[0] > salon.clock.time and not each.owner_told]
    counts = Counter(each.customer for each in coming if not each.replaces)
    assert all(count <= 2 for customer, count in counts.items() if customer)
    open_hours = {minute // 60 % 24 for start, end in setup.hours[0] for minute in range(start, end)}
    assert open_hours in HOURS.values()
    placed = {(each.id, each.version) for each in before}
    for each in live:
        assert each.minutes == setup.services[each.service]
        if (each.id, each.version) not in placed:
            for second in range(*each.interval, 900):
                wall = datetime.fromtimestamp(second, MADRID)
                assert wall.hour in open_hours and wall.date() not in setup.closed


async def play(path, first_day, todo):
    todo, known = list(reversed(todo)), []
    async with Database.open(path) as database:
        clock = (await open_salon(database, next(iter(HOURS)), f"{first_day}T00:00")).clock
    clock.time = moment(f"{first_day}T00:00") - 8 * 3600
    while todo:
        async with Database.open(path) as database:
            bookings = Bookings(database, clock, lambda: MADRID)
            salon = Salon(bookings, await bookings.diary(), clock)
            ending = "goes on"
            while todo and ending == "goes on":
                step, before = todo.pop(), await salon.diary.owner_list()
                with suppress(Crash):
                    async with database.transaction(synced=False):
                        await act(salon, known, first_day, step)
                        if (ending := step[-1]) == "crashes":
                            raise Crash
                if ending == "crashes" and step[0] != "wait":
                    assert await salon.diary.owner_list() == before
                await check(salon, before)


@pytest.mark.parametrize("examples", [12, pytest.param(200, marks=pytest.mark.soak)])
@pytest.mark.slow
def test_nothing_overlaps_and_nothing_is_placed_outside_the_hours(examples):
    @settings(max_examples=examples, deadline=None)
    @given(st.sampled_from(["2027-03-28", "2027-10-31"]), st.lists(steps, min_size=25, max_size=50))
    def run(first_day, todo):
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(play(Path(folder, "deskhand.db"), first_day, todo))

    run()
