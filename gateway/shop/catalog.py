"""All that is published at one moment, and the part of it that a model is shown for a thread."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from itertools import accumulate

from agent.store.database import Database
from agent.store.words import folded
from agent.system.text import brief
from gateway.shop.amounts import currencies_of
from gateway.shop.money import Bill, bill_for
from gateway.shop.records import Content, Item, Passage
from gateway.shop.search import Index

POSITIONS = 1_000_000
"""More than any publication has items or passages."""
WHOLE_ITEMS = 200
WHOLE_PASSAGE_BYTES = 8_000
PICKED_BYTES = 3_300
"""About 1,500 tokens: names and figures take little over two bytes a token."""

_WHOLE_DESCRIPTION_CHARS = 12_000
_ITEMS_HEADING = "Price list (id|name|price|details)"


@dataclass(frozen=True)
class Picked:
    items: tuple[Item, ...] = ()
    passages: tuple[Passage, ...] = ()
    text: str = ""
    """For the model."""


def searched_text(each: Item | Passage) -> tuple[str, str]:
    return (each.name, f"{each.section} {each.description}") if isinstance(each, Item) else ("", each.text)


class Catalog:
    """It never changes, so a turn that keeps one sees the same prices from start to end."""

    def __init__(
        self, database: Database, contents: Mapping[int, Content], currency: str, today: date
    ) -> None:
        self._database = database
        listed = [
            (r * POSITIONS + at, c.name, i)
            for r, c in contents.items()
            for at, i in enumerate(c.reading.items)
        ]
        marks = Counter(item.mark for _, _, item in listed if item.mark)
        self.currency = currency or next((mark for mark, _ in marks.most_common(1)), "")
        """The owner's ISO code. If that is unset, the lists' own mark, or empty."""
        names = Counter(folded(item.name) for _, _, item in listed)
        self._items = {
            rowid: replace(
                item,
                name=item.name if names[folded(item.name)] == 1 else f"{item.name} / {source}",
                price=self._price(item, today),
            )
            for rowid, source, item in listed
        }
        self._passages = {
            r * POSITIONS + at: p for r, c in contents.items() for at, p in enumerate(c.passages)
        }
        self.items = {item.id: item for item in self._items.values()}
        self.passages = tuple(self._passages.values())
        self.handouts = tuple(each.name for each in contents.values() if each.media_type)
        """The names of the photos and PDFs that can be sent."""
        has_many = len(self.items) > WHOLE_ITEMS
        is_long = sum(len(_quoted(each).encode()) for each in self.passages) > WHOLE_PASSAGE_BYTES
        self._item_index = _index("shop_item_words", self._items) if has_many else None
        self._passage_index = _index("shop_passage_words", self._passages) if is_long else None
        self.is_whole = not has_many and not is_long
        """Whether everything fits in the prompt. Then `pick` has nothing to add."""
        items, passages = () if has_many else tuple(self.items.values()), () if is_long else self.passages
        self.whole = Picked(items, passages, "\n".join([*_by_section(items), *map(_quoted, passages)]))
        """The items and passages that are shown in every prompt, where they are cached."""

    def _price(self, item: Item, today: date) -> Decimal | None:
        if item.mark not in ("", self.currency) and not currencies_of(item.mark) & currencies_of(
            self.currency
        ):
            return None  # The setting has changed since, or two lists disagree.
        is_on_sale = item.sale and item.sale.first_day <= today <= item.sale.last_day
        return item.sale.price if item.sale and is_on_sale else item.price

    def bill(self, wanted: Iterable[Mapping[str, object]]) -> Bill:
        """Make a bill from [{id, quantity}]. Raises BadOrder."""
        return bill_for(wanted, self.items, self.currency)

    async def pick(
        self, messages: Sequence[str], keep: Iterable[str] = (), size: int = PICKED_BYTES
    ) -> Picked:
        """Find what `whole` lacks for these messages (oldest first). The ids in `keep` are always shown."""
        latest = list(reversed(messages[-8:]))
        items: list[Item] = []
        passages: list[Passage] = []
        if self._passage_index:
            found = [self._passages[at] for at in await self._passage_index.find(self._database, latest, 10)]
            room = size * 2 // 5 if self._item_index else size
            passages = found[: _fitting(map(_quoted, found), room)]
        quotes = list(map(_quoted, passages))
        if self._item_index:
            items = [self.items[key] for key in keep if key in self.items]
            items += [self._items[at] for at in await self._item_index.find(self._database, latest, 50)]
            items = list(dict.fromkeys(items))
        heading = f"{_ITEMS_HEADING}, only the closest of {len(self.items)} rows:"
        lines = [_line(item, 160 if at < 5 else 0, at < 5) for at, item in enumerate(items)]
        count = _fitting(lines, size - len("\n".join([heading, *quotes]).encode()))
        text = "\n".join([heading, *lines[:count], *quotes] if count else quotes)
        return Picked(tuple(items[:count]), tuple(passages), text)


def _index(table: str, entries: Mapping[int, Item] | Mapping[int, Passage]) -> Index:
    return Index(table, {rowid: searched_text(each) for rowid, each in entries.items()})


def _fitting(lines: Iterable[str], room: int) -> int:
    return sum(size <= room for size in accumulate(len(line.encode()) + 1 for line in lines))


def _line(item: Item, description_chars: int, with_section: bool = False) -> str:
    price = "no price" if item.price is None else f"{item.price:f}"
    details = [
        "" if item.is_available else "not available",
        item.section if with_section else "",
        brief(item.description, description_chars) if description_chars else "",
    ]
    cells = [item.id, item.name, price, "; ".join(filter(None, details))]
    return "|".join(cell.replace("|", "/") for cell in cells if cell)


def _by_section(items: Sequence[Item]) -> list[str]:
    lengths = [len(item.description) for item in items if item.description]
    room = _WHOLE_DESCRIPTION_CHARS
    chars = room if sum(lengths) <= room else room // len(lengths)
    sections: dict[str, list[str]] = {"": []}
    for item in items:
        sections.setdefault(item.section, [f"# {item.section}"]).append(_line(item, chars))
    return [f"{_ITEMS_HEADING}:", *(line for lines in sections.values() for line in lines)] if items else []


def _quoted(passage: Passage) -> str:
    return f"[{passage.document}{f', page {passage.page}' if passage.page else ''}]\n{passage.text}"
