"""Finding one phone again over Wi-Fi, where its port changes and its address can pass to another."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from gateway.phone.failure import PhoneFailure

_HOST_AND_PORT = re.compile(r"(.+):\d+")
_SERVICES = ("_adb-tls-connect._tcp", "_adb._tcp")
# Cheap phones and emulators share these serials, so they do not identify one device.
_SHARED_SERIAL = re.compile(r"|unknown|0+|0123456789ABCDEF|EMULATOR.*", re.IGNORECASE)


def is_wireless(address: str) -> bool:
    return bool(_HOST_AND_PORT.fullmatch(address)) or address.rstrip(".").endswith(_SERVICES)


def find(server: str | None, tried: list[str], serial: str | None) -> tuple[str, str] | None:
    """The address and hardware serial of the phone with this serial or, given none, the one at `tried`.

    It blocks. Only addresses that it is given, or that announce this very serial, are dialled.
    """
    from gateway.phone.transport import AdbTransport, attached, dial, hang_up

    states = attached(server)
    for address in _addresses(server, tried, serial, states):
        with suppress(PhoneFailure):
            dialled = states.get(address) not in ("device", "unauthorized") and _HOST_AND_PORT.fullmatch(
                address
            )
            if dialled:
                if address in states:
                    # adb takes a dead connection that it still lists for "already connected".
                    hang_up(server, address)
                dial(server, address)
            said = AdbTransport(server, address).shell("getprop ro.serialno").strip()
            found = tried[-1] if _SHARED_SERIAL.fullmatch(said) else said
            if serial is None or (found == serial and (found == said or address in tried)):
                return address, found
            if dialled:
                hang_up(server, address)
    return None


def _addresses(
    server: str | None, tried: list[str], serial: str | None, states: Mapping[str, str]
) -> Iterator[str]:
    """Those that are connected come first, since a dead address is slow to dial."""
    from gateway.phone.transport import announced

    online = [address for address, state in states.items() if state == "device"]
    seen = [address for address in dict.fromkeys(tried) if address in online]
    if serial:
        host = _host(tried[-1])
        for address in online:
            if address not in seen and (
                address == serial or _announces(address, serial) or (host and _host(address) == host)
            ):
                seen.append(address)
    yield from list(seen)
    found = [
        address
        for name, service, address in (announced(server) if serial else ())
        if service.rstrip(".") in _SERVICES and _announces(name, serial or "")
    ]
    yield from (address for address in dict.fromkeys([*found, *tried]) if address not in seen)


def _announces(name: str, serial: str) -> bool:
    return bool(re.match(rf"adb-{re.escape(serial)}(?:[-.]|$)", name))


def _host(address: str) -> str | None:
    found = _HOST_AND_PORT.fullmatch(address)
    return found[1] if found else None
