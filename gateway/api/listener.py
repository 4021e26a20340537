"""Opening a port, and serving routes on it behind the token check."""

import asyncio
import errno
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, closing
from functools import partial

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from agent.language import Language
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from gateway.api.access import SignedIn, checking_tokens
from gateway.api.connection_limit import ConnectionLimit
from gateway.api.errors import errors_as_json
from gateway.client.tokens import Tokens

# A bridge that uses GET puts a whole notification, percent-encoded, in the request line.
MAX_REQUEST_LINE_BYTES = 128_000
_IDLE_CONNECTION_SECONDS = 300
_CLOSING_SECONDS = 1
_BACKLOG = 512
_ACCEPTED_AT_ONCE = 16

log = logging.getLogger(__name__)
# aiohttp quotes the bytes of a request that it cannot parse, which may hold a token or a message.
_MALFORMED = (HttpProcessingError, web.RequestPayloadError)
log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], _MALFORMED)))


def open_port(host: str, port: int, setting: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError) as error:
        taken = getattr(error, "errno", None) == errno.EADDRINUSE
        cause = "another program has that port" if taken else getattr(error, "strerror", error)
        raise DeskhandError(f"Cannot listen on {host}:{port} ({cause}): change {setting}") from None


def address_of(port: socket.socket) -> str:
    """The host:port at which this machine reaches the socket."""
    host, number, *_ = port.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"[{host}]:{number}" if ":" in host else f"{host}:{number}"


@asynccontextmanager
async def serving(
    port: socket.socket,
    routes: Iterable[web.RouteDef],
    tokens: Tokens,
    clock: Clock,
    signed_in: SignedIn | None = None,
    before_each: Callable[[], Awaitable[None]] | None = None,
    language: Callable[[], Language] = lambda: "en",
) -> AsyncIterator[str]:
    """Serve the routes while the context is open, and yield the server's URL."""

    @web.middleware
    async def prepare(request: web.Request, handler: Handler) -> web.StreamResponse:
        if before_each:
            await before_each()
        return await handler(request)

    connections = ConnectionLimit(clock)
    app = web.Application(
        middlewares=[
            connections.watch,
            errors_as_json(language),
            checking_tokens(tokens, clock, signed_in),
            prepare,
        ]
    )
    app.add_routes(routes)
    runner = web.AppRunner(
        app,
        access_log=None,
        logger=log,
        handler_cancellation=True,  # A client that leaves stops its turn.
        keepalive_timeout=_IDLE_CONNECTION_SECONDS,
        shutdown_timeout=_CLOSING_SECONDS,
        max_line_size=MAX_REQUEST_LINE_BYTES,
    )
    await runner.setup()
    assert runner.server
    try:
        admit, loop = partial(connections.admit, runner.server), asyncio.get_running_loop()
        # asyncio accepts a whole backlog of connections before we can count the first one. Each uses a file
        # descriptor, so keep that batch small.
        with closing(await loop.create_server(admit, sock=port, backlog=_ACCEPTED_AT_ONCE)):
            port.listen(_BACKLOG)
            yield f"http://{address_of(port)}"
    finally:
        await runner.cleanup()
