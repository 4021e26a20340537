"""/pending: the waiting list as a notice with pages, and the presses on it."""

import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from agent.language import Language, Text
from agent.system.clock import Clock
from gateway.owner.notices import Bold, Button, Code, Notice, Notices, Press, Reply, Topic
from gateway.text.marks import one_line
from gateway.whatsapp.commands.answering import Answering, NotWaiting
from gateway.whatsapp.reports.cards import CARD_TOPIC, HOW_TO_ANSWER, actions_on, buttons_of, offer_on
from gateway.whatsapp.reports.chat_warnings import rename_question
from gateway.whatsapp.reports.digest import CHAT_TOPIC
from gateway.whatsapp.reports.wording import Line, excerpt, heading, quoted, spans_of, status_of_send, time_of
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.identities import Identities
from gateway.whatsapp.store.rules import ChatRules
from gateway.whatsapp.store.waiting import Waiting, WaitingList, WaitState

WAITING_TOPIC = "whatsapp-waiting"
PAGE_ENTRIES = 6

_ICONS = {
    WaitState.UNOPENED: "🔔",
    WaitState.UNANSWERED: "✋",
    WaitState.CARD: "❓",
    WaitState.CLAIMED: "🙋",
    WaitState.SENDING: "⏳",
    WaitState.UNSENT: "✋",
}
_PAGES = Text("Waiting: {count}. Page {page} of {pages}.")
_DRAFT, _DISMISS = Text("Draft"), Text("Dismiss")
_HELD = Text("⚠️ Not sent: you may have answered on the phone. Its card asks you.")
_UNSENT = Text("Your message for later was not sent. To send or withdraw it: /queue")
_NOBODY = Text("Nobody is waiting for you.")
_WHICH_ONE = Text("Nothing was sent. Tap the name of the person that you want to answer.")


def heading_of(entry: Waiting, clock: Clock, config: SettingsFile) -> Line:
    settings = config()
    title = f"{entry.title} · {entry.phone}" if len(settings.phones) > 1 else entry.title
    return [
        heading(_ICONS[entry.state], title),
        f" · {time_of(entry.since, clock.now(), settings.user.zone)}",
    ]


async def page_of(
    entries: Sequence[Waiting],
    topic: Topic,
    page: int,
    language: Language,
    paragraph_of: Callable[[Waiting], Awaitable[list[Line]]],
    verbs: Sequence[str],
    ending: Sequence[list[Line]] = (),
) -> Notice:
    """One page, with a row of buttons for each entry. `ending` follows the last page's entries."""
    last = max(len(entries) - 1, 0) // PAGE_ENTRIES
    page = min(max(page, 0), last)
    shown = entries[page * PAGE_ENTRIES : (page + 1) * PAGE_ENTRIES]
    top: list[Line] = [[Bold(_PAGES(language, count=len(entries), page=page + 1, pages=last + 1))]]
    paragraphs = [await paragraph_of(each) for each in shown]
    spans = spans_of(top if last else [], *paragraphs, *(ending if page == last else ()))
    rows = []
    for each in shown:
        labels = {
            "answer": f"✏️ {one_line(each.title, 20)}",
            "draft": _DRAFT(language),
            "dismiss": _DISMISS(language),
        }
        rows.append(
            tuple(Button(labels[verb], f"{verb} {page} {each.id}") for verb in labels if verb in verbs)
        )
    turns = (("◀️", page - 1), ("▶️", page + 1))
    rows.append(tuple(Button(label, f"page {to} -") for label, to in turns if 0 <= to <= last))
    return Notice(
        spans or (_NOBODY(language),),
        f"{topic.kind}:{topic.id}",
        topic,
        tuple(filter(None, rows)),
        about=tuple(each.id for each in shown),
    )


@dataclass(frozen=True)
class PendingPages:
    chats: Chats
    rules: ChatRules
    identities: Identities
    waiting: WaitingList
    clock: Clock
    config: SettingsFile

    async def command(self, typed: str) -> Notice:
        """`/pending`, `/pending PAGE`, or `/pending all` for a list with no pages and no buttons."""
        typed = typed.strip()
        if typed == "all":
            paragraphs = [await self._paragraph(each) for each in await self.waiting.all()]
            paragraphs += await self._held()
            spans = spans_of(*paragraphs) or (_NOBODY(self.config.language),)
            return Notice(spans, topic=Topic(CHAT_TOPIC, ""))
        page = int(typed) - 1 if typed.isdecimal() and len(typed) < 6 else 0
        return await self.page(Topic(WAITING_TOPIC, secrets.token_hex(8)), page)

    async def page(self, topic: Topic, page: int) -> Notice:
        entries, held = await self.waiting.all(), await self._held()
        verbs = ("answer", "draft", "dismiss")
        return await page_of(entries, topic, page, self.config.language, self._paragraph, verbs, held)

    async def _paragraph(self, entry: Waiting) -> list[Line]:
        chat = f"#{entry.chat.id}" if entry.chat else entry.title
        lines = [heading_of(entry, self.clock, self.config)]
        lines += excerpt(entry.written, self.config.language, chat, most=1, length=120)
        if entry.is_held:
            return [*lines, [_HELD(self.config.language)]]
        return [*lines, [status_of_send(entry.send, self.config.language)]] if entry.send else lines

    async def _held(self) -> list[list[Line]]:
        """What waits for the owner's word: chats that may be renamed ones, and held messages for later."""
        language, paragraphs = self.config.language, {}
        for phone in self.config().phones:
            for held in await self.identities.possible_titles(phone):
                rule = await self.rules.of_chat(await self.chats.chat(held.chat_id))
                if held.needs_owner and rule.keeps_closed:
                    chat = await self.identities.record_of(phone, held.title)
                    paragraphs[phone, held.title] = rename_question(chat, rule, language)
        unsent: list[list[Line]] = [
            [[heading("✋", each.recipient)], [Code(one_line(each.text, 100))], [_UNSENT(language)]]
            for each in await self.waiting.held()
        ]
        return [*paragraphs.values(), *unsent]


@dataclass(frozen=True)
class PendingPresses:
    pages: PendingPages
    answering: Answering
    notices: Notices

    async def respond(self, response: Press | Reply) -> str | None:
        if isinstance(response, Reply):
            return _WHICH_ONE(self.pages.config.language)
        action, page, entry_id = response.action.split()
        line = None
        try:
            match action:
                case "answer":
                    await self.notices.post(await self._prompt(await self.answering.entry(entry_id)))
                case "draft":
                    await self.answering.draft(entry_id)
                case "dismiss":
                    await self.answering.dismiss(entry_id)
        except NotWaiting as gone:
            line = str(gone)
        notice = await self.pages.page(response.topic, int(page))
        await self.notices.revise(notice.key or "", notice)
        return line

    async def _prompt(self, entry: Waiting) -> Notice:
        """All that they wrote, as a notice to reply to. A proposal that can still go comes with its Send."""
        language, chat, card = self.pages.config.language, await self.answering.chat_of(entry), entry.card
        about: list[Line] = [[heading("✏️", entry.title)], *quoted(entry.written, language)]
        how: list[Line] = [[HOW_TO_ANSWER(language)]]
        notice = Notice(spans_of(about, how), topic=Topic(CHAT_TOPIC, str(chat.id)))
        if not (card and card.can_be_sent):
            return notice
        label = (
            Text("Your answer:") if card.owners_words and not card.written_by else Text("Proposed answer:")
        )
        proposal: list[Line] = [[Bold(label(language))], [Code(card.proposal)]]
        offer = offer_on(card, language)
        other: list[Line] = [[Bold(offer.heading)], [Code(offer.text)]] if offer else []
        sends = [action for action in actions_on(card) if action in ("send", "other")]
        return replace(
            notice,
            spans=spans_of(about, await self.answering.card_notices.reasons(card), proposal, other, how),
            topic=Topic(CARD_TOPIC, str(card.id)),
            buttons=buttons_of(card, sends, language),
        )
