import asyncio

import aiohttp
import pytest

from agent.engines.scripted import call
from gateway.whatsapp.store.facts import add_fact
from gateway.whatsapp.store.phones import IncidentKind
from tests.support.api import Api, open_api
from tests.support.world import running_world

CARDS = "/api/whatsapp/cards"


async def test_only_the_shown_answer_goes_once_and_never_from_a_restricted_account(home):
    script = [call("ask_owner", reason="Yours to say", proposed_answer="Yes")]
    async with running_world(home, script) as world, aiohttp.ClientSession() as http:
        api, incidents = Api(world.daemon, None, None, http), world.daemon.whatsapp.store.incidents
        world.app.receive("Ana", "Dinner on Friday?")
        await world.round()
        [first] = (await api.call("GET", CARDS))[1]["cards"]
        _, edited = await api.call("POST", CARDS, json={"chat": first["chat"]["id"], "text": "Sorry, no"})
        assert (await api.call("POST", f"{CARDS}/{first['id']}/send"))[0] == 409

        await incidents.begin("main", IncidentKind.ACCOUNT)
        status, refusal = await api.call("POST", f"{CARDS}/{edited['id']}/send")
        assert status == 409 and "restricted" in refusal["error"]
        await api.call("PATCH", "/api/whatsapp", json={"paused": False})

        await asyncio.gather(*(api.call("POST", f"{CARDS}/{edited['id']}/send") for _ in range(3)))
        await world.settled()
        assert world.app.chat("Ana").sent == ["Sorry, no"]


@pytest.fixture
async def api(home):
    async with open_api(home) as opened:
        yield opened


async def test_facts_changed_elsewhere_are_not_overwritten(api, home):
    add_fact(home, "We open at 8.")
    assert (await api.call("PUT", "/api/whatsapp/facts", json={"text": "New", "was": ""}))[0] == 409
    assert (await api.call("GET", "/api/whatsapp/facts"))[1] == {"text": "We open at 8."}


async def test_bad_input_is_named(api):
    for method, path, body, cause in [
        ("POST", CARDS, {"chat": 7, "text": "Hi"}, "no longer on record"),
        ("POST", CARDS, {"chat": 2**70, "text": "Hi"}, "chat must be"),
        ("POST", f"{CARDS}/7/skip", None, "no card 7"),
        ("GET", "/api/whatsapp/chats/7", None, "no chat 7"),
        ("GET", "/api/whatsapp/rounds?before=x", None, "before must be"),
        ("PATCH", "/api/whatsapp", {"mode": "never"}, "mode"),
        ("GET", "/api/usage?days=0", None, "days must be"),
    ]:
        status, answer = await api.call(method, path, json=body)
        assert status in (400, 404) and cause in answer["error"]
