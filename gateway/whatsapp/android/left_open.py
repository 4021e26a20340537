"""Messages that came to a chat that the owner left open. They got no badge and no notification.

WhatsApp normally comes back inside that chat, and we read it then. But if Android has stopped WhatsApp,
nothing says which chat it was. Then any message that came between the last touch and the screen going dark
may be one of them. The owner may also have read it, so it is reported and gets no automatic reply.
"""

import math

from gateway.phone.state import PhoneState
from gateway.whatsapp.android.app import App
from gateway.whatsapp.android.rows import may_be_at
from gateway.whatsapp.comparing import abbreviates
from gateway.whatsapp.deciding.policy import seconds_into_day
from gateway.whatsapp.model import ListedChat
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.phones import ScanState
from gateway.whatsapp.store.previews import Previews

# The screen shows times in whole minutes.
_ROUNDING_SECONDS = 60


def unwatched_time(state: PhoneState, now: float) -> tuple[float, float]:
    """From the last touch until the screen went dark. If a notification has lit it since, any time."""
    if state.idle_seconds is None or state.only_woken:
        return 0, now
    touched_at, lit = now - state.idle_seconds, state.lit_after_use_seconds
    return touched_at, now if lit is None else touched_at + lit


class LeftOpen:
    def __init__(self, app: App, scan_state: ScanState, chats: Chats) -> None:
        self._session = app.session
        self._scan_state = scan_state
        self._chats = chats

    async def unwatched_times(self, *, after: float = 0) -> list[range]:
        """The times of today, in seconds, at which such a message may have come."""
        if not self._scan_state.unwatched:
            return []
        midnight = await self._session.last_midnight()
        return [
            range(
                math.floor(max(since - _ROUNDING_SECONDS, after) - midnight) + 1,
                math.ceil(until + _ROUNDING_SECONDS - midnight),
            )
            for since, until in self._scan_state.unwatched
        ]

    async def may_show(self, entry: ListedChat) -> bool:
        """Whether a row with no badge may show such a message."""
        before, written = self._scan_state.rows_titled(entry.title), seconds_into_day(entry.time)
        if not self._scan_state.unwatched or written is None:
            return False
        if any(each.preview == entry.preview and may_be_at(entry.time, each.time) for each in before):
            return False
        notified = await Previews(self._chats.database, self._session.clock).of_title(entry.title)
        if any(abbreviates(entry.preview, each.text) for each in notified):
            return False
        # A row that no scan has listed may be from before we first met the phone.
        after = 0 if before else await self._chats.met_at(self._scan_state.phone) or self._session.clock.now()
        return any(written in times for times in await self.unwatched_times(after=after))
