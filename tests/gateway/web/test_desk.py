"""An owner's jobs in the console's Inbox and Shop, in one real Chromium."""

import re
import socket
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import date, timedelta

import pytest
import pytest_asyncio

from agent.engines.scripted import call
from gateway.whatsapp.model import Mode
from gateway.whatsapp.store.dictated import Dictated
from tests.support.api import until
from tests.support.console import button, open_chromium, open_tab, visit
from tests.support.world import running_world, surroundings

expect = pytest.importorskip("playwright.async_api").expect
pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

PHONE = {"viewport": {"width": 360, "height": 740}}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with open_chromium() as opened:
        yield opened


async def test_the_inbox_and_telegram_close_each_others_cards(browser, home, monkeypatch):
    monkeypatch.setattr("gateway.api.inbox.PAGE_DECISIONS", 2)
    name, markup = "<img src=x onerror=alert(1)>", "<script>alert(1)</script><img src='/none.png'>?"
    asks = [call("ask_owner", reason="<i>Yours</i>", proposed_answer="Yes &amp; no") for _ in range(4)]
    asks.insert(3, call("state_fact", text="We close at 5."))
    async with running_world(home, asks) as world, open_tab(browser, world.daemon) as page:
        await expect(page.get_by_text("Nobody is waiting")).to_be_visible()
        for title in (name, "Bea", "Cai"):
            world.app.receive(title, markup)
        await world.round()
        telegram = world.telegram.owner
        copies = {title: await telegram.wait_for(f"❓ {title}") for title in (name, "Bea", "Cai")}
        cards = {title: page.get_by_role("article", name=title) for title in copies}
        for text in (name, markup, "<i>Yours</i>", "Yes &amp; no"):
            await expect(cards[name]).to_contain_text(text)
        await expect(page.locator("main :is(img, script, b, i)")).to_have_count(0)

        await button(cards[name], "Send").click()
        await until(lambda: not copies[name].buttons and "Yes &amp; no" in world.app.chat(name).sent)

        await button(cards["Cai"], "Edit").click()
        await page.get_by_label("Your answer").fill("We close at 5")
        await telegram.press(copies["Bea"], "Send")
        await expect(button(cards["Bea"], "Send")).to_have_count(0)
        await button(page, "Use this answer").click()
        await button(cards["Cai"], "Send").click()
        await expect(cards["Cai"]).to_contain_text("We close at 5.")
        await button(cards["Cai"], "Add to public facts").click()
        await until(lambda: home.public_facts.exists() and not copies["Cai"].buttons)
        await world.settled()
        assert [world.app.chat(title).sent for title in cards] == [["Yes &amp; no"]] * 2 + [["We close at 5"]]

        for text, due_in in (("Too late", -7200), ("For later", 7200)):
            due_at = world.phone.clock.now() + due_in
            await world.daemon.desk.queue.add(Dictated("main", None, "Bea", text, due_at=due_at))
        await button(page.get_by_role("article").filter(has_text="Too late"), "Withdraw").click()
        await page.get_by_role("link", name="Queue").click()
        await expect(page.get_by_role("article")).to_have_text([re.compile("For later")])
        await button(page, "Withdraw").click()
        await expect(page.get_by_text("Nothing is waiting to be sent")).to_be_visible()

        await page.get_by_role("link", name="Rounds").click()
        await button(page, "Earlier rounds").click()
        await expect(page.get_by_text("3 chats")).to_be_visible()
        world.app.receive("Dan", "Is there rye?")
        await world.round()
        await expect(page.get_by_text("Is there rye?")).to_be_visible()
        await page.get_by_role("link", name=name).click()
        await expect(page.get_by_role("log")).to_contain_text(markup)
        await page.get_by_label("Write an answer").fill("One more thing")
        await page.keyboard.press("Enter")
        await button(page, "Skip").click()
        await expect(page.get_by_text("One more thing")).to_have_count(0)
        await button(page, "Mode and note").click()
        await page.get_by_role("dialog").get_by_role("combobox").select_option("never")
        await button(page, "Save").click()
        await expect(page.get_by_role("status")).to_have_text("Saved")
        assert await world.daemon.whatsapp.modes.mode_of("main", name) == "never"

        await visit(page, "shop/facts")
        await expect(page.get_by_label("may tell anyone")).to_have_value("We close at 5.")
        await page.get_by_label("may tell anyone").fill("We close at 6")
        await button(page, "Save").click()
        await expect(page.get_by_text("Not saved yet")).to_have_count(0)
        await visit(page, "inbox")
        await page.get_by_label("Mode for all chats").select_option("draft")
        await until(lambda: world.daemon.config().whatsapp.mode == "draft")
        assert home.public_facts.read_text() == "We close at 6\n"

        world.phone.link = "offline"
        await world.round()
        await visit(page, "health")
        await expect(page.get_by_text("Unreachable", exact=True)).to_be_visible()


async def test_on_a_phone_a_restart_loses_no_text_and_shows_no_false_mode(browser, home):
    with socket.create_server(("127.0.0.1", 0)) as free:
        settings = {"server.port": free.getsockname()[1], "whatsapp.settle_seconds": 0}
    asks = [call("ask_owner", reason="Yours", proposed_answer="Yes") for _ in range(5)]
    async with surroundings(home, asks, settings=settings) as world, AsyncExitStack() as daemon:
        await daemon.enter_async_context(world.running())
        for title in ("Ana", "Bea", "Cai", "Dan", "Inés Müller"):
            world.app.receive(title, "Is there rye?")
        await world.round()
        async with open_tab(browser, world.daemon, refused=["ERR_CONNECTION"], **PHONE) as page:
            side, cards = page.get_by_role("region", name="Inbox"), page.get_by_role("article")
            await expect(cards).to_have_count(5)
            first, second, _, fourth, last = await cards.locator("h2").all_inner_texts()
            card = {name: page.get_by_role("article", name=name) for name in (first, second, fourth, last)}
            await button(card[fourth], "Skip").click()
            await expect(cards).to_have_count(4)
            await expect(card[last]).to_be_in_viewport()
            assert await side.evaluate("side => side.scrollTop") > 0

            await button(card[second], "Edit").click()
            await page.get_by_label("Your answer").fill("Only on Fridays")
            await daemon.aclose()
            await page.get_by_label("Mode for all chats").select_option("draft")
            await button(page, "Use this answer").click()
            await expect(page.get_by_role("status")).to_contain_text("cannot be reached")
            await expect(page.get_by_label("Mode for all chats")).to_have_value("auto")
            await daemon.enter_async_context(world.running())
            await page.reload()
            await expect(card[second].get_by_label("Your answer")).to_have_value("Only on Fridays")

            # The edit stays with its own card when another takes that card's place.
            whatsapp = world.daemon.whatsapp
            [chat] = await whatsapp.store.chats.chats_titled("main", second)
            await whatsapp.cards.propose(chat.id, "One")
            await card[second].get_by_role("link", name="Unsent text").click()
            await expect(page.get_by_label("Your answer")).to_have_count(0)
            await page.get_by_label("Write an answer").fill("Two")
            await page.keyboard.press("Enter")
            await expect(card[second]).to_contain_text("Two")
            await button(page, "Use this answer").click()
            await expect(card[second]).to_contain_text("Only on Fridays")
            await button(page, "Send").click()
            await until(lambda: world.app.chat(second).sent == ["One\nTwo\nOnly on Fridays"])
            await expect(page.locator(".bubble.own small")).to_contain_text("You · ")
            await expect(page.locator(".date").first).to_be_visible()

            await button(page, "Mode and note").click()
            await page.get_by_label("Note", exact=True).fill("A friend")
            rule = await whatsapp.store.rules.of_chat(chat)
            await whatsapp.modes.set_rule(replace(rule, mode=Mode.NEVER), mode_is_chosen=True)
            await button(page, "Save").click()
            await expect(page.get_by_role("dialog")).to_have_count(0)
            rule = await whatsapp.store.rules.of_chat(chat)
            assert (rule.mode, rule.note) == ("never", "A friend")

            await page.get_by_role("link", name="Back to the list").click()
            await page.get_by_label("Search").fill("muller ines")
            await expect(side.get_by_role("listitem")).to_have_text(re.compile("Inés Müller"))
            await page.get_by_label("Search").fill("+34 600 111 222")
            await page.get_by_role("link", name="+34 600 111 222").click()
            await page.get_by_role("textbox", name="Message").fill("Hello")
            await button(page, "Send to +34600111222").click()
            await expect(page.locator(".bubble.own")).to_contain_text("Hello")
            sends = await whatsapp.store.database.all(
                "SELECT text FROM sends WHERE recipient = '+34600111222'"
            )
            assert [text for (text,) in sends] == ["Hello"]


async def test_a_shop_publishes_takes_an_order_and_books(browser, home):
    order = call("take_order", items=[{"id": "p1", "quantity": 2}], details="<b>Ana</b>", language="en")
    async with (
        running_world(home, [order]) as world,
        open_tab(browser, world.daemon, refused=[400, 409], **PHONE) as page,
    ):
        business = world.daemon.whatsapp.business
        page.on("dialog", lambda dialog: dialog.accept())
        await visit(page, "shop")
        menu = {"name": "menu.csv", "mimeType": "text/csv", "buffer": b"Name,A,B\n<i>Rye</i> loaf,4.50,2\n"}
        await page.get_by_label("Add a file").set_input_files(menu)
        reading = page.get_by_role("region", name="Not published yet")
        await reading.get_by_role("button", name=re.compile(r"^A\b")).click()
        await button(page, "Publish").wait_for()
        await expect(reading).to_contain_text("4.50")
        assert await business.shop.publications() == []
        await button(page, "Publish").click()
        await page.get_by_label("New price").fill("5.25")
        await button(page, "Change").click()
        await expect(page.get_by_text("5.25")).to_be_visible()

        world.app.receive("Ana", "Two rye loaves, please")
        await world.round()
        await visit(page, "inbox")
        await button(page, "Accept").click()
        await until(lambda: "is confirmed" in world.app.chat("Ana").sent[-1])
        await visit(page, "shop/orders")
        await expect(page.get_by_role("listitem", name="Order #1")).to_contain_text("10.50<b>Ana</b>")
        await button(page, "Ready: tell them").click()
        await until(lambda: world.app.chat("Ana").sent[-1] == "Your order #1 is ready.")
        async with page.expect_download() as saving:
            await button(page, "Export as CSV").click()
        assert "10.50" in (await (await saving.value).path()).read_text()

        await visit(page, "shop/hours")
        await page.get_by_label("Opening hours").fill("mon-sun 09:00-13:00")
        await button(page, "Save").click()
        services = page.get_by_role("region", name="Services")
        await services.get_by_label("Name").fill("Tasting")
        await services.get_by_label("Minutes").fill("30")
        await page.reload()
        await button(services, "Add").click()
        await expect(services).to_contain_text("30 min")
        calendar = home.public_facts.with_name("mine.ics")
        calendar.write_text("BEGIN:VCALENDAR\nVERSION:2.0\nEND:VCALENDAR\n")
        await page.get_by_label("Address").fill(str(calendar))
        await page.keyboard.press("Enter")
        await expect(page.get_by_text("mine.ics")).to_be_visible()
        await visit(page, "shop/bookings")
        day = date.fromisoformat(await page.get_by_label("Day", exact=True).input_value()) + timedelta(days=2)
        for time in ("15:00", "10:00"):
            await page.get_by_label("Start").fill(f"{day}T{time}")
            await button(page, "Add").click()
            await expect(page.get_by_role("status")).to_contain_text("outside the opening hours")
        await button(page, "Move").click()
        await page.get_by_label("Start").first.fill(f"{day}T11:00")
        await button(page, "Save").click()
        await expect(page.get_by_text("11:00–11:30")).to_be_visible()
        assert await page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")
        await button(page, "Cancel booking").click()
        await expect(page.get_by_text("No bookings")).to_be_visible()
        assert await (await business.bookings.diary()).owner_list() == []

        await visit(page, "settings")
        await page.get_by_label("About you").fill("I bake")
        await page.reload()
        await expect(page.get_by_text("Not saved yet")).to_be_visible()
        await button(page, "Save").click()
        await expect(page.get_by_text("Not saved yet")).to_have_count(0)
        assert world.daemon.identity().owner_context == "I bake"

        await visit(page, "shop/facts")
        await page.get_by_label("may tell anyone").fill("We close at 6")
        home.public_facts.write_text("We close at 5")
        world.daemon.config.update({"user.language": "es", "super_agent.icon": "plum"})
        await page.reload()
        await expect(page.locator("textarea")).to_have_value("We close at 6")
        await expect(page.locator("pre")).to_have_text("We close at 5")
        await button(page, "Sustituirlos por mi texto").click()
        await until(lambda: home.public_facts.read_text() == "We close at 6\n")

        await visit(page, "shop/hours")
        await page.get_by_label("Horario de apertura").fill("lun 9-5")
        await button(page, "Guardar").click()
        await expect(page.get_by_role("status")).to_contain_text("no está claro")

        [icon] = (await (await page.request.get(f"{world.daemon.url}/console/manifest")).json())["icons"]
        assert "plum" in icon["src"] and (await page.request.get(world.daemon.url + icon["src"])).ok


async def test_the_inbox_says_when_quiet_hours_are_in_force(browser, home):
    settings = {"whatsapp.mode": "auto", "whatsapp.quiet_hours": "00:00-23:59"}
    async with running_world(home, settings=settings) as world, open_tab(browser, world.daemon) as page:
        await expect(page.locator("header .lead")).to_contain_text("Quiet hours (00:00-23:59)")
        world.daemon.config.update({"whatsapp.quiet_hours": ""})
        await expect(page.locator("header .lead")).to_contain_text("Routine messages are answered")
