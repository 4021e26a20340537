"""A preview as plain text, for the owner to read before they publish."""

from collections.abc import Iterator, Sequence

from agent.language import Language, Text
from agent.system.text import brief
from gateway.shop.money import written
from gateway.shop.records import DOUBTS, Item, Preview, Reading, Reason

_SAMPLES = 5
_PROBLEMS = 10

_COUNT = Text("Items: {items}. With a price: {priced}.")
_COLUMNS = (
    Text("Name"),
    Text("Price"),
    Text("Also published"),
    Text("Not published"),
)
_NO_PRICE = Text("No price")
_LEFT_OUT = Text("Left out")
_ROW = Text("row")
_REPLACES = Text("It replaces what is published under this name.")
_DOCUMENT = Text("A document to quote. Its prices cannot be added up. Passages: {count}. It starts:")
_NO_TEXT = Text("It has no text to quote.")
_HANDOUT = Text("The file can be sent to anyone who asks.")
REASONS: dict[Reason, Text] = {
    "empty": Text("the cell is empty"),
    "zero": Text("the price is 0"),
    "not_amount": Text("it is not one amount"),
    "ambiguous": Text("the amount is unclear"),
    "currency": Text("another currency"),
    "repeated": Text("listed with different prices"),
    "split": Text("the row has too many cells"),
    "sale": Text("the sale is unclear"),
    "no_name": Text("no name"),
    "hidden": Text("hidden"),
}


def describe(preview: Preview, currency: str, language: Language) -> str:
    """Without the question, which the caller shows with its choices."""
    content = preview.content
    lines = [content.name]
    if content.reading.items:
        lines += _table(content.reading, currency, language)
    if content.passages:
        lines += [_DOCUMENT(language, count=len(content.passages)), brief(content.passages[0].text, 300)]
    elif content.kind == "document":
        lines.append(_NO_TEXT(language))
    lines += [_HANDOUT(language)] * bool(content.media_type) + [_REPLACES(language)] * preview.replaces
    return "\n".join(lines)


def _table(reading: Reading, currency: str, language: Language) -> Iterator[str]:
    priced = [(item, item.price) for item in reading.items if item.price is not None]
    yield _COUNT(language, items=len(reading.items), priced=len(priced))
    groups = zip(*((c.name, c.price, c.details, c.private) for c in reading.columns), strict=True)
    for title, group in zip(_COLUMNS, groups, strict=True):
        if labels := dict.fromkeys(label for labels in group for label in labels):
            yield f"{title(language)}: {brief(', '.join(labels), 200)}"
    # A misread amount is likely to be the lowest or the highest.
    extremes = [pick(priced, key=lambda each: each[1]) for pick in (min, max)]
    for item, price in dict.fromkeys(priced[:: len(priced) // _SAMPLES + 1] + extremes):
        yield f"• {brief(item.name, 120)}: {written(price, currency or item.mark, language)}"
    unpriced = [item for item in reading.items if item.price is None]
    yield from _problems(_NO_PRICE, sorted(unpriced, key=lambda item: item.reason not in DOUBTS), language)
    yield from _problems(_LEFT_OUT, reading.left_out, language)
    if reading.skipped_sheets:
        yield f"{_LEFT_OUT(language)}: {brief(', '.join(reading.skipped_sheets), 200)}"


def _problems(title: Text, items: Sequence[Item], language: Language) -> Iterator[str]:
    if items:
        yield f"{title(language)} ({len(items)}):"
    for item in items[:_PROBLEMS]:
        place = f"{brief(item.name, 50)} ({_ROW(language)} {item.where})".strip()
        yield f"• {place}: {REASONS[item.reason or 'empty'](language)}"
    if len(items) > _PROBLEMS:
        yield "…"
