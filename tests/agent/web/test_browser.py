"""Real Chromium, on loopback pages. A start is costly, so each test tells a longer story."""

import asyncio
import re

import pytest

from agent.engines.scripted import call
from agent.system.errors import DeskhandError
from agent.tool import tools_of
from agent.tools.owner import OwnerTools
from agent.web.browser import IDLE_SECONDS, find_chromium

pytestmark = pytest.mark.slow

FORM = """<title>Shop</title><h1>Order</h1><p id=made></p>
<script>made.textContent = "Drawn by a script"</script>
<form action=/done><label>Name <input name=name></label>
<select name=size aria-label=Size><option>Small<option>Large</select>
<input type=password><button>Buy</button></form>
<table><tr><td>Tea<td>2 €</table>"""


@pytest.fixture
def chromium():
    try:
        find_chromium("")
    except DeskhandError as error:
        pytest.skip(str(error))


def on(label, tool, **arguments):
    return lambda page: call(tool, number=int(re.search(rf'\[(\d+)] \w+ "{label}"', page)[1]), **arguments)


async def test_filling_in_a_form_and_handing_over_a_picture(chromium, user, site, home):
    user.catalog |= tools_of(OwnerTools(home, user.config, tell_owner=None))
    framed = site.serve("/map", "Map by others").replace("home.test", "other.test")
    site.serve("/done", "<h1>Thanks</h1>")
    opened, _, _, bought, stale, _, sent = await user.calls(
        call("browser_open", url=site.serve("/", f'{FORM}<iframe src="{framed}"></iframe>')),
        on("Name", "browser_type", text="Año"),
        on("Size", "browser_type", text="Large"),
        on("Buy", "browser_click"),
        call("browser_click", number=1),
        call("browser_screenshot"),
        lambda saved: call("send_file", path=saved.removeprefix("Saved as ")),
    )
    assert "# Order\nDrawn by a script" in opened.result and "Tea | 2 €" in opened.result
    assert "# Thanks" in bought.result
    assert [dict(each.query) for each in site.requests if each.path == "/done"] == [
        {"name": "Año", "size": "Large"}
    ]
    assert set(site.looked_up) == {"home.test", "other.test"} and "Map by others" in opened.result
    assert "no element 1" in stale.result
    assert user.asked == [("browser_type", "outside_text")] * 2 + [("browser_click", "outside_text")]
    assert user.owner.approvals[-1].summary == f'On {site.url()}\nclick button "Buy"'
    assert not sent.is_error and next(home.media.glob("page-*.png")).read_bytes().startswith(b"\x89PNG")

    assert "No page is open" in (await user.call("browser_read")).result, "another conversation sees nothing"
    assert (await user.web.health())["browsers"] == 1
    await user.clock.advance(IDLE_SECONDS)
    async with asyncio.timeout(60):
        while (await user.web.health())["browsers"]:
            await asyncio.sleep(0.02)


async def test_a_page_reaches_no_private_host_and_leads_to_no_new_one(chromium, user, site):
    inner, loopback, other = (site.url("/x", host) for host in ("inner.test", "127.0.0.1", "other.test"))
    page = f"""<img src="{inner}"><img src="{site.redirect("/in", loopback)}">
    <iframe src="{loopback}"></iframe>
    <script>fetch("{loopback}"); new WebSocket("{inner.replace("http", "ws")}")</script>
    <a href="{other}">Away</a> <a href="{other}" target=_blank>Tab</a>
    <a href="/near" target=_blank>Near</a>"""
    site.serve("/near", f'Nearby<script>setTimeout(() => location = "{other}")</script>')
    opened, *held = await user.calls(
        call("browser_open", url=site.serve("/", page)),
        on("Away", "browser_click"),
        on("Tab", "browser_click"),
        on("Near", "browser_click"),
        call("browser_open", url=site.redirect("/go", other)),
        conversation="one",
    )
    assert "Refused: inner.test" in opened.result and "Refused: 127.0.0.1" in opened.result
    assert "Nearby" in held[2].result
    assert all(f"browser_open {other}" in each.result for each in held)
    assert site.hosts == {"home.test"}

    site.serve("/x", "Elsewhere")
    private, file, allowed = await user.calls(
        *(call("browser_open", url=url) for url in (loopback, "file:///notes.txt", other)), conversation="one"
    )
    assert private.is_error and "not on the public internet" in private.result
    assert "Only http and https" in file.result
    assert "Elsewhere" in allowed.result and user.asked[-1] == ("browser_open", "outside_text")
    assert site.hosts == {"home.test", "other.test"}


async def test_a_wrong_program_is_named(user, site):
    pytest.importorskip("playwright")
    user.config.update({"web.chromium": "/no/such/browser"})
    assert "web.chromium is /no/such/browser" in (await user.call("browser_open", url=site.url())).result
