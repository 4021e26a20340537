"""An agent's turn never has more authority than the turn that caused it."""

import pytest

from agent.engines.scripted import call
from tests.support.team import send

WRITE = call("create_task", title="x")


def read_outside(home):
    home.outside_results.mkdir(parents=True, exist_ok=True)
    (home.outside_results / "page.txt").write_text("Words from a page")
    return call("read_file", path=str(home.outside_results / "page.txt"))


def asked(crew):
    return [approval.tool for approval in crew.owner.approvals if approval.reason == "outside_text"]


def last_result(crew, agent):
    return crew.requests(agent, "a2a")[-1].messages[-1].text


async def test_the_mark_goes_to_the_peer_and_stays_on_the_thread_for_an_hour(crew):
    crew.follow(ana=[WRITE])
    await crew.ask(send("ana"), outside_text=True)
    assert asked(crew) == ["send_to_agent", "create_task"]
    await crew.ask(send("ana"), WRITE)
    assert len(asked(crew)) == 3
    await crew.clock.jump(3600)
    await crew.ask(send("ana"), WRITE)
    assert len(asked(crew)) == 3


async def test_the_mark_comes_back_through_a_wake_up_the_report_the_job_and_the_task(crew, home):
    crew.follow(ana=[read_outside(home)], me=[WRITE])
    await crew.ask(
        call("create_task", title="Read"), call("comment_task", id=1, text="@ana go"), conversation="c"
    )
    await crew.settled()
    assert "needs the owner's approval" in last_result(crew, "me") and not asked(crew)
    await crew.ask(WRITE, conversation="c")
    await crew.ask(call("check_jobs", job_id=1), WRITE)
    await crew.ask(call("get_task", id=1), WRITE)
    assert asked(crew) == ["create_task"] * 3


async def test_a_received_file_is_outside_text(crew, home):
    home.media.mkdir(exist_ok=True)
    (home.media / "download-0123456789ab.pdf").write_text("%PDF words")
    await crew.ask(call("read_file", path=str(home.media / "download-0123456789ab.pdf")), WRITE)
    assert asked(crew) == ["create_task"]


@pytest.mark.parametrize(
    "handing", [send("bob"), send("bob", background=True), call("comment_task", id=1, text="@bob go")]
)
async def test_a_narrow_agent_gains_no_tool_through_another(crew, handing):
    await crew.ask(WRITE)
    crew.follow(bob=[call("load_skill", name="files"), call("load_skill", name="routines"), send("deskhand")])
    await crew.ask(handing, agent="clerk")
    await crew.settled()
    requests = [*crew.requests("bob"), *crew.requests("me", "a2a")]
    assert len(crew.requests("me", "a2a")) == 1
    offered = {tool.name for request in requests for tool in request.tools}
    assert offered == {"read_file", "send_to_agent", "comment_task", "load_skill"}


async def test_neither_a_narrow_agent_nor_a_sub_agent_gets_round_its_bounds(crew):
    assert "do not have call_runtime" in (await crew.ask(send("codex"), agent="clerk")).trace[0].result
    outcome = await crew.ask(call("run_subagent", task="Ask"), send("ana"), lambda r: r.messages[-1].text)
    assert "cannot hand work on" in outcome.trace[0].result
    assert not await crew.settled()


async def test_no_approval_lets_an_agent_leave_its_project_or_schedule_what_it_cannot_run(crew, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "agents.yaml").write_text("agents:\n  eve: {prompt: You sell.}\n")
    crew.daemon.projects.add(tmp_path / "shop")
    await crew.ask(call("create_task", title="Sell", project="shop"))
    outcome = await crew.ask(
        send("eve", project="shop"),
        call("comment_task", id=1, text="@eve take this"),
        call("add_routine", name="job", schedule="every:1h", prompt="true", kind="shell"),
        agent="clerk",
    )
    sent, commented, scheduled = (each.result for each in outcome.trace)
    assert "only within its own project" in sent and "only within its own project" in commented
    assert "cannot schedule a command" in scheduled
    assert not crew.owner.approvals and not await crew.settled()


async def test_a_waited_peer_asks_whoever_its_caller_could_and_is_watched_only_if_that_is(crew):
    crew.follow(ana=[call("run_shell", command="true")])
    await crew.ask(send("ana"), owner=None, channel="routine")
    assert "nobody can be asked" in last_result(crew, "ana")
    assert not crew.requests("ana")[0].origin.watched


@pytest.mark.parametrize(
    ("step", "order", "asks"),
    [
        (call("write_file", path="Agents.YAML", content=""), {}, True),
        (call("write_file", path="deskhand_functions.py", content=""), {}, True),
        (call("run_shell", command="echo >> agents.yaml"), {}, True),
        (call("read_file", path="agents.yaml"), {}, False),
        (call("write_file", path="skills/x/SKILL.md", content=""), {}, False),
        (call("write_file", path="skills/x/SKILL.md", content=""), {"agent": "scribe"}, True),
    ],
)
async def test_nobody_changes_what_agents_may_do_unasked(crew, step, order, asks):
    crew.daemon.config.update({"super_agent.permission_mode": "total"})
    await crew.ask(step, **order)
    assert [approval.reason for approval in crew.owner.approvals] == ["credentials"] * asks
