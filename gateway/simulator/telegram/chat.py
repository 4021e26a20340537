"""One person's chat with the bot: what it shows, and what they can do in it."""

import asyncio
import itertools
import mimetypes
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from agent.system.clock import Clock
from gateway.simulator.telegram.limits import ChatRateLimit, Json

BOT = {"id": 7000000001, "is_bot": True, "first_name": "Deskhand", "username": "deskhand_demo_bot"}
WAIT_SECONDS = 30


@dataclass(frozen=True)
class BotFile:
    kind: str
    name: str
    content: bytes = field(repr=False)
    id: str = field(default_factory=lambda: uuid.uuid4().hex, repr=False)

    def as_json(self) -> Json:
        ids = {"file_id": self.id, "file_unique_id": self.id[:12], "file_size": len(self.content)}
        if self.kind == "photo":
            thumbnail = {"file_id": "thumbnail", "file_unique_id": "thumbnail", "width": 90, "height": 60}
            return {"photo": [thumbnail, ids | {"width": 1280, "height": 853}]}
        if self.kind == "document":
            return {
                "document": ids | {"file_name": self.name, "mime_type": mimetypes.guess_type(self.name)[0]}
            }
        return {self.kind: ids | {"duration": 3, "mime_type": "audio/ogg"}}


@dataclass(eq=False)
class BotMessage:
    """A message in its current state."""

    id: int
    date: float
    from_bot: bool
    text: str
    entities: list[Json] = field(default_factory=list)
    keyboard: list[list[Json]] = field(default_factory=list)
    file: BotFile | None = None
    quiet: bool = False
    previews: bool = False
    forwarded: bool = False
    edits: int = 0

    @property
    def buttons(self) -> list[str]:
        return [button["text"] for row in self.keyboard for button in row]

    def styled(self, style: str) -> list[str]:
        """The pieces of the text that have this style."""
        encoded = self.text.encode("utf-16-le")
        return [
            encoded[2 * entity["offset"] :][: 2 * entity["length"]].decode("utf-16-le")
            for entity in self.entities
            if entity["type"] == style
        ]


@dataclass
class Pressed:
    date: float
    toast: str | None = None


class BotState:
    """What all the chats share: the bot's queue of updates, and a way to wait for any change."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.updates: list[Json] = []
        self.files: dict[str, BotFile] = {}
        self.presses: dict[str, Pressed] = {}
        self.message_ids = itertools.count(1)
        self._update_ids = itertools.count(500_000)
        self._changed = asyncio.Event()

    def push(self, kind: str, content: Json) -> None:
        self.updates.append({"update_id": next(self._update_ids), kind: content})
        self.announce()

    def announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def until(self, condition: Callable[[], object], seconds: float = WAIT_SECONDS) -> None:
        """In real time, whatever the clock: a socket is waiting at the other end."""
        async with asyncio.timeout(seconds):
            while not condition():
                await self._changed.wait()


class BotChat:
    def __init__(self, traffic: BotState, user_id: int, name: str, group_id: int | None = None) -> None:
        self.id = group_id or user_id
        self.messages: list[BotMessage] = []
        self.blocked = False
        self.typing = 0
        """How often the bot has said that it is typing."""
        self.allowance = ChatRateLimit(traffic.clock)
        self._traffic = traffic
        self._user = {"id": user_id, "is_bot": False, "first_name": name}
        self._chat = {"id": self.id, "type": "group" if group_id else "private"}
        self._returned: set[int] = set()

    @property
    def received(self) -> list[BotMessage]:
        return [message for message in self.messages if message.from_bot]

    async def wait_for(
        self, wanted: str | Callable[[BotMessage], object] = "", seconds: float = WAIT_SECONDS
    ) -> BotMessage:
        """The bot's first message that contains the text or passes the test. Each is returned once."""

        def first() -> BotMessage | None:
            fresh = (message for message in self.received if message.id not in self._returned)
            return next((m for m in fresh if (wanted(m) if callable(wanted) else wanted in m.text)), None)

        try:
            await self._traffic.until(first, seconds)
        except TimeoutError:
            texts = [message.text for message in self.received]
            raise TimeoutError(f"No new message matches {wanted!r} among {texts}") from None
        found = first()
        assert found
        self._returned.add(found.id)
        return found

    def write(self, text: str, *, reply_to: BotMessage | None = None, forwarded: bool = False) -> BotMessage:
        return self.send(text, None, reply_to=reply_to, forwarded=forwarded)

    def send_photo(self, content: bytes, caption: str = "", **details: Any) -> BotMessage:
        return self.send(caption, BotFile("photo", "photo.jpg", content), **details)

    def send_document(self, name: str, content: bytes, caption: str = "", **details: Any) -> BotMessage:
        return self.send(caption, BotFile("document", name, content), **details)

    def send_voice(self, content: bytes, **details: Any) -> BotMessage:
        return self.send("", BotFile("voice", "voice.oga", content), **details)

    def send(
        self,
        text: str,
        file: BotFile | None,
        *,
        reply_to: BotMessage | None = None,
        forwarded: bool = False,
        **fields: Any,
    ) -> BotMessage:
        """Send any message. `fields` are further keys of the Bot API's Message, such as media_group_id."""
        message = self.add(from_bot=False, text=text, file=file, forwarded=forwarded)
        if reply_to:
            fields["reply_to_message"] = self.as_json(reply_to)
        self._traffic.push("message", self.as_json(message) | fields)
        return message

    def edit(self, message: BotMessage, text: str, **fields: Any) -> None:
        message.text = text
        edit_date = int(self._traffic.clock.now())
        self._traffic.push("edited_message", self.as_json(message) | {"edit_date": edit_date} | fields)

    def tap(self, message: BotMessage, label: str) -> Pressed:
        """Press a button without waiting for the bot. For an old button, pass a copy of its message."""
        data = {button["text"]: button["callback_data"] for row in message.keyboard for button in row}[label]
        press_id = uuid.uuid4().hex
        self._traffic.presses[press_id] = pressed = Pressed(self._traffic.clock.now())
        press = {"id": press_id, "from": self._user, "chat_instance": str(self.id), "data": data}
        self._traffic.push("callback_query", press | {"message": self.as_json(message)})
        return pressed

    async def press(self, message: BotMessage, label: str) -> str:
        """Press a button, and return the toast that the bot answers with."""
        pressed = self.tap(message, label)
        await self._traffic.until(lambda: pressed.toast is not None)
        return pressed.toast or ""

    def add(self, **fields: Any) -> BotMessage:
        message = BotMessage(next(self._traffic.message_ids), self._traffic.clock.now(), **fields)
        self.messages.append(message)
        if message.file:
            self._traffic.files[message.file.id] = message.file
        return message

    def as_json(self, message: BotMessage) -> Json:
        date = int(message.date)
        sender = BOT if message.from_bot else self._user
        data: Json = {"message_id": message.id, "date": date, "chat": self._chat, "from": sender}
        if message.text:
            data["caption" if message.file else "text"] = message.text
        if message.file:
            data |= message.file.as_json()
        if message.keyboard:
            data["reply_markup"] = {"inline_keyboard": message.keyboard}
        if message.forwarded:
            data["forward_origin"] = {"type": "hidden_user", "date": date, "sender_user_name": "Someone"}
        return data
