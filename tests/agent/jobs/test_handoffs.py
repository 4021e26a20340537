import asyncio

import pytest

from agent.engine import EngineError, Failure
from agent.engines.scripted import call
from tests.support.api import until
from tests.support.team import crew_on_telegram, never, open_crew, send


def said(request):
    return "\n".join(message.text for message in request.messages)


async def test_a_peer_works_with_its_own_tools_and_the_thread_goes_on(crew, home):
    crew.follow(ana=[call("write_file", path="a.txt", content="hi"), "Written.", "Yes."])
    outcome = await crew.ask(call("call_agent", agent="ANA", message="Write it"), send("ana", "Sure?"))
    assert [step.result for step in outcome.trace] == ["Written.", "Yes."]
    assert (home.workspace / "a.txt").read_text() == "hi"
    last = crew.requests("ana")[-1]
    assert "[super_agent to ana] Write it" in said(last) and last.origin.watched
    assert "ask_questions" not in [tool.name for tool in last.tools]
    assert outcome.usage == crew.api.engine.usage


async def test_a_background_answer_wakes_the_sender_whose_note_is_no_reply(crew):
    crew.follow(ana=[call("list_tasks"), "It is 42."], me=["Ana says 42."])
    with crew.daemon.feed.follow() as feed:
        outcome = await crew.ask(send("ana", "How many?", background=True), conversation="chat")
        [job] = await crew.settled()
    assert outcome.trace[0].result.startswith(f"job_id {job.id}")
    frames = [feed.get_nowait() for _ in range(feed.qsize())]
    assert [f["job"]["status"] for f in frames if f["type"] == "background_job"] == ["running", "done"]
    [woken] = crew.requests("me", "a2a")
    assert "It is 42." in woken.messages[-1].text and "How many?" in woken.messages[-1].text
    assert "Do it" not in said(woken) and "No tasks" not in said(woken)
    assert not woken.origin.watched and not crew.requests("ana")[0].origin.watched
    assert len(crew.requests("ana")) == 2
    _, chat = await crew.api.call("GET", "/api/conversations/chat")
    assert chat["messages"][-1]["text"] == "ana answered (job 1)\nAna says 42."
    await crew.ask(send("ana"))
    assert "Ana says" not in said(crew.requests("ana")[-1])


async def test_background_work_asks_and_reports_on_telegram_even_with_no_wake_up(home):
    async with crew_on_telegram(home) as (crew, chat):
        crew.follow(ana=[call("run_shell", command="echo built"), lambda request: request.messages[-1].text])
        await crew.ask(send("ana", background=True, wake_me=False))
        approval = await chat.wait_for("echo built")
        await chat.press(approval, approval.buttons[0])
        assert (await chat.wait_for("ana answered")).text.endswith("\nbuilt")
        assert not crew.owner.approvals and not crew.requests("me", "a2a")


async def test_asking_twice_and_the_limit_on_open_jobs(crew):
    crew.follow(ana=[never], bob=[never])
    outcome = await crew.ask(
        send("ana", "First", background=True),
        call("call_agent", agent="ana", message="Again"),
        send("ana", "In blue", background=True, followup=True),
        send("bob", background=True),
        send("cy", background=True),
        call("check_jobs"),
    )
    _, again, followup, _, fourth, check = outcome.trace
    assert "still working on job 1" in again.result and "Asked: First" in again.result and not again.is_error
    assert followup.result.startswith("job_id 2")
    assert fourth.is_error and "3 open jobs" in fourth.result
    assert check.result.count("running") == 3

    async def ids(query):
        return [job["id"] for job in (await crew.api.call("GET", f"/api/jobs?{query}"))[1]["jobs"]]

    assert await ids("open=1&project_id=0&from=super_agent") == [3, 2, 1]
    assert await ids("from=ana") == await ids("status=done") == await ids("status=done&open=1") == []
    assert (await crew.api.call("GET", "/api/jobs/3"))[1]["to"] == "bob"
    for method, path, status in [("GET", "/9", 404), ("GET", "?status=x", 400), ("DELETE", "/1", 405)]:
        assert (await crew.api.call(method, f"/api/jobs{path}"))[0] == status


async def test_two_agents_that_always_answer_each_other_stop(crew):
    def always_answering(request):
        other = {"ana": "bob", "bob": "ana"}[request.origin.agent]
        return send(other, "Thanks!") if request.messages[-1].role == "user" else "Sent."

    crew.follow(ana=[always_answering] * 200, bob=[always_answering] * 200)
    await crew.ask(send("ana"))
    jobs = await crew.settled()
    assert max(job.depth for job in jobs) == 3 and len(jobs) <= 4
    assert all(job.background for job in jobs[1:])
    assert any("handed on 3 times" in request.messages[-1].text for request in crew.api.engine.requests)


async def test_a_peer_that_runs_out_of_steps_says_what_is_left(crew):
    crew.follow(ana=[*(call("read_file", path=f"{n}") for n in range(19)), "Half done."])
    assert (await crew.ask(send("ana"))).trace[0].result == "Half done.\nThe turn used all of its steps."
    assert len(crew.requests("ana")) == 20


async def test_exec_waits_and_its_abort_stops_the_peer(crew):
    crew.follow(ana=[never])
    turn = asyncio.create_task(crew.ask(send("ana", background=True), channel="cli", conversation="c"))
    await until(lambda: crew.requests("ana"))
    crew.daemon.assistant.abort("c")
    await turn
    assert [(job.status, job.background) for job in await crew.settled()] == [("cancelled", False)]
    assert not crew.daemon.assistant.busy_conversations


@pytest.mark.parametrize("status", ["failed", "timed_out", "cancelled"])
async def test_a_job_with_no_answer_wakes_its_sender(crew, status):
    crew.follow(ana=[EngineError(Failure.UNAVAILABLE, "down") if status == "failed" else never])
    await crew.ask(send("ana", background=True))
    await until(lambda: crew.requests("ana"))
    if status == "cancelled":
        await crew.api.call("POST", "/api/conversations/a2a:0:ana:super_agent/abort")
    if status == "timed_out":
        await crew.clock.jump(3599)
        assert await crew.daemon.jobs.store.matching("running")
        await crew.clock.advance(1)
    assert [job.status for job in await crew.settled()] == [status]
    [woken] = crew.requests("me", "a2a")
    assert "Do not report it as done" in woken.messages[-1].text


async def test_a_wake_up_that_a_restart_cut_short_is_not_run_again_but_the_owner_hears(home):
    async with open_crew(home) as crew:
        crew.follow(ana=["It is 42."], me=[never])
        await crew.ask(send("ana", background=True), conversation="chat")
        await until(lambda: crew.requests("me", "a2a"))
    async with open_crew(home) as crew:
        await crew.settled()
        assert not crew.api.engine.requests
        assert "It is 42." in (await crew.daemon.conversations.messages("chat"))[-1].message.text


async def test_the_judge_does_not_poke_a_turn_that_left_work_running(crew):
    crew.daemon.config.update({"super_agent.judge.continue_unfinished": True})
    crew.follow(ana=[never])
    await crew.ask(send("ana", background=True), channel="web")
    assert len(crew.requests("me")) == 2


async def test_names(crew, tmp_path):
    for name, agents in {"shop": "{roby: {}, twin: {}}", "farm": "{twin: {}}"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "agents.yaml").write_text(f"agents: {agents}")
        crew.daemon.projects.add(tmp_path / name)
    crew.daemon.identity.update({"agent_name": "Roby"})
    await crew.ask(send("roby"), send("deskhand"), agent="twin", project="shop")
    await crew.ask(send("roby"), agent="ana")
    assert [job.recipient for job in await crew.settled()] == ["roby", "super_agent", "super_agent"]
    outcome = await crew.ask(
        send("twin"), send("zed"), send("roby"), send("ana", " "), send("twin", project="farm")
    )
    complaints = ["several projects", "no agent 'zed'", "itself", "1 to", "Done."]
    assert all(words in step.result for words, step in zip(complaints, outcome.trace, strict=True))


async def test_a_comment_hands_a_task_over_and_gets_the_answer(crew):
    crew.follow(ana=["Paid. @bob knows."])
    text = "@ana, pay it. Ask x@bob.example or @nobody"
    await crew.ask(call("create_task", title="Rent"), call("comment_task", id=1, text=text))
    assert [job.recipient for job in await crew.settled()] == ["ana"]
    assert "Rent" in said(crew.requests("ana")[0])
    await crew.api.call("POST", "/api/tasks/1/comments", json={"text": "@cy check"})
    await crew.settled()
    thread = (await crew.ask(call("get_task", id=1))).trace[0].result.splitlines()[1:]
    assert thread == [f"- Deskhand: {text}", "- ana: Paid. @bob knows.", "- Owner: @cy check", "- cy: Done."]


async def test_a_job_that_was_waited_for_wakes_its_sender_only_if_a_restart_loses_it(home):
    async with open_crew(home) as crew:
        crew.follow(ana=[never])
        await crew.ask(send("bob"))
        crew.follow(me=[send("ana")])
        chat = asyncio.create_task(crew.api.chat("Go", conversation="chat"))
        await until(lambda: crew.requests("ana"))
    await asyncio.gather(chat, return_exceptions=True)
    async with open_crew(home) as crew:
        assert [job.status for job in await crew.settled()] == ["done", "lost"]
        [woken] = crew.requests("me")
        assert "lost to a restart" in woken.messages[-1].text
        assert (
            "A restart interrupted ana" in (await crew.daemon.conversations.messages("chat"))[-1].message.text
        )
