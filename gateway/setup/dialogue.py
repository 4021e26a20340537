"""Setup's questions and messages. A command-line flag can answer a question in advance."""

import select
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import click

from agent.language import LANGUAGES, Language, Text, in_language, translate
from agent.store.words import folded
from agent.system.errors import DeskhandError
from gateway.client.terminal import printable

T = TypeVar("T")

SKIP = "skip"
KEEPS = Text("Enter keeps the current one")
_LOOK_SECONDS = 0.2


class Dialogue:
    """With nobody to ask, a question takes its flag or else its default, and a bad answer is an error."""

    def __init__(self, flags: Mapping[str, Any], asking: bool, language: Callable[[], Language]) -> None:
        self.flags = {name: value for name, value in flags.items() if value is not None}
        self.asking = asking
        self._language = language

    @property
    def language(self) -> Language:
        """It is read each time, since setup itself may change it."""
        chosen = str(self.flags.get("language"))
        return chosen if chosen in LANGUAGES else self._language()

    def _said(self, text: Text | str) -> str:
        return text(self.language) if isinstance(text, Text) else in_language(self.language, text)

    def heading(self, text: Text | str) -> None:
        click.secho(f"\n{self._said(text)}", bold=True)

    def say(self, text: Text | str) -> None:
        width = min(shutil.get_terminal_size().columns, 100) - 1
        for line in printable(self._said(text)).splitlines():
            # An indented line is for copying, and stays whole.
            click.echo(line if line.startswith(" ") else textwrap.fill(line, width, break_on_hyphens=False))

    def done(self, text: Text | str) -> None:
        click.echo(f"{click.style('✓', fg='green')} {printable(self._said(text))}")

    def ask(
        self,
        flag: str,
        question: Text | str,
        default: str = "",
        *,
        choices: Sequence[str] = (),
        secret: bool = False,
    ) -> str:
        """A flag is used only once, so that a bad value can be corrected at the keyboard."""
        if flag in self.flags or not self.asking:
            return str(self.flags.pop(flag, default)).strip()
        kind = click.Choice(choices, case_sensitive=False) if choices else None
        shows = bool(default) and not secret
        return str(click.prompt(self._said(question), default, secret, type=kind, show_default=shows)).strip()

    def confirm(self, flag: str, question: Text | str, default: bool) -> bool:
        if flag in self.flags or not self.asking:
            return bool(self.flags.pop(flag, default))
        yes = translate(self.language, "yes")
        hint = f"{yes[0].upper()}/n" if default else f"{yes[0]}/N"
        answers = {"": default, "n": False, "y": True, yes[0]: True}
        while True:
            typed = click.prompt(f"{self._said(question)} [{hint}]", "", show_default=False).strip().lower()
            if typed[:1] in answers and (
                len(typed) < 2 or folded(typed) in ("yes", "no", "nao", folded(yes))
            ):
                return answers[typed[:1]]

    def insist(self, attempt: Callable[[], T]) -> T:
        """Repeat the step until it raises no DeskhandError. The step must begin by asking a question."""
        while True:
            try:
                return attempt()
            except DeskhandError as error:
                if not self.asking:
                    raise
                click.echo(f"{click.style('✗', fg='red')} {printable(in_language(self.language, error))}")

    def wait_for(self, waiting: Text, condition: Callable[[], object]) -> bool:
        """Wait until the condition is true, Enter is pressed or --wait runs out.

        Return whether it is true.
        """
        seconds = self.flags.get("wait", float("inf") if self.asking else 0)
        deadline = time.monotonic() + seconds
        if seconds:
            click.echo(
                f"{self._said(waiting)} {translate(self.language, '(Enter skips)') * self.asking}".strip()
            )
        while not condition():
            if time.monotonic() >= deadline:
                return False
            if select.select([sys.stdin] if self.asking else [], [], [], _LOOK_SECONDS)[0]:
                sys.stdin.readline()
                return False
        return True
