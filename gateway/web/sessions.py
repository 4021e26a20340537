"""Signing a browser in, by a link that works once.

A session is two secrets. One is an HttpOnly cookie, which no script can read. The other is kept by the
page and sent in a header, which no other site can do. Reads need both too: a browser also hands its cookies
to every other port of the same host.
"""

import hmac
import secrets
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from aiohttp import web
from yarl import URL

from agent.language import Sentence
from agent.store.database import Database
from agent.store.retention import retention_now
from agent.system.clock import DAY, Clock
from gateway.api.access import open_to_all
from gateway.api.bodies import Body, parse_body, read_body
from gateway.api.errors import ApiError
from gateway.client.tokens import Tokens

LINK_MINUTES = 10
SESSION_SECONDS = 30 * DAY
PROOF_HEADER = "X-CSRF-Token"

_MAX_SIGN_IN_BYTES = 1000


class _SignIn(Body):
    secret: str


class Sessions:
    def __init__(
        self, database: Database, clock: Clock, tokens: Tokens, public_url: Callable[[], str]
    ) -> None:
        self._database = database
        self._clock = clock
        self._tokens = tokens
        self._public_url = public_url
        self._links: dict[str, float] = {}
        """When each sign-in link expires, by the digest of its secret."""

    async def migrate(self) -> None:
        await self._database.migrate("console", Path(__file__).with_name("migrations"))

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/console/links", self._make_link),
            web.post("/console/session", self._sign_in),
            web.delete("/console/session", self._sign_out),
            web.delete("/console/sessions", self._sign_out_everywhere),
        ]

    def new_link(self) -> str:
        """The secret goes in the URL's fragment. Browsers never send that, so no proxy can log it."""
        now, secret = self._clock.now(), secrets.token_urlsafe(24)
        self._links = {digest: expiry for digest, expiry in self._links.items() if expiry > now}
        self._links[self._digest(secret)] = now + LINK_MINUTES * 60
        return f"#sign-in={secret}"

    async def is_signed_in(self, request: web.Request) -> bool:
        if PROOF_HEADER not in request.headers:
            return False
        check_origin(request, self._public_url())
        return bool(
            await self._database.one(
                "SELECT 1 FROM console_sessions WHERE digest = ? AND expires_at > ?",
                [self._session_of(request), self._clock.now()],
            )
        )

    async def _make_link(self, request: web.Request) -> web.Response:
        if "Authorization" not in request.headers:
            raise ApiError(403, "Only `deskhand web` makes a link")
        link = {"fragment": self.new_link(), "minutes": LINK_MINUTES, "public_url": self._public_url()}
        return web.json_response(link)

    @open_to_all
    async def _sign_in(self, request: web.Request) -> web.Response:
        check_origin(request, self._public_url())
        secret, now = (
            parse_body(await read_body(request, _MAX_SIGN_IN_BYTES), _SignIn).secret,
            self._clock.now(),
        )
        if self._links.pop(self._digest(secret), 0) <= now:
            raise ApiError(401, Sentence("That link has been used, or has expired."))
        cookie, proof = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        believed = await retention_now(self._database, self._clock)
        await self._database.run("DELETE FROM console_sessions WHERE expires_at <= ?", [believed])
        await self._database.run(
            "INSERT INTO console_sessions VALUES (?, ?)", [self._digest(cookie, proof), now + SESSION_SECONDS]
        )
        response = web.json_response({"proof": proof})
        response.set_cookie(
            self._cookie_name,
            cookie,
            max_age=SESSION_SECONDS,
            httponly=True,
            samesite="Strict",
            secure=request.headers["Origin"].startswith("https:"),
        )
        return response

    async def _sign_out(self, request: web.Request) -> web.Response:
        await self._database.run("DELETE FROM console_sessions WHERE digest = ?", [self._session_of(request)])
        return self._signed_out_response()

    async def _sign_out_everywhere(self, request: web.Request) -> web.Response:
        self._links.clear()
        await self._database.run("DELETE FROM console_sessions")
        return self._signed_out_response()

    def _signed_out_response(self) -> web.Response:
        response = web.json_response({})
        response.del_cookie(self._cookie_name)
        return response

    def _session_of(self, request: web.Request) -> str:
        return self._digest(request.cookies.get(self._cookie_name, ""), request.headers.get(PROOF_HEADER, ""))

    @property
    def _cookie_name(self) -> str:
        """Each home has its own cookie name, because two homes may use different ports of one host."""
        return f"deskhand-{self._digest('cookie')[:8]}"

    def _digest(self, *parts: str) -> str:
        """Keyed by the owner's token, so that renewing it ends every session."""
        message = "\n".join(parts).encode(errors="replace")
        return hmac.new(self._tokens.owner().encode(), message, "sha256").hexdigest()


def check_origin(request: web.Request, public_url: str) -> None:
    """A tunnel may pick any port, and a proxy may rewrite Host."""
    public = _parsed(public_url)
    addressed = _parsed(f"http://{request.headers.get('Host', '')}")
    if not addressed or not (_is_fixed(addressed.host or "") or (public and addressed.host == public.host)):
        raise ApiError(403, Sentence("The console is not offered under this name: set server.public_url"))
    origin = request.headers.get("Origin")
    if origin is None and request.method in ("GET", "HEAD"):
        return
    if not (sender := _parsed(origin or "")) or sender not in (addressed, public):
        raise ApiError(
            403, "The request did not come from the console. Behind a proxy, set server.public_url"
        )


def _is_fixed(host: str) -> bool:
    """Whether the host is one that a stranger's DNS server cannot point at this machine."""
    with suppress(ValueError):
        return bool(ip_address(host))
    return host == "localhost"


def _parsed(address: str) -> URL | None:
    with suppress(ValueError):
        url = URL(address)
        if url.host:
            return URL.build(scheme=url.scheme, host=url.host, port=url.port)
    return None
