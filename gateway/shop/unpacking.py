"""Unpacks a workbook or a PDF in a process of its own, so that a hostile file cannot stall the daemon.

    python -m gateway.shop.unpacking xlsx|pdf < file

It prints JSON: {"content": ...}, or {"refused": the name of the cause}.
"""

import io
import json
import logging
import re
import resource
import sys
import warnings
import zipfile
from contextlib import suppress
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from gateway.shop import limits

_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row\b(?=[^<>]{0,400}\bhidden="(?:1|true)")[^<>]{0,400}?\br="(\d+)"')
_FORMAT_WORDS = re.compile(r'\[\$([^\]-]*)[^\]]*\]|"([^"]*)"|\\(.)|[_*].|\[[^\]]*\]|([$€£¥]|R(?=\$))')


class FileRefused(Exception):
    pass


def _workbook(data: bytes) -> list[dict[str, Any]]:
    # zipfile never gives more than the size that an entry states, so the stated sizes can be trusted.
    if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()) > (
        limits.MAX_UNPACKED_BYTES
    ):
        raise FileRefused("unpacked")
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    if len(book.worksheets) > limits.MAX_SHEETS:
        raise FileRefused("sheets")
    sheets, rows_left, cells_left = [], limits.MAX_ROWS, limits.MAX_CELLS
    for sheet in (each for each in book.worksheets if each.sheet_state == "visible"):
        sheet.reset_dimensions()  # The range that a sheet claims is often wrong, and may be huge.
        rows: list[list[Any]] = []
        for number, row in enumerate(sheet.iter_rows(), 1):
            filled = {at: _shown(cell) for at, cell in enumerate(row) if cell.value not in (None, "")}
            width = max(filled, default=-1) + 1
            cells_left -= width + (len(row) - width) // 20  # Empty cells with a style take time too.
            if number > 2**20 or (filled and number > rows_left):
                raise FileRefused("rows")
            if width > limits.MAX_COLUMNS or cells_left < 0:
                raise FileRefused("columns")
            if filled:
                rows += [[]] * (number - 1 - len(rows)) + [[filled.get(at, "") for at in range(width)]]
        rows_left -= len(rows)
        # When it streams, openpyxl has no public way to say which rows are hidden.
        with sheet._get_source() as source:
            hidden = [int(number) for number in _HIDDEN_ROW.findall(source.read())]
        sheets.append({"name": sheet.title, "rows": rows, "hidden": hidden})
    # A shared string is stored once, however many cells show it.
    if sum(len(cell) for each in sheets for row in each["rows"] for cell in row) > limits.MAX_BYTES:
        raise FileRefused("unpacked")
    return sheets


def _shown(cell: Any) -> str | list[str]:
    """Text, or a number in a list: with a decimal point, the decimals that the sheet shows, and its unit."""
    value = cell.value
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    number = Decimal(f"{value:.15g}")
    pattern = (cell.number_format or "").split(";")[0]
    unit = "".join("".join(parts) for parts in _FORMAT_WORDS.findall(pattern)).strip(" ()-\u00a0")[:40]
    digits = _FORMAT_WORDS.sub("", pattern).strip()
    if "%" in digits:
        return f"{(number * 100).normalize():f}%"
    if (places := re.fullmatch(r"[#,0]*0(?:\.([0#]+))?", digits)) and abs(number) < 10**15:
        number = number.quantize(Decimal(10) ** -min(len(places[1] or ""), 10), ROUND_HALF_UP)
    return [f"{number:f} {unit}".strip()]


def _pdf(data: bytes) -> list[str]:
    import pypdf

    reader = pypdf.PdfReader(io.BytesIO(data))
    if len(reader.pages) > limits.MAX_PAGES:
        raise FileRefused("pages")
    sizes: list[int] = []
    for page in reader.pages:
        try:
            contents = page.get_contents()
            sizes.append(0 if contents is None else len(contents.get_data()))
        except pypdf.errors.LimitReachedError:
            raise FileRefused("unpacked") from None
        if sizes[-1] > limits.MAX_PAGE_BYTES or sum(sizes) > limits.MAX_UNPACKED_BYTES:
            raise FileRefused("unpacked")
    pages: list[str] = []
    for page, size in zip(reader.pages, sizes, strict=True):
        # The plain mode would separate a menu's names from their prices.
        text = page.extract_text(extraction_mode="layout") if size else ""
        pages.append(re.sub(" {3,}", "   ", text))
        if sum(map(len, pages)) > limits.MAX_CHARACTERS:
            raise FileRefused("characters")
    return pages


def _is_out_of_memory(error: BaseException | None) -> bool:
    """lxml reports it as a syntax error with the code 2, and openpyxl wraps errors in its own."""
    if isinstance(error, MemoryError) or getattr(error, "code", None) == 2:
        return True
    return error is not None and _is_out_of_memory(error.__context__)


def main() -> None:
    # The limit on time ends this process even if the daemon has been killed.
    for limit, most in (
        (resource.RLIMIT_AS, limits.READER_MEMORY_BYTES),
        (resource.RLIMIT_CPU, limits.READER_SECONDS),
    ):
        with suppress(ValueError, OSError):  # macOS does not take the first.
            resource.setrlimit(limit, (most, most))
    warnings.simplefilter("ignore")
    logging.disable()
    # openpyxl would load numpy if it is installed, which reserves more memory than the limit.
    sys.modules["numpy"] = None  # type: ignore[assignment]
    answer: dict[str, Any]
    try:
        answer = {"content": (_pdf if sys.argv[1] == "pdf" else _workbook)(sys.stdin.buffer.read())}
    except FileRefused as refusal:
        answer = {"refused": str(refusal)}
    except Exception as error:  # A damaged file can raise anything in these libraries.
        answer = {"refused": "unpacked" if _is_out_of_memory(error) else "damaged"}
    sys.stdout.write(json.dumps(answer))


if __name__ == "__main__":
    main()
