"""The machine's clock is corrected while the daemon runs. Timers do not notice, and timestamps do."""

import pytest

from agent.engines.scripted import call
from agent.routines.records import RoutineDraft
from gateway.daemon.wiring import running_daemon
from gateway.simulator.clock import VirtualClock
from gateway.simulator.phone import VirtualPhone
from tests.support.api import until
from tests.support.world import surroundings

HOUR, DAY = 3600, 86_400


class WrongClock(VirtualClock):
    def __init__(self, true):
        self.error = 0
        self._true = true

    def now(self):
        return self._true.now() + self.error

    async def wait(self, event, seconds):
        return await self._true.wait(event, seconds)


@pytest.fixture
async def world(home):
    phone = VirtualPhone(VirtualClock(pace=1))
    settings = {"whatsapp.settle_seconds": 0, "user.timezone": "UTC"}
    async with surroundings(
        home, lambda request: call("reply", text="Hello"), phone=phone, settings=settings
    ) as world:
        world.clock = WrongClock(world.phone.clock)
        async with running_daemon(home, world.clock) as world.daemon:
            await world.settled()
            yield world


async def passing(world, seconds):
    for _ in range(seconds // 5):
        await world.phone.clock.advance(5)
        await world.settled()


@pytest.mark.parametrize("error", [-HOUR, 3 * HOUR])
async def test_a_message_with_no_alert_still_reaches_the_owner(world, error):
    world.clock.error = error
    await passing(world, 10)
    world.app.receive("Ana", "Are you open?")
    await passing(world, 20)
    await world.telegram.owner.wait_for("Are you open?")


async def test_a_locked_phones_notification_is_relayed_though_the_clock_is_a_year_ahead(world):
    world.phone.lock(pin="1234")
    world.clock.error = 365 * DAY
    world.app.receive("Ana", "Are you open?")
    await world.round()
    await world.telegram.owner.wait_for("Are you open?")


async def test_the_owners_use_of_the_phone_is_not_taken_for_ours(world):
    await passing(world, 10)
    world.clock.error = -HOUR
    world.app.receive("Ana", "Are you open?")
    world.phone.owner_touches()
    await world.round()
    assert not world.app.opened


async def test_a_routine_goes_on_after_a_clock_that_ran_a_year_ahead_is_put_right(world):
    book = world.daemon.routines.store
    await book.add(
        book.checked(RoutineDraft("bins", "telegram", "0 9 * * *", "Bins", 0, None, None, None, False))
    )
    due = (await book.named("bins")).next_at
    world.clock.error = 365 * DAY
    book.changed.set()
    await world.telegram.owner.wait_for("Bins")
    world.clock.error = 0
    book.changed.set()

    async def is_due_as_before():
        return (await book.named("bins")).next_at == due

    await until(is_due_as_before)
