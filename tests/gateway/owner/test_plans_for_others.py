"""Plans that an agent or a routine asked for."""
# ruff: noqa: F811

import asyncio

import pytest

from agent.engines.scripted import call
from agent.jobs.store import JobSpec
from agent.routines.records import RoutineDraft
from gateway.backup.unfinished import close_unfinished
from gateway.simulator.telegram.server import TelegramStandIn
from tests.support.plans import Held, open_studio, studio, todo, using  # noqa: F401
from tests.support.team import settled

AGENTS = "boss: {tools: send_to_agent}\nr: {super_agent: true}"
PAUSE = call("pause", reason="May I order?")


def asking(background=False):
    ask = using(call("send_to_agent", agent="r", message="Order", background=background))
    return lambda request: "Noted" if request.origin.channel == "a2a" else ask(request)


def wake_ups(studio):
    asked = studio.model.asked("plain")
    return [r.messages[-1].text for r in asked if (r.origin.agent, r.origin.channel) == ("boss", "a2a")]


async def statuses(studio):
    return [job.status for job in await settled(studio.daemon.jobs.store)]


@pytest.mark.parametrize("background", [False, True])
async def test_a_hand_off_pauses_with_its_plan_and_its_sender_gets_the_result(studio, background):
    studio.script(AGENTS, plain=asking(background), step=[PAUSE, "Ordered"])
    await studio.api.chat("Ask r", agent="boss", conversation="c")
    assert await statuses(studio) == ["paused"] and not wake_ups(studio)
    _, again = await studio.api.chat("Ask r", agent="boss")
    assert "paused" in again["trace"][0]["result"] and len(await studio.jobs()) == 1
    await studio.api.call("POST", "/api/plans/1/resume")
    assert await statuses(studio) == ["done"]
    [woken] = wake_ups(studio)
    assert "The answer" in woken
    said = [stored.message.text for stored in await studio.daemon.conversations.messages("c")]
    assert "May I order?" in "".join(said) and said[-1].endswith("Noted")


@pytest.mark.parametrize("path", ["/api/plans/1/cancel", "/api/conversations/a2a:0:boss:r/abort?job=1"])
async def test_a_paused_hand_off_is_cancelled_as_a_plan_or_as_a_job(studio, path):
    studio.script(AGENTS, plain=asking(), step=PAUSE)
    await studio.api.chat("Ask r", agent="boss")
    await studio.api.call("POST", path)
    assert await statuses(studio) == ["cancelled"]
    assert ["Do not report it as done" in text for text in wake_ups(studio)] == [True]


async def test_the_end_of_a_chain_that_paused_answers_the_hand_off(studio):
    agents = (
        "boss: {tools: send_to_agent}\nr: {can_call: z, communication_type: chain}\nz: {super_agent: true}"
    )
    studio.script(agents, plain=asking(), step=[PAUSE, "Ordered"])
    await studio.api.chat("Ask r", agent="boss")
    await studio.api.call("POST", "/api/plans/2/resume")
    assert await statuses(studio) == ["done"] * 2
    assert ["The answer" in text for text in wake_ups(studio)] == [True]


@pytest.mark.parametrize(("last", "status"), [("2/resume", "done"), ("1/cancel", "cancelled")])
async def test_a_resumed_hand_off_pauses_again_for_the_next_plan_in_its_chain(studio, last, status):
    agents = (
        "boss: {tools: send_to_agent}\nz: {super_agent: true}\n"
        "r: {super_agent: true, can_call: z, communication_type: chain}"
    )
    studio.script(agents, plain=asking(), step=[PAUSE, "Found", PAUSE, "Ordered"])
    await studio.api.chat("Ask r", agent="boss")
    await studio.api.call("POST", "/api/plans/1/resume")
    jobs = await studio.jobs()
    assert [(job["status"], job["resumable"]) for job in jobs] == [("paused", False), ("paused", True)]
    assert (await studio.api.call("POST", "/api/plans/1/resume"))[0] == 409
    await studio.api.call("POST", f"/api/plans/{last}")
    assert await statuses(studio) == [status] * 2 and len(wake_ups(studio)) == 1


async def test_a_hand_off_whose_plan_runs_out_of_time_wakes_its_sender(studio):
    studio.script(AGENTS, plain=asking(background=True), step=(held := Held()))
    studio.daemon.config.update({"super_agent.job_minutes": 0.1})
    await studio.api.chat("Ask r", agent="boss")
    await held.reached.wait()
    await studio.api.clock.advance(7)
    assert await statuses(studio) == ["timed_out"]
    assert ["ran past its time" in text for text in wake_ups(studio)] == [True]


@pytest.mark.parametrize("background", [False, True])
async def test_a_plan_that_a_restart_paused_is_not_called_lost(home, background):
    async with open_studio(home) as studio:
        studio.script(AGENTS, plain=asking(background), step=(held := Held()))
        chat = asyncio.create_task(studio.api.chat("Ask r", agent="boss"))
        await held.reached.wait()
    await asyncio.gather(chat, return_exceptions=True)
    async with open_studio(home) as studio:
        studio.script(AGENTS)
        assert await statuses(studio) == ["paused"]
        await studio.api.call("POST", "/api/plans/1/resume")
        assert await statuses(studio) == ["done"]
        assert ["The answer" in text for text in wake_ups(studio)] == [True]


async def test_a_restore_cancels_a_paused_hand_off_with_its_plan(home):
    async with open_studio(home) as studio:
        studio.script(AGENTS, plain=asking(), step=PAUSE)
        await studio.api.chat("Ask r", agent="boss")
    await close_unfinished(home.database)
    async with open_studio(home) as studio:
        assert await statuses(studio) == ["cancelled"]


async def test_a_hand_off_and_plan_that_were_stored_as_two_jobs_still_resume(studio):
    """That is how 0.1.0 stored them."""
    studio.script(AGENTS, plain=asking(), step=[PAUSE, "Ordered"])
    await studio.api.chat("Ask r", agent="boss")
    jobs = studio.daemon.jobs.store
    one = await jobs.get(1)
    about = one.project, "boss", "r", one.turn_text, one.conversation, one.turn_delegation
    plan = await jobs.open(JobSpec("dispatch", *about, state=one.state))
    await jobs.move(plan.id, "paused")
    await studio.daemon.database.run("UPDATE jobs SET state = '{}' WHERE id = 1")
    await studio.api.call("POST", "/api/plans/2/resume")
    assert await statuses(studio) == ["done", "done"]
    assert ["The answer" in text for text in wake_ups(studio)] == [True]


async def test_a_step_that_found_its_agent_busy_may_ask_again(studio):
    ask, held = call("call_agent", agent="z", message="Look"), Held()

    async def verify(request):
        if "still working" not in request.messages[0].text or held.release.is_set():
            return "0.9"
        held.release.set()
        while await studio.daemon.jobs.store.matching("running", sender="r"):
            await asyncio.sleep(0.01)
        return "0.1"

    agents = "r: {super_agent: true}\nz:"
    await studio.run(agents, plan=todo(a="", b=""), step=using(ask), plain=held, verify=verify)
    assert len(studio.model.asked("plain")) == 2


async def test_no_attempt_acts_on_what_another_paused_to_ask(studio):
    async def ordering(request):
        await asyncio.sleep(0.2)
        return call("create_task", title="Order")

    result = await studio.run("r: {super_agent: {tries: 2}}", step=[PAUSE, ordering, "Ordered"])
    assert result["_status"] == "paused" and not await studio.tasks()


async def add_routine(studio, schedule):
    """Not by the command line, whose clock is the real one and not the daemon's."""
    store = studio.daemon.routines.store
    draft = RoutineDraft("flour", "exec_agent", schedule, "Order", 0, "r", None, None, False)
    return await store.add(store.checked(draft))


async def test_a_routines_plan_is_listed_and_cancelled_on_telegram(home):
    async with (
        TelegramStandIn.serve() as server,
        open_studio(home, {"telegram": server.settings()}) as studio,
    ):
        chat = server.owner

        async def shown(wanted):
            waiting = asyncio.ensure_future(chat.wait_for(wanted))
            while not (await asyncio.wait([waiting], timeout=0.01))[0]:
                await studio.api.clock.advance(1)
            return waiting.result()

        studio.script(step=PAUSE)
        await add_routine(studio, "once:1m")
        first = await shown(lambda message: message.buttons)
        chat.write("/plan")
        again = await shown(lambda message: message.buttons and message.id != first.id)
        await shown("Paused plans: 1")
        assert await chat.press(again, "Cancel") == "Cancelled."
        assert await chat.press(first, "Resume") == "That plan is no longer waiting for this answer."
        assert await statuses(studio) == ["cancelled"]


async def start_routine(studio):
    return await studio.daemon.routines.scheduler.run_now(await add_routine(studio, "every:1d"))


async def record_of(studio, run):
    _, found = await studio.api.call("GET", f"/api/routines/runs/{run.id}")
    return found["state"], found["result"]


@pytest.mark.parametrize(
    ("action", "record"), [("resume", ("ok", "The answer")), ("cancel", ("stopped", ""))]
)
async def test_a_routines_record_follows_its_plan_through_pauses(studio, action, record):
    studio.script(step=[PAUSE, call("pause", reason="Rye?"), "Ordered"])
    run = await start_routine(studio)
    assert (await record_of(studio, run))[0] == "paused"
    await studio.api.call("POST", "/api/plans/1/resume")
    state, text = await record_of(studio, run)
    assert state == "paused" and "Rye?" in text
    await studio.api.call("POST", f"/api/plans/1/{action}")
    assert await record_of(studio, run) == record


async def test_a_routines_record_follows_a_plan_that_a_restart_paused(home):
    async with open_studio(home) as studio:
        studio.script(step=(held := Held()))
        run = await start_routine(studio)
        await held.reached.wait()
    async with open_studio(home) as studio:
        studio.script()
        await studio.api.call("POST", "/api/plans/1/resume")
        assert await record_of(studio, run) == ("ok", "The answer")
