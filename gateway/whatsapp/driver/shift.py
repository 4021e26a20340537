"""One spell on the screen: what to do next, until nothing is left.

Reading comes before sending, since it starts the decisions that everything else waits for.
"""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from gateway.phone.failure import PhoneFailure, Trouble
from gateway.phone.recording import note_fault
from gateway.whatsapp.driver.app import App
from gateway.whatsapp.driver.deliberations import Deliberations
from gateway.whatsapp.driver.finding import Finder
from gateway.whatsapp.driver.opening import OpenChat, Opener
from gateway.whatsapp.driver.rows import listed
from gateway.whatsapp.driver.scan import Scan
from gateway.whatsapp.driver.sending import Sender
from gateway.whatsapp.ledger import Ledger
from gateway.whatsapp.outbox import Outbox
from gateway.whatsapp.records import Hindrance, Obstacle, Send, Step
from gateway.whatsapp.screens.model import ChatList, Conversation, Dialog, Row

log = logging.getLogger(__name__)

MOST_ATTEMPTS_IN_A_CHAT = 4
MOST_SCANS = 12


class Shift:
    def __init__(
        self,
        phone: str,
        app: App,
        scan: Scan,
        opener: Opener,
        ledger: Ledger,
        outbox: Outbox,
        deliberations: Deliberations,
    ) -> None:
        self._phone = phone
        self._app = app
        self._scan = scan
        self._opener = opener
        self._ledger = ledger
        self._outbox = outbox
        self._deliberations = deliberations
        self._finder = Finder(app, opener, ledger)
        self._sender = Sender(app, opener, outbox)
        self._attempts: Counter[int | str | None] = Counter()
        self._scans = 0
        self._has_read_a_chat = False
        self._has_lost_a_chat_screen = False
        """An unknown screen had a box to type in, as a chat has whose parts an update renamed."""
        self.cut_short = False

    async def run(self) -> None:
        if isinstance(screen := await self._app.launch(), Conversation):
            await self._read_open_chat(screen)
        elif self._app.restarted:
            self._scan.suspect_any_row()
        else:
            await self._opener.found_none_open()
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
        if due := await scan.due_on(page):
            is_last = len(due) == 1 and (not scan.walking or scan.ends_on(page))
            scan.note_opening(listed(due[0], 0).title)
            await self._read(due[0], page, is_last=is_last)
            return True
        sends = await self._ready()
        if send := await self._next_send(sends, page):
            await self._deliver(send)
        elif scan.walking:
            await scan.advance(page)
        elif await self._await_decision():
            await self._app.again(page)
            scan.clean = False
        elif not scan.clean:
            return await self._begin_scan(page)
        else:
            return bool(await self._ready())
        return True

    @contextmanager
    def _sparing_other_chats(self) -> Iterator[None]:
        """End only the block if its chat shows what cannot be read. A way back to the list is found later."""
        try:
            yield
        except PhoneFailure as failure:
            is_dialog = failure.trouble is Trouble.BLOCKED and isinstance(self._app.screen, Dialog)
            if failure.trouble is not Trouble.UNREADABLE and not is_dialog:
                raise
            log.warning("A chat was passed over: %s", failure)
            note_fault(failure)

    async def _read_open_chat(self, page: Conversation) -> None:
        """If that fails, its visit stays on record, and the scan opens its row."""
        with self._sparing_other_chats():
            await self._opener.found_open(page)

    async def _read(self, row: Row, page: ChatList, *, is_last: bool) -> None:
        opened = None
        with self._sparing_other_chats():
            if opened := await self._opener.tap(row, page):
                self._has_read_a_chat = True
                self._scan.note_read(row)
                await self._linger(opened, wait=is_last)
        if opened is None:
            cause = self._app.hindrance
            note_fault(PhoneFailure(Trouble.UNREADABLE, "A chat did not open", cause))
            is_like_a_chat = cause is Hindrance.UNKNOWN_SCREEN and self._app.shows_text_field
            is_lost = await self._scan.pass_over(row, page, cause)
            self._has_lost_a_chat_screen |= is_like_a_chat and is_lost

    async def _begin_scan(self, page: ChatList) -> bool:
        self._scans += 1
        if self._scans > MOST_SCANS:
            self.cut_short = True
            return False
        await self._scan.begin(page)
        return True

    async def _ready(self) -> list[Send]:
        self._deliberations.made.clear()
        sends = await self._outbox.unfinished(self._phone)
        allowed = [send for send in sends if self._attempts[_addressee(send)] < MOST_ATTEMPTS_IN_A_CHAT]
        self.cut_short |= len(allowed) < len(sends)
        return allowed

    async def _next_send(self, sends: list[Send], page: ChatList) -> Send | None:
        """One whose row is in sight. Any other waits for the scan, which may well come past its row."""
        for send in sends:
            if await self._finder.row_for(send, page):
                return send
        return sends[0] if sends and not self._scan.walking else None

    async def _await_decision(self) -> bool:
        """Whether there was one to wait for. The screen may have changed meanwhile."""
        return await self._deliberations.wait(self._app.loan.clock)

    async def _deliver(self, send: Send) -> None:
        self._scan.note_opening()
        found: OpenChat | Obstacle | None = None
        with self._sparing_other_chats():
            found = await self._finder.find(send)
        if isinstance(found, OpenChat):
            with self._sparing_other_chats():
                await self._linger(await self._send(send, found), wait=False)
                return
        obstacle = found if isinstance(found, Obstacle) else Obstacle.NOT_OPENED
        if obstacle is Obstacle.NOT_OPENED:
            note_fault(PhoneFailure(Trouble.UNREADABLE, "A chat did not open for a send", obstacle))
            title = (await self._ledger.chat(send.chat_id)).title if send.chat_id else send.recipient
            await self._scan.pass_over_addressee(title or "", self._finder.hindrance or self._app.hindrance)
        if (send := await self._outbox.get(send.id)).step is not Step.DONE:
            await self._sender.give_up(send, obstacle)

    async def _send(self, send: Send, opened: OpenChat) -> OpenChat | None:
        self._attempts[_addressee(send)] += 1
        return await self._sender.send(send, opened)

    async def _linger(self, opened: OpenChat | None, *, wait: bool) -> None:
        """Send what is ready for the open chat. With nothing else to do, staying saves opening it again."""
        while opened:
            sends = await self._ready()
            wait = wait and not sends and self._deliberations.is_deciding(opened.chat.id)
            if not _first_for(opened, sends) and not (wait and await self._await_decision()):
                return
            opened = await self._opener.catch_up(opened, await self._app.again(opened.page))
            if send := _first_for(opened, await self._ready()):
                opened = await self._send(send, opened)


def _first_for(opened: OpenChat, sends: list[Send]) -> Send | None:
    return next((send for send in sends if send.chat_id == opened.chat.id), None)


def _addressee(send: Send) -> int | str | None:
    return send.recipient or send.chat_id
