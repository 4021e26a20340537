"""Cards and the waiting list as staff see them. They are built apart from the owner's, from allowed parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent.language import Text, translate
from agent.system.clock import Clock
from gateway.owner.notices import Bold, Code, Notice, Topic
from gateway.staff.access import PRESSES, Access
from gateway.text.marks import one_line
from gateway.whatsapp.commands.pending import WAITING_TOPIC, heading_of, page_of
from gateway.whatsapp.model import Chat, ChatMessage
from gateway.whatsapp.reports.cards import CARD_TOPIC, HOW_TO_ANSWER, CardNotices, buttons_of
from gateway.whatsapp.reports.digest import CHAT_TOPIC
from gateway.whatsapp.reports.wording import BAR, Line, heading, spans_of, words_of
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.cards import Card, CardState
from gateway.whatsapp.store.decisions import Decisions
from gateway.whatsapp.store.previews import MessagePreview
from gateway.whatsapp.store.waiting import Waiting, id_of_chat

_MAX_MESSAGES = 30
_OWNER = Text("The owner")
_ANSWERED_ON_PHONE = Text("✔️ This was answered in the chat.")


@dataclass(frozen=True)
class StaffViews:
    decisions: Decisions
    cards: CardNotices
    access: Access
    clock: Clock
    config: SettingsFile

    async def card(self, user: int, card: Card, chat: Chat) -> Notice:
        language, access = self.config.language, self.access
        written = await self.decisions.written(chat.id, card.first_message, card.last_message)
        title = f"{chat.title} · {chat.phone}" if len(self.config().phones) > 1 else chat.title
        about: list[Line] = [[heading("❓" if card.is_waiting else "💬", title)]]
        about += await self._quoted(chat, written)
        reason, proposal = await access.reason_of(card), await access.proposal_of(card)
        # Staff are told what else Send does, such as a file or a booking, but not the owner's rules.
        why = await self.cards.reasons(replace(card, reason=reason, rule=None, holding_id=None))
        label = translate(language, "Proposed answer:")
        if card.written_by:
            label = translate(language, "{name}'s answer:", name=card.written_by)
        words: list[Line] = [[Bold(label)], [Code(proposal)]] if proposal else []
        status = await self.status(card)
        return Notice(
            spans_of(about, why, words, [[Bold(status)]] if status else []),
            topic=Topic(CARD_TOPIC, str(card.id)),
            buttons=buttons_of(card, await access.presses_on(user, card), language),
            about=(id_of_chat(chat.id),),
        )

    async def status(self, card: Card) -> str | None:
        """What became of the card, and who did it."""
        if card.state is CardState.ANSWERED:
            return _ANSWERED_ON_PHONE(self.config.language)
        is_pressed = card.state in (CardState.CLAIMED, CardState.APPROVED, CardState.SKIPPED)
        name = card.pressed_by or (_OWNER(self.config.language) if is_pressed else None)
        return await self.cards.status(replace(card, pressed_by=name))

    async def prompt(self, chat: Chat, written: Sequence[ChatMessage | MessagePreview] = ()) -> Notice:
        """A notice to reply to."""
        about: list[Line] = [[heading("✏️", chat.title)], *await self._quoted(chat, written)]
        return Notice(
            spans_of(about, [[HOW_TO_ANSWER(self.config.language)]]),
            topic=Topic(CHAT_TOPIC, str(chat.id)),
            about=(id_of_chat(chat.id),),
        )

    async def page(self, user: int, topic: Topic, page: int) -> Notice:
        entries, verbs = await self.access.waiting_list(user), PRESSES[WAITING_TOPIC]
        return await page_of(entries, topic, page, self.config.language, self._paragraph, verbs)

    async def _paragraph(self, entry: Waiting) -> list[Line]:
        last = (await self._texts(entry.chat, entry.written))[-1]
        lines: list[Line] = [heading_of(entry, self.clock, self.config), [BAR + one_line(last, 120)]]
        is_taken = entry.card and entry.card.state is not CardState.OPEN
        status = await self.status(entry.card) if entry.card and is_taken else None
        return [*lines, [status]] if status else lines

    async def _quoted(self, chat: Chat, written: Sequence[ChatMessage | MessagePreview]) -> list[Line]:
        texts = await self._texts(chat, written)
        lines: list[Line] = [[BAR + one_line(text)] for text in texts[-_MAX_MESSAGES:]]
        hidden = len(texts) - len(lines)
        return [[translate(self.config.language, "+{count} more", count=hidden)], *lines] if hidden else lines

    async def _texts(self, chat: Chat | None, written: Sequence[ChatMessage | MessagePreview]) -> list[str]:
        stored = [each for each in written if isinstance(each, ChatMessage)]
        texts = [words_of(each, self.config.language) for each in written]
        return await self.access.without_codes(chat.id if chat else None, stored, texts)
