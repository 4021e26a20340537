"""The phone's notifications, from what `dumpsys notification` prints, redacted or not.

With --noredact, strangers' words are printed unescaped among Android's own lines. So a header counts only
outside a text and with its app's uid. A stranger who copies the whole layout and knows the uid passes those
tests. Only `vouched_by` rules that out.
"""

import base64
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from gateway.phone.counters import is_counter, without_counter

GROUP_SUMMARY_FLAG = 0x200
PERSON_DOMAINS = ("@s.whatsapp.net", "@lid")
REPLY_MARKER = "⤷"
# For dumps that leave out android.selfDisplayName.
SELF_NAMES = ("You", "Du", "Tú", "Você", "Vous")

_DUMP_TITLE = "Current Notification Manager state"
_JID = re.compile(r"[\w.:-]+@[a-z.]+")
_PHONE_JID = re.compile(r"\d{6,15}@s\.whatsapp\.net")
# All of WhatsApp's chats share this notification id, and differ in their tags.
_CHAT_ID = "1"

_HEADER_START = re.compile(
    r"^[ >\t]*NotificationRecord\b(?:\((?P<identity>0x[0-9a-f]+))?(?:.{0,80}?\bpkg=(?P<package>[\w.]+))?",
    re.MULTILINE,
)
# The key is user|package|id|tag|uid. A group's name, or words of the maker's own, may follow it.
# WhatsApp's tag ends in a newline and is printed twice, so its header takes three lines.
_HEADER = re.compile(
    r" *NotificationRecord\(0x[0-9a-f]+: pkg=(?P<package>[\w.]+) "
    r"user=UserHandle\{(?P<user>-?\d{1,9})\} id=(?P<id>-?\d{1,10}) tag=(?P<tag>.{0,600}?)\n?"
    r"(?: \w+=[\w-]*){0,4} key=-?\d+\|[\w.]+\|-?\d+\|(?:(?P=tag)|[^|\n]{0,600})\n?"
    r"\|(?P<uid>\d+).{0,600}?: Notification\((?P<details>.*)"
)
_BUNDLE_START = re.compile(r"^ *(?:\[\d+\] )?Bundle\[\{(?=extras=|sender|text=)", re.MULTILINE)
_BUNDLE_END = re.compile(r", time=(\d{1,15})(?:, type=([\w./+;= -]{1,80}))?\}\]$", re.MULTILINE)
_EXTRA_END = re.compile(r"\)\s*\Z|\)\n\s*(?: [\w.$:-]+=|android\.[\w.]+=|\}$|\[\d+\] )", re.MULTILINE)
_TIMED_OUT = re.compile(r"^\*\*\* SERVICE .* DUMP TIMEOUT", re.MULTILINE)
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
    # Android's id for the record, which its app chooses.
    id: int | None = None
    # Android's tag for the record. WhatsApp sets it to the hash of a jid.
    tag: str | None = None

    @property
    def tag_hashes(self) -> Literal["jid", "lid", "neither"] | None:
        """Whether the tag is the hash of the chat's jid, of its @lid shortcut, or of neither.

        None if this is not a chat's record.
        """
        if self.jid is None or self.tag is None:
            return None
        if self.tag != tag_of(self.jid):
            return "neither"
        return "lid" if self.jid.endswith("@lid") else "jid"

    @property
    def has_proved_number(self) -> bool:
        """The jid holds the contact's phone number. The digits of an @lid are not one."""
        return self.tag is not None and bool(_PHONE_JID.fullmatch(self.jid or ""))

    @property
    def direct(self) -> bool:
        return self.jid is not None and self.jid.endswith(PERSON_DOMAINS)

    @property
    def incoming(self) -> tuple[NotifiedMessage, ...]:
        return tuple(message for message in self.messages if not message.own)


class UnparsedHeader(NamedTuple):
    # None if not even that could be read.
    package: str | None
    line: str


class Notifications(list[Notification]):
    """The records that were read in a dump, and what could not be read in it."""

    def __init__(
        self,
        records: Iterable[Notification] = (),
        unparsed: Iterable[UnparsedHeader] = (),
        *,
        whole: bool = True,
    ) -> None:
        super().__init__(records)
        self.unparsed_headers = tuple(unparsed)
        self.whole = whole
        """False if Android gave no dump, or gave up part of the way."""

    @property
    def unparsed(self) -> int:
        return len(self.unparsed_headers)

    @property
    def problem(self) -> str | None:
        """Why some notifications may be missing, in one line of English that holds nobody's text."""
        if self.unparsed:
            return f"{self.unparsed} of {self.unparsed + len(self)} notification headers have an unknown form"
        return None if self.whole else "Android did not print its whole list of notifications"

    def without_summaries(self) -> "Notifications":
        return Notifications(
            (each for each in self if not each.summary), self.unparsed_headers, whole=self.whole
        )


def tag_of(jid: str) -> str:
    return base64.b64encode(hashlib.sha256(jid.encode(errors="replace")).digest()).decode()


def is_notification_dump(text: str) -> bool:
    """Or an excerpt of one."""
    return _DUMP_TITLE in text or bool(_HEADER_START.search(text) or _BUNDLE_START.search(text))


def read_notifications(text: str, *, vouched_by: str | None = None) -> Notifications:
    """Every app's records.

    `vouched_by` is a redacted dump of the same moment, which holds no stranger's words. Records that it does
    not list are left out: their identities cannot be guessed.
    """
    text = _with_plain_line_ends(text)
    if vouched_by is None:
        records = _split(text, set())
        if not records and _BUNDLE_START.search(text):
            return Notifications([_read_excerpt(text)])
        listed, whole = records, is_notification_dump(text)
    else:
        listed = _split(_with_plain_line_ends(vouched_by), set())
        real = {record.identity for record in listed if record.identity}
        records = [record for record in _split(text, real) if record.identity in real]
        whole = all(
            is_notification_dump(each) and not _TIMED_OUT.search(each[-200:]) for each in (vouched_by, text)
        )
    unparsed = [
        UnparsedHeader(record.package, record.pieces[0].partition("\n")[0])
        for record in listed
        if not record.header
    ]
    return Notifications(_believed(records, vouched=vouched_by is not None), unparsed, whole=whole)


def of_app(package: str, notifications: Notifications) -> Notifications:
    """A cloned app and a work profile's copy have the same package and another Android user."""
    return Notifications(
        (each for each in notifications if each.package == package and each.user == 0),
        (each for each in notifications.unparsed_headers if each.package in (package, None)),
        whole=notifications.whole,
    )


def _with_plain_line_ends(text: str) -> str:
    # An old adb on Windows doubles the carriage return.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n")


@dataclass
class _Record:
    identity: str | None
    package: str | None
    # None if it did not parse. It still ends the record before it, which must not take its messages.
    header: re.Match[str] | None
    pieces: list[str] = field(default_factory=list)
    in_bundle: bool = False
    in_extras: bool = False

    def add(self, piece: str) -> None:
        self.pieces.append(piece)
        self.in_bundle = _left_open(piece, _BUNDLE_START, _BUNDLE_END, self.in_bundle)
        self.in_extras = _left_open(piece, _EXTRAS_START, _EXTRAS_END, self.in_extras)


def _split(text: str, real: set[str]) -> list[_Record]:
    """A header that is known to be real starts a record even after a text that seems not to have ended."""
    starts = list(_HEADER_START.finditer(text))
    records: list[_Record] = []
    for index, start in enumerate(starts, 1):
        piece = text[start.start() : starts[index].start() if index < len(starts) else None]
        if start["identity"] in real or not (records and (records[-1].in_bundle or records[-1].in_extras)):
            records.append(_Record(start["identity"], start["package"], _HEADER.match(piece)))
        records[-1].add(piece)
    return records


def _believed(records: list[_Record], *, vouched: bool) -> list[Notification]:
    uids: dict[tuple[str, ...], str] = {}
    found: dict[tuple[str, ...], Notification] = {}
    for record in records:
        header = record.header
        if not header:
            continue
        # Android itself posts some records in an app's name, under another uid.
        if (
            not vouched
            and uids.setdefault(header.group("package", "user", "id"), header["uid"]) != header["uid"]
        ):
            continue
        key, notification = header.group("package", "user", "id", "tag"), _read_record(header, record)
        if vouched:
            # An update that is about to be shown is printed after the record that it replaces.
            found[key] = notification
        elif found.setdefault(key, notification) != notification:
            # If two records name the same chat and disagree, one of them is false.
            found[key] = replace(found[key], title=None, messages=(), text=None)
    return list(found.values())


def _left_open(piece: str, start: re.Pattern[str], end: re.Pattern[str], was_open: bool) -> bool:
    opened, closed = _last(start, piece), _last(end, piece)
    if opened and closed:
        return opened.start() > closed.start()
    return bool(opened) or (was_open and not closed)


def _last(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    return max(pattern.finditer(text), key=lambda found: found.start(), default=None)


def _read_record(header: re.Match[str], record: _Record) -> Notification:
    details = header["details"].partition(" publicVersion=")[0]
    shortcut = _value(r"\bshortcut=([^\s)]+)", details) or ""
    tag = None if header["tag"] == "null" else header["tag"]
    summary = _is_summary(details, header["tag"])
    # It is not known which jid the tag hashes when the shortcut is an @lid, so the two need not agree.
    is_chat = tag == tag_of(shortcut) or (tag and header["id"] == _CHAT_ID and _JID.fullmatch(shortcut))
    notification = _read_body(
        "".join(record.pieces),
        package=header["package"],
        user=int(header["user"]),
        jid=shortcut if is_chat and not summary else None,
        summary=summary,
    )
    return replace(notification, id=int(header["id"]), tag=tag)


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
    redacted = _value(r"^ *android\.(?:title|text)=\w+ ([\[(])", body) == "["
    title = None if redacted else _title(body, group)
    listed = _value(r"^ *android\.messages=\w+\[\] \((\d{1,6})\)", body)
    when = _value(r"^ *when=(\d{1,15})", body)
    when_ms = int(when) if when else None
    messages = () if summary or redacted else _messages(body, title, when_ms)
    if listed and len(messages) > int(listed):
        # One message's text imitates the layout of several messages.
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
    """The first such value. It can run over several lines, and ends where the next one begins."""
    start = re.search(rf"^ *android\.{name}=\w+ \(", body, re.MULTILINE)
    end = start and _EXTRA_END.search(body, start.end())
    return body[start.end() : end.start()] or None if start and end else None


def _value(pattern: str, text: str) -> str | None:
    found = re.search(pattern, text, re.MULTILINE)
    return found[1] if found else None
