import json

import pytest

from agent.config.providers import endpoint_of
from tests.support.api import open_api

GROQ = "/api/settings/engines/groq"
ELSEWHERE = "http://127.0.0.1:1/v1"


@pytest.fixture
async def api(home):
    async with open_api(home) as opened:
        yield opened


def groq(api):
    return endpoint_of("groq", api.daemon.config().engines)


async def test_secrets_are_set_and_never_come_back(api):
    address = "http://me:hidden-password@127.0.0.1:1/v1?key=hidden-query"
    answers = [
        await api.call("PUT", GROQ, json={"apiKey": "hidden-key", "baseUrl": address}),
        await api.call("PUT", GROQ, json={"apiKey": "hidden-key", "baseUrl": "hidden nonsense"}),
        await api.call("GET", "/api/settings"),
    ]
    assert [status for status, _ in answers] == [200, 400, 200]
    assert groq(api).key == "hidden-key"
    assert "hidden-" not in json.dumps(answers)


@pytest.mark.parametrize("in_environment", [False, True])
async def test_a_stored_key_never_follows_a_new_address(api, monkeypatch, in_environment):
    if in_environment:
        monkeypatch.setenv("GROQ_API_KEY", "stored")
    else:
        await api.call("PUT", GROQ, json={"apiKey": "stored"})
    for key in ("", " "):
        assert (await api.call("PUT", GROQ, json={"apiKey": key, "baseUrl": ELSEWHERE}))[0] == 400
    for key in ("engines.groq.base_url", "engines", "telegram.base_url"):
        assert (await api.call("PATCH", "/api/settings", json={"config": {key: ELSEWHERE}}))[0] == 400
    assert groq(api).host == "api.groq.com"
    await api.call("PUT", GROQ, json={"apiKey": "new", "baseUrl": ELSEWHERE})
    assert (groq(api).key, groq(api).base_url) == ("new", ELSEWHERE)
    await api.call("DELETE", GROQ)
    assert api.daemon.config().engines["groq"].base_url == ""


async def test_what_a_variable_decides_is_refused(api, monkeypatch):
    monkeypatch.setenv("DESKHAND_ENGINES__GROQ__API_KEY", "stored")
    status, body = await api.call("PUT", GROQ, json={"apiKey": "new", "baseUrl": ELSEWHERE})
    assert status == 409 and "DESKHAND_ENGINES__GROQ__API_KEY" in body["error"]


async def test_a_refused_change_is_not_half_made(api):
    changes = {"config": {"user.language": "es"}, "identity": {"agent_name": ""}}
    status, body = await api.call("PATCH", "/api/settings", json=changes)
    assert (status, "agent_name" in body["error"], api.daemon.config().user.language) == (400, True, "en")


async def test_a_provider_that_was_added_and_removed_is_no_longer_listed(api):
    _, added = await api.call("PUT", "/api/settings/engines/mine", json={"baseUrl": ELSEWHERE})
    _, removed = await api.call("DELETE", "/api/settings/engines/mine")
    assert (added["engines"][-1]["name"], removed["engines"]) == ("mine", added["engines"][:-1])
