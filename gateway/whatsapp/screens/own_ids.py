"""The ids that an owner adds when WhatsApp has renamed one."""

from pathlib import Path

from agent.config.file import read_json_object
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.whatsapp.screens.ids import Ids, with_overrides


def own_ids_path(home: Home) -> Path:
    return home.root / "whatsapp-ids.json"


def read_own_ids(home: Home) -> Ids:
    """The built-in table, with the owner's ids tried first."""
    path = own_ids_path(home)
    overrides = read_json_object(path)
    try:
        return with_overrides(overrides)
    except DeskhandError as error:
        raise DeskhandError(f"{path}: {error}") from None
