"""The sentences that the owner reads about reasons, sends and incidents, and how messages are quoted."""

from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo

from agent.language import Language, Text, translate
from gateway.owner.notices import Bold, Code, Notice, Span
from gateway.phone.failure import NO_PIN_PAD, FailureCode
from gateway.text.marks import CONTROLS, clean, one_line
from gateway.whatsapp.model import ChatMessage, NoReplyReason, Send, SendFailure, SendState
from gateway.whatsapp.store.phones import Incident, IncidentKind
from gateway.whatsapp.store.previews import MessagePreview

RULES = {
    NoReplyReason.UNINVITED: Text("this chat opened on the phone by accident"),
    NoReplyReason.WATCHING: Text("this chat is in watch mode"),
    NoReplyReason.PAUSED: Text("I read it during a pause"),
    NoReplyReason.QUIET_HOURS: Text("I read it during quiet hours"),
    NoReplyReason.GROUP: Text("it is a group"),
    NoReplyReason.OWNER_ANSWERED: Text("you answered it yourself"),
    NoReplyReason.OWNER_ACTIVE: Text("you wrote here in the last 30 minutes"),
    NoReplyReason.MAYBE_GREETING: Text(
        "it looks as if you answered; if that was an automatic greeting or away message, add it to "
        "whatsapp.business_texts (deskhand setup phone)"
    ),
    NoReplyReason.OWNER_HANDLING: Text("you are handling this chat"),
    NoReplyReason.WANTS_PERSON: Text("they asked for a person"),
    NoReplyReason.TOO_OLD: Text("it may be over a day old"),
    NoReplyReason.ATTACHMENT: Text("voice notes, calls and attachments are left to you"),
    NoReplyReason.NO_QUESTION: Text("it asks nothing"),
    NoReplyReason.TOO_MUCH: Text("there was too much text for an automatic answer"),
    NoReplyReason.NO_MODEL: Text("no model was available"),
    NoReplyReason.TRANSCRIPT: Text("the answer depends on a voice note, whose transcript may be wrong"),
    NoReplyReason.NO_DECISION: Text("the model made no clear decision"),
    NoReplyReason.READ_ONLY: Text("the chat does not allow replies"),
    NoReplyReason.RESTRICTED: Text("the account seems restricted"),
    NoReplyReason.NOT_DIRECT: Text("it may be a group"),
    NoReplyReason.DRAFT: Text("draft mode is on"),
    NoReplyReason.IN_A_ROW: Text("after three automatic replies in a row, this chat waits for you"),
    NoReplyReason.REPETITION: Text(
        "the chat keeps repeating itself, like a bot, so it waits for you for up to a day"
    ),
    NoReplyReason.CHAT_CAP: Text(
        "this chat has had many automatic replies, so it waits for you for up to a day"
    ),
    NoReplyReason.NOTE: Text("the reply seemed to repeat your private note on this chat"),
    NoReplyReason.ITEM: Text("the model named an item or a quantity that I cannot price"),
    NoReplyReason.PRICE_CHANGED: Text("a price has changed since the answer was written"),
    NoReplyReason.PAYMENT: Text("the reply seemed to confirm a payment"),
    NoReplyReason.UNCONFIRMED: Text(
        "the reply seemed to confirm an order or a booking that is not on record"
    ),
    NoReplyReason.BOOKING: Text("the booking could not be made or changed as asked"),
    NoReplyReason.HOURLY_CAP: Text("the limit of replies for this hour was reached"),
    NoReplyReason.NOT_SENT: Text("your answer was not sent"),
    NoReplyReason.MAYBE_ANSWERED: Text(
        "⚠️ Not sent yet. This chat's notification has gone, so you may have answered on the phone, "
        "or they may have changed a message. Look at the chat, or tap Send to send this anyway."
    ),
    NoReplyReason.EARLIER_DAY: Text(
        "⚠️ Not sent yet. This answer is from an earlier day, so a word such as “today” or “tomorrow” may now "
        "be wrong. Edit it, or send it as it is."
    ),
    NoReplyReason.EMPTY: Text("the model's text was empty"),
    NoReplyReason.MARKUP: Text("the model's text contained internal markup"),
    NoReplyReason.LENGTH: Text("the model's text was too long"),
    NoReplyReason.ADDRESS: Text("the reply had a link or address that is not in /facts"),
    NoReplyReason.FIGURE: Text("the reply had a number that is not in /facts"),
}

MARKS = {
    "forwarded": Text("forwarded"),
    "edited": Text("edited"),
}
KINDS = {
    "image": Text("photo"),
    "video": Text("video"),
    "voice": Text("voice note"),
    "document": Text("document"),
    "sticker": Text("sticker"),
    "poll": Text("poll"),
    "location": Text("location"),
    "contact": Text("contact card"),
    "view_once": Text("view-once message"),
    "call": Text("call"),
    "deleted": Text("deleted message"),
    "unknown": Text("message of another kind"),
}

_SEND_STATES = {
    SendState.SENT: Text("✅ Sent"),
    SendState.PENDING: Text("🕓 Pending in WhatsApp"),
    SendState.QUEUED: Text("⏳ Queued for the phone"),
    SendState.UNKNOWN: Text("⚠️ Unconfirmed, check the chat"),
}
_WHY_NOT_SENT: dict[SendFailure | SendState, Text] = {
    SendState.SUPERSEDED: Text("a newer message came first"),
    SendState.EXPIRED: Text("it expired, or sending was stopped"),
    SendState.FAILED: Text("the phone failed"),
    SendFailure.NOT_FOUND: Text("the chat was not found"),
    SendFailure.NOT_OPENED: Text("the chat could not be opened"),
    SendFailure.AMBIGUOUS: Text("several chats have that name"),
    SendFailure.NAME_NEEDS_ADB: Text(
        "without adb I cannot check that only one chat has that name: give its number or #id"
    ),
    SendFailure.READ_ONLY: RULES[NoReplyReason.READ_ONLY],
    SendFailure.OWNER_DRAFT: Text("you have a draft there"),
    SendFailure.NOT_TYPED: Text("the text could not be typed on the phone"),
    SendFailure.OUTDATED: Text("a price, an order or a booking in it has changed"),
    SendFailure.WITHDRAWN: Text("you withdrew it"),
    SendFailure.ALREADY_READ: Text("you had already read their message"),
    SendFailure.NEWER_MESSAGE: Text("a newer message came first"),
    SendFailure.NOT_TAKEN: Text("nothing happened when I tapped Send"),
    SendFailure.FILES_UNTESTED: Text(
        "sending files is untested on this phone: run deskhand doctor --send-test"
    ),
    SendFailure.NO_JID: Text("a file needs the chat's number, which I do not know"),
    SendFailure.FILE_NOT_TAKEN: Text("the phone did not accept the file"),
    SendFailure.FILE_SCREEN: Text("WhatsApp showed an unexpected screen for the file"),
    SendFailure.WRONG_RECIPIENT: Text("WhatsApp did not show that chat as the file's only recipient"),
}


def status_of_send(send: Send, language: Language) -> str:
    status, name = _state_of(send, language), one_line(send.file_name or "", _TITLE_LENGTH)
    if send.file_sent and send.state is not SendState.SENT:
        return translate(language, "📎 {name} was sent. The text: {status}", name=name, status=status)
    return f"{status} 📎 {name}" if name else status


def _state_of(send: Send, language: Language) -> str:
    if send.state in _SEND_STATES:
        return _SEND_STATES[send.state](language)
    why = _WHY_NOT_SENT.get(send.obstacle or send.state, _WHY_NOT_SENT[send.state])
    return translate(language, "⚠️ Not sent ({why})", why=why(language))


Line = Sequence[Span]

BAR = "│ "
SOMEONE = Text("Someone")
NOT_BY_LINK = Text("The link cannot answer in that chat, so nothing is sent. Answer on the phone.")


_TITLE_LENGTH = 60
_MORE = Text("+{count} more")


def heading(icon: str, title: str) -> Bold:
    return Bold(f"{icon} {one_line(title, _TITLE_LENGTH)}")


def time_of(moment: float, now: float, zone: tzinfo) -> str:
    """The time of day, with the date unless it is today's."""
    then, today = datetime.fromtimestamp(moment or now, zone), datetime.fromtimestamp(now, zone).date()
    return f"{then:%H:%M}" if then.date() == today else f"{then:%Y-%m-%d %H:%M}"


def words_of(message: ChatMessage | MessagePreview, language: Language) -> str:
    """The message as the owner should read it. For an attachment, only its kind is given."""
    parts = [f"{message.sender}:"] if message.sender else []
    if isinstance(message, MessagePreview):
        return " ".join([*parts, message.text]).strip()
    parts += [f"[{MARKS[mark](language)}]" for mark in message.marks]
    if message.kind != "text":
        kind = KINDS.get(message.kind, KINDS["unknown"])(language)
        if message.detail and message.kind in ("poll", "location"):
            # Options and addresses come last, so that they are what is lost if a long line is cut.
            return " ".join(filter(None, [*parts, f"[{kind}]", message.words, f"({message.detail})"]))
        parts.append(f"[{kind}, {message.detail}]" if message.detail else f"[{kind}]")
    return " ".join([*parts, message.words]).strip()


def in_full(text: str) -> list[Line]:
    return [[BAR + CONTROLS.sub("", line)] for line in clean(text).splitlines()]


def quoted(messages: Sequence[ChatMessage | MessagePreview], language: Language) -> list[Line]:
    """Each message whole, on a line of its own."""
    return [[BAR + one_line(words_of(message, language))] for message in messages]


def excerpt(
    messages: Sequence[ChatMessage | MessagePreview], language: Language, chat: str, *, most: int, length: int
) -> list[Line]:
    """The last messages, a line each. If anything is cut, the command that shows it all follows."""
    texts = [one_line(words_of(message, language)) for message in messages[-most:]]
    lines: list[Line] = [[BAR + one_line(text, length)] for text in texts]
    if (hidden := len(messages) - len(texts)) or any(len(text) > length for text in texts):
        label = f"{_MORE(language, count=hidden)}: " if hidden else translate(language, "In full: ")
        lines.append([label, Code(f"/chat {one_line(chat)}")])
    return lines


def spans_of(*paragraphs: Iterable[Line]) -> tuple[Span, ...]:
    spans: list[Span] = []
    for paragraph in paragraphs:
        for index, line in enumerate(paragraph):
            spans += ["\n" if index else "\n\n", *line]
    return tuple(spans[1:])


def code_notice(title: str, messages: Sequence[tuple[str, Sequence[str]]], language: Language) -> Notice:
    """One-time codes, each ready to copy, under the whole message that brought it."""
    lines: list[Line] = [[heading("🔑", title or SOMEONE(language))]]
    for text, codes in messages:
        lines += [*in_full(text), *([Code(code)] for code in dict.fromkeys(codes))]
    return Notice(spans_of(lines))


_BEGAN = {
    IncidentKind.SETUP: Text("📵 No phone is set up, so I only relay alerts. Run: deskhand phone add"),
    IncidentKind.ADB: Text("📵 I cannot reach the phone. Until it is back, I can only relay alerts."),
    IncidentKind.APP: Text("📵 I cannot control WhatsApp on the phone, so I can only relay notifications."),
    IncidentKind.CONTROL: Text(
        "📵 WhatsApp has renamed a part of its screen that I need to reply, so I only relay notifications. "
        "Update Deskhand, or put the new id in whatsapp-ids.json."
    ),
    IncidentKind.OWN_IDS: Text("⚠️ I cannot use whatsapp-ids.json, so I am using the same ids as before."),
    IncidentKind.BRIDGE: Text(
        "🔕 The bridge app has stopped sending alerts. I still get your messages over adb. Check the app's "
        "battery settings, notification access, address and token."
    ),
    IncidentKind.NOTIFICATIONS: Text(
        "🔕 I cannot read some of WhatsApp's notifications. I look for those messages on the screen, so "
        "they wait while the phone is locked or in use. Please report it: deskhand doctor --report FILE"
    ),
    IncidentKind.PIN: Text(
        "🔒 I could not unlock the phone with the PIN, and a locked phone cannot reply. "
        "I will not try again until you unlock it or change the setting."
    ),
    IncidentKind.LOCK: Text(
        "🔒 The phone is locked, and a locked phone cannot reply. I still read its notifications. "
        "Replies and the rest wait until it is unlocked."
    ),
    IncidentKind.USE: Text("📱 You are using the phone. I will continue when it is free."),
    IncidentKind.BLANK_ALERT: Text(
        "🔔 WhatsApp gave an alert that did not say who wrote or what they wrote. Please check the phone."
    ),
    IncidentKind.MODEL: Text("⚠️ I cannot use a model, so messages come to you unanswered."),
    IncidentKind.FACTS: Text("⚠️ I cannot read public.md, so I am treating it as empty."),
    IncidentKind.ACCOUNT: Text(
        "⛔ WhatsApp seems to have restricted this account. Nothing is sent until you use /resume."
    ),
    IncidentKind.WORKER: Text(
        "⚠️ A WhatsApp round failed. I will keep trying. For details, run: deskhand daemon logs"
    ),
    IncidentKind.KDE_CONNECT: Text(
        "📵 The link to the phone is down, so I cannot answer while it is locked. Open KDE Connect on the "
        "phone, and check the Wi-Fi or VPN."
    ),
    IncidentKind.OLD_KDE_CONNECT: Text(
        "🔕 KDE Connect on the phone does not forward whole messages, so I cannot answer through the link. "
        "Update it to version 1.35.8 or newer, and do not block WhatsApp's contents in its settings."
    ),
    IncidentKind.LINK_REPLIES: Text(
        "⚠️ WhatsApp did not confirm my last replies through the link, so I have stopped replying that way. "
        "To test it and turn it on again, run: deskhand doctor --link-test CHAT"
    ),
}
_BLOCKED = Text(
    "📵 WhatsApp is showing something that needs you. Until you deal with it, I can only relay notifications."
)
_BY_CODE = {
    **dict.fromkeys((FailureCode.BLOCKED, "a_dialog", "backup_setup", "age_check"), _BLOCKED),
    FailureCode.UNAUTHORISED: Text(
        "📵 The phone is asking to allow USB debugging. Until you accept, I only relay alerts."
    ),
    FailureCode.APP_MISSING: Text(
        "📵 The WhatsApp app named in the settings is not on the phone. Run: deskhand phone add"
    ),
    NO_PIN_PAD: Text(
        "🔒 I did not find the PIN pad on the lock screen, so I typed nothing, and a locked phone cannot "
        "reply. I will try again. If this continues, put the pad's id as pin_entry in whatsapp-ids.json."
    ),
    "offline": _BEGAN[IncidentKind.KDE_CONNECT],
    "unpaired": Text(
        "📵 The phone is no longer paired with me, so the link is down. To pair it again, run: "
        "deskhand phone link ADDRESS"
    ),
    "certificate_changed": Text(
        "📵 The device at the phone's address has another certificate, so I refused the link. If you reset "
        "KDE Connect on the phone, run: deskhand phone link ADDRESS"
    ),
    "not_registered": Text("📵 WhatsApp is logged out, so no messages arrive. Log in again on the phone."),
    "update_required": Text(
        "📵 WhatsApp needs an update. Until you update it, I can only relay notifications."
    ),
    "app_lock": Text(
        "📵 WhatsApp's own app lock is on. Until you turn it off, I can only relay notifications."
    ),
    FailureCode.UNREADABLE: Text(
        "📵 I cannot read WhatsApp's screen, so I only relay notifications. An update may have changed it. "
        "To save the screen for a bug report, run: deskhand phone capture"
    ),
}
_BESIDE_LINK: dict[str, Text] = {
    FailureCode.UNAUTHORISED: Text("📵 The phone is asking to allow USB debugging."),
    NO_PIN_PAD: Text(
        "🔒 I did not find the PIN pad on the lock screen, so I typed nothing. I will try again. "
        "If this continues, put the pad's id as pin_entry in whatsapp-ids.json."
    ),
    IncidentKind.ADB: Text("📵 I cannot reach the phone over adb."),
    IncidentKind.CONTROL: Text(
        "📵 WhatsApp has renamed a part of its screen that I need. "
        "Update Deskhand, or put the new id in whatsapp-ids.json."
    ),
    FailureCode.UNREADABLE: Text(
        "📵 I cannot read WhatsApp's screen. An update may have changed it. "
        "To save the screen for a bug report, run: deskhand phone capture"
    ),
    IncidentKind.PIN: Text(
        "🔒 I could not unlock the phone with the PIN. "
        "I will not try again until you unlock it or change the setting."
    ),
    IncidentKind.LOCK: Text("🔒 The phone is locked."),
    IncidentKind.USE: Text("📱 You are using the phone."),
}
"""By code or kind: the faults that stop only the screen, for a phone whose link works."""
_LINK_ANSWERS = Text("I still answer through the link. What needs the screen waits.")
_ROUNDS_WORK = Text("🟢 WhatsApp rounds work again.")
_ENDED = {
    IncidentKind.ADB: Text("🟢 The phone is back."),
    IncidentKind.LOCK: Text("🟢 The phone is unlocked."),
    IncidentKind.MODEL: Text("🟢 The model is back."),
    IncidentKind.BRIDGE: Text("🟢 The bridge app is sending alerts again."),
    IncidentKind.KDE_CONNECT: Text("🟢 The link to the phone is back."),
    IncidentKind.LINK_REPLIES: Text("🟢 Replies through the link are on again."),
    IncidentKind.APP: _ROUNDS_WORK,
    IncidentKind.WORKER: _ROUNDS_WORK,
}


def describe_incident(incident: Incident, language: Language) -> str:
    if incident.ended:
        return _ENDED[incident.subject](language)
    if incident.link_replies and (
        fault := _BESIDE_LINK.get(incident.code, _BESIDE_LINK.get(incident.subject))
    ):
        return f"{fault(language)} {_LINK_ANSWERS(language)}"
    # The detail is not translated, so it is added only when the sentence does not give the cause.
    if incident.code in _BY_CODE:
        return _BY_CODE[incident.code](language)
    sentence = _BEGAN[incident.subject](language)
    return f"{sentence} ({incident.detail})" if incident.detail else sentence
