"""Which addresses the web tools may connect to, and which hosts count as new."""

import asyncio
import json
import re
import shlex
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

from agent.config.features import WebSettings
from agent.system.errors import DeskhandError
from agent.turn import Taint

Resolver = Callable[[str], Awaitable[list[str]]]

MAX_URL_CHARS = 8000

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Some supported Python versions treat these as public. The last is Azure's host service.
_SPECIAL = tuple(
    map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "3fff::/20", "168.63.129.16/32"))
)


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if carried := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(carried)
        if address not in _GLOBAL_UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in net for net in _SPECIAL)


def parse_url(text: str, base: URL | None = None) -> URL:
    """An http or https address, with a numeric host such as 0x7f.1 in its ordinary spelling."""
    text = text.strip()
    if len(text) > MAX_URL_CHARS:
        raise DeskhandError(f"The address is longer than the limit of {MAX_URL_CHARS:,} characters.")
    try:
        url = base.join(URL(text)) if base else URL(text if _SCHEME.match(text) else f"https://{text}")
        if url.scheme not in ("http", "https"):
            raise DeskhandError(f"Only http and https addresses can be opened, not {url.scheme}:.")
        if not url.raw_host or not re.fullmatch(r"[\w.:-]+", url.raw_host):
            raise ValueError
        with suppress(OSError):
            return url.with_host(socket.inet_ntoa(socket.inet_aton(url.raw_host.rstrip("."))))
    except ValueError:
        raise DeskhandError(f"{text[:200]!r} is not a web address.") from None
    return url


def site_of(url: URL) -> str:
    """The host as the gate sees it. `www.` is ignored, because most sites redirect to or from it."""
    return (url.raw_host or "").rstrip(".").removeprefix("www.")


def may_follow(url: URL, taint: Taint) -> bool:
    """Whether a redirect or a page may lead there. If not, the model must open it, through the gate."""
    if not taint.outside_text:
        taint.hosts.add(site_of(url))
    return site_of(url) in taint.hosts


async def look_up(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


class Addresses:
    def __init__(self, settings: Callable[[], WebSettings], resolver: Resolver) -> None:
        self._settings = settings
        self._resolver = resolver

    async def allowed(self, host: str, port: int) -> list[str]:
        """The addresses to connect to. Use exactly these, because a second look-up could give others."""
        try:
            found = [str(ip_address(host))]
        except ValueError:
            try:
                found = await self._resolver(host)
            except (OSError, UnicodeError):
                raise DeskhandError(f"The host {host} was not found.") from None
        private = [address for address in found if not is_public(ip_address(address))]
        if private and not self._listed(host, port):
            site = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            hosts = shlex.quote(json.dumps([*self._settings().private_hosts, site]))
            raise DeskhandError(
                f"Refused: {host} is not on the public internet ({private[0]}). "
                f"The owner can allow it with: deskhand config set web.private_hosts {hosts}"
            )
        return found

    def _listed(self, host: str, port: int) -> bool:
        for entry in self._settings().private_hosts:
            with suppress(DeskhandError):
                listed = parse_url(entry)
                if listed.raw_host == host and listed.explicit_port in (None, port):
                    return True
        return False
