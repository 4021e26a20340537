"""Limits a port's connections, so that clients cannot use up the file descriptors that a round needs."""

import asyncio
import json
import logging
import resource
from typing import cast

from aiohttp import web
from aiohttp.typedefs import Handler

from agent.system.clock import HOUR, Clock
from gateway.rate import Rate

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 256


class _Refusal(asyncio.Protocol):
    def __init__(self, most: int) -> None:
        body = json.dumps({"error": f"More than the limit of {most} requests at once"})
        self._answer = (
            "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
        )

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        cast(asyncio.Transport, transport).write(self._answer.encode())
        transport.close()


class ConnectionLimit:
    def __init__(self, clock: Clock) -> None:
        files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        # There may be two ports, and macOS allows a process only 256 files.
        self._most = min(MAX_CONNECTIONS, files // 4) if files > 0 else MAX_CONNECTIONS
        self._being_answered: set[web.RequestHandler] = set()
        self._warnings = Rate(1, HOUR, clock)

    @web.middleware
    async def watch(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._being_answered.add(request.protocol)
        try:
            return await handler(request)
        finally:
            self._being_answered.discard(request.protocol)

    def admit(self, server: web.Server) -> asyncio.Protocol:
        """At the limit, close the oldest idle connection.

        Then a client that leaks connections blocks nobody.
        """
        connections = server.connections
        if len(connections) < self._most:
            return server()
        if self._warnings.allows():
            log.warning("The API has reached its limit of %d connections", self._most)
        for connection in connections:
            if connection not in self._being_answered and (transport := connection.transport):
                connection.force_close()
                transport.abort()  # Closing would wait for a client that does not read.
                return server()
        return _Refusal(self._most)
