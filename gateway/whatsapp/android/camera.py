"""Cutting photos' bubbles out of a screenshot. No photo is ever opened."""

import asyncio
import base64
import io
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from agent.system.errors import DeskhandError
from gateway.phone.dump import Bounds, read_windows
from gateway.whatsapp.android.app import App
from gateway.whatsapp.android.pages import JoinedPages, same_words
from gateway.whatsapp.android.screens.chat import is_whole
from gateway.whatsapp.android.screens.ids import Ids
from gateway.whatsapp.android.screens.model import Bubble, ChatScreen, Screen
from gateway.whatsapp.android.screens.read import read_screen
from gateway.whatsapp.model import Author, Chat, ChatKind
from gateway.whatsapp.store.chats import Chats

log = logging.getLogger(__name__)

MAX_SCREENSHOTS = 8
_JPEG_QUALITY = 85


@dataclass(frozen=True)
class Frame:
    screen: Screen
    covers: tuple[Bounds, ...]
    """What other windows show: a notification, a chat head, the keyboard."""
    extent: Bounds

    def shows(self, page: ChatScreen, bubble: Bubble) -> bool:
        now = self.screen
        return (
            isinstance(now, ChatScreen)
            and same_words(now.title, page.title)
            and any(_is_same(bubble, each) for each in now.messages)
            and not any(_overlap(bubble.bounds, cover) for cover in self.covers)
        )


class BubbleCamera:
    """Takes the photos of one pass over the screen."""

    def __init__(self, app: App, chats: Chats) -> None:
        self._app = app
        self._chats = chats
        self._left = MAX_SCREENSHOTS
        self._reading: JoinedPages | None = None
        self._shots: dict[int, tuple[Bubble, bytes]] = {}
        """By index, counted from the first page that was read. Earlier pages have negative indexes."""

    async def shoot(self, pages: JoinedPages, first_new: int) -> None:
        """Take the new photos on the page that is showing. It touches nothing, and never fails."""
        if pages is not self._reading:
            self._reading, self._shots = pages, {}
        wanted = {
            index - pages.prepended: bubble
            for index, bubble in enumerate(pages.page.messages, pages.offset)
            if index >= first_new and _is_whole_photo(bubble)
            if index - pages.prepended not in self._shots
        }
        if not wanted or pages.group or not self._left:
            return
        self._left -= 1
        try:
            self._shots |= await self._take(pages.page, wanted)
        except (DeskhandError, OSError, ValueError) as error:
            # If the phone is gone or taken, the driver's next step finds that out.
            self._left = 0
            log.info("No screenshot of a photo: %s", type(error).__name__)

    async def store(self, chat: Chat, pages: JoinedPages, first_new: int, stored: int) -> None:
        """Keep the photos with the messages that were just stored."""
        if pages is not self._reading or not self._shots or chat.kind is ChatKind.GROUP:
            return
        news = [
            message
            for message in await self._chats.recent(chat.id, stored)
            if message.fresh and (message.author, message.kind) == (Author.CONTACT, "image")
        ]
        for place, (bubble, jpeg) in sorted(self._shots.items()):
            alike = [m for m in news if same_words(m.time, bubble.time) and same_words(m.text, bubble.text)]
            if alike and place + pages.prepended >= first_new:
                news.remove(alike[0])
                await self._chats.add_photo(alike[0].id, jpeg)

    async def _take(self, page: ChatScreen, wanted: dict[int, Bubble]) -> dict[int, tuple[Bubble, bytes]]:
        """Cut out the bubbles that stayed still and uncovered, both before and after the screenshot."""
        session = self._app.session
        before = await self._frame(checking_for_owner=False)
        try:
            screenshot = await session.screenshot()
        except DeskhandError:
            # Not in a `finally`, where a failure of its own would swallow a cancellation.
            await session.check_for_owner()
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
    return (bubble.kind, bubble.direction) == ("image", "in") and is_whole(bubble)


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


def frame_of(xml: str, ids: Ids, package: str) -> Frame:
    """Raises UnreadableDump."""
    windows = read_windows(xml, {})
    chat = next((each for each in windows if each.package == package and each.part().has(ids.title)), None)
    # Many windows are transparent and fill the screen, so only their texts and buttons count as covers.
    covers = tuple(
        node.bounds
        for window in windows
        if window is not chat
        for node in window.part().nodes
        if node.text or node.description or node.flag("clickable")
    )
    extent = Bounds(0, 0, *(max(window.bounds[edge] for window in windows) for edge in (2, 3)))
    return Frame(read_screen(xml, ids, package=package), covers, extent)


def _is_same(one: Bubble, other: Bubble) -> bool:
    placed = (one.kind, one.bounds, one.time) == (other.kind, other.bounds, other.time)
    return placed and same_words(one.text, other.text)


def _overlap(one: Bounds, other: Bounds) -> bool:
    across = one.left < other.right and other.left < one.right
    return across and one.top < other.bottom and other.top < one.bottom
