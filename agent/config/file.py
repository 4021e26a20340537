"""A JSON file of typed values that the owner edits, by hand or by command, while Deskhand runs."""

import json
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, SecretStr, ValidationError

from agent.config.section import Key, describe_problem, unknown_key
from agent.system.errors import DeskhandError
from agent.system.files import read_owner_file, version_of, write_private

log = logging.getLogger(__name__)

Schema = TypeVar("Schema", bound=BaseModel)

_JSON_MISTAKES = {
    **dict.fromkeys("/#", "it cannot hold comments"),
    **dict.fromkeys("'“”", 'quotes must be straight and double: "'),
    "`": "remove the ``` lines",
    "\N{NO-BREAK SPACE}": "retype the non-breaking spaces",
}


class ConfigFile(Generic[Schema]):
    """Call it for the current values. A broken edit leaves the last good ones in force."""

    def __init__(self, path: Path, schema: type[Schema]) -> None:
        self.path = path
        self.problem: str | None = None
        """Why the latest edit is not in force."""
        self._schema = schema
        self._values: Schema | None = None
        self._version: object = None

    def __call__(self) -> Schema:
        version = version_of(self.path)
        if self._values is None or version != self._version:
            self._version = version
            try:
                self._values, self.problem = self._validate(read_json_object(self.path)), None
            except DeskhandError as error:
                if self._values is None:
                    raise
                self.problem = str(error)
                log.error("%s. The earlier values stay in force.", error)
        return self._values

    def get(self, key: str) -> Any:
        """The value in force under a dotted key, as JSON data, with secrets starred."""
        value: Any = self().model_dump(mode="json")
        parts = key.split(".") if key else []
        for depth, part in enumerate(parts, 1):
            if not isinstance(value, dict) or part not in value:
                raise DeskhandError(
                    unknown_key(parts[:depth], list(value) if isinstance(value, dict) else [])
                )
            value = value[part]
        return value

    def set_typed(self, key: str, text: str) -> None:
        """Set a key from the command line, where 1234 may be a number or a PIN: its type decides."""
        with suppress(ValueError, RecursionError, DeskhandError):
            return self.update({key: json.loads(text)})
        return self.update({key: text})

    def update(self, changes: Mapping[str | tuple[str, ...], Any]) -> None:
        """Set keys, dotted or as tuples, all or none. None puts a key back to its default."""
        from filelock import FileLock

        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.path.with_name(f".{self.path.name}.lock"), mode=0o600):
            before = read_json_object(self.path)
            data = deepcopy(before)
            for key, value in changes.items():
                _put(data, tuple(key.split(".")) if isinstance(key, str) else key, value)
            # Faults that were there before do not count, or a file with two could never be mended.
            known = self._problems(before)
            for source, problem in self._problems(data):
                if (source, problem) not in known or any(problem.startswith(f"{key} ") for key in changes):
                    raise DeskhandError(f"{source}: {problem}" if source else problem)
            write_private(self.path, json.dumps(data, indent=2, ensure_ascii=False) + "\n")

    def _validate(self, data: dict[str, Any]) -> Schema:
        try:
            return self._schema(**data)
        except ValueError:
            source, problem = self._problems(data)[0]
            raise DeskhandError(f"{source or self.path}: {problem}") from None

    def _problems(self, data: dict[str, Any]) -> list[tuple[str | None, str]]:
        """Each with its source, unless that is the file."""
        try:
            self._schema(**data)
        except ValidationError as error:
            return [
                (self._source_of(problem["loc"], data), describe_problem(problem, self._schema))
                for problem in error.errors()
            ]
        except ValueError as error:
            # A variable that should hold JSON. pydantic-settings names its section only in words.
            section = re.findall(r'field "(\w+)"', str(error))
            return [(self._source_of(section, {}), "its value is not valid JSON" if section else str(error))]
        return []

    def _source_of(self, key: Key, data: dict[str, Any]) -> str | None:
        """Where a bad value came from, if something besides the file gives values."""
        return None


def read_json_object(path: Path) -> dict[str, Any]:
    """A missing or empty file is an empty object."""
    try:
        data = json.loads(read_owner_file(path).rstrip() or "{}", object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise DeskhandError(f"{path}, line {error.lineno}: not valid JSON ({_mistake_in(error)})") from None
    except RecursionError:
        raise DeskhandError(f"{path} is nested too deeply") from None
    except ValueError as error:
        raise DeskhandError(f"{path}: {error}") from None
    if not isinstance(data, dict):
        raise DeskhandError(f"{path} must hold one JSON object")
    return data


def _mistake_in(error: json.JSONDecodeError) -> str:
    before, found = error.doc[: error.pos].rstrip()[-1:], error.doc[error.pos : error.pos + 1]
    if before == "," and found in ("}", "]"):
        return f"remove the comma before {found}"
    return _JSON_MISTAKES.get(found, error.msg)


def secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr) and value:
        yield value.get_secret_value()
    elif isinstance(value, BaseModel | dict):
        for inner in dict(value).values():
            yield from secrets_in(inner)


def _put(data: dict[str, Any], key: tuple[str, ...], value: Any) -> None:
    for part in key[:-1]:
        if not isinstance(data.get(part), dict):
            if value is None:
                return
            data[part] = {}
        data = data[part]
    if value is None:
        data.pop(key[-1], None)
    else:
        data[key[-1]] = value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, value in pairs:
        if key in data:
            raise ValueError(f"the key {key!r} appears twice in one section")
        data[key] = value
    return data
