"""Getting to the chat that a send is for, and knowing it when it is there."""

import re

from gateway.text.marks import clean
from gateway.whatsapp.driver.app import App
from gateway.whatsapp.driver.opening import OpenChat, Opener
from gateway.whatsapp.driver.rows import abbreviates, listed, previews, whole_rows
from gateway.whatsapp.driver.search import search_for, show_result
from gateway.whatsapp.ledger import Ledger
from gateway.whatsapp.records import Chat, Hindrance, Obstacle, Send
from gateway.whatsapp.screens.model import ChatList, Row, Search

_NUMBER = re.compile(r"\+?[\d ().\u2011-]{7,24}")
# Enough to tell numbers apart, and short of the ninth digit that Brazilian ones are shown without.
_DIGITS_COMPARED = 8
_MOST_NAMESAKES_TRIED = 4


class Finder:
    def __init__(self, app: App, opener: Opener, ledger: Ledger) -> None:
        self._app = app
        self._opener = opener
        self._ledger = ledger
        self._jids_work = True
        self.hindrance: Hindrance | None = None
        """Why the last row that was tapped for a send did not open."""

    async def row_for(self, send: Send, page: ChatList) -> Row | None:
        """The one row on the page that looks like the send's chat."""
        if send.chat_id is None:
            return None
        chat = await self._ledger.chat(send.chat_id)
        rows = [row for row in whole_rows(page.rows) if abbreviates(listed(row, 0).title, chat.title)]
        if len(rows) > 1:
            last = await self._ledger.shown(chat.id, 1)
            rows = [row for row in rows if any(previews(listed(row, 0), message) for message in last)]
        return rows[0] if len(rows) == 1 else None

    def knows_a_way(self, chat: Chat) -> bool:
        return self._jids_work and chat.jid is not None

    async def find(self, send: Send) -> OpenChat | Obstacle:
        """Starts from the chat list. Every chat opened on the way is read and stored."""
        self.hindrance = None
        found = await self._find(send)
        return Obstacle.NOT_OPENED if found is Obstacle.NOT_FOUND and self.hindrance else found

    async def _tap(self, row: Row, page: ChatList | Search) -> OpenChat | None:
        opened = await self._opener.tap(row, page)
        self.hindrance = self.hindrance if opened else self._app.hindrance
        return opened

    async def _find(self, send: Send) -> OpenChat | Obstacle:
        if send.recipient is None:
            assert send.chat_id is not None
            return await self._known_chat(send, await self._ledger.chat(send.chat_id))
        if digits := _digits(send.recipient):
            return await self._by_number(digits)
        return await self._by_name(send.recipient)

    async def _known_chat(self, send: Send, chat: Chat) -> OpenChat | Obstacle:
        page = await self._app.to_list()
        has_namesakes = len(await self._ledger.chats_titled(chat.phone, chat.title)) > 1
        row = None if has_namesakes and self.knows_a_way(chat) else await self.row_for(send, page)
        if row and (opened := await self._tap(row, page)) and opened.chat.id == chat.id:
            return opened
        if self.knows_a_way(chat) and (opened := await self._by_jid(chat)) and opened.chat.id == chat.id:
            return opened
        return await self._by_search(chat)

    async def _by_jid(self, chat: Chat) -> OpenChat | None:
        assert chat.jid
        await self._app.to_list()
        intent = ("-n", f"{self._app.package}/com.whatsapp.Conversation", "-e", "jid", chat.jid)
        opened = await self._opener.start(*intent, title=chat.title, jid=chat.jid)
        self._jids_work = opened is not None
        return opened

    async def _by_search(self, chat: Chat) -> OpenChat | Obstacle:
        results = [each for each in await search_for(self._app, chat.title) if each.title == chat.title]
        last = await self._ledger.shown(chat.id, 1)
        likely = [result for result in results if any(previews(result.row, message) for message in last)]
        if len(likely) > 1:
            return Obstacle.AMBIGUOUS
        unlikely = [result for result in results if result not in likely]
        for attempt, result in enumerate((likely + unlikely)[:_MOST_NAMESAKES_TRIED]):
            if attempt:
                await search_for(self._app, chat.title)
            shown = await show_result(self._app, result)
            opened = await self._tap(*shown) if shown else None
            if opened and opened.ambiguous:
                return Obstacle.AMBIGUOUS
            if opened and opened.chat.id == chat.id:
                return opened
        return Obstacle.NOT_FOUND

    async def _by_name(self, name: str) -> OpenChat | Obstacle:
        results = await search_for(self._app, name)
        exact = [result for result in results if result.title.casefold() == clean(name).casefold()]
        if len(exact or results) > 1:
            return Obstacle.AMBIGUOUS
        shown = await show_result(self._app, exact[0]) if exact else None
        opened = await self._tap(*shown) if shown else None
        if opened and opened.chat.title.casefold() == clean(name).casefold():
            return opened
        return Obstacle.NOT_FOUND

    async def _by_number(self, digits: str) -> OpenChat | Obstacle:
        await self._app.to_list()
        link = f"https://wa.me/{digits}"
        # For a number that is not on WhatsApp the link raises a dialog, and no chat opens.
        opened = await self._opener.start(
            "-a", "android.intent.action.VIEW", "-d", link, "-p", self._app.package
        )
        # A saved contact shows a name, and then the number alone vouches for the chat.
        shown = _digits(opened.chat.title) if opened else None
        if opened and (not shown or shown[-_DIGITS_COMPARED:] == digits[-_DIGITS_COMPARED:]):
            return opened
        return Obstacle.NOT_FOUND


def _digits(text: str) -> str | None:
    return re.sub(r"\D", "", text).removeprefix("00") if _NUMBER.fullmatch(clean(text)) else None
