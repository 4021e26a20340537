"""Sending one message in a chat that is open: check, type, read back, tap once, and find the bubble."""

from contextlib import suppress

from gateway.phone.dump import dotted
from gateway.phone.failure import PhoneFailure
from gateway.text.marks import clean
from gateway.whatsapp.driver.app import App
from gateway.whatsapp.driver.opening import OpenChat, Opener
from gateway.whatsapp.driver.transcript import Transcript, shows_the_same
from gateway.whatsapp.outbox import Outbox
from gateway.whatsapp.records import Obstacle, Send, SendState, Step
from gateway.whatsapp.screens.model import Bubble, Conversation
from gateway.whatsapp.text import comparable


class Sender:
    def __init__(self, app: App, opener: Opener, outbox: Outbox) -> None:
        self._app = app
        self._opener = opener
        self._outbox = outbox
        self._started_over: set[int] = set()
        self._keeps_emoji = False
        """The box has been seen to hold the emoji that were typed, where a dump shows dots."""

    async def send(self, send: Send, opened: OpenChat) -> OpenChat | None:
        """Take a send as far as it goes in a chat that was read a moment ago. It may be left waiting.

        None if the chat changed during the typing, and has to be found and read again.
        """
        send = await self._outbox.get(send.id)
        if send.step in (Step.TYPING, Step.TAPPING):
            opened = await self._recover(send, opened)
        await self._outbox.retire_stale(send.phone)
        if (await self._outbox.get(send.id)).step is not Step.WAITING:
            return opened
        if obstacle := _in_the_way(opened.page):
            if obstacle is Obstacle.NOT_TYPED and self._app.shows_text_field:
                self._app.renamed = "compose_box"
            await self._outbox.finish(send, SendState.FAILED, obstacle=obstacle)
            return opened
        if not await self._outbox.advance(send, Step.TYPING, opened.chat):
            return opened
        try:
            return await self._type_and_send(send, opened)
        except BaseException:
            # Twice, since the first try may only find out that the old socket has gone.
            for _ in range(2):
                with suppress(PhoneFailure):
                    await self._take_back(send, opened)
                    break
            raise

    async def give_up(self, send: Send, obstacle: Obstacle) -> None:
        if send.step is Step.TAPPING:
            await self._outbox.finish(send, SendState.UNKNOWN)
        else:
            await self._outbox.finish(send, SendState.FAILED, obstacle=obstacle)

    async def _recover(self, send: Send, opened: OpenChat) -> OpenChat:
        """An earlier attempt broke off, and reading the chat has just found no bubble from it."""
        if _holds(opened.page, send):
            await self._outbox.advance(send, Step.TYPING, opened.chat)
            opened = await self._opener.catch_up(opened, await self._clear(opened.page))
        elif send.step is Step.TAPPING:
            await self._outbox.finish(send, SendState.UNKNOWN)
        await self._outbox.advance(send, Step.WAITING, opened.chat)
        return opened

    async def _type_and_send(self, send: Send, opened: OpenChat) -> OpenChat | None:
        await self._app.loan.renew_check()
        self._app.typed_unseen = opened.chat.title, send.text
        found_box = await self._app.set_text(self._app.ids.compose_box, send.text, as_on=opened.page)
        if not found_box:
            self._app.typed_unseen = None
        page = await self._app.watch_chat(opened.page, lambda now: _holds(now, send) and now.send_button)
        # Our typing hides a touch of the owner's that came just before it.
        await self._app.hold_to_emoji(page, opened.chat.title)
        if any(bubble.edited for bubble in page.messages):
            # It may have been edited again, in an emoji alone.
            page = await self._app.with_emoji(page)
        is_same_chat = shows_the_same(opened.page, page)
        if found_box and not is_same_chat:
            page = await self._clear(page)
        self._app.typed_unseen = None
        if not is_same_chat:
            return await self._start_over(send, opened, page)
        is_typed = found_box and await self._is_typed(send, page)
        button = page.send_button
        if button is None and _holds(page, send):
            self._app.renamed = "send_button"
        if not is_typed or button is None:
            page = await self._clear(page) if found_box else page
            await self._outbox.finish(send, SendState.FAILED, obstacle=Obstacle.NOT_TYPED)
            return await self._opener.catch_up(opened, page)
        if not await self._outbox.advance(send, Step.TAPPING, opened.chat):
            return await self._opener.catch_up(opened, await self._clear(page))
        # By its id, since a keyboard that rises late moves it and puts a key in its place.
        await self._app.tap_control(self._app.ids.send_button)
        return await self._confirm(send, opened, page)

    async def _start_over(self, send: Send, opened: OpenChat, page: Conversation) -> OpenChat | None:
        """A message has come, or this is a namesake's chat. A second time, it may be the keyboard's doing."""
        await self._outbox.advance(send, Step.WAITING, opened.chat)
        if send.id in self._started_over:
            return await self._opener.catch_up(opened, page)
        self._started_over.add(send.id)
        return None

    async def _is_typed(self, send: Send, page: Conversation) -> bool:
        draft, text = clean(page.draft or ""), clean(send.text)
        if dotted(text) != text and not self._keeps_emoji:
            self._keeps_emoji = clean((await self._app.with_emoji(page)).draft or "") == text
            return self._keeps_emoji
        return dotted(draft) == dotted(text)

    async def _confirm(self, send: Send, opened: OpenChat, typed: Conversation) -> OpenChat:
        page = await self._app.watch_chat(typed, lambda now: not now.draft and _has_left(typed, now))
        opened = await self._opener.catch_up(opened, page, just_sent=send.text)
        if (await self._outbox.get(send.id)).step is Step.DONE:
            return opened
        if not _holds(opened.page, send):
            await self._outbox.finish(send, SendState.UNKNOWN)
            return opened
        opened = await self._opener.catch_up(opened, await self._clear(opened.page))
        if (await self._outbox.get(send.id)).step is not Step.DONE:
            await self._outbox.finish(send, SendState.FAILED, obstacle=Obstacle.NOT_TAKEN)
        return opened

    async def _clear(self, page: Conversation) -> Conversation:
        await self._app.loan.renew_check()
        await self._app.set_text(self._app.ids.compose_box, "", as_on=page)
        return await self._app.watch_chat(page, lambda now: not now.draft)

    async def _take_back(self, send: Send, opened: OpenChat) -> None:
        """After a failure, leave none of our text in the box. Text still there was certainly not sent."""
        if self._app.loan.taken_over:
            return
        page = await self._app.again(opened.page)
        if _holds(page, send):
            # Only a step back: the next round still looks for a bubble before it types again.
            await self._outbox.advance(send, Step.TYPING, opened.chat)
            await self._clear(page)


def _in_the_way(page: Conversation) -> Obstacle | None:
    if page.read_only_notice is not None:
        return Obstacle.READ_ONLY
    if page.compose_box is None:
        return Obstacle.NOT_TYPED
    return Obstacle.OWNER_DRAFT if page.draft else None


def _holds(page: Conversation, send: Send) -> bool:
    return comparable(page.draft or "") == comparable(send.text)


def _added(before: Conversation, now: Conversation) -> list[Bubble] | None:
    """The bubbles that have come since. None if the pages do not meet."""
    transcript = Transcript(before)
    return (
        transcript.bubbles[transcript.prepended + len(before.messages) :] if transcript.follow(now) else None
    )


def _has_left(before: Conversation, now: Conversation) -> bool:
    added = _added(before, now)
    return any(bubble.delivery == "sent" for bubble in (now.messages[-1:] if added is None else added))
