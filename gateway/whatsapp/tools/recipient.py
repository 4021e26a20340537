"""Whom the owner means: a number with its country, an #id, or one exact name. Anything less is a question."""

import re
from dataclasses import dataclass

from agent.system.errors import DeskhandError
from gateway.phone.naming import phone_named
from gateway.text.marks import clean
from gateway.whatsapp.archive.directory import Entry, Unclear, directory, exactly, listing, resembling
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.books.names import name_of

# Whatever the driver would dial.
_NUMBER = re.compile(r"\+?[\d ().\u2011-]{7,}")
_INTERNATIONAL = re.compile(r"(?:\+|00)([1-9][0-9]{6,14})")


@dataclass(frozen=True)
class Recipient:
    phone: str
    address: str | None
    """The number or name that the phone is to look up. None for a chat chosen by its #id."""
    entry: Entry | None

    @property
    def has_prior_chat(self) -> bool:
        return self.entry is not None and self.entry.on_phone

    def __str__(self) -> str:
        return str(self.entry) if self.entry else f"“{self.address}” (no chat on record)"


async def find_recipient(books: Books, typed: str, phone: str | None) -> Recipient:
    phones, typed = books.config().phones, clean(typed)
    allowed = [phone_named(phones, phone)] if phone or not phones else list(phones)
    entries = [entry for entry in await directory(books) if entry.phone in allowed]
    address = _number(typed) if _NUMBER.fullmatch(typed) else typed
    found = exactly(entries, address)
    if _NUMBER.fullmatch(typed):
        # The number alone picks the chat, so twins on one phone leave no doubt.
        found = list({each.phone: each for each in found if not each.is_group}.values())
    elif typed.startswith("#") and typed[1:].isdecimal():
        if not found:
            raise DeskhandError(f"There is no chat {typed}")
        return Recipient(found[0].phone, None, found[0])
    elif found and not all(_is_called(entry, typed) for entry in found):
        raise _question(found)
    elif not found and (near := resembling(entries, typed)):
        raise _question(near)
    if len(found) > 1:
        raise _question(found)
    if found:
        return Recipient(found[0].phone, address, found[0])
    return Recipient(phone_named(phones, phone), address, None)


def _number(typed: str) -> str:
    found = _INTERNATIONAL.fullmatch(re.sub(r"[ ().\u2011-]", "", typed))
    if not found or "(0)" in typed:
        raise DeskhandError(
            "Not sent: give the number with + and its country code. Do not guess the country."
        )
    return f"+{found[1]}"


def _is_called(entry: Entry, typed: str) -> bool:
    """A row of the list has lost its emoji. A chat that was read has them, and they must agree."""
    if entry.id and ".." not in entry.title:
        return entry.title.casefold() == typed.casefold()
    return entry.name == name_of(typed)


def _question(entries: list[Entry]) -> Unclear:
    return Unclear(
        f"Not sent. Ask the owner who is meant, then give that exact name, #id or phone: {listing(entries)}"
    )
