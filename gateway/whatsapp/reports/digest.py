"""The digest: incidents first, then the chats that need the owner, then the rest."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from agent.identity import Identity
from agent.language import Language, Text, translate
from agent.store.words import folded
from agent.system.clock import Clock
from gateway.owner.notices import Bold, Notice, Notices, Span, Topic
from gateway.phone.dump import emoji_of
from gateway.text.marks import clean, one_line
from gateway.whatsapp.comparing import name_of
from gateway.whatsapp.model import Chat, ChatMessage, NoReplyReason, Send, SendState
from gateway.whatsapp.reports.wording import (
    RULES,
    SOMEONE,
    Line,
    describe_incident,
    excerpt,
    heading,
    quoted,
    spans_of,
    status_of_send,
)
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.cards import Cards
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.decisions import LEFT_TO_OWNER, Action, Decision, Decisions
from gateway.whatsapp.store.outbox import Outbox
from gateway.whatsapp.store.phones import EVERYDAY, Incident, IncidentKind, Incidents, PhoneCounters
from gateway.whatsapp.store.previews import Backlog, MessagePreview, OldChat, Previews, mark_of

CHAT_TOPIC = "whatsapp-chat"
"""Its id is a chat's, the `mark_of` a message that was only relayed, or empty if there is no one chat."""

_SCREENFUL = 1200
# For groups and answered chats: how many messages are shown, and how many characters of each.
_LONG, _SHORT, _GROUP = (100, _SCREENFUL), (3, 200), (1, 120)
_MAX_MENTIONS = 10
# WhatsApp writes a mention of everyone, or of the reader, in the phone's language.
_ANYONE_OR_YOU = "all|everyone|todos|you|tu|voce"
_MAX_NAMES, _MAX_WAITING_NAMES = 10, 100
_NOT_ANSWERED = Text("✋ No reply")
_FOR_YOU = Text("📌 For you")
_LEFT = Text("➖ Left alone")
_MISSED = Text("⚠️ I could not find this in the chat list. Please check the phone.")
_WITH_CARDS = Text("❓ Waiting for your decision: ")
_OVERDUE = Text("⏰ Still waiting for you (/pending): ")
_BACKLOG = Text("🗂 Older unread chats that I did not open: {count}. Use /backlog to list and open them.")


_WENT_WRONG = (SendState.FAILED, SendState.EXPIRED, SendState.UNKNOWN)
_ROUTINE = (NoReplyReason.GROUP, NoReplyReason.OWNER_ANSWERED)

MAX_CHARACTERS = 9000
"""The most relayed text in one digest: about three Telegram messages."""
_HEADING_CHARACTERS = 20
MAX_WAIT_SECONDS = 240.0
"""When too many digests have been sent, news that needs the owner waits this long after the last one."""


@dataclass
class ChatNews:
    title: str
    chat_id: int | None
    messages: list[ChatMessage] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    sends: list[Send] = field(default_factory=list)
    partly_told: bool = False
    """The owner has seen some of what was written, for example as much as a notification could hold."""
    mentions: list[ChatMessage] = field(default_factory=list)
    """In a group, the messages that mention the owner."""

    @property
    def is_group(self) -> bool:
        return any(each.rule is NoReplyReason.GROUP for each in self.decisions)

    @property
    def is_shown_whole(self) -> bool:
        """A direct chat's messages may be shortened only if all of them have had an answer."""
        sent = {send.id for send in self.sends}
        answered = all(
            each.send_id in sent or each.rule is NoReplyReason.OWNER_ANSWERED for each in self.decisions
        )
        return not self.is_group and (self.needs_owner or self.partly_told or not answered)

    @property
    def is_urgent(self) -> bool:
        return any(each.urgent for each in self.decisions) or any(
            each.state in _WENT_WRONG for each in self.sends
        )

    @property
    def is_left_to_owner(self) -> bool:
        """The model said that the owner should know, or no model judged the messages at all."""
        return any(
            each.action is Action.TELL or (each.action is Action.REPORT and each.rule not in _ROUTINE)
            for each in self.decisions
        )

    @property
    def has_unsent_reply(self) -> bool:
        return any(each.state is SendState.QUEUED for each in self.sends)

    @property
    def needs_owner(self) -> bool:
        return self.is_urgent or self.is_left_to_owner or self.has_unsent_reply or bool(self.mentions)


@dataclass
class News:
    phone: str
    incidents: list[Incident]
    chats: list[ChatNews]
    relayed: list[MessagePreview]
    """Each is shown whole."""
    backlog: list[OldChat]
    with_cards: list[Chat]
    """Chats that have had a card since the last digest. They are named only beside other news."""
    overdue: list[Chat]
    decisions: list[Decision]
    send_ids: list[int]
    postponed: list[MessagePreview] = field(default_factory=list)
    """Relayed messages that do not fit. Their chats are named, and they stay due for a further digest."""

    def only(self, chats: list[ChatNews], relayed: Sequence[MessagePreview] = ()) -> "News":
        """A part of the news, to be posted before the rest."""
        decisions = [decision for chat in chats for decision in chat.decisions]
        send_ids = [send.id for chat in chats for send in chat.sends]
        postponed = self.postponed if relayed else []
        return News(self.phone, [], chats, list(relayed), [], [], [], decisions, send_ids, postponed)

    @property
    def is_empty(self) -> bool:
        return not (self.incidents or self.chats or self.relayed or self.backlog or self.overdue)

    @property
    def is_urgent(self) -> bool:
        began = any(not each.ended and each.subject not in EVERYDAY for each in self.incidents)
        return began or any(chat.is_urgent for chat in self.chats)

    @property
    def needs_owner(self) -> bool:
        changed = any(each.subject not in EVERYDAY for each in self.incidents)
        is_direct = any(each.sender is None for each in self.relayed)
        return changed or is_direct or bool(self.overdue) or any(chat.needs_owner for chat in self.chats)


@dataclass(kw_only=True)
class Digests:
    """Gathers what the owner has not been told, posts it, and marks it as told. Use it in a transaction."""

    clock: Clock
    config: SettingsFile
    identity: Callable[[], Identity]
    notices: Notices
    chats: Chats
    outbox: Outbox
    previews: Previews
    decisions: Decisions
    cards: Cards
    backlog: Backlog
    counters: PhoneCounters
    incidents: Incidents
    _posted_at: dict[str, float] = field(default_factory=dict)

    async def gather(self, phone: str) -> News:
        decisions = await self.decisions.unreported(phone)
        send_ids = await self.decisions.unreported_sends(phone)
        relayed, postponed = _split_to_fit(await self.previews.due(phone))
        incidents = await self.incidents.untold(phone)
        if not relayed and not any(each.subject is IncidentKind.BLANK_ALERT for each in incidents):
            incidents = [each for each in incidents if each.ended or each.subject not in EVERYDAY]
        with_cards = dict.fromkeys(each.chat_id for each in decisions if each.action is Action.CARD)
        return News(
            phone=phone,
            incidents=incidents,
            chats=await self._chats(decisions, send_ids),
            relayed=relayed,
            backlog=await self.backlog.untold(phone) if await self.counters.is_surveyed(phone) else [],
            with_cards=[
                await self.chats.chat(each) for each in with_cards if await self.cards.waiting_in(each)
            ],
            overdue=[await self.chats.chat(card.chat_id) for card in await self.cards.overdue(phone)],
            decisions=decisions,
            send_ids=send_ids,
            postponed=postponed,
        )

    async def post(self, news: News, *, at_once: bool = False) -> None:
        settings, language = self.config(), self.config.language
        if not news.is_empty:
            if not (at_once or news.is_urgent or await self._may_post(news)):
                return
            notice = digest(news, language, news.phone if len(settings.phones) > 1 else "")
            await self.notices.post(notice)
            # If a newer message replaces an unsent reply, these are decided again. They are shown only once.
            unanswered = [chat for chat in news.chats if chat.has_unsent_reply and chat.is_shown_whole]
            await self.decisions.mark_told(each for chat in unanswered for each in chat.messages)
            self._posted_at[news.phone] = self.clock.steady()
        await self._mark_told(news)

    async def _may_post(self, news: News) -> bool:
        """Only routine news waits for the next merged digest."""
        interval = self.config().whatsapp.merge_minutes * 60
        if await self.counters.book_digest(news.phone, interval, needs_owner=news.needs_owner):
            return True
        since_last = self.clock.steady() - self._posted_at.get(news.phone, -math.inf)
        return news.needs_owner and since_last >= MAX_WAIT_SECONDS

    async def _mark_told(self, news: News) -> None:
        await self.decisions.mark_reported(news.decisions)
        await self.decisions.mark_sends_reported(news.send_ids)
        await self.previews.mark(news.relayed, "told")
        for incident in news.incidents:
            await self.incidents.mark_told(incident)
        if news.backlog:
            await self.backlog.mark_told(news.phone)
        for chat in news.overdue:
            await self.cards.mark_reminded(chat.id)

    async def _chats(self, decisions: list[Decision], send_ids: list[int]) -> list[ChatNews]:
        chats: dict[int | str, ChatNews] = {}

        async def news_for(chat_id: int | None, recipient: str = "") -> ChatNews:
            title = (await self.chats.chat(chat_id)).title if chat_id else recipient
            return chats.setdefault(chat_id or recipient, ChatNews(title, chat_id))

        for decision in decisions:
            span = decision.chat_id, decision.first_message, decision.last_message
            messages = await self.decisions.written(*span, untold=True)
            # A card shows its own messages. A chat whose messages the owner has seen is named again only to
            # give a reply, the model's remark, or the reason that no reply is coming.
            has_outcome = decision.send_id or decision.action is Action.TELL or decision.rule in LEFT_TO_OWNER
            if decision.action is not Action.CARD and (messages or has_outcome):
                news = await news_for(decision.chat_id)
                news.messages += messages
                news.partly_told |= await self._is_partly_told(news.title, span, messages)
                news.decisions.append(decision)
                if news.is_group:
                    name = self.identity().owner_name or ""
                    news.mentions += [each for each in messages if mentions_owner(each.words, name)]
        for send_id in sorted({*send_ids, *(each.send_id for each in decisions if each.send_id)}):
            send = await self.outbox.get(send_id)
            is_on_a_card = send.state is not SendState.UNKNOWN and await self.cards.showing(send_id)
            if not is_on_a_card and send.state is not SendState.SUPERSEDED:
                (await news_for(send.chat_id, send.recipient or "")).sends.append(send)
        return list(chats.values())

    async def _is_partly_told(
        self, title: str, span: tuple[int, int, int], untold: list[ChatMessage]
    ) -> bool:
        if len(untold) < len(await self.decisions.written(*span)):
            return True
        told = [each for each in await self.previews.of_title(title) if each.state == "told"]
        return any(each.shows_only_start_of(message.text) for each in told for message in untold)


def mentions_owner(text: str, owner_name: str) -> bool:
    """By their first name, or by @ and any part of their name. With no name known, any @name counts."""
    text, names = folded(clean(text)), re.findall(r"\w{2,}", folded(owner_name))
    if not names:
        return bool(re.search(r"(?<!\w)@~? ?\w", text))
    return bool(re.search(rf"(?<!\w)(?:@~? ?(?:{'|'.join(names)}|{_ANYONE_OR_YOU})|{names[0]})(?!\w)", text))


def digest(news: News, language: Language, phone_label: str) -> Notice:
    spans = _spans(news, language, phone_label, brief=False)
    if sum(len(span if isinstance(span, str) else span.text) for span in spans) > _SCREENFUL:
        spans = _spans(news, language, phone_label, brief=True)
    # Every digest has a topic, so that a reply meant for a contact never goes to the assistant.
    topic = Topic(CHAT_TOPIC, _topic_id(news))
    picture = next((each.picture for each in news.incidents if each.picture and not each.ended), None)
    return Notice(spans, topic=topic, file=picture)


def _topic_id(news: News) -> str:
    read = {chat.chat_id for chat in news.chats} | {chat.id for chat in (*news.with_cards, *news.overdue)}
    relayed = _by_chat([*news.postponed, *news.relayed])
    if len(read) + len(relayed) != 1 or news.backlog:
        return ""
    if read:
        return str(read.pop() or "")
    last = relayed[0][-1]
    return mark_of(news.phone, last) if last.title else ""


def _by_chat(previews: list[MessagePreview]) -> list[list[MessagePreview]]:
    chats: dict[tuple[str, str], list[MessagePreview]] = {}
    for preview in previews:
        chats.setdefault((name_of(preview.title), emoji_of(preview.title)), []).append(preview)
    return list(chats.values())


def _spans(news: News, language: Language, phone_label: str, *, brief: bool) -> tuple[Span, ...]:
    chats = sorted(news.chats, key=lambda chat: (not chat.is_urgent, not chat.needs_owner))
    top: list[Line] = [[heading("📱", phone_label)]] if phone_label else []
    top += [[Bold(describe_incident(incident, language))] for incident in news.incidents]
    for label, waiting in ((_WITH_CARDS, news.with_cards), (_OVERDUE, news.overdue)):
        top += (
            [[Bold(label(language)), _names([chat.title for chat in waiting], _MAX_WAITING_NAMES)]]
            if waiting
            else []
        )
    backlog: list[Line] = [
        [Bold(_BACKLOG(language, count=len(news.backlog)))],
        [_names([chat.title for chat in news.backlog], _MAX_NAMES)],
    ]
    return spans_of(
        top,
        *(_chat(chat, language, brief) for chat in chats),
        *_relayed(news, language),
        backlog if news.backlog else [],
    )


def _chat(news: ChatNews, language: Language, brief: bool) -> list[Line]:
    icon = "🚨" if news.is_urgent else "👥" if news.is_group else "💬"
    most, length = _GROUP if news.is_group else _SHORT if brief and not news.needs_owner else _LONG
    lines: list[Line] = [[heading(icon, news.title)]]
    if news.is_shown_whole:
        lines += quoted(news.messages, language)
    else:
        lines += excerpt(news.mentions, language, f"#{news.chat_id}", most=_MAX_MENTIONS, length=_SCREENFUL)
        others = [each for each in news.messages if each not in news.mentions]
        lines += excerpt(others, language, f"#{news.chat_id}", most=most, length=length)
    lines += [
        [Bold(f"{status_of_send(send, language)}: "), one_line(send.text, length)] for send in news.sends
    ]
    outcomes = (outcome_of(decision, language) for decision in news.decisions)
    return [*lines, *dict.fromkeys(outcome for outcome in outcomes if outcome)]


def outcome_of(decision: Decision, language: Language) -> tuple[Bold, str] | None:
    if decision.action in (Action.TELL, Action.LEAVE):
        label, remark = _FOR_YOU if decision.action is Action.TELL else _LEFT, one_line(decision.remark)
    elif decision.rule and decision.rule is not NoReplyReason.GROUP:
        label, remark = _NOT_ANSWERED, RULES[decision.rule](language)
    else:
        return None
    return Bold(label(language)), f": {remark}" if remark else "."


def _relayed(news: News, language: Language) -> list[list[Line]]:
    paragraphs: list[list[Line]] = []
    for seen in _by_chat(news.relayed):
        why: list[Line] = [[Bold(_MISSED(language))]] if any(each.missed for each in seen) else []
        paragraphs.append(
            [
                [heading("🔔", seen[0].title or SOMEONE(language)), translate(language, " (not opened)")],
                *quoted(seen, language),
                *why,
            ]
        )
    if titles := [seen[0].title or SOMEONE(language) for seen in _by_chat(news.postponed)]:
        paragraphs.append(
            [
                [
                    Bold(translate(language, "🔔 More messages will follow, from: ")),
                    _names(titles, _MAX_WAITING_NAMES),
                ]
            ]
        )
    return paragraphs


def _names(titles: Sequence[str], most: int) -> str:
    names = ", ".join(one_line(title, 30) for title in titles[:most])
    return f"{names}, …" if len(titles) > most else names


def _split_to_fit(previews: list[MessagePreview]) -> tuple[list[MessagePreview], list[MessagePreview]]:
    """Those to show now, and the rest. Chats take turns, so that a flood from one delays no other."""
    counts: Counter[str] = Counter()
    turns: list[tuple[bool, int, int, MessagePreview]] = []
    for preview in previews:
        heading = 0 if counts[preview.title] else len(preview.title) + _HEADING_CHARACTERS
        turns.append(
            (preview.sender is not None, counts[preview.title], heading + len(preview.text), preview)
        )
        counts[preview.title] += 1
    room, chosen = MAX_CHARACTERS, set()
    for _, _, size, preview in sorted(turns, key=lambda turn: turn[:3]):
        if (room := room - size) < 0:
            break
        chosen.add(preview.id)
    return [each for each in previews if each.id in chosen], [
        each for each in previews if each.id not in chosen
    ]
