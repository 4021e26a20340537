"""Every chat that is known by name: those that rounds have read, and those only seen from outside."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from agent.language import Sentence
from agent.store.database import Database
from agent.store.words import folded
from agent.system.errors import DeskhandError
from gateway.phone.dump import emoji_of
from gateway.text.marks import clean, one_line
from gateway.whatsapp.comparing import is_called, is_spelled, may_be_titled, name_of
from gateway.whatsapp.model import ChatKind

MAX_NAMED = 10
_TITLE_LENGTH = 100


@dataclass(frozen=True)
class Entry:
    phone: str
    title: str
    id: int | None = None
    """A chat gets one when it is read, or when the owner has to name it."""
    jid: str | None = None
    is_group: bool = False
    on_phone: bool = True
    """False if only an alert or a notification has named it."""
    old_ids: tuple[int, ...] = field(default=(), compare=False)
    """The ids of the records that were merged into this one."""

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


class UnclearChat(DeskhandError):
    """No one chat is meant. The message may name chats, in words that contacts chose."""


async def directory(database: Database) -> list[Entry]:
    merged = defaultdict[int, tuple[int, ...]](tuple)
    for old_id, chat_id in await database.all("SELECT old_id, chat_id FROM merged_chats"):
        merged[chat_id] += (old_id,)
    entries = [
        Entry(phone, title, chat_id, jid, kind == ChatKind.GROUP, old_ids=merged[chat_id])
        for phone, title, chat_id, jid, kind in await database.all(
            "SELECT phone, title, id, jid, kind FROM chats ORDER BY id"
        )
    ]
    known = defaultdict[tuple[str, str], list[str]](list)
    for entry in entries:
        known[entry.phone, entry.name].append(entry.title)
    for phone, title, on_phone in await database.all(
        """SELECT phone, title, 1 AS on_phone FROM listed_chats
           UNION SELECT phone, title, 0 FROM glimpses WHERE title != '' ORDER BY on_phone DESC"""
    ):
        # A row spells a title as the chat does. An alert may not.
        titles, is_same = known[phone, name_of(title)], may_be_titled if on_phone else is_called
        if not any(is_same(title, each) for each in titles):
            titles.append(title)
            entries.append(Entry(phone, title, on_phone=bool(on_phone)))
    return entries


def exactly(entries: list[Entry], typed: str) -> list[Entry]:
    """Those with this name, phone number or #id."""
    typed = clean(typed)
    if is_id(typed):
        return [entry for entry in entries if int(typed[1:]) in (entry.id, *entry.old_ids)]
    name = name_of(typed)
    return [
        entry for entry in entries if name.removeprefix("00") == entry.number or is_called(typed, entry.title)
    ]


def resembling(entries: list[Entry], typed: str) -> list[Entry]:
    """Those whose title has each of these words, whatever the accents."""
    wanted = _words(typed)
    return [entry for entry in entries if wanted and wanted <= _words(entry.title)]


def search_words(typed: str) -> list[str]:
    """Punctuation only separates them, so O'Neil finds O’Neil."""
    return re.findall(r"[^\s'’‘`´\"“”.,;:!?¿¡()-]+", folded(typed))


def searched(entries: list[Entry], typed: str) -> list[Entry]:
    """For a search box: a part of the number, or parts of the title in any order."""
    words = search_words(typed)
    # A number may be typed with 00 before its country, or with the 0 that is dialled within one.
    digits = re.sub(r"\D", "", typed).lstrip("0") if re.fullmatch(r"[+\d\s().-]+", typed) else ""

    def fits(entry: Entry) -> bool:
        title = "".join(search_words(entry.title))
        has_words = bool(words) and all(word in title for word in words)
        return has_words or (len(digits) > 2 and digits in (entry.number or ""))

    return list(filter(fits, entries))


def meant_by(entries: list[Entry], typed: str) -> list[Entry]:
    """The closest matches for what the owner typed."""
    found = exactly(entries, typed)
    if is_id(typed):
        return found
    has_capital = typed != typed.casefold()
    spelled = [entry for entry in found if has_capital and is_spelled(typed, entry.title)]
    near = (entry for entry in resembling(entries, typed) if emoji_of(typed) in emoji_of(entry.title))
    return spelled or found or list(near)


def is_id(typed: str) -> bool:
    return bool(re.fullmatch("#[0-9]{1,15}", clean(typed)))


def one_of(entries: list[Entry], typed: str) -> Entry:
    found = meant_by(entries, typed)
    if not found:
        raise UnclearChat(
            Sentence("No chat on record is called {name!r}", name=one_line(typed, _TITLE_LENGTH))
        )
    if len(found) > 1:
        raise UnclearChat(
            Sentence(
                "Several chats fit. Give the whole name or the #id of one: {names}", names=listing(found)
            )
        )
    return found[0]


def listing(entries: list[Entry]) -> str:
    several_phones = len({entry.phone for entry in entries}) > 1
    named = [f"{entry} on {entry.phone}" if several_phones else str(entry) for entry in entries[:MAX_NAMED]]
    more = len(entries) - len(named)
    return ", ".join(named) + (f" and {more} more" if more else "")


def _words(title: str) -> set[str]:
    return set(re.findall(r"\w+", folded(title)))
