"""The owner's token and each phone's bridge token, a private file each. Standard library only."""

import os
from pathlib import Path
from urllib.parse import quote, unquote

from agent.system.errors import DeskhandError
from agent.system.home import Home

ONLY_PHONE = "default"
"""The phone name of a bridge token that was made before any phone was configured."""

_OWNER = "owner"
_BRIDGE = "bridge-"


class Tokens:
    """Tokens are read from disk each time, so that a new or replaced token applies at once."""

    def __init__(self, home: Home) -> None:
        self._folder = home.tokens

    def owner(self, renew: bool = False) -> str:
        return _token(self._folder / _OWNER, renew)

    def bridge(self, phone: str = ONLY_PHONE, renew: bool = False) -> str:
        return _token(self._folder / f"{_BRIDGE}{quote(phone, safe='')}", renew)

    def bridges(self) -> dict[str, str]:
        """The bridge tokens made so far, by phone."""
        return {
            unquote(path.name.removeprefix(_BRIDGE)): token
            for path in self._folder.glob(f"{_BRIDGE}*")
            if (token := _read(path))
        }

    def existing(self) -> list[str]:
        return [_read(self._folder / _OWNER), *self.bridges().values()]


def _token(path: Path, renew: bool) -> str:
    if not renew and (token := _read(path)):
        return token
    from filelock import FileLock

    from agent.system.files import write_private

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A command and a starting daemon may both get here, and must end up with the same token.
    with FileLock(path.with_name(".lock"), mode=0o600):
        if renew or not _read(path):
            write_private(path, os.urandom(24).hex() + "\n")
        return _read(path)


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").strip()
    except FileNotFoundError:
        return ""
    except (OSError, UnicodeDecodeError):
        raise DeskhandError(f"{path} cannot be read: delete it to get a new token") from None
