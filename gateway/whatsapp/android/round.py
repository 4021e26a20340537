"""A round: read every unread chat on one phone, have each decided, and send what was decided."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Protocol

from agent.system.clock import DAY, Clock
from agent.system.home import Home
from gateway.phone.device import Device
from gateway.phone.failure import FailureCode, PhoneFailure
from gateway.phone.notifications import Notifications
from gateway.phone.phones import Phones
from gateway.phone.recording import note_fault, recording
from gateway.phone.session import borrow
from gateway.phone.settings import PhoneSettings
from gateway.whatsapp.android.app import App
from gateway.whatsapp.android.failed_round import keep_failed_round
from gateway.whatsapp.android.file_sending import FileSender
from gateway.whatsapp.android.hooks import RoundHooks
from gateway.whatsapp.android.left_open import unwatched_time
from gateway.whatsapp.android.missing_chats import NeedsList
from gateway.whatsapp.android.opening import OpenChat, Opener
from gateway.whatsapp.android.pushed_files import delete_pushed
from gateway.whatsapp.android.rows import listed
from gateway.whatsapp.android.scan import Scan
from gateway.whatsapp.android.screens.ids import DEFAULT_IDS, Ids
from gateway.whatsapp.android.screens.model import ChatList, ChatScreen, Dialog, Other, Row
from gateway.whatsapp.android.sending import Finder, ScreenSender, mark_sent
from gateway.whatsapp.android.storing import ChatRecords
from gateway.whatsapp.android.unopened import UnopenedChats
from gateway.whatsapp.comparing import abbreviates
from gateway.whatsapp.deciding.tasks import DecisionTasks
from gateway.whatsapp.model import Chat, OpenFailure, RoundReport, Send, SendFailure, SendStep, is_wordless
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.outbox import Outbox
from gateway.whatsapp.store.phones import ScanState

log = logging.getLogger(__name__)

FULL_SCAN_SECONDS = DAY
MAX_ATTEMPTS_IN_A_CHAT = 4
MAX_SCANS = 12
_MAX_PASSES = 3


class RoundObserver(Protocol):
    async def notified(self, notifications: Notifications) -> None:
        """The app's notifications, just before the round looks at the chat list."""


@dataclass
class Rounds:
    """One phone's rounds, run one at a time. The first scans the whole chat list, and then one a day."""

    phone: str
    phones: Phones
    chats: Chats
    outbox: Outbox
    tasks: DecisionTasks
    hooks: RoundHooks
    clock: Clock
    observer: RoundObserver | None = None

    def __post_init__(self) -> None:
        self._records = ChatRecords(
            self.phone, self.chats, self.outbox, mark_sent, self.tasks.start, self.tasks
        )
        self._full_scan_due = 0.0
        self._unopened = UnopenedChats()

    async def run(self, settings: PhoneSettings, ids: Ids = DEFAULT_IDS) -> RoundReport:
        """A failure of the phone is reported, not raised. Slow decisions go on after the round."""
        report, tasks = RoundReport(began_at=self.clock.now()), self.tasks
        for chat in await self.chats.undecided_chats(self.phone):
            tasks.start(chat)
        for _ in range(_MAX_PASSES):
            try:
                await self._use_screen(settings, ids, report)
            except PhoneFailure as failure:
                report.failure = failure
            await tasks.wait_for_prompt_ones(self.clock)
            tasks.raise_failure()
            if not await tasks.ready_sends(self.phone) or report.failure or report.more:
                return report
        report.more = True
        return report

    async def _use_screen(self, settings: PhoneSettings, ids: Ids, report: RoundReport) -> None:
        device = await self.phones.device(self.phone, settings)
        async with device.lock, AsyncExitStack() as afterwards:
            afterwards.push_async_callback(self._delete_sent_files, device)
            read_at = self.clock.now()
            state, notifications = await device.survey(settings.package)
            report.notifications += tuple(each for each in notifications if each not in report.notifications)
            is_first_meeting = await self.chats.meet(self.phone)
            if self.observer:
                await self.observer.notified(notifications)
            scan_state = await ScanState.load(self.chats.database, self.phone)
            scan_state.is_first_meeting = is_first_meeting
            device.pin.pad_ids = ids.pin_entry
            async with borrow(device, state, read_at, before_waking=scan_state.begin_launch) as session:
                app, full = App(session, settings.package, ids), read_at >= self._full_scan_due
                hooks, records = self.hooks, self._records
                scan = Scan(app, scan_state, records, notifications, hooks, self._unopened, full=full)
                opener = Opener(app, scan_state, records, notifications, hooks)
                screen_pass = ScreenPass(app, scan, opener, records, self.tasks)
                try:
                    await screen_pass.run(unwatched_time(state, read_at))
                finally:
                    lost = isinstance(app.screen, Other) and app.screen.what == "unrecognised"
                    report.renamed = report.renamed or app.renamed or ("screen" if lost else None)
                    report.left_closed = tuple(dict.fromkeys([*report.left_closed, *scan.left_closed]))
                    report.left_typed = app.unchecked_text if session.taken_over else None
                    if full and not scan.full:
                        self._full_scan_due = read_at + FULL_SCAN_SECONDS
                report.more = screen_pass.cut_short
                report.opened_chats |= scan.has_opened_a_chat
            if wordless := [each for each in report.notifications if is_wordless(each)]:
                still_there = await device.notifications(settings.package)
                report.unopened = tuple(each for each in wordless if each in still_there)

    async def _delete_sent_files(self, device: Device) -> None:
        if await self._records.files.pushed(self.phone):
            await delete_pushed(device, self._records.files, self.phone)


async def run_recorded(
    rounds: Rounds, settings: PhoneSettings, home: Home, phone: str, clock: Clock, ids: Ids = DEFAULT_IDS
) -> RoundReport:
    """Run a round, and keep its record if it fails, or if a chat in it does."""
    with recording(settings.package) as record:
        try:
            report = await rounds.run(settings, ids)
        except Exception as error:
            await keep_failed_round(home, phone, record, error, ids, clock.now())
            raise
    failure = report.failure
    if not (failure or record.fault) and report.renamed not in (None, "screen"):
        failure = PhoneFailure(FailureCode.RENAMED, "An id is unknown", str(report.renamed))
    if failure or record.fault:
        await keep_failed_round(home, phone, record, failure, ids, clock.now())
    return report


class ScreenPass:
    """One use of the screen: scan the list, read each chat that is due, and send what is ready."""

    def __init__(
        self, app: App, scan: Scan, opener: Opener, records: ChatRecords, tasks: DecisionTasks
    ) -> None:
        self._app = app
        self._scan = scan
        self._opener = opener
        self._phone, self._chats, self._outbox = records.phone, records.chats, records.outbox
        self._tasks = tasks
        self._finder = Finder(app, opener, records, scan.state)
        self._sender = ScreenSender(app, opener, records.outbox)
        self._records = records
        self._attempts: Counter[int | str | None] = Counter()
        self._not_found: dict[int, str] = {}
        """For each send id, the title that was not found. The next scan may show the chat's new title."""
        self._scans = 0
        self._has_read_a_chat = False
        self._has_lost_a_chat_screen = False
        """An unknown screen had a box to type in. It may be a chat whose ids an update has changed."""
        self.cut_short = False

    async def run(self, unwatched: tuple[float, float]) -> None:
        if isinstance(screen := await self._app.launch(), ChatScreen):
            await self._read_open_chat(screen)
        elif self._app.restarted:
            self._scan.suspect_any_row()
        else:
            if not self._app.session.resumed_app:
                await self._scan.state.note_unwatched(*unwatched)
            await self._opener.note_no_chat_open()
        while await self._step(await self._app.to_list()):
            pass
        if self._has_lost_a_chat_screen and not self._has_read_a_chat:
            raise self._scan.unreadable_chats()
        self.cut_short |= self._scan.cut_short

    async def _step(self, page: ChatList) -> bool:
        """Do the next thing, from the chat list. False when there is none."""
        scan = self._scan
        if not self._scans:
            return await self._begin_scan(page)
        if await scan.search_next():
            return True
        due, sends = await scan.due_on(page), await self._ready_sends()
        sends = [send for send in sends if scan.clean or send.id not in self._not_found]
        if due := await self._replies_first(due, sends, page):
            is_last = len(due) == 1 and (not scan.walking or scan.ends_on(page))
            scan.note_opening(listed(due[0], 0).title)
            with suppress(NeedsList):
                await self._read(due[0], page, is_last=is_last)
            return True
        if send := await self._next_send(sends, page):
            try:
                await self._deliver(send)
            except NeedsList:
                scan.full = True
                return await self._begin_scan(await self._app.to_list())
        elif scan.walking:
            await scan.advance(page)
        elif await self._await_decision():
            await self._app.again(page)
            scan.clean = False
        elif not scan.clean:
            return await self._begin_scan(page)
        elif scan.to_find:
            await self._look_for(scan.to_find.popitem()[1])
        else:
            return await scan.drop_gone() or bool(await self._ready_sends())
        return True

    async def _replies_first(self, due: list[Row], sends: list[Send], page: ChatList) -> list[Row]:
        """The rows to read now. None, while a reply is ready for a chat in sight that has no news."""
        for send in sends if due else ():
            if row := await self._finder.row_for(send, page):
                return [row, *(each for each in due if each != row)] if row in due else []
        return sorted(due, key=self._may_soon_have_reply)

    def _may_soon_have_reply(self, row: Row) -> bool:
        """Whether the model is at work on a question in this row. Reading it later saves a second visit."""
        entry = listed(row, 0)
        is_question = any(mark in entry.preview for mark in "?？؟")
        return is_question and any(abbreviates(entry.title, title) for title in self._tasks.titles_in_turn)

    @contextmanager
    def _skipping_unreadable_chat(self) -> Iterator[None]:
        """If a chat cannot be read, end only this block. The next step finds a way back to the list."""
        try:
            yield
        except PhoneFailure as failure:
            is_dialog = failure.trouble is FailureCode.BLOCKED and isinstance(self._app.screen, Dialog)
            if failure.trouble is not FailureCode.UNREADABLE and not is_dialog:
                raise
            log.warning("A chat was skipped: %s", failure)
            note_fault(failure)

    async def _read_open_chat(self, page: ChatScreen) -> None:
        """If the reading fails, its visit stays stored, and the scan opens its row."""
        with self._skipping_unreadable_chat():
            if not await self._opener.read_chat_left_open(page):
                await self._scan.read_later(page.title)

    async def _read(self, row: Row, page: ChatList, *, is_last: bool) -> None:
        opened = None
        with self._skipping_unreadable_chat():
            if opened := await self._opener.tap(
                row, page, was_left_open=listed(row, 0) in self._scan.left_open, may_wait=True
            ):
                self._has_read_a_chat = True
                self._scan.note_read(row)
                if opened.page.draft:
                    opened = await self._sender.clear_left_over(opened, await self._ready_sends())
                if row.unread or not await self._finder.may_be_renamed(opened.chat):
                    await self._send_in_open_chat(opened, wait=is_last)
        if opened is None:
            cause = self._app.open_failure
            note_fault(PhoneFailure(FailureCode.UNREADABLE, "A chat did not open", cause))
            is_like_a_chat = cause is OpenFailure.UNKNOWN_SCREEN and self._app.shows_text_field
            is_lost = await self._scan.skip_unreadable(row, page, cause)
            self._has_lost_a_chat_screen |= is_like_a_chat and is_lost

    async def _look_for(self, chat: Chat) -> None:
        self._scan.note_opening()
        found = None
        with self._skipping_unreadable_chat():
            found = await self._finder.open_known(chat)
        await self._scan.note_looked_for(chat, was_found=isinstance(found, OpenChat))

    async def _begin_scan(self, page: ChatList) -> bool:
        self._scans += 1
        if self._scans > MAX_SCANS:
            self.cut_short = True
            return False
        await self._scan.begin(page)
        return True

    async def _ready_sends(self) -> list[Send]:
        self._tasks.made.clear()
        sends = await self._tasks.ready_sends(self._phone)
        allowed = [send for send in sends if self._attempts[_recipient(send)] < MAX_ATTEMPTS_IN_A_CHAT]
        self.cut_short |= len(allowed) < len(sends)
        return allowed

    async def _next_send(self, sends: list[Send], page: ChatList) -> Send | None:
        """A send whose row is in sight.

        Other sends wait until the scan ends, since it may pass their rows.
        """
        for send in sends:
            if await self._finder.row_for(send, page):
                return send
        return sends[0] if sends and self._scan.is_over else None

    async def _await_decision(self) -> bool:
        """Wait for a decision, and return whether there was one. The screen may have changed meanwhile."""
        return await self._tasks.wait(self._app.session.clock)

    async def _deliver(self, send: Send) -> None:
        chat = await self._chats.find(send.chat_id) if send.chat_id else None
        if chat and self._not_found.get(send.id) == chat.title:
            await self._sender.give_up(send, SendFailure.NOT_FOUND)
            return
        self._scan.note_opening()
        found: OpenChat | SendFailure | None = None
        with self._skipping_unreadable_chat():
            found = await self._finder.find(send)
        if isinstance(found, OpenChat):
            with self._skipping_unreadable_chat():
                await self._send_in_open_chat(await self._send(send, found), wait=False)
                return
        if send.chat_id and not await self._chats.find(send.chat_id):
            # The chat has turned out to have an older record, and the send has moved to it.
            return
        if chat and found is SendFailure.NOT_FOUND:
            self._not_found[send.id] = chat.title
            return
        obstacle = found if isinstance(found, SendFailure) else SendFailure.NOT_OPENED
        if obstacle is SendFailure.NOT_OPENED:
            note_fault(PhoneFailure(FailureCode.UNREADABLE, "A chat did not open for a send", obstacle))
            title = (await self._chats.chat(send.chat_id)).title if send.chat_id else send.recipient
            await self._scan.skip_recipient(title or "", self._finder.open_failure or self._app.open_failure)
        if (send := await self._outbox.get(send.id)).step is not SendStep.DONE:
            await self._sender.give_up(send, obstacle)

    async def _send(self, send: Send, opened: OpenChat) -> OpenChat | None:
        self._attempts[_recipient(send)] += 1
        if (await self._outbox.get(send.id)).is_file_due:
            return await FileSender(self._app, self._opener, self._records).send(send, opened)
        return await self._sender.send(send, opened)

    async def _send_in_open_chat(self, opened: OpenChat | None, *, wait: bool) -> None:
        """Send what is ready for the open chat.

        With `wait`, wait for its decision, to save opening it again.
        """
        send = _first_for(opened, await self._ready_sends()) if opened else None
        if opened and send and send.queued_at < self._app.looked_at:
            # The chat has been seen since the decision, and the sender looks at it again before it taps Send.
            opened = await self._send(send, opened)
        while opened:
            sends = await self._ready_sends()
            wait = wait and not sends and self._tasks.is_deciding(opened.chat.id)
            if not _first_for(opened, sends) and not (wait and await self._await_decision()):
                return
            opened = await self._opener.read_again(opened, await self._app.again(opened.page))
            if send := _first_for(opened, await self._ready_sends()):
                opened = await self._send(send, opened)


def _first_for(opened: OpenChat, sends: list[Send]) -> Send | None:
    return next((send for send in sends if send.chat_id == opened.chat.id), None)


def _recipient(send: Send) -> int | str | None:
    return send.recipient or send.chat_id
