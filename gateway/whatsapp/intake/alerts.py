"""Parsing a bridge's alert. Its text may be relayed to the owner, but is never answered."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import unquote_plus

from agent.system.text import storable
from gateway.phone.counters import is_counter, without_counter
from gateway.text.marks import clean
from gateway.whatsapp.settings import MAX_ALERT_BYTES

# Field names, in lower case and without "_" or ".", the best first.
_TEXT = (
    *("big", "bigtext", "textbig", "androidbigtext", "text", "message", "notificationtext", "androidtext"),
    *("orgcontent", "notification", "body", "msg", "content"),
)
_TITLE = ("title", "androidtitle", "notificationtitle", "sender", "contact", "chatname", "name", "from")
_GROUP = ("groupname", "androidconversationtitle")
_APP = ("messengerpackagename", "package", "packagename", "apppackage", "app", "from")

_PACKAGE = re.compile(r"(?:com|org|net|android)(?:\.\w+)+")
_APP_NAMES = ("whatsapp", "whatsapp business", "wa business")
# Whole values that are a variable: Tasker's, MacroDroid's, Jinja's and a shell's.
_ONLY_VARIABLE = re.compile(
    r"%[A-Za-z]\w{2,}(?:\(\d*\))?|\{\w+(?:=\w+)?\}|\{\{.*\}\}|\$\{\w+\}|\$[A-Z_]{3,}|null"
)
_KNOWN_VARIABLE = re.compile(
    r"%(?:evtprm\d|NTITLE|an(?:title|text|subtext|app|package)(?:big|lines)?)\b"
    r"|[{\[](?:notification|not_\w{1,30}|title|content|org_content|from|msg)[}\]]"
)
# What Android and WhatsApp write in a message's place.
_PLACEHOLDER = re.compile(
    r"sensitive notification content hidden|contents? hidden|new message|checking for new messages"
    r"|you may have new messages|backup in progress"
    r"|(?:incoming|ongoing|missed) (?:group )?(?:voice |video )?call"
    r"|(?:se ocultó el )?contenido (?:(?:sensible|confidencial) (?:de la notificación ?)?)(?:oculto)?"
    r"|contenido oculto|nuevo mensaje|mensaje nuevo|(?:buscando|comprobando si hay) mensajes nuevos"
    r"|(?:video)?llamada (?:de voz )?(?:entrante|perdida|en curso)"
    r"|conteúdo (?:(?:sensível|confidencial) d[ae] notificação )?(?:está )?ocult(?:ad)?o|nova mensagem"
    r"|(?:procurando|verificando) novas mensagens|(?:chamada|ligação) de (?:voz|vídeo) (?:recebida|perdida)"
    r"|(?:vertrauliche|sensible)r? benachrichtigungsinhalte? (?:ausgeblendet|verborgen)|neue nachricht"
    r"|(?:le )?contenu sensible de la notification (?:a été )?masqué|nouveau message"
    r"|contenuti sensibili della notifica nascosti|nuovo messaggio"
)


@dataclass(frozen=True)
class AlertMessage:
    sender: str | None
    text: str
    # The group, if it came from one.
    chat: str | None = None


def read_alert(body: bytes, content_type: str, query: Mapping[str, str]) -> AlertMessage | None:
    """None means that the alert is only a wake-up. Never raises."""
    if len(body) > MAX_ALERT_BYTES:
        return None
    fields: dict[str, str] = {}
    # If a name is repeated, the first value is used: an unescaped message could add fields after its own.
    for name, value in (*fields_of(body.decode("utf-8-sig", "replace"), content_type), *query.items()):
        fields.setdefault(re.sub("[_.]", "", name.lower()), clean(storable(value)))
    fields.update(sms_forwarder_fields(fields.get("content", "")))
    app = _first(fields, _APP) or ""
    if _PACKAGE.fullmatch(app) and "whatsapp" not in app:
        return None
    title = _first({name: value for name, value in fields.items() if not _PACKAGE.fullmatch(value)}, _TITLE)
    if title and (title.lower() in _APP_NAMES or _is_placeholder(title)):
        return None
    text = _first(fields, (*_TEXT, "prompt"))
    if text is None or _is_placeholder(text):
        return None
    # A prompt is a template that the owner wrote, such as "WhatsApp from NAME: TEXT".
    if text == fields.get("prompt") and _is_placeholder(text.rpartition(": ")[2]):
        return None
    sender, chat = _sender_and_group(title, fields)
    return AlertMessage(sender.removeprefix("~").strip() if sender else None, text, chat)


def _first(fields: Mapping[str, str], names: tuple[str, ...]) -> str | None:
    values = (fields.get(name) for name in names)
    return next(
        (v for v in values if v and not _ONLY_VARIABLE.fullmatch(v) and not _KNOWN_VARIABLE.search(v)), None
    )


def _is_placeholder(text: str) -> bool:
    placeholder = _PLACEHOLDER.fullmatch(text.lower().rstrip(".… "))
    return bool(placeholder or _ONLY_VARIABLE.fullmatch(text)) or is_counter(text)


def _sender_and_group(title: str | None, fields: Mapping[str, str]) -> tuple[str | None, str | None]:
    if member := _first(fields, ("groupparticipant",)):
        return member, title
    title = without_counter(title or "")
    group = without_counter(_first(fields, _GROUP) or "") or None
    if fields.get("isgroup") == "true":
        return None, title or None
    if fields.get("androidisgroupconversation") == "false":
        return title or None, None
    chat, _, sender = title.rpartition(": ")
    return sender or None, group or chat or None


MAX_NESTING = 4

_NAME = r"[A-Za-z_][\w.]{0,40}"
_JSON_KEY = re.compile(rf'[{{,]\s{{0,40}}"({_NAME})"\s{{0,40}}:')
_FORM_KEY = re.compile(rf"(?:^|&)({_NAME})=")
_MAP_KEY = re.compile(rf"(?:^|, )({_NAME})=")
_APP_LINE = re.compile(r"com\.whatsapp(\.w4b)?|WhatsApp( Business)?")

Fields = Iterator[tuple[str, str]]


def fields_of(text: str, content_type: str) -> Fields:
    """The fields, in order. The format is guessed from the text, since the declared type is often wrong."""
    text = text.strip()
    if text.startswith("{"):
        yield from _pairs(_MAP_KEY, text[1:].removesuffix("}")) if _MAP_KEY.match(text[1:]) else _json(text)
    elif _FORM_KEY.match(text) or ("urlencoded" in content_type and "\n" not in text):
        # An encoded form holds no spaces. If the form is not encoded, "+" and "%" are literal.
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
