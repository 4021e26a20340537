import asyncio
from urllib.parse import quote

import pytest
from aiohttp import ClientSession
from PIL import Image

from agent.engine import EngineError, Failure
from agent.engines.scripted import call
from agent.projects.registry import Projects
from gateway.api.asking import ANSWER_SECONDS
from gateway.api.bodies import MAX_BODY_BYTES
from tests.support.api import CHAT, next_frame, open_api, until
from tests.support.team import never


async def test_an_agent_is_found_in_the_only_project_that_has_it(api, tmp_path):
    def project_with_reviewer(name):
        (folder := tmp_path / name).mkdir()
        (folder / "agents.yaml").write_text("agents: {reviewer: {prompt: Review.}}")
        return api.daemon.projects.add(folder)

    shop = project_with_reviewer("shop")
    api.engine.follow(["Fine"])
    assert (await api.chat(agent="Reviewer"))[0] == 200
    assert api.engine.requests[0].origin.project == shop.id

    project_with_reviewer("blog")
    status, answer = await api.chat(agent="reviewer")
    assert status == 400 and answer["error"].endswith("It is in shop and blog")


async def test_a_turn_answers_with_its_text_usage_and_trace(api, home):
    (home.workspace / "a.txt").write_text("tea")
    api.engine.follow([read := call("read_file", path="a.txt"), "It says tea"])
    status, answer = await api.chat(model="groq:x", maxTokens=9, temperature=0.5)
    assert (status, answer["text"], answer["name"]) == (200, "It says tea", "Deskhand")
    assert answer["trace"] == [
        {"id": read.id, "tool": "read_file", "args": {"path": "a.txt"}, "result": "tea", "is_error": False}
    ]
    assert answer["usage"]["input_tokens"] == api.engine.usage.input_tokens
    choice = api.engine.requests[0].choice
    assert (choice.only, choice.max_tokens, choice.temperature) == (("groq:x",), 9, 0.5)


async def test_a_conversation_is_continued_listed_read_and_deleted(api):
    api.engine.follow(["Two", "Three"])
    earlier = [{"role": "user", "content": "Count"}, {"role": "assistant", "content": "One"}]
    _, first = await api.chat("Next", previousMessages=earlier)
    await api.chat("More", conversation=first["conversation"])
    said = ["Count", "One", "Next", "Two", "More"]
    assert [message.text for message in api.engine.requests[-1].messages] == said

    path = f"/api/conversations/{first['conversation']}"
    _, listed = await api.call("GET", "/api/conversations")
    assert [each["id"] for each in listed["conversations"]] == [first["conversation"]]
    assert [each["text"] for each in (await api.call("GET", path))[1]["messages"]] == [*said, "Three"]
    _, latest = await api.call("GET", f"{path}?turns=1")
    assert ([each["text"] for each in latest["messages"]], latest["earlier"]) == (["More", "Three"], True)
    assert (await api.call("GET", f"{path}?turns=2"))[1]["earlier"] is False
    assert (await api.call("GET", f"{path}?turns=-1"))[0] == 400
    assert await api.call("DELETE", path) == (200, {"deleted": True})
    assert (await api.call("GET", path))[0] == 404
    assert (await api.call("GET", "/api/conversations?limit=-1"))[0] == 400


async def test_a_project_is_found_by_id_name_or_path(api, home, tmp_path):
    (folder := tmp_path / "my shop").mkdir()
    project = Projects(home).add(folder)
    api.engine.follow(lambda request: str(request.origin.project))
    for reference in ("1", "my shop", str(folder)):
        path = CHAT.replace("0", quote(reference, safe=""))
        assert (await api.call("POST", path, json={"prompt": "hi"}))[1]["text"] == str(project.id)
    assert (await api.call("POST", CHAT.replace("0", "7"), json={"prompt": "hi"}))[0] == 404


async def test_a_malformed_request_is_told_what_is_wrong(api):
    for body, status, complaint in (
        (b"", 400, "prompt"),
        (b'{"prompt": " "}', 400, "prompt"),
        (b'{"prompt": "hi"', 400, "JSON"),
        (b"[]", 400, "one JSON object"),
        (b'{"prompt": "\xff"}', 400, "JSON"),
        (b'{"prompt": "hi", "chanel": "whatsapp"}', 400, "did you mean channel"),
        (b'{"prompt": "hi", "channel": "guest"}', 400, "Unknown channel"),
        (b'{"prompt": "hi", "maxIters": -1}', 400, "maxIters"),
        (b'{"prompt": "hi", "conversation": "../x"}', 400, "conversation"),
        (b'{"prompt": "hi", "previousMessages": [{"role": "system", "content": "x"}]}', 400, "role"),
        (b'{"prompt": ' + b"[" * 100_000, 400, "recursion"),
        (b" " * (MAX_BODY_BYTES + 1), 413, "4,000,000"),
    ):
        got, answer = await api.call("POST", CHAT, data=body)
        assert (got, complaint in answer["error"]) == (status, True), answer
    assert not api.engine.requests


@pytest.mark.parametrize(
    ("error", "status"), [(EngineError(Failure.BAD_KEY, "No"), 502), (RuntimeError("private"), 500)]
)
async def test_a_failure_has_a_fitting_status_blocking_or_streamed(api, error, status):
    api.engine.follow(lambda request: error)
    got, answer = await api.chat()
    assert (got, "private" in answer["error"]) == (status, False)
    assert (await api.frames())[-1] == {"type": "error", "status": status, **answer}


async def test_a_stream_and_the_feed_show_the_turn_as_it_happens(api):
    api.engine.follow([call("list_tasks"), "Nothing is waiting for you today"])
    async with api.request("GET", "/api/events") as feed:
        await next_frame(feed, "following")
        frames = await api.frames()
        assert (await next_frame(feed, "tool_started"))["conversation"] == frames[0]["conversation"]
        await next_frame(feed, "turn_finished")
    kinds = [frame["type"] for frame in frames]
    assert kinds == ["started", "tool_started", "tool_finished", "text_delta", "text_delta", "final"]
    assert frames[3]["text"] + frames[4]["text"] == frames[-1]["result"]["text"]
    await until(lambda: not api.daemon.feed.is_followed)


async def test_abort_ends_the_turn_and_a_busy_conversation_cannot_be_deleted(api):
    api.engine.follow(never)
    turn = asyncio.create_task(api.chat(conversation="c1"))
    await until(lambda: api.engine.requests)
    assert (await api.call("DELETE", "/api/conversations/c1"))[0] == 409
    assert await api.call("POST", "/api/conversations/c1/abort") == (200, {"aborted": True})
    assert (await turn)[1]["ending"] == "aborted"
    assert await api.call("POST", "/api/conversations/c1/abort") == (200, {"aborted": False})


@pytest.mark.parametrize("way", ["chat", "frames"])
async def test_a_client_that_leaves_stops_its_turn(api, way):
    api.engine.follow(never)
    client = asyncio.create_task(getattr(api, way)())
    await until(lambda: api.engine.requests)
    client.cancel()
    await until(lambda: not api.daemon.assistant.busy_conversations)


async def test_stopping_the_daemon_ends_streams_in_good_order(home):
    async with ClientSession() as http:
        async with open_api(home) as api:
            api.http = http
            api.engine.follow(never)
            feed, turn = await api.request("GET", "/api/events"), await api.stream()
            await until(lambda: api.engine.requests)
        assert (await next_frame(turn, "final"))["result"]["ending"] == "aborted"
        await next_frame(feed, "stopping")


@pytest.mark.parametrize(("choice", "runs"), [("once", True), ("no", False)])
async def test_an_approval_is_answered_once_on_its_route(api, home, choice, runs):
    api.engine.follow([call("run_shell", command="touch made"), "Done"])
    async with api.stream(canAnswer=True) as stream:
        approval = await next_frame(stream, "approval")
        assert approval["summary"].endswith("touch made")
        path = f"/api/approvals/{approval['id']}"
        assert (await api.call("POST", path, json={"choice": "maybe"}))[0] == 400
        assert (await api.call("POST", path, json={"choice": choice}))[0] == 200
        status, late = await api.call("POST", path, json={"choice": "once"})
        assert (status, "answered already" in late["error"]) == (410, True)
        await next_frame(stream, "final")
    assert (home.workspace / "made").exists() == runs


@pytest.mark.parametrize("why", ["time to answer ran out", "turn has ended"])
async def test_a_late_approval_runs_nothing_and_says_why(api, home, why):
    api.engine.follow([call("run_shell", command="touch made"), "Done"])
    async with api.stream(canAnswer=True, conversation="c1") as stream:
        approval = await next_frame(stream, "approval")
        if "time" in why:
            await api.clock.advance(ANSWER_SECONDS)
        else:
            await api.call("POST", "/api/conversations/c1/abort")
        await next_frame(stream, "final")
    status, late = await api.call("POST", f"/api/approvals/{approval['id']}", json={"choice": "once"})
    assert (status, why in late["error"]) == (410, True)
    assert (await api.call("POST", "/api/approvals/unheard", json={"choice": "once"}))[0] == 404
    assert not (home.workspace / "made").exists()


async def test_a_choice_that_was_not_offered_is_refused(api):
    api.engine.follow([call("write_file", path=".env", content="A=1"), "Done"])
    async with api.stream(canAnswer=True) as stream:
        path = f"/api/approvals/{(await next_frame(stream, 'approval'))['id']}"
        assert (await api.call("POST", path, json={"choice": "turn"}))[0] == 400


async def test_with_nobody_to_ask_the_call_is_refused(api, home):
    api.engine.follow([call("run_shell", command="touch made"), "Could not"] * 2)
    for result in ((await api.chat(canAnswer=True))[1], (await api.frames())[-1]["result"]):
        assert "nobody can be asked" in result["trace"][0]["result"]
    assert not (home.workspace / "made").exists()


async def test_questions_are_answered_on_their_route(api):
    api.engine.follow([call("ask_questions", questions=[{"question": "Size?", "options": ["S", "L"]}]), "Ok"])
    async with api.stream(canAnswer=True) as stream:
        asked = await next_frame(stream, "questions")
        assert asked["questions"] == [{"question": "Size?", "options": ["S", "L"]}]
        path = f"/api/questions/{asked['id']}"
        assert (await api.call("POST", path, json={"answers": []}))[0] == 400
        assert (await api.call("POST", path, json={"answers": ["XL"]}))[0] == 200
        assert "XL" in (await next_frame(stream, "tool_finished"))["result"]


async def test_a_sent_file_can_be_fetched_and_nothing_outside_media_can(api, home, tmp_path):
    Image.new("RGB", (2, 2)).save(picture := tmp_path / "año 1.png")
    api.engine.follow([call("send_file", path=str(picture)), "Here"])
    [file] = (await api.chat())[1]["files"]
    async with api.request("GET", file["url"]) as response:
        assert await response.read() == picture.read_bytes()
        assert "sandbox" in response.headers["Content-Security-Policy"]
    (home.media / "link").symlink_to(home.config)
    for name in ("link", "..%2Fconfig.json", quote(str(home.config), safe=""), "%00", "x" * 300):
        status, answer = await api.call("GET", f"/api/media/{name}")
        assert status == 404, answer
