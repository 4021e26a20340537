"""One phone's listener. It hears of messages and passes on codes, whatever the rounds and the model do."""

import asyncio
import logging
import math
from collections.abc import Callable
from contextlib import suppress

from agent.system.clock import Clock
from gateway.phone.device import Device
from gateway.phone.failure import PhoneFailure
from gateway.phone.notifications import Notification, Notifications
from gateway.phone.phones import Phones
from gateway.phone.settings import PhoneSettings
from gateway.phone.state import PhoneState
from gateway.phone.wireless import is_wireless
from gateway.text.marks import clean
from gateway.whatsapp.intake import relay
from gateway.whatsapp.intake.relay import is_reaction
from gateway.whatsapp.model import Mode
from gateway.whatsapp.reports.reporter import CodeNotices
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.phones import IncidentKind
from gateway.whatsapp.store.previews import ALERT_DELAY_SECONDS
from gateway.whatsapp.store.store import WhatsAppStore

log = logging.getLogger(__name__)


class Watch:
    def __init__(
        self, phone: str, phones: Phones, config: SettingsFile, clock: Clock, bridge_port: int | None
    ) -> None:
        self._phone = phone
        self._phones = phones
        self._config = config
        self._clock = clock
        self._bridge_port = bridge_port
        self._link: Device | None = None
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

    async def _linked(self, settings: PhoneSettings) -> Device:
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


class Listener:
    def __init__(
        self, phone: str, store: WhatsAppStore, watch: Watch, codes: CodeNotices, wake: Callable[[], None]
    ) -> None:
        self._phone = phone
        self._store = store
        self._codes = codes
        self._wake = wake
        self._known: set[object] = set()
        self._unreadable: set[object] = set()
        self.watch = watch
        self.bridge = BridgeCheck(phone, store)
        self.idle = asyncio.Event()
        self.idle.set()

    async def run(self) -> None:
        clock, never = self._store.clock, asyncio.Event()
        try:
            while True:
                await clock.wait(never, min(self.watch.seconds_to_next_look, CABLE_SECONDS))
                self.idle.clear()
                try:
                    await self._look()
                except Exception:
                    # The round meets the same error, tells the owner, and tries again.
                    log.exception("The WhatsApp listener failed")
                    self._wake()
                self.idle.set()
        finally:
            self.idle.set()

    async def hear(self, notifications: Notifications, *, wake: bool = True) -> int:
        """Take in all the notifications that the app shows now. Return how many messages are new.

        Whoever reads notifications brings them here, so a message is new only once.
        """
        store, phone, known = self._store, self._phone, self._known
        self._known = {mark for each in notifications for mark in _marks(each)}
        new = [each for each in notifications if not known.issuperset(_marks(each))]
        count, is_news = len(self._known - known), self._has_new_unreadable(notifications)
        if not (new or is_news):
            return 0
        async with store.database.transaction(synced=False):
            for notification in new:
                title = clean(notification.title or "")
                if await store.modes.mode_of(phone, title, notification.jid) is Mode.NEVER:
                    # An alert has no jid, so after a rename only the notification shows whose it was.
                    await store.previews.forget_untold(phone, title)
                    continue
                is_news = True
                if not notification.redacted:
                    messages = [each for each in notification.incoming if not is_reaction(each.text)]
                    await relay.keep(store, phone, notification, messages)
                    in_doubt = await store.rules.may_be_renamed_never(phone, title, notification.jid)
                    await self._codes.post_previewed(phone, title, chat_is_known=bool(title) and not in_doubt)
        if wake and is_news:
            self._wake()
        return count

    def _has_new_unreadable(self, notifications: Notifications) -> bool:
        """Only a round can find the message behind such a notification. It also tells the owner."""
        known, self._unreadable = self._unreadable, set(notifications.unparsed_headers)
        if not notifications.whole:
            self._unreadable.add("the rest of the list")
        return not known.issuperset(self._unreadable)

    async def _look(self) -> None:
        if self.watch.seconds_to_next_look > 0:
            return
        if (notifications := await self.watch.look()) is not None:
            self.bridge.note_arrivals(await self.hear(notifications))
        elif self.watch.has_lost_the_phone:
            self._wake()


def _marks(notification: Notification) -> list[object]:
    """One for each message from a contact. A chat's record whose words are hidden counts as one."""
    chat = notification.jid or notification.title
    if not notification.messages:
        return [(chat, notification.when_ms, notification.count)] if notification.jid else []
    return [(chat, message) for message in notification.incoming if not is_reaction(message.text)]


CABLE_SECONDS = 3.0
WIRELESS_SECONDS = 7.0
"""Each look wakes the radio of a phone that may be on its battery, but a code has to go within 10 seconds."""
GRACE_SECONDS = 60.0
"""A link that comes back sooner than this is no news."""
LEAST_BATTERY_PERCENT = 30
SWEEP_IDLE_SECONDS = 120.0

_LOOPBACK = ("", "localhost", "127.0.0.1")


def _is_at_rest(state: PhoneState, has_pin: bool) -> bool:
    """A sweep is only a precaution, so it never unlocks or drains a phone that is being carried."""
    if state.in_call or (state.awake and (state.idle_seconds or 0) < SWEEP_IDLE_SECONDS):
        return False
    if state.charging is False:
        return not state.needs_pin and (state.battery_percent or 0) >= LEAST_BATTERY_PERCENT
    return has_pin or not state.needs_pin


MISSES_TO_WARN = 3


class BridgeCheck:
    def __init__(self, phone: str, store: WhatsAppStore) -> None:
        self._phone = phone
        self._store = store
        self._heard_at = store.clock.now()
        self._misses: list[float] = []

    def note_arrivals(self, count: int) -> None:
        """Messages that the watch or a sweep found."""
        self._misses = [*self._misses, *[self._store.clock.now()] * count][:MISSES_TO_WARN]

    async def run(self) -> None:
        store = self._store
        last_alert_at = await store.counters.last_alert_at(self._phone)
        if last_alert_at is None:
            self._misses = []
            return
        if last_alert_at > self._heard_at:
            self._heard_at = last_alert_at
            await store.incidents.end(self._phone, IncidentKind.BRIDGE)
        self._misses = [moment for moment in self._misses if moment > last_alert_at + ALERT_DELAY_SECONDS]
        if len(self._misses) == MISSES_TO_WARN and store.clock.now() > self._misses[-1] + ALERT_DELAY_SECONDS:
            await store.incidents.begin(self._phone, IncidentKind.BRIDGE)
