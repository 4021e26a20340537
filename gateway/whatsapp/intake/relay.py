"""After a round: which messages can only be relayed."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from agent.language import translate
from gateway.phone.notifications import Notification, NotifiedMessage
from gateway.text.marks import clean
from gateway.whatsapp.android.matching import abbreviates
from gateway.whatsapp.android.round import RoundReport, is_wordless
from gateway.whatsapp.deciding import policy
from gateway.whatsapp.model import Mode, name_of
from gateway.whatsapp.store.phones import IncidentKind, ScanState
from gateway.whatsapp.store.previews import MessagePreview
from gateway.whatsapp.store.store import WhatsAppStore


async def note_blank_alert(store: WhatsAppStore, phone: str) -> None:
    """A message often raises a blank alert beside one that carries it, and that is no news."""
    if not await store.previews.any_lately(phone):
        await store.incidents.begin(phone, IncidentKind.BLANK_ALERT)


async def sort_previews(
    store: WhatsAppStore, phone: str, report: RoundReport | None, newest_before: int
) -> None:
    """Make due whatever the round did not read. With no report, there was no round to read anything."""
    all_read = report is not None and report.failure is None
    if report:
        await _glimpse_notifications(store, phone, report, all_read)
        await _glimpse_watched_rows(store, phone, report)
        await _glimpse_wordless(store, phone, report)
    due, moot = [], []
    for preview in await store.previews.untold(phone):
        if (
            await store.modes.is_unreported(phone, preview)
            or await store.previews.was_read(phone, preview)
            or await store.previews.is_repeat(phone, preview)
            or (preview.missed and await store.previews.chat_was_read(phone, preview.title, preview.seen_at))
        ):
            moot.append(preview)
        elif not all_read or await store.modes.mode_of(phone, preview.title) is Mode.WATCH:
            due.append(preview)
        elif preview.missed:
            # After a round that stopped short, the next one may yet come to its chat.
            due += [preview] if report and not report.more else []
        elif preview.id <= newest_before and report and not report.more:
            # The whole list was seen since, so the owner has read it, muted it or put it away.
            moot.append(preview)
            if preview.any_phone:
                await _pass_to_unreachable_phone(store, phone, preview)
    await store.previews.mark(due, "due")
    await store.previews.forget(moot)


async def _pass_to_unreachable_phone(store: WhatsAppStore, phone: str, preview: MessagePreview) -> None:
    """It is not on this phone. Any other that can be reached finds its own messages."""
    for other in store.config().phones:
        if other != phone and await store.incidents.has(other, IncidentKind.LINK):
            await store.previews.add(other, replace(preview, any_phone=False))
            return


async def _glimpse_notifications(
    store: WhatsAppStore, phone: str, report: RoundReport, all_read: bool
) -> None:
    for notification in report.notifications:
        title = clean(notification.title or "")
        mode = await store.modes.mode_of(phone, title, notification.jid)
        if notification.redacted or mode is Mode.NEVER:
            continue
        missed = all_read and mode.opens_chats
        messages = await _missed(store, phone, report, notification) if missed else notification.incoming
        await keep(store, phone, notification, messages, missed=missed)


async def keep(
    store: WhatsAppStore,
    phone: str,
    notification: Notification,
    messages: Sequence[NotifiedMessage],
    *,
    missed: bool = False,
) -> None:
    """Keep these of the notification's messages, unless they are backlog."""
    met_at = await store.chats.met_at(phone) or store.clock.now()
    title = clean(notification.title or "")
    for message in messages:
        written_at = _written_at(notification, message)
        if written_at is None or not policy.is_backlog(written_at, met_at):
            sender = clean(message.sender or "") if notification.group else None
            await store.previews.add(
                phone, MessagePreview(title, sender, clean(message.text), written_at, missed=missed)
            )


def _written_at(notification: Notification, message: NotifiedMessage) -> float | None:
    time_ms = message.time_ms or notification.when_ms
    return time_ms / 1000 if time_ms else None


async def _missed(
    store: WhatsAppStore, phone: str, report: RoundReport, notification: Notification
) -> list[NotifiedMessage]:
    """Its messages, if the round passed their chat by: locked, archived, or with a badge not recognised."""
    # A reply from the shade marks what came before it as read, and a reaction raises no badge.
    unanswered = takewhile(lambda message: not message.own, reversed(notification.messages))
    messages = [message for message in unanswered if not is_reaction(message.text)][::-1]
    if not messages or report.began_at is None:
        return []
    title, last = clean(notification.title or ""), messages[-1]
    # The phone's clock may be ahead of ours.
    since = min(report.began_at, _written_at(notification, last) or report.began_at)
    was_read = await store.previews.chat_was_read(phone, title, since, notification.jid)
    return [] if was_read or await _was_left_closed(store, phone, report, title, last.text) else messages


async def _was_left_closed(
    store: WhatsAppStore, phone: str, report: RoundReport, title: str, last_text: str
) -> bool:
    def is_its(shown: str) -> bool:
        return name_of(shown) == name_of(title) or abbreviates(shown, title)

    old = [chat for chat in await store.backlog.closed() if abbreviates(chat.preview, last_text)]
    if any(is_its(row.title) for row in report.left_closed) or any(is_its(chat.title) for chat in old):
        return True
    # A mention raises a notification even in a muted group.
    rows = [row for row in (await ScanState.load(store.database, phone)).rows() if is_its(row.title)]
    return bool(rows) and all(row.muted for row in rows)


async def _glimpse_wordless(store: WhatsAppStore, phone: str, report: RoundReport) -> None:
    """A notification that cannot be read still says that something came."""
    missed = report.failure is None and report.began_at is not None
    wordless = report.unopened if missed else [each for each in report.notifications if is_wordless(each)]
    if report.more or not wordless:
        return
    met_at = await store.chats.met_at(phone) or store.clock.now()
    worded = {name_of(each.title or "") for each in report.notifications if each.messages}
    rows = (await ScanState.load(store.database, phone)).rows() if missed else []
    closed = [row for row in rows if row.unread and not row.muted and name_of(row.title) not in worded]
    for notification in sorted(wordless, key=lambda each: each.when_ms or 0, reverse=True):
        known = await store.chats.chat_with_jid(phone, notification.jid or "")
        title = clean(notification.title or "") or (known.title if known else "")
        written_at = notification.when_ms / 1000 if notification.when_ms else None
        # With no name to go by, each row that was left closed since accounts for one notification.
        its_rows = [
            row
            for row in closed
            if (name_of(row.title) == name_of(title) if title else row.seen_at >= (written_at or 0))
        ]
        if its_rows:
            closed.remove(its_rows[0])
        elif written_at is None or not policy.is_backlog(written_at, met_at):
            preview = MessagePreview(
                title,
                None,
                translate(store.language, "[a message whose notification cannot be read]"),
                written_at,
                missed=missed,
            )
            await store.previews.add(phone, preview)


async def _glimpse_watched_rows(store: WhatsAppStore, phone: str, report: RoundReport) -> None:
    """A watched chat whose notification is gone, or was never shown, still has its row."""
    notified = {
        name_of(each.title or "") for each in report.notifications if each.incoming and not each.redacted
    }
    for row in report.left_closed:
        if await store.modes.is_watched(phone, row.title) and name_of(row.title) not in notified:
            known = await store.previews.of_chat(row.title)
            if row.preview and not any(abbreviates(row.preview, preview.text) for preview in known):
                await store.previews.add(phone, MessagePreview(row.title, None, row.preview, row.seen_at))


# Nothing but its words tells a reaction from a message. One not recognised costs a round, and is relayed.
_REACTION = re.compile(
    r"(?:Reacted|Reaccionó con|Reagiu com|A réagi par|Ha reagito con) [^\w\s]{1,12} (?:to|a|à):? [\"“«]"
)


def is_reaction(text: str) -> bool:
    return bool(_REACTION.match(clean(text)))
