"""config.json together with what overrides it: the environment, .env, and the owner's order to pause."""

import io
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar

from dotenv.parser import parse_stream
from pydantic import BaseModel, ValidationError
from pydantic_settings import BaseSettings

from agent.config.file import ConfigFile, read_json_object
from agent.config.section import Key, keys_under, unknown_key
from agent.system.errors import DeskhandError
from agent.system.files import read_owner_file, version_of, write_private
from agent.system.home import Home

Schema = TypeVar("Schema", bound=BaseSettings)

# Every program that Deskhand starts has to fit its environment into the limit on arguments.
MAX_DOTENV_BYTES = 64_000
PAUSED = "whatsapp.paused"
_PREFIX = "deskhand_"


class ConfigWithOverrides(ConfigFile[Schema]):
    """Pausing has to work even when config.json is broken, read-only or overridden.

    The order then goes in a file of its own. It outranks config.json until that says the same.
    """

    def __init__(self, home: Home, schema: type[Schema], dotenv: Mapping[str, str]) -> None:
        super().__init__(home.config, schema)
        self._home = home
        self._dotenv = dotenv
        self._made_from: tuple[Schema, object] | None = None

    def __call__(self) -> Schema:
        written = super().__call__()
        if (version := version_of(self._home.pause_order)) is None:
            return written
        if not self._made_from or self._made_from[0] is not written or self._made_from[1] != version:
            self._made_from, self._with_order = (written, version), self._apply_order(written)
        return self._with_order

    def update(self, changes: Mapping[str | tuple[str, ...], Any]) -> None:
        paused = changes.get(PAUSED)
        if list(changes) != [PAUSED] or not isinstance(paused, bool | None):
            super().update(changes)
            if PAUSED in changes:
                self._home.pause_order.unlink(missing_ok=True)
            return
        with suppress(DeskhandError, OSError):
            super().update(changes)
            if _is_paused(super().__call__()) == bool(paused) and not self.problem:
                self._home.pause_order.unlink(missing_ok=True)
                return
        order_pause(self._home, bool(paused))

    def _apply_order(self, written: Schema) -> Schema:
        paused = True  # If the file cannot be read, it is safer to stay paused.
        with suppress(DeskhandError, OSError):
            paused = read_owner_file(self._home.pause_order).strip() != "resumed"
            if not self.problem and _is_paused(written) == paused:
                self._home.pause_order.unlink(missing_ok=True)
            elif (
                not self.problem
                and not paused
                and read_json_object(self.path).get("whatsapp", {}).get("paused")
            ):
                # A pause is not copied like this: the owner's editor could save over it.
                super().update({PAUSED: None})
        whatsapp = dict(written)["whatsapp"].model_copy(update={"paused": paused})
        return written.model_copy(update={"whatsapp": whatsapp})

    def _source_of(self, key: Key, data: dict[str, Any]) -> str | None:
        variables = {name: parts for name in os.environ if (parts := _key_of(name))}
        if not variables or tuple(key) in self._faults_in_file(data):
            return None
        key = [str(part).lower() for part in key]
        name = max(variables, key=lambda name: _parts_in_common(variables[name], key))
        # A daemon inherits .env's variables from the command that started it, so the value decides.
        is_from_dotenv = self._dotenv.get(name) == os.environ[name]
        return f"{name} in {self._home.dotenv if is_from_dotenv else 'the environment'}"

    def _faults_in_file(self, data: dict[str, Any]) -> list[tuple[str | int, ...]]:
        try:
            # BaseSettings.__init__ is what mixes the environment in.
            BaseModel.__init__(self._schema.__new__(self._schema), **data)
        except ValidationError as error:
            return [problem["loc"] for problem in error.errors()]
        return []


def order_pause(home: Home, paused: bool) -> None:
    write_private(home.pause_order, "paused\n" if paused else "resumed\n")


def read_dotenv(home: Home, schema: type[BaseSettings]) -> dict[str, str]:
    variables = {}
    for line in parse_stream(io.StringIO(read_owner_file(home.dotenv, MAX_DOTENV_BYTES))):
        text = line.original.string
        number = line.original.line + text[: -len(text.lstrip())].count("\n")
        if line.error or (line.key and line.value is None) or "\0" in text:
            raise DeskhandError(f"{home.dotenv}, line {number}: expected NAME=value")
        if line.key and line.value:
            if slip := _name_mistake(line.key, schema):
                raise DeskhandError(f"{home.dotenv}, line {number}: {slip}")
            variables[line.key] = line.value
    return variables


def _name_mistake(name: str, schema: type[BaseSettings]) -> str | None:
    """Name a mistake in a variable's name. pydantic-settings silently ignores an unknown section."""
    key, sections = _key_of(name), keys_under(schema, ())
    if not key or key[0] in sections:
        return None
    for section in sections:
        if key[0].startswith(f"{section}_") and key[0][len(section) + 1 :] in keys_under(schema, [section]):
            return f"{name} needs two underscores after {section.upper()}"
    return unknown_key(key[:1], sections) if len(key) > 1 else None


def _key_of(variable: str) -> list[str]:
    name = variable.lower()
    return name.removeprefix(_PREFIX).split("__") if name.startswith(_PREFIX) else []


def _parts_in_common(one: Key, other: Key) -> int:
    pairs = list(zip(one, other, strict=False))
    return next((index for index, (a, b) in enumerate(pairs) if a != b), len(pairs))


def _is_paused(settings: BaseSettings) -> bool:
    return bool(dict(settings)["whatsapp"].paused)
