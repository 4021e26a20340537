"""The owner's private sheet of customers. A row is found only by a whole, proved phone number."""

import asyncio
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.store.database import Database
from agent.store.words import folded
from agent.system.clock import Clock
from agent.system.text import brief
from gateway.phone.notifications import tag_of
from gateway.shop import files
from gateway.shop.wording import Refusal

MAX_ROWS_SHOWN = 10

_CELL_CHARS = 200
_PHONE_SERVER = "@s.whatsapp.net"


@dataclass(frozen=True)
class CustomerSheet:
    rows: tuple[tuple[str, dict[str, str]], ...]
    """Each row, with its phone number in canonical form."""
    unusable: tuple[str, ...]
    """The positions of the rows that have no complete phone number."""


def canonical(digits: str) -> str:
    """One spelling for all the forms of an international number, given without its plus."""
    if found := re.fullmatch(r"(52)1(\d{10})|(54)9(\d{10})", digits):
        return "".join(filter(None, found.groups()))
    # Older Brazilian accounts lack a mobile's ninth digit. A landline starts with 2 to 5, and has none.
    return re.sub(r"^(55\d\d)([6-9]\d{7})$", r"\g<1>9\2", digits)


def _jids(number: str) -> set[str]:
    forms = (number, f"521{number[2:]}", f"549{number[2:]}", number[:4] + number[5:])
    return {form + _PHONE_SERVER for form in forms if canonical(form) == number}


def number_in(cell: str, country: str) -> str | None:
    """The cell's canonical number. With no country, it is read as an international one."""
    import phonenumbers

    text = re.sub(r"""^'|^="(.*)"$""", r"\1", cell).removesuffix(_PHONE_SERVER)
    text = re.sub(r"^(\+?\d{8,})[.,]0+$", r"\1", text)
    digits = re.sub(r"\D", "", text)
    # A number that a spreadsheet showed as 5.51199E+12 comes back with zeros for its last digits.
    is_rounded = text.isdigit() and len(text) > 11 and text.endswith("00000")
    if is_rounded or not re.fullmatch(r"\(?\+?[0-9 ().\-‐‑–]{7,30}", text):
        return None
    if "+" in text or digits.startswith("00"):
        tries = ["+" + digits.removeprefix("00")]
    else:
        national = re.sub(r"^(?:04[45]|01|1)(?=\d{10}$)", "", digits) if country == "MX" else digits
        tries = [national] * bool(country) + [f"+{digits}"] * (len(digits) >= (12 if country else 11))
    for each in tries:
        try:
            parsed = phonenumbers.parse(
                "+" + canonical(each[1:]) if each[0] == "+" else each, country or None
            )
            number = canonical(phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.E164)[1:])
            parsed = phonenumbers.parse(f"+{number}")
        except phonenumbers.NumberParseException:
            continue
        # The library does not know every range, so where the country is certain the right length is enough.
        is_certain = "+" in text or (parsed.country_code == 1 and bool(country))
        length = phonenumbers.is_possible_number_with_reason(parsed)
        if phonenumbers.is_valid_number(parsed) or (
            is_certain and length == phonenumbers.ValidationResult.IS_POSSIBLE
        ):
            return number
    return None


def _read(data: bytes, phone_column: str, columns: Sequence[str], country: str) -> CustomerSheet:
    import phonenumbers

    if country and country not in phonenumbers.SUPPORTED_REGIONS:
        raise Refusal("no_country", name=brief(country, 20))
    sheets = files.sheets_of(files.format_of("", data), data)
    found = [row for sheet in sheets for row in _rows(sheet, phone_column, columns)]
    if not found:
        widest = max(
            (row for sheet in sheets for row in sheet.rows[:5]), key=lambda r: sum(map(bool, r)), default=[]
        )
        if folded(files.tidy(phone_column)) not in map(folded, widest):
            raise Refusal("no_column", name=phone_column, columns=brief(", ".join(widest), 300))
    numbers = [number_in(phone, country) if phone else None for _, phone, _ in found]
    bare = {at for at, (_, phone, _) in enumerate(found) if re.fullmatch(r"(?!00)(?:[ ().-]*\d){10,}", phone)}
    # One national number can look like another country's by chance, but most of a sheet cannot.
    if not country and sum(numbers[at] is not None for at in bare) < 0.8 * len(bare):
        numbers = [None if at in bare else number for at, number in enumerate(numbers)]
    if not any(numbers):
        raise Refusal("no_numbers")
    return CustomerSheet(
        tuple((number, cells) for number, (_, _, cells) in zip(numbers, found, strict=True) if number),
        tuple(where for number, (where, _, _) in zip(numbers, found, strict=True) if not number),
    )


def _rows(
    sheet: files.Sheet, phone_column: str, columns: Sequence[str]
) -> list[tuple[str, str, dict[str, str]]]:
    rows = []
    header: list[str] = []
    places: list[int] = []
    wanted = [folded(files.tidy(name)) for name in (phone_column, *columns)]
    for number, row in enumerate(sheet.rows, 1):
        names = [folded(cell) for cell in row]
        # A later table with other columns must not be read as more rows: its cells may be private.
        is_header = not header or set(wanted) <= set(names) or wanted[0] in names[places[0] : places[0] + 1]
        if wanted[0] in names and sum(map(bool, row)) > 1 and is_header:
            for name, key in zip((phone_column, *columns), wanted, strict=True):
                if names.count(key) != 1:
                    raise Refusal("no_column", name=name, columns=brief(", ".join(row), 300))
            header, places = row, [names.index(key) for key in wanted]
        elif header and any(row):
            phone, *cells = (str(row[at]) if at < len(row) else "" for at in places)
            # In a row with too many cells, a private one may have moved under a chosen header.
            is_shifted = not sheet.name and any(row[len(header) :])
            kept = {header[at]: brief(cell, _CELL_CHARS) for at, cell in zip(places[1:], cells, strict=True)}
            rows.append((f"{sheet.name} {number}".strip(), "" if is_shifted else phone, kept))
    return rows


class Customers:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def read(
        self, data: bytes, phone_column: str, columns: Sequence[str], country: str = ""
    ) -> CustomerSheet:
        """Nothing is stored until `replace`."""
        return await asyncio.to_thread(_read, data, phone_column, columns, country.upper())

    async def replace(self, sheet: CustomerSheet | None) -> None:
        """None removes the sheet."""
        rows = sheet.rows if sheet else ()
        tags = await asyncio.to_thread(
            lambda: {tag_of(jid): number for number, _ in rows for jid in _jids(number)}
        )
        async with self._database.transaction():
            await self._database.run("DELETE FROM shop_customer_rows")
            await self._database.run("DELETE FROM shop_customer_tags")
            await self._database.run_many(
                "INSERT INTO shop_customer_rows VALUES (NULL, ?, ?, ?)",
                (
                    [number, json.dumps(cells, ensure_ascii=False), self._clock.now()]
                    for number, cells in rows
                ),
            )
            await self._database.run_many("INSERT INTO shop_customer_tags VALUES (?, ?)", tags.items())

    async def rows_for(
        self, jid: str = "", tag: str = "", most: int = MAX_ROWS_SHOWN
    ) -> list[dict[str, str]]:
        """The last rows of a contact proved by a phone-number jid, or else by a notification's tag."""
        rows = await self._database.all(
            "SELECT cells FROM shop_customer_rows WHERE number = ? ORDER BY id DESC LIMIT ?",
            [await self._number(jid, tag), most],
        )
        return [json.loads(row[0]) for row in reversed(rows)]

    async def forget(self, jid: str = "", tag: str = "") -> None:
        async with self._database.transaction():
            number = await self._number(jid, tag)
            await self._database.run("DELETE FROM shop_customer_rows WHERE number = ?", [number])
            await self._database.run("DELETE FROM shop_customer_tags WHERE number = ?", [number])

    async def is_loaded(self) -> bool:
        return await self._database.one("SELECT 1 FROM shop_customer_rows LIMIT 1") is not None

    async def expire(self, cutoff: float) -> int:
        """Delete a sheet that was loaded before the cutoff, and say how many rows it had."""
        if deleted := await self._database.run(
            "DELETE FROM shop_customer_rows WHERE loaded_at < ?", [cutoff]
        ):
            await self._database.run("DELETE FROM shop_customer_tags")
        return deleted

    async def _number(self, jid: str, tag: str) -> str | None:
        if jid.endswith(_PHONE_SERVER):
            return canonical(jid.removesuffix(_PHONE_SERVER))
        row = await self._database.one("SELECT number FROM shop_customer_tags WHERE tag = ?", [tag.strip()])
        return row[0] if row else None
