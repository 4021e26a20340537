"""One spell on the screen: what to do next, until nothing is left.

Reading comes before sending, since it starts the decisions that everything else waits for.
"""

from collections import Counter

from gateway.phone.failure import PhoneFailure, Trouble
from gateway.whatsapp.driver.app import App
from gateway.whatsapp.driver.deliberations import Deliberations
from gateway.whatsapp.driver.finding import Finder
from gateway.whatsapp.driver.opening import OpenChat, Opener
from gateway.whatsapp.driver.rows import listed
from gateway.whatsapp.driver.scan import Scan
from gateway.whatsapp.driver.sending import Sender
from gateway.whatsapp.ledger import Ledger
from gateway.whatsapp.outbox import Outbox
from gateway.whatsapp.records import Obstacle, Send
from gateway.whatsapp.screens.model import ChatList, Conversation, Row
from gateway.whatsapp.text import comparable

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
        self._outbox = outbox
        self._deliberations = deliberations
        self._finder = Finder(app, opener, ledger)
        self._sender = Sender(app, opener, outbox)
        self._attempts: Counter[int | str | None] = Counter()
        self._scans = 0
        self._unreadable: PhoneFailure | None = None
        self.cut_short = False

    async def run(self) -> None:
        if isinstance(screen := await self._app.launch(), Conversation):
            await self._opener.found_open(screen)
        else:
            await self._opener.found_none_open()
        while await self._step(await self._app.to_list()):
            pass
        if self._unreadable and self._scan.cut_short:
            raise self._unreadable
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

    async def _read(self, row: Row, page: ChatList, *, is_last: bool) -> None:
        try:
            opened = await self._opener.tap(row, page)
        except PhoneFailure as failure:
            # One chat that cannot be read must not keep all the others waiting.
            if failure.trouble is not Trouble.UNREADABLE or not isinstance(self._app.screen, Conversation):
                raise
            self._unreadable = failure
            self._scan.pass_over(comparable(self._app.screen.title))
            return
        if opened is None:
            self._unreadable = PhoneFailure(
                Trouble.UNREADABLE, "A chat did not open on a screen that can be read"
            )
        else:
            await self._linger(opened, wait=is_last)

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
        found = await self._finder.find(send)
        if isinstance(found, Obstacle):
            await self._sender.give_up(send, found)
            return
        await self._linger(await self._send(send, found), wait=False)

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
