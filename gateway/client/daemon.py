"""The daemon's HTTP client. It uses http.client, which loads quickly and ignores proxy variables."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import Any

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.client.lock import holder_of
from gateway.client.terminal import printable
from gateway.client.tokens import Tokens

# Streams carry a ping every 20 seconds, so this much silence means that the daemon is stuck.
_SILENCE_SECONDS = 90
_LOST = "The connection to the daemon was lost: see `deskhand daemon logs`"


class Client:
    def __init__(self, home: Home, address: str) -> None:
        self._home = home
        self._address = address

    @classmethod
    def running(cls, home: Home) -> "Client | None":
        holder = holder_of(home)
        return cls(home, holder.address) if holder and holder.address else None

    @classmethod
    def started(cls, home: Home) -> "Client":
        if client := cls.running(home):
            return client
        from gateway.client.process import start_daemon

        return cls(home, str(start_daemon(home).address))

    def call(self, method: str, path: str, body: object = None) -> Any:
        with self._request(method, path, body) as response:
            return json.load(response)

    def stream(self, path: str, body: object) -> Generator[dict[str, Any], None, None]:
        """The frames of a turn. Closing the generator hangs up, which stops the turn."""
        with self._request("POST", path, body) as response:
            for line in response:
                if line.endswith(b"\n"):
                    yield json.loads(line)
        raise DeskhandError(_LOST)

    @contextmanager
    def _request(self, method: str, path: str, body: object) -> Iterator[HTTPResponse]:
        headers = {
            "Authorization": f"Bearer {Tokens(self._home).owner()}",
            "Content-Type": "application/json",
        }
        payload = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
        try:
            with closing(HTTPConnection(self._address, timeout=_SILENCE_SECONDS)) as connection:
                connection.request(method, path, payload, headers)
                with connection.getresponse() as response:
                    if response.status >= 400:
                        is_ours = response.headers.get_content_type() == "application/json"
                        raise DeskhandError(
                            printable(json.load(response)["error"] if is_ours else response.reason)
                        )
                    yield response
        except (OSError, HTTPException):
            raise DeskhandError(_LOST) from None
