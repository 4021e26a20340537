import json

import pytest
from aiohttp import web

HIT = {"title": "Tea &amp; cake", "url": "https://cafe.test/"}
SHOWN = "Tea & cake\nhttps://cafe.test/\nOpen at nine"
QUERY = "tea & cake #1"


def choose(user, site, provider):
    settings = {"provider": provider, "api_key": "k3y", "base_url": site.url(host="127.0.0.1")}
    user.config.update({"web.search": settings})


async def test_brave(user, site):
    choose(user, site, "brave")
    results = [HIT | {"description": "Open at <strong>nine</strong>"}]
    site.serve("/res/v1/web/search", json.dumps({"type": "search", "web": {"results": results}}))
    assert (await user.call("search", query=QUERY)).result == SHOWN
    assert (site.requests[0].query["q"], site.requests[0].headers["X-Subscription-Token"]) == (QUERY, "k3y")
    site.serve("/res/v1/web/search", '{"type": "search"}')
    assert (await user.call("search", query=QUERY)).result == "No results."


async def test_tavily(user, site):
    async def answer(request):
        assert (request.method, request.headers["Authorization"]) == ("POST", "Bearer k3y")
        assert (await request.json())["query"] == QUERY
        return web.json_response({"results": [HIT | {"content": "Open at nine", "score": 0.9}]})

    choose(user, site, "tavily")
    site.pages["/search"] = answer
    assert (await user.call("search", query=QUERY)).result == SHOWN


async def test_searxng(user, site):
    choose(user, site, "searxng")
    site.serve("/search", json.dumps({"results": [HIT | {"content": "Open at nine"}]}))
    assert (await user.call("search", query=QUERY)).result == SHOWN
    assert dict(site.requests[0].query) == {"q": QUERY, "format": "json"}
    site.serve("/search", status=403)
    assert "search.formats" in (await user.call("search", query=QUERY)).result
    site.serve("/search", "<html>")
    assert "did not answer with search results" in (await user.call("search", query=QUERY)).result


async def test_blocked_engines_are_not_an_empty_result(user, site):
    choose(user, site, "searxng")
    site.serve("/search", json.dumps({"results": [], "unresponsive_engines": [["duckduckgo", "CAPTCHA"]]}))
    found = await user.call("search", query=QUERY)
    assert found.is_error and "duckduckgo: CAPTCHA" in found.result


async def test_tools_that_are_not_set_up_are_not_offered(user, site):
    async def offered():
        await user.calls()
        return {tool.name for tool in user.last_request.tools} & user.web.tools.keys()

    user.config.update({"web.chromium": "/no/such/program"})
    assert await offered() == {"fetch"}
    assert "Not available: search. No search provider" in user.engine.requests[1].messages[-1].text
    choose(user, site, "searxng")
    assert await offered() == {"fetch", "search"}


@pytest.mark.parametrize(
    ("provider", "key"), [("", "provider"), ("brave", "api_key"), ("searxng", "base_url")]
)
async def test_it_says_what_to_set(user, site, provider, key):
    base_url = site.url(host="127.0.0.1") if provider == "brave" else ""
    user.config.update({"web.search": {"provider": provider, "base_url": base_url}})
    assert f"deskhand config set web.search.{key}" in (await user.call("search", query=QUERY)).result
