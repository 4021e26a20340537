"""Talking to one server. The only module that imports the MCP SDK, which is slow to load."""

import asyncio
import base64
import logging
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, TextIO

import httpx2
import mcp_types as types
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from agent.mcp.servers import McpServer
from agent.mcp.tolerance import tolerant
from agent.media import save_file, save_media
from agent.system.clock import DAY
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.system.processes import plain_environment
from agent.tool import Output

# The SDK logs any bad data from a server, which may be private. The caller gets the errors.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)

MAX_TOOLS = 2000
_KEPT_STDERR_BYTES = 4000
_PROBLEM_CHARS = 600


@dataclass(frozen=True)
class RemoteTool:
    name: str
    description: str
    parameters: dict[str, Any]


class McpConnection:
    def __init__(self, client: Client, home: Home) -> None:
        self._client = client
        self._home = home

    @property
    def instructions(self) -> str:
        return self._client.instructions or ""

    async def ping(self) -> None:
        """Newer servers do not support ping, but their error also shows that they are running."""
        with _refusals():
            await self._client.session.send_ping()

    async def tools(self) -> list[RemoteTool]:
        if self._client.server_capabilities.tools is None:
            return []
        found: list[RemoteTool] = []
        cursors: list[str | None] = [None]
        while len(found) <= MAX_TOOLS >= len(cursors):
            with _refusals():
                page = await self._client.list_tools(cursor=cursors[-1])
            found += (RemoteTool(each.name, each.description or "", each.input_schema) for each in page.tools)
            if not page.next_cursor or page.next_cursor in cursors:
                return list({each.name: each for each in found}.values())
            cursors.append(page.next_cursor)
        raise DeskhandError(f"Its list of tools is longer than the limit of {MAX_TOOLS:,}.")

    async def call(self, tool: str, arguments: dict[str, Any]) -> Output:
        with _refusals():
            result = await self._client.call_tool(tool, arguments)
        parts = [await self._text(block) for block in result.content]
        return Output("\n".join(parts) or "(no output)", is_error=result.is_error, outside_text=True)

    async def _text(self, block: types.ContentBlock) -> str:
        match block:
            case types.TextContent():
                return block.text
            case types.ResourceLink():
                return f"[{block.name}: {block.uri}] {block.description or ''}".strip()
            case types.EmbeddedResource():
                inner = block.resource
                if isinstance(inner, types.TextResourceContents):
                    return f"[{inner.uri}]\n{inner.text}"
                return f"[{inner.uri}]\n{await self._saved(inner.blob, inner.mime_type, str(inner.uri))}"
            case _:
                return await self._saved(block.data, block.mime_type)

    async def _saved(self, encoded: str, media_type: str | None, name: str = "") -> str:
        try:
            data = base64.b64decode(encoded)
        except ValueError:
            return "[A damaged file was left out.]"
        path = await asyncio.to_thread(save_media, self._home, "mcp", data)
        if not path and b"\0" not in data:
            with suppress(UnicodeDecodeError):
                return data.decode()
        path = path or await asyncio.to_thread(save_file, self._home, "mcp", data, name, media_type)
        return f"[Saved as {path}]"


@contextmanager
def _refusals() -> Iterator[None]:
    """A server that answers with an error is alive, and its connection is worth keeping."""
    try:
        yield
    except (ConnectionClosedError, SessionNotFoundError):
        raise
    except MCPError as error:
        raise DeskhandError(f"It answered with an error: {error.error.message}") from None


@asynccontextmanager
async def connect(written: McpServer, directory: Path, home: Home) -> AsyncIterator[McpConnection]:
    """Any failure ends the server's process, and comes out as one DeskhandError."""
    server = written.expanded()
    stderr = bytearray()
    statuses: list[int] = []
    try:
        async with AsyncExitStack() as stack:
            if server.command:
                transport = stdio_client(_program(server, directory), stack.enter_context(_tail_into(stderr)))
            elif server.type == "sse" or (not server.type and server.url.partition("?")[0].endswith("/sse")):
                transport = sse_client(server.url, server.headers, sse_read_timeout=DAY)
            else:
                http = await stack.enter_async_context(_http_client(server, statuses))
                transport = streamable_http_client(server.url, http_client=http)
            us = types.Implementation(name="deskhand", version=version("deskhand"))
            # Accept a result that does not match its schema, because the tool has already run.
            client = Client(transport, client_info=us, validate_tool_results=False, middleware=[tolerant])
            yield McpConnection(await stack.enter_async_context(client), home)
    except Exception as error:
        problem = _first_cause(error)
        if statuses and statuses[-1] >= 400:
            problem = f"HTTP {statuses[-1]}: check its {'headers' if statuses[-1] in (401, 403) else 'url'}."
        last_words = " ".join(server.without_secrets(stderr.decode(errors="replace")).split())[
            -_PROBLEM_CHARS:
        ]
        problem = " ".join(server.without_secrets(problem).split())[:_PROBLEM_CHARS]
        raise DeskhandError(f"{problem} Its last output: {last_words}" if last_words else problem) from None


def _program(server: McpServer, directory: Path) -> StdioServerParameters:
    # No shell is involved, so a leading ~/ has to be expanded here.
    command, *args = (str(Path.home()) + word[1:] if word.startswith("~/") else word for word in server.argv)
    environment = {name: value for name, value in plain_environment().items() if name != "SSH_AUTH_SOCK"}
    return StdioServerParameters(
        command=command,
        args=args,
        env=environment | server.env,
        cwd=directory / Path(server.cwd).expanduser(),
    )


def _http_client(server: McpServer, statuses: list[int]) -> httpx2.AsyncClient:
    async def note(response: httpx2.Response) -> None:
        # The SDK's errors omit the status, which is needed to tell a wrong key from a wrong address.
        if response.request.method == "POST":
            statuses[:] = [response.status_code]

    return httpx2.AsyncClient(
        headers=server.headers, timeout=httpx2.Timeout(30, read=None), event_hooks={"response": [note]}
    )


@contextmanager
def _tail_into(kept: bytearray) -> Iterator[TextIO]:
    """A file for a program's standard error. Only its end is kept, which says why the program died."""
    reading, writing = os.pipe()
    os.set_blocking(reading, False)

    def drain() -> None:
        kept.extend(os.read(reading, 2**16))
        del kept[:-_KEPT_STDERR_BYTES]

    loop = asyncio.get_running_loop()
    loop.add_reader(reading, drain)
    with os.fdopen(writing, "w") as file:
        try:
            yield file
        finally:
            loop.remove_reader(reading)
            os.close(reading)


def _first_cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ConnectionClosedError | SessionNotFoundError):
        return "The connection closed before it answered. The next call opens a new one."
    if isinstance(error, OSError) and error.filename:
        return f"It cannot start: {error.filename}: {error.strerror}."
    return f"{type(error).__name__}: {error}"
