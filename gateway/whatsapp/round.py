"""A round: read every unread chat on one phone, have each decided, and send what was decided."""

from dataclasses import dataclass
from typing import Protocol

from agent.system.clock import DAY, Clock
from gateway.phone.failure import PhoneFailure
from gateway.phone.loan import borrow
from gateway.phone.notifications import Notification, Notifications
from gateway.phone.phones import Phones
from gateway.phone.settings import PhoneSettings
from gateway.whatsapp.driver.app import App
from gateway.whatsapp.driver.deliberations import Deliberations, Desk, Observer
from gateway.whatsapp.driver.opening import Opener
from gateway.whatsapp.driver.passed_over import PassedOver
from gateway.whatsapp.driver.scan import Scan
from gateway.whatsapp.driver.shift import Shift
from gateway.whatsapp.driver.trail import Trail
from gateway.whatsapp.ledger import Ledger
from gateway.whatsapp.outbox import Outbox
from gateway.whatsapp.records import ListedChat
from gateway.whatsapp.screens.ids import DEFAULT_IDS, Ids
from gateway.whatsapp.screens.model import Other

FULL_SCAN_SECONDS = DAY
_MOST_SHIFTS = 3


@dataclass
class RoundReport:
    failure: PhoneFailure | None = None
    notifications: tuple[Notification, ...] = ()
    """As they were before any chat was opened. A locked or busy phone gives them too."""
    left_closed: tuple[ListedChat, ...] = ()
    """The unread rows that the desk refused."""
    more: bool = False
    """The round stopped at one of its bounds, and another should follow."""
    renamed: str | None = None
    """A control that has lost its known id, or "screen" if the round ended on one with no known ids."""
    left_typed: tuple[str, str] | None = None
    """The title and text of a send that the owner broke into as it was typed, perhaps in another chat."""
    unopened: tuple[Notification, ...] = ()
    """The notifications without words that outlasted the round, so that their chats were not opened."""
    began_at: float | None = None
    """None if there was no round, only a look at the notifications."""


def is_wordless(notification: Notification) -> bool:
    return notification.jid is not None and not notification.messages


class RoundObserver(Observer, Protocol):
    async def notified(self, notifications: Notifications) -> None:
        """The app's notifications, just before the round looks at the chat list."""


class Rounds:
    """One phone's rounds, run one at a time. The first scans the whole chat list, and then one a day."""

    def __init__(
        self,
        phone: str,
        phones: Phones,
        ledger: Ledger,
        outbox: Outbox,
        desk: Desk,
        clock: Clock,
        observer: RoundObserver | None = None,
    ) -> None:
        self._phone = phone
        self._phones = phones
        self._ledger = ledger
        self._outbox = outbox
        self._desk = desk
        self._clock = clock
        self._observer = observer
        self._full_scan_due = 0.0
        self._passed_over = PassedOver()
        self.deliberations = Deliberations(ledger, outbox, desk, observer)
        self.ids: Ids = DEFAULT_IDS

    async def run(self, settings: PhoneSettings) -> RoundReport:
        """A failure of the phone is reported, not raised. Slow decisions go on after the round."""
        report, deliberations = RoundReport(began_at=self._clock.now()), self.deliberations
        for chat in await self._ledger.undecided_chats(self._phone):
            deliberations.start(chat)
        for _ in range(_MOST_SHIFTS):
            try:
                await self._work_phone(settings, deliberations, report)
            except PhoneFailure as failure:
                report.failure = failure
            await deliberations.wait_for_prompt_ones(self._clock)
            deliberations.raise_failure()
            if not await self._outbox.unfinished(self._phone) or report.failure or report.more:
                return report
        report.more = True
        return report

    async def _work_phone(
        self, settings: PhoneSettings, deliberations: Deliberations, report: RoundReport
    ) -> None:
        link = await self._phones.link(self._phone, settings)
        async with link.lock:
            read_at = self._clock.now()
            state, notifications = await link.survey(settings.package)
            report.notifications += tuple(each for each in notifications if each not in report.notifications)
            await self._ledger.meet(self._phone)
            if self._observer:
                await self._observer.notified(notifications)
            trail = await Trail.load(self._ledger.database, self._phone)
            link.pin.pad_ids = self.ids.pin_entry
            async with borrow(link, state, read_at, before_waking=trail.begin_launch) as loan:
                app, full = App(loan, settings.package, self.ids), read_at >= self._full_scan_due
                ledger, outbox = self._ledger, self._outbox
                scan = Scan(app, trail, ledger, notifications, self._desk, self._passed_over, full=full)
                opener = Opener(
                    app, trail, ledger, outbox, self._phone, notifications, deliberations.start, self._desk
                )
                shift = Shift(self._phone, app, scan, opener, ledger, outbox, deliberations)
                try:
                    await shift.run()
                finally:
                    lost = isinstance(app.screen, Other) and app.screen.what == "unrecognised"
                    report.renamed = report.renamed or app.renamed or ("screen" if lost else None)
                    report.left_closed = tuple(dict.fromkeys([*report.left_closed, *scan.left_closed]))
                    report.left_typed = app.typed_unseen if loan.taken_over else None
                    if full and not scan.full:
                        self._full_scan_due = read_at + FULL_SCAN_SECONDS
                report.more = shift.cut_short
            if wordless := [each for each in report.notifications if is_wordless(each)]:
                still_there = await link.notifications(settings.package)
                report.unopened = tuple(each for each in wordless if each in still_there)
