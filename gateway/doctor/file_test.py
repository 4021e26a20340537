"""Sending a photo and a PDF to the owner's own chat. No file goes to a contact until this has passed."""

import io
import re
import secrets
from typing import Literal

from agent.language import Sentence
from gateway.doctor.behaviour import REPORT_IT
from gateway.doctor.findings import Finding, public_finding
from gateway.text.marks import clean
from gateway.whatsapp.android.app import App
from gateway.whatsapp.android.file_sending import Addressee, FileSender
from gateway.whatsapp.android.opening import OpenChat, Opener
from gateway.whatsapp.android.pushed_files import delete_pushed
from gateway.whatsapp.android.sending import Finder, ScreenSender
from gateway.whatsapp.android.storing import ChatRecords
from gateway.whatsapp.model import OrderedBy, Send, SendFailure, SendState, SendStep
from gateway.whatsapp.store.outbox import OutgoingFile
from gateway.whatsapp.store.phones import ScanState

CHECK = "file test"
LIFETIME_SECONDS = 120
_GIVE_NUMBER = Sentence("Give this phone's number: deskhand doctor --send-test --number +COUNTRY_AND_NUMBER")


class FileTest:
    def __init__(self, app: App, opener: Opener, records: ChatRecords, scan_state: ScanState) -> None:
        self._app = app
        self._opener = opener
        self._records = records
        self._sender = FileSender(app, opener, records)
        self._finder = Finder(app, opener, records, scan_state)

    async def run(self, own_chat: OpenChat, number: str) -> Finding:
        """No screen or notification shows the owner's own jid, so the number is asked for once."""
        phone, files = self._records.phone, self._records.files
        # The title is "Marta (You)", or has the number in place of the name.
        title = clean(own_chat.chat.title)
        name, _, you = title.removesuffix(")").rpartition("(")
        digits = re.sub(r"\D", "", number or (name if name.startswith("+") else ""))
        if not (jid := f"{digits}@s.whatsapp.net" if digits else await files.own_jid(phone)):
            return public_finding(CHECK, "skip", Sentence("Not checked, so no files are sent"), _GIVE_NUMBER)
        await files.withdraw_pass(phone)
        opened: OpenChat | None = own_chat
        try:
            for kind in ("JPEG", "PDF"):
                send = await self._queue(own_chat, _sample(kind))
                try:
                    opened = await self._deliver(send, opened, Addressee(jid, (title, you)))
                finally:
                    send = await self._end(send)
                if send.state is not SendState.SENT:
                    return _failure(kind, send)
        finally:
            await delete_pushed(self._app.session.device, files, phone)
        await files.record_pass(phone, jid, await self._sender.setup())
        return public_finding(
            CHECK, "ok", Sentence("A photo and a PDF went to your own chat. Files can now be sent")
        )

    async def _queue(self, own_chat: OpenChat, file: OutgoingFile) -> Send:
        records, mark = self._records, secrets.token_hex(3)
        async with records.chats.database.transaction():
            send = await records.outbox.queue(
                own_chat.chat,
                f"Deskhand test {mark}: ¿ñ, ç?",
                key=f"doctor:{mark}",
                ordered_by=OrderedBy.OWNER,
                after_message=None,
                lifetime=LIFETIME_SECONDS,
            )
            await records.files.attach(send, file)
        return await records.outbox.get(send.id)

    async def _deliver(self, send: Send, opened: OpenChat | None, to: Addressee) -> OpenChat | None:
        outbox = self._records.outbox
        if opened := opened or await self._find(send):
            opened = await self._sender.share(send, opened, to)
        if (await outbox.get(send.id)).step is SendStep.TAPPING:
            opened = opened or await self._find(send)
        if opened and not (await outbox.get(send.id)).is_file_due:
            opened = await ScreenSender(self._app, self._opener, outbox).send(send, opened)
        return opened

    async def _find(self, send: Send) -> OpenChat | None:
        found = await self._finder.find(send)
        return found if isinstance(found, OpenChat) else None

    async def _end(self, send: Send) -> Send:
        """A later round must not take up a test's send."""
        outbox = self._records.outbox
        if (step := (await outbox.get(send.id)).step) is not SendStep.DONE:
            await outbox.finish(send, SendState.UNKNOWN if step is SendStep.TAPPING else SendState.EXPIRED)
        return await outbox.get(send.id)


def _failure(kind: str, send: Send) -> Finding:
    remedy = REPORT_IT
    if send.obstacle is SendFailure.WRONG_RECIPIENT:
        remedy = Sentence("WhatsApp did not name your own chat. {give_number}", give_number=_GIVE_NUMBER)
    elif send.state is SendState.PENDING:
        remedy = Sentence("Check the phone's network, and run this again.")
    detail = Sentence(
        "The {kind} was not read back ({cause}), so no files are sent",
        kind=kind,
        cause=send.obstacle or send.state,
    )
    return public_finding(CHECK, "warn", detail, remedy)


def _sample(kind: Literal["JPEG", "PDF"]) -> OutgoingFile:
    from PIL import Image

    data = io.BytesIO()
    Image.new("RGB", (400, 200), "seagreen").save(data, kind)
    return OutgoingFile(
        "Deskhand test", "application/pdf" if kind == "PDF" else "image/jpeg", data.getvalue()
    )
