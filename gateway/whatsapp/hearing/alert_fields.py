"""The named values in a bridge's request. Texts are pasted in unescaped, so many bodies are broken."""

import json
import re
from collections.abc import Iterator
from urllib.parse import unquote_plus

MAX_NESTING = 4

_NAME = r"[A-Za-z_][\w.]{0,40}"
_JSON_KEY = re.compile(rf'[{{,]\s{{0,40}}"({_NAME})"\s{{0,40}}:')
_FORM_KEY = re.compile(rf"(?:^|&)({_NAME})=")
_MAP_KEY = re.compile(rf"(?:^|, )({_NAME})=")
_APP_LINE = re.compile(r"com\.whatsapp(\.w4b)?|WhatsApp( Business)?")

Fields = Iterator[tuple[str, str]]


def fields_of(text: str, content_type: str) -> Fields:
    """In the order written. The shape decides, since the declared type is often wrong."""
    text = text.strip()
    if text.startswith("{"):
        yield from _pairs(_MAP_KEY, text[1:].removesuffix("}")) if _MAP_KEY.match(text[1:]) else _json(text)
    elif _FORM_KEY.match(text) or ("urlencoded" in content_type and "\n" not in text):
        # An encoded form holds no spaces. In any other, "+" and "%" are the sender's own.
        encoded = not re.search(r"\s", text)
        for name, value in _pairs(_FORM_KEY, text):
            yield name, unquote_plus(value) if encoded else value
    else:
        lines = text.replace("\r\n", "\n").split("\n", 2)
        if len(lines) == 3 and _APP_LINE.fullmatch(lines[0].strip()):
            yield from zip(("package", "title", "text"), lines, strict=True)


def sms_forwarder_fields(content: str) -> Fields:
    """SmsForwarder's default text: the package, the message, the title, the uid, the time and the device."""
    lines = content.replace("\r\n", "\n").split("\n")
    uid = max((index for index, line in enumerate(lines) if line.startswith("UID：")), default=0)
    if uid >= 2 and _APP_LINE.fullmatch(lines[0]):
        yield "title", lines[uid - 1]
        yield "text", "\n".join(lines[1 : uid - 1])


def _json(text: str) -> Fields:
    try:
        parsed = json.loads(text, object_pairs_hook=tuple, parse_int=str, parse_float=str, strict=False)
    except (ValueError, RecursionError):
        for name, value in _pairs(_JSON_KEY, text.removesuffix("}")):
            yield name, _unquoted(value.strip())
    else:
        yield from _flattened(parsed, MAX_NESTING)


def _flattened(pairs: tuple[tuple[str, object], ...], levels: int) -> Fields:
    for name, value in pairs:
        if isinstance(value, str | bool):
            yield name, value if isinstance(value, str) else json.dumps(value)
        elif isinstance(value, tuple) and levels:
            yield from _flattened(value, levels - 1)


def _pairs(key: re.Pattern[str], text: str) -> Fields:
    parts = key.split(text)
    return zip(parts[1::2], parts[2::2], strict=True)


def _unquoted(value: str) -> str:
    if not value.startswith('"'):
        return value
    quoted = value.rstrip("}, \r\n")
    try:
        return str(json.loads(quoted, strict=False))
    except ValueError:
        return quoted[1:-1] if quoted.endswith('"') else value[1:]
