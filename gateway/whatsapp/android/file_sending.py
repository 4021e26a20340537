"""Sending a file: push it, share it to the chat's jid, check who it is for, and tap Send once.

As with text, each step is stored before it is taken, and only the bubble marks the file as sent.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from gateway.phone.dump import UnreadableDump, dotted
from gateway.phone.failure import PhoneFailure
from gateway.whatsapp.android.app import LONG_WAIT, App
from gateway.whatsapp.android.opening import OpenChat, Opener
from gateway.whatsapp.android.pages import has_moved
from gateway.whatsapp.android.pushed_files import push, tested_setup
from gateway.whatsapp.android.screens.model import ChatList, ChatScreen, Dialog, Other
from gateway.whatsapp.android.screens.share import FilePreview, ShareQuestion, read_share
from gateway.whatsapp.android.storing import ChatRecords
from gateway.whatsapp.comparing import comparable, may_be_titled
from gateway.whatsapp.model import Send, SendFailure, SendState, SendStep

# WhatsApp cuts a longer caption. It counts in UTF-16 units, as a dump does.
_LONGEST_CAPTION = 1024

_Share = FilePreview | ShareQuestion | None


@dataclass(frozen=True)
class Addressee:
    jid: str
    names: tuple[str, ...]
    """What the share screens may call the chat."""

    def is_shown_on(self, screen: FilePreview | ShareQuestion) -> bool:
        return any(may_be_titled(screen.recipient, name) for name in self.names if screen.recipient)


class FileSender:
    """Call `delete_pushed` afterwards."""

    def __init__(self, app: App, opener: Opener, records: ChatRecords) -> None:
        self._app = app
        self._opener = opener
        self._outbox = records.outbox
        self._files = records.files

    async def send(self, send: Send, opened: OpenChat) -> OpenChat | None:
        """Try to send in a chat that was read a moment ago. None if the chat is no longer on screen."""
        if (send := await self._outbox.get(send.id)).step is SendStep.TAPPING:
            await self._outbox.finish(send, SendState.UNKNOWN)
        if not send.is_file_due or send.step in (SendStep.TAPPING, SendStep.DONE):
            return opened
        if await self._files.passed_on(send.phone) != await self.setup():
            await self._files.withdraw_pass(send.phone)
            await self._fail(send, SendFailure.FILES_UNTESTED)
        elif opened.page.read_only_notice is not None:
            await self._fail(send, SendFailure.READ_ONLY)
        elif opened.ambiguous:
            await self._fail(send, SendFailure.AMBIGUOUS)
        elif jid := _jid_of(send, opened):
            return await self.share(send, opened, Addressee(jid, (opened.chat.title,)))
        else:
            await self._fail(send, SendFailure.NO_JID)
        return opened

    async def setup(self) -> str:
        return await tested_setup(self._app.session.device, self._app.package)

    async def share(self, send: Send, opened: OpenChat, to: Addressee) -> OpenChat | None:
        """Send without asking whether the phone has passed the file test. The test itself calls this."""
        await self._outbox.advance(send, SendStep.WAITING, opened.chat)
        if (data := await self._files.data(send)) is None:
            return opened
        uri = await push(self._app.session.device, self._files, send, data)
        # That took a while, and the share screens will hide the chat.
        opened = await self._opener.read_again(opened, await self._app.again(opened.page))
        if not await self._is_still_wanted(send, opened):
            return opened
        if uri is None or not await self._start(send, uri, to):
            await self._fail(send, SendFailure.FILE_NOT_TAKEN)
            return opened
        try:
            if await self._tap_through(send, opened, to):
                return await self._confirm(send, opened)
        except PhoneFailure:
            with suppress(PhoneFailure):
                await self._leave()
            raise
        await self._leave()
        return None

    async def _is_still_wanted(self, send: Send, opened: OpenChat) -> bool:
        """Only a send that is waiting can be overtaken by a newer message, so it takes that step again."""
        await self._outbox.advance(send, SendStep.WAITING, opened.chat)
        await self._outbox.retire_stale(send.phone)
        return await self._outbox.advance(send, SendStep.TYPING, opened.chat)

    async def _may_tap(self, send: Send, opened: OpenChat) -> bool:
        """The share screens hide the chat, but a notification may have brought a message meanwhile."""
        may_have_gone = (await self._outbox.get(send.id)).step is SendStep.TAPPING
        if not (may_have_gone or await self._is_still_wanted(send, opened)):
            return False
        return await self._outbox.advance(send, SendStep.TAPPING, opened.chat)

    async def _start(self, send: Send, uri: str, to: Addressee) -> bool:
        await self._app.session.renew_check()
        return await self._app.session.start_activity(
            *("-a", "android.intent.action.SEND", "-p", self._app.package, "-t", send.file_type or ""),
            *("--eu", "android.intent.extra.STREAM", uri, "--es", "jid", to.jid),
            "--grant-read-uri-permission",
        )

    async def _tap_through(self, send: Send, opened: OpenChat, to: Addressee) -> bool:
        """Return whether Send was tapped, and the share screens have gone."""
        screen = await self._watch(lambda now: now or self._is_dead_end())
        if isinstance(screen, ShareQuestion) and to.is_shown_on(screen):
            if not await self._may_tap(send, opened):
                return False
            message = screen.message
            await self._app.session.tap_id_if(
                screen.ok_button.resource_id, [message.resource_id], message.text
            )
            screen = await self._watch(lambda now: isinstance(now, FilePreview) or self._is_past_sharing())
            if not isinstance(screen, FilePreview):
                return self._is_past_sharing()
        if isinstance(screen, FilePreview) and to.is_shown_on(screen):
            screen = await self._type_caption(send, screen)
        if not (isinstance(screen, FilePreview) and to.is_shown_on(screen) and screen.send_button):
            is_for_another = screen is not None and not to.is_shown_on(screen)
            await self._fail(send, SendFailure.WRONG_RECIPIENT if is_for_another else SendFailure.FILE_SCREEN)
            return False
        if not await self._may_tap(send, opened):
            return False
        # A chat's own Send button has the same id, so the phone checks that this is still the preview.
        await self._app.session.tap_id_if(screen.send_button.resource_id, [screen.recipients_id], "")
        await self._watch(lambda _: self._is_past_sharing())
        return self._is_past_sharing()

    async def _type_caption(self, send: Send, preview: FilePreview) -> FilePreview | None:
        """The preview as it then is. None if it has gone, or its box holds something other than our words."""
        if not (box := preview.caption) or len(dotted(send.text)) > _LONGEST_CAPTION:
            return preview

        def is_typed(now: _Share) -> bool:
            caption = now.caption if isinstance(now, FilePreview) else None
            return caption is not None and comparable(caption.text) == comparable(send.text)

        await self._app.session.set_text([box.resource_id], send.text, if_shows=box.text)
        screen = await self._watch(is_typed)
        return screen if isinstance(screen, FilePreview) and is_typed(screen) else None

    async def _confirm(self, send: Send, opened: OpenChat) -> OpenChat | None:
        """If the chat is not on screen, the round opens it again, and that reading settles the send."""
        app = self._app
        if not (isinstance(app.screen, ChatScreen) and may_be_titled(app.screen.title, opened.chat.title)):
            return None
        page = await app.watch_chat(
            opened.page,
            lambda now: has_moved(opened.page, now) and any(b.delivery == "sent" for b in now.messages[-1:]),
            LONG_WAIT,
        )
        opened = await self._opener.read_again(opened, page, just_sent=send.text)
        if (await self._outbox.get(send.id)).step is SendStep.TAPPING:
            await self._outbox.finish(send, SendState.UNKNOWN)
        return opened

    async def _watch(self, wanted: Callable[[_Share], object]) -> _Share:
        """Look until the condition holds or the wait runs out. Unlike `App`, it closes no dialog."""
        app, screen = self._app, None
        for pause in LONG_WAIT:
            await app.session.clock.sleep(pause)
            screen = None
            with suppress(UnreadableDump):
                screen = read_share(await app.dump(checking_for_owner=True), app.ids, app.package)
            if wanted(screen):
                break
        return screen

    def _is_dead_end(self) -> bool:
        """A chat picker, or a question that we do not know. A dialog with no button only shows progress."""
        screen = self._app.screen
        is_picker = isinstance(screen, Other) and screen.what == "picker"
        return is_picker or (isinstance(screen, Dialog) and bool(screen.buttons))

    def _is_past_sharing(self) -> bool:
        return isinstance(self._app.screen, ChatScreen | ChatList)

    async def _leave(self) -> None:
        """Restart WhatsApp's screens, since we do not know what Back or any button would do here."""
        await self._app.session.start_app(self._app.package, afresh=True)
        await self._app.wait_for(ChatList)

    async def _fail(self, send: Send, obstacle: SendFailure) -> None:
        """Once an OK has been tapped, only the chat can tell whether the file went."""
        if (await self._outbox.get(send.id)).step not in (SendStep.TAPPING, SendStep.DONE):
            await self._outbox.finish(send, SendState.FAILED, obstacle=obstacle)


def _jid_of(send: Send, opened: OpenChat) -> str | None:
    """The chat's own jid, or else that of the number which the owner gave."""
    typed = send.recipient or ""
    is_number = typed.startswith("+") and typed[1:].isdecimal()
    return opened.chat.jid or (f"{typed[1:]}@s.whatsapp.net" if is_number else None)
