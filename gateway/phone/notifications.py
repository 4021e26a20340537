"""The phone's notifications, from what `dumpsys notification` prints, redacted or not.

With --noredact, strangers' words are printed unescaped among Android's own lines. So a header counts only
outside a text and with its app's uid, and a jid only when the header's tag is its hash. A stranger who copies
the whole layout and knows the uid passes those tests. Only `vouched_by` rules that out.
"""

import base64
import hashlib
import re
from dataclasses import dataclass, field, replace

from gateway.phone.counters import is_counter, without_counter

GROUP_SUMMARY_FLAG = 0x200
PERSON_DOMAINS = ("@s.whatsapp.net", "@lid")
REPLY_MARKER = "⤷"
# For dumps that leave out android.selfDisplayName.
SELF_NAMES = ("You", "Du", "Tú", "Você", "Vous")

# WhatsApp's tag ends in a newline and is printed twice, so its header takes three lines.
_HEADER = re.compile(
    r"^ *NotificationRecord\((?P<identity>0x[0-9a-f]+): pkg=(?P<package>[\w.]+) "
    r"user=UserHandle\{(?P<user>-?\d{1,9})\} id=(?P<id>-?\d+) tag=(?P<tag>.{0,300}?)\n?"
    r"(?: importance=-?\d+)? key=.{0,600}?\n?\|(?P<uid>\d+)[a-zA-Z= ]{0,40}: Notification\((?P<details>.*)",
    re.MULTILINE,
)
_BUNDLE_START = re.compile(r"^ *(?:\[\d+\] )?Bundle\[\{(?=extras=|sender|text=)", re.MULTILINE)
_BUNDLE_END = re.compile(r", time=(\d{1,15})(?:, type=([\w./+;= -]{1,80}))?\}\]$", re.MULTILINE)
_EXTRAS_START = re.compile(r"^ +extras=\{$", re.MULTILINE)
_EXTRAS_END = re.compile(r"^ +\}$", re.MULTILINE)


@dataclass(frozen=True)
class NotifiedMessage:
    sender: str | None
    text: str
    time_ms: int | None
    # The owner's reply from the shade.
    own: bool = False
    media_type: str | None = None


@dataclass(frozen=True, kw_only=True)
class Notification:
    # None in an excerpt that has no header.
    package: str | None
    user: int
    jid: str | None
    # The chat's name.
    title: str | None
    group: bool | None
    # A summary repeats its app's other records, so it is given no jid and no messages.
    summary: bool
    redacted: bool
    count: int | None
    when_ms: int | None
    messages: tuple[NotifiedMessage, ...]
    # Its body, which is all that apps other than messengers give.
    text: str | None = None

    @property
    def direct(self) -> bool:
        return self.jid is not None and self.jid.endswith(PERSON_DOMAINS)

    @property
    def incoming(self) -> tuple[NotifiedMessage, ...]:
        return tuple(message for message in self.messages if not message.own)


def read_notifications(text: str, *, vouched_by: str | None = None) -> list[Notification]:
    """Every app's records.

    `vouched_by` is a redacted dump of the same moment, which holds no stranger's words. Records that it does
    not list are left out: their identities cannot be guessed.
    """
    text = text.replace("\r\n", "\n")
    records = _split(text)
    if not records:
        return [_read_excerpt(text)] if vouched_by is None and _BUNDLE_START.search(text) else []
    if vouched_by is not None:
        real = {header["identity"] for header in _HEADER.finditer(vouched_by.replace("\r\n", "\n"))}
        records = [record for record in records if record.header["identity"] in real]
    uids: dict[tuple[str, ...], str] = {}
    found: dict[tuple[str, ...], Notification] = {}
    for record in records:
        header = record.header
        if uids.setdefault(header.group("package", "user"), header["uid"]) != header["uid"]:
            continue
        key, notification = header.group("package", "user", "id", "tag"), _read_record(record)
        # Two records that claim one chat and disagree cannot both be believed.
        if found.setdefault(key, notification) != notification:
            found[key] = replace(found[key], title=None, messages=(), text=None)
    return list(found.values())


def of_app(package: str, notifications: list[Notification]) -> list[Notification]:
    """A cloned app and a work profile's copy have the same package and another Android user."""
    return [each for each in notifications if each.package == package and each.user == 0]


@dataclass
class _Record:
    header: re.Match[str]
    pieces: list[str] = field(default_factory=list)
    in_bundle: bool = False
    in_extras: bool = False

    def add(self, piece: str) -> None:
        self.pieces.append(piece)
        self.in_bundle = _left_open(piece, _BUNDLE_START, _BUNDLE_END, self.in_bundle)
        self.in_extras = _left_open(piece, _EXTRAS_START, _EXTRAS_END, self.in_extras)


def _split(text: str) -> list[_Record]:
    headers = list(_HEADER.finditer(text))
    records: list[_Record] = []
    for index, header in enumerate(headers, 1):
        if not (records and (records[-1].in_bundle or records[-1].in_extras)):
            records.append(_Record(header))
        records[-1].add(text[header.start() : headers[index].start() if index < len(headers) else None])
    return records


def _left_open(piece: str, start: re.Pattern[str], end: re.Pattern[str], was_open: bool) -> bool:
    opened, closed = _last(start, piece), _last(end, piece)
    if opened and closed:
        return opened.start() > closed.start()
    return bool(opened) or (was_open and not closed)


def _last(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    return max(pattern.finditer(text), key=lambda found: found.start(), default=None)


def _read_record(record: _Record) -> Notification:
    header = record.header
    details = header["details"].partition(" publicVersion=")[0]
    shortcut = _value(r"\bshortcut=(\S+)", details)
    tag = base64.b64encode(hashlib.sha256((shortcut or "").encode(errors="replace")).digest()).decode()
    return _read_body(
        "".join(record.pieces),
        package=header["package"],
        user=int(header["user"]),
        jid=shortcut if header["tag"] == tag else None,
        summary=_is_summary(details, header["tag"]),
    )


def _read_excerpt(text: str) -> Notification:
    shortcut = _last(re.compile(r"^ *shortcut=([\w.-]+@[\w.]+) found valid", re.MULTILINE), text)
    return _read_body(text, package=None, user=0, jid=shortcut[1] if shortcut else None, summary=False)


def _is_summary(details: str, tag: str) -> bool:
    flags = _value(r"\bflags=(\S+)", details)
    if flags is None:
        return tag == "null" and "groupKey=" in details
    # Android 15 names the flags.
    number = _value(r"^0x([0-9a-f]+)", flags)
    return bool(int(number, 16) & GROUP_SUMMARY_FLAG) if number else "GROUP_SUMMARY" in flags


def _read_body(body: str, *, package: str | None, user: int, jid: str | None, summary: bool) -> Notification:
    said_group = _value(r"^ *android\.isGroupConversation=Boolean \((\w+)\)", body)
    group = jid.endswith("@g.us") if jid else said_group == "true" if said_group else None
    redacted = _value(r"^ *android\.title=\w+ ([\[(])", body) == "["
    title = None if redacted else _title(body, group)
    listed = _value(r"^ *android\.messages=\w+\[\] \((\d{1,6})\)", body)
    when = _value(r"^ *when=(\d{1,15})", body)
    when_ms = int(when) if when else None
    messages = () if summary or redacted else _messages(body, title, when_ms)
    if listed and len(messages) > int(listed):
        # A text is posing as several messages.
        messages = ()
    count = listed or _value(r"^ *number=([1-9]\d{0,6})", body)
    return Notification(
        package=package,
        user=user,
        jid=jid,
        title=title or (None if group or not jid else next((m.sender for m in messages if not m.own), None)),
        group=group,
        summary=summary,
        redacted=redacted,
        count=int(count) if count else len(messages) or None,
        when_ms=when_ms,
        messages=messages,
        text=None if redacted else _extra("text", body),
    )


def _title(body: str, group: bool | None) -> str | None:
    if group and (name := _extra("conversationTitle", body)):
        return without_counter(name)
    title = without_counter(_extra("title", body) or "")
    return (title.rpartition(": ")[0] if group and ": " in title else title) or None


def _messages(body: str, title: str | None, when_ms: int | None) -> tuple[NotifiedMessage, ...]:
    section = re.split(r"(?m)^ *android\.messages=", body, maxsplit=1)[-1]
    section = re.split(r"(?m)^ *android\.messages\.historic=", section, maxsplit=1)[0]
    own_names = {_extra("selfDisplayName", body), *SELF_NAMES} - {title}
    bundles = _BUNDLE_START.split(section)[1:]
    if not bundles and "$MessagingStyle" in body:
        text = _extra("text", body)
        return (NotifiedMessage(None, text, when_ms),) if text and not is_counter(text) else ()
    return tuple(message for bundle in bundles if (message := _message(bundle, own_names)))


def _message(bundle: str, own_names: set[str | None]) -> NotifiedMessage | None:
    end = _last(_BUNDLE_END, bundle)
    if end is None:
        return None
    before, has_text, text = f", {bundle[: end.start()]}".partition(", text=")
    if not has_text:
        return None
    sender = before.partition(", sender=")[2].partition(", uri=")[0]
    if sender in ("", "null") or sender in own_names:
        return NotifiedMessage(None, text, int(end[1]), own=True, media_type=end[2])
    if REPLY_MARKER in sender[:3]:
        name, named, words = text.partition(": ")
        return NotifiedMessage(name if named else None, words or text, int(end[1]), media_type=end[2])
    return NotifiedMessage(sender, text, int(end[1]), media_type=end[2])


def _extra(name: str, body: str) -> str | None:
    """The first such value, when it fits on a line."""
    line = _value(rf"^ *android\.{name}=\w+ \((.*)", body)
    return line[:-1] if line and line.endswith(")") else None


def _value(pattern: str, text: str) -> str | None:
    found = re.search(pattern, text, re.MULTILINE)
    return found[1] if found else None
