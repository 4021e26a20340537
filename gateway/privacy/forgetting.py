"""Removing one chat's words from every place that keeps them."""

import json
import re
from datetime import UTC
from itertools import groupby
from pathlib import Path

from agent.store.database import Database
from agent.system.clock import Clock
from agent.system.home import Home
from gateway.booking.service import Bookings
from gateway.privacy.copies import blank_reports, drop_turns_naming, has_table, leave_no_trace
from gateway.shop.customers import Customers
from gateway.text.marks import one_line
from gateway.whatsapp.android.failed_round import drop_failed_rounds
from gateway.whatsapp.commands.pending import WAITING_TOPIC
from gateway.whatsapp.comparing import name_of
from gateway.whatsapp.reports.cards import CARD_TOPIC
from gateway.whatsapp.reports.digest import CHAT_TOPIC
from gateway.whatsapp.reports.reporter import BLOCKED_SCREENS
from gateway.whatsapp.reports.weekly import WEEK_TOPIC
from gateway.whatsapp.reports.wording import BAR, heading
from gateway.whatsapp.store.directory import Entry
from gateway.whatsapp.store.erasing import card_ids, delete_chat
from gateway.whatsapp.store.orders import Contacts, customer_key

_PARAGRAPH_BREAK = ["plain", "\n\n"]


async def forget(home: Home, database: Database, entry: Entry) -> None:
    """What is stored only under a name is also deleted for other chats with that name."""
    names = _mentions_of(entry, with_id=True)
    async with database.transaction():
        files = await _scrub_notices(database, entry)
        await _forget_customer(database, entry)
        await delete_chat(database, entry)
        await drop_turns_naming(database, names)
        await blank_reports(database, names)
    for path in home.outside_results.glob("*.txt"):
        if names.search(path.read_text(encoding="utf-8", errors="replace")):
            path.unlink()
    # There is no telling which chats a screenshot shows.
    for path in (*files, *home.media.glob(BLOCKED_SCREENS)):
        if path.is_relative_to(home.media):
            path.unlink(missing_ok=True)
    # A failed round's record has no words, but it shows how long they were.
    drop_failed_rounds(home)
    await leave_no_trace(database)


async def _forget_customer(database: Database, entry: Entry) -> None:
    """Their bookings, and their rows of the customers' sheet. Their orders go with the chat."""
    customers = Customers(database, Clock())
    if entry.number:
        await customers.forget(f"{entry.number}@s.whatsapp.net")
    if proof := await Contacts(database).proof_of(entry.id):
        await customers.forget(proof.jid, proof.tag)
    await Bookings(database, Clock(), lambda: UTC).forget(
        customer_key(entry.id or 0), lambda name: name_of(name) in (entry.name, entry.number)
    )


def _mentions_of(entry: Entry, *, with_id: bool) -> re.Pattern[str]:
    spellings = {entry.title, json.dumps(entry.title, ensure_ascii=False)[1:-1]}
    spellings.add(f"#{entry.id}" if entry.id and with_id else "")
    # A number may be written with spaces, brackets or dashes.
    either = "|".join(filter(None, [*map(re.escape, spellings), "[ ().-]{0,2}".join(entry.number or "")]))
    return re.compile(rf"(?<!\w)(?:{either})(?!\w)", re.IGNORECASE)


async def _scrub_notices(database: Database, entry: Entry) -> list[Path]:
    """Take the chat out of what waits for Telegram. Return the files of its notices, delivered or not."""
    if not await has_table(database, "telegram_notices"):
        return []
    # In a notice, #3 is more likely to be somebody else's order or booking.
    names = _mentions_of(entry, with_id=False)
    cards = await card_ids(database, entry.id)
    topics = {(CHAT_TOPIC, str(entry.id)), *((CARD_TOPIC, str(card)) for card in cards)}
    files = []
    for notice in await database.all(
        "SELECT * FROM telegram_notices WHERE body IS NOT NULL OR file IS NOT NULL"
    ):
        is_its_own = (notice["topic_kind"], notice["topic_id"]) in topics
        if is_its_own and notice["file"]:
            files.append(Path(notice["file"]))
        if notice["body"]:
            pieces, keyboard = json.loads(notice["body"])
            if notice["topic_kind"] in (WAITING_TOPIC, WEEK_TOPIC):
                # The list's buttons have names too. The weekly note quotes questions with no name.
                kept = []
            elif _is_laid_out_by_chat(notice["topic_kind"], pieces):
                kept = [] if is_its_own else _without(pieces, entry)
            else:
                kept = [] if any(names.search(text) for _, text in pieces) else pieces
            body = json.dumps([kept, keyboard]) if kept else None
            if is_its_own or kept != pieces:
                await database.run("UPDATE telegram_notices SET body = ? WHERE id = ?", [body, notice["id"]])
    return files


def _is_laid_out_by_chat(topic_kind: str | None, pieces: list[list[str]]) -> bool:
    """True for digests, cards and codes. A model's answer or a routine's result is deleted whole."""
    if topic_kind:
        return topic_kind in (CHAT_TOPIC, CARD_TOPIC)
    # A chat's heading starts with an icon.
    return bool(pieces) and pieces[0][0] == "bold" and not pieces[0][1][:1].isalnum()


def _without(pieces: list[list[str]], entry: Entry) -> list[list[str]]:
    """A digest gives each chat a paragraph under its name, and the other chats' must still arrive."""
    own = "bold", heading("", entry.title).text.strip()
    kept: list[list[str]] = []
    for is_break, group in groupby(pieces, lambda piece: piece == _PARAGRAPH_BREAK):
        paragraph = list(group)
        if not is_break and own not in [(style, text.partition(" ")[2]) for style, text in paragraph]:
            kept += [_PARAGRAPH_BREAK, *([style, _unlisted(text, entry)] for style, text in paragraph)]
    return kept[1:]


def _unlisted(text: str, entry: Entry) -> str:
    """A digest also has lists of names, such as those who wait. Another contact's words stay as they are."""
    if text.startswith(BAR):
        return text
    return ", ".join("…" if each == one_line(entry.title, 30) else each for each in text.split(", "))
