"""After a round: what is wrong with the phone, and which messages can only be relayed."""

import asyncio
import zlib
from dataclasses import replace
from pathlib import Path

from agent.home import Home
from gateway.phone.failure import PhoneFailure, Trouble
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.books.glimpses import Glimpse
from gateway.whatsapp.books.names import name_of
from gateway.whatsapp.books.troubles import EVERYDAY, Subject
from gateway.whatsapp.deciding import policy
from gateway.whatsapp.deciding.policy import Mode
from gateway.whatsapp.driver.rows import abbreviates
from gateway.whatsapp.round import RoundReport
from gateway.whatsapp.text import clean

BLOCKED_SCREENS = "blocked-*.jpg"

_SUBJECTS = {
    Trouble.UNREACHABLE: Subject.LINK,
    Trouble.UNAUTHORISED: Subject.LINK,
    Trouble.SEVERAL_PHONES: Subject.LINK,
    Trouble.LOCKED: Subject.LOCK,
    Trouble.PIN_FAILED: Subject.PIN,
    Trouble.RENAMED: Subject.CONTROL,
    Trouble.IN_USE: Subject.USE,
    Trouble.TAKEN_OVER: Subject.USE,
}


def subject_of(failure: PhoneFailure) -> Subject:
    return _SUBJECTS.get(failure.trouble, Subject.APP)


async def note_failure(books: Books, phone: str, failure: PhoneFailure, picture: Path | None) -> None:
    subject = subject_of(failure)
    if subject in EVERYDAY:
        await books.troubles.begin(phone, subject)
    else:
        await books.troubles.begin(phone, subject, failure.reason or failure.trouble, failure.detail, picture)
    if subject is not Subject.LINK:
        await books.troubles.end(phone, Subject.LINK)


async def note_success(books: Books, phone: str, *, worked: bool) -> None:
    """A mere look at the notifications proves the link, and nothing about the screen."""
    await books.troubles.end(phone, Subject.LINK, Subject.BLANK_ALERT)
    await books.troubles.end(phone, Subject.APP, Subject.CONTROL, Subject.PIN, *EVERYDAY, silently=not worked)


async def keep_picture(home: Home, phone: str, failure: PhoneFailure | None) -> Path | None:
    """A screenshot can show chats, so a phone has only one, and only until its trouble is over."""
    path = home.media / BLOCKED_SCREENS.replace("*", f"{zlib.crc32(phone.encode()):08x}")
    if failure is None:
        path.unlink(missing_ok=True)
    elif failure.screenshot:
        home.media.mkdir(mode=0o700, exist_ok=True)
        path.touch(mode=0o600)
        await asyncio.to_thread(path.write_bytes, failure.screenshot)
        return path
    return None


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
    unreported = [rule.title for rule in await books.rules.all() if rule.mode is Mode.NEVER]
    for glimpse in await books.glimpses.untold(phone):
        if (
            any(map(glimpse.is_about, unreported))
            or await books.glimpses.was_read(phone, glimpse)
            or await books.glimpses.is_repeat(phone, glimpse)
        ):
            moot.append(glimpse)
        elif not all_read or await books.mode_of(glimpse.title) is Mode.WATCH:
            due.append(glimpse)
        elif glimpse.id <= newest_before and report and not report.more:
            # The whole list was seen since, so the owner has read it, muted it or put it away.
            moot.append(glimpse)
            if glimpse.any_phone:
                await _pass_to_unreachable_phone(books, phone, glimpse)
    await books.glimpses.mark(due, "due")
    await books.glimpses.forget(moot)


async def _pass_to_unreachable_phone(books: Books, phone: str, glimpse: Glimpse) -> None:
    """It is not on this phone. Any other that can be reached finds its own messages."""
    for other in books.config().phones:
        if other != phone and await books.troubles.has(other, Subject.LINK):
            await books.glimpses.add(other, replace(glimpse, any_phone=False))
            return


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
