"""After a round: what is wrong with the phone, and which messages can only be relayed."""

from gateway.phone.failure import PhoneFailure, Trouble
from gateway.whatsapp import policy
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.books.glimpses import Glimpse
from gateway.whatsapp.books.names import name_of
from gateway.whatsapp.books.troubles import EVERYDAY, Subject
from gateway.whatsapp.driver.rows import abbreviates
from gateway.whatsapp.policy import Mode
from gateway.whatsapp.round import RoundReport
from gateway.whatsapp.text import clean

_SUBJECTS = {
    Trouble.UNREACHABLE: Subject.LINK,
    Trouble.UNAUTHORISED: Subject.LINK,
    Trouble.SEVERAL_PHONES: Subject.LINK,
    Trouble.LOCKED: Subject.LOCK,
    Trouble.IN_USE: Subject.USE,
    Trouble.TAKEN_OVER: Subject.USE,
}


def subject_of(failure: PhoneFailure) -> Subject:
    return _SUBJECTS.get(failure.trouble, Subject.APP)


async def note_failure(books: Books, phone: str, failure: PhoneFailure | None) -> None:
    troubles = books.troubles
    if failure is None:
        await troubles.end(phone, Subject.LINK, Subject.APP, Subject.BLANK_ALERT, *EVERYDAY)
        return
    subject = subject_of(failure)
    if subject in EVERYDAY:
        await troubles.begin(phone, subject)
    else:
        await troubles.begin(phone, subject, failure.trouble, failure.detail)
    if subject is not Subject.LINK:
        await troubles.end(phone, Subject.LINK)


async def note_blank_alert(books: Books, phone: str) -> None:
    """A message often raises a blank alert beside one that carries it, and that is no news."""
    if not await books.glimpses.any_lately(phone):
        await books.troubles.begin(phone, Subject.BLANK_ALERT)


async def sort_glimpses(books: Books, phone: str, report: RoundReport | None, newest_before: int) -> None:
    """Make due whatever the round did not read. With no report, there was no round to read anything."""
    all_read = report is not None and report.failure is None
    if report:
        await _glimpse_notifications(books, phone, report, all_read)
        await _glimpse_watched_rows(books, phone, report)
    due, moot = [], []
    for glimpse in await books.glimpses.untold(phone):
        mode = await books.mode_of(glimpse.title)
        if mode is Mode.NEVER or await books.glimpses.was_read(phone, glimpse):
            moot.append(glimpse)
        elif mode is Mode.WATCH or not all_read:
            due.append(glimpse)
        elif glimpse.id <= newest_before and report and not report.more:
            # The whole list was seen since, so the owner has read it, muted it or put it away.
            moot.append(glimpse)
    await books.glimpses.mark(due, "due")
    await books.glimpses.forget(moot)


async def _glimpse_notifications(books: Books, phone: str, report: RoundReport, all_read: bool) -> None:
    met_at = await books.ledger.met_at(phone) or books.clock.now()
    for notification in report.notifications:
        title = clean(notification.title or "")
        mode = await books.mode_of(title)
        if notification.redacted or mode is Mode.NEVER or (all_read and mode.opens_chats):
            continue
        for message in notification.incoming:
            time_ms = message.time_ms or notification.when_ms
            written_at = time_ms / 1000 if time_ms else None
            if written_at is None or not policy.is_backlog(written_at, met_at):
                sender = clean(message.sender or "") if notification.group else None
                await books.glimpses.add(phone, Glimpse(title, sender, clean(message.text), written_at))


async def _glimpse_watched_rows(books: Books, phone: str, report: RoundReport) -> None:
    """A watched chat whose notification is gone, or was never shown, still has its row."""
    notified = {
        name_of(each.title or "") for each in report.notifications if each.incoming and not each.redacted
    }
    for row in report.left_closed:
        if (await books.rules.of(row.title)).mode is Mode.WATCH and name_of(row.title) not in notified:
            known = await books.glimpses.of_chat(row.title)
            if row.preview and not any(abbreviates(row.preview, glimpse.text) for glimpse in known):
                await books.glimpses.add(phone, Glimpse(row.title, None, row.preview, row.seen_at))
