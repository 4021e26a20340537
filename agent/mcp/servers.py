"""One entry of an `mcpServers` object: how to reach the server, and how to show that without its secrets."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator

from agent.config.section import describe_problem
from agent.system.errors import DeskhandError

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_SECRET_NAME = re.compile(r"key|token|secret|pass|auth|credential|cookie|dsn|(?:\b|_)pat\b", re.IGNORECASE)
_NAMED_VALUE = re.compile(r"([\w-]{1,80})(?:=|: ?)(?!//)(.+)")
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/]+)@")
_URL_QUERY = re.compile(r"[?&]([\w-]+)=([^\s&#]+)")


class McpServer(BaseModel):
    # Other clients keep keys of their own here, and their files should work unchanged.
    model_config = ConfigDict(
        extra="ignore", frozen=True, coerce_numbers_to_str=True, hide_input_in_errors=True, defer_build=True
    )

    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = Field("", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = {}
    type: Literal["", "stdio", "http", "streamable-http", "streamableHttp", "sse"] = ""
    disabled: bool = False
    read_only_tools: tuple[str, ...] = Field((), alias="readOnlyTools")
    """The tools that the owner says change nothing. A server's own hints are never trusted."""

    @classmethod
    def parse(cls, entry: Any) -> Self:
        if not isinstance(entry, dict):
            raise DeskhandError("must be an object with a command or a url")
        try:
            return cls.model_validate({key: value for key, value in entry.items() if value is not None})
        except ValidationError as error:
            problem = describe_problem(error.errors()[0], cls).replace("a valid tuple", "a list")
            raise DeskhandError(problem) from None

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if bool(self.command.strip()) == bool(self.url.strip()):
            raise ValueError("must have either a command or a url")
        if self.url and not self.url.strip().lower().startswith(("http://", "https://", "${")):
            raise ValueError("url must start with http:// or https://")
        if not all(text.isprintable() for text in (self.command, self.url, *self.env, *self.headers)):
            raise ValueError("must have no control characters in its command, url or names")
        if self.command and not self.argv[0]:
            raise ValueError("command must name a program")
        return self

    @property
    def argv(self) -> list[str]:
        """People also put a whole command line in `command`. It is split, and never given to a shell."""
        command = self.command.strip()
        return [command, *self.args] if self.args or shutil.which(command) else shlex.split(command)

    def expanded(self) -> Self:
        """With each ${NAME} and ${NAME:-default} filled in from our environment."""
        return self.model_copy(
            update={
                "command": _expand(self.command),
                "args": tuple(map(_expand, self.args)),
                "cwd": _expand(self.cwd),
                "url": _expand(self.url).strip(),
                "env": {name: _expand(value) for name, value in self.env.items()},
                "headers": {name: _expand(value).strip() for name, value in self.headers.items()},
            }
        )

    def target(self) -> str:
        """The command line or the address."""
        if self.url:
            return _starred("", self.url)
        return shlex.join(_starred(name, word) for name, word in self._named_words())

    def describe(self) -> str:
        """What the owner sees before approving. Plain variables are shown, as they can change what runs."""
        lines = [
            f"{'Connect to' if self.url else 'Run'}: {self.target()}",
            *([f"in {self.cwd!r}"] if self.cwd else ()),
            *(f"with {name}={shlex.quote(_starred(name, value))}" for name, value in self.env.items()),
            *(f"header {name}: {_stars(value)}" for name, value in self.headers.items()),
            *([f"Never ask about: {list(self.read_only_tools)}"] if self.read_only_tools else ()),
        ]
        return "\n".join(lines)

    def without_secrets(self, text: str) -> str:
        """Hide the secrets in an error's text. A program or a library may repeat what it was given."""
        named = [*self._named_words(), *self.env.items()]
        found = [self.url, *(secret for name, value in named for secret in _secrets(name, value))]
        found += [value.rpartition(" ")[2] for value in self.headers.values()]
        for secret in sorted(filter(None, found), key=len, reverse=True):
            text = text.replace(secret, "***")
        return text

    def _named_words(self) -> Iterator[tuple[str, str]]:
        """Each word of the command line, with the option whose value it is."""
        for before, word in zip(["", *self.argv], self.argv, strict=False):
            is_value = re.fullmatch(r"--?[\w-]+", before) and not word.startswith("-")
            yield before if is_value else "", word


def _expand(text: str) -> str:
    def value(match: re.Match[str]) -> str:
        found = os.environ.get(match[1]) or match[2]
        if found is None:
            raise DeskhandError(f"It needs the variable {match[1]}, which is not set.")
        return found

    return _VARIABLE.sub(value, text)


def _secrets(name: str, value: str) -> list[str]:
    if _SECRET_NAME.search(name):
        return [value]
    pair = _NAMED_VALUE.fullmatch(value)
    # A script can look like `name: value` and must stay visible. A header's value has two words at most.
    if pair and _SECRET_NAME.search(pair[1]) and re.fullmatch(r"(\w+ )?[^\s;|&`(<>]+", pair[2]):
        return [pair[2]]
    if "://" not in value or " " in value:
        return []
    in_query = [secret for key, secret in _URL_QUERY.findall(value) if _SECRET_NAME.search(key)]
    return [*_URL_PASSWORD.findall(value), *in_query]


def _starred(name: str, value: str) -> str:
    for secret in filter(None, _secrets(name, value)):
        before, _, after = value.rpartition(secret)
        value = before + _stars(secret) + after
    return value


def _stars(secret: str) -> str:
    """Hide a secret, but not a ${NAME} reference: the owner must see which key would be shared."""
    return " ".join(f"${{{name}}}" for name, _ in _VARIABLE.findall(secret)) or "***"
