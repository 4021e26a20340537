"""The console in real Chromium. One browser serves all the tests, since starting it is most of their cost."""

import os
import re

import pytest
import pytest_asyncio
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from PIL import Image

from agent.engine import EngineError, Failure
from agent.engines.scripted import ScriptedEngine, call
from agent.routines.records import RoutineDraft
from agent.spend.ledger import ModelCall, record, utc
from gateway.cli.demo import staged_daemon
from gateway.simulator.bakery import improvise
from tests.support.api import open_api, until
from tests.support.console import button, open_chromium, open_tab, say, visit
from tests.support.plans import Held, Planner, todo, write_agents

expect = pytest.importorskip("playwright.async_api").expect
pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

UNJUDGED = {"super_agent.judge.continue_unfinished": False}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with open_chromium() as opened:
        yield opened


@pytest_asyncio.fixture(loop_scope="module")
async def remote():
    """A picture's address on another origin, which nothing may fetch."""
    fetched = []

    async def serve(request):
        fetched.append(request.path)
        return web.Response()

    async with RawTestServer(serve) as server:
        yield str(server.make_url("/pixel.png"))
    assert fetched == []


async def test_a_chat_with_tools_approvals_questions_files_and_stop(browser, home, remote):
    picture = home.media / "chart.png"
    home.media.mkdir()
    Image.new("RGB", (40, 30)).save(picture)
    markup = f"<img src='{remote}' onerror=alert(1)>"
    async with open_api(home, UNJUDGED) as api, open_tab(browser, api.daemon) as page:
        api.engine.follow([
            call("run_shell", command="echo forty-two"),
            call("ask_questions", questions=[{"question": "Which colour?", "options": ["Red", "Blue"]}]),
            call("send_file", path=str(picture), caption="The chart"),
            f"**Bold** {markup} ![pixel]({remote}) [run](javascript:alert(1))",
            EngineError(Failure.UNAVAILABLE, "The provider is down"),
        ])  # fmt: skip
        await visit(page, "chat")
        await say(page, "Chart it")
        await expect(page.get_by_role("region", name="Approval")).to_contain_text("echo forty-two")
        await expect(page).to_have_url(re.compile("#/chat/."))
        await visit(page, "usage")
        await expect(page.get_by_text("No model calls")).to_be_visible()
        await page.go_back()
        await button(page, "Allow once").click()
        await button(page, "Blue").click()
        for is_stored in (False, True):
            if is_stored:
                await button(page, "Send").wait_for()
                await page.reload()
            await expect(page.locator(".prose strong")).to_have_text("Bold")
            await expect(page.locator(".prose")).to_contain_text(markup)
            await expect(page.locator(".prose :is(img, a[href^=javascript])")).to_have_count(0)
            await expect(page.get_by_alt_text("The chart")).to_have_js_property("naturalWidth", 40)
        assert "A: Blue" in api.engine.requests[2].messages[-1].text
        async with page.expect_download() as saving:
            await button(page, "Download").click()
        assert (await (await saving.value).path()).read_bytes() == picture.read_bytes()

        await expect(page.get_by_role("textbox", name="Message")).to_have_value("")
        await say(page, "Again")
        await expect(page.get_by_text("The provider is down")).to_be_visible()
        api.engine.follow(held := Held())
        await say(page, "Think for ever")
        await held.reached.wait()
        await button(page, "Stop").click()
        await expect(page.get_by_text("Stopped.")).to_be_visible()


async def test_a_long_chat_opens_at_its_end_and_goes_back_on_request(browser, home):
    async with open_api(home, UNJUDGED) as api, open_tab(browser, api.daemon) as page:
        api.engine.follow([f"Answer {number}." for number in range(51)])
        for _ in range(51):
            await api.chat(conversation="long")
        await visit(page, "chat/long")
        await expect(page.get_by_text("Answer 50.")).to_be_visible()
        await expect(page.get_by_text("Answer 0.")).to_have_count(0)
        await button(page, "Show earlier messages").click()
        await expect(page.get_by_text("Answer 0.")).to_be_visible()
        await expect(button(page, "Show earlier messages")).to_be_hidden()


async def test_hand_offs_rooms_and_plans(browser, home):
    write_agents(home, "scout: {description: Finds things}")
    scout = Held("Found it")

    def script(request):
        if request.origin.agent:
            return scout(request)
        if request.messages[-1].text.startswith("Ask"):
            return call(
                "send_to_agent",
                agent="scout",
                message="Look",
                background="later" in request.messages[-1].text,
            )
        return "Noted"

    async with open_api(home, UNJUDGED) as api, open_tab(browser, api.daemon) as page:
        api.engine.follow(script)
        await visit(page, "chat")
        await say(page, "Ask now")
        calls, workers = page.locator(".call summary"), page.get_by_role("list", name="Working for this chat")
        await expect(calls).to_contain_text("Waiting")
        await expect(workers).to_contain_text("scout")
        scout.release.set()
        await expect(calls).to_contain_text("Waited")
        scout.release.clear()
        await say(page, "Ask for later")
        await expect(calls.last).to_contain_text("Background")
        await expect(workers).to_contain_text("Background")
        await visit(page, "work")
        await page.get_by_role("heading", name="Work").wait_for()
        await button(page, "Stop").click()
        await expect(page.get_by_text("Cancelled", exact=True)).to_be_visible()
        scout.release.set()
        await visit(page, "chat")

        await button(page, "New room").click()
        await page.get_by_label("Name", exact=True).fill("lab")
        await page.reload()
        await button(page, "New room").click()
        await expect(page.get_by_label("Name", exact=True)).to_have_value("lab")
        await page.get_by_role("checkbox", name="scout").check()
        await button(page, "Create").click()
        await page.get_by_role("heading", name="# lab", level=1).wait_for()
        await say(page, "Any news?")
        await expect(page.locator(".answer")).to_have_text("scoutFound it")

        await until(lambda: not api.daemon.assistant.busy_conversations)
        api.engine.follow(
            planner := Planner(
                plan=todo(gather="", compare="gather"), step=[call("pause", reason="Which mill?"), "Done"]
            )
        )
        await button(page, "New chat").click()
        await page.get_by_text("What can I do").wait_for()
        await say(page, "/plan Find out")
        await expect(page.get_by_role("region", name="Paused plan")).to_contain_text("Which mill?")
        await button(page, "Send").wait_for()
        await page.get_by_role("textbox", name="Message").fill("The north one")
        await button(page, "Resume").click()
        await expect(page.get_by_role("region", name="Plan", exact=True)).to_contain_text(
            re.compile("compare0.90Passed")
        )
        assert "The north one" in str(planner.requests)
        await visit(page, "work")
        await expect(page.get_by_role("heading", name="Deskhand → scout")).to_have_count(2)


async def test_settings_routines_usage_and_signing_out_on_a_phone(browser, home):
    phone = {"viewport": {"width": 360, "height": 740}, "refused": [400, 401]}
    async with open_api(home) as api, open_tab(browser, api.daemon, **phone) as page:
        daemon = api.daemon
        assert "sign-in" not in page.url and await page.evaluate("document.cookie") == ""
        await visit(page, "settings")
        await page.get_by_label("Assistant’s name").fill("<u>Pip</u>")
        await page.get_by_role("radio", name="Ember").check()
        await button(page, "Save").click()
        await expect(page).to_have_title("Settings · <u>Pip</u>")
        assert daemon.config().super_agent.icon == "ember"

        await visit(page, "settings/models")
        await page.get_by_label("Main model", exact=True).fill("nonsense")
        await button(page, "Save").click()
        await expect(page.get_by_role("status")).to_contain_text("provider:model")
        await page.get_by_label("Main model", exact=True).fill("mock:main")
        for model in ("mock:one", "mock:two"):
            await button(page, "Add a fallback").click()
            await page.keyboard.insert_text(model)
        await button(page, "Move up").last.click()
        await page.reload()
        await expect(page.get_by_label("Fallback model", exact=True).last).to_have_value("mock:one")
        await page.get_by_label("Effort of main model").select_option("high")
        await button(page, "Save").click()
        await until(lambda: daemon.config().super_agent.model == "mock:main@high")
        assert daemon.config().super_agent.model_fallback.models == ("mock:two", "mock:one")

        await visit(page, "settings/permissions")
        await page.get_by_role("radio", name="Ask first").check()
        await button(page, "Save").click()
        await until(lambda: daemon.config().super_agent.permission_mode == "permiso")

        await visit(page, "settings/keys")
        await page.get_by_text("groq").click()
        await page.locator("[open]").get_by_label("Key").fill("hidden-key")
        await page.keyboard.press("Enter")
        await expect(page.get_by_text("Key set")).to_be_visible()
        assert daemon.config().engines["groq"].api_key.get_secret_value() == "hidden-key"

        book = daemon.routines.store
        await book.add(RoutineDraft("tea", "super_agent", "every:1d", "Brew", 0, None, None, None, False))
        api.engine.follow(["Brewed"])
        await visit(page, "work/routines")
        await button(page, "Run now").click()
        await expect(page.locator("details")).to_contain_text("Brewed")
        await button(page, "Turn off").click()
        await button(page, "Turn on").wait_for()
        assert not (await book.named("tea")).enabled

        for cost in (1.25, 0.5):
            record(home, ModelCall(at=utc(api.clock.now()), model="mock:main", channel="web", cost_usd=cost))
        await visit(page, "usage")
        await expect(page.locator(".figure").first).to_have_text("$1.75")
        assert await page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")

        await visit(page, "settings")
        await button(page, "Sign out").click()
        await expect(page.get_by_role("heading", name="Sign in to Deskhand")).to_be_visible()
        assert await page.context.cookies() == []


async def test_the_demo_lets_a_newcomer_play_both_sides(browser, home, monkeypatch):
    # The demo clears these, and monkeypatch puts them back.
    for name in [name for name in os.environ if name.startswith("DESKHAND_")]:
        monkeypatch.delenv(name)
    engine = ScriptedEngine(improvise)
    async with staged_daemon(home, engine, None) as daemon, open_tab(browser, daemon, "/demo") as page:
        whatsapp, telegram = (page.get_by_role("region", name=name) for name in ("WhatsApp", "Telegram"))
        await button(page, "Do you deliver?").click()
        card = telegram.locator(".from-bot", has_text="❓ Alex Rivera")
        await button(card, "Send").click()
        await expect(whatsapp).to_contain_text("I'll get back to you today.")
