"""Short descriptions of MCP servers and their tools, for a model or a terminal."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from agent.mcp.registry import Listing
from agent.system.errors import DeskhandError

if TYPE_CHECKING:
    from agent.mcp.connection import RemoteTool

_PAGE = 60
_IN_FULL_CHARS = 8000
_BRIEF_CHARS = 160
_INSTRUCTIONS_CHARS = 4000


def describe_servers(listing: Listing, targets: bool = False) -> str:
    """Set `targets` only for the owner, because an address or a command line can contain a key."""
    lines = []
    for name, entry in listing.entries.items():
        state = " (disabled)" if entry.server.disabled else "" if entry.approved else " (not yet approved)"
        lines.append(f"{name}{state}: {entry.server.target()}" if targets else name + state)
    return "\n".join([*lines, *listing.problems]) or "No MCP servers yet."


def describe_tools(tools: Sequence["RemoteTool"], wanted: str = "", page: int = 1) -> str:
    """Describe the tools in full if that is short. Otherwise give one line each, a page at a time."""
    if wanted:
        for tool in tools:
            if tool.name == wanted:
                return _in_full(tool)
        raise DeskhandError(f"There is no tool {wanted!r}. List the server's tools.")
    if len(everything := "\n".join(map(_in_full, tools))) <= _IN_FULL_CHARS:
        return everything or "It has no tools."
    pages = -(-len(tools) // _PAGE)
    if page > pages:
        raise DeskhandError(f"The last page is {pages}.")
    lines = map(in_brief, tools[(page - 1) * _PAGE : page * _PAGE])
    return "\n".join([*lines, f"[Page {page} of {pages}. Name a tool to see its arguments.]"])


def with_instructions(instructions: str, tools: str) -> str:
    if not (words := instructions.strip()):
        return tools
    cut = "…" * (len(words) > _INSTRUCTIONS_CHARS)
    return f"What the server says about its tools:\n{words[:_INSTRUCTIONS_CHARS]}{cut}\n\n{tools}"


def in_brief(tool: "RemoteTool") -> str:
    return f"{tool.name}: {' '.join(tool.description.split())[:_BRIEF_CHARS]}"


def _in_full(tool: "RemoteTool") -> str:
    schema = {key: value for key, value in tool.parameters.items() if key != "$schema"}
    arguments = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    return f"{tool.name}: {tool.description.strip()}\n  {arguments}"
