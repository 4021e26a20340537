"""Turning a notice into messages that fit Telegram's limits. Styles travel as entities, never as markup."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from telegramify_markdown import MessageEntity, RenderConfig, convert, split_entities, utf16_len

from agent.system.text import storable
from gateway.telegram.outbox import Due, Keyboard, Piece

MAX_TEXT = 4096
MAX_CAPTION = 1024
MAX_ENTITIES = 100

# The converter drops text that looks like HTML, and reads $5-$9, 2*3*4 and __init__.py as markup. So those
# characters are first replaced with Unicode noncharacters, which have the same length and never occur in real
# text.
_LITERAL = re.compile(
    r"""
    [<$&] | (?<=\s)\|\|(?=\s) | (?<!~)~(?!~)
    | (?<!\S)\W{0,3}?(?:[A-Za-z]:\\|\\\\\w)[^\s*]*                    # C:\Users\_x and \\server\share
    | \\(?![_*`\[\]\#|>\n])                                           # a backslash that escapes no markup
    | __+ | (?<=/)_ | _(?=/|\.\w) | (?<=\w\.)_(?=\w)                   # __init__, a/_b_/c and self._x
    | (?<=\w)\*(?=\w) | (?<=[A-Za-z0-9])\*\*(?=[A-Za-z0-9])           # 2*3 and 2**3
    | (?<=/)\*+(?=/|\.\w) | (?<=/)\*(?!\*) | (?<!\*)\*(?=\.\w) | \*\*(?=/\*)  # src/**/*.py
    | (?<=[A-Za-z0-9_])\[(?![^\]\n]{0,200}\]\(http)                   # handlers[0](event)
    """,
    re.VERBOSE,
)
_HIDE = {ord(literal): 0xFDD0 + number for number, literal in enumerate("<$*|&~\\_[")}
_SHOW = {hidden: shown for shown, hidden in _HIDE.items()}
_WEB_ADDRESS = re.compile(r"https?://[\w-]+\.[\w-]")

_STYLE = RenderConfig.isolated()
for _level in range(1, 5):
    setattr(_STYLE.markdown_symbol, f"heading_level_{_level}", "")


@dataclass(frozen=True)
class MessagePart:
    """One message."""

    text: str
    entities: Sequence[MessageEntity] = ()
    keyboard: Keyboard = ()
    file: Path | None = None
    photo: bytes | None = None


def lay_out(due: Due) -> list[MessagePart]:
    """The file comes first and the buttons last, so that nothing is approved before it has been shown."""
    text, entities = render(due.pieces)
    parts = list(_split(text, entities, MAX_TEXT))
    has_file = due.file or due.photo
    if has_file and len(parts) == 1 and utf16_len(parts[0].text) <= MAX_CAPTION:
        parts = [replace(parts[0], file=due.file, photo=due.photo)]
    elif has_file:
        parts.insert(0, MessagePart("", file=due.file, photo=due.photo))
    if due.keyboard:
        parts[-1:] = [replace(parts[-1] if parts else MessagePart("…"), keyboard=due.keyboard)]
    return parts


def render(pieces: Sequence[Piece]) -> tuple[str, list[MessageEntity]]:
    texts: list[str] = []
    entities: list[MessageEntity] = []
    offset = 0
    for style, source in pieces:
        text = storable(source)
        if style == "markdown":
            text, found = _from_markdown(text)
            entities += [entity.copy_with(offset=offset + entity.offset) for entity in found]
        elif style != "plain" and text:
            kind = "pre" if style == "code" and "\n" in text else style
            entities.append(MessageEntity(kind, offset, utf16_len(text)))
        texts.append(text)
        offset += utf16_len(text)
    return "".join(texts), entities


def _from_markdown(markdown: str) -> tuple[str, list[MessageEntity]]:
    hidden = _LITERAL.sub(lambda literal: literal[0].translate(_HIDE), markdown)
    text, found = convert(hidden, latex_escape=False, config=_STYLE)
    text = text.translate(_SHOW)
    entities = []
    for entity in found:
        url = entity.url and entity.url.translate(_SHOW)
        if url and not _WEB_ADDRESS.match(url):
            # Telegram refuses the whole message over a link to a file.
            text += "" if url in text else f"\n{url}"
        elif entity.type != "custom_emoji":
            entities.append(entity.copy_with(url=url))
    return (text, entities) if text.strip() else (markdown, [])


def _split(text: str, entities: list[MessageEntity], limit: int) -> Iterator[MessagePart]:
    for chunk, within in split_entities(text, entities, limit):
        if len(within) > MAX_ENTITIES and limit > MAX_ENTITIES:
            yield from _split(chunk, within, limit // 2)
        else:
            yield MessagePart(chunk, within)
