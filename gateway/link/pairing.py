"""Pairing a phone and unpairing it. Both work with or without the daemon."""

import asyncio
import base64
import ipaddress
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from agent.language import Sentence
from agent.system.background import background_tasks
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.link import connection as wire
from gateway.link.connection import CONTACT_GAP_SECONDS, HANDSHAKE_SECONDS, Connection
from gateway.link.identity import LinkIdentity, pairing_code
from gateway.link.packets import LIST_REQUEST, NOTIFICATION, PAIR, PROTOCOL, UNPAIR, Packet
from gateway.phone.link_settings import Address, LinkSettings

SEARCH_SECONDS = 15
ANNOUNCE_EVERY_SECONDS = 2
ACCEPT_SECONDS = 30
"""A little more than the 25 seconds that the phone gives its owner."""
PAIRED_CHECK_SECONDS = 2


def _lock(home: Home) -> FileLock:
    return FileLock(home.root / ".link.lock", mode=0o600)


@contextmanager
def pairing_lock(home: Home) -> Iterator[None]:
    """Keeps the daemon from dialling. The phone holds one connection to us, and a new one replaces it."""
    try:
        held = _lock(home).acquire(timeout=1)
    except Timeout:
        raise DeskhandError(
            Sentence("Another `deskhand phone link` is running. Let it finish first")
        ) from None
    with held:
        yield


def is_pairing(home: Home) -> bool:
    try:
        with _lock(home).acquire(blocking=False):
            return False
    except Timeout:
        return True
    except OSError:
        return False  # Nothing can be paired in a home that cannot be written.


class Pairing:
    """The steps are `connect`, `request`, `wait_for_owner`, `keep` and `close`, under `pairing_lock`."""

    connection: Connection

    def __init__(self, home: Home, address: Address, clock: Clock) -> None:
        self._own = LinkIdentity.load_or_create(home, clock.now())
        self._address = address
        self._clock = clock
        self._announced_at = 0.0
        self._is_answering = False
        self._must_undo = False

    async def connect(self) -> None:
        """The phone has to dial us: only as the TLS client can Python read an unknown certificate."""
        try:
            family, target = await wire.resolve(self._address)
            with socket.socket(family, socket.SOCK_DGRAM) as route:
                route.connect(target)  # Sends nothing. It shows which of our addresses faces the phone.
                own_host = route.getsockname()[0]
            is_local = ipaddress.ip_address(target[0]).is_loopback
            with wire.listen(own_host, [self._address.port] if is_local else [], family) as listener:
                async with background_tasks(self._announce(Address(target[0], target[1]), listener)):
                    hosts = {target[0], own_host} if is_local else {target[0]}
                    self.connection = await self._clock.within(SEARCH_SECONDS, self._accept(listener, hosts))
        except TimeoutError:
            raise DeskhandError(
                Sentence(
                    "KDE Connect did not answer at {address}. Open it on the phone. Both must be on one "
                    "network or VPN, and this computer's firewall must let in TCP ports 1716 to 1764",
                    address=self._address,
                )
            ) from None
        except OSError as error:
            raise DeskhandError(
                Sentence("{address} cannot be reached: {cause}", address=self._address, cause=error.strerror)
            ) from None
        await self._clock.sleep(wire.SETTLE_SECONDS)

    async def is_still_paired(self) -> bool:
        """For a phone that was paired before. A pairing request would unpair it, so ask for something else.

        A phone that is not paired refuses at once. A paired one with no notifications says nothing.
        """
        self.connection.send(LIST_REQUEST)
        try:
            packet = await self._clock.within(PAIRED_CHECK_SECONDS, self._next(PAIR, NOTIFICATION))
        except TimeoutError:
            return True
        return packet.type == NOTIFICATION

    def request(self) -> str:
        """Returns the code that the phone now shows."""
        timestamp = int(self._clock.now())
        try:
            code = pairing_code(self._own.certificate, self.connection.certificate, timestamp)
        except ValueError:
            raise DeskhandError(Sentence("The phone's certificate cannot be read")) from None
        self._must_undo = True
        self.connection.send(Packet(PAIR, {"pair": True, "timestamp": timestamp}))
        return code

    async def wait_for_owner(self) -> None:
        try:
            packet = await self._clock.within(ACCEPT_SECONDS, self._next(PAIR))
        except TimeoutError:
            raise DeskhandError(
                Sentence("The pairing was not accepted on the phone in time. Try again")
            ) from None
        if packet.body.get("pair") is not True:
            raise DeskhandError(
                Sentence("The phone refused the pairing. Check that both clocks are right, and try again")
            )

    def settings(self) -> LinkSettings:
        return LinkSettings(
            address=str(self._address),
            device_id=self.connection.peer.device_id,
            certificate=base64.b64encode(self.connection.certificate).decode(),
            paired_at=round(self._clock.now(), 3),
        )

    def keep(self) -> None:
        """Call it once the settings are saved. Without it, `close` withdraws the pairing."""
        self._must_undo = False

    async def close(self) -> None:
        if self._must_undo:
            self.connection.send(UNPAIR)
        await self.connection.close()
        # The daemon dials as soon as the lock is free, and the phone would ignore so early a contact.
        await self._clock.sleep(self._announced_at + CONTACT_GAP_SECONDS - self._clock.steady())

    async def _announce(self, address: Address, listener: socket.socket) -> None:
        while True:
            # A second announcement would make the phone replace the connection that it is opening.
            if not self._is_answering:
                self._announced_at = self._clock.steady()
                with suppress(OSError):
                    await wire.announce(address, self._own, listener.getsockname()[1], self._clock)
            await self._clock.sleep(ANNOUNCE_EVERY_SECONDS)

    async def _accept(self, listener: socket.socket, hosts: set[str]) -> Connection:
        while True:
            sock, (host, *_) = await asyncio.get_running_loop().sock_accept(listener)
            if host not in hosts:
                sock.close()
                continue
            self._is_answering = True
            with suppress(OSError), wire.closed_on_failure(sock):
                return await self._clock.within(HANDSHAKE_SECONDS / 2, self._answer(sock))
            self._is_answering = False

    async def _answer(self, sock: socket.socket) -> Connection:
        caller = await wire.read_caller(sock)
        if caller.protocol < PROTOCOL:
            raise DeskhandError(Sentence("KDE Connect on the phone is too old. Update it, and try again"))
        return await wire.answer(sock, caller, self._own, None, self._clock)

    async def _next(self, *types: str) -> Packet:
        while packet := await self.connection.receive():
            if packet.type in types:
                return packet
        raise DeskhandError(Sentence("The phone closed the connection before it was paired. Try again"))


async def unpair(home: Home, link: LinkSettings, clock: Clock) -> bool:
    """Tell the phone to forget Deskhand. Says whether it could be reached."""
    for address in filter(None, (link.last_address, link.address)):
        await clock.sleep(CONTACT_GAP_SECONDS)  # The daemon may have dialled just now.
        with suppress(OSError, DeskhandError):
            own = LinkIdentity.load(home)
            dialling = wire.dial(Address.parse(address), own, link.device_id, link.pinned, clock)
            connection = await clock.within(HANDSHAKE_SECONDS, dialling)
            await clock.sleep(wire.SETTLE_SECONDS)
            is_sent = connection.send(UNPAIR)
            await connection.close()
            return is_sent
    return False
