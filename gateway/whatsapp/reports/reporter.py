"""When the owner hears. A notice is posted in the transaction that marks its news as reported."""

import math

from gateway.notices import Notice, Notices
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.books.decisions import Action
from gateway.whatsapp.books.troubles import Subject
from gateway.whatsapp.media.follow_ups import FollowUps
from gateway.whatsapp.records import Chat
from gateway.whatsapp.reports.card_notices import CardNotices
from gateway.whatsapp.reports.codes import CodeNotices
from gateway.whatsapp.reports.digest import digest, shown_whole
from gateway.whatsapp.reports.held_titles import report_held_titles
from gateway.whatsapp.reports.news import News, gather, mark_reported
from gateway.whatsapp.reports.outages import news_of
from gateway.whatsapp.reports.quoting import left_typed_notice

PRESSING_SECONDS = 240.0
"""Once the burst is used, what needs the owner waits at most this long after the last one."""


class Reporter:
    def __init__(self, books: Books, notices: Notices, cards: CardNotices) -> None:
        self._books = books
        self._notices = notices
        self._cards = cards
        self._follow_ups = FollowUps(books, notices)
        self._last_digest_at: dict[str, float] = {}
        self.codes = CodeNotices(books, notices)

    async def report(self, phone: str, *, at_once: bool = False) -> None:
        """Post what is due. What is not stays on record, and joins the next digest."""
        async with self._books.database.transaction():
            await self.codes.post_due(phone)
            if at_once or not self._books.is_quiet():
                await report_held_titles(self._books, self._notices, phone)
                await self._post_digest(await gather(self._books, phone), at_once=at_once)
            await self._cards.show_changes(phone)
            await self._follow_ups.post(phone)

    async def report_urgent(self, chat: Chat) -> None:
        """A decision has just ended. Its card or its urgent news does not wait for the round's digest."""
        books = self._books
        decision = await books.decisions.latest(chat.id)
        if decision is None or decision.reported_at is not None:
            return
        if decision.action is Action.CARD:
            await self._cards.show_changes(chat.phone, chat.id)
        if decision.urgent and not books.is_quiet():
            async with books.database.transaction():
                news = await gather(books, chat.phone)
                chats = [each for each in news.chats if each.is_urgent or not each.has_unsent_reply]
                await self._post_digest(news.only(chats))

    async def report_pressing(self, phone: str) -> None:
        """In a long round. Replies are left out, since they are about to be sent."""
        if not self._books.is_quiet():
            async with self._books.database.transaction():
                news = await gather(self._books, phone)
                chats = [each for each in news.chats if each.is_urgent or each.is_left_to_owner]
                await self._post_digest(news.only(chats, news.relayed))

    async def report_crash(self, phone: str, error: Exception) -> None:
        """By itself, since building the digest may be the very thing that broke."""
        books = self._books
        async with books.database.transaction():
            await books.troubles.begin(phone, Subject.WORKER, detail=type(error).__name__)
            for outage in await books.troubles.untold(phone):
                if outage.subject is Subject.WORKER:
                    await self._notices.post(Notice((news_of(outage, books.language),)))
                    await books.troubles.mark_told(outage)

    async def report_left_typed(self, title: str, text: str) -> None:
        """At once, since they have the phone in their hand and Send under their thumb."""
        await self._notices.post(left_typed_notice(title, text, self._books.language))

    async def _post_digest(self, news: News, *, at_once: bool = False) -> None:
        books, settings, phone = self._books, self._books.config(), news.phone
        if not news.is_empty:
            if not (at_once or news.is_urgent or await self._may_post(news)):
                return
            notice = digest(news, books.language, phone if len(settings.phones) > 1 else "")
            await self._notices.post(notice)
            # If a newer message overtakes an unsent reply, these are decided and reported again.
            unanswered = [each for chat in news.chats if chat.has_unsent_reply for each in chat.messages]
            await books.decisions.mark_told(shown_whole(unanswered, notice, books.language))
            self._last_digest_at[phone] = books.clock.steady()
        await mark_reported(books, phone, news)

    async def _may_post(self, news: News) -> bool:
        """Only routine news waits for the next merged digest."""
        books = self._books
        interval = books.config().whatsapp.merge_minutes * 60
        if await books.desks.book_digest(news.phone, interval, needs_owner=news.needs_owner):
            return True
        since_last = books.clock.steady() - self._last_digest_at.get(news.phone, -math.inf)
        return news.needs_owner and since_last >= PRESSING_SECONDS
