import asyncio
from itertools import count

import pytest

from agent.assistant import TurnRequest
from agent.channels import CHANNELS
from agent.engines.scripted import call
from agent.owner import Consent
from agent.tool import Effect, Output, tool, tools_of
from agent.turn import Context, Delegation
from tests.support.core import ScriptedOwner
from tests.support.plans import Held, step_of, steps_of, todo, using

BUY = call("create_task", title="Buy milk")


class Errands:
    def __init__(self, studio):
        self.calls, self.fails, self.sent = 0, False, []
        self.reached, self.release = asyncio.Event(), asyncio.Event()
        self.release.set()
        studio.daemon.catalog |= tools_of(self)

    @tool(Effect.WRITE_RECORD)
    async def post(self, context: Context) -> Output:
        """Has a side effect."""
        self.reached.set()
        await self.release.wait()
        self.calls += 1
        return Output("Posted", is_error=self.fails and self.calls == 1)

    @tool(Effect.SEND_WHATSAPP)
    async def whatsapp_send(self, context: Context, text: str) -> Output:
        """Stands in for the phone."""
        self.sent.append(text)
        return Output("Sent", is_error=self.fails)

    @tool(Effect.READ)
    async def peek(self, context: Context) -> Output:
        """Brings outside text."""
        return Output("A stranger's words", outside_text=True)


def results(studio):
    return [last for request in studio.model.asked("step") if (last := request.messages[-1]).role == "tool"]


async def test_attempts_and_retries_share_one_call(studio):
    await studio.run("r: {super_agent: {tries: 3}}", step=using(BUY), verify="0.1")
    assert await studio.tasks() == ["Buy milk"]
    assert [result.is_error for result in results(studio)] == [False] * 6


async def test_attempts_that_word_it_differently_still_act_once(studio):
    numbers = count()

    def step(request):
        return using(call("create_task", title=f"Milk {next(numbers)}"))(request)

    await studio.run("r: {super_agent: {tries: 3}}", step=step, verify="0.1")
    assert len(await studio.tasks()) == 1


@pytest.mark.parametrize(("title", "consent"), [("Buy eggs", Consent.ONCE), ("Get milk", Consent.NO)])
async def test_a_retry_that_insists_may_add_only_what_the_owner_agrees_to(studio, title, consent):
    again, owner = call("create_task", title=title), ScriptedOwner(consent)
    studio.script(step=[BUY, "Done", again, again, "Done"], verify=["0.5\nNo eggs", "1"])
    await studio.daemon.assistant.answer(TurnRequest("Go", CHANNELS["api"], agent="r", owner=owner))
    assert [each.reason for each in owner.approvals] == ["repeat"]
    assert await studio.tasks() == ["Buy milk", *[title] * (consent is Consent.ONCE)]


async def test_calls_made_side_by_side_are_not_insisting(studio):
    reworded = (call("create_task", title="Buy eggs"), call("create_task", title="Get milk"))
    await studio.run(step=[BUY, "Done", reworded, "Done"], verify="0.1")
    assert await studio.tasks() == ["Buy milk"]


async def test_a_step_is_reminded_of_what_planning_did(studio):
    await studio.run(plan=[BUY, todo(a="")], step=using(call("create_task", title="Get milk")))
    assert await studio.tasks() == ["Buy milk"]


@pytest.mark.parametrize("fails", [False, True])
async def test_a_retry_sends_no_second_message_however_it_insists(studio, fails):
    errands = Errands(studio)
    errands.fails = fails
    studio.daemon.config.update({"super_agent.permission_mode": "total"})
    first, *again = (call("whatsapp_send", text=text) for text in ("At 5", "At five", "At five", "17:00"))
    agents = "r: {super_agent: true, tools: whatsapp_send}"
    result = await studio.run(agents, step=[first, "Done", *again, "Done"], verify="0.1")
    assert (errands.sent, result["_status"]) == (["At 5"], "partial")


SEND, ASK = call("whatsapp_send", text="At 5"), call("call_agent", agent="clerk", message="Tell Ana")


@pytest.mark.parametrize(("first", "retry"), [(SEND, ASK), (ASK, SEND), (ASK, ASK)])
async def test_a_retry_sends_no_second_message_through_another_agent(studio, first, retry):
    errands = Errands(studio)
    studio.daemon.config.update({"super_agent.permission_mode": "total"})
    agents = "r: {super_agent: true, tools: [whatsapp_send, call_agent]}\nclerk: {tools: whatsapp_send}"
    await studio.run(agents, step=[first, "Done", retry, retry, "Done"], plain=using(SEND), verify="0.1")
    assert errands.sent == ["At 5"]
    assert bool(studio.model.asked("plain")) and len(studio.model.asked("verify")) == 2


async def test_a_step_that_has_asked_the_owner_may_send_its_next_message(studio):
    errands = Errands(studio)
    studio.daemon.config.update({"super_agent.permission_mode": "total"})
    ask, confirm = (call("whatsapp_send", text=text) for text in ("Free at 5?", "See you then"))
    step = [ask, call("pause", reason="Did she agree?"), confirm, confirm, "Done"]
    await studio.run("r: {super_agent: true, tools: whatsapp_send}", step=step)
    await studio.sdk.resume_dispatch("s", "r", "Yes")
    assert errands.sent == ["Free at 5?", "See you then"]


@pytest.mark.parametrize(
    ("retry", "lines"), [(["echo a >> log"], "a"), (["echo  a >>log"], "a"), (["echo a >> log"] * 2, "aa")]
)
async def test_a_command_runs_again_only_if_the_retry_insists(studio, home, retry, lines):
    studio.daemon.config.update({"super_agent.permission_mode": "total"})
    first, *again = (call("run_shell", command=command) for command in ("echo a >> log", *retry))
    await studio.run(step=[first, "Done", *again, "Done"], verify="0.1")
    assert (home.workspace / "log").read_text().split() == list(lines)


async def test_the_tools_of_a_skill_are_covered_too(studio):
    calls = {1: call("load_skill", name="tasks"), 3: BUY}
    await studio.run(
        "r: {super_agent: true}", step=lambda r: calls.get(len(r.messages), "Done"), verify="0.1"
    )
    assert await studio.tasks() == ["Buy milk"]


async def test_a_failed_call_is_no_success_and_is_tried_again(studio):
    errands = Errands(studio)
    errands.fails = True
    await studio.run("r: {super_agent: {tries: 2}, tools: post}", step=using(call("post")), verify="0.1")
    assert errands.calls == 2
    assert [result.is_error for result in results(studio)] == [True, True, False, False]


async def test_the_owner_is_asked_once_a_round_and_a_refusal_is_no_success(studio):
    studio.script("r: {super_agent: {tries: 3}}", step=using(call("run_shell", command="true")), verify="0.1")
    owner = ScriptedOwner(Consent.NO)
    await studio.daemon.assistant.answer(TurnRequest("Go", CHANNELS["api"], agent="r", owner=owner))
    assert len(owner.approvals) == 2 and [result.is_error for result in results(studio)] == [True] * 6


async def test_cancelling_lets_the_call_in_flight_finish(studio):
    errands = Errands(studio)
    errands.release.clear()
    studio.script(
        "r: {super_agent: true, tools: post, can_call: [n]}\nn:",
        plan=todo(a="", b="a"),
        step=["Found", (call("post"), call("post"))],
    )
    running = studio.start()
    await errands.reached.wait()
    assert await studio.sdk.cancel_dispatch(session_id="s", agent_name="r")
    errands.release.set()
    result = await running
    assert (result["_status"], errands.calls, steps_of(result)) == (
        "cancelled",
        1,
        {"a": "passed", "b": "pending"},
    )
    assert [job["status"] for job in await studio.jobs()] == ["cancelled"]
    assert not await studio.sdk.cancel_dispatch("s", "r")


@pytest.mark.parametrize("pauses", [False, True])
async def test_outside_text_in_one_step_makes_the_next_ask(studio, pauses):
    errands = Errands(studio)
    first = [call("pause", reason="Sure?")] if pauses else []

    def step(request):
        if step_of(request) == "a":
            return using(call("peek"))(request)
        return first.pop() if first else using(call("post"))(request)

    await studio.run("r: {super_agent: true, tools: [peek, post]}", plan=todo(a="", b="a"), step=step)
    if pauses:
        # Long enough for the conversation itself to lose its mark.
        await studio.api.clock.jump(7200)
        await studio.sdk.resume_dispatch("s", "r")
    assert errands.calls == 0 and "needs the owner's approval" in results(studio)[-1].text


async def test_the_mark_and_the_callers_limits_go_down_a_call(studio):
    errands = Errands(studio)

    def plain(request):
        return using(call("peek"))(request)

    studio.script(
        "r: {can_call: [n], tools: [peek, post, grep]}\nn: {super_agent: true, tools: [post, grep, glob]}",
        plain=plain,
        step=using(call("post")),
    )
    order = TurnRequest(
        "Go", CHANNELS["api"], agent="r", delegation=Delegation(tools=["peek", "post", "glob"])
    )
    await studio.daemon.assistant.answer(order)
    offered = {each.name for each in studio.model.asked("step")[0].tools}
    assert offered - {"load_skill"} == {"post", "glob", "pause"}
    assert errands.calls == 0 and "needs the owner's approval" in results(studio)[-1].text


@pytest.mark.parametrize("waits_for", ["the owner", "the model"])
async def test_cancelling_waits_for_nothing_but_a_call_in_flight(studio, waits_for):
    held, owner = Held(), ScriptedOwner()
    owner.approve = held
    studio.script(step=held if waits_for == "the model" else call("run_shell", command="true"))
    order = TurnRequest("Go", CHANNELS["api"], agent="r", owner=owner)
    running = asyncio.create_task(studio.daemon.assistant.answer(order))
    await held.reached.wait()
    await studio.api.call("POST", "/api/plans/1/cancel")
    result = (await asyncio.wait_for(running, 10)).outcome.result
    assert (result["_status"], steps_of(result)) == ("cancelled", {"a": "pending"})


async def test_a_steps_sub_agent_can_neither_plan_nor_pause(studio):
    delegate = call("run_subagent", task="Look")
    await studio.run(plan=[delegate, "Seen", todo(a="")], step=[delegate, "Seen", "Done"])
    inner = [request for request in studio.model.requests if request.messages[0].text == "Look"]
    assert len(inner) == 2 and not {"pause", "todowrite"} & {each.name for r in inner for each in r.tools}
