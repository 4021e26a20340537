"""Finding the tables in a sheet: below titles, one under another, or side by side."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from gateway.shop.amounts import amount_in, mark_in
from gateway.shop.files import Sheet
from gateway.shop.headers import PRICES, Role, role_of, words_of
from gateway.shop.wording import Refusal

_HEADER_WITHIN = 30


@dataclass(frozen=True)
class TableRow:
    number: int
    cells: list[str]
    is_hidden: bool = False
    is_too_long: bool = False
    """It has more cells than the header, so a comma has split one of them."""

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass
class Table:
    sheet: str
    headers: list[str]
    """All empty if the table has none."""
    rows: list[TableRow] = field(default_factory=list)
    title: str = ""

    @cached_property
    def roles(self) -> list[Role]:
        return [role_of(header) for header in self.headers]

    @cached_property
    def values(self) -> list[list[str]]:
        """Each column's filled cells."""
        return [[row[at] for row in self.rows if row[at]] for at in range(len(self.headers))]

    @cached_property
    def layout(self) -> str:
        """A key that is equal for tables to which the same answer applies."""
        if not any(self.headers):
            return f"{self.sheet}:{len(self.headers)}"
        return "|".join(f"{words_of(each)}{mark_in(each)}" for each in self.headers).rstrip("|")

    def having(self, *roles: Role) -> list[int]:
        return [at for at, role in enumerate(self.roles) if role in roles and self.values[at]]

    def share_of_amounts(self, column: int) -> float:
        values = self.values[column]
        sample = values[:: len(values) // 200 + 1]
        return sum(amount_in(each) is not None for each in sample) / (len(sample) or 1)

    def label(self, column: int) -> str:
        first, last = divmod(column, 26)
        return self.headers[column] or f"{chr(64 + first) if first else ''}{chr(65 + last)}"


def tables_in(sheet: Sheet) -> list[Table]:
    rows = sheet.rows
    first = _first_header(rows)
    width = max(map(len, rows), default=0)
    if first is None:
        table = Table(sheet.name, [""] * width, _rows(sheet, 0, len(rows), 0, width, width))
        if len(re.findall("t[t ]*a", "".join(_kind(table, at) for at in range(width)))) > 1:
            raise Refusal("side_by_side", sheet=sheet.name or "CSV")
        return [table]
    starts = [first, *(at for at in range(first + 1, len(rows)) if _is_later_header(rows, at, rows[first]))]
    title = " ".join(cell for row in rows[:first] for cell in row if cell)
    tables = []
    if any(sum(map(bool, row)) > 1 and any(map(amount_in, row)) for row in rows[max(first - 3, 0) : first]):
        # The owner is asked about prices above the first header, so they are not lost.
        above = _rows(sheet, 0, first, 0, width, width)
        if sum(any(map(amount_in, row.cells)) for row in above) > 2:
            tables.append(Table(sheet.name, [""] * width, above))
    for start, end in pairwise([*starts, len(rows)]):
        # One wide row must not make every table of the sheet as wide.
        width = max(map(len, rows[start:end]))
        headers = rows[start] + [""] * (width - len(rows[start]))
        for left, right in pairwise([*_left_edges(headers), width]):
            found = _rows(sheet, start + 1, end, left, right, width if sheet.name else len(rows[start]))
            tables.append(Table(sheet.name, headers[left:right], found, title))
    return tables


def _kind(table: Table, column: int) -> str:
    return " " if not table.values[column] else "a" if table.share_of_amounts(column) > 0.5 else "t"


def _rows(sheet: Sheet, start: int, end: int, left: int, right: int, width: int) -> list[TableRow]:
    rows = sheet.rows[start:end]
    # Some programs end every row, but not the header, with a delimiter.
    is_padded = all(len(row) > width and not row[-1] for row in rows if any(row))
    return [
        TableRow(n, row[left:right], n in sheet.hidden, any(row[width:]) or (len(row) > width + is_padded))
        for n, row in enumerate(rows, start + 1)
    ]


def _left_edges(headers: list[str]) -> list[int]:
    """A new table starts where a name follows a price, if a name came before and a price comes after."""
    edges, has_name, has_price = [0], False, False
    roles = [role_of(header) for header in headers]
    for at, role in enumerate(roles):
        is_repeat = bool(headers[at]) and headers[at] in headers[edges[-1] : at] and role not in PRICES
        is_apart = has_name and bool(headers[at]) and not headers[at - 1] and role not in PRICES
        is_new = is_repeat or is_apart or (has_name and role is Role.NAME)
        if has_price and is_new and Role.PRICE in roles[at:]:
            edges.append(at)
            has_name = has_price = False
        has_name |= role in (Role.NAME, Role.DESCRIPTION, Role.UNKNOWN) and bool(headers[at])
        has_price |= role in PRICES
    return edges


def _first_header(rows: list[list[str]]) -> int | None:
    filled = [at for at, row in enumerate(rows) if sum(map(bool, row)) > 1]
    with_amounts = [at for at in filled[: _HEADER_WITHIN * 2] if any(map(amount_in, rows[at]))]
    plain = [at for at in filled[:_HEADER_WITHIN] if at not in with_amounts]
    for wanted in ({Role.PRICE, Role.SALE_PRICE}, {Role.NAME, Role.DESCRIPTION}):
        for at in plain:
            if wanted & set(map(role_of, rows[at])):
                return at
    # Sizes can be headers: "Product, 250, 500".
    if with_amounts and Role.NAME in map(role_of, rows[with_amounts[0]]):
        return with_amounts[0]
    above = [at for at in plain if with_amounts and at < with_amounts[0]]
    return next((at for at in reversed(above) if _heads_amounts(rows[at], rows[with_amounts[0]])), None)


def _heads_amounts(row: list[str], below: list[str]) -> set[str]:
    return {cell for cell, under in zip(row, below, strict=False) if cell and amount_in(under)}


def _is_later_header(rows: list[list[str]], at: int, first: list[str]) -> bool:
    row = rows[at]
    if sum(map(bool, row)) < 2 or any(map(amount_in, row)):
        return False
    roles = set(map(role_of, row))
    if row == first or Role.PRICE in roles:
        return True
    over_amounts = _heads_amounts(row, next((each for each in rows[at + 1 : at + 4] if any(each)), []))
    # "Price on request" and "ask" stand where a price would, and are not headers.
    is_apart = not any(rows[at - 1]) or sum(map(bool, rows[at - 1])) == 1
    is_named = bool(roles & {Role.NAME, Role.DESCRIPTION})
    is_cost = any(re.fullmatch("cost[eo]?s?|custos?", words_of(cell)) for cell in over_amounts)
    has_one_price = Role.PRICE in map(role_of, first)
    is_sizes = len(over_amounts) > 1 and (is_apart or not has_one_price)
    return bool(over_amounts) and (is_named or is_cost or is_sizes)
