"""When the owner hears. A notice is posted in the transaction that marks its news as reported."""

from gateway.notices import Notice, Notices
from gateway.text.codes import codes_in
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.books.troubles import Subject
from gateway.whatsapp.media.follow_ups import FollowUps
from gateway.whatsapp.reports.card_notices import CardNotices
from gateway.whatsapp.reports.digest import digest
from gateway.whatsapp.reports.news import gather, mark_reported
from gateway.whatsapp.reports.outages import news_of
from gateway.whatsapp.reports.quoting import code_notice, left_typed_notice


class Reporter:
    def __init__(self, books: Books, notices: Notices, cards: CardNotices) -> None:
        self._books = books
        self._notices = notices
        self._cards = cards
        self._follow_ups = FollowUps(books, notices)

    async def report(self, phone: str, *, at_once: bool = False) -> None:
        """Post what is due. What is not stays on record, and joins the next digest."""
        async with self._books.database.transaction():
            await self._relay_codes(phone)
            if at_once or not self._books.is_quiet():
                await self._post_digest(phone, at_once)
            await self._cards.show_changes(phone)
            await self._follow_ups.post(phone)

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

    async def _relay_codes(self, phone: str) -> None:
        books = self._books
        for glimpse in await books.glimpses.due(phone):
            if codes := codes_in([glimpse.text])[0]:
                await self._notices.post(code_notice(glimpse.title, [(glimpse.text, codes)], books.language))
                await books.glimpses.mark([glimpse], "told")

    async def _post_digest(self, phone: str, at_once: bool) -> None:
        books, settings = self._books, self._books.config()
        news = await gather(books, phone)
        if not news.is_empty:
            interval = settings.whatsapp.merge_minutes * 60
            at_once = at_once or news.is_urgent
            if not (at_once or await books.desks.book_digest(phone, interval, needs_owner=news.needs_owner)):
                return
            await self._notices.post(
                digest(news, settings.user.language, phone if len(settings.phones) > 1 else "")
            )
        await mark_reported(books, phone, news)
