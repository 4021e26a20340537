"""Showing untrusted text on a terminal, and reading from one."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from agent.system.errors import DeskhandError
from agent.system.text import brief, spelt

MAX_INPUT_BYTES = 1_000_000

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Control characters are spelt out, so that no text can move the cursor or command the terminal."""
    return _CONTROL.sub(lambda found: spelt(found[0]), text.replace("\r\n", "\n"))


def one_line(text: str, width: int) -> str:
    return printable(brief(text, width))


def remark(text: str, colour: str | None = None) -> None:
    """Print a line on standard error, so that it stays apart from the answer."""
    click.secho(printable(text), err=True, fg=colour, dim=colour is None)


@contextmanager
def leaving_on_interrupt() -> Iterator[None]:
    """Ctrl-C ends the command with the status that a shell expects of it."""
    try:
        yield
    except KeyboardInterrupt:
        remark("\nStopped.")
        sys.exit(130)


def read_piped() -> str:
    data = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
    if len(data) > MAX_INPUT_BYTES:
        raise DeskhandError(f"Standard input is larger than the limit of {MAX_INPUT_BYTES:,} bytes")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise DeskhandError("Standard input is not UTF-8 text") from None


def read_secret(label: str) -> str:
    """Read from a pipe or a hidden prompt, to keep the secret out of shell history and the process list."""
    value: str = click.prompt(label, hide_input=True, err=True) if sys.stdin.isatty() else read_piped()
    if not value.strip():
        raise DeskhandError(f"No value was given for {label}")
    return value.strip()
