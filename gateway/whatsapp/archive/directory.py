"""Every chat that is known by name: those that rounds have read, and those only seen from outside."""

import re
from dataclasses import dataclass
from functools import cached_property

from agent.errors import DeskhandError
from agent.store.words import folded
from gateway.text.marks import clean
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.books.names import name_of
from gateway.whatsapp.records import ChatKind
from gateway.whatsapp.reports.quoting import one_line

_MOST_NAMED = 10
_TITLE_LENGTH = 100


@dataclass(frozen=True)
class Entry:
    phone: str
    title: str
    id: int | None = None
    """Only a chat that has been read has one."""
    jid: str | None = None
    is_group: bool = False
    on_phone: bool = True
    """False if only an alert or a notification has named it."""

    @cached_property
    def name(self) -> str:
        return name_of(self.title)

    @property
    def number(self) -> str | None:
        """Its digits, with the country's. A group may be called anything, so its title proves nothing."""
        if self.jid and self.jid.endswith("@s.whatsapp.net"):
            return self.jid.partition("@")[0]
        return self.name if self.name.isdecimal() and not self.is_group else None

    def __str__(self) -> str:
        remarks = [f"#{self.id}"] if self.id else []
        if self.is_group:
            remarks.append("group")
        elif self.number and self.number != self.name:
            remarks.append(f"+{self.number}")
        title = f"“{one_line(self.title, _TITLE_LENGTH)}”"
        return f"{title} ({', '.join(remarks)})" if remarks else title


class Unclear(DeskhandError):
    """No one chat is meant. The message may name chats, in words that contacts chose."""


async def directory(books: Books) -> list[Entry]:
    database = books.database
    entries = [
        Entry(row["phone"], row["title"], row["id"], row["jid"], row["kind"] == ChatKind.GROUP)
        for row in await database.all("SELECT * FROM chats ORDER BY id")
    ]
    known = {(entry.phone, entry.name) for entry in entries}
    for phone, title, on_phone in await database.all(
        """SELECT phone, title, 1 AS on_phone FROM listed_chats
           UNION SELECT phone, title, 0 FROM glimpses WHERE title != '' ORDER BY on_phone DESC"""
    ):
        if (key := (phone, name_of(title))) not in known:
            known.add(key)
            entries.append(Entry(phone, title, on_phone=bool(on_phone)))
    return entries


def exactly(entries: list[Entry], typed: str) -> list[Entry]:
    """Those with this name, phone number or #id."""
    typed = clean(typed)
    if re.fullmatch("#[0-9]{1,15}", typed):
        return [entry for entry in entries if entry.id == int(typed[1:])]
    name = name_of(typed)
    return [entry for entry in entries if name.removeprefix("00") == entry.number or name == entry.name]


def resembling(entries: list[Entry], typed: str) -> list[Entry]:
    """Those whose title has each of these words, whatever the accents."""
    wanted = _words(typed)
    return [entry for entry in entries if wanted and wanted <= _words(entry.title)]


def one_of(entries: list[Entry], typed: str) -> Entry:
    found = exactly(entries, typed) or resembling(entries, typed)
    if not found:
        raise Unclear(f"No chat on record is called {one_line(typed, _TITLE_LENGTH)!r}")
    if len(found) > 1:
        raise Unclear(f"Several chats fit. Give the whole name or the #id of one: {listing(found)}")
    return found[0]


def listing(entries: list[Entry]) -> str:
    several_phones = len({entry.phone for entry in entries}) > 1
    named = [f"{entry} on {entry.phone}" if several_phones else str(entry) for entry in entries[:_MOST_NAMED]]
    more = len(entries) - len(named)
    return ", ".join(named) + (f" and {more} more" if more else "")


def _words(title: str) -> set[str]:
    return set(re.findall(r"\w+", folded(title)))
