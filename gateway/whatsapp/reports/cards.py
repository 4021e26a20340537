"""Cards as notices with buttons, and the owner's presses and replies on them."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import accumulate
from textwrap import shorten

from agent.language import Language, Text, translate
from agent.store.database import Database
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.owner.notices import Bold, Button, Code, Notice, Notices, Press, Reply, Topic, plain_text
from gateway.text.marks import one_line
from gateway.whatsapp.business.orders import RESTRICTED
from gateway.whatsapp.business.service import Business
from gateway.whatsapp.deciding.drafts import Drafter
from gateway.whatsapp.deciding.modes import Modes
from gateway.whatsapp.model import ChatMessage, Mode, NoReplyReason, SendState
from gateway.whatsapp.reports.wording import (
    NOT_BY_LINK,
    RULES,
    Line,
    heading,
    quoted,
    spans_of,
    status_of_send,
)
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.cards import Card, Cards, CardState, OtherAnswer
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.decisions import Decisions
from gateway.whatsapp.store.facts import add_fact
from gateway.whatsapp.store.notified import NotifiedChats
from gateway.whatsapp.store.orders import OrderState
from gateway.whatsapp.store.outbox import Outbox
from gateway.whatsapp.store.phones import Incidents
from gateway.whatsapp.store.previews import Previews, mark_of
from gateway.whatsapp.store.waiting import Waiting

CARD_TOPIC = "whatsapp-card"

_ROOM = 2300
"""For a card's messages and proposal. A Telegram message holds 4,096 units of UTF-16, and the rest is kept
for the title, the reasons and the status at their longest. So a card still fits when it is redrawn."""
_MAX_RELAYED = 2
_WARNINGS = (NoReplyReason.MAYBE_ANSWERED, NoReplyReason.EARLIER_DAY)

_BUTTONS = {
    "send": Text("Send"),
    "edit": Text("Edit"),
    "skip": Text("Skip"),
    "claim": Text("I'll handle it"),
    "publish": Text("Add to public facts"),
}
_ORDER_BUTTONS = {
    "send": Text("Accept"),
    "edit": Text("Change"),
    "decline": Text("Decline"),
    "ready": Text("Ready: tell them"),
}
_TWO_ANSWER_BUTTONS = {
    OtherAnswer.REDRAFT: {"send": Text("Send my exact words"), "other": Text("Send the redraft")},
    OtherAnswer.NO: {"send": Text("Send the yes"), "other": Text("Send the no")},
}
_OTHER_HEADINGS = {OtherAnswer.REDRAFT: Text("Or this redraft:"), OtherAnswer.NO: Text("Or, if it is no:")}
_STATES = {
    CardState.CLAIMED: Text("🙋 You are handling it."),
    CardState.SKIPPED: Text("➖ Skipped."),
    CardState.ANSWERED: Text("✔️ You already answered in the chat, so this card is closed."),
    CardState.REPLACED: Text("⤵️ A newer card replaces this one."),
}
_OUTDATED = Text("They wrote again or changed a message, so this answer can no longer be sent. Tap Edit.")
_SHOWN_APART = Text("Messages that did not fit here, and were shown separately: {count}. To see all: ")
_PROPOSED = Text("Proposed answer:")
_ON_ACCEPT = Text("Accept sends:")
_YOURS = Text("Your answer:")
HOW_TO_ANSWER = Text("Swipe this message to reply with your answer. Nothing is sent until you tap Send.")
_WHICH_CHAT = Text(
    "I do not know which chat that is for, so nothing was sent. Open the chat with /chat NAME and "
    "reply there."
)
_UNOPENED = Text(
    "I have not read that message in its chat, so nothing was sent. Answer on the phone, or try later."
)
_KEPT_CLOSED = {
    NoReplyReason.PAUSED: Text(
        "I read no chat while I am paused. Use /resume first, or answer on the phone."
    ),
    NoReplyReason.QUIET_HOURS: Text(
        "I read no chat during quiet hours. Wait until they end, or answer on the phone."
    ),
    NoReplyReason.WATCHING: Text(
        "I do not read a chat in watch mode. Change its /mode first, or answer on the phone."
    ),
}
_FACT = Text("May I tell this to anyone who asks?")
_NO_FACT = Text("This card offers no fact, so nothing was published. Use /facts add TEXT.")
_HOLDS_SLOT = Text("Send makes this booking. Edit or Skip books nothing.")
_CANCELS = Text("Send cancels the booking. Edit or Skip keeps it.")


@dataclass(frozen=True, kw_only=True)
class CardNotices:
    home: Home
    database: Database
    config: SettingsFile
    notices: Notices
    modes: Modes
    chats: Chats
    notified: NotifiedChats
    cards: Cards
    outbox: Outbox
    decisions: Decisions
    previews: Previews
    incidents: Incidents
    business: Business
    drafter: Drafter
    wake: Callable[[str], None]
    on_drawn: list[Callable[[Card], Awaitable[None]]] = field(default_factory=list)
    """Each is called in the transaction in which a card is posted or redrawn."""

    async def show(self, changed: Sequence[Card]) -> None:
        """Post the cards that are new, and redraw the others. Call it in a transaction."""
        for chat_id in dict.fromkeys(card.chat_id for card in changed):
            await self.business.settle(await self.chats.chat(chat_id))
        for card in await self.cards.changed_in({card.chat_id for card in changed}):
            is_shown = card.posted or card.state is not CardState.REPLACED
            if is_shown:
                await self._draw(card)
                for draw in self.on_drawn:
                    await draw(card)
            await self.cards.mark_shown(card, posted=is_shown)

    async def show_chat(self, chat_id: int) -> None:
        async with self.database.transaction():
            changed = await self.cards.to_show((await self.chats.chat(chat_id)).phone)
            await self.show([card for card in changed if card.chat_id == chat_id])

    async def press(self, card_id: int, action: str) -> str | None:
        """Handle a button, in Telegram or the console. Return a line for the owner."""
        async with self.database.transaction():
            card = await self.cards.get(card_id)
            answer = await self._press(card, action)
            await self.show_chat(card.chat_id)
        return answer

    async def propose(self, chat_id: int, text: str) -> Card:
        async with self.database.transaction():
            card = await self.business.propose(chat_id, text)
            await self.show_chat(chat_id)
        return card

    async def respond(self, response: Press | Reply) -> str | None:
        topic = response.topic
        if not topic.id:
            return _WHICH_CHAT(self.config.language)
        if isinstance(response, Reply) and "@" in topic.id:
            return await self._reply_to_relay(topic.id, response.text)
        card = await self.cards.get(int(topic.id)) if topic.kind == CARD_TOPIC else None
        if isinstance(response, Reply):
            words = await self.propose(card.chat_id if card else int(topic.id), response.text)
            if card:
                await self._offer_redraft(card, words)
        elif card:
            return await self.press(card.id, response.action)
        return None

    async def _offer_redraft(self, old: Card, words: Card) -> None:
        """The words may be an instruction. Their card is there already, so a slow model holds nothing up."""
        # A redraft would promise an order, a booking or a file that its press does not bring about.
        if old.terms.does_more_than_answer or words.terms.does_more_than_answer:
            return
        draft = None
        with suppress(DeskhandError):
            chat = await self.chats.chat(old.chat_id)
            draft = await self.drafter.draft(chat, previous=old.latest_draft, remark=words.proposal)
        if draft and draft.text != words.proposal and _utf16_length(draft.text + words.proposal) <= _ROOM:
            async with self.database.transaction():
                await self.cards.offer(words.id, OtherAnswer.REDRAFT, draft.text, draft.terms)
                await self.show_chat(words.chat_id)

    async def _reply_to_relay(self, mark: str, text: str) -> str | None:
        """Two chats can have the same name, so only a reading or the link's tag shows which one wrote."""
        phone = self.config().phones.get(mark.split("@", 2)[2])
        has_screen = phone is None or phone.adb
        chats: set[int | None] = {*await self.previews.chats_marked(mark)}
        if not (chats or has_screen):
            chats = await self.notified.chats_relayed_as(mark)
        if len(chats) > 1:
            return _WHICH_CHAT(self.config.language)
        if not (chat_id := next(iter(chats), None)):
            for entry in await self.modes.waiting.all():
                if any(mark_of(entry.phone, each) == mark for each in entry.previews):
                    return await self.why_unread(entry)
            return (_UNOPENED if has_screen else NOT_BY_LINK)(self.config.language)
        await self.propose(chat_id, text)
        return None

    async def why_unread(self, entry: Waiting) -> str:
        """Why someone who is known only from a notification can have no card, and what to do."""
        if await self.modes.mode_of(entry.phone, entry.title) is Mode.WATCH:
            return _KEPT_CLOSED[self.modes.why_closed()](self.config.language)
        phone = self.config().phones.get(entry.phone)
        return (NOT_BY_LINK if phone and not phone.adb else _UNOPENED)(self.config.language)

    async def _press(self, card: Card, action: str) -> str | None:
        chat = await self.chats.chat(card.chat_id)
        is_restricted = await self.incidents.is_restricted(chat.phone)
        match action:
            case "send" | "other" if card.is_waiting and is_restricted:
                return RESTRICTED(self.config.language)
            case "other" if action in actions_on(card):
                return await self._press(await self.cards.take_other(card), "send")
            case "send":
                if refusal := await self.business.send(card, chat):
                    return refusal
                card = await self.cards.get(card.id)
                self.wake(chat.phone)
            case "decline":
                await self.business.orders.decline(card)
                return None
            case "ready" if card.terms.accepts_order:
                return await self.business.orders.close(card.terms.accepts_order, OrderState.READY)
            case "skip" | "claim" if card.terms.accepts_order:
                pass
            case "skip":
                card = await self.cards.skip(card.id)
            case "claim":
                card = await self.cards.claim(card.id)
            case "edit":
                lines: list[Line] = [[heading("✏️", chat.title)], [HOW_TO_ANSWER(self.config.language)]]
                await self.notices.post(Notice(spans_of(lines), topic=Topic(CARD_TOPIC, str(card.id))))
                return None
            case "publish":
                return await self._publish(card)
        return await self.status(card)

    async def _publish(self, card: Card) -> str:
        """Only the worded fact, which the card shows beside the button."""
        if not card.fact:
            return _NO_FACT(self.config.language)
        add_fact(self.home, card.fact)
        await self.cards.mark_published(card)
        return translate(self.config.language, "Added to /facts.")

    async def _draw(self, card: Card) -> None:
        """The owner must see all that they answer, so messages that do not fit go whole before the card."""
        language, chat = self.config.language, await self.chats.chat(card.chat_id)
        title = f"{chat.title} · {chat.phone}" if len(self.config().phones) > 1 else chat.title
        span, topic = (chat.id, card.first_message, card.last_message), Topic(CARD_TOPIC, str(card.id))
        offer = offer_on(card, language)
        answers = card.proposal + (offer.text if offer else "")
        apart, on_card = _split_to_fit(await self.decisions.written(*span), answers, language)
        icon = "💬" if not card.is_waiting else "🚨" if card.hold is NoReplyReason.WANTS_PERSON else "❓"
        about: list[Line] = [[heading(icon, title)]]
        if apart:
            about.append([_SHOWN_APART(language, count=len(apart)), Code(f"/chat #{chat.id}")])
            if untold := await self.decisions.written(chat.id, apart[0].id, apart[-1].id, untold=True):
                await self.notices.post(
                    Notice(spans_of([[heading("💬", title)], *quoted(untold, language)]), topic=topic)
                )
                await self.decisions.mark_told(untold)
        about += quoted(on_card, language)
        label = _ON_ACCEPT if card.terms.accepts_order else _YOURS if card.owners_words else _PROPOSED
        named = translate(language, "{name}'s answer:", name=card.written_by) if card.written_by else None
        proposal: list[Line] = (
            [[Bold(named or label(language))], [Code(card.proposal)]] if card.proposal else []
        )
        offered: list[Line] = [[Bold(offer.heading)], [Code(offer.text)]] if offer else []
        status = await self.status(card)
        ending: list[Line] = [[Bold(status)]] if status else []
        last = (offered, ending) if card.is_waiting else (ending, offered)
        spans = spans_of(about, await self.reasons(card), proposal, *last)
        notice = Notice(spans, topic=topic, buttons=buttons_of(card, actions_on(card), language))
        key = f"{CARD_TOPIC}:{card.id}"
        if card.posted:
            await self.notices.revise(key, notice)
        else:
            await self.notices.post(replace(notice, key=key))

    async def reasons(self, card: Card) -> list[Line]:
        language, lines = self.config.language, list[Line]()
        reasons = [
            one_line(card.reason),
            RULES[card.hold](language) if card.hold is NoReplyReason.WANTS_PERSON else "",
        ]
        if card.is_waiting and card.rule is NoReplyReason.NOT_SENT:
            lines += await self._relayed_since(card)
        if card.terms.file:
            lines.append([Bold(translate(language, "📎 With the file: ")), one_line(card.terms.file)])
        if any(reasons):
            lines.append([Bold(translate(language, "Why: ")), "; ".join(filter(None, reasons))])
        if card.can_be_sent and card.terms.booking and card.terms.booking.action in ("confirm", "cancel"):
            lines.append([(_HOLDS_SLOT if card.terms.booking.action == "confirm" else _CANCELS)(language)])
        if card.rule and card.rule not in (NoReplyReason.NOT_SENT, *_WARNINGS):
            lines.append([Bold(translate(language, "No automatic reply: ")), RULES[card.rule](language)])
        if (
            card.holding_id
            and (send := await self.outbox.get(card.holding_id)).state is not SendState.SUPERSEDED
        ):
            words = one_line(send.text, 200)
            if card.terms.accepts_order:
                # Its summary has the same lines as the card.
                words = shorten(words, 44, placeholder="…")
            lines.append([Bold(f"{status_of_send(send, language)}: "), words])
        return lines

    async def _relayed_since(self, card: Card) -> list[Line]:
        """What stopped its answer, if that is known only from a notification. Quiet hours keep it back."""
        chat, state = await self.chats.chat(card.chat_id), await self.notified.state(card.chat_id)
        relayed = await self.previews.of_tag(chat.phone, state.key) if state and state.is_partial else []
        label = Bold(translate(self.config.language, "They also wrote: "))
        return [[label, one_line(each.text, 200)] for each in relayed[-_MAX_RELAYED:]]

    async def status(self, card: Card) -> str | None:
        if card.pressed_by and card.state is CardState.CLAIMED:
            return translate(self.config.language, "🙋 {name} is handling it.", name=card.pressed_by)
        status = await self._state(card)
        return f"{status} · {card.pressed_by}" if status and card.pressed_by else status

    async def _state(self, card: Card) -> str | None:
        language = self.config.language
        if card.state in _STATES:
            return _STATES[card.state](language)
        if card.is_waiting and card.outdated and card.proposal:
            return _OUTDATED(language)
        if card.is_waiting and card.rule in _WARNINGS:
            return RULES[card.rule](language)
        return status_of_send(await self.outbox.get(card.send_id), language) if card.send_id else None


def actions_on(card: Card) -> list[str]:
    is_order = bool(card.terms.accepts_order)
    is_answered = card.state in (CardState.APPROVED, CardState.ANSWERED)
    offered = {
        "send": card.can_be_sent,
        "other": card.can_be_sent and bool(card.other),
        "edit": card.is_waiting,
        "decline": is_order and card.is_waiting,
        "ready": is_order and card.state is CardState.APPROVED,
        "skip": not is_order and card.is_waiting,
        "claim": not is_order and card.state is CardState.OPEN,
        "publish": is_answered and bool(card.fact) and not card.published,
    }
    return [action for action, is_offered in offered.items() if is_offered]


@dataclass(frozen=True)
class Offer:
    """Words beside the proposal that have a button of their own."""

    heading: str
    text: str


def offer_on(card: Card, language: Language) -> Offer | None:
    if card.other_kind and "other" in actions_on(card):
        return Offer(_OTHER_HEADINGS[card.other_kind](language), card.other)
    if card.fact and "publish" in actions_on(card):
        return Offer(_FACT(language), card.fact)
    return None


def buttons_of(card: Card, actions: Sequence[str], language: Language) -> tuple[tuple[Button, ...], ...]:
    labels = _ORDER_BUTTONS if card.terms.accepts_order else _BUTTONS
    first: list[tuple[str, ...]] = [("send", "edit", "decline")]
    if card.other_kind and "other" in actions:
        labels, first = labels | _TWO_ANSWER_BUTTONS[card.other_kind], [("send", "other"), ("edit",)]
    rows = (
        tuple(Button(labels[action](language), action) for action in row if action in actions)
        for row in (*first, ("skip", "claim"), ("publish", "ready"))
    )
    return tuple(filter(None, rows))


def _split_to_fit(
    messages: list[ChatMessage], proposal: str, language: Language
) -> tuple[list[ChatMessage], list[ChatMessage]]:
    """The earlier messages that do not fit on the card, and the last ones that do."""
    sizes = (_utf16_length(plain_text(line)) + 1 for line in reversed(quoted(messages, language)))
    room = _ROOM - _utf16_length(proposal)
    first = len(messages) - sum(total <= room for total in accumulate(sizes))
    return messages[:first], messages[first:]


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
