"""What staff's commands, presses and replies do, and their copies of the cards. `access.py` has the rules."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agent.language import Text, in_language
from agent.system.errors import DeskhandError
from gateway.owner.notices import Command, Notice, Press, Reply, Topic
from gateway.settings import GatewayConfig
from gateway.staff.access import COMMANDS, PRESSES, REPLIES, Access
from gateway.staff.people import APPLICANT_TOPIC, StaffCommands
from gateway.staff.views import StaffViews
from gateway.telegram.outbox import TelegramOutbox
from gateway.telegram.service import Telegram
from gateway.whatsapp.commands.answering import GONE
from gateway.whatsapp.commands.pending import WAITING_TOPIC
from gateway.whatsapp.reports.cards import CARD_TOPIC
from gateway.whatsapp.service import WhatsApp
from gateway.whatsapp.store.cards import Card
from gateway.whatsapp.store.outbox import sendable

HELP = Text(
    "You get the cards of the chats that are shared with you. Swipe a card to reply with your answer. "
    "/pending shows who is waiting."
)
NOT_ALLOWED = Text("That is not shared with you.")
UNOPENED = Text("I have not been able to read that chat yet. Answer on the phone, or try later.")


class StaffDesk:
    def __init__(
        self, whatsapp: WhatsApp, outbox: TelegramOutbox, access: Access, people: StaffCommands
    ) -> None:
        self._whatsapp = whatsapp
        self._store = whatsapp.store
        self._config = whatsapp.config
        self._outbox = outbox
        self._access = access
        self._views = StaffViews(
            whatsapp.store.decisions, whatsapp.cards, access, whatsapp.clock, whatsapp.config
        )
        self._people = people

    async def may_be_shown(self, user: int, about: Sequence[str]) -> bool:
        return await self._access.may_be_shown(user, about)

    async def applied(self, user: int, name: str, username: str) -> None:
        await self._people.applied(user, name, username)

    def commands(self, user: int) -> dict[str, Command]:
        offered = (
            Command("pending", Text("Who is waiting for you"), partial(self._pending, user)),
            Command("help", Text("What I can do"), self._help),
        )
        return {each.name: each for each in offered if each.name in COMMANDS and self._access.member(user)}

    async def _help(self, _typed: str) -> Notice:
        return Notice((HELP(self._config.language),))

    async def _pending(self, user: int, _typed: str) -> Notice:
        return await self._views.page(user, Topic(WAITING_TOPIC, secrets.token_hex(8)), 0)

    async def show(self, card: Card) -> None:
        """Post or redraw each person's copy. A card that has ended only goes to those who had it."""
        for user in self._people.users():
            key, chat = _key_of(user, card), await self._store.chats.chat(card.chat_id)
            if await self._access.may_see(user, chat) and (card.is_waiting or await self._outbox.has(key)):
                await self._outbox.revise(key, await self._views.card(user, card, chat), guest=user)

    async def respond(self, user: int, response: Press | Reply) -> str | None:
        """The check and the action are one transaction, so only the first of two presses counts."""
        topic = response.topic
        async with self._store.transaction():
            if isinstance(response, Reply):
                if topic.kind in REPLIES:
                    return await self._reply(user, topic, response.text)
            elif response.action.partition(" ")[0] in PRESSES.get(topic.kind, ()):
                if topic.kind == CARD_TOPIC:
                    return await self._press_card(user, topic, response.action)
                return await self._press_list(user, topic, *response.action.split())
        return NOT_ALLOWED(self._config.language)

    async def _card_in(self, topic: Topic) -> Card | None:
        try:
            return await self._store.cards.get(int(topic.id))
        except DeskhandError:
            return None

    async def _press_card(self, user: int, topic: Topic, action: str) -> str | None:
        card = await self._card_in(topic)
        chat = card and await self._store.chats.chat(card.chat_id)
        if not (card and chat and await self._access.may_see(user, chat)):
            return NOT_ALLOWED(self._config.language)
        if action not in await self._access.presses_on(user, card):
            return await self._too_late(card)
        if action == "edit":
            await self._outbox.post(await self._views.prompt(chat), guest=user)
            return None
        line = await self._whatsapp.cards.press(card.id, action)
        return await self._sign(user, card) or line

    async def _press_list(self, user: int, topic: Topic, action: str, page: str, entry_id: str) -> str | None:
        if not self._access.member(user):
            return NOT_ALLOWED(self._config.language)
        line = None if action == "page" else await self._press_entry(user, action, entry_id)
        notice = await self._views.page(user, topic, int(page))
        await self._outbox.revise(notice.key or "", notice, guest=user)
        return line

    async def _press_entry(self, user: int, action: str, entry_id: str) -> str | None:
        entry = await self._whatsapp.waiting.find(entry_id)
        if not (entry and await self._access.may_see(user, entry)):
            return GONE(self._config.language)
        card = entry.card
        if not self._access.may_answer(user, card, entry):
            return await self._too_late(card)
        if action == "dismiss":
            await self._whatsapp.answering.dismiss(entry_id)
            return await self._sign(user, card) if card else None
        if not entry.chat:
            return UNOPENED(self._config.language)
        if card and card.is_waiting and not entry.previews:
            # The card moves down to where they are looking, so that only one copy has to be updated.
            await self._outbox.withdraw(_key_of(user, card), "⤵️")
            notice = replace(await self._views.card(user, card, entry.chat), key=_key_of(user, card))
        else:
            notice = await self._views.prompt(entry.chat, entry.written)
        await self._outbox.post(notice, guest=user)
        return None

    async def _reply(self, user: int, topic: Topic, text: str) -> str | None:
        store, member = self._store, self._access.member(user)
        shown = await self._card_in(topic) if topic.kind == CARD_TOPIC else None
        chat = await store.chats.find(
            int(topic.id) if topic.kind != CARD_TOPIC else shown.chat_id if shown else 0
        )
        if not (member and chat and await self._access.may_see(user, chat)):
            return NOT_ALLOWED(self._config.language)
        entry = next((each for each in await self._whatsapp.waiting.all() if each.chat == chat), None)
        card = entry.card if entry else await store.cards.waiting_in(chat.id)
        if not self._access.may_answer(user, card, entry):
            return await self._too_late(card or await store.cards.latest_in(chat.id))
        try:
            text = sendable(text)
        except DeskhandError as error:
            return f"⚠️ {in_language(self._config.language, error)}"
        await store.cards.sign(await self._whatsapp.cards.propose(chat.id, text), written_by=member.name)
        await self._whatsapp.cards.show_chat(chat.id)
        return None

    async def _sign(self, user: int, before: Card) -> str | None:
        """If the press changed the card, record who pressed. Return the card's new status."""
        card, member = await self._store.cards.get(before.id), self._access.member(user)
        if card.state is before.state or not member:
            return None
        card = await self._store.cards.sign(card, pressed_by=member.name)
        await self._whatsapp.cards.show_chat(card.chat_id)
        return await self._views.status(card)

    async def _too_late(self, card: Card | None) -> str:
        if card and card.is_waiting and not await self._views.status(card):
            return NOT_ALLOWED(self._config.language)
        return (card and await self._views.status(card)) or GONE(self._config.language)


def _key_of(user: int, card: Card) -> str:
    return f"{CARD_TOPIC}:{card.id}:{user}"


def attach_staff(whatsapp: WhatsApp, telegram: Telegram, config: GatewayConfig) -> StaffCommands:
    """Join staff to the cards and to the bot. Return the owner's side of it."""
    outbox = telegram.notices
    people = StaffCommands(whatsapp.store, config, outbox, partial(telegram.invitation, "staff"))
    desk = StaffDesk(whatsapp, outbox, Access(whatsapp.store, whatsapp.waiting, config), people)
    outbox.staff = desk
    outbox.on_response(APPLICANT_TOPIC, people.respond)
    whatsapp.cards.on_drawn.append(desk.show)
    return people
