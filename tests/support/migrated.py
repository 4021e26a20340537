"""An empty database that has its tables already. Copying one is much cheaper than migrating a new one.

Tests that start the real command still begin with no database, as a new owner does.
"""

import tempfile
from pathlib import Path

from agent.store.database import Database

_ROOT = Path(__file__).parents[2]
_FOLDERS = {
    "whatsapp": "gateway/whatsapp/store",
    "phone": "gateway/phone",
    "shop": "gateway/shop",
    "booking": "gateway/booking",
    "telegram": "gateway/telegram",
    "console": "gateway/web",
    "tasks": "agent/tasks",
    "team": "agent/jobs",
    "dispatch": "agent/jobs/dispatch",
    "routines": "agent/routines",
}
WHATSAPP = ("whatsapp", "shop", "booking")
_made = {}


async def copy_tables(path, parts=tuple(_FOLDERS)):
    """Give the core's tables and these parts' to a database that does not exist yet."""
    if parts not in _made:
        _made[parts] = await _migrate(parts)
    if not path.exists():
        path.touch(mode=0o600)
        path.write_bytes(_made[parts])


async def _migrate(parts):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tables.db")
        async with Database.open(path) as database:
            for part in parts:
                await database.migrate(part, _ROOT / _FOLDERS[part] / "migrations")
        return path.read_bytes()
