"""The pauses in force. They are in a file, so that they outlive the daemon and a command can lift them."""

from agent.config.file import ConfigFile
from agent.config.section import Section
from agent.system.files import write_private
from agent.system.home import Home

EVERYTHING = "all"
"""The scope of the global ceiling. Every other scope is a project's id."""


class CoolDown(Section):
    until: float
    account: str
    """The account that ran out. A different API key has its own quota."""


class Pauses(Section):
    hourly: dict[str, float] = {}  # noqa: RUF012
    """When each scope's pause ends."""
    spent: dict[str, CoolDown] = {}  # noqa: RUF012
    """By model."""
    cap_announced: str = ""
    resumed_at: float = 0
    """The limits count only the calls made since."""


def pauses_file(home: Home) -> ConfigFile[Pauses]:
    return ConfigFile(home.usage / "pauses.json", Pauses)


def resume(home: Home, now: float) -> None:
    """Lift every pause and cool-down, and start the counts again."""
    write_private(pauses_file(home).path, Pauses(resumed_at=now).model_dump_json())
