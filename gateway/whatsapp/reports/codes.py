"""One-time codes on their way to the owner: at once, and once, however many sources bring them."""

from collections.abc import Sequence
from itertools import chain

from gateway.notices import Notices
from gateway.text.codes import codes_in
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.books.glimpses import Glimpse
from gateway.whatsapp.deciding.policy import Mode
from gateway.whatsapp.records import Author, Chat
from gateway.whatsapp.reports.quoting import code_notice

# A code may be named in one message and given in a later one.
_EARLIER_MESSAGES = 8
# So that a flood from one chat does not make each of its alerts slower than the last.
_MOST_SEARCHED = 30


class CodeNotices:
    """Call each method in a transaction, so that a code is marked as told when it is posted."""

    def __init__(self, books: Books, notices: Notices) -> None:
        self._books = books
        self._notices = notices

    async def post_alerted(self, phone: str, glimpse: Glimpse) -> None:
        """An alert may name no chat, or a `never` chat by a new title. In doubt, the round settles it."""
        has_never_chats = any(rule.mode is Mode.NEVER for rule in await self._books.rules.all())
        is_certain = bool(glimpse.title) and not glimpse.any_phone and not has_never_chats
        await self.post_glimpsed(phone, glimpse.title, chat_is_known=is_certain)

    async def post_due(self, phone: str) -> None:
        for title in dict.fromkeys(each.title for each in await self._books.glimpses.due(phone)):
            await self.post_glimpsed(phone, title, chat_is_known=False)

    async def post_glimpsed(self, phone: str, title: str, *, chat_is_known: bool) -> None:
        """From a chat that is still closed. Unless the chat is known, only what is due for relaying."""
        books = self._books
        glimpses = await books.glimpses.latest(phone, title, _MOST_SEARCHED)
        if not any(character.isdigit() for each in glimpses for character in each.text):
            return
        read = await books.glimpses.read_lately(phone, title)
        earlier = [text for text in read if not any(each.shows(title, text) for each in glimpses)]
        texts = [*earlier[-_EARLIER_MESSAGES:], *(each.text for each in glimpses)]
        told = [*read, *(each.text for each in glimpses if each.state == "told")]
        for glimpse, codes in zip(glimpses, codes_in(texts)[-len(glimpses) :], strict=True):
            is_ready = glimpse.state == "due" or (glimpse.state == "new" and chat_is_known)
            if not (is_ready and codes) or _are_among(codes, told):
                continue
            if not await books.is_unreported(phone, glimpse):
                await self._notices.post(code_notice(glimpse.title, [(glimpse.text, codes)], books.language))
                await books.glimpses.mark([glimpse], "told")
                told.append(glimpse.text)

    async def post_read(self, chat: Chat) -> None:
        """From the messages that were read in a chat and are not decided yet."""
        books = self._books
        undecided = await books.ledger.undecided(chat.id)
        news = [message for message in undecided if message.author is Author.CONTACT]
        if not news or await books.mode_in(chat) is Mode.NEVER:
            return
        # An alert may have given a code with other words around it, or without its chat's name.
        glimpses = [
            await books.glimpses.latest(chat.phone, name, _MOST_SEARCHED) for name in (chat.title, "")
        ]
        told = [each.text for each in chain(*glimpses) if each.state == "told"]
        await books.decisions.mark_told(await books.glimpses.match(chat, news))
        untold = await books.decisions.written(chat.id, news[0].id, news[-1].id, untold=True)
        messages = await books.ledger.recent(chat.id, len(undecided) + _EARLIER_MESSAGES)
        found = zip(messages, codes_in([message.text for message in messages]), strict=True)
        coded = [(each, codes) for each, codes in found if each in untold and not _are_among(codes, told)]
        if coded:
            texts = [(message.text, codes) for message, codes in coded]
            await self._notices.post(code_notice(chat.title, texts, books.language))
            await books.decisions.mark_told(message for message, _ in coded)


def _are_among(codes: Sequence[str], texts: Sequence[str]) -> bool:
    return all(any(code in text for text in texts) for code in codes)
