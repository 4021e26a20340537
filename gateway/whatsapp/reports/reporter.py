"""When the owner hears. A notice is posted in the transaction that marks its news as reported."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from agent.language import Language, Text, translate
from gateway.owner.notices import Code, Notice, Notices
from gateway.text.codes import codes_in
from gateway.text.marks import one_line
from gateway.whatsapp.model import Author, Chat, Mode, OpenFailure
from gateway.whatsapp.reports.cards import CardNotices
from gateway.whatsapp.reports.digest import News, digest, gather, mark_reported, shown_whole
from gateway.whatsapp.reports.media import FollowUps
from gateway.whatsapp.reports.wording import (
    Line,
    code_notice,
    heading,
    left_typed_notice,
    lost_badge_notice,
    news_of,
    spans_of,
)
from gateway.whatsapp.store.decisions import Action
from gateway.whatsapp.store.phones import IncidentKind
from gateway.whatsapp.store.previews import MessagePreview
from gateway.whatsapp.store.store import WhatsAppStore

PRESSING_SECONDS = 240.0
"""Once the burst is used, what needs the owner waits at most this long after the last one."""


class Reporter:
    def __init__(self, store: WhatsAppStore, notices: Notices, cards: CardNotices) -> None:
        self._store = store
        self._notices = notices
        self._cards = cards
        self._follow_ups = FollowUps(store, notices)
        self._last_digest_at: dict[str, float] = {}
        self.codes = CodeNotices(store, notices)

    async def report(self, phone: str, *, at_once: bool = False) -> None:
        """Post what is due. What is not stays on record, and joins the next digest."""
        async with self._store.database.transaction():
            await self.codes.post_due(phone)
            if at_once or not self._store.modes.is_quiet():
                await report_held_titles(self._store, self._notices, phone)
                await self._post_digest(await gather(self._store, phone), at_once=at_once)
            await self._cards.show_changes(phone)
            await self._follow_ups.post(phone)

    async def report_urgent(self, chat: Chat) -> None:
        """A decision has just ended. Its card or its urgent news does not wait for the round's digest."""
        store = self._store
        decision = await store.decisions.latest(chat.id)
        if decision is None or decision.reported_at is not None:
            return
        if decision.action is Action.CARD:
            await self._cards.show_changes(chat.phone, chat.id)
        if decision.urgent and not store.modes.is_quiet():
            async with store.database.transaction():
                news = await gather(store, chat.phone)
                chats = [each for each in news.chats if each.is_urgent or not each.has_unsent_reply]
                await self._post_digest(news.only(chats))

    async def report_pressing(self, phone: str) -> None:
        """In a long round. Replies are left out, since they are about to be sent."""
        if not self._store.modes.is_quiet():
            async with self._store.database.transaction():
                news = await gather(self._store, phone)
                chats = [each for each in news.chats if each.is_urgent or each.is_left_to_owner]
                await self._post_digest(news.only(chats, news.relayed))

    async def report_crash(self, phone: str, error: Exception) -> None:
        """By itself, since building the digest may be the very thing that broke."""
        store = self._store
        async with store.database.transaction():
            await store.incidents.begin(phone, IncidentKind.WORKER, detail=type(error).__name__)
            for outage in await store.incidents.untold(phone):
                if outage.subject is IncidentKind.WORKER:
                    await self._notices.post(Notice((news_of(outage, store.language),)))
                    await store.incidents.mark_told(outage)

    async def report_left_typed(self, title: str, text: str) -> None:
        """At once, since they have the phone in their hand and Send under their thumb."""
        await self._notices.post(left_typed_notice(title, text, self._store.language))

    async def report_lost_badge(self, title: str, count: int | None = None) -> None:
        await self._notices.post(lost_badge_notice(title, count, self._store.language))

    async def report_unopened(self, title: str, cause: OpenFailure, *, has_badge: bool) -> None:
        await self._notices.post(unopened_notice(title, cause, self._store.language, has_badge=has_badge))

    async def _post_digest(self, news: News, *, at_once: bool = False) -> None:
        store, settings, phone = self._store, self._store.config(), news.phone
        if not news.is_empty:
            if not (at_once or news.is_urgent or await self._may_post(news)):
                return
            notice = digest(news, store.language, phone if len(settings.phones) > 1 else "")
            await self._notices.post(notice)
            # If a newer message overtakes an unsent reply, these are decided and reported again.
            unanswered = [each for chat in news.chats if chat.has_unsent_reply for each in chat.messages]
            await store.decisions.mark_told(shown_whole(unanswered, notice, store.language))
            self._last_digest_at[phone] = store.clock.steady()
        await mark_reported(store, phone, news)

    async def _may_post(self, news: News) -> bool:
        """Only routine news waits for the next merged digest."""
        store = self._store
        interval = store.config().whatsapp.merge_minutes * 60
        if await store.counters.book_digest(news.phone, interval, needs_owner=news.needs_owner):
            return True
        since_last = store.clock.steady() - self._last_digest_at.get(news.phone, -math.inf)
        return news.needs_owner and since_last >= PRESSING_SECONDS


# A code may be named in one message and given in a later one.
_EARLIER_MESSAGES = 8
# So that a flood from one chat does not make each of its alerts slower than the last.
_MAX_SEARCHED = 30


class CodeNotices:
    """Call each method in a transaction, so that a code is marked as told when it is posted."""

    def __init__(self, store: WhatsAppStore, notices: Notices) -> None:
        self._store = store
        self._notices = notices

    async def post_alerted(self, phone: str, preview: MessagePreview) -> None:
        """An alert may name no chat, or a `never` chat by a new title. In doubt, the round settles it."""
        has_never_chats = any(rule.mode is Mode.NEVER for rule in await self._store.rules.all())
        is_certain = bool(preview.title) and not preview.any_phone and not has_never_chats
        await self.post_previewed(phone, preview.title, chat_is_known=is_certain)

    async def post_due(self, phone: str) -> None:
        for title in dict.fromkeys(each.title for each in await self._store.previews.due(phone)):
            await self.post_previewed(phone, title, chat_is_known=False)

    async def post_previewed(self, phone: str, title: str, *, chat_is_known: bool) -> None:
        """From a chat that is still closed. Unless the chat is known, only what is due for relaying."""
        store = self._store
        previews = await store.previews.latest(phone, title, _MAX_SEARCHED)
        if not any(character.isdigit() for each in previews for character in each.text):
            return
        read = await store.previews.read_lately(phone, title)
        earlier = [text for text in read if not any(each.shows(title, text) for each in previews)]
        texts = [*earlier[-_EARLIER_MESSAGES:], *(each.text for each in previews)]
        told = [*read, *(each.text for each in previews if each.state == "told")]
        for preview, codes in zip(previews, codes_in(texts)[-len(previews) :], strict=True):
            is_ready = preview.state == "due" or (preview.state == "new" and chat_is_known)
            if not (is_ready and codes) or _are_among(codes, told):
                continue
            if not await store.modes.is_unreported(phone, preview):
                await self._notices.post(code_notice(preview.title, [(preview.text, codes)], store.language))
                await store.previews.mark([preview], "told")
                told.append(preview.text)

    async def post_read(self, chat: Chat) -> None:
        """From the messages that were read in a chat and are not decided yet."""
        store = self._store
        undecided = await store.chats.undecided(chat.id)
        news = [message for message in undecided if message.author is Author.CONTACT]
        if not news or await store.modes.mode_in(chat) is Mode.NEVER:
            return
        # An alert may have given a code with other words around it, or without its chat's name.
        previews = [await store.previews.latest(chat.phone, name, _MAX_SEARCHED) for name in (chat.title, "")]
        told = [each.text for each in chain(*previews) if each.state == "told"]
        await store.decisions.mark_told(await store.previews.match(chat, news))
        untold = await store.decisions.written(chat.id, news[0].id, news[-1].id, untold=True)
        messages = await store.chats.recent(chat.id, len(undecided) + _EARLIER_MESSAGES)
        found = zip(messages, codes_in([message.text for message in messages]), strict=True)
        coded = [(each, codes) for each, codes in found if each in untold and not _are_among(codes, told)]
        if coded:
            texts = [(message.text, codes) for message, codes in coded]
            await self._notices.post(code_notice(chat.title, texts, store.language))
            await store.decisions.mark_told(message for message, _ in coded)


def _are_among(codes: Sequence[str], texts: Sequence[str]) -> bool:
    return all(any(code in text for text in texts) for code in codes)


_WHY = Text(
    "This name is new, and “{old}” ({mode}) is no longer in the chat list. It may be that chat renamed, "
    "so I keep it closed."
)


async def report_held_titles(store: WhatsAppStore, notices: Notices, phone: str) -> None:
    identities, language = store.identities, store.language
    told: set[str] = set()
    for held in await identities.possible_titles(phone):
        if held.state != "held":
            continue
        async with store.database.transaction():
            if held.title not in told:
                told.add(held.title)
                missing = await store.rules.of_chat(await store.chats.chat(held.chat_id))
                titled = await identities.titled(phone, held.title)
                chat = titled[0] if titled else await identities.add_unopened(phone, held.title)
                lines: list[Line] = [
                    [heading("🙈", held.title)],
                    [_WHY(language, old=one_line(missing.title, 60), mode=missing.mode)],
                    [
                        translate(language, "If it is the same chat: "),
                        Code(f"/mode #{chat.id} {missing.mode}"),
                    ],
                    [translate(language, "If it is another: "), Code(f"/mode #{chat.id} default")],
                ]
                await notices.post(Notice(spans_of(lines)))
            await identities.put_possible(replace(held, state="told"))


_CAUSES = {
    OpenFailure.NO_RESPONSE: Text("I cannot open this chat: nothing happens when I tap it."),
    OpenFailure.DIALOG: Text("I cannot open this chat: WhatsApp shows a dialog in its place."),
    OpenFailure.UNKNOWN_SCREEN: Text("I cannot open this chat: it leads to a screen that I do not know."),
    OpenFailure.UNREADABLE: Text("I opened this chat, but could not read its messages."),
}
_STILL_UNREAD = Text("It still shows as unread. Have a look at it on the phone.")
_MAY_BE_MARKED_READ = Text(
    "It may have new messages that no longer show as unread. Have a look at it on the phone."
)


def unopened_notice(title: str, cause: OpenFailure, language: Language, *, has_badge: bool) -> Notice:
    advice = _STILL_UNREAD if has_badge else _MAY_BE_MARKED_READ
    return Notice(spans_of([[heading("🚪", title)], [_CAUSES[cause](language)], [advice(language)]]))
