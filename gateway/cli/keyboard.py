"""Approvals and questions, put to whoever is at the terminal even when standard input is a pipe."""

import os
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

import click

from agent.system.text import exact
from gateway.client.terminal import printable

_KEYS = {"once": "[y] once", "turn": "[t] for this turn", "no": "[N] no", "fresh": "[f] fresh conversation"}
_TYPED = {
    **dict.fromkeys(("y", "yes", "once"), "once"),
    **dict.fromkeys(("t", "turn"), "turn"),
    **dict.fromkeys(("f", "fresh"), "fresh"),
    **dict.fromkeys(("", "n", "no"), "no"),
}


class NewConversation(Exception):
    """The owner wants to stop the turn and leave its conversation."""


class Keyboard:
    def __init__(self, keys: TextIO, screen: TextIO) -> None:
        self._keys = keys
        self._screen = screen

    @classmethod
    @contextmanager
    def find(cls) -> Iterator["Keyboard | None"]:
        """None where there is no terminal, as under cron."""
        try:
            device = os.open(os.ttyname(0) if sys.stdin.isatty() else "/dev/tty", os.O_RDWR | os.O_NOCTTY)
        except OSError:
            yield None
            return
        with (
            os.fdopen(device, errors="replace") as keys,
            os.fdopen(device, "w", errors="backslashreplace", closefd=False) as screen,
        ):
            yield cls(keys, screen)

    def approve(self, approval: dict[str, Any], may_start_anew: bool = False) -> str:
        """Return one of the approval's choices, or raise NewConversation."""
        reason = printable(approval["why"])
        choices = [*approval["choices"], *["fresh"] * (may_start_anew and approval["new_conversation_helps"])]
        click.secho(f"{exact(approval['tool'])} needs your approval. {reason}", self._screen, fg="yellow")
        # The bar marks the summary's lines, so that they cannot be mistaken for Deskhand's own.
        for line in exact(approval["summary"]).split("\n"):
            click.echo(f"  │ {line}", self._screen)
        prompt = f"Allow? {', '.join(_KEYS[choice] for choice in choices)}: "
        while (choice := _TYPED.get(self._read(prompt).lower())) not in choices:
            pass
        if choice == "fresh":
            raise NewConversation
        return str(choice)

    def answer(self, question: dict[str, Any]) -> str:
        options = {str(number): option for number, option in enumerate(question["options"], 1)}
        click.secho(printable(question["question"]), self._screen, fg="yellow")
        for number, option in options.items():
            click.echo(f"  {number}. {printable(option)}", self._screen)
        typed = self._read("Number, or your own answer: " if options else "Answer: ")
        return str(options.get(typed, typed))

    def _read(self, prompt: str) -> str:
        # Keys that were typed before the question was shown are no answer to it.
        termios.tcflush(self._keys, termios.TCIFLUSH)
        click.echo(prompt, self._screen, nl=False)
        return self._keys.readline().strip()
