"""Reads items and prices from sheets. The same sheets and answers always give the same result."""

import hashlib
import html
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import partial

from agent.language import Language
from agent.store.words import folded
from agent.system.text import brief
from gateway.shop import limits
from gateway.shop.amounts import Amount, Number, amount_in, currencies_of, mark_in, marks_thousands
from gateway.shop.columns import AnswerNeeded, ChosenColumns, OwnerAnswers, choice_of, choose
from gateway.shop.files import Sheet
from gateway.shop.headers import PRICES, Role, words_of
from gateway.shop.records import Choice, Item, Reading, Reason, Sale
from gateway.shop.tables import Table, TableRow, tables_in
from gateway.shop.wording import Refusal

_NAME_CHARS = 200
_DESCRIPTION_CHARS = 300
_NO = re.compile(r"false|falso|0|no|nao|n")
_YES = re.compile(r"true|verdadero|verdadeiro|1|yes|y|si|sim|s|x")
_HIDDEN = re.compile(r"hidden|ocult[oa]|draft|borrador|rascunho|private|archived|inactiv[eoa]|inativ[oa]")
_SOLD_OUT = re.compile(
    r"unavailable|out of stock|sold(?: out)?|discontinued|vendid[oa]|[ae]s?gotad[oa]|sin stock|sem estoque"
    r"|no disponible|indisponivel"
)
_TOTAL = re.compile(r"(?:sub ?|grand )?total(?: general| geral)?")
# Shop systems export "Fish &amp; chips". Only with the semicolon, or "Fish&notes" would change too.
_ENTITY = re.compile(r"&(?:amp|nbsp|quot|#\d{2,5});")
_PER_UNIT = re.compile(r"\b(?:per|por|x|kg|kilo|lb|m2|docena|dozen|duzia|from|desde|partir)\b")


@dataclass
class _ItemBeingRead:
    """An item while it is being read."""

    item: Item
    table: Table
    chosen: ChosenColumns
    row: TableRow
    above: str = ""
    """The last row above that may be a heading, or an item without a price."""

    def lose_price(self, reason: Reason) -> None:
        self.item = replace(self.item, price=None, sale=None, reason=reason)


def read_prices(
    sheets: list[Sheet], answers: Mapping[str, str], currency: str = "", language: Language = "en"
) -> Reading:
    owner = OwnerAnswers(answers, language)
    tables = [table for sheet in sheets for table in tables_in(sheet) if any(table.values)]
    try:
        used = [(table, chosen) for table in tables if (chosen := choose(table, owner))]
        if sum(len(table.rows) * len(chosen.prices) for table, chosen in used) > limits.MAX_ROWS:
            raise Refusal("rows")
        has_sections = len({table.sheet for table, _ in used}) > 1
        entries = [
            entry
            for table, chosen in used
            for entry in _TableReader(table, chosen, owner, currency).entries(has_sections)
        ]
        left_out = [each.item for each in entries if each.item.reason in ("hidden", "no_name")]
        entries = [each for each in entries if each.item.reason not in ("hidden", "no_name")]
        _check_currency(entries, owner, currency)
        items = _named_apart(entries, owner)
    except AnswerNeeded as doubt:
        return Reading(question=doubt.question)
    if not any(item.price is not None for item in items):
        doubted = {item.reason for item in items} & {"ambiguous", "currency", "repeated", "split"}
        raise Refusal(f"only_{min(map(str, doubted))}" if doubted else "no_prices")
    return Reading(
        tuple(items),
        tuple(left_out),
        tuple(dict.fromkeys(chosen.described(table) for table, chosen in used)),
        tuple(sorted({table.sheet for table in tables} - {table.sheet for table, _ in used})),
        tuple(sorted({table.layout for table in tables})),
    )


def _text(table: Table, row: TableRow, column: int) -> str:
    """A bare number says little, so it follows its header: "Lot 12"."""
    cell, header = row[column], table.headers[column]
    is_bare = header and re.fullmatch(r"[\d.,+]+", cell) and table.roles[column] is not Role.NAME
    return f"{header} {cell}" if is_bare else _ENTITY.sub(lambda found: html.unescape(found[0]), cell)


def _plain(description: str) -> str:
    text = html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", " ", description[:4000]))
    return brief(text, _DESCRIPTION_CHARS)


class _TableReader:
    def __init__(self, table: Table, chosen: ChosenColumns, owner: OwnerAnswers, currency: str) -> None:
        self._table, self._chosen, self._owner, self._currency = table, chosen, owner, currency
        columns = chosen.prices if chosen.sale is None else [*chosen.prices, chosen.sale]
        cells = [cell for at in columns for cell in table.values[at]]
        self._amounts = [(cell, amount) for cell in cells if (amount := amount_in(cell))]
        self._separators: dict[str, str] = {}
        self._title_mark = mark_in(table.title)
        self._having = {role: table.having(role) for role in Role}
        self._is_in_capitals = sum(v.isupper() for v in table.values[chosen.names[0]]) * 2 > len(table.rows)

    def entries(self, has_sections: bool) -> Iterator[_ItemBeingRead]:
        table, chosen = self._table, self._chosen
        heading = table.sheet if has_sections else ""
        parent: TableRow | None = None
        hidden_parents: set[str] = set()
        repeats = Counter(row[chosen.names[0]] for row in table.rows)
        # A list with headings starts with one.
        widths = [width for row in table.rows if (width := sum(map(bool, row.cells)))]
        may_have_headings, above = widths[0] == 1 and widths.count(1) > 1, ""
        for before, row in zip([None, *table.rows], table.rows, strict=False):
            has_price = any(row[at] for at in chosen.prices)
            has_name = any(row[at] for at in chosen.names)
            if found := self._heading(row, before):
                heading, parent = found, None
                continue
            if has_name:
                parent = row
                above = (
                    row[chosen.names[0]] if may_have_headings and sum(map(bool, row.cells)) == 1 else above
                )
            elif not has_price or not any(row[at] for at in chosen.variants):
                if has_price:
                    yield _ItemBeingRead(
                        Item("", None, reason="no_name", where=self._where(row)), table, chosen, row
                    )
                continue
            elif parent and before and not any(before.cells) and not (row[0] and row[0] == parent[0]):
                parent = None
            # A variant's row may have no name or details. It then takes them from the row above.
            item = self._item(row, parent or row, heading, repeats)
            if _TOTAL.fullmatch(words_of(item.name)):
                continue
            is_hidden = self._is_hidden(row) or self._is_hidden(parent or row, by_cells_only=True)
            if is_hidden and not has_price:
                hidden_parents.add(item.name)
            if is_hidden or not parent or item.name.rpartition(" - ")[0] in hidden_parents:
                gone = Item(item.name, None, reason="hidden" if parent else "no_name", where=item.where)
                yield _ItemBeingRead(gone, table, chosen, row)
                continue
            for column in [at for at in chosen.prices if row[at]] or chosen.prices[:1]:
                yield _ItemBeingRead(self._priced(item, row, column), table, chosen, row, above)

    def _where(self, row: TableRow) -> str:
        return f"{self._table.sheet} {row.number}".strip()

    def _heading(self, row: TableRow, before: TableRow | None) -> str:
        """A cell alone on its row is a heading, unless it looks like an item that lacks a price."""
        filled = [at for at, cell in enumerate(row.cells) if cell]
        if len(filled) != 1 or filled[0] > self._chosen.names[0] or filled[0] in self._chosen.prices:
            return ""
        text = row[filled[0]]
        if filled[0] not in self._chosen.names:
            is_free = (
                self._table.roles[filled[0]] in (Role.SECTION, Role.CODE)
                or not self._table.headers[filled[0]]
            )
            return brief(text, 80) if is_free and not amount_in(text) else ""
        stands_out = text.endswith(":") or (text.isupper() and not self._is_in_capitals)
        is_apart = before is not None and not any(before.cells)
        return brief(text.rstrip(":"), 80) if stands_out or is_apart else ""

    def _item(self, row: TableRow, parent: TableRow, heading: str, repeats: Counter[str]) -> Item:
        table, chosen = self._table, self._chosen
        parts = [_text(table, parent, at) for at in chosen.names]
        for at in chosen.variants:
            variant = _text(table, row, at)
            is_only = row is parent and repeats[row[chosen.names[0]]] == 1
            is_said = f" {words_of(variant)} " in f" {words_of(' '.join(parts))} "
            if not is_said and variant != "Default Title" and not (variant == "Regular" and is_only):
                parts.append(variant)
        name = " / ".join(brief(part, _NAME_CHARS) for part in parts if part)
        section, description = (
            "" if at is None else _plain(row[at] or parent[at]) for at in (chosen.section, chosen.description)
        )
        flags = [
            (at, words_of(row[at])) for role in (Role.AVAILABLE, Role.SHOWN) for at in self._having[role]
        ]
        is_sold_out = any(
            _SOLD_OUT.fullmatch(word) or (table.roles[at] is Role.AVAILABLE and _NO.fullmatch(word))
            for at, word in flags
        )
        return Item(
            name,
            None,
            brief(section or heading, 80),
            "" if description == name else description,
            is_available=not is_sold_out,
            where=self._where(row),
        )

    def _is_hidden(self, row: TableRow, by_cells_only: bool = False) -> bool:
        shown = [row[at] for at in self._having[Role.SHOWN]]
        return (
            (row.is_hidden and not by_cells_only)
            or any(c == "-1" or _NO.fullmatch(words_of(c)) or _HIDDEN.fullmatch(words_of(c)) for c in shown)
            or any(_YES.fullmatch(words_of(row[at])) for at in self._having[Role.ARCHIVED])
        )

    def _priced(self, item: Item, row: TableRow, column: int) -> Item:
        table, chosen = self._table, self._chosen
        header = table.headers[column]
        if row[column] and (len(chosen.prices) > 1 or _PER_UNIT.search(words_of(header))):
            item = replace(item, name=f"{item.name} / {header}")
        # An unquoted decimal comma leaves the cents in the next cell.
        is_spilt = table.headers[column + 1 : column + 2] == [""] and re.fullmatch(
            r"\d\d\d?", row[column + 1]
        )
        if row.is_too_long or (is_spilt and not table.sheet and column + 1 not in chosen.prices):
            return replace(item, reason="split")
        price = self._value(row[column])
        if isinstance(price, str):
            return replace(item, reason=price)
        stated = next((row[at] for at in self._having[Role.CURRENCY]), "")
        own = amount.mark if (amount := amount_in(row[column])) else ""
        marks = [each for each in (own, stated, mark_in(header), self._title_mark) if each]
        mark = min(marks, key=lambda each: len(currencies_of(each)), default="")
        item = replace(item, price=price, mark=brief(mark, 10))
        return item if chosen.sale is None else self._on_sale(item, price, row, row[chosen.sale])

    def _on_sale(self, item: Item, regular: Decimal, row: TableRow, cell: str) -> Item:
        price = self._value(cell)
        if price in ("empty", "zero"):
            return item
        unclear = replace(item, price=None, reason="sale")
        if isinstance(price, str) or price > regular:
            return unclear
        days = [date.min, date.max]
        for at in (at for at in self._having[Role.SALE_DATES] if row[at]):
            try:
                found = [date.fromisoformat(day) for day in re.findall(r"\d{4}-\d\d-\d\d", row[at])]
            except ValueError:
                return unclear
            if len(found) == 2:
                days = found
            elif len(found) == 1:
                days[bool(re.search(r"\b(end|termin|fin|fim)", words_of(self._table.headers[at])))] = found[0]
            else:
                return unclear
        return (
            replace(item, price=price)
            if days == [date.min, date.max]
            else replace(item, sale=Sale(price, *days))
        )

    def _value(self, cell: str) -> Decimal | Reason:
        if not (amount := amount_in(cell)):
            return "not_amount" if re.search(r"\w", cell) else "empty"
        value: Decimal | None = amount.value
        if amount.doubt:
            if amount.doubt not in self._separators:
                self._separators[amount.doubt] = self._meaning_of(cell, amount)
            value = {"thousands": value, "decimals": amount.as_decimals}.get(self._separators[amount.doubt])
        # More decimals than any price has: a formula's result, which the owner would round.
        if value is None or value != round(value, 4):
            return "ambiguous"
        return value or "zero"

    def _meaning_of(self, cell: str, amount: Amount) -> str:
        from babel.numbers import get_currency_precision

        typed = [each for text, each in self._amounts if not isinstance(text, Number)]
        doubted = [each for each in typed if each.doubt == amount.doubt]
        has_no_cents = self._currency and not get_currency_precision(self._currency)
        is_proved = marks_thousands(amount.doubt, typed) or has_no_cents
        if is_proved and all(each.as_decimals is not None for each in doubted):
            return "thousands"
        say = self._owner.say
        choices = [Choice("thousands", say("thousands", amount=f"{amount.value:f}"))]
        if amount.as_decimals is not None:
            choices.append(Choice("decimals", say("decimals", amount=f"{amount.as_decimals.normalize():f}")))
        choices.append(Choice("", say("leave_prices")))
        text = say("which_amount", cell=cell, count=len(doubted))
        return self._owner.ask(f"separator:{amount.doubt}", text, choices, len(choices) - 1)


def _check_currency(entries: list[_ItemBeingRead], owner: OwnerAnswers, currency: str) -> None:
    marks = Counter(each.item.mark for each in entries if each.item.mark)
    if not marks:
        return
    usual = currency or marks.most_common(1)[0][0]
    allowed = {currency} if currency else currencies_of(usual)
    if not (foreign := sorted(mark for mark in marks if mark != usual and not currencies_of(mark) & allowed)):
        return
    doubted = [each for each in entries if each.item.mark in foreign]
    text = owner.say(
        "which_currency", count=len(doubted), marks=brief(", ".join(foreign), 60), currency=usual
    )
    choices = [
        Choice("", owner.say("leave_prices")),
        Choice("own", owner.say("own_currency", currency=usual)),
    ]
    is_own = owner.ask(f"currency:{usual}:{foreign}", text, choices, 0)
    for entry in doubted:
        entry.item = replace(entry.item, mark="")
        if not is_own:
            entry.lose_price("currency")


def _clashes(entries: list[_ItemBeingRead]) -> list[list[_ItemBeingRead]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[folded(entry.item.name)].append(entry)
    return [group for group in groups.values() if len(group) > 1]


def _qualify(groups: list[list[_ItemBeingRead]], detail: Callable[[_ItemBeingRead], str]) -> None:
    for group in groups:
        details = [detail(entry) for entry in group]
        if len(set(map(folded, details))) > 1:
            for entry, text in zip(group, details, strict=True):
                name = entry.item.name
                if text := text.removeprefix(f"{name} "):
                    entry.item = replace(entry.item, name=f"{name} / {brief(text, 100)}")


def _named_apart(entries: list[_ItemBeingRead], owner: OwnerAnswers) -> list[Item]:
    for entry in entries:
        said = folded(f"{entry.item.name}\n{entry.item.section}\n{entry.item.description}")
        entry.item = replace(entry.item, identity=hashlib.sha256(said.encode()).hexdigest()[:16])
    _qualify(_clashes(entries), lambda entry: entry.item.section or entry.above)
    _qualify(_clashes(entries), lambda entry: entry.item.description)
    _ask_what_differs([g for g in _clashes(entries) if len({each.item.price for each in g}) > 1], owner)
    for group in _clashes(entries):
        if len({(each.item.price, each.item.sale) for each in group}) > 1:
            group[0].lose_price("repeated")
    firsts = {folded(entry.item.name): entry.item for entry in reversed(entries)}
    return [entry.item for entry in entries if firsts[folded(entry.item.name)] is entry.item]


def _ask_what_differs(groups: list[list[_ItemBeingRead]], owner: OwnerAnswers) -> None:
    """Only the owner can allow another column to be added to the items' names."""
    by_layout = defaultdict(list)
    for group in groups:
        if len({entry.table.layout for entry in group}) == 1:
            by_layout[group[0].table.layout].append(group)
    for layout, alike in by_layout.items():
        table, chosen = alike[0][0].table, alike[0][0].chosen
        columns = [
            at
            for at, role in enumerate(table.roles)
            if role not in (Role.PRIVATE, Role.FORMER_PRICE, *PRICES)
            and at not in (*chosen.prices, *chosen.names, *chosen.variants)
            and any(len({entry.row[at] for entry in group}) > 1 for group in alike)
        ][:10]
        if not columns:
            continue
        choices = [choice_of(table, at) for at in columns]
        if len(columns) > 1:
            labels = brief(", ".join(map(table.label, columns)), 200)
            choices.append(Choice(",".join(map(str, columns)), owner.say("together", columns=labels)))
        choices.append(Choice("", owner.say("leave_prices")))
        text = owner.say("which_detail", name=alike[0][0].item.name)
        for column in filter(None, owner.ask(f"detail:{layout}", text, choices, len(choices) - 1).split(",")):
            _qualify(alike, partial(_cell_of, int(column)))


def _cell_of(column: int, entry: _ItemBeingRead) -> str:
    return _text(entry.table, entry.row, column) if column < len(entry.table.headers) else ""
