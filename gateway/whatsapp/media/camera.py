"""Cutting photos' bubbles out of a screenshot. No photo is ever opened."""

import asyncio
import base64
import io
import logging
from collections.abc import Sequence

from agent.system.errors import DeskhandError
from gateway.phone.dump import Bounds
from gateway.whatsapp.driver.app import App
from gateway.whatsapp.driver.transcript import Transcript, same_words
from gateway.whatsapp.ledger import Ledger
from gateway.whatsapp.media.framing import Frame, frame_of
from gateway.whatsapp.records import Author, Chat, ChatKind
from gateway.whatsapp.screens.model import Bubble, Conversation

log = logging.getLogger(__name__)

MOST_SCREENSHOTS = 8
_JPEG_QUALITY = 85


class BubbleCamera:
    """Lasts for one spell on the screen."""

    def __init__(self, app: App, ledger: Ledger) -> None:
        self._app = app
        self._ledger = ledger
        self._left = MOST_SCREENSHOTS
        self._reading: Transcript | None = None
        self._shots: dict[int, tuple[Bubble, bytes]] = {}
        """By place, counted from the reading's first page, since earlier pages are put before it."""

    async def shoot(self, transcript: Transcript, first_new: int) -> None:
        if transcript is not self._reading:
            self._reading, self._shots = transcript, {}
        wanted = {
            index - transcript.prepended: bubble
            for index, bubble in enumerate(transcript.page.messages, transcript.offset)
            if index >= first_new and _is_whole_photo(bubble)
            if index - transcript.prepended not in self._shots
        }
        if not wanted or transcript.group or not self._left:
            return
        self._left -= 1
        try:
            self._shots |= await self._take(transcript.page, wanted)
        except (DeskhandError, OSError, ValueError) as error:
            # If the phone is gone or taken, the driver's next step finds that out.
            self._left = 0
            log.info("No screenshot of a photo: %s", type(error).__name__)

    async def file(self, chat: Chat, transcript: Transcript, first_new: int, stored: int) -> None:
        if not self._shots or chat.kind is ChatKind.GROUP:
            return
        news = [
            message
            for message in await self._ledger.recent(chat.id, stored)
            if message.fresh and (message.author, message.kind) == (Author.CONTACT, "image")
        ]
        for place, (bubble, jpeg) in sorted(self._shots.items()):
            alike = [m for m in news if same_words(m.time, bubble.time) and same_words(m.text, bubble.text)]
            if alike and place + transcript.prepended >= first_new:
                news.remove(alike[0])
                await self._ledger.database.run("INSERT INTO photos VALUES (?, ?)", [alike[0].id, jpeg])

    async def _take(self, page: Conversation, wanted: dict[int, Bubble]) -> dict[int, tuple[Bubble, bytes]]:
        """Only those that stood still and uncovered from before the screenshot until after it."""
        loan = self._app.loan
        before = await self._frame(checking_for_owner=False)
        try:
            screenshot = await loan.screenshot()
        except DeskhandError:
            # Not in a `finally`, where a failure of its own would swallow a cancellation.
            await loan.check_for_owner()
            raise
        after = await self._frame(checking_for_owner=True)
        clear = {
            place: bubble
            for place, bubble in wanted.items()
            if before.shows(page, bubble) and after.shows(page, bubble)
        }
        boxes = [bubble.bounds for bubble in clear.values()]
        jpegs = await asyncio.to_thread(_cut, screenshot, after.extent, boxes)
        return {place: (bubble, jpeg) for (place, bubble), jpeg in zip(clear.items(), jpegs, strict=True)}

    async def _frame(self, *, checking_for_owner: bool) -> Frame:
        xml = await self._app.dump(checking_for_owner=checking_for_owner)
        return frame_of(xml, self._app.ids, self._app.package)


def _is_whole_photo(bubble: Bubble) -> bool:
    return (bubble.kind, bubble.direction) == ("image", "in") and bubble.wholly_visible


def _cut(screenshot: str, extent: Bounds, boxes: Sequence[Bounds]) -> list[bytes]:
    from PIL import Image

    jpegs = []
    with Image.open(io.BytesIO(base64.b64decode(screenshot))) as screen:
        if screen.width != extent.right or screen.height < extent.bottom:
            raise ValueError("The screenshot is not to the scale of the dump")
        for box in boxes:
            encoded = io.BytesIO()
            screen.crop(box).convert("RGB").save(encoded, "JPEG", quality=_JPEG_QUALITY)
            jpegs.append(encoded.getvalue())
    return jpegs
