"""WhatsApp's own record: chats, messages, badges and notifications. It knows nothing of screens."""

import itertools
import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Literal

from agent.language import Language
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from gateway.simulator import words
from gateway.simulator.silence import silent_voice_note
from gateway.simulator.storage import PhoneStorage

WHATSAPP = "com.whatsapp"
BUSINESS = "com.whatsapp.w4b"
NOTIFICATION_KEEPS = 7
NAMED_BY_TEXT = ("photo", "document", "location", "contact", "poll", "event")

Kind = Literal[
    "text",
    "photo",
    "voice",
    "document",
    "sticker",
    "view_once",
    "missed_call",
    "deleted",
    "notice",
    "location",
    "contact",
    "poll",
    "event",
]
Status = Literal["pending", "sent", "delivered", "read"]
Blocker = Literal["too_old", "backup", "birthday", "verify", "eula", "app_lock"]


@dataclass(eq=False)
class AppMessage:
    direction: Literal["in", "out"]
    text: str
    at: float
    kind: Kind = "text"
    sender: str | None = None
    status: Status = "delivered"
    quote: str | None = None
    reaction: str | None = None
    seconds: int = 0
    edited: bool = False
    forwarded: bool = False
    details: Sequence[str] = ()
    """A poll's options, or the lines under the name of a place or an event."""
    caption: str = ""
    """A document's. Its `text` is the file's name."""


@dataclass(eq=False)
class AppChat:
    title: str
    jid: str
    group: bool = False
    pinned: bool = False
    muted: bool = False
    archived: bool = False
    read_only: bool = False
    disappearing: bool = False
    """Disappearing messages are on."""
    marked_unread: bool = False
    unread: int = 0
    draft: str = ""
    messages: list[AppMessage] = field(default_factory=list)
    notified: list[AppMessage] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)
    reacted_to: AppMessage | None = None
    """Set while a reaction is the latest thing that happened in the chat."""
    recency: tuple[float, int] = (0, 0)

    @property
    def number(self) -> str | None:
        user, _, server = self.jid.partition("@")
        return user if server == "s.whatsapp.net" else None


@dataclass(frozen=True)
class AppDialog:
    title: str
    message: str
    buttons: tuple[str, ...] = ("OK",)


class InstalledWhatsApp:
    def __init__(
        self, package: str, clock: Clock, language: Language, zone: tzinfo, storage: PhoneStorage
    ) -> None:
        self.package = package
        self.name = "WhatsApp Business" if package == BUSINESS else "WhatsApp"
        self.version = "2.26.36.74"
        self.language = language
        self.chats: list[AppChat] = []
        self.sent: list[tuple[str, str]] = []
        self.sent_files: list[tuple[str, str, bytes, str]] = []
        """The chat's title, the file's name, its bytes and its caption."""
        self.opened: list[AppChat] = []
        self.blocker: Blocker | None = None
        self.dialog: AppDialog | None = None
        self.restricted = False
        self.on_notification: list[Callable[[AppChat, AppMessage], object]] = []
        self.on_read: list[Callable[[AppChat], object]] = []
        self.in_foreground = False
        self.open_chat: AppChat | None = None
        self._clock = clock
        self._zone = zone
        self._storage = storage
        self._events = itertools.count(1)
        self._voice_notes = itertools.count()

    def add_chat(
        self,
        title: str,
        *,
        jid: str | None = None,
        group: bool = False,
        pinned: bool = False,
        muted: bool = False,
        archived: bool = False,
        read_only: bool = False,
        disappearing: bool = False,
    ) -> AppChat:
        """A new chat, even if another has this title. It joins the list with its first message."""
        serial = len(self.chats) + 1
        digits = "".join(filter(str.isdigit, title)) if title.startswith("+") else f"1555010{serial:04}"
        jid = jid or (f"120363{serial:012}@g.us" if group else f"{digits}@s.whatsapp.net")
        self.chats.append(AppChat(title, jid, group, pinned, muted, archived, read_only, disappearing))
        return self.chats[-1]

    def chat(self, chat: AppChat | str, *, group: bool = False) -> AppChat:
        """The first chat with this title, made if there is none."""
        if isinstance(chat, AppChat):
            return chat
        return next((known for known in self.chats if known.title == chat), None) or self.add_chat(
            chat, group=group
        )

    def listed(self, *, archived: bool = False) -> list[AppChat]:
        chats = (chat for chat in self.chats if chat.archived == archived and (chat.messages or chat.pinned))
        return sorted(chats, key=lambda chat: (chat.pinned, chat.recency), reverse=True)

    def receive(
        self,
        chat: AppChat | str,
        text: str = "",
        *,
        kind: Kind = "text",
        sender: str | None = None,
        quote: str | None = None,
        forwarded: bool = False,
        details: Sequence[str] = (),
        seconds: int = 0,
        audio: bytes | None = None,
        ago: float = 0,
        notify: bool = True,
        read: bool = False,
        disappearing: bool = False,
    ) -> AppMessage:
        chat = self.chat(chat, group=sender is not None)
        chat.disappearing |= disappearing
        sender = (sender or "Member") if chat.group else None
        message = AppMessage("in", text, self._clock.now() - ago, kind, sender, quote=quote, seconds=seconds)
        message.forwarded, message.details = forwarded, details
        self._append(chat, message)
        if kind == "voice":
            self._save_voice_note(message, audio or silent_voice_note(seconds))
        if read or kind == "notice" or (chat is self.open_chat and not self.blocker):
            return message
        chat.unread += 1
        if notify:
            self._notify(chat, message)
        return message

    def react(self, chat: AppChat | str, emoji: str) -> None:
        """The contact reacts to the last message: the row changes and a notification comes, but no badge."""
        chat = self.chat(chat)
        chat.reacted_to = chat.messages[-1]
        chat.reacted_to.reaction = emoji
        chat.recency = (self._clock.now(), next(self._events))
        text = words.REACTED(self.language, emoji=emoji, text=self.summary(chat.reacted_to))
        self._notify(chat, AppMessage("in", text, self._clock.now()))

    def edit(self, chat: AppChat | str, old: AppMessage | str, text: str) -> AppMessage:
        """Give the newest message with the old words new ones. An empty text deletes it for everyone.

        The bubble keeps its place and time, and the row keeps its place, time and badge.
        A notification that still shows the message is updated, but no new one comes.
        """
        chat = self._existing(chat)
        message = next((each for each in reversed(chat.messages) if old in (each, each.text)), None)
        if message is None or message.kind in ("deleted", "notice", "missed_call"):
            raise DeskhandError(f"old: {chat.title} has no such message")
        if text and not (message.text and message.kind in ("text", "photo")):
            raise DeskhandError("text: only a text or a photo's caption can be edited")
        message.text, message.edited = text, bool(text)
        if not text:
            message.kind, message.quote, message.reaction = "deleted", None, None
            message.forwarded, message.details = False, ()
            chat.reacted_to = None if chat.reacted_to is message else chat.reacted_to
        if message in chat.notified:
            for listener in self.on_notification:
                listener(chat, message)
        return message

    def rename(self, chat: AppChat | str, title: str) -> AppChat:
        """A contact or group gets another name, or a number is saved as a contact. The jid stays."""
        chat = self._existing(chat)
        chat.title = title
        if chat.group:
            self.receive(chat, words.GROUP_RENAMED(self.language, title=title), kind="notice")
        return chat

    def owner_writes(self, chat: AppChat | str, text: str, *, ago: float = 0) -> AppMessage:
        chat = self.chat(chat)
        self.mark_read(chat)
        return self._append(chat, AppMessage("out", text, self._clock.now() - ago))

    def send_draft(self, chat: AppChat, status: Status) -> None:
        text, chat.draft = chat.draft.strip(), ""
        self._append(chat, AppMessage("out", text, self._clock.now(), status=status))
        chat.sent.append(text)
        self.sent.append((chat.title, text))

    def send_file(self, chat: AppChat, path: str, media_type: str, caption: str, status: Status) -> None:
        if not (file := self._storage.file(path)):
            return
        name, now = posixpath.basename(path), self._clock.now()
        if media_type.startswith("image/"):
            self._append(chat, AppMessage("out", caption, now, "photo", status=status))
        else:
            self._append(chat, AppMessage("out", name, now, "document", status=status, caption=caption))
        self.sent_files.append((chat.title, name, file.data, caption))

    def mark_read(self, chat: AppChat) -> None:
        chat.unread = 0
        chat.marked_unread = False
        chat.notified.clear()
        for listener in self.on_read:
            listener(chat)

    def summary(self, message: AppMessage) -> str:
        """A message in one phrase, as previews and notifications give it."""
        if message.kind == "voice":
            return f"{words.KINDS['voice'](self.language)} ({words.duration(message.seconds)})"
        if message.kind in ("text", "notice") or (message.text and message.kind in NAMED_BY_TEXT):
            return message.text
        if message.kind == "deleted" and message.direction == "out":
            return words.YOU_DELETED(self.language)
        return words.KINDS[message.kind](self.language)

    def moment(self, at: float | None = None) -> datetime:
        return datetime.fromtimestamp(self._clock.now() if at is None else at, self._zone)

    def _existing(self, chat: AppChat | str) -> AppChat:
        found = next((known for known in self.chats if chat in (known, known.title)), None)
        if found is None:
            raise DeskhandError(f"chat: no chat is called {chat}")
        return found

    def _append(self, chat: AppChat, message: AppMessage) -> AppMessage:
        chat.messages.append(message)
        chat.reacted_to = None
        chat.recency = (message.at, next(self._events))
        return message

    def _notify(self, chat: AppChat, message: AppMessage) -> None:
        if chat.muted or chat.archived or self.in_foreground:
            return
        chat.notified = [*chat.notified, message][-NOTIFICATION_KEEPS:]
        for listener in self.on_notification:
            listener(chat, message)

    def _save_voice_note(self, message: AppMessage, audio: bytes) -> None:
        moment = self.moment(message.at)
        folder = (
            f"/sdcard/Android/media/{self.package}/{self.name}/Media/{self.name} Voice Notes/{moment:%G%V}"
        )
        name = f"PTT-{moment:%Y%m%d}-WA{next(self._voice_notes):04}.opus"
        self._storage.write(f"{folder}/{name}", audio, message.at)
