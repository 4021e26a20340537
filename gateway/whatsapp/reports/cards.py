"""Cards as notices with buttons, and the owner's presses and replies on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from agent.language import Language, Text, translate
from agent.store.database import Database
from agent.system.home import Home
from gateway.owner.notices import Bold, Button, Code, Notice, Notices, Press, Reply, Topic
from gateway.text.marks import one_line
from gateway.whatsapp.deciding.thread_turn import add_fact
from gateway.whatsapp.model import NoReplyReason, SendState
from gateway.whatsapp.reports.wording import RULES, Line, excerpt, heading, spans_of, status_of_send
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.decisions import Card, Cards, CardState, Decisions
from gateway.whatsapp.store.outbox import Outbox
from gateway.whatsapp.store.phones import IncidentKind, Incidents
from gateway.whatsapp.store.previews import Previews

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
_OUTDATED = Text("They wrote again or changed a message, so this answer can no longer be sent. Tap Edit.")
_PROPOSED = Text("Proposed answer:")
_YOURS = Text("Your answer:")
_HOW_TO_EDIT = Text("Swipe this message to reply with your answer. Nothing is sent until you tap Send.")
_WHICH_CHAT = Text(
    "I do not know which chat that is for, so nothing was sent. Open the chat with /chat NAME and "
    "reply there."
)
_UNOPENED = Text(
    "I have not read that message in its chat, so nothing was sent. Answer on the phone, or try later."
)
_RESTRICTED = Text("Not sent: the account seems restricted. Use /resume to allow sending again.")


@dataclass(frozen=True, kw_only=True)
class CardNotices:
    home: Home
    database: Database
    config: SettingsFile
    notices: Notices
    chats: Chats
    cards: Cards
    outbox: Outbox
    decisions: Decisions
    previews: Previews
    incidents: Incidents
    wake: Callable[[str], None]

    async def show(self, changed: Sequence[Card]) -> None:
        """Post the cards that are new, and redraw the others. Call it in a transaction."""
        for card in changed:
            is_shown = card.posted or card.state is not CardState.REPLACED
            if card.posted:
                await self.notices.revise(_key(card), await self._notice(card))
            elif is_shown:
                await self.notices.post(replace(await self._notice(card), key=_key(card)))
            await self.cards.mark_shown(card, posted=is_shown)

    async def show_chat(self, chat_id: int) -> None:
        async with self.database.transaction():
            changed = await self.cards.to_show((await self.chats.chat(chat_id)).phone)
            await self.show([card for card in changed if card.chat_id == chat_id])

    @property
    def _language(self) -> Language:
        return self.config().user.language

    async def press(self, card_id: int, action: str) -> str | None:
        """Handle a button, in Telegram or the console. Return a line for the owner."""
        async with self.database.transaction():
            card = await self.cards.get(card_id)
            answer = await self._press(card, action)
            await self.show_chat(card.chat_id)
        return answer

    async def propose(self, chat_id: int, text: str) -> Card:
        async with self.database.transaction():
            card = await self.cards.propose(chat_id, text)
            await self.show_chat(chat_id)
        return card

    async def respond(self, response: Press | Reply) -> str | None:
        topic = response.topic
        if not topic.id:
            return _WHICH_CHAT(self._language)
        if isinstance(response, Reply) and "@" in topic.id:
            return await self._reply_to_relay(topic.id, response.text)
        card = await self.cards.get(int(topic.id)) if topic.kind == CARD_TOPIC else None
        if isinstance(response, Reply):
            await self.propose(card.chat_id if card else int(topic.id), response.text)
        elif card:
            return await self.press(card.id, response.action)
        return None

    async def _reply_to_relay(self, mark: str, text: str) -> str | None:
        """Two chats can have the same name, so the relayed message must first have been read in its chat."""
        chats = await self.previews.chats_marked(mark)
        if len(chats) != 1:
            return (_WHICH_CHAT if chats else _UNOPENED)(self._language)
        await self.propose(chats.pop(), text)
        return None

    async def _press(self, card: Card, action: str) -> str | None:
        chat = await self.chats.chat(card.chat_id)
        match action:
            case "send" if card.is_waiting and await self.incidents.has(chat.phone, IncidentKind.ACCOUNT):
                return _RESTRICTED(self._language)
            case "send":
                card = await self.cards.send(card.id)
                self.wake(chat.phone)
            case "skip":
                card = await self.cards.skip(card.id)
            case "claim":
                card = await self.cards.claim(card.id)
            case "edit":
                lines: list[Line] = [[heading("✏️", chat.title)], [_HOW_TO_EDIT(self._language)]]
                await self.notices.post(Notice(spans_of(lines), topic=Topic(CARD_TOPIC, str(card.id))))
                return None
            case "publish" if card.owners_words:
                add_fact(self.home, card.proposal)
                await self.cards.mark_published(card)
                return translate(self._language, "Added to /facts.")
        return await self.status(card)

    async def _notice(self, card: Card) -> Notice:
        language = self._language
        chat = await self.chats.chat(card.chat_id)
        title = f"{chat.title} · {chat.phone}" if len(self.config().phones) > 1 else chat.title
        icon = "💬" if not card.is_waiting else "🚨" if card.hold is NoReplyReason.WANTS_PERSON else "❓"
        messages = await self.decisions.written(chat.id, card.first_message, card.last_message)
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
        language, lines = self._language, list[Line]()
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
            and (send := await self.outbox.get(card.holding_id)).state is not SendState.SUPERSEDED
        ):
            lines.append([Bold(f"{status_of_send(send, language)}: "), one_line(send.text, 200)])
        return lines

    async def status(self, card: Card) -> str | None:
        if card.state in _STATES:
            return _STATES[card.state](self._language)
        if card.is_waiting and card.outdated and card.proposal:
            return _OUTDATED(self._language)
        return status_of_send(await self.outbox.get(card.send_id), self._language) if card.send_id else None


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
