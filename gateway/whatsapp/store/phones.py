"""What is stored about each phone: its counters, its incidents, and the state of its chat list's scan."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from agent.store.database import Database
from agent.system.clock import Clock
from gateway.whatsapp.comparing import fingerprint
from gateway.whatsapp.model import ListedChat, Mode, Visit
from gateway.whatsapp.store.rules import ChatRules

DIGESTS_IN_A_BURST = 6
DIGESTS_IN_RESERVE = 4
"""Extra digests for news that needs the owner, so that routine news cannot delay it."""


@dataclass(frozen=True)
class WakeupCount:
    count: int
    blank: int
    """How many were alerts that carried no message."""


class PhoneCounters:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def count_alert(self, phone: str, blank: bool) -> None:
        await self._database.run(
            """INSERT INTO desks (phone, wakeups, blank_alerts, last_alert_at)
               VALUES (:phone, 1, :blank, :now)
               ON CONFLICT DO UPDATE
               SET wakeups = wakeups + 1, blank_alerts = blank_alerts + :blank, last_alert_at = :now""",
            {"phone": phone, "blank": blank, "now": self._clock.now()},
        )

    async def open(self, phone: str) -> None:
        await self._database.run("INSERT OR IGNORE INTO desks (phone) VALUES (?)", [phone])

    async def wake_all(self) -> None:
        """Ask for a round on every phone, from any process."""
        await self._database.run("UPDATE desks SET wakeups = wakeups + 1")

    async def wakeups(self, phone: str) -> WakeupCount:
        row = await self._database.one("SELECT wakeups, blank_alerts FROM desks WHERE phone = ?", [phone])
        return WakeupCount(*row) if row else WakeupCount(0, 0)

    async def answer(self, phone: str, wakeups: WakeupCount) -> None:
        await self._database.run(
            "UPDATE desks SET wakeups = wakeups - ?, blank_alerts = blank_alerts - ? WHERE phone = ?",
            [wakeups.count, wakeups.blank, phone],
        )

    async def last_alert_at(self, phone: str) -> float | None:
        row = await self._database.one("SELECT last_alert_at FROM desks WHERE phone = ?", [phone])
        return row[0] if row else None

    async def is_surveyed(self, phone: str) -> bool:
        """Whether a round has been through the whole chat list, so that the backlog is known."""
        return bool(await self._database.one("SELECT 1 FROM desks WHERE phone = ? AND surveyed", [phone]))

    async def mark_surveyed(self, phone: str) -> None:
        await self._database.run("UPDATE desks SET surveyed = 1 WHERE phone = ? AND NOT surveyed", [phone])

    async def book_digest(self, phone: str, interval: float, *, needs_owner: bool) -> bool:
        """Whether a routine digest may go now. A burst goes at once, and after it one in each interval."""
        burst = DIGESTS_IN_A_BURST + (DIGESTS_IN_RESERVE if needs_owner else 0)
        return bool(
            await self._database.run(
                """UPDATE desks SET digests_booked_until = max(digests_booked_until, :now) + :interval
                   WHERE phone = :phone AND (:interval = 0 OR digests_booked_until <= :now + :slack)""",
                {
                    "phone": phone,
                    "now": self._clock.now(),
                    "interval": interval,
                    "slack": (burst - 1) * interval,
                },
            )
        )


class IncidentKind(StrEnum):
    SETUP = "setup"
    ADB = "link"
    """The phone cannot be reached over adb. The stored value is older than the link."""
    APP = "app"
    CONTROL = "control"
    OWN_IDS = "own_ids"
    BRIDGE = "bridge"
    NOTIFICATIONS = "notifications"
    PIN = "pin"
    LOCK = "lock"
    USE = "use"
    BLANK_ALERT = "blank_alert"
    MODEL = "model"
    FACTS = "facts"
    ACCOUNT = "account"
    WORKER = "worker"
    KDE_CONNECT = "kde_connect"
    """The link is down."""
    OLD_KDE_CONNECT = "old_kde_connect"
    LINK_REPLIES = "link_replies"
    """While it lasts, no reply goes by the link."""


# The owner is not told when these end.
_ENDS_SILENTLY = (
    *(IncidentKind.SETUP, IncidentKind.USE, IncidentKind.BLANK_ALERT, IncidentKind.ACCOUNT),
    *(
        IncidentKind.CONTROL,
        IncidentKind.OWN_IDS,
        IncidentKind.PIN,
        IncidentKind.FACTS,
        IncidentKind.NOTIFICATIONS,
        IncidentKind.OLD_KDE_CONNECT,
    ),
)
# These are normal for any phone. They are mentioned only to explain why something waits.
EVERYDAY = (IncidentKind.LOCK, IncidentKind.USE)


@dataclass(frozen=True)
class Incident:
    phone: str
    subject: IncidentKind
    code: str
    detail: str
    ended: bool
    picture: Path | None = None
    link_replies: bool = False
    """The phone has a link with no fault, so replies still go without the screen."""


class Incidents:
    def __init__(self, database: Database, is_link_up: Callable[[str], bool] = lambda _: False) -> None:
        self._database = database
        self.is_link_up = is_link_up

    async def begin(
        self, phone: str, subject: IncidentKind, code: str = "", detail: str = "", picture: Path | None = None
    ) -> None:
        """If it returns before its end was reported, it continues. So a loose cable is reported once."""
        await self._database.run(
            """INSERT INTO troubles (phone, subject, code, detail, picture) VALUES (?, ?, ?, ?, ?)
               ON CONFLICT DO UPDATE
               SET ended = 0, told = told AND code = excluded.code,
                   code = excluded.code, detail = excluded.detail, picture = excluded.picture
               WHERE ended OR code != excluded.code""",
            [phone, subject, code, detail, picture and str(picture)],
        )

    async def end(self, phone: str, *subjects: IncidentKind, silently: bool = False) -> None:
        for incident in await self._select("phone = ? AND NOT ended", phone):
            if incident.subject in subjects:
                key = [phone, incident.subject]
                await self._database.run(
                    "DELETE FROM troubles WHERE phone = ? AND subject = ? AND (NOT told OR ?)",
                    [*key, silently or incident.subject in _ENDS_SILENTLY],
                )
                await self._database.run("UPDATE troubles SET ended = 1 WHERE phone = ? AND subject = ?", key)

    async def has(self, phone: str, subject: IncidentKind) -> bool:
        return bool(await self._select("phone = ? AND subject = ? AND NOT ended", phone, subject))

    async def is_restricted(self, phone: str) -> bool:
        """Whether WhatsApp has restricted the phone's account, so that nothing may be sent."""
        return await self.has(phone, IncidentKind.ACCOUNT)

    async def current(self) -> list[Incident]:
        return await self._select("NOT ended")

    async def untold(self, phone: str) -> list[Incident]:
        return await self._select("phone = ? AND (ended OR NOT told)", phone)

    async def mark_told(self, incident: Incident) -> None:
        change = "DELETE FROM troubles" if incident.ended else "UPDATE troubles SET told = 1"
        await self._database.run(
            f"{change} WHERE phone = ? AND subject = ?", [incident.phone, incident.subject]
        )

    async def _select(self, condition: str, *values: object) -> list[Incident]:
        rows = await self._database.all(f"SELECT * FROM troubles WHERE {condition} ORDER BY rowid", values)
        return [
            Incident(
                row["phone"],
                IncidentKind(row["subject"]),
                row["code"],
                row["detail"],
                bool(row["ended"]),
                Path(row["picture"]) if row["picture"] else None,
                await self._link_replies(row["phone"]),
            )
            for row in rows
        ]

    async def _link_replies(self, phone: str) -> bool:
        query = "SELECT 1 FROM troubles WHERE phone = ? AND NOT ended AND subject IN (?, ?)"
        faults = IncidentKind.OLD_KDE_CONNECT, IncidentKind.LINK_REPLIES
        return self.is_link_up(phone) and not await self._database.one(query, [phone, *faults])


@dataclass(frozen=True)
class PassedRow:
    title: str
    preview: str
    time: str
    pinned: bool


class ScanState:
    """The rows that scans have seen, and the visits in progress. It is kept in memory and in the database.

    A visit is stored before a row is tapped. After a crash, it shows which chat may have lost its badge.
    """

    def __init__(self, database: Database, phone: str) -> None:
        self._database = database
        self.phone = phone
        self.visits: list[Visit] = []
        self.inherited: list[Visit] = []
        """The visits of an interrupted round, and of taps that may have opened any chat."""
        self.to_open_again: set[str] = set()
        """Titles with news whose rows show a draft or "Photo", and could hide a message of the same minute.

        Their visits are kept and their rows are not, so that the next round opens them once more.
        """
        self.unread_visit_ids: set[int] = set()
        """Visits that took a badge from a chat that could not be read. They are kept for the next try."""
        self._found_read: dict[str, set[str]] = {}
        self._launch: Visit | None = None
        self.settled: set[ListedChat] = set()
        """The rows that a finished scan has been past."""
        self.fully_scanned_at: float | None = None
        self.unwatched: list[tuple[float, float]] = []
        """When a chat may have been open with nobody at the phone. A finished scan clears these."""
        self._rows: dict[str, list[ListedChat]] = {}
        self._unsaved: set[str] = set()
        self.rows_at_start: list[ListedChat] = []
        self.is_first_meeting = False
        """The phone has just answered for the first time, so all that it has read is from before us."""
        self.rows_passed: set[PassedRow] = set()
        """Every row that this round's scans have had in sight."""
        self.to_search: set[str] = set()
        self.searched: dict[str, list[PassedRow]] = {}
        """What this round's searches have found for titles that may have left the list."""
        self.has_seen_all = False
        """A scan of this round has reached the end of the list."""

    @classmethod
    async def load(cls, database: Database, phone: str) -> "ScanState":
        scan_state = cls(database, phone)
        for *columns, settled in await database.all(
            "SELECT title, preview, time, unread, muted, seen_at, settled FROM listed_chats WHERE phone = ?",
            [phone],
        ):
            row = ListedChat(*columns)
            scan_state._rows.setdefault(row.title, []).append(row)
            if settled:
                scan_state.settled.add(row)
        visits = await database.all(
            """SELECT id, title, preview, time, unread, jid, chat_id, missed > 0, missed = 2 FROM visits
               WHERE phone = ? ORDER BY id""",
            [phone],
        )
        scan_state.visits = [Visit(*columns) for columns in visits]
        scan_state.inherited = list(scan_state.visits)
        scan_state._found_read = {visit.title: set() for visit in scan_state.visits}
        scan_state._note_read(scan_state.rows())
        scan_state.rows_at_start = scan_state.rows()
        never = await scan_state._never_among(scan_state._rows)
        scan_state._unsaved = {
            row.title
            for row in scan_state.rows()
            if row.title in never and row.preview != fingerprint(row.preview)
        }
        scanned = await database.one("SELECT fully_scanned_at FROM phones WHERE name = ?", [phone])
        scan_state.fully_scanned_at = scanned[0] if scanned else None
        unwatched = await database.all("SELECT since, until FROM unwatched_times WHERE phone = ?", [phone])
        scan_state.unwatched = [(since, until) for since, until in unwatched]
        return scan_state

    def rows(self) -> list[ListedChat]:
        return [row for rows in self._rows.values() for row in rows]

    def rows_titled(self, title: str) -> list[ListedChat]:
        return self._rows.get(title, [])

    def recognise(self, rows: Iterable[ListedChat]) -> None:
        """A `never` chat's row is saved with a fingerprint. Put its real preview back, in memory only."""
        for row in rows:
            saved, known = replace(row, preview=fingerprint(row.preview)), self.rows_titled(row.title)
            if saved != row and saved in known:
                place = known.index(saved)
                known[place] = replace(known[place], preview=row.preview)
                if saved in self.settled:
                    self.settled.add(known[place])

    def visits_to(self, title: str) -> list[Visit]:
        return [visit for visit in self.visits if visit.title == title]

    def visits_resumed(self, title: str) -> list[Visit]:
        """All visits. For this chat, messages that lost their badge in an earlier try count as new."""
        unread = {visit.id for visit in self.visits_to(title)} & self.unread_visit_ids
        return [replace(visit, missed=False) if visit.id in unread else visit for visit in self.visits]

    def previews_read(self, title: str) -> tuple[str, ...] | None:
        """The previews that this title's rows had without a badge. Empty for a new chat, None if unknown."""
        if any(each.title == title and each.chat_id is None and not each.missed for each in self.inherited):
            # That visit took its own row away, so those that are left may all be namesakes'.
            return None
        if title in self._found_read:
            return tuple(self._found_read[title]) or None
        return None if self.fully_scanned_at is None else ()

    def _note_read(self, rows: Iterable[ListedChat]) -> None:
        for row in rows:
            self._found_read.setdefault(row.title, set()).update([] if row.unread else [row.preview])

    def set_rows(self, title: str, rows: Iterable[ListedChat]) -> None:
        # Of equal rows, the first says when it was seen, and the last whether it is muted now.
        muted = {row: row.muted for row in rows}
        before, after = self.rows_titled(title), [replace(row, muted=now) for row, now in muted.items()]
        if before != after or [row.muted for row in before] != [row.muted for row in after]:
            self.settled -= set(before) - set(after)
            self._rows[title] = after
            self._note_read(row for row in after if not row.unread)
            self._unsaved.add(title)

    async def begin_visit(self, title: str, row: ListedChat | None = None, jid: str | None = None) -> Visit:
        """Write down that a chat is about to lose its badge."""
        shown = (row.preview, row.time, row.unread) if row else ("", "", 0)
        saved = (await self._preview_to_save(title, shown[0]), *shown[1:])
        # Whatever the row shows afterwards has to be judged anew, even if it looks the same.
        self.set_rows(title, [other for other in self.rows_titled(title) if row and other != row])
        async with self._database.transaction():
            await self._save_rows()
            visit_id = await self._database.insert(
                "INSERT INTO visits (phone, title, preview, time, unread, jid) VALUES (?, ?, ?, ?, ?, ?)",
                [self.phone, title, *saved, jid],
            )
        self.visits.append(Visit(visit_id, title, *shown, jid, None))
        return self.visits[-1]

    async def begin_launch(self) -> None:
        """WhatsApp may come back inside any chat, and so mark it read."""
        self._launch = await self.begin_visit("")

    async def end_launch(self) -> None:
        if self._launch:
            await self.cancel(self._launch)
        self._launch = None

    async def note_unwatched(self, since: float, until: float) -> None:
        await self._database.run("INSERT INTO unwatched_times VALUES (?, ?, ?)", [self.phone, since, until])
        self.unwatched.append((since, until))

    async def record_stored(self, visit: Visit, chat_id: int) -> Visit:
        """The chat's messages are stored. This visit replaces all earlier visits to the chat."""
        stored = replace(visit, chat_id=chat_id)
        await self._database.run("DELETE FROM visits WHERE chat_id = ? AND id != ?", [chat_id, visit.id])
        await self._database.run(
            "UPDATE visits SET chat_id = ?, preview = ?, time = ? WHERE id = ?",
            [chat_id, await self._preview_to_save(visit.title, visit.preview), visit.time, visit.id],
        )
        self.visits = [each for each in self.visits if each.id != visit.id and each.chat_id != chat_id]
        self.visits.append(stored)
        return stored

    async def record_missed(self, visit: Visit, *, was_left: bool = False) -> None:
        missed = 2 if was_left else 1  # Queries count both values as missed.
        await self._database.run("UPDATE visits SET missed = ? WHERE id = ?", [missed, visit.id])
        self.visits[self.visits.index(visit)] = replace(visit, missed=True, was_left=was_left)

    async def put_off(self, title: str, unread: int = 0) -> None:
        """This chat has been open and was not read. Its row has to be opened later."""
        await self.record_missed(await self.begin_visit(title, ListedChat(title, "", "", unread, False, 0)))

    async def cancel(self, visit: Visit) -> None:
        """Its chat turned out not to have been opened."""
        await self._database.run("DELETE FROM visits WHERE id = ?", [visit.id])
        self.visits.remove(visit)

    async def settle(self, seen: set[ListedChat], *, whole_list_at: float | None, end_visits: bool) -> None:
        """A scan has finished, having seen these rows."""
        if whole_list_at is not None:
            for gone in self._rows.keys() - {row.title for row in seen}:
                self.set_rows(gone, [])
        newly = seen.intersection(self.rows()) - self.settled
        self.settled |= newly
        self._unsaved |= {row.title for row in newly}
        async with self._database.transaction():
            await self._save_rows()
            if whole_list_at is not None:
                self.fully_scanned_at = whole_list_at
                await self._database.run(
                    "UPDATE phones SET fully_scanned_at = ? WHERE name = ?", [whole_list_at, self.phone]
                )
            if end_visits and self.unwatched:
                self.unwatched = []
                await self._database.run("DELETE FROM unwatched_times WHERE phone = ?", [self.phone])
            if end_visits and self.visits:
                kept = [each for each in self.visits if each.chat_id and each.title in self.to_open_again]
                kept += [each for each in self.visits if each.id in self.unread_visit_ids]
                ended = [(visit.id,) for visit in self.visits if visit not in kept]
                self.visits, self.inherited = kept, []
                await self._database.run_many("DELETE FROM visits WHERE id = ?", ended)

    async def _never_among(self, titles: Iterable[str]) -> set[str]:
        rules = [
            rule for rule in await ChatRules(self._database).on_phone(self.phone) if rule.mode is Mode.NEVER
        ]
        return {title for title in titles if any(rule.may_cover(title, None) for rule in rules)}

    async def _preview_to_save(self, title: str, preview: str) -> str:
        return fingerprint(preview) if preview and await self._never_among([title]) else preview

    async def _save_rows(self) -> None:
        if not self._unsaved:
            return
        titles, self._unsaved = self._unsaved, set()
        never = await self._never_among(titles)
        await self._database.run_many(
            "DELETE FROM listed_chats WHERE phone = ? AND title = ?",
            [(self.phone, title) for title in titles],
        )
        await self._database.run_many(
            "REPLACE INTO listed_chats VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [
                (
                    self.phone,
                    title,
                    fingerprint(row.preview) if title in never else row.preview,
                    row.time,
                    row.unread,
                    row.muted,
                    row.seen_at,
                    row in self.settled,
                )
                for title in titles
                for row in self.rows_titled(title)
                if row.unread or title not in self.to_open_again
            ],
        )
