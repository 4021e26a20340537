"""Hearing of messages with no bridge. It only reads over adb: no screen, no automation server, no model."""

import re
from collections.abc import Iterable
from contextlib import suppress

from agent.clock import Clock
from gateway.phone.failure import PhoneFailure
from gateway.phone.link import Link
from gateway.phone.notifications import Notification
from gateway.phone.phones import Phones
from gateway.phone.settings import PhoneSettings
from gateway.phone.state import PhoneState
from gateway.phone.wireless import is_wireless
from gateway.text.marks import clean

CABLE_SECONDS = 3.0
WIRELESS_SECONDS = 10.0
"""Each look wakes the radio of a phone that may be on its battery."""
GRACE_SECONDS = 60.0
"""A link that comes back sooner than this is no news."""
LEAST_BATTERY_PERCENT = 30
SWEEP_IDLE_SECONDS = 120.0

_LOOPBACK = ("", "localhost", "127.0.0.1")
# Nothing but its words tells a reaction from a message. One not recognised costs a round, and is relayed.
_REACTION = re.compile(
    r"(?:Reacted|Reaccionó con|Reagiu com|A réagi par|Ha reagito con) [^\w\s]{1,12} (?:to|a|à):? [\"“«]"
)


class Watch:
    def __init__(self, phone: str, phones: Phones, clock: Clock, bridge_port: int | None) -> None:
        self._phone = phone
        self._phones = phones
        self._clock = clock
        self._bridge_port = bridge_port
        self._link: Link | None = None
        self._headers: str | None = None
        self._known: set[object] = set()
        self._silent_since: float | None = None
        self.next_look_at = 0.0

    @property
    def has_lost_the_phone(self) -> bool:
        return self._silent_since is not None and self._clock.steady() - self._silent_since >= GRACE_SECONDS

    def start_from(self, notifications: Iterable[Notification]) -> None:
        """These have been dealt with. The settings may have changed too, so the link is found anew."""
        self._known = {mark for notification in notifications for mark in _marks(notification)}
        self._link = self._headers = self._silent_since = None
        self.next_look_at = self._clock.steady() + CABLE_SECONDS

    async def look(self, settings: PhoneSettings) -> list[str]:
        """The chat's title for each message that is new since the last look."""
        arrivals: list[str] = []
        try:
            arrivals = await self._arrivals(settings)
            self._silent_since = None
        except PhoneFailure:
            self._link, self._silent_since = None, self._silent_since or self._clock.steady()
        on_cable = self._link and not is_wireless(self._link.address)
        self.next_look_at = self._clock.steady() + (CABLE_SECONDS if on_cable else WIRELESS_SECONDS)
        return arrivals

    async def keep_bridge_route(self, settings: PhoneSettings) -> None:
        """Unplugging ends `adb reverse`. It leads to the adb server's host, which must be ours."""
        link, host = self._link, (settings.adb_server or "").rpartition(":")[0]
        if self._bridge_port and link and host in _LOOPBACK and not is_wireless(link.address):
            with suppress(PhoneFailure):
                await link.keep_reversed(self._bridge_port)

    async def is_still_locked(self) -> bool:
        with suppress(PhoneFailure):
            # The other app's name may have brought a PIN since.
            return (
                self._link is not None and not self._link.pin.is_set and (await self._link.state()).needs_pin
            )
        return False

    async def suits_a_sweep(self, package: str, *, is_due: bool) -> bool:
        """WhatsApp left in front raises no notifications, so then a sweep does not wait to be due."""
        if not (link := self._link):
            return False
        with suppress(PhoneFailure):
            in_front = await link.activity_in_front()
            is_whatsapp = f" {package}/" in in_front
            if is_due or is_whatsapp:
                state = await link.state()
                is_lit = state.awake is not False and not state.locked
                # A film or a map runs for long without a touch.
                is_watched = is_lit and not (is_whatsapp or await link.is_home(in_front))
                return (is_due or is_lit) and not is_watched and _is_at_rest(state, link.pin.is_set)
        return False

    async def _arrivals(self, settings: PhoneSettings) -> list[str]:
        self._link = self._link or await self._phones.link(self._phone, settings)
        headers = await self._link.notification_headers(settings.package)
        if headers == self._headers:
            return []
        # adb reconnects by itself, to whatever has the address. Only `link` makes sure that it is our phone.
        self._link = await self._phones.link(self._phone, settings)
        notifications = await self._link.notifications(settings.package)
        titles = {mark: clean(each.title or "") for each in notifications for mark in _marks(each)}
        arrivals = [title for mark, title in titles.items() if mark not in self._known]
        self._headers, self._known = headers, set(titles)
        return arrivals


def _is_at_rest(state: PhoneState, has_pin: bool) -> bool:
    """A sweep is only a precaution, so it never unlocks or drains a phone that is being carried."""
    if state.in_call or (state.awake and (state.idle_seconds or 0) < SWEEP_IDLE_SECONDS):
        return False
    if state.charging is False:
        return not state.needs_pin and (state.battery_percent or 0) >= LEAST_BATTERY_PERCENT
    return has_pin or not state.needs_pin


def _marks(notification: Notification) -> list[object]:
    """One for each message from a contact. A chat's record whose words are hidden counts as one."""
    chat = notification.jid or notification.title
    if not notification.messages:
        return [(chat, notification.when_ms, notification.count)] if notification.jid else []
    return [(chat, message) for message in notification.incoming if not is_reaction(message.text)]


def is_reaction(text: str) -> bool:
    return bool(_REACTION.match(clean(text)))
