"""The virtual phone's notifications as KDE Connect forwards them, and what a reply to one does."""

import asyncio
import base64
import hashlib
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from gateway.simulator import words
from gateway.simulator.android.notifications import ICONS, number_behind
from gateway.simulator.chats import NOTIFICATION_KEEPS, AppChat, AppMessage, InstalledWhatsApp
from gateway.simulator.phone import VirtualPhone

LONGEST_TEXT = 1024
ICON_PORTS, ICON_SECONDS = 25, 10
UNKNOWN_SENDER = {"en": "Unknown sender", "es": "Remitente desconocido", "pt": "Remetente desconhecido"}
HIDDEN = {
    "en": "Sensitive notification content hidden",
    "es": "Contenido sensible de la notificación oculto",
    "pt": "Conteúdo sensível da notificação oculto",
}
_ONE_TIME_CODE = re.compile(r"(?is)(?=.*\b(code|código|otp|pin)\b).*\b\d{3}-?\d{1,5}\b")
_MESSAGES, _MISSED_CALL = 1, 7

Body = dict[str, Any]


@dataclass
class Habits:
    """The ways in which phones and app versions differ. A test may change them at any time."""

    old_app: bool = False
    """Before 1.35.8 there is no `conversation` and no `groupName`."""
    reposts_reply: bool = True
    """Without it, WhatsApp takes a reply and its notification does not change."""
    labels_reply: bool = False
    """Our reply comes back from "You". Without it, the reply has no sender."""
    owner_as_title: bool = False
    """After a reply, the title is the owner's own label."""
    reply_clears_badge: bool = True
    reposts_others: bool = True
    """A new message posts every other unread chat again."""
    hides_codes: bool = True
    offers_icons: bool = True
    loses_replies: bool = False
    """A reply uses up its handle and never reaches WhatsApp."""


class Shade:
    def __init__(self, phone: VirtualPhone, habits: Habits, send: Callable[[Body, Body], None]) -> None:
        """`send` takes a notification's body, and the fields that go beside the body."""
        self._phone = phone
        self._habits = habits
        self._send = send
        self._handles: dict[str, tuple[InstalledWhatsApp, AppChat]] = {}
        self._showing: dict[str, AppChat] = {}
        self._changed: dict[AppChat, InstalledWhatsApp] = {}
        self._icons_sent: set[str] = set()
        self._ports_free_at: list[float] = []
        for app in phone.apps.values():
            app.on_notification.append(partial(self._notified, app))
            app.on_read.append(partial(self._note_change, app))

    def link_lost(self) -> None:
        self._handles.clear()
        self._icons_sent.clear()

    def list_all(self) -> None:
        for place, other in enumerate(self._phone.other_notifications):
            self._post(self._other(place, *other), silent=True)
        for app in self._phone.apps.values():
            for chat in app.chats:
                if chat.notified:
                    self._post_chat(app, chat, silent=True)

    def post_other(self, package: str, title: str, text: str, *, user: int = 0) -> None:
        """Another app's notification, or one of another Android user, such as a cloned WhatsApp's."""
        self._post(
            self._other(len(self._phone.other_notifications), package, title, text, user), silent=False
        )
        if user == 0:
            self._phone.other_notifications.append((package, title, text))

    def dismiss(self, chat: AppChat | str, package: str | None = None) -> None:
        """The owner swipes the notification away. The badge and the handles stay."""
        app = self._phone.apps[package] if package else self._phone.whatsapp
        chat = app.chat(chat)
        chat.notified.clear()
        self._note_change(app, chat)

    def reply(self, handle: str, text: str) -> None:
        app, chat = self._handles.pop(handle, (None, None))
        if app is None or chat is None or not text.strip() or self._habits.loses_replies:
            return
        draft, chat.draft = chat.draft, text
        app.send_draft(chat, "pending" if self._phone.faults.stuck_pending else "delivered")
        chat.draft = draft
        if self._habits.reply_clears_badge:
            chat.unread, chat.marked_unread = 0, False
        if self._habits.reposts_reply:
            chat.notified = [*chat.notified, chat.messages[-1]][-NOTIFICATION_KEEPS:]
            self._note_change(app, chat)

    def _notified(self, app: InstalledWhatsApp, chat: AppChat, _: AppMessage) -> None:
        self._note_change(app, chat)
        for other in app.chats if self._habits.reposts_others else ():
            if other.notified and other.unread:
                self._note_change(app, other)

    def _note_change(self, app: InstalledWhatsApp, chat: AppChat) -> None:
        """Changes that come together are posted as one."""
        if not self._changed:
            asyncio.get_running_loop().call_soon(self._post_changes)
        self._changed[chat] = app

    def _post_changes(self) -> None:
        changed, self._changed = self._changed, {}
        for chat, app in changed.items():
            self._post_chat(app, chat, silent=False)

    def _post_chat(self, app: InstalledWhatsApp, chat: AppChat, *, silent: bool) -> None:
        calls = [each for each in chat.notified if each.kind == "missed_call"]
        messages = [each for each in chat.notified if each.kind != "missed_call"]
        is_by_number = chat.jid.endswith("@lid") and self._phone.faults.tags_by_number
        jid = number_behind(chat.jid) if is_by_number else chat.jid
        tag = base64.encodebytes(hashlib.sha256(jid.encode()).digest()).decode()
        for number, shown in ((_MESSAGES, messages), (_MISSED_CALL, calls)):
            key = f"0|{app.package}|{number}|{tag}|10290"
            if not shown:
                if self._showing.pop(key, None):
                    self._icons_sent.discard(key)
                    self._send({"id": key, "isCancel": True}, {})
                continue
            self._showing[key] = chat
            self._handles[handle := str(uuid.uuid4())] = app, chat
            body: Body = {"id": key, "appName": app.name, "requestReplyId": handle}
            body["time"] = str(int(shown[-1].at * 1000))
            if number == _MESSAGES:
                body |= self._conversation(app, chat, shown)
            else:
                body |= {"title": app.summary(shown[-1]), "text": chat.title}
            self._post(body, silent=silent)

    def _conversation(self, app: InstalledWhatsApp, chat: AppChat, messages: list[AppMessage]) -> Body:
        you = words.YOU(app.language)
        own = you if self._habits.labels_reply else UNKNOWN_SENDER[app.language]
        entries = [
            {
                "sender": own if each.direction == "out" else each.sender or chat.title,
                "content": self._shown_text(app, each),
            }
            for each in messages
        ]
        is_answered = messages[-1].direction == "out"
        body: Body = {"title": you if is_answered and self._habits.owner_as_title else chat.title}
        lines = [
            f"{each['sender']}: {each['content']}" if chat.group else each["content"] for each in entries
        ]
        if self._habits.old_app:
            return body | {"text": "\n".join(lines)}
        if chat.group:
            count = f" ({words.MESSAGE_COUNT(app.language, count=chat.unread)})" if chat.unread > 1 else ""
            body["groupName"] = chat.title + count
        return body | {"text": lines[-1], "conversation": entries}

    def _shown_text(self, app: InstalledWhatsApp, message: AppMessage) -> str:
        text = ICONS.get(message.kind, "") + app.summary(message)
        # Java counts UTF-16 units, and writes half of a cut emoji as a question mark.
        cut = text.encode("utf-16-le", "replace")[: 2 * LONGEST_TEXT].decode("utf-16-le", "surrogatepass")
        if self._habits.hides_codes and message.direction == "in" and _ONE_TIME_CODE.match(cut):
            return HIDDEN[app.language]
        return cut.encode(errors="replace").decode()

    def _other(self, place: int, package: str, title: str, text: str, user: int = 0) -> Body:
        key = f"{user}|{package}|1|n{place}|{user * 100_000 + 10_111}"
        time = str(int(self._phone.clock.now() * 1000))
        return {"id": key, "appName": package, "title": title, "text": text, "time": time}

    def _post(self, body: Body, *, silent: bool) -> None:
        body |= {"ticker": f"{body['title']}: {body['text']}", "isClearable": True, "silent": silent}
        beside: Body = {}
        if self._habits.offers_icons and body["id"] not in self._icons_sent:
            # Nothing listens on the icon's port. What matters is that the ports run out.
            self._icons_sent.add(body["id"])
            now = self._phone.clock.now()
            self._ports_free_at = [each for each in self._ports_free_at if each > now]
            if len(self._ports_free_at) >= ICON_PORTS:
                return
            beside = {"payloadSize": 2048, "payloadTransferInfo": {"port": 1739 + len(self._ports_free_at)}}
            body["payloadHash"] = hashlib.sha256(body["id"].encode()).hexdigest()[:32]
            self._ports_free_at.append(now + ICON_SECONDS)
        self._send(body, beside)
