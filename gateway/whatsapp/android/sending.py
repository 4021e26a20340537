"""Sending a message: find its chat, type, read the text back, tap Send once, and look for the bubble.

`Finder` opens the chat, `ScreenSender` types and taps, and `mark_sent` records that the message has gone.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

from gateway.phone.dump import dotted
from gateway.phone.failure import PhoneFailure
from gateway.text.marks import clean
from gateway.whatsapp.android.app import App
from gateway.whatsapp.android.missing_chats import NeedsList
from gateway.whatsapp.android.opening import OpenChat, Opener
from gateway.whatsapp.android.pages import JoinedPages, shows_the_same
from gateway.whatsapp.android.rows import listed, previews, whole_rows
from gateway.whatsapp.android.screens.model import Bubble, ChatList, ChatScreen, Row, Search
from gateway.whatsapp.android.search import SearchResult, search_for, show_result
from gateway.whatsapp.android.storing import ChatRecords, OwnBubble
from gateway.whatsapp.comparing import abbreviates, comparable
from gateway.whatsapp.model import Chat, OpenFailure, Send, SendFailure, SendState, SendStep
from gateway.whatsapp.store.outbox import Outbox
from gateway.whatsapp.store.phones import ScanState


async def mark_sent(outbox: Outbox, found: OwnBubble) -> None:
    """The only place where a send is marked as sent. A tap on Send proves nothing, but a bubble does.

    Any reading of the chat calls this when it sees that bubble, even in a later round after a crash.
    """
    state = SendState.PENDING if found.bubble.delivery == "pending" else SendState.SENT
    await outbox.finish(found.send, state, message_id=found.message_id)


class ScreenSender:
    def __init__(self, app: App, opener: Opener, outbox: Outbox) -> None:
        self._app = app
        self._opener = opener
        self._outbox = outbox
        self._started_over: set[int] = set()
        self._keeps_emoji = False
        """The box has been seen to hold the emoji that were typed, where a dump shows dots."""

    async def send(self, send: Send, opened: OpenChat) -> OpenChat | None:
        """Try to send in a chat that was read a moment ago. The send may still be waiting afterwards.

        Returns None if the chat changed during the typing, and has to be found and read again.
        """
        send = await self._outbox.get(send.id)
        if send.step in (SendStep.TYPING, SendStep.TAPPING):
            opened = await self._recover(send, opened)
        await self._outbox.retire_stale(send.phone)
        if (await self._outbox.get(send.id)).step is not SendStep.WAITING:
            return opened
        if obstacle := _reason_not_to_type(opened.page):
            if obstacle is SendFailure.NOT_TYPED and self._app.shows_text_field:
                self._app.renamed = "compose_box"
            await self._outbox.finish(send, SendState.FAILED, obstacle=obstacle)
            return opened
        if not await self._outbox.advance(send, SendStep.TYPING, opened.chat):
            return opened
        try:
            return await self._type_and_send(send, opened)
        except BaseException:
            # Twice, since the first try may only find out that the old socket has gone.
            for _ in range(2):
                with suppress(PhoneFailure):
                    await self._clear_after_failure(send, opened)
                    break
            raise

    async def give_up(self, send: Send, obstacle: SendFailure) -> None:
        if send.step is SendStep.TAPPING:
            await self._outbox.finish(send, SendState.UNKNOWN)
        else:
            await self._outbox.finish(send, SendState.FAILED, obstacle=obstacle)

    async def clear_left_over(self, opened: OpenChat, sends: Sequence[Send]) -> OpenChat:
        """Delete our text from a chat that is no longer recognised as the one that we typed it in."""
        for send in sends:
            is_elsewhere = send.step is SendStep.TYPING and send.chat_id != opened.chat.id
            if is_elsewhere and _box_holds(opened.page, send):
                return await self._opener.read_again(opened, await self._clear(opened.page))
        return opened

    async def _recover(self, send: Send, opened: OpenChat) -> OpenChat:
        """Clean up after an interrupted attempt. The chat has just been read, and had no bubble from it."""
        if _box_holds(opened.page, send):
            await self._outbox.advance(send, SendStep.TYPING, opened.chat)
            opened = await self._opener.read_again(opened, await self._clear(opened.page))
        elif send.step is SendStep.TAPPING:
            await self._outbox.finish(send, SendState.UNKNOWN)
        await self._outbox.advance(send, SendStep.WAITING, opened.chat)
        return opened

    async def _type_and_send(self, send: Send, opened: OpenChat) -> OpenChat | None:
        await self._app.session.renew_check()
        self._app.unchecked_text = opened.chat.title, send.text
        found_box = await self._app.set_text(self._app.ids.compose_box, send.text, as_on=opened.page)
        if not found_box:
            self._app.unchecked_text = None
        page = await self._app.watch_chat(opened.page, lambda now: _box_holds(now, send) and now.send_button)
        # Our typing hides a touch of the owner's that came just before it.
        await self._app.check_title_emoji(page, opened.chat.title)
        if any(bubble.edited for bubble in page.messages):
            # It may have been edited again, in an emoji alone.
            page = await self._app.with_emoji(page)
        is_typed = found_box and await self._is_typed(send, page)
        # Reading the emoji may have taken a newer look.
        latest = await self._app.as_last_seen(page)
        is_same_chat = shows_the_same(opened.page, page) and shows_the_same(opened.page, latest)
        if found_box and not is_same_chat:
            page = await self._clear(page)
        self._app.unchecked_text = None
        if not is_same_chat:
            return await self._start_over(send, opened, page)
        button = page.send_button
        if button is None and _box_holds(page, send):
            self._app.renamed = "send_button"
        if not is_typed or button is None:
            page = await self._clear(page) if found_box else page
            await self._outbox.finish(send, SendState.FAILED, obstacle=SendFailure.NOT_TYPED)
            return await self._opener.read_again(opened, page)
        if not await self._outbox.advance(send, SendStep.TAPPING, opened.chat):
            return await self._opener.read_again(opened, await self._clear(page))
        # By its id, since a keyboard that rises late moves it and puts a key in its place.
        await self._app.tap_send(page)
        return await self._confirm(send, opened, page)

    async def _start_over(self, send: Send, opened: OpenChat, page: ChatScreen) -> OpenChat | None:
        """The page changed while we typed: a message came, or this is a namesake's chat.

        The first time, we find the chat again. The second time we only read it, since the keyboard may be the
        cause.
        """
        await self._outbox.advance(send, SendStep.WAITING, opened.chat)
        if send.id in self._started_over:
            return await self._opener.read_again(opened, page)
        self._started_over.add(send.id)
        return None

    async def _is_typed(self, send: Send, page: ChatScreen) -> bool:
        draft, text = clean(page.draft or ""), clean(send.text)
        if dotted(text) != text and not self._keeps_emoji:
            self._keeps_emoji = clean((await self._app.with_emoji(page)).draft or "") == text
            return self._keeps_emoji
        return dotted(draft) == dotted(text)

    async def _confirm(self, send: Send, opened: OpenChat, typed: ChatScreen) -> OpenChat:
        """Read the chat after the tap. If our bubble is there, that reading calls `mark_sent`."""
        page = await self._app.watch_chat(typed, lambda now: not now.draft and _shows_new_tick(typed, now))
        opened = await self._opener.read_again(opened, page, just_sent=send.text)
        if (await self._outbox.get(send.id)).step is SendStep.DONE:
            return opened
        if not _box_holds(opened.page, send):
            await self._outbox.finish(send, SendState.UNKNOWN)
            return opened
        opened = await self._opener.read_again(opened, await self._clear(opened.page))
        if (await self._outbox.get(send.id)).step is not SendStep.DONE:
            await self._outbox.finish(send, SendState.FAILED, obstacle=SendFailure.NOT_TAKEN)
        return opened

    async def _clear(self, page: ChatScreen) -> ChatScreen:
        await self._app.session.renew_check()
        await self._app.set_text(self._app.ids.compose_box, "", as_on=page)
        return await self._app.watch_chat(page, lambda now: not now.draft)

    async def _clear_after_failure(self, send: Send, opened: OpenChat) -> None:
        """After a failure, leave none of our text in the box. Text still there was certainly not sent."""
        if self._app.session.taken_over:
            return
        page = await self._app.again(opened.page)
        if _box_holds(page, send):
            # This is only one step back: the next round still looks for a bubble before it types again.
            await self._outbox.advance(send, SendStep.TYPING, opened.chat)
            await self._clear(page)


def _reason_not_to_type(page: ChatScreen) -> SendFailure | None:
    if page.read_only_notice is not None:
        return SendFailure.READ_ONLY
    if page.compose_box is None:
        return SendFailure.NOT_TYPED
    return SendFailure.OWNER_DRAFT if page.draft else None


def _box_holds(page: ChatScreen, send: Send) -> bool:
    return comparable(page.draft or "") == comparable(send.text)


def _added(before: ChatScreen, now: ChatScreen) -> list[Bubble] | None:
    """The bubbles that have arrived since. None if the pages do not join."""
    pages = JoinedPages(before)
    return pages.bubbles[pages.prepended + len(before.messages) :] if pages.follow(now) else None


def _shows_new_tick(before: ChatScreen, now: ChatScreen) -> bool:
    added = _added(before, now)
    return any(bubble.delivery == "sent" for bubble in (now.messages[-1:] if added is None else added))


_NUMBER = re.compile(r"\+?[\d ().\u2011-]{7,24}")
# Enough digits to tell numbers apart. Brazilian numbers may be shown without the ninth from the end.
_DIGITS_COMPARED = 8
_MAX_NAMESAKES_TRIED = 4


class Finder:
    def __init__(self, app: App, opener: Opener, records: ChatRecords, scan_state: ScanState) -> None:
        self._app = app
        self._scan_state = scan_state
        self._opener = opener
        self._chats, self._identities, self._rules = records.chats, records.identities, records.rules
        self._jids_work = True
        self.open_failure: OpenFailure | None = None
        """Why the last row that was tapped for a send did not open."""

    async def row_for(self, send: Send, page: ChatList) -> Row | None:
        """The one row on the page that looks like the send's chat."""
        return await self._row_of(await self._chats.chat(send.chat_id), page) if send.chat_id else None

    async def _row_of(self, chat: Chat, page: ChatList) -> Row | None:
        rows = [row for row in whole_rows(page.rows) if abbreviates(listed(row, 0).title, chat.title)]
        if len(rows) > 1:
            last = await self._chats.shown(chat.id, 1)
            rows = [row for row in rows if any(previews(listed(row, 0), message) for message in last)]
        return rows[0] if len(rows) == 1 else None

    async def may_be_renamed(self, chat: Chat) -> bool:
        """Whether the chat's row has come to look the same as one with a title that we have never read.

        That one may be this chat renamed, and the row with the old title a namesake's with the same words.
        """
        own = {(row.preview, row.time) for row in self._scan_state.rows_titled(comparable(chat.title))}
        for row in self._scan_state.rows():
            if row.unread or (row.preview, row.time) not in own or abbreviates(row.title, chat.title):
                continue
            last = await self._chats.shown(chat.id, 1)
            is_since = any(previews(row, message) and row.seen_at >= message.seen_at for message in last)
            if is_since and not await self._identities.titled(chat.phone, row.title):
                return True
        return False

    def _can_open_by_jid(self, chat: Chat) -> bool:
        return self._jids_work and chat.jid is not None

    async def find(self, send: Send) -> OpenChat | SendFailure:
        """Open the send's chat, starting from the chat list.

        Every chat opened on the way is read and stored.
        """
        self.open_failure = None
        found = await self._find(send)
        return SendFailure.NOT_OPENED if found is SendFailure.NOT_FOUND and self.open_failure else found

    async def _tap(self, row: Row, page: ChatList | Search) -> OpenChat | None:
        opened = await self._opener.tap(row, page)
        self.open_failure = self.open_failure if opened else self._app.open_failure
        return opened

    async def _find(self, send: Send) -> OpenChat | SendFailure:
        if send.recipient is None:
            assert send.chat_id is not None
            return await self.open_known(await self._chats.chat(send.chat_id))
        if digits := _digits(send.recipient):
            return await self._by_number(digits)
        return await self._by_name(send.recipient)

    async def open_known(self, chat: Chat) -> OpenChat | SendFailure:
        if await self.may_be_renamed(chat):
            opened = await self._by_jid(chat) if self._can_open_by_jid(chat) else None
            return opened if opened and opened.chat.id == chat.id else SendFailure.AMBIGUOUS
        page = await self._app.to_list()
        has_namesakes = len(await self._chats.chats_titled(chat.phone, chat.title)) > 1
        row = None if has_namesakes and self._can_open_by_jid(chat) else await self._row_of(chat, page)
        if row and (opened := await self._tap(row, page)) and opened.chat.id == chat.id:
            return opened
        opened = await self._by_jid(chat) if self._can_open_by_jid(chat) else None
        if opened and opened.chat.id == chat.id:
            return opened
        results = [each for each in await search_for(self._app, chat.title) if each.title == chat.title]
        if opened and opened.chat.title == chat.title and len(results) > 1:
            # Its own chat does not fit the record, so a chat that does fit is a namesake.
            return SendFailure.AMBIGUOUS
        return await self._among_results(chat, results)

    async def _by_jid(self, chat: Chat) -> OpenChat | None:
        assert chat.jid
        await self._app.to_list()
        intent = ("-n", f"{self._app.package}/com.whatsapp.Conversation", "-e", "jid", chat.jid)
        opened = await self._opener.start(*intent, title=chat.title, jid=chat.jid)
        self._jids_work = opened is not None
        return opened

    async def _among_results(self, chat: Chat, results: list[SearchResult]) -> OpenChat | SendFailure:
        last = await self._chats.shown(chat.id, 1)
        likely = [result for result in results if any(previews(result.row, message) for message in last)]
        if len(likely) > 1:
            return SendFailure.AMBIGUOUS
        unlikely = [result for result in results if result not in likely]
        for attempt, result in enumerate((likely + unlikely)[:_MAX_NAMESAKES_TRIED]):
            if attempt:
                await search_for(self._app, chat.title)
            shown = await show_result(self._app, result)
            opened = await self._tap(*shown) if shown else None
            if opened and opened.ambiguous:
                return SendFailure.AMBIGUOUS
            if opened and opened.chat.id == chat.id:
                return opened
        return SendFailure.NOT_FOUND

    async def _by_name(self, name: str) -> OpenChat | SendFailure:
        results = await search_for(self._app, name)
        exact = [result for result in results if result.title.casefold() == clean(name).casefold()]
        if len(exact or results) > 1:
            return SendFailure.AMBIGUOUS
        # A chat with a title that no scan has seen may be a renamed `never` chat.
        has_chat = exact and exact[0].row.time and exact[0].row.preview
        is_unchecked = has_chat and not self._scan_state.has_seen_all
        if is_unchecked and await self._rules.may_be_renamed_never(
            self._scan_state.phone, exact[0].title, None
        ):
            raise NeedsList
        shown = await show_result(self._app, exact[0]) if exact else None
        opened = await self._tap(*shown) if shown else None
        if opened and opened.chat.title.casefold() == clean(name).casefold():
            return opened
        return SendFailure.NOT_FOUND

    async def _by_number(self, digits: str) -> OpenChat | SendFailure:
        await self._app.to_list()
        link = f"https://wa.me/{digits}"
        # For a number that is not on WhatsApp the link raises a dialog, and no chat opens.
        opened = await self._opener.start(
            "-a", "android.intent.action.VIEW", "-d", link, "-p", self._app.package
        )
        # A saved contact shows a name. Then we can only trust that the link opened the right chat.
        shown = _digits(opened.chat.title) if opened else None
        if opened and (not shown or shown[-_DIGITS_COMPARED:] == digits[-_DIGITS_COMPARED:]):
            return opened
        return SendFailure.NOT_FOUND


def _digits(text: str) -> str | None:
    return re.sub(r"\D", "", text).removeprefix("00") if _NUMBER.fullmatch(clean(text)) else None
