import aiohttp
import pytest

from gateway.simulator.control import serve_control
from gateway.simulator.phone import LAUNCHER


@pytest.fixture
async def control(phone):
    async with serve_control(phone) as address, aiohttp.ClientSession(address) as session:
        yield session


async def test_messages_and_switches_show_in_the_state(phone, control):
    await control.post("/receive", json={"chat": "Ana", "text": "hi"})
    await control.post("/write", json={"chat": "Ben", "text": "mine"})
    await control.post("/set", json={"locked": True, "offline": True})
    await control.post("/set", json={"offline": False, "latency": {"call": 0.1}})
    assert (phone.latency.call, phone.latency.screen) == (0.1, 0)
    state = await (await control.get("/state")).json()
    assert (state["foreground"], phone.locked, phone.link) == (LAUNCHER, True, "device")
    assert [(chat["title"], chat["unread"], chat["messages"]) for chat in state["chats"]] == [
        ("Ben", 0, [{"direction": "out", "text": "mine"}]),
        ("Ana", 1, [{"direction": "in", "text": "hi"}]),
    ]


async def test_an_edit_a_deletion_and_a_rename_keep_the_chat_and_its_badge(phone, control):
    await control.post("/receive", json={"chat": "+1 555 0100", "text": "Saturday?", "disappearing": True})
    await control.post("/receive", json={"chat": "+1 555 0100", "text": "oops"})
    await control.post("/rename", json={"chat": "+1 555 0100", "title": "Ana"})
    await control.post("/edit", json={"chat": "Ana", "old": "Saturday?", "text": "Sunday?"})
    await control.post("/edit", json={"chat": "Ana", "old": "oops", "text": ""})
    [chat] = phone.whatsapp.chats
    assert (chat.title, chat.number, chat.unread, chat.disappearing) == ("Ana", "15550100", 2, True)
    assert [phone.whatsapp.summary(each) for each in chat.notified] == ["Sunday?", "This message was deleted"]


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("/receive", '{"text": "hi"}', "chat"),
        ("/set", '{"loked": true}', "loked"),
        ("/set", "{", "body"),
        ("/rename", '{"chat": "Nobody", "title": "Ana"}', "chat"),
    ],
)
async def test_a_bad_body_is_named(control, path, body, named):
    response = await control.post(path, data=body)
    assert response.status == 400
    assert (await response.json())["error"].startswith(f"{named}: ")
