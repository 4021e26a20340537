"""A preview as plain text, for the owner to read before they publish."""

from collections.abc import Iterator, Sequence

from agent.language import Language, Phrase
from agent.text import brief
from gateway.shop.money import written
from gateway.shop.records import DOUBTS, Item, Preview, Reading, Reason

_SAMPLES = 5
_PROBLEMS = 10

_COUNT = Phrase(
    "Items: {items}. With a price: {priced}.",
    "Artículos: {items}. Con precio: {priced}.",
    "Itens: {items}. Com preço: {priced}.",
)
_COLUMNS = (
    Phrase("Name", "Nombre", "Nome"),
    Phrase("Price", "Precio", "Preço"),
    Phrase("Also published", "También se publica", "Também publicado"),
    Phrase("Not published", "No se publica", "Não publicado"),
)
_NO_PRICE = Phrase("No price", "Sin precio", "Sem preço")
_LEFT_OUT = Phrase("Left out", "Se omite", "Omitido")
_ROW = Phrase("row", "fila", "linha")
_REPLACES = Phrase(
    "It replaces what is published under this name.",
    "Reemplaza lo publicado con este nombre.",
    "Substitui o que está publicado com este nome.",
)
_DOCUMENT = Phrase(
    "A document to quote. Its prices cannot be added up. Passages: {count}. It starts:",
    "Un documento para citar. Sus precios no se pueden sumar. Pasajes: {count}. Empieza así:",
    "Um documento para citar. Seus preços não podem ser somados. Trechos: {count}. Começa assim:",
)
_NO_TEXT = Phrase("It has no text to quote.", "No tiene texto para citar.", "Não tem texto para citar.")
_HANDOUT = Phrase(
    "The file can be sent to anyone who asks.",
    "El archivo se puede enviar a quien lo pida.",
    "O arquivo pode ser enviado a quem pedir.",
)
REASONS: dict[Reason, Phrase] = {
    "empty": Phrase("the cell is empty", "la celda está vacía", "a célula está vazia"),
    "zero": Phrase("the price is 0", "el precio es 0", "o preço é 0"),
    "not_amount": Phrase("it is not one amount", "no es un único importe", "não é um único valor"),
    "ambiguous": Phrase("the amount is unclear", "el importe no es claro", "o valor não está claro"),
    "currency": Phrase("another currency", "otra moneda", "outra moeda"),
    "repeated": Phrase("listed with different prices", "tiene precios distintos", "tem preços diferentes"),
    "split": Phrase("the row has too many cells", "a la fila le sobran celdas", "a linha tem células demais"),
    "sale": Phrase("the sale is unclear", "la oferta no es clara", "a promoção não está clara"),
    "no_name": Phrase("no name", "sin nombre", "sem nome"),
    "hidden": Phrase("hidden", "oculto", "oculto"),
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


def _problems(title: Phrase, items: Sequence[Item], language: Language) -> Iterator[str]:
    if items:
        yield f"{title(language)} ({len(items)}):"
    for item in items[:_PROBLEMS]:
        place = f"{brief(item.name, 50)} ({_ROW(language)} {item.where})".strip()
        yield f"• {place}: {REASONS[item.reason or 'empty'](language)}"
    if len(items) > _PROBLEMS:
        yield "…"
