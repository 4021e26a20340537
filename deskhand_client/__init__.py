"""Calls a running Deskhand's agents from Python.

async with Deskhand(project="shop") as sdk:
    result = await sdk.mesh_call("researcher", input_data={"question": "..."})
"""

import json
from collections.abc import Callable, Mapping
from typing import Any, Self
from urllib.parse import quote

import aiohttp

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.client.lock import holder_of
from gateway.client.tokens import Tokens

__all__ = ["Deskhand", "DeskhandError"]


class Deskhand:
    def __init__(self, url: str | None = None, token: str | None = None, project: str | int = 0) -> None:
        """With no url, it finds this machine's daemon and its token."""
        if url is None:
            home = Home.locate()
            holder = holder_of(home)
            if not (holder and holder.address):
                raise DeskhandError("The daemon is not running: deskhand daemon start")
            url, token = f"http://{holder.address}", token or Tokens(home).owner()
        if not token:
            raise DeskhandError("A url needs its token, which `deskhand token owner` prints")
        self._agents = f"{url.rstrip('/')}/api/projects/{quote(str(project), safe='')}/agents"
        self._headers = {"Authorization": f"Bearer {token.strip()}"}
        self._http: aiohttp.ClientSession | None = None

    async def __aenter__(self) -> Self:
        # A plan takes as long as its own budget allows.
        timeout = aiohttp.ClientTimeout(total=None, sock_connect=30)
        self._http = aiohttp.ClientSession(headers=self._headers, timeout=timeout)
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._http:
            await self._http.close()
        self._http = None

    async def mesh_call(
        self,
        agent_name: str,
        input_data: Mapping[str, Any],
        session_id: str | None = None,
        on_text: Callable[[str], object] | None = None,
    ) -> dict[str, Any]:
        """The agent's yields with the envelope. `on_text` gets its `stream_yield` as it is written."""
        body = {"input_data": dict(input_data), "session_id": session_id, "stream": bool(on_text)}
        return await self._post(agent_name, "", body, on_text)

    async def resume_dispatch(self, session_id: str, agent_name: str, message: str = "") -> dict[str, Any]:
        """Go on with a paused dispatch, and answer as `mesh_call` does."""
        return await self._post(agent_name, "/resume", {"session_id": session_id, "message": message})

    async def cancel_dispatch(self, session_id: str, agent_name: str) -> bool:
        """Say whether there was anything to cancel. The waiting `mesh_call` returns what was done."""
        return bool((await self._post(agent_name, "/cancel", {"session_id": session_id}))["cancelled"])

    async def _post(
        self, agent: str, action: str, body: dict[str, Any], on_text: Callable[[str], object] | None = None
    ) -> dict[str, Any]:
        if self._http is None:
            raise DeskhandError("Make the call inside `async with Deskhand() as sdk:`")
        url = f"{self._agents}/{quote(agent, safe='')}/dispatch{action}"
        try:
            async with self._http.post(url, json=body) as response:
                if not response.ok:
                    raise DeskhandError((await response.json())["error"])
                return await _followed(response, on_text) if on_text else dict(await response.json())
        except aiohttp.ClientError as error:
            raise DeskhandError(f"Deskhand did not answer: {error}") from None


async def _followed(response: aiohttp.ClientResponse, on_text: Callable[[str], object]) -> dict[str, Any]:
    unread = b""
    # By chunks, since the library bounds the length of a line.
    async for chunk in response.content.iter_any():
        *lines, unread = (unread + chunk).split(b"\n")
        for frame in map(json.loads, lines):
            match frame["type"]:
                case "text_delta":
                    on_text(frame["text"])
                case "error":
                    raise DeskhandError(frame["error"])
                case "final":
                    return frame["result"]["result"] or {
                        "_status": "cancelled",
                        "_status_reason": ["stopped"],
                    }
    raise DeskhandError("The connection to Deskhand was lost")
