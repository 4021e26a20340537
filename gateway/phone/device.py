"""One Android device, with async methods for its shell, its notifications and its uiautomator2 server."""

import asyncio
import re
import secrets
import shlex
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

from agent.store.database import Database
from agent.system.clock import Clock
from gateway.phone.failure import CALL_THREW, PhoneFailure
from gateway.phone.notifications import Notifications, of_app, read_notifications
from gateway.phone.pin import Pin
from gateway.phone.recording import SHELL, recorded
from gateway.phone.state import STATE_COMMAND, PhoneState, StateReader

if TYPE_CHECKING:
    from gateway.phone.transport import AdbTransport

T = TypeVar("T")

LAUNCHER_INTENT = "-a android.intent.action.MAIN -c android.intent.category.LAUNCHER"
# With no user named, it fails on a phone that has a work profile or Samsung's Secure Folder.
PACKAGES_COMMAND = "pm list packages --user 0"
_SEPARATOR = "deskhand-next-part"
_HOME_INTENT = "-a android.intent.action.MAIN -c android.intent.category.HOME"
_HOME_COMMAND = f"cmd package resolve-activity --brief {_HOME_INTENT}"
_READING_CALLS = ("dumpWindowHierarchy", "getText", "objInfoOfAllInstances", "takeScreenshot")
_REPEAT_PAUSES = (0.1, 0.3, 0.8)
# Below the ports that Android hands out by itself.
_SERVER_PORTS = range(10000, 32000)


class Device:
    def __init__(self, serial: str, transport: "AdbTransport", database: Database, clock: Clock) -> None:
        self.serial = serial
        self.clock = clock
        self.lock = asyncio.Lock()
        """Held while the screen is in use."""
        self.touched_at = 0.0
        """When our last touch ended. Activity after that is the owner's."""
        self.pin = Pin(serial, database)
        self._transport = transport
        self._states = StateReader(clock)
        self._launchers: dict[str, str] = {}
        self._database = database
        # One thread, so that a call left running by a cancelled task ends before the next begins.
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="phone")

    @property
    def address(self) -> str:
        """Its address in adb. Over Wi-Fi the address changes, but the serial does not."""
        return self._transport.address

    async def move_to(self, transport: "AdbTransport") -> None:
        old, self._transport = self._transport, transport
        await self._in_turn(old.release_server)

    async def keep_reversed(self, port: int) -> None:
        await asyncio.to_thread(self._transport.keep_reversed, port)

    async def state(self, command: str = STATE_COMMAND) -> PhoneState:
        asked_at = self.clock.steady()
        return self._states.read(await self.read(command), asked_at)

    async def activity_in_front(self) -> str:
        return await self.read("dumpsys activity activities | grep ResumedActivity")

    async def is_home(self, activity_in_front: str) -> bool:
        home = await self.home_app()
        return home is not None and f" {home}/" in activity_in_front

    async def home_app(self) -> str | None:
        """The package of the home screen app. The owner can change it at any time."""
        home = re.search(r"^([\w.]+)/", await self.read(_HOME_COMMAND), re.MULTILINE)
        return home[1] if home else None

    async def notification_headers(self, package: str) -> str:
        """A few lines that change whenever one of the app's notifications does."""
        # The pattern is loose, so that a header of an unknown form is noticed too.
        return await self.read(
            f"{_dump_command(package)} | grep -F NotificationRecord | grep -F {shlex.quote(package)}"
        )

    async def read(self, command: str) -> str:
        """Run a command that changes nothing. It does not wait for earlier calls to end."""
        return await recorded(SHELL, (command,), asyncio.to_thread(self._transport.shell, command))

    async def shell(self, command: str) -> str:
        return await recorded(SHELL, (command,), self._in_turn(self._transport.shell, command))

    async def push(self, data: bytes, path: str) -> None:
        await self._in_turn(self._transport.push, data, path)

    async def call(self, method: str, *params: Any) -> Any:
        """A call that only reads is repeated if the server throws. Any other is made exactly once."""
        pauses = iter(_REPEAT_PAUSES if method in _READING_CALLS else ())
        while True:
            try:
                return await recorded(method, params, self._in_turn(self._transport.call, method, params))
            except PhoneFailure as failure:
                pause = next(pauses, None)
                if failure.reason != CALL_THREW or pause is None:
                    raise
            await self.clock.sleep(pause)

    async def click_if(self, target: dict[str, Any], condition: dict[str, Any]) -> bool:
        selectors = (target, condition)
        return await recorded("click", selectors, self._in_turn(self._transport.click_if, *selectors))

    async def all_notifications(self) -> Notifications:
        return _read_both_dumps(await self.read(_both_dumps_command(None)))

    async def notifications(self, package: str) -> Notifications:
        return of_app(package, _read_both_dumps(await self.read(_both_dumps_command(package))))

    async def survey(self, package: str) -> tuple[PhoneState, Notifications]:
        """The phone's state and the app's notifications, in one round trip."""
        asked_at = self.clock.steady()
        output = await self.read(f"{STATE_COMMAND}; echo {_SEPARATOR}; {_both_dumps_command(package)}")
        state, _, notifications = output.partition(_SEPARATOR)
        return self._states.read(state, asked_at), of_app(package, _read_both_dumps(notifications))

    async def launcher_activity(self, package: str) -> str | None:
        """The activity that the app's icon starts, which differs between versions. None if not installed."""
        if package not in self._launchers:
            # resolve-activity would name Android's chooser for an app with two icons.
            query = f"cmd package query-activities --components {LAUNCHER_INTENT} {shlex.quote(package)}"
            output = await self.read(query)
            if found := re.search(rf"^({re.escape(package)}/\S+)", output, re.MULTILINE):
                self._launchers[package] = found[1]
        return self._launchers.get(package)

    def forget_launcher(self, package: str) -> None:
        self._launchers.pop(package, None)

    async def start_server(self) -> None:
        """Start uiautomator2. Anyone on the phone's network can call it, so its port is new each time."""
        port = secrets.choice(_SERVER_PORTS)
        await self._database.run("REPLACE INTO automation_servers VALUES (?, ?)", [self.serial, port])
        await recorded("start_server", (), self._in_turn(self._transport.start_server, port))

    async def stop_server(self, *then: str) -> None:
        """Stop our server, even one that a crash left running, and then run the given commands."""
        row = await self._database.one("SELECT port FROM automation_servers WHERE serial = ?", [self.serial])
        kill = [_kill_command(row["port"])] if row else []
        await self._in_turn(self._transport.release_server)
        if kill or then:
            await self.shell("; ".join([*kill, *then]))
            await self._database.run("DELETE FROM automation_servers WHERE serial = ?", [self.serial])

    async def dump_untouched(self) -> str:
        """Dump the screen without touching it.

        The port is not stored, since a daemon may have stored its own.
        """
        port = secrets.choice(_SERVER_PORTS)
        try:
            await self._in_turn(self._transport.start_server, port)
            return str(await self.call("dumpWindowHierarchy", False, 50) or "")
        finally:
            await self._in_turn(self._transport.release_server)
            await self.shell(_kill_command(port))

    async def recall_touch(self) -> None:
        row = await self._database.one("SELECT at FROM last_touches WHERE serial = ?", [self.serial])
        self.touched_at = max(self.touched_at, row["at"] if row else 0.0)

    async def remember_touch(self) -> None:
        await self._database.run("REPLACE INTO last_touches VALUES (?, ?)", [self.serial, self.touched_at])

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    async def _in_turn(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._worker, function, *arguments)


def _kill_command(port: int) -> str:
    return f"pkill -f 'com.wetest.uia2.Main -p {port}$'"


def _dump_command(package: str | None) -> str:
    """Android lists every package whose name contains this one, and old versions list all. See `of_app`."""
    return "dumpsys notification" + (f" --package {shlex.quote(package)}" if package else "")


def _both_dumps_command(package: str | None) -> str:
    """The redacted dump holds nobody's text, so it proves which records of the full dump are real.

    The full dump comes last, so that a contact's text cannot pretend to be an earlier part.
    """
    return f"{_dump_command(package)}; echo {_SEPARATOR}; {_dump_command(package)} --noredact"


def _read_both_dumps(output: str) -> Notifications:
    redacted, _, full = output.partition(_SEPARATOR)
    return read_notifications(full, vouched_by=redacted).without_summaries()
