"""A freelancer's day and a shop's, by each route: default settings in auto, and a two-second model."""

import asyncio
import random
from contextlib import asynccontextmanager

import pytest

from agent.engines.scripted import call
from gateway.simulator.adb.server import AdbServer
from gateway.simulator.kdeconnect import KdeConnect
from gateway.simulator.phone import LAUNCHER, VirtualPhone
from tests.gateway.whatsapp.intake.test_listener import SteppedClock, seconds_until
from tests.support.api import until
from tests.support.link import pair
from tests.support.office import HELLO, Office, new_messages

ROUTES = ("adb", "link", "both")
LONG = [pytest.mark.soak, pytest.mark.timeout(1800)]
TOPICS = ("cakes", "opening hours", "delivery to the station", "gluten", "paying by card")


@asynccontextmanager
async def timed_office(home, database, route):
    phone = VirtualPhone(SteppedClock())
    async with AdbServer(phone) as adb, KdeConnect(phone) as app:
        office = Office(home, database, phone, adb.address)
        if route != "adb":
            pair(home, app, adb=route == "both")
        async with office.running():
            await until(lambda: route == "adb" or app.received)
            office.config.update({"whatsapp.settle_seconds": None})
            office.calls, office.decided = 0, []

            async def think(request):
                office.calls += 1
                await office.clock.wait(asyncio.Event(), 2)
                office.decided.append(text := new_messages(request))
                topic = next((each for each in TOPICS if each in text), None)
                return call("reply", text=f"{HELLO} Yes to {topic}." if topic else HELLO)

            office.model.follow(think)
            yield office
    assert phone.errors == []


async def pass_seconds(office, seconds):
    end = office.clock.now() + seconds
    await seconds_until(office, lambda: office.clock.now() >= end)


async def fragments(office, title, count, topic=""):
    for number in range(count):
        office.app.receive(title, f"part {number} {topic}".strip())
        await pass_seconds(office, 1)


@pytest.mark.parametrize("route", ["adb", "link", pytest.param("both", marks=LONG)])
async def test_a_reply_needs_one_visit_and_five_fragments_get_one_reply(home, database, route):
    async with timed_office(home, database, route) as office:
        office.app.receive("Ana", "Are you open?")
        assert 2 <= await seconds_until(office, lambda: office.app.sent) <= 5
        assert (office.calls, len(office.app.opened)) == (1, route != "link")
        await seconds_until(office, lambda: office.phone.foreground == LAUNCHER)
        await fragments(office, "Ben", 5)
        assert len(office.app.sent) == 1
        await seconds_until(office, lambda: office.app.sent[1:] and office.phone.foreground == LAUNCHER)
        assert office.app.sent[1:] == [("Ben", HELLO)] and office.calls <= 3
        assert [text.count("part") for text in office.decided if "part" in text] == [5]


@pytest.mark.parametrize(
    ("route", "messages"),
    [("adb", 4), ("both", 4), *(pytest.param(route, 60, marks=LONG) for route in ROUTES)],
)
async def test_a_freelancers_texts_are_decided_in_five_seconds_and_the_screen_stays_theirs(
    home, database, route, messages
):
    async with timed_office(home, database, route) as office:
        chance, phone, waits = random.Random(2), office.phone, []
        for number in range(messages):
            is_free = number % 20 == 19
            if is_free or number % 2:
                phone.unlock()
                phone.owner_leaves()
            else:
                phone.lock(pin="1234")
            await office.clock.jump(chance.uniform(300, 900))
            if number % 2 and not is_free:
                phone.owner_uses()
            await pass_seconds(office, chance.uniform(0, 2))
            touches, sent = len(phone.inputs), len(office.app.sent)
            title, text = f"Client {number % 15}", f"Question {number}: {TOPICS[number // 15]}?"
            office.app.receive(title, text)
            waits.append(await seconds_until(office, lambda text=text: text in "".join(office.decided)))
            assert waits[-1] <= 5, text
            await pass_seconds(office, 3)
            assert is_free or len(phone.inputs) == touches
            if route != "adb" and not is_free:
                assert [each for each, _ in office.app.sent[sent:]][-1:] == [title], text
        print(f"{route}: {messages} texts, {len(office.app.sent)} replies, slowest {max(waits):.1f} s")
        assert len(set(office.app.sent)) == len(office.app.sent)


@pytest.mark.parametrize(
    ("route", "bursts"), [("adb", 1), ("link", 1), *(pytest.param(route, 44, marks=LONG) for route in ROUTES)]
)
@pytest.mark.slow
async def test_with_a_third_of_the_messages_in_bursts_a_thread_costs_at_most_1_2_calls(
    home, database, route, bursts
):
    """The long form is 396 messages from 80 customers in twelve hours."""
    async with timed_office(home, database, route) as office:
        threads = [1, 1, 1, 3, 1, 1, 1] * bursts
        if route == "both":
            office.phone.lock(pin="1234")
        for number, count in enumerate(threads):
            await fragments(office, f"Customer {number % 80}", count, TOPICS[number // 80])
            await seconds_until(office, lambda number=number: len(office.app.sent) > number)
            assert len(office.app.sent) == number + 1, office.told[-2:]
            await seconds_until(office, lambda: office.phone.foreground == LAUNCHER or route == "both")
            await office.clock.jump(135)
        print(f"{route}: {len(threads)} threads, {office.calls / len(threads):.3f} calls a thread")
        assert len(office.app.sent) == len(threads) and office.calls <= 1.2 * len(threads)
