import asyncio
import json

from click.testing import CliRunner

from agent.assistant import TurnRequest
from agent.channels import CHANNELS
from agent.engines.scripted import call
from gateway.cli.commands import memory, routine
from gateway.simulator.clock import VirtualClock
from gateway.simulator.phone import VirtualPhone
from tests.support.world import surroundings

SETTINGS = {"whatsapp.settle_seconds": 0, "super_agent.judge.continue_unfinished": False}


async def typed(module, *words):
    return await asyncio.to_thread(CliRunner().invoke, module.command, words)


async def test_a_fact_told_on_telegram_outlives_a_restart_and_never_reaches_whatsapp(home):
    script = [call("remember", fact="The safe opens with CANARY."), "Noted.", "Here.", call("leave")]
    async with surroundings(
        home, script, phone=VirtualPhone(VirtualClock(pace=1)), settings=SETTINGS
    ) as world:
        async with world.running():
            world.telegram.owner.write("The safe opens with CANARY")
            await world.telegram.owner.wait_for("Noted.")
        await world.phone.clock.advance(120)
        async with world.running():
            await world.daemon.assistant.answer(TurnRequest("How do I get at the cash?", CHANNELS["cli"]))
            assert "The safe opens with CANARY." in json.dumps(world.model.bodies[-1])
            world.app.receive("Ana", "What opens the safe?")
            await world.round()
            request = json.dumps(world.model.bodies[-1])
            assert "What opens the safe?" in request
            assert "CANARY" not in request
    assert (await typed(memory, "reindex")).exit_code == 0
    assert (await typed(memory, "search", "safes")).stdout == "The safe opens with CANARY.\n"
    assert "get at the cash? -> Here." in (await typed(memory, "search", "cash")).stdout


async def test_a_routine_added_with_no_daemon_runs_and_a_reply_has_its_context(home):
    async with surroundings(home, ["Ana is waiting.", "Since noon."], settings=SETTINGS) as world:
        added = await typed(routine, "add", "Who waits", "--schedule", "0 9 1 1 *", "--prompt", "Look")
        assert "daemon start" in added.stderr
        async with world.running():
            assert (await typed(routine, "run", "who waits")).stdout == "Ana is waiting.\n"
            result = await world.telegram.owner.wait_for("Ana is waiting.")
            world.telegram.owner.write("Since when?", reply_to=result)
            await world.telegram.owner.wait_for("Since noon.")
            assert "Who waits\n> Ana is waiting." in world.model.requests[-1].messages[-1].text

            await typed(routine, "add", "x", "--kind", "shell", "--schedule", "@yearly", "--prompt", "exit 3")
            assert "Exit code 3" in str((await typed(routine, "run", "x")).exception)
    assert "ok: Ana is waiting." in (await typed(routine, "history", "Who waits")).stdout
    assert "disabled" in (await typed(routine, "disable", "x")).stdout
    assert "next" in (await typed(routine, "enable", "x")).stdout
    await typed(routine, "remove", "x")
    assert [each["name"] for each in json.loads((await typed(routine, "list", "--json")).stdout)] == [
        "Who waits"
    ]


async def test_a_reply_is_marked_only_if_what_it_quotes_met_outside_text(home):
    async with surroundings(home, settings=SETTINGS) as world, world.running():
        chat = world.telegram.owner

        async def reply_asks(quoted, fact):
            message = await chat.wait_for(quoted)
            world.model.follow([call("remember", fact=fact), f"Kept {fact}"])
            chat.write("Keep that", reply_to=message)
            shown = await chat.wait_for(lambda it: it.buttons or it.text == f"Kept {fact}")
            return bool(shown.buttons)

        await typed(routine, "add", "job", "--schedule", "@yearly", "--prompt", "Look")
        world.model.follow(["All is quiet."])
        await typed(routine, "run", "job")
        assert not await reply_asks("All is quiet.", "one")
        world.model.follow(["My own words."])
        chat.write("Say something")
        assert not await reply_asks("My own words.", "two")

        world.model.follow([call("load_skill", name="phone"), call("phone_notifications"), "USB is on."])
        await typed(routine, "run", "job")
        assert await reply_asks("USB is on.", "three")
