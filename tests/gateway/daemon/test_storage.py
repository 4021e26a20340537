"""A full disk and a damaged database, under the whole daemon."""

import asyncio
import itertools

import pytest

from agent.engines.scripted import call
from agent.routines.records import RoutineDraft
from agent.system.errors import DeskhandError
from gateway.owner.notices import Notice
from gateway.simulator.clock import VirtualClock
from gateway.simulator.phone import VirtualPhone
from gateway.simulator.stand_ins import PHONE_NAME
from tests.support.api import open_api
from tests.support.damage import damage
from tests.support.world import running_world

HELLO = "Hello, this is the assistant!"
FAILED, RECOVERED = "I cannot save data", "I can save data again"


def answers(request):
    return call("reply", text=HELLO) if "New:\n" in request.messages[0].text else "Noted"


async def refuse_writes(world, refusing=True):
    """A limit on pages would let small writes through, into pages that have room."""
    await world.daemon.database.run(f"PRAGMA query_only = {refusing}")


def times_told(world, words):
    return sum(words in text for text in world.told)


def sent_to(world, title):
    return [text for chat, text in world.app.sent if chat == title]


async def test_nothing_is_opened_confirmed_or_repeated_until_it_can_be_recorded(home):
    async with running_world(home, answers) as world:
        owner, notices = world.telegram.owner, world.daemon.telegram.notices
        async with notices.sending:
            await notices.post(Notice(("Queued before",)))
            await refuse_writes(world)
        world.app.receive("Ana", "Are you open?")
        owner.write("Hi")
        assert await world.alert("Ana", "Are you open?") == 503
        await owner.wait_for(FAILED)
        world.daemon.whatsapp.wake(PHONE_NAME)
        await world.daemon.whatsapp.idle()
        await asyncio.sleep(1)

        assert [chat.unread for chat in world.app.chats] == [1]
        assert len(world.telegram.unconfirmed) == 1
        assert not world.model.requests
        assert (
            "make it and its folder writable" in (await world.daemon.health())["parts"]["storage"]["detail"]
        )

        await refuse_writes(world, False)
        for words in (RECOVERED, "Noted", "Are you open?"):
            await owner.wait_for(words)
        await world.settled()
        assert sent_to(world, "Ana") == [HELLO]
        assert [times_told(world, words) for words in (FAILED, RECOVERED, "Queued before", "Noted")] == [
            1
        ] * 4
        assert (await world.daemon.health())["parts"]["storage"]["ok"]


async def test_an_alert_that_is_the_only_copy_of_a_message_outlasts_a_full_disk(home):
    async with running_world(home, answers, settings={"whatsapp.merge_minutes": 0}) as world:
        world.daemon.config.update({"phones": None})
        await refuse_writes(world)
        for name, words in (("Ana", "Are you open?"), ("Ana", "Are you open?"), ("Ben", "And tomorrow?")):
            assert await world.alert(name, words) == 503
        await refuse_writes(world, False)
        await world.telegram.owner.wait_for("And tomorrow?")
        await world.settled()
        assert "\n".join(world.told).count("Are you open?") == 1


async def test_a_routine_that_ends_while_nothing_can_be_written_is_closed_afterwards(home):
    async with open_api(home, {"super_agent.judge.continue_unfinished": False}) as api:
        database, routines = api.daemon.database, api.daemon.routines

        async def fill(request):
            await database.run("PRAGMA query_only = ON")
            return "Done"

        api.engine.follow(fill)
        draft = RoutineDraft("news", "super_agent", "0 9 * * *", "Report", 0, None, None, None, False)
        run = await routines.scheduler.run_now(await routines.store.add(routines.store.checked(draft)))
        await database.failed.wait()
        await routines.scheduler.wait_for(run.id, 0.2)
        await database.run("PRAGMA query_only = OFF")
        await routines.scheduler.wait_for(run.id, 60)
        assert await routines.store.unfinished() == []


@pytest.mark.soak
@pytest.mark.timeout(600)
async def test_writes_that_fail_from_any_step_of_a_round_lose_and_repeat_nothing(home):
    phone, settings = VirtualPhone(VirtualClock(pace=1)), {"whatsapp.merge_minutes": 0}
    async with running_world(home, answers, phone=phone, settings=settings) as world:
        for step in itertools.count(1):
            name, words = f"Contact {'i' * step}", f"Question {'x' * step}?"
            target = world.phone.calls.count + step

            async def fill(each, target=target):
                if each.number == target:
                    await refuse_writes(world)

            world.phone.calls.before[:] = [fill]
            world.app.receive(name, words)
            await world.alert()
            await world.daemon.whatsapp.idle()
            is_last = world.phone.calls.count < target
            world.phone.calls.before.clear()
            await refuse_writes(world, False)
            await world.daemon.database.try_again()
            await world.phone.clock.advance(240)
            await world.round()
            assert sent_to(world, name) == [HELLO], step
            await world.telegram.owner.wait_for(words)
            if is_last:
                break


async def test_a_full_disk_is_named_to_a_client_and_the_same_order_works_afterwards(home):
    async with open_api(home) as api:
        api.engine.follow(lambda request: "Noted")
        await api.daemon.database.all("PRAGMA max_page_count = 1")
        status, answer = await api.chat("words " * 50_000)
        assert status == 503
        assert "free some space" in answer["error"]
        await api.daemon.database.all("PRAGMA max_page_count = 1000000")
        assert (await api.chat("words " * 50_000))[0] == 200


async def test_damage_while_running_reaches_the_owner_and_refuses_the_next_start(home):
    async with running_world(home, answers) as world:
        damage(home, "chats")
        await world.daemon.database.run("PRAGMA shrink_memory")
        world.app.receive("Ana", "Are you open?")
        await world.alert()
        assert "deskhand restore" in (await world.telegram.owner.wait_for(FAILED)).text
        await world.daemon.whatsapp.idle()
        world.app.receive("Ben", "And tomorrow?")
        world.daemon.whatsapp.wake(PHONE_NAME)
        await world.daemon.whatsapp.idle()
        assert "Ben" not in [chat.title for chat in world.app.opened]
        assert not (await world.daemon.health())["parts"]["storage"]["ok"]
    with pytest.raises(DeskhandError, match=r"deskhand\.db cannot be used .* restore"):
        async with open_api(home):
            pass
