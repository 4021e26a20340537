"""Who may call which route. Only the owner may call a route that is not marked as open."""

import base64
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from hmac import compare_digest
from typing import Any, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from agent.system.clock import HOUR, Clock
from gateway.api.errors import ApiError
from gateway.client.tokens import Tokens
from gateway.rate import Rate

log = logging.getLogger(__name__)

MAX_REQUESTS_A_MINUTE = 120_000
MAX_BAD_TOKENS_A_MINUTE = 600


@dataclass(frozen=True)
class ApiCaller:
    is_owner: bool = False
    phone: str | None = None
    """The phone whose bridge token was shown."""


CALLER = web.RequestKey("caller", ApiCaller)
_REQUESTS = web.RequestKey("requests", Rate)

SignedIn = Callable[[web.Request], Awaitable[bool]]
"""Whether a request comes from a browser that the owner has signed in."""

Route = TypeVar("Route", bound=Callable[..., Any])


def open_to_all(route: Route) -> Route:
    route.__dict__["open_to_all"] = True
    return route


def open_to_bridges(route: Route) -> Route:
    route.__dict__["open_to_bridges"] = True
    return route


def count_request(request: web.Request) -> None:
    if not request[_REQUESTS].allows():
        raise ApiError(429, f"More than the limit of {MAX_REQUESTS_A_MINUTE:,} requests a minute")


def checking_tokens(tokens: Tokens, clock: Clock, signed_in: SignedIn | None) -> Middleware:
    # Bad tokens have their own limit. Behind a proxy all callers share one address, so a stranger could
    # otherwise lock the owner out.
    requests, bad_tokens = Rate(MAX_REQUESTS_A_MINUTE, 60, clock), Rate(MAX_BAD_TOKENS_A_MINUTE, 60, clock)
    warnings = Rate(1, HOUR, clock)

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        caller = request[CALLER] = _identify(request.headers.get("Authorization", ""), tokens)
        if signed_in and "Authorization" not in request.headers and await signed_in(request):
            caller = request[CALLER] = ApiCaller(is_owner=True)
        request[_REQUESTS] = requests
        route = request.match_info.handler
        # A route that takes alerts applies the limit itself, because an alert is never refused.
        if caller.is_owner and not hasattr(route, "open_to_bridges"):
            count_request(request)
        if caller.is_owner or hasattr(route, "open_to_all"):
            return await handler(request)
        if caller.phone is None:
            if not bad_tokens.allows():
                if warnings.allows():
                    log.warning("Many requests come with no valid token, the latest from %s", request.remote)
                raise ApiError(
                    429, f"More than {MAX_BAD_TOKENS_A_MINUTE} requests a minute had no valid token"
                )
            raise ApiError(401, "Send a valid token, as Bearer or as Basic's password: see `deskhand token`")
        if not hasattr(route, "open_to_bridges"):
            raise ApiError(403, "A bridge token can only post alerts")
        return await handler(request)

    return check


def _identify(authorization: str, tokens: Tokens) -> ApiCaller:
    shown = _token_in(authorization)
    if not shown:
        return ApiCaller()
    if compare_digest(shown, tokens.owner().encode()):
        return ApiCaller(is_owner=True)
    matches = [phone for phone, token in tokens.bridges().items() if compare_digest(shown, token.encode())]
    return ApiCaller(phone=matches[0] if matches else None)


def _token_in(authorization: str) -> bytes:
    scheme, _, value = authorization.encode(errors="replace").partition(b" ")
    if scheme.lower() == b"bearer":
        return value.strip()
    if scheme.lower() != b"basic":
        return b""
    try:
        user, _, password = base64.b64decode(value).partition(b":")
    except ValueError:
        return b""
    return password or user
