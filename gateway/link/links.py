"""The links to all paired phones. This and `events` are all that the rest of Deskhand needs.

async with Links(home, clock, config.update) as links:
    await links.follow(config().phones)  # Again whenever the settings may have changed.
    match await links.next_event():
        case Posted(phone=phone, handle=str(handle)):
            links.reply(phone, handle, "Hello")
"""

import asyncio
import ipaddress
import logging
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Self

from agent.system.background import Background
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.link import connection as wire
from gateway.link.device import PairedDevice
from gateway.link.events import Event, LinkStatus
from gateway.link.packets import MAX_IDENTITY_BYTES, decode, read_peer
from gateway.phone.link_settings import DEFAULT_PORT, Address, LinkSettings
from gateway.phone.settings import PhoneSettings

log = logging.getLogger(__name__)

MAX_CALLERS = 32
"""How many handshakes may run at once. One more ends the oldest, so idle callers cannot block the phone."""

SaveSettings = Callable[[Mapping[str | tuple[str, ...], Any]], None]


class Links:
    def __init__(self, home: Home, clock: Clock, save: SaveSettings, udp_port: int = DEFAULT_PORT) -> None:
        self.tcp_port: int | None = None
        self.udp_port: int | None = None
        """Both are None while nothing listens."""
        self._home = home
        self._clock = clock
        self._save = save
        self._wanted_udp_port = udp_port
        self._events: asyncio.Queue[Event] = asyncio.Queue()
        self._devices: dict[str, PairedDevice] = {}
        self._following = asyncio.Lock()
        self._listening = Background()
        self._sockets: list[socket.socket] = []
        self._listens_on: tuple[str, set[int]] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.follow({})

    async def follow(self, phones: Mapping[str, PhoneSettings]) -> None:
        """Keep exactly these phones' links open. It is cheap when nothing has changed."""
        settings: dict[str, LinkSettings] = {}
        names: dict[str, dict[str, str]] = {}
        for name, phone in phones.items():
            if phone.link:
                settings.setdefault(phone.link.device_id, phone.link)
                names.setdefault(phone.link.device_id, {})[phone.package] = name
        async with self._following:
            for device_id, device in list(self._devices.items()):
                new, old = settings.get(device_id), device.settings
                if not new or (new.certificate, new.paired_at) != (old.certificate, old.paired_at):
                    await self._devices.pop(device_id).stop()
            for device_id, link in settings.items():
                if is_new := device_id not in self._devices:
                    self._devices[device_id] = PairedDevice(
                        self._home, self._clock, link, self._events, self._remember_address
                    )
                device = self._devices[device_id]
                device.settings = link
                device.set_phones(names[device_id])
                if is_new:
                    device.start()
            await self._listen_as_needed()

    async def next_event(self) -> Event:
        """Every phone's events, in order. Take them promptly: reading from the phones waits for it."""
        return await self._events.get()

    def status(self, phone: str) -> LinkStatus | None:
        """None if that phone has no link."""
        device = self._device_of(phone)
        return device.status(phone) if device else None

    def request_list(self, phone: str) -> int:
        """Have each notification that is showing posted again, with a new handle.

        Return the request's number, or 0 if the link is down.
        Nothing marks the end of the list, and a phone with no notifications does not answer.
        """
        device = self._device_of(phone)
        return device.request_list() if device else 0

    def reply(self, phone: str, handle: str, text: str) -> bool:
        """False means that this call certainly wrote nothing, so another route is safe.

        That is so if the link is down, the text is blank, or this phone did not give the handle on the
        present connection. True means only that it may have arrived: the phone never acknowledges it.
        """
        device = self._device_of(phone)
        return device is not None and device.reply(phone, handle, text)

    def _device_of(self, phone: str) -> PairedDevice | None:
        return next((each for each in self._devices.values() if phone in each.phones.values()), None)

    def _remember_address(self, device: PairedDevice, address: Address) -> None:
        last = None if str(address) == device.settings.address else str(address)
        device.settings = device.settings.model_copy(update={"last_address": last})
        try:
            self._save({("phones", name, "link", "last_address"): last for name in device.phones.values()})
        except (DeskhandError, OSError) as error:
            log.warning("The phone's new address was not saved: %s", error)

    # Listening

    async def _listen_as_needed(self) -> None:
        """A phone on this machine, as behind `adb forward`, needs no open port and keeps its own."""
        addresses = [address for device in self._devices.values() for address in device.addresses]
        local = [address for address in addresses if _is_loopback(address.host)]
        host = "127.0.0.1" if local == addresses else "0.0.0.0"
        wanted = (host, {address.port for address in local}) if addresses else None
        if wanted != self._listens_on:
            await self._listening.stop()
            while self._sockets:
                self._sockets.pop().close()
            self._listens_on, self.tcp_port, self.udp_port = wanted, None, None
            if wanted:
                self._listen(*wanted)
        for device in self._devices.values():
            device.own_port = self.tcp_port

    def _listen(self, host: str, taken: set[int]) -> None:
        """Dialling works without either port, so a port that cannot be opened is only logged."""
        try:
            self._sockets.append(tcp := wire.listen(host, taken))
            self.tcp_port = tcp.getsockname()[1]
            self._listening.start(self._accept_callers(tcp))
            if self._wanted_udp_port not in taken:
                # No SO_REUSEADDR: sharing the port would take announcements from whoever holds it.
                self._sockets.append(udp := socket.socket(type=socket.SOCK_DGRAM))
                udp.setblocking(False)
                udp.bind((host, self._wanted_udp_port))
                self.udp_port = udp.getsockname()[1]
                self._listening.start(self._hear_announcements(udp))
        except (OSError, DeskhandError) as error:
            # A phone on this machine keeps its address.
            level = logging.INFO if _is_loopback(host) else logging.WARNING
            log.log(level, "The link cannot listen, so it will not notice a phone's new address: %s", error)

    async def _hear_announcements(self, udp: socket.socket) -> None:
        while True:
            await asyncio.sleep(0)
            with suppress(OSError):
                data, (host, _) = await asyncio.get_running_loop().sock_recvfrom(udp, MAX_IDENTITY_BYTES)
                peer = read_peer(decode(data)) if _is_nearby(host) else None
                if not peer or not peer.tcp_port or not (device := self._devices.get(peer.device_id)):
                    continue
                # A forged announcement must not make us write to any port of any host.
                usual = [*wire.TCP_PORTS, *(address.port for address in device.addresses)]
                if peer.tcp_port in usual or _is_loopback(host):
                    device.note_announcement(Address(host, peer.tcp_port))

    async def _accept_callers(self, tcp: socket.socket) -> None:
        callers: list[asyncio.Task[None]] = []
        while True:
            try:
                sock, (host, _) = await asyncio.get_running_loop().sock_accept(tcp)
            except OSError:
                await self._clock.sleep(1)  # Out of file descriptors, most likely.
                continue
            callers = [each for each in callers if not each.done()]
            if len(callers) >= MAX_CALLERS:
                callers.pop(0).cancel()
            callers.append(self._listening.start(self._answer_in_time(sock, host)))
            await asyncio.sleep(0)

    async def _answer_in_time(self, sock: socket.socket, host: str) -> None:
        with suppress(OSError):
            await self._clock.within(wire.HANDSHAKE_SECONDS, self._answer(sock, host))

    async def _answer(self, sock: socket.socket, host: str) -> None:
        with wire.closed_on_failure(sock):
            if not _is_nearby(host):
                raise ConnectionRefusedError
            caller = await wire.read_caller(sock)
            if (device := self._devices.get(caller.device_id)) is None:
                raise ConnectionRefusedError
            await device.answer(sock, caller, host)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_nearby(host: str) -> bool:
    """The phone itself talks only within a private network or a VPN."""
    return not ipaddress.ip_address(host).is_global
