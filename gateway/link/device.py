"""Keeping one paired device connected. Both of its WhatsApps share the connection."""

import asyncio
import itertools
import logging
import socket
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from agent.system.background import Background
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.link import connection as wire
from gateway.link.connection import CONTACT_GAP_SECONDS, HANDSHAKE_SECONDS, Connection, WrongCertificate
from gateway.link.events import Connected, ConnectionState, Event, LinkStatus, Lost, Posted, read_notification
from gateway.link.identity import LinkIdentity
from gateway.link.packets import LIST_REQUEST, NOTIFICATION, PAIR, REPLY, Packet, PeerIdentity
from gateway.link.pairing import is_pairing
from gateway.phone.link_settings import Address, LinkSettings

log = logging.getLogger(__name__)

MAX_RETRY_SECONDS = 30
ALIVE_CHECK_SECONDS = 2
_ASK_AGAIN_SECONDS = (1, 9)
MAX_HANDLES = 5000
MAX_WAITING_EVENTS = 200
"""Reading from the phone stops while more events than this are waiting."""
# An icon that we do not fetch holds one of the phone's 25 ports for 10 seconds.
_ICONS_NEAR_LIMIT, _ICON_SECONDS = 20, 10


@dataclass
class PairedDevice:
    home: Home
    clock: Clock
    settings: LinkSettings
    events: asyncio.Queue[Event]
    on_moved: Callable[["PairedDevice", Address], None]

    def __post_init__(self) -> None:
        self.phones: dict[str, str] = {}
        """The name in the settings for each package that is wanted."""
        self.own_port: int | None = None
        """Where the device can dial us."""
        self.state = ConnectionState.OFFLINE
        self._tasks = Background()
        self._connection: Connection | None = None
        self._connected_at: Address | None = None
        self._handles: dict[str, str] = {}
        self._went_down = asyncio.Event()
        self._heard = asyncio.Event()
        self._announced: asyncio.Queue[Address] = asyncio.Queue(maxsize=4)
        self._next_contact = 0.0
        self._has_listed = False
        self._requests = 0
        self._icons: deque[float] = deque(maxlen=_ICONS_NEAR_LIMIT)
        self._icons_ran_out = asyncio.Event()

    def start(self) -> None:
        try:
            self._own = LinkIdentity.load(self.home)
        except DeskhandError as error:
            log.error("%s", error)
            self._go_down(ConnectionState.UNPAIRED)
            return
        for work in (self._redial(), self._follow_announcements(), self._list_what_icons_kept_back()):
            self._tasks.start(work)

    async def stop(self) -> None:
        if self._connection:
            self._go_down(ConnectionState.OFFLINE)
        self.state = ConnectionState.UNPAIRED  # So that a handshake which is still running is not adopted.
        await self._tasks.stop()

    @property
    def addresses(self) -> list[Address]:
        return [Address.parse(each) for each in (self.settings.last_address, self.settings.address) if each]

    def status(self, phone: str) -> LinkStatus:
        return LinkStatus(self.state, self.state.remedy(phone, str(self.addresses[0])))

    def set_phones(self, phones: dict[str, str]) -> None:
        added = [name for package, name in phones.items() if self.phones.get(package) != name]
        self._handles = {} if self.phones.items() - phones.items() else self._handles
        self.phones = phones
        if added and self._connection:
            for name in added:
                self.events.put_nowait(Connected(name))
            self.request_list()

    def request_list(self) -> int:
        if self._connection is None or not self._connection.send(LIST_REQUEST):
            return 0
        self._requests += 1
        return self._requests

    def reply(self, phone: str, handle: str, text: str) -> bool:
        if self._connection is None or self._handles.get(handle) != phone or not text.strip():
            return False
        return self._connection.send(Packet(REPLY, {"requestReplyId": handle, "message": text}))

    def note_announcement(self, address: Address) -> None:
        with suppress(asyncio.QueueFull):
            self._announced.put_nowait(address)

    async def answer(self, sock: socket.socket, caller: PeerIdentity, host: str) -> None:
        """Someone who gives this device's id has dialled us."""
        if not self._may_connect():
            raise ConnectionRefusedError
        address = Address(host, self.addresses[0].port)
        try:
            connection = await wire.answer(sock, caller, self._own, self.settings.pinned, self.clock)
        except WrongCertificate:
            self._note_wrong_certificate(address)
            raise
        self._adopt(connection, address)

    # Connecting

    def _may_connect(self) -> bool:
        return self.state is not ConnectionState.UNPAIRED and not is_pairing(self.home)

    async def _redial(self) -> None:
        while self.state is not ConnectionState.UNPAIRED:
            self._went_down.clear()
            if self._connection:
                await self._went_down.wait()
            else:
                await self._dial_until_connected()

    async def _dial_until_connected(self) -> None:
        for attempt in itertools.count():
            for address in self.addresses:
                if not await self._is_still_down_after_gap():
                    return
                await self._dial(address)
            if not await self._is_still_down_after_gap():
                return
            if self.own_port:
                # If the app now listens on another TCP port, it can still dial us.
                with suppress(OSError):
                    address = Address(self.addresses[0].host, self.addresses[-1].port)
                    await wire.announce(address, self._own, self.own_port, self.clock)
            if await self.clock.wait(self._went_down, min(2 ** min(attempt, 10), MAX_RETRY_SECONDS)):
                return

    async def _is_still_down_after_gap(self) -> bool:
        if self._connection is None:
            await self._wait_for_gap()
        return self._connection is None and self.state is not ConnectionState.UNPAIRED

    async def _wait_for_gap(self) -> None:
        """Wait until the phone will take another contact, and no pairing is under way."""
        while (left := self._next_contact - self.clock.steady()) > 0 or is_pairing(self.home):
            await self.clock.sleep(left if left > 0 else CONTACT_GAP_SECONDS)
        self._next_contact = self.clock.steady() + CONTACT_GAP_SECONDS

    async def _follow_announcements(self) -> None:
        """Anyone can send an announcement, so the present connection stays until a new one is proved."""
        while True:
            address = await self._announced.get()
            if self._connection and address == self._connected_at and await self._answers():
                continue
            before = self._connection
            await self._wait_for_gap()
            if self._connection in (None, before) and self.state is not ConnectionState.UNPAIRED:
                await self._dial(address)

    async def _answers(self) -> bool:
        """The phone announces itself when its screen lights, but also after a restart that we missed."""
        self._heard.clear()
        return bool(self.request_list()) and await self.clock.wait(self._heard, ALIVE_CHECK_SECONDS)

    async def _dial(self, address: Address) -> None:
        dialling = wire.dial(address, self._own, self.settings.device_id, self.settings.pinned, self.clock)
        try:
            self._adopt(await self.clock.within(HANDSHAKE_SECONDS, dialling), address)
        except WrongCertificate:
            self._note_wrong_certificate(address)
        except OSError as error:
            log.debug("No link at %s: %r", address, error)

    def _note_wrong_certificate(self, address: Address) -> None:
        """A stranger at another address must not be able to alarm the owner."""
        if self.state is ConnectionState.OFFLINE and address in self.addresses:
            self._go_down(ConnectionState.CERTIFICATE_CHANGED)

    def _adopt(self, connection: Connection, address: Address) -> None:
        if self.state is ConnectionState.UNPAIRED:
            connection.abort()
            return
        if self._connection:
            # A phone that had lost the old connection would have reset it from the same address.
            self._go_down(ConnectionState.OFFLINE, keeps_handles=address == self._connected_at)
        self._connection, self._connected_at, self.state = connection, address, ConnectionState.CONNECTED
        self._tasks.start(self._read(connection))
        for name in self.phones.values():
            log.info("The link to %s is connected", name)
            self.events.put_nowait(Connected(name))
        # This also finds out whether the phone unpaired us while the link was down.
        self._has_listed = False
        self.request_list()
        self._tasks.start(self._ask_again_if_unanswered(connection))
        if address != self.addresses[0]:
            self.on_moved(self, address)

    async def _ask_again_if_unanswered(self, connection: Connection) -> None:
        """The app ignores the request until its notification service has started."""
        for seconds in _ASK_AGAIN_SECONDS:
            await self.clock.wait(asyncio.Event(), seconds)
            if connection is not self._connection or self._has_listed:
                return
            self.request_list()

    def _go_down(self, state: ConnectionState, *, keeps_handles: bool = False) -> None:
        if self._connection:
            self._connection.abort()
            self._went_down.set()
        self._connection, self._handles, self.state = None, self._handles if keeps_handles else {}, state
        for name in self.phones.values():
            log.info("The link to %s is down: %s", name, state)
            self.events.put_nowait(Lost(name, self.status(name), keeps_handles))

    # Reading

    async def _read(self, connection: Connection) -> None:
        state = ConnectionState.OFFLINE
        try:
            while (packet := await connection.receive()) and connection is self._connection:
                self._heard.set()
                if packet.type == PAIR and isinstance(packet.body.get("pair"), bool):
                    # A phone that asks to pair has forgotten us too. Only `phone link` may pair.
                    state = ConnectionState.UNPAIRED
                    break
                if packet.type == NOTIFICATION:
                    self._take(packet)
                while self.events.qsize() > MAX_WAITING_EVENTS:
                    await self.clock.sleep(0.05)
        finally:
            if connection is self._connection:
                self._go_down(state)

    def _take(self, packet: Packet) -> None:
        self._has_listed |= packet.body.get("silent") is True
        if packet.offers_payload:
            self._icons.append(now := self.clock.steady())
            if len(self._icons) == _ICONS_NEAR_LIMIT and now - self._icons[0] < _ICON_SECONDS:
                self._icons_ran_out.set()
        if (event := read_notification(packet.body, self.phones)) is None:
            return
        if isinstance(event, Posted):
            event = replace(event, after_request=self._requests)
        if isinstance(event, Posted) and event.handle:
            self._handles[event.handle] = event.phone
            if len(self._handles) > MAX_HANDLES:
                del self._handles[next(iter(self._handles))]
        self.events.put_nowait(event)

    async def _list_what_icons_kept_back(self) -> None:
        """With no port free for its icon, the phone drops a notification. It offers no icon a second time."""
        while True:
            await self._icons_ran_out.wait()
            self._icons_ran_out.clear()
            for seconds in (1, _ICON_SECONDS):
                await self.clock.sleep(seconds)
                self.request_list()
