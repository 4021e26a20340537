"""Cards as notices with buttons, and the owner's presses and replies on them."""

from collections.abc import Callable
from dataclasses import replace

from agent.language import Language, Text, translate
from agent.system.home import Home
from gateway.owner.notices import Bold, Button, Code, Notice, Notices, Press, Reply, Topic
from gateway.text.marks import one_line
from gateway.whatsapp.deciding.thread_turn import add_fact
from gateway.whatsapp.model import NoReplyReason, SendState
from gateway.whatsapp.reports.digest import CHAT_TOPIC
from gateway.whatsapp.reports.wording import RULES, Line, excerpt, fate_of, heading, spans_of
from gateway.whatsapp.store.decisions import Card, CardState
from gateway.whatsapp.store.phones import IncidentKind
from gateway.whatsapp.store.store import WhatsAppStore

CARD_TOPIC = "whatsapp-card"

_BUTTONS = {
    "send": Text("Send"),
    "edit": Text("Edit"),
    "skip": Text("Skip"),
    "claim": Text("I'll handle it"),
    "publish": Text("Add to public facts"),
}
_STATES = {
    CardState.CLAIMED: Text("🙋 You are handling it."),
    CardState.SKIPPED: Text("➖ Skipped."),
    CardState.ANSWERED: Text("✔️ You already answered in the chat, so this card is closed."),
    CardState.REPLACED: Text("⤵️ A newer card replaces this one."),
}
_OUTDATED = Text("They wrote again or changed a message, so this answer is withdrawn. Use Edit.")
_PROPOSED = Text("Proposed answer:")
_YOURS = Text("Your answer:")
_HOW_TO_EDIT = Text("Swipe to reply to this message with your answer. You will see it before it goes.")
_WHICH_CHAT = Text(
    "I cannot tell which chat that is for, so nothing was sent. Open one with /chat NAME and reply to it."
)
_UNOPENED = Text(
    "I have not read that message in its chat, so nothing was sent. Answer on the phone, or try later."
)
_RESTRICTED = Text("Not sent: the account seems restricted. /resume allows sending again.")


class CardNotices:
    def __init__(
        self, store: WhatsAppStore, home: Home, notices: Notices, wake: Callable[[str], None]
    ) -> None:
        self._store = store
        self._home = home
        self._notices = notices
        self._wake = wake

    def listen(self) -> None:
        self._notices.on_response(CARD_TOPIC, self._respond)
        self._notices.on_response(CHAT_TOPIC, self._respond)

    async def show_changes(self, phone: str, chat_id: int | None = None) -> None:
        """Post the phone's new cards and redraw those that changed: all of them, or one chat's."""
        store = self._store
        async with store.database.transaction():
            await store.cards.close_answered_by_order(phone)
            await store.cards.ask_again(phone)
            for card in await store.cards.changed(phone):
                if chat_id not in (None, card.chat_id):
                    continue
                is_shown = card.posted or card.state is not CardState.REPLACED
                if card.posted:
                    await self._notices.revise(_key(card), await self._notice(card))
                elif is_shown:
                    await self._notices.post(replace(await self._notice(card), key=_key(card)))
                await store.cards.mark_shown(card, posted=is_shown)

    async def press(self, card_id: int, action: str) -> str | None:
        """One of the card's buttons, on any surface. Returns a line for the owner."""
        async with self._store.database.transaction():
            card = await self._store.cards.get(card_id)
            answer = await self._press(card, action)
            await self._show_chat(card.chat_id)
        return answer

    async def propose(self, chat_id: int, text: str) -> Card:
        async with self._store.database.transaction():
            card = await self._store.cards.propose(chat_id, text)
            await self._show_chat(chat_id)
        return card

    async def _show_chat(self, chat_id: int) -> None:
        await self.show_changes((await self._store.chats.chat(chat_id)).phone, chat_id)

    async def _respond(self, response: Press | Reply) -> str | None:
        topic = response.topic
        if not topic.id:
            return _WHICH_CHAT(self._store.language)
        if isinstance(response, Reply) and "@" in topic.id:
            return await self._reply_to_relay(topic.id, response.text)
        card = await self._store.cards.get(int(topic.id)) if topic.kind == CARD_TOPIC else None
        if isinstance(response, Reply):
            await self.propose(card.chat_id if card else int(topic.id), response.text)
        elif card:
            return await self.press(card.id, response.action)
        return None

    async def _reply_to_relay(self, mark: str, text: str) -> str | None:
        """A name alone may be a namesake's, so the relayed message has to have been read in its chat."""
        chats = await self._store.previews.chats_marked(mark)
        if len(chats) != 1:
            return (_WHICH_CHAT if chats else _UNOPENED)(self._store.language)
        await self.propose(chats.pop(), text)
        return None

    async def _press(self, card: Card, action: str) -> str | None:
        store = self._store
        chat = await store.chats.chat(card.chat_id)
        match action:
            case "send" if card.is_waiting and await store.incidents.has(chat.phone, IncidentKind.ACCOUNT):
                return _RESTRICTED(self._store.language)
            case "send":
                card = await store.cards.send(card.id)
                self._wake(chat.phone)
            case "skip":
                card = await store.cards.skip(card.id)
            case "claim":
                card = await store.cards.claim(card.id)
            case "edit":
                lines: list[Line] = [[heading("✏️", chat.title)], [_HOW_TO_EDIT(self._store.language)]]
                await self._notices.post(Notice(spans_of(lines), topic=Topic(CARD_TOPIC, str(card.id))))
                return None
            case "publish" if card.owners_words:
                add_fact(self._home, card.proposal)
                await store.cards.mark_published(card)
                return translate(self._store.language, "Added to /facts.")
        return await self.status(card)

    async def _notice(self, card: Card) -> Notice:
        store, language = self._store, self._store.language
        chat = await store.chats.chat(card.chat_id)
        title = f"{chat.title} · {chat.phone}" if len(store.config().phones) > 1 else chat.title
        icon = "💬" if not card.is_waiting else "🚨" if card.hold is NoReplyReason.WANTS_PERSON else "❓"
        messages = await store.decisions.written(chat.id, card.first_message, card.last_message)
        about: list[Line] = [
            [heading(icon, title)],
            *excerpt(messages, language, f"#{chat.id}", most=6, length=500),
        ]
        label = _YOURS if card.owners_words else _PROPOSED
        proposal: list[Line] = [[Bold(label(language))], [Code(card.proposal)]] if card.proposal else []
        status = await self.status(card)
        return Notice(
            spans_of(about, await self.reasons(card), proposal, [[Bold(status)]] if status else []),
            topic=Topic(CARD_TOPIC, str(card.id)),
            buttons=_buttons(card, language),
        )

    async def reasons(self, card: Card) -> list[Line]:
        language, lines = self._store.language, list[Line]()
        reasons = [
            one_line(card.reason),
            RULES[card.hold](language) if card.hold is NoReplyReason.WANTS_PERSON else "",
        ]
        if any(reasons):
            lines.append([Bold(translate(language, "Why: ")), "; ".join(filter(None, reasons))])
        if card.rule and card.rule is not NoReplyReason.NOT_SENT:
            lines.append([Bold(translate(language, "No automatic reply: ")), RULES[card.rule](language)])
        if (
            card.holding_id
            and (send := await self._store.outbox.get(card.holding_id)).state is not SendState.SUPERSEDED
        ):
            lines.append([Bold(f"{fate_of(send, language)}: "), one_line(send.text, 200)])
        return lines

    async def status(self, card: Card) -> str | None:
        if card.state in _STATES:
            return _STATES[card.state](self._store.language)
        if card.is_waiting and card.outdated and card.proposal:
            return _OUTDATED(self._store.language)
        return (
            fate_of(await self._store.outbox.get(card.send_id), self._store.language)
            if card.send_id
            else None
        )


def actions_on(card: Card) -> list[str]:
    offered = {
        "send": card.can_be_sent,
        "edit": card.is_waiting,
        "skip": card.is_waiting,
        "claim": card.state is CardState.OPEN,
        "publish": card.state is CardState.APPROVED and card.owners_words and not card.published,
    }
    return [action for action, is_offered in offered.items() if is_offered]


def _buttons(card: Card, language: Language) -> tuple[tuple[Button, ...], ...]:
    rows = (
        tuple(Button(_BUTTONS[action](language), action) for action in row if action in actions_on(card))
        for row in (("send", "edit"), ("skip", "claim"), ("publish",))
    )
    return tuple(filter(None, rows))


def _key(card: Card) -> str:
    return f"{CARD_TOPIC}:{card.id}"
