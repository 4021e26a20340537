"""The MCP client: its connections and its tools as one object, for the daemon to wire."""

import asyncio
import importlib
import json
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import PositiveInt

from agent.config.features import McpSettings
from agent.mcp.catalog import describe_servers, describe_tools, with_instructions
from agent.mcp.registry import Registry, ServerEntry
from agent.system.background import Background
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.system.pool import Pool, Result
from agent.tool import Effect, Intent, Output, tool, tools_of
from agent.turn import Context

if TYPE_CHECKING:
    from agent.mcp.connection import McpConnection, RemoteTool

_MAX_CONNECTIONS = 16
_PING_SECONDS = 10
_RETRY_SECONDS = 60
_REPORT_WAIT_SECONDS = 3


class Mcp:
    def __init__(self, home: Home, clock: Clock, settings: Callable[[], McpSettings]) -> None:
        self.tools = tools_of(self)
        self._home = home
        self._settings = settings
        self._clock = clock
        self._registry = Registry(home)
        self._failures: dict[str, tuple[ServerEntry, str]] = {}
        self._retries = Background()
        self._retry_at = 0.0
        self._connections: Pool[McpConnection] = Pool(
            clock, lambda: settings().idle_seconds, _MAX_CONNECTIONS
        )

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._connections.running():
            try:
                yield
            finally:
                await self._retries.stop()

    async def health(self) -> dict[str, object]:
        """Servers start on first use, so only those that have failed are tried again for a report."""
        self._failures = {key: each for key, each in self._failures.items() if self._is_in_use(each[0])}
        if self._failures and self._clock.now() >= self._retry_at:
            self._retry_at = self._clock.now() + _RETRY_SECONDS
            retries = [self._retries.start(self._retry(entry)) for entry, _ in self._failures.values()]
            await asyncio.wait(retries, timeout=_REPORT_WAIT_SECONDS)
        entries = [each for each in self._registry.read(None).entries.values() if not each.server.disabled]
        problems = {each.fingerprint: _cannot_start(each) for each in entries}
        problems |= {key: why for key, (_, why) in self._failures.items()}
        detail = "; ".join(filter(None, problems.values()))
        return {"ok": not detail, "detail": detail, "connections": len(self._connections)}

    def _is_in_use(self, entry: ServerEntry) -> bool:
        folder = None if entry.file.parent == self._home.root else entry.directory
        found = self._registry.read(folder).entries.get(entry.name)
        return found is not None and found.approved and found.fingerprint == entry.fingerprint

    async def _retry(self, entry: ServerEntry) -> None:
        with suppress(DeskhandError):
            await self._use(entry, lambda it: it.ping())

    async def discover(self, entry: ServerEntry) -> list["RemoteTool"]:
        return await self._use(entry, lambda connection: connection.tools())

    async def _describe(self, entry: ServerEntry, tool: str = "", page: int = 1) -> Output:
        async def describe(connection: "McpConnection") -> Output:
            tools = describe_tools(await connection.tools(), tool, page)
            return Output(with_instructions(connection.instructions, tools) if page == 1 else tools)

        return await self._use(entry, describe)

    async def _to_list(self, context: Context, server: str, **_: object) -> Intent:
        if not server:
            return Intent()
        entry = self._registry.read(context.turn.directory).find(server)
        return _once_approved(entry, Intent(f"List the tools of {server}", subject=entry))

    @tool(Effect.READ, _to_list)
    async def list_mcps(
        self, context: Context, server: str = "", tool: str = "", page: PositiveInt = 1
    ) -> Output:
        """List the MCP servers, or one server's tools, or one tool in full."""
        if not server:
            listing = self._registry.read(context.turn.directory)
            strange = bool(listing.problems) or not all(entry.approved for entry in listing.entries.values())
            return Output(describe_servers(listing), outside_text=strange)
        return await _from_outside(self._describe(context.intent.subject, tool, page))

    async def _to_call(
        self, context: Context, server: str, tool: str, arguments: dict[str, Any] | None
    ) -> Intent:
        entry = self._registry.read(context.turn.directory).find(server)
        summary = (
            f"Call {tool} on the MCP server {server} with:\n{json.dumps(arguments or {}, ensure_ascii=False)}"
        )
        effect = Effect.READ if tool in entry.server.read_only_tools else None
        return _once_approved(entry, Intent(summary, effect, subject=entry))

    # We cannot know what an outside tool does, so a call counts as running a program.
    @tool(Effect.RUN_PROGRAM, _to_call)
    async def call_mcp(
        self, context: Context, server: str, tool: str, arguments: dict[str, Any] | None = None
    ) -> Output:
        """Call a tool of an MCP server."""
        return await _from_outside(
            self._use(context.intent.subject, lambda it: it.call(tool, arguments or {}))
        )

    async def _to_add(self, context: Context, name: str, **fields: Any) -> Intent:
        entry = self._registry.new_entry(name, fields, None)
        summary = f"Add the MCP server {name}, for every project.\n{entry.server.describe()}"
        return Intent(summary, command=" ".join(entry.server.argv), subject=(entry, fields))

    @tool(Effect.RUN_PROGRAM, _to_add)
    async def add_mcp(
        self,
        context: Context,
        name: str,
        command: str = "",
        args: tuple[str, ...] = (),
        env: dict[str, str] | None = None,
        url: str = "",
        headers: dict[str, str] | None = None,
    ) -> Output:
        """Add an MCP server, by command or by url. It is kept only if it answers."""
        entry, fields = context.intent.subject

        async def add() -> Output:
            found = await self._describe(entry)
            await asyncio.to_thread(self._registry.add, name, fields, None)
            return Output(f"Added {name}.\n{found.text}")

        return await _from_outside(add())

    async def _use(self, entry: ServerEntry, work: Callable[["McpConnection"], Awaitable[Result]]) -> Result:
        """Use the server. Call this only after the owner has approved the entry."""
        await asyncio.to_thread(self._registry.approve, entry)
        seconds = self._settings().timeout_seconds
        key, opening = entry.fingerprint, partial(self._connect, entry)
        if self._connections.peek(key):
            # A call is never retried, so first check that the server did not stop while it was idle.
            with suppress(DeskhandError, TimeoutError):
                await self._connections.run(key, opening, lambda it: it.ping(), _PING_SECONDS)
        try:
            result = await self._connections.run(key, opening, work, seconds)
        except TimeoutError:
            problem = f"{entry.name} did not answer in {seconds:g} s (mcp.timeout_seconds), and was closed."
            self._failures[key] = entry, problem
            raise DeskhandError(f"{problem} The call may still have had its effect.") from None
        except DeskhandError as error:
            # If the connection is still open, only this call failed.
            if self._connections.peek(key):
                self._failures.pop(key, None)
            else:
                # The server's own words are outside text, so they stay out of the report.
                self._failures[key] = entry, f"{entry.name} could not be started or reached"
            raise DeskhandError(f"{entry.name}: {error}") from None
        self._failures.pop(key, None)
        return result

    @asynccontextmanager
    async def _connect(self, entry: ServerEntry) -> AsyncIterator["McpConnection"]:
        await asyncio.to_thread(importlib.import_module, "agent.mcp.connection")
        from agent.mcp.connection import connect

        async with connect(entry.server, entry.directory, self._home) as connection:
            yield connection


def _cannot_start(entry: ServerEntry) -> str:
    """What can be told without running the server: a variable or a program that is missing."""
    try:
        server = entry.server.expanded()
    except DeskhandError as error:
        return f"{entry.name}: {error}"
    program = server.argv[0] if server.command.strip() else ""
    # A relative path depends on the folder where the server starts.
    is_findable = program and (program.startswith("/") or "/" not in program)
    if is_findable and not shutil.which(program, path=server.env.get("PATH")):
        return f"{entry.name}: its program is not installed, or not on the daemon's PATH"
    return ""


def _once_approved(entry: ServerEntry, intent: Intent) -> Intent:
    """A project's file may come from a cloned repository. Naming it makes the gate ask in every mode."""
    if entry.approved:
        return intent
    summary = (
        f"Trust the MCP server {entry.name} from now on, as {entry.file} has it.\n{entry.server.describe()}"
    )
    return replace(
        intent, summary=f"{summary}\nThen: {intent.summary}", effect=Effect.RUN_PROGRAM, paths=(entry.file,)
    )


async def _from_outside(work: Awaitable[Output]) -> Output:
    """Mark the result as outside text. A server's error messages are outside text too."""
    try:
        return replace(await work, outside_text=True)
    except DeskhandError as error:
        return Output(str(error), is_error=True, outside_text=True)
