"""Hours and prices, so that the first customer gets a real answer."""

from collections.abc import Callable

import click

from agent.language import LANGUAGES, Text
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.setup.dialogue import Dialogue
from gateway.whatsapp.store.facts import read_facts, write_facts

Publish = Callable[[str, bool], None]
"""Publishes a file or a link, as `deskhand whatsapp publish` does. With True, it asks nothing."""

_EXPLANATION = Text("Anyone who writes may be told what you enter here. Change it later with /facts.")
# For each flag: its question, and how its line among the facts begins.
_FACTS = {
    "hours": (Text("Your opening hours (Enter skips)"), Text("Opening hours:")),
    "prices": (Text("Your main prices, on one line (Enter skips)"), Text("Prices:")),
}
_FILE = Text("A price list to publish, as a file or a link (Enter skips)")


def ask_facts(dialogue: Dialogue, home: Home, publish: Publish) -> None:
    dialogue.say(_EXPLANATION)
    for flag, (question, label) in _FACTS.items():
        # A new answer takes the place of the last one, so that running setup again leaves no contradiction.
        start, lines = f"{label(dialogue.language)} ", read_facts(home).splitlines()
        old = next((line for line in lines if line.startswith(tuple(map(label, LANGUAGES)))), "")
        typed = " ".join(dialogue.ask(flag, question, old.partition(":")[2].strip()).split())
        if typed and (new := start + typed) != old:
            lines = [new if line == old else line for line in lines] if old else [*lines, new]
            write_facts(home, "\n".join(lines))
            dialogue.done(new)
    dialogue.insist(lambda: _try_file(dialogue, publish))


def _try_file(dialogue: Dialogue, publish: Publish) -> None:
    if not (source := dialogue.ask("publish", _FILE)):
        return
    try:
        publish(source, not dialogue.asking)
    except click.Abort:
        dialogue.say(Text("➖ Not published."))
    except OSError as error:
        raise DeskhandError(f"{source}: {error.strerror}") from None
