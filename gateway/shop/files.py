"""Reads an upload as sheets or pages, within the limits. These functions block, so call them in a thread."""

import codecs
import csv
import io
import json
import re
import subprocess
import sys
import unicodedata
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePath
from typing import Any, Literal

from agent.system.text import storable
from gateway.shop import limits
from gateway.shop.amounts import Number
from gateway.shop.headers import Role, role_of
from gateway.shop.wording import Refusal
from gateway.text.marks import clean

Format = Literal["csv", "xlsx", "pdf", "text", "photo"]

_PASSAGE_CHARS = 600
_LINE_ENDS = "\r\n"


@dataclass(frozen=True)
class Sheet:
    name: str
    """Empty for a CSV file."""
    rows: list[list[str]]
    hidden: frozenset[int] = frozenset()
    """Row numbers, counted from 1."""


def read_upload(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(limits.MAX_BYTES + 1)


def format_of(name: str, data: bytes) -> Format:
    if len(data) > limits.MAX_BYTES:
        raise Refusal("bytes")
    if not data.strip():
        raise Refusal("empty")
    if data.startswith(b"%PDF"):
        return "pdf"
    if data.startswith((b"\xff\xd8\xff", b"\x89PNG")) or (data[:4], data[8:12]) == (b"RIFF", b"WEBP"):
        return "photo"
    suffix = PurePath(name).suffix.lower()
    if data.startswith(b"PK\x03\x04"):
        if b"xl/workbook.xml" not in data:
            raise Refusal("format")
        return "xlsx"
    if re.match(rb"\W{0,20}<(!doctype|html|\?xml)", data, re.IGNORECASE):
        raise Refusal("web_page")
    if suffix in (".md", ".markdown"):
        return "text"
    if suffix in (".txt", ".text"):
        # Excel saves "Unicode text" as a table with tabs.
        return "csv" if _has_header(_sample(_decoded(data), "\t")[:5]) else "text"
    if suffix in (".pdf", ".xlsx", ".jpg", ".jpeg", ".png"):
        raise Refusal("damaged")
    return "csv"


def tidy(text: str) -> str:
    """On one line, without invisible marks."""
    return " ".join(unicodedata.normalize("NFC", clean(storable(text))).split())


def sheets_of(form: Format, data: bytes) -> list[Sheet]:
    if form == "csv":
        return [Sheet("", _csv_rows(_decoded(data)))]
    if form != "xlsx":
        raise Refusal("not_table")
    return [
        Sheet(
            tidy(sheet["name"]),
            [[tidy(c) if isinstance(c, str) else Number(c[0]) for c in row] for row in sheet["rows"]],
            frozenset(sheet["hidden"]),
        )
        for sheet in _unpacked("xlsx", data)
    ]


def pages_of(form: Format, data: bytes) -> list[str]:
    pages = _unpacked("pdf", data) if form == "pdf" else [_decoded(data)]
    if sum(map(len, pages)) > limits.MAX_CHARACTERS:
        raise Refusal("characters")
    # Only ligatures are unfolded: NFKC on everything would turn 1½ into 11⁄2.
    unfolded = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
    return [clean(storable(page)).translate(unfolded) for page in pages]


def passages_of(page: str) -> list[str]:
    """Pieces that end at a line or a sentence. Each repeats the Markdown heading that it stands under."""
    passages: list[str] = []
    heading, lines, size = "", list[str](), 0
    for whole in filter(None, map(str.strip, page.splitlines())):
        # Wide gaps separate the columns of a PDF.
        line = re.sub(r"\s{3,}", " | ", whole)
        is_heading = bool(re.match(r"#{1,6} ", line))
        for piece in _pieces(line):
            is_full = size + len(piece) > _PASSAGE_CHARS
            if lines and (is_full or (is_heading and not lines[-1].startswith("#"))):
                passages.append("\n".join(lines))
                lines = [heading] if heading and not is_heading else []
                size = sum(len(each) + 1 for each in lines)
                if len(passages) >= limits.MAX_PASSAGES:
                    raise Refusal("passages")
            lines.append(piece)
            size += len(piece) + 1
        heading = line[:100] if is_heading else heading
    return [*passages, "\n".join(lines)] if lines else passages


def _pieces(line: str) -> list[str]:
    pieces, start = [], 0
    while len(line) - start > _PASSAGE_CHARS:
        window = line[start : start + _PASSAGE_CHARS]
        end = window.rfind(". ") + 1 or window.rfind(" ") + 1 or _PASSAGE_CHARS
        pieces.append(window[:end].strip())
        start += end
    return [*pieces, line[start:].strip()]


def check_photo(data: bytes) -> None:
    from PIL import Image

    # Our own limit is lower, and has its own message.
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
    try:
        with Image.open(io.BytesIO(data)) as image:
            if image.width * image.height > limits.MAX_PIXELS:
                raise Refusal("pixels")
            image.verify()
    except Image.DecompressionBombError:
        raise Refusal("pixels") from None
    except (OSError, SyntaxError, ValueError):
        raise Refusal("damaged") from None


def _unpacked(form: str, data: bytes) -> Any:
    command = [sys.executable, "-P", "-m", "gateway.shop.unpacking", form]
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=limits.READER_SECONDS)
    except subprocess.TimeoutExpired:
        raise Refusal("slow") from None
    answer = {"refused": "damaged"} if done.returncode else json.loads(done.stdout)
    if "refused" in answer:
        raise Refusal(answer["refused"])
    return answer["content"]


def _decoded(data: bytes) -> str:
    """A detector misreads short lists, such as one whose only special character is a euro sign."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if is_wide else ("utf-8-sig", "cp1252"):
        with suppress(UnicodeDecodeError):
            if "\0" not in (text := data.decode(encoding)):
                return text
    raise Refusal("format")


def _csv_rows(text: str) -> list[list[str]]:
    declared = re.match(r'"?sep=([,;|\t])', text)
    delimiter = declared[1] if declared else max("\t;|,", key=lambda each: _fit(text, each))
    rows: list[list[str]] = []
    cells = 0
    # We add a last line to detect a quote that never closes, which would hide the rows after it.
    reader = _reader(f"{text.rstrip(_LINE_ENDS)}\n\0", delimiter)
    try:
        for row in reader:
            cells += len(row)
            if len(rows) > limits.MAX_ROWS and any(row) and row != ["\0"]:
                raise Refusal("rows")
            if any(row[limits.MAX_COLUMNS :]) or cells > limits.MAX_CELLS:
                raise Refusal("columns")
            if len(rows) <= limits.MAX_ROWS or row == ["\0"]:
                rows.append(
                    [tidy(cell) if cell and cell != "\0" else cell for cell in row[: limits.MAX_COLUMNS]]
                )
    except csv.Error:
        raise Refusal("quote", row=len(rows) + 1) from None
    if rows.pop() != ["\0"]:
        raise Refusal("quote", row=len(rows) + 1)
    return [[], *rows[1:]] if declared else rows


def _reader(text: str, delimiter: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _sample(text: str, delimiter: str) -> list[list[str]]:
    return list(islice(_reader(text[:100_000], delimiter), 200))


def _has_header(rows: list[list[str]]) -> bool:
    return any(len(row) > 1 and Role.PRICE in map(role_of, row[: limits.MAX_COLUMNS]) for row in rows)


def _fit(text: str, delimiter: str) -> tuple[bool, float]:
    """csv.Sniffer is misled by titles, and by decimal commas on every row."""
    rows = _sample(text, delimiter)
    alike = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    return _has_header(rows[:30]), alike * (0.7 if delimiter == "," else 1)
