"""One-time links that make whoever opens them the owner or a guest, or let them ask to join the staff."""

import hashlib
import secrets
from pathlib import Path
from typing import Literal

from agent.system.clock import Clock
from agent.system.files import read_owner_file, write_private
from agent.system.home import Home
from gateway.telegram.settings import Config

Role = Literal["owner", "guest", "staff"]

VALID_MINUTES: dict[Role, int] = {"owner": 15, "guest": 24 * 60, "staff": 24 * 60}


class Invitations:
    """Invitations are files, so that a command can make one without the daemon.

    Only a code's hash is kept.
    """

    def __init__(self, home: Home, clock: Clock) -> None:
        self._folder = home.tokens / "telegram"
        self._clock = clock

    def create(self, role: Role) -> str:
        if role == "owner":
            for earlier in self._folder.glob("owner-*"):
                write_private(earlier, "0")
        code = secrets.token_urlsafe(24)
        write_private(self._path(role, code), str(self._clock.now() + 60 * VALID_MINUTES[role]))
        return code

    def is_open(self, role: Role, code: str) -> bool:
        return float(read_owner_file(self._path(role, code)) or 0) > self._clock.now()

    def was_used(self, role: Role, code: str) -> bool:
        return not self._path(role, code).exists()

    def redeem(self, code: str, user: int, config: Config) -> Role | None:
        settings = config().telegram
        others = [guest for guest in settings.guests if guest != user]
        role: Role
        if self.is_open("owner", code):
            role = "owner"
            config.update({"telegram.owner_id": user, "telegram.guests": others or None})
            if user in settings.staff:
                config.update({f"telegram.staff.{user}": None})
        elif user == settings.owner_id or user in settings.staff:
            return None
        elif self.is_open("staff", code):
            # Nothing changes until the owner confirms them.
            role = "staff"
        elif self.is_open("guest", code):
            role = "guest"
            config.update({"telegram.guests": [*others, user]})
        else:
            return None
        self._path(role, code).unlink()
        return role

    def _path(self, role: Role, code: str) -> Path:
        return self._folder / f"{role}-{hashlib.sha256(code.encode(errors='replace')).hexdigest()}"
