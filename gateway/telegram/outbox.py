"""The queue of notices for Telegram. Each is kept until it is delivered. This module uses no network."""

import asyncio
import base64
import hashlib
import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, Protocol

from agent.store.database import Database, Row
from agent.store.retention import retention_now
from agent.system.clock import DAY, Clock
from gateway.owner.notices import Bold, Command, Notice, Press, Reply, Responder, Span, Topic

Piece = tuple[Literal["plain", "bold", "code", "markdown", "photo"], str]
Keyboard = Sequence[Sequence[tuple[str, str]]]
"""Rows of each button's label and data."""

KEPT_SECONDS = 90 * DAY
"""How long a delivered notice is remembered, for replies to it. One with open buttons stays."""


@dataclass(frozen=True)
class Due:
    id: int
    guest: int | None
    """A guest or a member of staff. None is the owner."""
    pieces: Sequence[Piece]
    keyboard: Keyboard
    file: Path | None
    quiet: bool
    version: str
    photo: bytes | None = None


@dataclass(frozen=True)
class Target:
    """The topic and the action that a button stands for."""

    topic: Topic
    action: str
    outdated: bool
    """The notice has changed since the owner saw this button."""


class Staff(Protocol):
    """All that the bot can do for staff."""

    def commands(self, user: int) -> dict[str, Command]: ...

    async def respond(self, user: int, response: Press | Reply) -> str | None: ...

    async def may_be_shown(self, user: int, about: Sequence[str]) -> bool:
        """Whether the chats of a notice are still shared with them."""

    async def applied(self, user: int, name: str, username: str) -> None:
        """Someone has opened a staff invitation."""


def fingerprint(content: object) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:24]


class TelegramOutbox:
    def __init__(self, database: Database, clock: Clock) -> None:
        self.responders: dict[str, Responder] = {}
        self.staff: Staff | None = None
        self.for_owner = asyncio.Event()
        self.for_guests = asyncio.Event()
        self.sending = asyncio.Lock()
        """This lock is held from sending a message until its id is stored.

        A quick reply must wait for that id.
        """
        self._database = database
        self._clock = clock
        self._settled = asyncio.Event()

    def on_response(self, kind: str, responder: Responder) -> None:
        self.responders[kind] = responder

    async def post(self, notice: Notice, *, guest: int | None = None, markdown: str | None = None) -> None:
        """Queue a notice. `markdown` is a model's answer, which goes before the spans."""
        pieces = [_piece(span) for span in notice.spans]
        if markdown is not None:
            pieces.insert(0, ("markdown", markdown))
        if notice.photo:
            pieces.append(("photo", base64.b64encode(notice.photo).decode()))
        async with self._database.transaction():
            added = await self._database.one(
                "INSERT INTO telegram_notices (key, guest, file, quiet, is_answer, has_buttons, version)"
                " VALUES (?, ?, ?, ?, ?, 0, '') ON CONFLICT (key) DO NOTHING RETURNING id",
                [notice.key, guest, notice.file and str(notice.file), notice.quiet, markdown is not None],
            )
            if added:
                await self._write(added["id"], pieces, notice)

    async def revise(self, key: str, notice: Notice, *, guest: int | None = None) -> None:
        """Change a notice, or post it if its key is new.

        It keeps its file, and its topic if none is given.
        """
        async with self._database.transaction():
            row = await self._database.one("SELECT id, version FROM telegram_notices WHERE key = ?", [key])
            pieces = [_piece(span) for span in notice.spans]
            if row is None:
                await self.post(replace(notice, key=key), guest=guest)
            elif row["version"] != fingerprint((pieces, notice.buttons)):
                await self._write(row["id"], pieces, notice)

    async def has(self, key: str, *, with_buttons: bool = False) -> bool:
        query = "SELECT 1 FROM telegram_notices WHERE key = ? AND has_buttons >= ?"
        return await self._database.one(query, [key, with_buttons]) is not None

    async def withdraw(self, key: str, sign: str) -> None:
        """Leave only a sign in a notice's place. Its key can then be posted again."""
        if row := await self._database.one("SELECT id FROM telegram_notices WHERE key = ?", [key]):
            await self._withdraw(row["id"], sign)

    async def withdraw_unshared(self) -> None:
        """Take back what staff may no longer see, if it is still queued or has buttons."""
        for row in await self._database.all(
            "SELECT id FROM telegram_notices WHERE about IS NOT NULL AND (has_buttons OR body IS NOT NULL)"
        ):
            await self.withdraw_if_unshared(row["id"])

    async def withdraw_if_unshared(self, notice_id: int) -> bool:
        row = await self._database.one(
            "SELECT guest, about FROM telegram_notices WHERE id = ? AND about IS NOT NULL", [notice_id]
        )
        if not row or (self.staff and await self.staff.may_be_shown(row["guest"], json.loads(row["about"]))):
            return False
        await self._withdraw(notice_id, "🔒")
        return True

    async def _withdraw(self, notice_id: int, sign: str) -> None:
        async with self._database.transaction():
            await self._write(notice_id, [("plain", sign)], Notice(()))
            await self._database.run(
                "UPDATE telegram_notices SET key = NULL, delivered_at = ?2, body = iif("
                " EXISTS (SELECT 1 FROM telegram_messages WHERE notice = ?1), body, NULL) WHERE id = ?1",
                [notice_id, self._clock.now()],
            )
        self._settled.set()

    async def _write(self, notice_id: int, pieces: list[Piece], notice: Notice) -> None:
        version = fingerprint((pieces, notice.buttons))
        # An action may be longer than the 64 bytes that a button can carry, so the button carries a short
        # reference to it.
        rows = [[(button, secrets.token_urlsafe(12)) for button in row] for row in notice.buttons if row]
        await self._database.run_many(
            "INSERT INTO telegram_buttons VALUES (?, ?, ?, ?)",
            [(data, notice_id, version, button.action) for row in rows for button, data in row],
        )
        body = json.dumps([pieces, [[(button.label, data) for button, data in row] for row in rows]])
        now, about = self._clock.now(), json.dumps(notice.about) if notice.about else None
        kind, topic = (notice.topic.kind, notice.topic.id) if notice.topic else (None, None)
        await self._database.run(
            "UPDATE telegram_notices SET body = ?, version = ?, has_buttons = ?, outside = ?,"
            " queued_at = iif(body IS NULL, ?, queued_at),"
            " topic_kind = coalesce(?, topic_kind), topic_id = coalesce(?, topic_id),"
            " about = iif(guest IS NULL, NULL, ?) WHERE id = ?",
            [body, version, bool(rows), notice.outside_text, now, kind, topic, about, notice_id],
        )
        self.wake()

    def wake(self) -> None:
        self.for_owner.set()
        self.for_guests.set()

    async def next_due(self, *, guests: bool) -> Due | None:
        row = await self._database.one(
            "SELECT * FROM telegram_notices WHERE body IS NOT NULL AND (guest IS NOT NULL) = ?"
            " ORDER BY id LIMIT 1",
            [guests],
        )
        if row is None:
            return None
        pieces, keyboard = json.loads(row["body"])
        file = Path(row["file"]) if row["file"] else None
        photo = base64.b64decode(pieces.pop()[1]) if pieces and pieces[-1][0] == "photo" else None
        return Due(row["id"], row["guest"], pieces, keyboard, file, bool(row["quiet"]), row["version"], photo)

    async def settle(self, due: Due) -> None:
        """Remove the notice from the queue, unless it was revised while it was being sent."""
        await self._database.retry_while_disk_full(partial(self._settle, due))

    async def _settle(self, due: Due) -> None:
        now = self._clock.now()
        async with self._database.transaction():
            await self._database.run(
                "UPDATE telegram_notices SET body = NULL, delivered_at = ? WHERE id = ? AND version = ?",
                [now, due.id, due.version],
            )
            await self._database.run(
                "DELETE FROM telegram_notices WHERE delivered_at < ? AND body IS NULL AND NOT has_buttons",
                [await retention_now(self._database, self._clock) - KEPT_SECONDS],
            )
        self._settled.set()

    async def queued(self) -> int:
        rows = await self._database.all("SELECT count(*) FROM telegram_notices WHERE body IS NOT NULL")
        return int(rows[0][0])

    async def flushed(self) -> None:
        """Wait until nothing is queued."""
        while await self.queued():
            await self._settled.wait()
            self._settled.clear()

    async def messages_of(self, due: Due, bot: int, chat: int) -> dict[int, tuple[int, str]]:
        """For each part that has gone out, its message's id and a fingerprint of what it shows."""
        rows = await self._database.all(
            "SELECT part, id, shows FROM telegram_messages WHERE notice = ? AND bot = ? AND chat = ?",
            [due.id, bot, chat],
        )
        return {row["part"]: (row["id"], row["shows"]) for row in rows}

    async def record_message(
        self, due: Due, bot: int, chat: int, part: int, message: int, shows: str
    ) -> None:
        # Without this record, the message would be sent again and again while the disk stays full.
        sql = "REPLACE INTO telegram_messages VALUES (?, ?, ?, ?, ?, ?)"
        await self._database.retry_while_disk_full(
            partial(self._database.run, sql, [bot, chat, message, due.id, part, shows])
        )

    async def forget_message(self, bot: int, chat: int, message: int) -> None:
        await self._database.run(
            "DELETE FROM telegram_messages WHERE bot = ? AND chat = ? AND id = ?", [bot, chat, message]
        )

    async def topic_of(self, bot: int, chat: int, message: int, *, guest: int | None = None) -> Topic | None:
        row = await self._notice_in(bot, chat, message)
        if not (row and row["topic_kind"] and row["guest"] == guest):
            return None
        return Topic(row["topic_kind"], row["topic_id"])

    async def holds_outside_text(self, bot: int, chat: int, message: int | None) -> bool:
        """Whether the message may hold someone else's words. For an unknown message, assume that it does."""
        row = await self._notice_in(bot, chat, message)
        return row is None or bool(row["outside"])

    async def _notice_in(self, bot: int, chat: int, message: int | None) -> Row | None:
        async with self.sending:
            return await self._database.one(
                "SELECT topic_kind, topic_id, outside, guest FROM telegram_messages m JOIN telegram_notices n"
                " ON n.id = m.notice WHERE bot = ? AND chat = ? AND m.id = ?",
                [bot, chat, message],
            )

    async def target_of(self, button: str, *, guest: int | None = None) -> Target | None:
        """A button works only for the person whose notice it is on."""
        row = await self._database.one(
            "SELECT topic_kind, topic_id, action, has_buttons AND b.version != n.version"
            " FROM telegram_buttons b JOIN telegram_notices n ON n.id = b.notice"
            " WHERE data = ? AND topic_kind IS NOT NULL AND guest IS ?",
            [button, guest],
        )
        return Target(Topic(row[0], row[1]), row[2], bool(row[3])) if row else None

    async def buttons_came_last(self) -> bool:
        """Whether the owner has open buttons that are newer than the assistant's latest answer."""
        row = await self._database.one(
            "SELECT has_buttons FROM telegram_notices WHERE guest IS NULL AND (has_buttons OR is_answer)"
            " ORDER BY id DESC LIMIT 1"
        )
        return bool(row and row["has_buttons"])


def _piece(span: Span) -> Piece:
    if isinstance(span, str):
        return "plain", span
    return "bold" if isinstance(span, Bold) else "code", span.text
