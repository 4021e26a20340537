"""Putting a file on the phone where WhatsApp can read it, recognising its bubble, and deleting it again."""

import hashlib
import logging
import mimetypes
import re
import shlex
from pathlib import PurePosixPath

from agent.store.words import folded
from gateway.phone.device import Device
from gateway.phone.failure import PhoneFailure
from gateway.whatsapp.android.pages import same_words
from gateway.whatsapp.android.screens.model import Bubble
from gateway.whatsapp.model import Send, SendStep
from gateway.whatsapp.store.outbox import SendFiles

log = logging.getLogger(__name__)

_FOLDER = "/sdcard/Download"
_MEDIA_STORE = "content://media/external/file"
_INDEX_PAUSES = (0, 0.3, 0.5, 0.7, 1, 1.5, 2, 3)
_LONGEST_STEM = 40


def name_on_phone(send: Send) -> PurePosixPath:
    """A name of plain letters that no other send has, such as price-list-3fa9c1.pdf. A document shows it."""
    given = PurePosixPath(folded(send.file_name or ""))
    stem = re.sub(r"[^a-z0-9]+", "-", given.stem)[:_LONGEST_STEM].strip("-") or "file"
    mark = hashlib.sha256(f"{send.key} {send.queued_at}".encode()).hexdigest()[:6]
    # A published file's name may have no extension, or a wrong one.
    suffix = mimetypes.guess_extension(send.file_type or "") or re.sub(r"[^a-z0-9.]", "", given.suffix)
    return PurePosixPath(f"{stem}-{mark}{suffix}")


def shows_file(bubble: Bubble, send: Send) -> bool:
    """Whether a bubble is this send's file: by a document's name, else by the caption.

    A photo with no caption could be the owner's, so it counts only while our attempt is still open.
    """
    if bubble.direction != "out" or bubble.kind not in ("image", "video", "voice", "document"):
        return False
    if bubble.filename:
        return name_on_phone(send).stem in bubble.filename
    if bubble.text:
        return same_words(bubble.text, send.text)
    kind = "audio" if bubble.kind == "voice" else bubble.kind
    return send.step is SendStep.TAPPING and (bubble.kind == "document" or kind in (send.file_type or ""))


async def push(device: Device, files: SendFiles, send: Send, data: bytes) -> str | None:
    """Return the file's content URI. None if Android's media store does not take it."""
    name = name_on_phone(send)
    path = f"{_FOLDER}/{name}"
    await files.note_pushing(send.phone, path)
    await device.push(data, path)
    await device.shell(_scan_command(path))
    query = ["content", "query", "--uri", _MEDIA_STORE, "--projection", "_id"]
    for pause in _INDEX_PAUSES:
        await device.clock.sleep(pause)
        rows = await device.read(shlex.join([*query, "--where", f"_display_name='{name}'"]))
        if len(found := re.findall(r"^Row: \d+ _id=(\d+)", rows, re.MULTILINE)) == 1:
            return f"{_MEDIA_STORE}/{found[0]}"
    return None


async def delete_pushed(device: Device, files: SendFiles, phone: str) -> None:
    """Delete every copy, also those that a crash left. What cannot be deleted now stays on record.

    Call it when all sending is over, since WhatsApp may still be reading a copy after Send.
    """
    for path in await files.pushed(phone):
        try:
            output = await device.shell(f"rm -f {shlex.quote(path)} && echo deleted; {_scan_command(path)}")
        except PhoneFailure as failure:
            log.info("A file stays on the phone until the next round: %s", failure)
            return
        if "deleted" in output.splitlines():
            await files.note_deleted(phone, path)


def _scan_command(path: str) -> str:
    action = "android.intent.action.MEDIA_SCANNER_SCAN_FILE"
    return shlex.join(["am", "broadcast", "-a", action, "-d", f"file://{path}"])


async def tested_setup(device: Device, package: str) -> str:
    """What a file test holds for: this device, this app and its version family, such as 2.26."""
    details = await device.read(f"dumpsys package {shlex.quote(package)} | grep versionName")
    family = re.search(r"versionName=(\d+\.\d+)", details)
    return f"{device.serial} {package} {family[1] if family else 'unknown'}"
