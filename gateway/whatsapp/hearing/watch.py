"""Hearing of messages with no bridge. It only reads over adb: no screen, no automation server, no model."""

import math
import re
from contextlib import suppress

from agent.system.clock import Clock
from gateway.phone.failure import PhoneFailure
from gateway.phone.link import Link
from gateway.phone.notifications import Notifications
from gateway.phone.phones import Phones
from gateway.phone.settings import PhoneSettings
from gateway.phone.state import PhoneState
from gateway.phone.wireless import is_wireless
from gateway.text.marks import clean
from gateway.whatsapp.settings import DeskConfig

CABLE_SECONDS = 3.0
WIRELESS_SECONDS = 7.0
"""Each look wakes the radio of a phone that may be on its battery, but a code has to go within 10 seconds."""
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
    def __init__(
        self, phone: str, phones: Phones, config: DeskConfig, clock: Clock, bridge_port: int | None
    ) -> None:
        self._phone = phone
        self._phones = phones
        self._config = config
        self._clock = clock
        self._bridge_port = bridge_port
        self._link: Link | None = None
        self._headers: str | None = None
        self._silent_since: float | None = None
        self._next_look_at = clock.steady() + CABLE_SECONDS
        self._is_reachable = True

    @property
    def has_lost_the_phone(self) -> bool:
        return self._silent_since is not None and self._clock.steady() - self._silent_since >= GRACE_SECONDS

    @property
    def seconds_to_next_look(self) -> float:
        """A phone that is out of reach is left to the worker's retries."""
        return self._next_look_at - self._clock.steady() if self._is_reachable else math.inf

    def start_again(self, *, reachable: bool) -> None:
        """After a round. The settings may have changed, so the link is found anew."""
        self._link = self._headers = self._silent_since = None
        self._is_reachable = reachable
        self._next_look_at = min(self._next_look_at, self._clock.steady() + CABLE_SECONDS)

    async def look(self) -> Notifications | None:
        """The app's notifications. None if they are as they were, or the phone did not answer."""
        notifications = None
        try:
            if settings := self._config().phones.get(self._phone):
                notifications = await self._changed_notifications(settings)
            self._silent_since = None
        except PhoneFailure:
            self._link, self._silent_since = None, self._silent_since or self._clock.steady()
        finally:
            on_wifi = self._link and is_wireless(self._link.address)
            self._next_look_at = self._clock.steady() + (WIRELESS_SECONDS if on_wifi else CABLE_SECONDS)
        return notifications

    async def keep_bridge_route(self, settings: PhoneSettings) -> None:
        """Unplugging ends `adb reverse`. It leads to the adb server's host, which must be ours."""
        if self._bridge_port and (settings.adb_server or "").rpartition(":")[0] in _LOOPBACK:
            with suppress(PhoneFailure):
                link = await self._linked(settings)
                if not is_wireless(link.address):
                    await link.keep_reversed(self._bridge_port)

    async def is_still_locked(self, settings: PhoneSettings) -> bool:
        with suppress(PhoneFailure):
            link = await self._linked(settings)
            # The other app's name may have brought a PIN since.
            return not link.pin.is_set and (await link.state()).needs_pin
        return False

    async def suits_a_sweep(self, settings: PhoneSettings, *, is_due: bool) -> bool:
        """WhatsApp left in front raises no notifications, so then a sweep does not wait to be due."""
        with suppress(PhoneFailure):
            link = await self._linked(settings)
            in_front = await link.activity_in_front()
            is_whatsapp = f" {settings.package}/" in in_front
            if is_due or is_whatsapp:
                state = await link.state()
                is_lit = state.awake is not False and not state.locked
                # A film or a map runs for long without a touch.
                is_watched = is_lit and not (is_whatsapp or await link.is_home(in_front))
                return (is_due or is_lit) and not is_watched and _is_at_rest(state, link.pin.is_set)
        return False

    async def _linked(self, settings: PhoneSettings) -> Link:
        link = self._link = self._link or await self._phones.link(self._phone, settings)
        return link

    async def _changed_notifications(self, settings: PhoneSettings) -> Notifications | None:
        headers = await (await self._linked(settings)).notification_headers(settings.package)
        if headers == self._headers:
            return None
        # adb reconnects by itself, to whatever has the address. Only `link` makes sure that it is our phone.
        link = self._link = await self._phones.link(self._phone, settings)
        notifications = await link.notifications(settings.package)
        self._headers = headers if notifications.whole else None
        return notifications


def _is_at_rest(state: PhoneState, has_pin: bool) -> bool:
    """A sweep is only a precaution, so it never unlocks or drains a phone that is being carried."""
    if state.in_call or (state.awake and (state.idle_seconds or 0) < SWEEP_IDLE_SECONDS):
        return False
    if state.charging is False:
        return not state.needs_pin and (state.battery_percent or 0) >= LEAST_BATTERY_PERCENT
    return has_pin or not state.needs_pin


def is_reaction(text: str) -> bool:
    return bool(_REACTION.match(clean(text)))
