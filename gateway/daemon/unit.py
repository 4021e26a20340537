"""The systemd unit: its text, its place, and the tools that check and start it."""

import io
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from dotenv import dotenv_values

from agent.system.errors import DeskhandError
from agent.system.files import read_owner_file
from agent.system.home import Home

NAME = "deskhand.service"
_MARK = "# Written by `deskhand service install`. Make changes with `systemctl edit`."
_PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")

_TEXT = """\
{mark}
[Unit]
Description=Deskhand
{network}StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={python} -P -m gateway.cli daemon run
Environment={home}
Environment={path}
{proxies}{account}UMask=0077
SyslogIdentifier=deskhand
WatchdogSec=60
Restart=on-failure
RestartSec=10
# If the kernel kills a browser or a command for using too much memory, the daemon goes on.
OOMPolicy=continue
# SIGTERM goes to the daemon alone: it needs the adb server to put the phone back.
KillMode=mixed
TimeoutStopSec=90
# The watchdog's abort must not write keys and messages to a core file.
LimitCORE=0

[Install]
WantedBy={target}
"""


@dataclass(frozen=True)
class Unit:
    home: Home
    system: bool

    @property
    def path(self) -> Path:
        if self.system:
            return Path("/etc/systemd/system", NAME)
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user", NAME)

    @property
    def scope(self) -> list[str]:
        return [] if self.system else ["--user"]

    def text(self) -> str:
        return _TEXT.format(
            mark=_MARK,
            network="Wants=network-online.target\nAfter=network-online.target\n" if self.system else "",
            python=_quoted(sys.executable),
            home=self._home_setting(),
            path=_quoted(f"PATH={os.environ.get('PATH', os.defpath)}"),
            proxies="".join(
                f"Environment={_quoted(f'{name}={value}')}\n"
                for name, value in self._proxies().items()
                if not _has_password(value)
            ),
            account=f"User={self._account()}\n" if self.system else "",
            target="multi-user.target" if self.system else "default.target",
        )

    def proxies_left_out(self) -> list[str]:
        """Every account can read a unit, so a proxy's password must not go in it."""
        return [name for name, value in self._proxies().items() if _has_password(value)]

    def _proxies(self) -> dict[str, str]:
        """This shell's proxy variables, except those that the daemon will find in the home's .env."""
        saved = dotenv_values(stream=io.StringIO(read_owner_file(self.home.dotenv)))
        names = (name for upper in _PROXY_VARIABLES for name in (upper, upper.lower()))
        return {name: os.environ[name] for name in names if os.environ.get(name) and name not in saved}

    def verify(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            draft = Path(folder, NAME)
            draft.write_text(self.text(), encoding="utf-8")
            # A user's manager wants a runtime folder, which a session without a login lacks.
            environment = os.environ | {"XDG_RUNTIME_DIR": folder}
            run_tool("systemd-analyze", *self.scope, "verify", str(draft), environment=environment)

    def refuse_anothers(self) -> None:
        present = self.path.read_text(encoding="utf-8", errors="replace") if self.path.exists() else None
        if present is not None and not (_MARK in present and self._home_setting() in present):
            raise DeskhandError(f"{self.path} was not written for {self.home.root}, so it is left alone")

    def write(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(self.text(), encoding="utf-8")

    def control(self, *arguments: str) -> None:
        run_tool("systemctl", *self.scope, *arguments)

    def _home_setting(self) -> str:
        return _quoted(f"DESKHAND_HOME={self.home.root}")

    def _account(self) -> str:
        """The account that owns the home. Under sudo, that is not the account that runs this command."""
        return pwd.getpwuid(self.home.root.stat().st_uid).pw_name


def run_tool(*command: str, environment: dict[str, str] | None = None) -> None:
    if not shutil.which(command[0]):
        raise DeskhandError(f"{command[0]} is not on this machine: use `deskhand daemon start`, or Docker")
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment)
    if done.returncode:
        raise DeskhandError(f"`{' '.join(command)}` failed: {' '.join(done.stderr.split())}")


def _has_password(proxy: str) -> bool:
    return "@" in proxy


def _quoted(text: str) -> str:
    if not text.isprintable():
        raise DeskhandError(f"A unit cannot hold {text!r}: it has a control character")
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
