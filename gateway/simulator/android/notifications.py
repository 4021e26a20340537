"""`dumpsys notification`: a record for each chat, a summary that repeats them, and another app's."""

import base64
import hashlib
import zlib
from dataclasses import dataclass

from gateway.simulator import words
from gateway.simulator.android.program import lines
from gateway.simulator.chats import AppChat, AppMessage, InstalledWhatsApp
from gateway.simulator.phone import VirtualPhone
from gateway.simulator.screens.view import FLAG

ICONS = {"photo": "📷 ", "view_once": "① ", "voice": "🎤 ", "document": "📄 ", "sticker": "💟 "}
GROUP_SUMMARY, ALERT_ONCE, AUTO_CANCEL = 0x200, 0x8, 0x10
FLAG_NAMES = {GROUP_SUMMARY: "GROUP_SUMMARY", ALERT_ONCE: "ONLY_ALERT_ONCE", AUTO_CANCEL: "AUTO_CANCEL"}

Extras = dict[str, str | bool | list[str]]


@dataclass
class NotificationRecord:
    package: str
    tag: str
    channel: str
    shortcut: str
    flags: int
    count: int
    created: float
    updated: float
    extras: Extras


def notifications(phone: VirtualPhone, *, redact: bool, only: str = "") -> str:
    """Android keeps the packages whose names contain `only`, so com.whatsapp brings Business too."""
    at, records = phone.booted_at, []
    for place, (package, title, text) in enumerate(phone.other_notifications):
        extras: Extras = {"android.title": title, "android.text": text}
        records.append(
            NotificationRecord(package, f"n{place}", "general", "null", AUTO_CANCEL, 0, at, at, extras)
        )
    for app in phone.apps.values():
        chats = sorted(
            (chat for chat in app.chats if chat.notified), key=lambda chat: chat.recency, reverse=True
        )
        if chats:
            records += [_summary(app, chats), *(_conversation(phone, app, chat) for chat in chats)]
    printed = (_print(phone, record, redact) for record in records if only in record.package)
    return lines(
        "Current Notification Manager state" + (f" (filtered to '{only}'):" if only else ":"),
        "  Notification List:",
        *printed,
        "  ",
        "  mUseAttentionLight=false",
    )


def number_behind(lid: str) -> str:
    """The phone-number jid of the contact with this @lid. Its digits have nothing to do with the @lid's."""
    return f"1555{zlib.crc32(lid.encode()) % 10**7:07}@s.whatsapp.net"


def _text(app: InstalledWhatsApp, message: AppMessage) -> str:
    return ICONS.get(message.kind, "") + app.summary(message)


def _summary(app: InstalledWhatsApp, chats: list[AppChat]) -> NotificationRecord:
    shown = [
        f"{message.sender or chat.title}: {_text(app, message)}"
        for chat in chats
        for message in chat.notified
    ]
    newest = chats[0].notified[-1]
    extras: Extras = {
        "android.title": chats[0].title if len(chats) == 1 else app.name,
        "android.textLines": shown[-7:],
        "android.template": "android.app.Notification$InboxStyle",
        "android.text": _text(app, newest)
        if len(shown) == 1
        else words.NEW_MESSAGES(app.language, count=len(shown)),
    }
    return NotificationRecord(
        app.package,
        "null",
        "silent_notifications_3",
        chats[0].jid,
        GROUP_SUMMARY,
        len(shown),
        newest.at,
        newest.at,
        extras,
    )


def _conversation(phone: VirtualPhone, app: InstalledWhatsApp, chat: AppChat) -> NotificationRecord:
    first, last, count = chat.notified[0], chat.notified[-1], max(chat.unread, len(chat.notified))
    extras: Extras = {"android.title": chat.title}
    if chat.group:
        title = chat.title + (f" ({words.MESSAGE_COUNT(app.language, count=count)})" if count > 1 else "")
        extras = {
            "android.title": f"{title}: {last.sender}",
            "android.hiddenConversationTitle": title,
            "android.conversationTitle": title,
        }
    extras |= {
        "android.template": "android.app.Notification$MessagingStyle",
        "android.text": _text(app, last),
        "android.selfDisplayName": words.YOU(app.language),
        "android.messages": [_bundle(app, chat, message) for message in chat.notified],
        "android.isGroupConversation": chat.group,
    }
    is_lid = chat.jid.endswith("@lid")
    tagged = number_behind(chat.jid) if is_lid and phone.faults.tags_by_number else chat.jid
    # The tag ends in a newline, which breaks the record's header into three lines.
    tag = base64.encodebytes(hashlib.sha256(tagged.encode()).digest()).decode()
    channel = "group_chat_defaults_2" if chat.group else "individual_chat_defaults_1"
    return NotificationRecord(
        app.package, tag, channel, chat.jid, ALERT_ONCE, count, first.at, last.at, extras
    )


def _bundle(app: InstalledWhatsApp, chat: AppChat, message: AppMessage) -> str:
    uri, media_type = "", ""
    if message.kind == "photo":
        uri, media_type = f"uri=content://{app.package}.provider.media/item/00000001, ", ", type=image/jpeg"
    sender = words.YOU(app.language) if message.direction == "out" else message.sender or chat.title
    return (
        f"Bundle[{{extras=Bundle[{{}}], sender_person=android.app.Person@3f9a6c1, sender={sender}, "
        f"{uri}text={_text(app, message)}, time={int(message.at) * 1000}{media_type}}}]"
    )


def _print(phone: VirtualPhone, record: NotificationRecord, redact: bool) -> str:
    key = f"0|{record.package}|1|{record.tag}|10290"
    # Android makes a new record each time that a notification is updated.
    identity = zlib.crc32(f"{key}{record.count}{record.updated}{record.extras}".encode()) >> 4
    group = " groupKey=group_key_messages" if record.shortcut != "null" else ""
    shown_key = "hidden" if record.shortcut in phone.faults.odd_headers and record.tag != "null" else key
    flags = _flags(record.flags, phone.make.android)
    extras = "\n".join(
        f"                {name}={_value(name, value, redact)}" for name, value in record.extras.items()
    )
    return f"""\
    NotificationRecord({identity:#010x}: pkg={record.package} user=UserHandle{{0}} id=1 tag={record.tag} \
importance=4 key={shown_key}{phone.make.header_suffix}: Notification(channel={record.channel} \
shortcut={record.shortcut} contentView=null vibrate=null sound=null defaults=0x0 flags={flags} \
color=0xff21c063{group} vis=PRIVATE \
publicVersion=Notification(channel=null shortcut=null contentView=null flags=0x0 vis=PRIVATE)))
      uid=10290 userId=0
      opPkg={record.package}
      flags={flags}
      key={key}
      seen=false
      notification=
            fullscreenIntent=null
            number={record.count}
            when={int(record.updated) * 1000}
            tickerText=null
            extras={{
{extras}
            }}
      publicNotification=
            fullscreenIntent=null
            number=0
            when={int(record.updated * 1000)}
            extras={{
                android.title={_value("android.title", "WhatsApp" if group else "Android", redact)}
            }}
      mCreationTimeMs={int(record.created * 1000)}
      mUpdateTimeMs={int(record.updated * 1000)}
      mAdjustments=[]
      shortcut={record.shortcut} found valid? {FLAG[bool(group)]}"""


def _flags(flags: int, android: int) -> str:
    return FLAG_NAMES[flags] if android >= 15 else f"{flags:#x}"


def _value(name: str, value: str | bool | list[str], redact: bool) -> str:
    if isinstance(value, bool):
        return f"Boolean ({FLAG[value]})"
    if isinstance(value, str):
        return (
            f"String [length={len(value)}]" if redact and name != "android.template" else f"String ({value})"
        )
    kind = "Parcelable[]" if name == "android.messages" else "CharSequence[]"
    items = (
        "" if redact else "".join(f"\n                  [{place}] {item}" for place, item in enumerate(value))
    )
    return f"{kind} ({len(value)}){items}"
