"""Chat, Work, Usage and Settings in real Chromium. The tests share one daemon and one tab, to stay quick."""

import asyncio
import re

import pytest
import pytest_asyncio

from agent.assistant import TurnRequest
from agent.channels import CHANNELS
from agent.engines.scripted import call
from agent.messages import AssistantMessage
from agent.routines.records import RoutineDraft
from agent.spend.ledger import ModelCall, record, utc
from agent.system.home import Home
from tests.conftest import variables_to_hide
from tests.support.api import open_api, until
from tests.support.console import button, open_chromium, say, visit
from tests.support.plans import Held, Planner, todo, using, write_agents

expect = pytest.importorskip("playwright.async_api").expect
pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

SETTINGS = {"super_agent.judge.continue_unfinished": False, "user.timezone": "Asia/Kolkata"}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def api(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("home")).create()
    write_agents(home, "scout: {description: Finds}\nplanner: {super_agent: true}")
    with pytest.MonkeyPatch.context() as patch:
        for name in variables_to_hide():
            patch.delenv(name)
        async with open_api(home, SETTINGS) as opened:
            yield opened


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def page(api):
    """At phone width, and in another zone than the owner's."""
    errors = []
    async with open_chromium() as browser:
        tab = await browser.new_page(viewport={"width": 360, "height": 740}, timezone_id="America/Lima")
        tab.set_default_timeout(60_000)
        tab.on("pageerror", lambda error: errors.append(str(error)))
        tab.on("dialog", lambda dialog: dialog.accept())
        await tab.goto(f"{api.daemon.url}/{api.daemon.sessions.new_link()}")
        await tab.get_by_role("heading", level=1).wait_for()
        yield tab
    assert errors == []


async def new_chat(page):
    await visit(page, "chat")
    await page.get_by_text("What can I do").wait_for()


async def plans(api):
    """Newest first."""
    return [job for job in await api.daemon.jobs.store.matching() if job.state.get("plan")]


def latest_job(page):
    return page.locator(".rows > li").first


def pausing():
    return [call("pause", reason="Which mill?"), "Done"]


async def test_a_paused_plan_is_answered_where_it_was_asked_for_or_goes_with_its_chat(api, page):
    paused = page.get_by_role("region", name="Paused plan")
    api.engine.follow(planner := Planner(step=pausing(), goal="0.1\nNot met"))
    await new_chat(page)
    await say(page, "/plan Find out")
    await expect(paused).to_contain_text("Which mill?")
    await say(page, "/plan Find out")
    await expect(page.get_by_role("status")).to_contain_text("A plan is paused here")
    await say(page, "The north one")
    await expect(page.get_by_role("log")).to_contain_text("Partial")
    assert "The owner answered: The north one" in str(planner.requests) and len(await plans(api)) == 1
    await visit(page, "work")
    await expect(latest_job(page).locator(".badge").first).to_have_text("Partly done")

    hand_off = using(call("send_to_agent", agent="planner", message="Look", background=True))
    planner = Planner(
        step=pausing(),
        plain=lambda request: "Noted" if "ends job" in request.messages[-1].text else hand_off(request),
    )
    api.engine.follow(planner)
    await new_chat(page)
    await say(page, "Ask the planner")
    await paused.get_by_role("textbox").fill("The south one")
    await button(page, "Send").wait_for()
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("log")).to_contain_text("planner answered")
    assert "The owner answered: The south one" in str(planner.requests)
    await visit(page, f"chat/{(await plans(api))[0].conversation}")
    await expect(page.get_by_role("log")).to_contain_text("Deskhand → planner: Look")
    await expect(page.locator("main")).not_to_contain_text(re.compile("a2a|super_agent"))

    api.engine.follow(Planner(step=pausing()))
    await new_chat(page)
    await say(page, "/plan Find out")
    await paused.wait_for()
    await button(page, "Send").wait_for()
    await button(page, "Delete this chat").click()
    await page.get_by_text("What can I do").wait_for()
    assert (await plans(api))[0].status == "cancelled"


async def test_stopped_and_waiting_work_says_so_and_a_result_during_a_turn_is_shown(api, page):
    api.engine.follow(Planner(plan=todo(a="", b="a"), step=(step := Held())))
    await new_chat(page)
    await say(page, "/plan Find out")
    await step.reached.wait()
    await button(page, "Stop").click()
    await expect(page.locator(".plan .badge")).to_have_text(["Stopped", "Not started"])

    second = Held("Second answer")
    hand_off = using(call("send_to_agent", agent="scout", message="Look", background=True))

    def script(request):
        if request.origin.agent:
            return using(call("run_shell", command="true"), "Found it")(request)
        if request.origin.channel == "a2a":
            return "The scout found it"
        return second(request) if request.messages[-1].text == "Meanwhile" else hand_off(request)

    api.engine.follow(script)
    await say(page, "Ask the scout")
    await expect(page.locator(".workers")).to_contain_text("Waiting for your approval")
    await say(page, "Meanwhile")
    await second.reached.wait()
    await visit(page, "work")
    await expect(latest_job(page).locator(".badge")).to_have_text("Waiting for your approval")
    await page.go_back()
    await button(page, "Allow once").click()
    await until(lambda: any("That ends job" in each.messages[-1].text for each in api.engine.requests[-1:]))
    second.release.set()
    await expect(page.get_by_role("log")).to_contain_text(re.compile("Second answer.*The scout found it"))


async def test_text_outlasts_a_lost_connection_a_double_click_and_a_reload(api, page, monkeypatch):
    box, log = page.get_by_role("textbox", name="Message"), page.get_by_role("log")
    await new_chat(page)
    await page.context.set_offline(True)
    await say(page, "Run it")
    await expect(page.get_by_role("status")).to_contain_text("cannot be reached")
    await expect(box).to_have_value("Run it")
    await page.context.set_offline(False)
    await page.reload()
    await expect(box).to_have_value("Run it")
    await page.route("**/stream", lambda route: route.abort(), times=1)
    await page.keyboard.press("Enter")
    await expect(log).to_contain_text("cannot be reached")
    await expect(box).to_have_value("Run it")

    api.engine.follow([call("run_shell", command="true"), "As you wish"])
    await button(page, "Send").dblclick(delay=50)
    await button(page, "Refuse").click()
    await expect(log).to_contain_text("As you wish")

    async def stream_half(request, on_text):
        on_text("Half of an ans")
        await asyncio.Event().wait()

    monkeypatch.setattr(api.engine, "complete", stream_half)
    await say(page, "Go on")
    await expect(log).to_contain_text("Half of an ans")
    await button(page, "Stop").click()
    await button(page, "Send").wait_for()
    await page.reload()
    await expect(page.locator(".call .badge")).to_have_text("Refused")
    await expect(log).to_contain_text(re.compile(r"Half of an ans\s*Stopped\."))


async def test_an_unsent_answer_moves_to_the_message_box_when_a_reload_ends_its_question(api, page):
    await new_chat(page)
    api.engine.follow([call("ask_questions", questions=[{"question": "Which colour?"}])])
    await say(page, "Paint it")
    await page.get_by_label("Which colour?").fill("Dark green")
    await expect(page).to_have_url(re.compile("#/chat/."))
    for _ in range(2):
        await page.reload()
        await expect(page.get_by_role("textbox", name="Message")).to_have_value("Dark green")


async def test_routines_leave_the_chats_listed_and_have_the_owners_times(api, page):
    daemon = api.daemon
    for text, channel in [("My own chat", "web"), *[("A run", "routine")] * 101]:
        await daemon.assistant.file(TurnRequest(text, CHANNELS[channel]), AssistantMessage("Done"))
    await new_chat(page)
    await expect(page.locator(".history")).to_contain_text("My own chat")
    await expect(page.locator(".history")).not_to_contain_text("A run")

    schedules = {"a": "0 8 * * *", "b": "0 9 * * *", "c": "once:2090-05-01T13:00:00+00:00"}
    for name, schedule in schedules.items():
        await daemon.routines.store.add(
            RoutineDraft(name, "super_agent", schedule, "Go", 0, None, None, None, False)
        )
    await visit(page, "work/routines")
    await expect(page.locator("main")).to_contain_text(re.compile(r"May 1, 2090, 6:30\sPM GMT\+5:30"))
    await expect(page.locator("main")).not_to_contain_text("2090-05")
    await button(page, "Turn off").first.hover()
    for count in (1, 2):
        await page.mouse.down(click_count=count)
        await page.mouse.up(click_count=count)
        await button(page, "Turn on").wait_for()
    api.engine.follow(using(call("run_shell", command="true")))
    await button(page, "Run now").last.click()
    await expect(page.locator(".spread .badge").last).to_have_text("Waiting for your approval")
    await button(page, "Refuse").click()
    assert [each.name for each in await daemon.routines.store.all() if not each.enabled] == ["a"]


async def test_settings_that_cannot_work_are_refused_and_an_unknown_price_is_not_free(api, page):
    daemon = api.daemon
    before = daemon.config()
    for tab, label, value, cause in (
        ("models", "Main model", "", "The main model is empty"),
        ("models", "Main model", "grok:foo", "no provider “grok”"),
        ("permissions", "Allowed tools", "read_file, run_shel", "“run_shel”. Did you mean run_shell?"),
    ):
        await visit(page, f"settings/{tab}")
        await page.get_by_label(label, exact=True).fill(value)
        await button(page, "Save").click()
        await expect(page.get_by_role("status")).to_contain_text(cause)
    for key, value in (("model", None), ("self_model", "grok:foo"), ("model_fallback.models", ["grok:foo"])):
        status, _ = await api.call("PATCH", "/api/settings", json={"config": {f"super_agent.{key}": value}})
        assert status == 400
    assert daemon.config() == before

    for days, cost, shown in ((7, None, "Unknown"), (30, 1.25, "At least $1.25")):
        record(
            daemon.home,
            ModelCall(at=utc(api.clock.now()), model=f"mock:{days}", channel="a2a", cost_usd=cost),
        )
        await visit(page, f"usage/{days}")
        await expect(page.locator(".figure").first).to_have_text(shown)
    await expect(page.locator(".thirds")).not_to_contain_text(re.compile(r"\$0\.00|a2a"))

    daemon.config.update({"user.language": "es"})
    await page.reload()
    await expect(page.locator(".figure").first).to_have_text("Al menos $1.25")
