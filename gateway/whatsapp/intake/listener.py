"""One phone's listener. It polls the notifications, and never waits for a round or a model."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from agent.store.database import Database
from agent.system.clock import DAY, Clock
from gateway.phone.device import Device
from gateway.phone.failure import PhoneFailure
from gateway.phone.notifications import Notification, Notifications, NotifiedMessage
from gateway.phone.phones import Phones
from gateway.phone.settings import PhoneSettings
from gateway.phone.state import PhoneState
from gateway.phone.wireless import is_wireless
from gateway.text.marks import clean
from gateway.whatsapp.intake.entries import NotifiedChat, NotifiedEntry, compare, from_dump, is_reaction
from gateway.whatsapp.intake.messages import IntakeResult, MessageIntake
from gateway.whatsapp.intake.relay import Relay
from gateway.whatsapp.model import Chat
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.phones import IncidentKind, Incidents, PhoneCounters
from gateway.whatsapp.store.previews import ALERT_DELAY_SECONDS, SAME_MESSAGE_SECONDS

log = logging.getLogger(__name__)

CABLE_SECONDS = 0.75
_SETTINGS_CHECK_SECONDS = 3.0
WIRELESS_SECONDS = 7.0
"""Each poll wakes the Wi-Fi of a phone that may be on battery, but a code must arrive within 10 seconds."""
GRACE_SECONDS = 60.0
"""A connection that comes back sooner than this is not reported."""
LEAST_BATTERY_PERCENT = 30
SWEEP_IDLE_SECONDS = 120.0
MISSES_TO_WARN = 3

_LOOPBACK = ("", "localhost", "127.0.0.1")


@dataclass(kw_only=True)
class Listener:
    phone: str
    database: Database
    clock: Clock
    incidents: Incidents
    poller: "PhonePoller"
    bridge: "BridgeCheck"
    relay: Relay
    post_codes: Callable[[Notification], Awaitable[None]]
    wake: Callable[[], None]
    messages: MessageIntake
    on_news: Callable[[Chat], Awaitable[None]]
    """Called once a chat's messages have been stored from its notification."""

    def __post_init__(self) -> None:
        self._known: set[object] = set()
        self._unreadable: set[object] = set()
        self._incident_ends_at = 0.0
        self._relayed: dict[str, NotifiedChat] = {}
        self._heard_in_round = 0
        self.has_polled = False
        """A poll has brought a list since this was reset, so a round's list may be the older one."""
        self.idle = asyncio.Event()
        self.idle.set()

    async def run(self) -> None:
        never = asyncio.Event()
        try:
            while True:
                await self.clock.wait(never, min(self.poller.seconds_to_next_look, _SETTINGS_CHECK_SECONDS))
                self.idle.clear()
                try:
                    await self._poll()
                except Exception:
                    # The round meets the same error, tells the owner, and tries again.
                    log.exception("The WhatsApp listener failed")
                    self.wake()
                self.idle.set()
        finally:
            self.idle.set()

    async def hear_in_round(self, notifications: Notifications) -> None:
        """A round brings the notifications that it read here too, so that a message is new only once."""
        now = self.clock.steady()
        if problem := notifications.problem:
            # A dump that failed is over at the next good one. An unknown format comes and goes with each
            # message, so it stays one incident until it has not been seen for a day.
            self._incident_ends_at = now + DAY if notifications.unparsed else self._incident_ends_at
            await self.incidents.begin(self.phone, IncidentKind.NOTIFICATIONS, detail=problem)
        elif notifications and now >= self._incident_ends_at:
            await self.incidents.end(self.phone, IncidentKind.NOTIFICATIONS)
        self._heard_in_round += 1
        await self._hear(notifications, wake=False, may_be_late=self.has_polled)

    async def hear_chat(self, record: NotifiedChat) -> IntakeResult:
        """Take in one chat's notification from the link: store and decide on it, or else have it relayed."""
        key = record.call_key or record.key
        before, needs_round = self._relayed.get(key), False
        async with self.database.transaction():
            outcome = await self.messages.take(record)
            if before and before.title != record.title:
                await self.relay.previews.follow_rename(self.phone, record.jid, record.title, record.key)
            is_stored = outcome.is_whole and not outcome.has_unstored
            if not is_stored and not (before and before.entries == record.entries):
                needs_round = await self._relay(_to_relay(record, await self._unheard(record, before)))
        self._relayed[key] = record
        if outcome.chat and outcome.has_news:
            await self.on_news(outcome.chat)
        if needs_round:
            self.wake()
        return outcome

    async def _unheard(self, record: NotifiedChat, before: NotifiedChat | None) -> list[NotifiedEntry]:
        """The entries that the last post did not have. A second photo has the same words as the first."""
        if before:
            old, new = ([each.listed for each in post.entries] for post in (before, record))
            kept = compare(old, new, after_gap=record.after_gap).kept
            return [each for index, each in enumerate(record.entries) if index not in kept]
        # After a restart, the phone lists posts that have been relayed already.
        stored = await self.relay.previews.of_tag(self.phone, record.key)
        posted_at = record.posted_at or self.clock.now() - SAME_MESSAGE_SECONDS
        is_old = any(each.seen_at >= posted_at for each in stored)
        told = {each.text for each in stored} if is_old and (record.after_gap or not record.posted_at) else ()
        return [each for each in record.entries if clean(each.text) not in told]

    async def hear_withdrawal(self, key: str) -> None:
        self._relayed.pop(key, None)
        async with self.database.transaction():
            await self.messages.note_withdrawn(key)

    async def _poll(self) -> None:
        if self.poller.seconds_to_next_look > 0:
            return
        heard_before = self._heard_in_round
        if (notifications := await self.poller.look()) is not None:
            self.has_polled, may_be_late = True, self._heard_in_round > heard_before
            self.bridge.note_arrivals(await self._hear(notifications, wake=True, may_be_late=may_be_late))
        elif self.poller.has_lost_the_phone:
            self.wake()

    async def _hear(self, notifications: Notifications, *, wake: bool, may_be_late: bool) -> int:
        """Take in all the notifications that the app shows now. Return how many messages are new."""
        known = self._known
        self._known = {key for each in notifications for key in _message_keys(each)}
        new = [each for each in notifications if not known.issuperset(_message_keys(each))]
        count, needs_round = len(self._known - known), self._has_new_unreadable(notifications)
        outcomes = await self._store_messages(notifications, may_be_late=may_be_late)
        if unstored := [each for each in new if not outcomes.get(each.tag, IntakeResult()).is_whole]:
            async with self.database.transaction(synced=False):
                for notification in unstored:
                    needs_round |= await self._relay(notification)
        if wake and needs_round:
            self.wake()
        return count

    async def _store_messages(
        self, notifications: Notifications, *, may_be_late: bool
    ) -> dict[str | None, IntakeResult]:
        records = {record.key: record for record in map(from_dump, notifications) if record}
        is_complete = not (may_be_late or notifications.problem)
        gone = await self.messages.keys_showing() - set(records) if is_complete else set()
        outcomes: dict[str | None, IntakeResult] = {}
        if records or gone:
            # If a power cut loses this, the chat is still unread on the phone.
            async with self.database.transaction(synced=False):
                for key in gone:
                    await self.messages.note_not_in_dump(key)
                for key, record in records.items():
                    outcomes[key] = await self.messages.take(record, may_be_late=may_be_late)
        for outcome in outcomes.values():
            if outcome.chat and outcome.has_news:
                await self.on_news(outcome.chat)
        return outcomes

    async def _relay(self, notification: Notification) -> bool:
        """Keep its previews. Return False if it is from a `never` chat."""
        is_wanted = await self.relay.take_in(notification)
        if is_wanted and not notification.redacted:
            await self.post_codes(notification)
        return is_wanted

    def _has_new_unreadable(self, notifications: Notifications) -> bool:
        """Only a round can find the message behind such a notification. The round also tells the owner."""
        known, self._unreadable = self._unreadable, set(notifications.unparsed_headers)
        if not notifications.whole:
            self._unreadable.add("the rest of the list")
        return not known.issuperset(self._unreadable)


def _to_relay(record: NotifiedChat, entries: list[NotifiedEntry]) -> Notification:
    """These entries of a post, in the form that the relay reads."""
    return Notification(
        package=None,
        user=0,
        jid=record.jid,
        title=record.title,
        group=not record.is_direct and any(each.sender not in (None, record.title) for each in entries),
        summary=False,
        redacted=False,
        count=record.unread,
        when_ms=None,
        messages=tuple(NotifiedMessage(each.sender, each.text, None, own=each.is_ours) for each in entries),
        tag=record.key,
    )


def _message_keys(notification: Notification) -> list[object]:
    """One key for each message from a contact. A notification whose text is hidden counts as one."""
    chat = notification.jid or notification.title
    if not notification.messages:
        return [(chat, notification.when_ms, notification.count)] if notification.jid else []
    return [(chat, message) for message in notification.incoming if not is_reaction(message.text)]


class PhonePoller:
    """The cheap questions that a phone can answer without its screen."""

    def __init__(
        self, phone: str, phones: Phones, config: SettingsFile, clock: Clock, bridge_port: int | None
    ) -> None:
        self._phone = phone
        self._phones = phones
        self._config = config
        self._clock = clock
        self._bridge_port = bridge_port
        self._device: Device | None = None
        self._headers: str | None = None
        self._silent_since: float | None = None
        self._next_look_at = clock.steady() + CABLE_SECONDS
        self._is_reachable = True

    @property
    def has_lost_the_phone(self) -> bool:
        return self._silent_since is not None and self._clock.steady() - self._silent_since >= GRACE_SECONDS

    @property
    def seconds_to_next_look(self) -> float:
        """An unreachable phone is not polled. The worker's retries find out when it is back."""
        return self._next_look_at - self._clock.steady() if self._is_reachable else math.inf

    def start_again(self, *, reachable: bool) -> None:
        """Call this after a round. The settings may have changed, so the device is looked up again."""
        self._device = self._headers = self._silent_since = None
        self._is_reachable = reachable
        self._next_look_at = min(self._next_look_at, self._clock.steady() + CABLE_SECONDS)

    async def look(self) -> Notifications | None:
        """The app's notifications. None if they have not changed, or the phone did not answer."""
        notifications = None
        try:
            if settings := self._config().phones.get(self._phone):
                notifications = await self._changed_notifications(settings)
            self._silent_since = None
        except PhoneFailure:
            self._device, self._silent_since = None, self._silent_since or self._clock.steady()
        finally:
            on_wifi = self._device and is_wireless(self._device.address)
            self._next_look_at = self._clock.steady() + (WIRELESS_SECONDS if on_wifi else CABLE_SECONDS)
        return notifications

    async def keep_bridge_route(self, settings: PhoneSettings) -> None:
        """Renew `adb reverse`, which ends on unplugging. It only reaches us if the adb server is local."""
        if self._bridge_port and (settings.adb_server or "").rpartition(":")[0] in _LOOPBACK:
            with suppress(PhoneFailure):
                device = await self._connect(settings)
                if not is_wireless(device.address):
                    await device.keep_reversed(self._bridge_port)

    async def is_still_locked(self, settings: PhoneSettings) -> bool:
        with suppress(PhoneFailure):
            device = await self._connect(settings)
            # Another entry in the settings for the same device may have given it a PIN meanwhile.
            return not device.pin.is_set and (await device.state()).needs_pin
        return False

    async def allows_sweep(self, settings: PhoneSettings, *, is_due: bool) -> bool:
        """WhatsApp raises no notifications while it is in front, so then a sweep may run early."""
        with suppress(PhoneFailure):
            device = await self._connect(settings)
            in_front = await device.activity_in_front()
            is_whatsapp = f" {settings.package}/" in in_front
            if is_due or is_whatsapp:
                state = await device.state()
                is_screen_on = state.awake is not False and not state.locked
                # The owner may be watching a film or a map without touching the screen.
                is_in_use = is_screen_on and not (is_whatsapp or await device.is_home(in_front))
                return (is_due or is_screen_on) and not is_in_use and _is_at_rest(state, device.pin.is_set)
        return False

    async def _connect(self, settings: PhoneSettings) -> Device:
        device = self._device = self._device or await self._phones.device(self._phone, settings)
        return device

    async def _changed_notifications(self, settings: PhoneSettings) -> Notifications | None:
        headers = await (await self._connect(settings)).notification_headers(settings.package)
        if headers == self._headers:
            return None
        # adb reconnects by itself to any device at this address. `Phones.device` checks that it is our phone.
        device = self._device = await self._phones.device(self._phone, settings)
        notifications = await device.notifications(settings.package)
        self._headers = headers if notifications.whole else None
        return notifications


def _is_at_rest(state: PhoneState, has_pin: bool) -> bool:
    """A sweep is only a precaution, so it never unlocks or drains a phone that is being carried."""
    if state.in_call or (state.awake and (state.idle_seconds or 0) < SWEEP_IDLE_SECONDS):
        return False
    if state.charging is False:
        return not state.needs_pin and (state.battery_percent or 0) >= LEAST_BATTERY_PERCENT
    return has_pin or not state.needs_pin


class BridgeCheck:
    """Notices that a bridge app has stopped: messages keep arriving, but its alerts do not."""

    def __init__(self, phone: str, counters: PhoneCounters, incidents: Incidents, clock: Clock) -> None:
        self._phone = phone
        self._counters = counters
        self._incidents = incidents
        self._clock = clock
        self._heard_at = clock.now()
        self._misses: list[float] = []

    def note_arrivals(self, count: int) -> None:
        """Count messages that polling or a sweep found."""
        self._misses = [*self._misses, *[self._clock.now()] * count][:MISSES_TO_WARN]

    async def run(self) -> None:
        last_alert_at = await self._counters.last_alert_at(self._phone)
        if last_alert_at is None:
            self._misses = []
            return
        if last_alert_at > self._heard_at:
            self._heard_at = last_alert_at
            await self._incidents.end(self._phone, IncidentKind.BRIDGE)
        self._misses = [moment for moment in self._misses if moment > last_alert_at + ALERT_DELAY_SECONDS]
        if len(self._misses) == MISSES_TO_WARN and self._clock.now() > self._misses[-1] + ALERT_DELAY_SECONDS:
            await self._incidents.begin(self._phone, IncidentKind.BRIDGE)
