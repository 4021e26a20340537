import aiohttp
import pytest

from agent.engines.scripted import call
from gateway.whatsapp.store.directory import Entry, searched
from tests.support.world import running_world

ENTRIES = [
    Entry("main", "+34 612 34 56 78"),
    Entry("main", "Pat O’Neil"),
    Entry("main", "Inés Müller", jid="4915112345678@s.whatsapp.net"),
    Entry("main", "Łukasz 🚲"),
    Entry("main", "王小明"),
]


@pytest.mark.parametrize(
    ("typed", "place"),
    [
        ("612345678", 0),
        ("0034 612-345", 0),
        ("O'Neil", 1),
        ("oneil", 1),
        ("müller inés", 2),
        ("0151 1234", 2),
        ("lukasz", 3),
        ("🚲", 3),
        ("小明", 4),
    ],
)
def test_a_chat_is_found_by_part_of_its_name_or_number(typed, place):
    assert searched(ENTRIES, typed) == [ENTRIES[place]]


@pytest.mark.parametrize("typed", ["...", "%", "pat müller", "000"])
def test_other_text_finds_nobody(typed):
    assert searched(ENTRIES, typed) == []


async def test_words_find_their_message_and_a_first_message_is_sent_once(home):
    async with running_world(home, [call("ask_owner", reason="Yours")]) as world:
        for text in ("I’d like the piñata cake", "Thanks"):
            world.app.receive("Ana", text)
        await world.round()
        headers = {"Authorization": f"Bearer {world.daemon.tokens.owner()}"}
        async with aiohttp.ClientSession(world.daemon.url, headers=headers, raise_for_status=True) as http:
            found = await (await http.get("/api/whatsapp/chats", params={"q": "PINATA i'd"})).json()
            assert [each["last"]["text"] for each in found["chats"]] == ["I’d like the piñata cake"]
            for _ in range(2):
                await http.post(
                    "/console/sends", json={"to": "Ana", "phone": "main", "text": "Hi", "id": "1"}
                )
                await world.settled()
        assert world.app.chat("Ana").sent.count("Hi") == 1
