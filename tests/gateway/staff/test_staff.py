import asyncio
import copy
import json
import re
from dataclasses import replace

import aiohttp
import pytest
from aiohttp import web
from click.testing import CliRunner

from agent.engines.scripted import call
from agent.owner import Consent
from gateway.api import listener
from gateway.cli.main import deskhand
from gateway.owner.notices import Button, Notice, Topic
from gateway.privacy.forgetting import forget
from gateway.settings import open_config
from gateway.staff import access
from gateway.whatsapp.model import BookingStep, NoReplyReason, Terms
from gateway.whatsapp.reports.cards import CARD_TOPIC
from gateway.whatsapp.store.directory import directory
from tests.support.counter import PRICES
from tests.support.errands import running_errands

ASK = call("ask_owner", reason="A price", proposed_answer="It is 40 euros")


class Shop:
    def __init__(self, errands):
        self.errands, self.daemon, self.app, self.owner = errands, errands.daemon, errands.app, errands.chat
        self.outbox, self.store = self.daemon.telegram.notices, self.daemon.whatsapp.store
        self.phone_name = next(iter(self.daemon.config().phones))
        errands.on_thread = ASK

    def hire(self, user, name):
        self.daemon.config.update({f"telegram.staff.{user}": {"name": name, "phones": [self.phone_name]}})
        return self.errands.telegram.chat(user, name)

    async def settled(self):
        await self.daemon.whatsapp.idle()
        await self.outbox.flushed()

    async def hears(self, title, text):
        await self.errands.hears(title, text)
        await self.settled()

    async def says(self, chat, text, **details):
        """The bot's next message."""
        count = len(chat.received)
        chat.write(text, **details)
        await self.errands.telegram.until(lambda: len(chat.received) > count)
        await self.settled()
        return chat.received[-1]

    async def press(self, chat, message, label):
        toast = await chat.press(message, label)
        await self.settled()
        return toast


def seen_by(chat):
    return "\n".join(f"{each.text} {each.buttons}" for each in chat.received)


@pytest.fixture
async def shop(home):
    async with running_errands(home) as errands:
        yield Shop(errands)


async def test_a_link_works_once_and_gives_nothing_until_the_owner_confirms_who_opened_it(shop):
    telegram = shop.errands.telegram
    maria, late = telegram.chat(501, "Maria"), telegram.chat(502, "Late")
    code = (await shop.says(shop.owner, "/staff invite")).text.rpartition("start=")[2]
    assert "confirm" in (await shop.says(maria, f"/start {code}")).text
    late.write(f"/start {code}")
    maria.write("/pending")
    await shop.hears("Ana", "How much?")
    question = copy.deepcopy(await shop.owner.wait_for("“Maria” (id 501)"))
    assert len(maria.received) == 1
    await shop.press(shop.owner, question, question.buttons[0])
    assert "How much?" in (await shop.says(maria, "/pending")).text and late.received == []
    await shop.says(shop.owner, "/staff remove 501")
    await shop.press(shop.owner, question, question.buttons[0])
    assert shop.daemon.config().telegram.staff == {}


async def test_the_first_press_wins_and_everyone_sees_who_answered(shop):
    maria, joe = shop.hire(501, "Maria"), shop.hire(502, "Joe")
    await shop.hears("Ana", "How much?")
    mine = await shop.says(maria, "It is 45", reply_to=maria.received[-1])
    stale = copy.deepcopy(joe.received[-1])
    assert "Maria's answer" in stale.text and "Maria's answer" in shop.owner.received[-1].text
    await asyncio.gather(maria.press(mine, "Send"), joe.press(stale, "Skip"))
    await shop.settled()
    assert "Maria" in (await shop.says(joe, "It is 50", reply_to=stale)).text
    assert shop.app.chat("Ana").sent == ["It is 45"]
    assert shop.owner.received[-1].text.endswith("Sent · Maria")
    assert "Maria" in (await shop.says(shop.owner, "/chat Ana")).text
    assert [row["sender"] async for row in shop.store.history.export(None)][-1] == "Maria"


async def test_a_claim_keeps_other_staff_out_but_not_the_owner(shop):
    maria, joe = shop.hire(501, "Maria"), shop.hire(502, "Joe")
    await shop.hears("Ana", "How much?")
    await shop.press(maria, maria.received[-1], "I'll handle it")
    assert "Maria is handling it" in joe.received[-1].text and joe.received[-1].buttons == []
    assert "Maria" in await shop.press(joe, await shop.says(joe, "/pending"), "Dismiss")
    await shop.press(shop.owner, await shop.owner.wait_for("Maria is handling it"), "Send")
    assert maria.received[-1].text.endswith("Sent · The owner")


async def test_the_claim_of_someone_who_was_removed_keeps_nobody_out(shop):
    maria, joe = shop.hire(501, "Maria"), shop.hire(502, "Joe")
    await shop.hears("Ana", "How much?")
    await shop.press(maria, maria.received[-1], "I'll handle it")
    await shop.says(shop.owner, "/staff remove 501")
    await shop.press(joe, await shop.says(joe, "/pending"), "✏️ Ana")
    await shop.press(joe, await shop.says(joe, "Ten", reply_to=joe.received[-1]), "Send")
    assert shop.app.chat("Ana").sent[-1] == "Ten"


async def test_staff_answer_and_dismiss_from_the_list(shop):
    maria = shop.hire(501, "Maria")
    shop.errands.on_thread = call("tell_owner", summary="A summary")
    await shop.hears("Ana", "The parcel came")
    await shop.hears("Ben", "Mine too")
    listed = await shop.says(maria, "/pending")
    assert listed.buttons == ["✏️ Ana", "Dismiss", "✏️ Ben", "Dismiss"]
    await shop.press(maria, listed, "Dismiss")
    await shop.press(maria, listed, "✏️ Ana")
    await shop.press(maria, await shop.says(maria, "Good", reply_to=maria.received[-1]), "Send")
    assert shop.app.chat("Ana").sent[-1] == "Good" and await shop.daemon.whatsapp.waiting.all() == []
    assert "A summary" not in seen_by(maria)


async def test_staff_accept_an_order_but_do_not_decline_it(shop):
    maria, prices = shop.hire(501, "Maria"), shop.daemon.whatsapp.business.shop
    shop.daemon.config.update({"whatsapp.currency": "EUR"})
    await prices.confirm((await prices.prepare("prices.csv", PRICES)).id)
    items = [{"id": "p1", "quantity": 2}]
    shop.errands.on_thread = call("take_order", items=items, details="name: Ana; day: Friday", language="en")
    await shop.hears("Ana", "Two croissants for Friday")
    card = maria.received[-1]
    assert card.buttons == ["Accept", "Change"]
    await shop.press(maria, card, "Accept")
    assert "confirmed" in shop.app.chat("Ana").sent[-1] and card.text.endswith("Maria") and not card.buttons


async def test_staff_are_shown_what_else_send_does_but_not_the_owners_rules(shop):
    maria = shop.hire(501, "Maria")
    await shop.hears("Ana", "Your menu, please")
    card = await shop.store.cards.waiting_in(1)
    for terms, shown in (
        (Terms(file="menu.pdf"), "With the file: menu.pdf"),
        (Terms(booking=BookingStep("cancel", 1, 1)), "Send cancels the booking"),
    ):
        changed = replace(card, terms=terms, rule=NoReplyReason.PRICE_CHANGED)
        await shop.outbox.staff.show(changed)
        await shop.settled()
        assert shown in maria.received[-1].text and "No automatic reply" not in maria.received[-1].text


async def test_staff_see_no_code_and_nothing_that_was_made_with_a_note(shop):
    await shop.hears("Ana", "I will send you the login code")
    await shop.hears("Ben", "Hello")
    await shop.says(shop.owner, "/note Ben: owes me money")
    await shop.hears("Ben", "How much?")
    await shop.says(shop.owner, "/note Ben:")
    await shop.press(shop.owner, await shop.owner.wait_for("login code"), "Skip")
    maria = shop.hire(501, "Maria")
    await shop.hears("Ana", "482913")
    await shop.says(shop.owner, "Use the code 482913", reply_to=shop.owner.received[-1])
    assert "Send" not in maria.received[-1].buttons
    await shop.press(maria, await shop.says(maria, "/pending"), "✏️ Ben")
    card = maria.received[-1]
    assert "How much?" in card.text and "Send" not in card.buttons and "Edit" in card.buttons
    assert not re.search("40 euros|A price|owes", card.text)
    assert "482913" not in seen_by(maria) and "[code]" in seen_by(maria)


@pytest.mark.parametrize("change", ["remove 501", "phones 501", "private Ana", "never", "forget"])
@pytest.mark.slow
async def test_a_change_ends_their_buttons_and_what_was_queued_is_not_delivered(shop, home, change):
    maria = shop.hire(501, "Maria")
    await shop.hears("Ana", "How much?")
    card, listed = copy.deepcopy(maria.received[-1]), copy.deepcopy(await shop.says(maria, "/pending"))
    shop.errands.telegram.down = True
    await shop.errands.hears("Ana", "A secret")
    if change == "forget":
        await forget(home, shop.store.database, (await directory(shop.store.database))[0])
    elif change == "never":
        await next(each for each in shop.daemon.whatsapp.commands() if each.name == "mode").run("Ana never")
    else:
        # As the command line does it, so that only the checks at the press and at delivery can stop them.
        await shop.outbox.staff._people.change(change)
    shop.errands.telegram.down = False
    maria.tap(card, "Send")
    maria.tap(listed, "✏️ Ana")
    maria.write("It is free", reply_to=card)
    await shop.errands.clock.advance(120)
    await shop.says(shop.owner, "/staff")
    await shop.settled()
    assert shop.app.sent == [] and "A secret" not in seen_by(maria)
    assert not await shop.store.database.all("SELECT 1 FROM cards WHERE written_by IS NOT NULL")


async def test_a_private_chat_stays_private_through_a_rename_and_a_forget(shop, home):
    await shop.hears("Ana", "Hello")
    await shop.says(shop.owner, "/staff private Ana")
    maria = shop.hire(501, "Maria")
    shop.app.rename(shop.app.chat("Ana"), "Ana Ruiz")
    await shop.hears("Ana Ruiz", "A secret")
    await forget(home, shop.store.database, (await directory(shop.store.database))[0])
    await shop.hears("Ana Ruiz", "A secret again")
    await shop.hears("Ben", "How much?")
    await shop.says(maria, "/pending")
    assert "Ana" not in seen_by(maria) and "Ben" in maria.received[-1].text
    await shop.says(shop.owner, "/staff share Ana Ruiz")
    assert "A secret again" in (await shop.says(maria, "/pending")).text


@pytest.mark.slow
async def test_every_command_topic_and_button_of_the_owners_is_closed_to_staff_and_guests(shop):
    maria, guest = shop.hire(501, "Maria"), shop.errands.telegram.chat(600)
    shop.daemon.config.update({"telegram.guests": [600]})
    await shop.hears("Ana", "How much?")
    asked, settings = len(shop.errands.model.requests), shop.daemon.config.path.read_text()
    offered = shop.daemon.telegram._connection._commands.offered_to(shop.owner.id)
    assert len(offered) > 10
    for typed in [*(f"/{name} Ana" for name in offered if name not in access.COMMANDS), "Tell Ana hello"]:
        assert "shared with you" in (await shop.says(maria, typed)).text, typed

    reached = []

    async def responder(response):
        reached.append(response)

    owners = [*shop.owner.received, await shop.says(shop.owner, "/pending")]
    for kind in list(shop.outbox.responders):
        shop.outbox.on_response(kind, responder)
        actions = {"publish", "draft 0 1-1-0", "decline", "ready", "yes", "send"}
        actions -= set(access.PRESSES.get(kind, ()))
        notice = Notice(
            (kind,), topic=Topic(kind, "1"), buttons=(tuple(Button(each, each) for each in actions),)
        )
        await shop.outbox.post(notice)
        # Even if such a notice were posted to them by mistake.
        await shop.outbox.post(notice, guest=501)
        await shop.settled()
        owners.append(shop.owner.received[-1])
        theirs = maria.received[-1]
        for label in theirs.buttons:
            assert "not shared" in await maria.press(theirs, label), (kind, label)
        if kind not in access.REPLIES:
            assert "not shared" in (await shop.says(maria, "yes", reply_to=theirs)).text
    for message in owners:
        for label in message.buttons:
            assert "no longer" in await maria.press(message, label)
    assert "no longer" in await guest.press(await maria.wait_for("40 euros"), "Send")
    assert "no /pending" in (await shop.says(guest, "/pending")).text and "Ana" not in seen_by(guest)
    assert reached == [] and shop.app.sent == [] and CARD_TOPIC in shop.outbox.responders
    assert (len(shop.errands.model.requests), shop.daemon.config.path.read_text()) == (asked, settings)


async def test_words_do_what_the_command_does_after_a_press_and_no_model_sees_the_link(shop):
    errands = shop.errands
    errands.daemon.config.update({"super_agent.permission_mode": "total"})
    shop.hire(501, "Maria Lopez")
    await shop.hears("Ana Silva", "How much?")
    errands.owner.consent = Consent.NO
    assert (await errands.call("staff_change", action="remove", who="maria")).is_error
    errands.owner.consent = Consent.ONCE
    *changes, listed, unknown = await errands.calls(
        call("staff_change", action="invite"),
        call("staff_change", action="private", who="ana"),
        call("staff_change", action="phones", who="maria"),
        call("staff_change", action="list"),
        call("staff_change", action="phones", who="501", phones=["other"]),
    )
    assert [each.result for each in changes] == ["✅ Done."] * 3 and unknown.is_error
    assert "Maria Lopez · 501 · –" in listed.result and "Private chats: Ana Silva" in listed.result
    assert len(errands.owner.approvals) == 4 and "Ana Silva" in errands.owner.approvals[2].summary
    await shop.owner.wait_for("?start=", seconds=60)
    assert "?start=" not in errands.shown_to_models
    await errands.call("staff_change", action="remove", who="maria")
    assert errands.daemon.config().telegram.staff == {}


def test_the_command_line_changes_staff_with_no_daemon(home):
    def run(*words):
        return CliRunner().invoke(deskhand, words, catch_exceptions=False).output

    open_config(home).update({"phones.shop": {"serial": "1"}, "telegram.staff.501": {"name": "Maria"}})
    assert "Maria · 501 · shop" in run("telegram", "staff", "phones", "501", "shop")
    assert "Private chats: Mum" in run("telegram", "staff", "private", "Mum")
    assert "no staff" in run("telegram", "staff", "remove", "501")
    assert json.loads(run("whatsapp", "pending", "--json")) == {"waiting": [], "held": []}


async def test_nothing_that_staff_hold_opens_any_route(home, monkeypatch):
    routes = []

    def serving(port, served, *rest):
        routes.extend(served)
        return listener.serving(port, served, *rest)

    monkeypatch.setattr("gateway.daemon.wiring.serving", serving)
    async with running_errands(home) as errands, aiohttp.ClientSession(errands.daemon.url) as http:
        shop = Shop(errands)
        shop.hire(501, "Maria")
        code = (await shop.says(shop.owner, "/staff invite")).text.rpartition("start=")[2]
        # The routes for any method only pass a request on to the loaded ones.
        routes = [route for route in routes if route.method != "*"]
        for each in errands.daemon.loader.loaded_routes():
            routes.append(web.route(each.method, each.resource.canonical, each.handler))
        closed = [route for route in routes if not hasattr(route.handler, "open_to_all")]
        assert len(closed) > 50
        for route in closed:
            path = re.sub(r"\{\w+(?::(\w+)[|\w]*)?(?::.*?\}?)?\}", lambda found: found[1] or "1", route.path)
            for token in ("501", code):
                answer = await http.request(route.method, path, headers={"Authorization": f"Bearer {token}"})
                assert answer.status == 401, route


async def test_staff_get_no_instruction_redraft_or_fact(shop):
    maria = shop.hire(501, "Maria")
    await shop.hears("Ana", "Do you invoice?")
    shop.errands.on_thread = "Of course we do!"
    shop.owner.write("say yes warmly", reply_to=await shop.owner.wait_for("Do you invoice?"))
    card = await shop.owner.wait_for("Of course we do!")
    await shop.settled()
    assert "warmly" not in seen_by(maria) and "Of course" not in seen_by(maria)
    assert "Send" not in maria.received[-1].buttons
    shop.errands.on_thread = call("state_fact", text="We issue invoices.")
    await shop.press(shop.owner, card, "Send the redraft")
    assert "We issue invoices." in card.text and card.buttons == ["Add to public facts"]
    assert shop.app.sent == [("Ana", "Of course we do!")]
    assert "issue invoices" not in seen_by(maria) and "public facts" not in seen_by(maria)
