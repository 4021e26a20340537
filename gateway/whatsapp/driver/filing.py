"""Putting what was read on record, and telling our own bubbles from the owner's."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from gateway.phone.notifications import Notification
from gateway.text.marks import clean
from gateway.whatsapp.driver.evidence import Finding
from gateway.whatsapp.driver.transcript import Transcript, is_revised, is_stored_as, same_words
from gateway.whatsapp.ledger import Ledger
from gateway.whatsapp.outbox import Outbox
from gateway.whatsapp.records import Author, Chat, ChatKind, Send, SendState
from gateway.whatsapp.screens.model import Bubble


async def file_chat(
    ledger: Ledger, phone: str, title: str, finding: Finding, read_only: bool, *, uninvited: bool
) -> Chat:
    before = (
        finding.chat
        # An empty chat has nothing to be recognised by, and a second record would pass for a namesake.
        or await ledger.blank_chat(phone, title)
        or await ledger.add_chat(phone, title, finding.kind, finding.jid, read_only)
    )
    chat = replace(
        before, title=title, jid=finding.jid, kind=finding.kind, read_only=read_only, uninvited=uninvited
    )
    if chat != before:
        await ledger.update_chat(chat)
    return chat


async def file_bubbles(
    ledger: Ledger, outbox: Outbox, chat: Chat, transcript: Transcript, finding: Finding
) -> int:
    """Store the bubbles that are not on record or have changed, and return how many are news."""
    unconfirmed = await outbox.unconfirmed(chat.id)
    start = finding.stored_until or 0
    for send in unconfirmed:
        bubble = next((each for each in reversed(transcript.bubbles[:start]) if _carries(each, send)), None)
        if send.state is SendState.PENDING and bubble and bubble.delivery == "sent":
            await outbox.finish(send, SendState.SENT, message_id=send.message_id)
    awaited = [send for send in unconfirmed if send.message_id is None]
    stored = await _file_changes(ledger, chat, transcript.bubbles[:start])
    last_day_from = _start_of_last_day(transcript.bubbles)
    for index, bubble in enumerate(transcript.bubbles[start:], start):
        fresh = index >= finding.fresh_from or (
            bubble.direction == "out" and finding.stored_until is not None
        )
        if not (fresh or bubble.wholly_visible or (bubble.text and bubble.time)):
            continue
        stored += 1
        ours = next((send for send in awaited if _carries(bubble, send)), None)
        if ours is None:
            await _file_bubble(ledger, chat, bubble, finding.notification, fresh, index < last_day_from)
            continue
        awaited.remove(ours)
        message_id = await ledger.add_message(
            chat.id, Author.DESKHAND, ours.text, fresh=False, time=bubble.time
        )
        state = SendState.PENDING if bubble.delivery == "pending" else SendState.SENT
        await outbox.finish(ours, state, message_id=message_id)
    return stored


async def _file_changes(ledger: Ledger, chat: Chat, on_record: Sequence[Bubble]) -> int:
    """Store edits and deletions, and return how many were the contact's."""
    if not any(bubble.edited or bubble.kind == "deleted" for bubble in on_record):
        return 0
    messages = await ledger.shown(chat.id, len(on_record))
    from_the_end = zip(reversed(on_record), reversed(messages), strict=False)
    changed = [
        pair for pair in takewhile(lambda pair: is_stored_as(*pair), from_the_end) if is_revised(*pair)
    ]
    for bubble, message in reversed(changed):
        await ledger.revise(
            message, "deleted" if bubble.kind == "deleted" else message.kind, clean(bubble.text or "")
        )
    return sum(message.author is Author.CONTACT for _, message in changed)


def _start_of_last_day(bubbles: Sequence[Bubble]) -> int:
    """A bubble has a day only if its divider was in sight above it."""
    days = [bubble.day for bubble in bubbles]
    last = next(filter(None, reversed(days)), None)
    return days.index(last) if last else 0


def _carries(bubble: Bubble, send: Send) -> bool:
    return bubble.direction == "out" and bool(bubble.text) and same_words(bubble.text, send.text)


async def _file_bubble(
    ledger: Ledger,
    chat: Chat,
    bubble: Bubble,
    notification: Notification | None,
    fresh: bool,
    earlier_day: bool,
) -> None:
    incoming = bubble.direction == "in"
    notified = notification.incoming if notification and incoming and fresh and bubble.text else ()
    time_ms = next((each.time_ms for each in notified if same_words(each.text, bubble.text)), None)
    await ledger.add_message(
        chat.id,
        Author.CONTACT if incoming else Author.OWNER,
        clean(bubble.text or ""),
        fresh=fresh,
        kind=bubble.kind,
        detail=_cleaned(bubble.duration or bubble.filename or " / ".join(bubble.details)),
        sender=_cleaned(bubble.sender) if incoming and chat.kind is ChatKind.GROUP else None,
        quoted=_cleaned(bubble.quoted.text if bubble.quoted else None),
        time=_cleaned(bubble.time),
        written_at=time_ms / 1000 if time_ms else None,
        earlier_day=earlier_day,
        edited=bubble.edited,
        forwarded=bubble.forwarded,
    )


def _cleaned(text: str | None) -> str | None:
    return clean(text) if text else None
