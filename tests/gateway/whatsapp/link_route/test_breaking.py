"""A kill, a full disk or a moved clock during a reply by the link doubles, loses and claims nothing."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from agent.system.clock import Clock
from gateway.daemon.wiring import running_daemon
from gateway.simulator.kdeconnect_shade import Habits
from gateway.simulator.phone import VirtualPhone
from gateway.whatsapp.store.outbox import REPOST_SECONDS
from tests.gateway.whatsapp.link_route.test_link_route import WARNING, replies
from tests.gateway.whatsapp.link_route.test_relaying import hears
from tests.support.api import until
from tests.support.daemon_process import DaemonProcess
from tests.support.link import linked_world

OPEN, SENT = "Are you open?", [("Ana", "We are open\n\n🤖 Automated assistant")]
PENDING, UNCONFIRMED = "Pending in WhatsApp", "Unconfirmed"


def at_moment(world, moment, action):
    """Act once: in the model's call, as the list is asked for before the reply, or as the reply arrives."""
    actions, shade = [action], world.kde.shade

    def after_action(function):
        def wrapped(*arguments):
            if actions:
                actions.pop()()
            return function(*arguments)

        return wrapped

    if moment == "deciding":
        world.model.follow(after_action(replies))
    elif moment == "listing":
        list_all = shade.list_all
        shade.list_all = lambda: after_action(list_all)() if world.model.requests else list_all()
    else:
        shade.reply = after_action(shade.reply)
    return lambda: not actions


async def assert_honest(world, moment):
    """A reply that the phone lost is called unconfirmed, and its chat still waits."""
    assert len(world.replies) == 1 and OPEN in "".join(world.told)
    assert world.app.sent == ([] if moment == "lost" else SENT)
    claims = "".join(world.told)
    assert "✅ Sent" not in claims and "Not sent" not in claims
    assert (PENDING in claims) == (moment != "lost")


@pytest.mark.parametrize(
    "moment",
    ["replying", *(pytest.param(each, marks=pytest.mark.soak) for each in ("deciding", "listing", "lost"))],
)
@pytest.mark.slow
async def test_kill_9(home, moment):
    habits = Habits(loses_replies=moment == "lost")
    async with linked_world(home, replies, phone=VirtualPhone(), habits=habits) as world:
        daemon = await asyncio.to_thread(DaemonProcess(home).start)
        try:
            await until(lambda: world.kde.received)
            has_happened = at_moment(world, moment, daemon.kill)
            world.app.receive("Ana", OPEN)
            await until(has_happened)
            await asyncio.to_thread(daemon.start)
            await until(lambda: (UNCONFIRMED if moment == "lost" else PENDING) in "".join(world.told), 60)
            await assert_honest(world, moment)
        finally:
            daemon.kill()


@pytest.mark.parametrize("moment", ["deciding", "listing", "replying", "lost"])
async def test_a_full_disk(home, moment):
    habits = Habits(loses_replies=moment == "lost")
    async with linked_world(home, replies, habits=habits) as world, world.running():
        database, filling = world.daemon.database, []
        has_happened = at_moment(
            world,
            moment,
            lambda: filling.append(asyncio.create_task(database.run("PRAGMA query_only = ON"))),
        )
        world.app.receive("Ana", OPEN)
        await until(has_happened)
        await until(database.failed.is_set if moment != "lost" else filling[0].done)
        await hears(world, "I cannot save data")
        await world.phone.clock.advance(2 * REPOST_SECONDS)
        assert len(world.replies) == (moment in ("replying", "lost"))
        await database.run("PRAGMA query_only = OFF")
        await hears(world, UNCONFIRMED if moment == "lost" else PENDING)
        await assert_honest(world, moment)
        assert len(await world.daemon.whatsapp.waiting.all()) == (moment == "lost")


async def test_a_repost_that_we_are_slow_to_store_does_not_count_as_unconfirmed(home):
    async with linked_world(home, replies) as world, world.running():
        database, holding, may_end = world.daemon.database, [], asyncio.Event()

        async def hold_database():
            async with database.transaction():
                await may_end.wait()

        has_happened = at_moment(
            world, "replying", lambda: holding.append(asyncio.create_task(hold_database()))
        )
        world.app.receive("Ana", OPEN)
        await until(has_happened)
        await world.phone.clock.jump(REPOST_SECONDS)
        may_end.set()
        await world.until_sends(("link", "pending"))
        await world.settled()
        assert await database.all("SELECT 1 FROM linked_phones WHERE unconfirmed") == []


class MovableClock(Clock):
    """The computer's. As in life, moving it moves neither its timers nor the phone's clock."""

    def __init__(self, true):
        self.true, self.error = true, 0

    def now(self):
        return self.true.now() + self.error

    async def wait(self, event, seconds):
        return await self.true.wait(event, seconds)


@asynccontextmanager
async def with_movable_clock(home, habits=None):
    async with linked_world(home, replies, habits=habits) as world:
        clock = MovableClock(world.phone.clock)
        async with running_daemon(home, clock=clock) as world.daemon:
            await world.connected()
            await until(lambda: world.kde.received)
            yield world, clock


@pytest.mark.parametrize("seconds", [-7200, 7200])
@pytest.mark.parametrize("moment", ["listing", "replying", "lost"])
@pytest.mark.slow
async def test_a_moved_clock(home, moment, seconds):
    async with with_movable_clock(home, Habits(loses_replies=moment == "lost")) as (world, clock):
        has_happened = at_moment(world, moment, lambda: setattr(clock, "error", seconds))
        world.app.receive("Ana", OPEN)
        await until(has_happened)
        if (moment, seconds) == ("listing", 7200):
            await hears(world, "Not sent (it expired")
            assert (world.replies, len(await world.daemon.whatsapp.waiting.all())) == ([], 1)
        else:
            await hears(world, UNCONFIRMED if moment == "lost" else PENDING)
            await assert_honest(world, moment)


async def test_a_clock_set_back_does_not_hide_that_the_owner_opened_the_chat(home):
    async with with_movable_clock(home) as (world, clock):
        world.app.receive("Ana", OPEN)
        await world.until_sends(("link", "pending"))
        clock.error = -7200
        world.app.owner_writes("Ana", "I will call you")
        await asyncio.sleep(0.05)
        world.app.receive("Ana", "At what time?")
        await hears(world, WARNING)
        assert world.app.sent == SENT


@pytest.mark.parametrize("renamed", ["entry", "conversation_contact_name"])
async def test_the_link_answers_while_the_screen_cannot_be_used(home, renamed):
    async with linked_world(home, replies, adb=True) as world:
        world.phone.remove_lock()
        world.phone.faults.renamed_ids = {renamed: "renamed"}
        async with world.running():
            world.app.receive("Ana", OPEN)
            await until(lambda: world.model.requests)
            await hears(world, "I still answer through the link")
            opened = len(world.app.opened)
            world.app.receive("Bo", OPEN)
            await world.after_a_while(lambda: world.app.chat("Bo").sent)
            await hears(world, "Bo")
            assert len(world.app.opened) == opened
