"""The addresses at which a browser may use the console."""

from contextlib import suppress
from ipaddress import ip_address

from aiohttp import web
from yarl import URL

from gateway.api.errors import ApiError


def check_origin(request: web.Request, public_url: str) -> None:
    """A tunnel may pick any port, and a proxy may rewrite Host."""
    public = _parsed(public_url)
    addressed = _parsed(f"http://{request.headers.get('Host', '')}")
    if not addressed or not (_is_fixed(addressed.host or "") or (public and addressed.host == public.host)):
        raise ApiError(403, "The console is not offered under this name: set server.public_url")
    origin = request.headers.get("Origin")
    if origin is None and request.method in ("GET", "HEAD"):
        return
    if not (sender := _parsed(origin or "")) or sender not in (addressed, public):
        raise ApiError(
            403, "The request did not come from the console. Behind a proxy, set server.public_url"
        )


def _is_fixed(host: str) -> bool:
    """Whether no stranger's DNS can point it at this machine."""
    with suppress(ValueError):
        return bool(ip_address(host))
    return host == "localhost"


def _parsed(address: str) -> URL | None:
    with suppress(ValueError):
        url = URL(address)
        if url.host:
            return URL.build(scheme=url.scheme, host=url.host, port=url.port)
    return None
