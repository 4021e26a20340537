"""The ids that an owner adds when WhatsApp has renamed one."""

import json
from pathlib import Path

from agent.errors import DeskhandError
from agent.files import read_owner_file
from agent.home import Home
from gateway.whatsapp.screens.ids import Ids, with_overrides


def own_ids_path(home: Home) -> Path:
    return home.root / "whatsapp-ids.json"


def read_own_ids(home: Home) -> Ids:
    """The built-in table, with the owner's ids tried first."""
    path = own_ids_path(home)
    text = read_owner_file(path).strip()
    try:
        overrides = json.loads(text or "{}")
        if not isinstance(overrides, dict):
            raise DeskhandError('it must hold one object, such as {"compose_box": "new_id"}')
        return with_overrides(overrides)
    except (ValueError, RecursionError, DeskhandError) as error:
        raise DeskhandError(f"{path}: {error}") from None
