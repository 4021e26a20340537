import asyncio
import json

from agent.engine import EngineError, Failure
from agent.engines.scripted import call
from tests.support.api import until
from tests.support.team import never


async def open_room(crew, *members):
    return await crew.api.call("POST", "/api/rooms", json={"name": "war", "members": members})


async def say(crew, line):
    async with crew.api.request("POST", "/api/rooms/war/stream", json={"prompt": line}) as response:
        return [json.loads(frame) async for frame in response.content][-1]["result"]["replies"]


async def speakers(crew, line):
    return [reply["name"] for reply in await say(crew, line)]


async def test_mentions_say_who_answers_and_each_sees_only_the_others_words(crew):
    await open_room(crew, "ana", "bob", "deskhand")
    crew.follow(ana=[call("list_tasks"), "Over to @Bob."], bob=["Built."])
    assert await speakers(crew, "Hello") == ["ana", "bob"]
    assert [message.text for message in crew.requests("bob")[0].messages[:2]] == [
        "Hello",
        "[ana] Over to @Bob.",
    ]
    assert await speakers(crew, "@deskhand and @bob, not @cy") == ["Deskhand", "bob"]
    assert len(await say(crew, "@all")) == 3
    _, room = await crew.api.call("GET", "/api/rooms/WAR")
    assert [line["name"] for line in room["lines"][:5]] == ["Owner", "ana", "bob", "Owner", "Deskhand"]
    assert (await crew.api.call("DELETE", "/api/rooms/war"))[0] == 200
    assert not await crew.daemon.conversations.latest()


async def test_ten_replies_at_most_each_within_its_budget(crew):
    crew.daemon.config.update({"super_agent.group_max_iters": 2})
    await open_room(crew, "ana", "bob")
    crew.follow(ana=[call("list_tasks"), *["@bob"] * 20], bob=["@ana"] * 20)
    replies = await say(crew, "Go")
    assert len(replies) == 10 and "10 replies" in replies[-1]["notes"][0]
    assert replies[0]["ending"] == "out_of_steps"


async def test_a_mention_carries_the_speakers_bounds(crew):
    await open_room(crew, "clerk", "bob")
    crew.follow(clerk=["@bob run it"])
    await say(crew, "Go")
    await say(crew, "@bob")
    assert ["run_shell" in [tool.name for tool in each.tools] for each in crew.requests("bob")] == [
        False,
        True,
    ]


async def test_a_failure_leaves_the_room_going_and_an_abort_ends_the_line(crew):
    _, room = await open_room(crew, "ana", "bob", "cy")
    crew.follow(ana=[EngineError(Failure.UNAVAILABLE, "down")], bob=[never])
    line = asyncio.create_task(say(crew, "@all"))
    await until(lambda: crew.requests("bob"))
    assert (await crew.api.call("DELETE", "/api/rooms/war"))[0] == 400
    await crew.api.call("POST", f"/api/conversations/{room['conversation']}/abort")
    assert [(reply["error"], reply["ending"]) for reply in await line] == [
        ("down", "empty"),
        (None, "aborted"),
    ]
    for members, complaint in [
        ((), "1 to 10"),
        (("zed",), "no agent"),
        (("codex",), "runtime"),
        (("cy",), "already"),
    ]:
        assert complaint in (await open_room(crew, *members))[1]["error"]
