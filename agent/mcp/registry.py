"""The servers in the home's mcps.json and a project's, and which of a project's the owner has approved."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from agent.config.file import ConfigFile
from agent.config.section import Section
from agent.mcp.servers import McpServer
from agent.system.errors import DeskhandError
from agent.system.home import Home

_FILE = "mcps.json"
_NAME = re.compile(r"[\w@][\w@./ -]{0,79}")


class _File(BaseModel):
    model_config = ConfigDict(extra="allow", hide_input_in_errors=True, defer_build=True)

    servers: dict[str, Any] = Field({}, alias="mcpServers")

    @model_validator(mode="after")
    def _not_misplaced(self) -> Self:
        if self.model_extra and "servers" not in self.__pydantic_fields_set__ - set(self.model_extra):
            raise ValueError('the servers must be inside {"mcpServers": {...}}')
        return self


class _Approved(Section):
    servers: dict[str, str] = Field(default_factory=dict)
    """Each fingerprint, with its file and name for a person to read."""


@dataclass(frozen=True)
class ServerEntry:
    name: str
    server: McpServer
    file: Path
    directory: Path
    """Where its program starts."""
    approved: bool

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(
            f"{self.file}\0{self.name}\0{self.server.model_dump_json()}".encode()
        ).hexdigest()


@dataclass(frozen=True)
class Listing:
    entries: dict[str, ServerEntry] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def find(self, name: str) -> ServerEntry:
        entry = self.entries.get(name)
        if entry is None:
            known = f"There are: {', '.join(self.entries)}." if self.entries else "There are none."
            raise DeskhandError(" ".join([f"There is no MCP server {name!r}.", known, *self.problems]))
        if entry.server.disabled:
            raise DeskhandError(f"{name} is disabled in {entry.file}")
        return entry


class Registry:
    """`folder` is a project's, or None for the home alone."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._approved = ConfigFile(home.root / "mcps-approved.json", _Approved)

    def read(self, folder: Path | None) -> Listing:
        """A broken file or entry does not affect the others. A project cannot override the home's names."""
        listing = Listing()
        for place in (None, folder) if folder else (None,):
            file = self._file(place)
            try:
                written = file().servers
            except DeskhandError as error:
                listing.problems.append(str(error))
                continue
            for name, fields in written.items():
                try:
                    if name in listing.entries:
                        raise DeskhandError(f"{name} is left out: the home's server has that name")
                    listing.entries[name] = self.entry(name, fields, place)
                except DeskhandError as error:
                    listing.problems.append(f"{file.path}: {error}")
        return listing

    def entry(self, name: str, fields: Any, folder: Path | None) -> ServerEntry:
        if not _NAME.fullmatch(name):
            raise DeskhandError("A server's name must be up to 80 letters, digits, spaces and @ . / - _")
        try:
            server = McpServer.parse(fields)
        except DeskhandError as error:
            raise DeskhandError(f"{name}: {error}") from None
        # Not the workspace: a model can write there freely, and npx or python could run those files.
        entry = ServerEntry(name, server, self._file(folder).path, folder or Path.home(), approved=True)
        if folder is None or entry.fingerprint in self._approved().servers:
            return entry
        return ServerEntry(name, server, entry.file, folder, approved=False)

    def new_entry(self, name: str, fields: Mapping[str, Any], folder: Path | None) -> ServerEntry:
        """Check what `add` would save, and save nothing."""
        for place in {None, folder}:
            if name in self._file(place)().servers:
                raise DeskhandError(f"There is already a server {name}: deskhand mcp remove {name}")
        return self.entry(name, fields, folder)

    def add(self, name: str, fields: Mapping[str, Any], folder: Path | None) -> ServerEntry:
        entry = self.new_entry(name, fields, folder)
        self._file(folder).update(
            {("mcpServers", name): {key: value for key, value in fields.items() if value}}
        )
        self.approve(entry)
        return entry

    def approve(self, entry: ServerEntry) -> None:
        if not entry.approved:
            self._approved.update({("servers", entry.fingerprint): f"{entry.file}: {entry.name}"})

    def remove(self, name: str, folder: Path | None) -> Path:
        file = self._file(folder)
        if name not in file().servers:
            raise DeskhandError(f"There is no server {name!r} in {file.path}")
        file.update({("mcpServers", name): None})
        approvals = self._approved().servers.items()
        if stale := [fingerprint for fingerprint, about in approvals if about == f"{file.path}: {name}"]:
            self._approved.update({("servers", fingerprint): None for fingerprint in stale})
        return file.path

    def _file(self, folder: Path | None) -> ConfigFile[_File]:
        """Read the file anew each time. A cached copy would keep a server that a broken edit removed."""
        return ConfigFile((folder or self._home.root) / _FILE, _File)
