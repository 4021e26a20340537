"""The blocking calls to adb and to the uiautomator2 server. Imported on first use, off the event loop.

uiautomator2's own client is not used for calls: it ignores timeouts, and after some errors it sends the
call again, which can tap Send twice.
"""

import hashlib
import json
import re
import socket
import struct
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from http.client import HTTPException
from typing import Any

import adbutils
from uiautomator2 import Selector, core
from uiautomator2.exceptions import HTTPError
from uiautomator2.utils import with_package_resource

from gateway.phone.adb import prefer_adb_that_pairs
from gateway.phone.failure import CALL_THREW, FailureCode, PhoneFailure, check_input_allowed

CALL_TIMEOUT = 20.0
_START_TIMEOUT = 30.0
# The server drops a socket that has been idle for five seconds, and a call lost that way cannot be repeated.
_REUSE_SECONDS = 3.0
_WATCHER = "deskhand"
_JAR = "assets/u2.jar"
_JAR_ON_PHONE = "/data/local/tmp/u2.jar"
_EXCEPTION = re.compile(r"\b(?:[a-z]\w{0,40}\.){1,8}[A-Z][\w$]{0,80}(?:Exception|Error)\b")
_MAX_CAUSE_LENGTH = 200
# gzip leaks memory in the server.
_HEADERS = {"Accept-Encoding": "", "Content-Type": "application/json"}
# adbutils checks the replies to a file transfer with assert and struct.
_USUAL_PORT = "5037"
_CONNECTION_ERRORS = (
    AssertionError,
    struct.error,
    adbutils.AdbError,
    HTTPError,
    HTTPException,
    OSError,
    EOFError,
    subprocess.SubprocessError,
)


@contextmanager
def _as_unreachable() -> Iterator[None]:
    try:
        yield
    except _CONNECTION_ERRORS as error:
        raise PhoneFailure(FailureCode.UNREACHABLE, f"adb cannot reach the phone: {error}") from error


class _Client(adbutils.AdbClient):  # type: ignore[misc]
    _version = 0

    def server_version(self) -> int:
        # adbutils asks before every call, on a connection of its own.
        self._version = self._version or super().server_version()
        return self._version


class _ConnectionElsewhere(adbutils.AdbConnection):  # type: ignore[misc]
    def _safe_connect(self) -> Any:
        # If nothing answers, adbutils would start this machine's usual adb server, which is another one.
        return self._create_socket()


class _ClientElsewhere(_Client):
    def make_connection(self, timeout: float | None = None) -> Any:
        connection = _ConnectionElsewhere(self.host, self.port)
        connection.conn.settimeout(timeout or CALL_TIMEOUT)
        return connection


def _client(adb_server: str | None) -> Any:
    prefer_adb_that_pairs()
    host, _, port = (adb_server or "").rpartition(":")
    is_usual = host in ("", "localhost", "127.0.0.1") and port in ("", _USUAL_PORT)
    return (_Client if is_usual else _ClientElsewhere)(
        host or None, int(port or 0) or None, socket_timeout=CALL_TIMEOUT
    )


def attached(adb_server: str | None) -> dict[str, str]:
    """Each serial that the adb server knows, with its state."""
    with _as_unreachable():
        return {device.serial: device.state for device in _client(adb_server).list()}


def dial(adb_server: str | None, address: str) -> None:
    with _as_unreachable():
        _client(adb_server).connect(address)


def hang_up(adb_server: str | None, address: str) -> None:
    with _as_unreachable():
        _client(adb_server).disconnect(address)


def announced(adb_server: str | None) -> list[list[str]]:
    """The name, service and address of each device that adb has heard over mDNS. An old adb hears none."""
    with suppress(PhoneFailure):
        lines = [line.split() for line in _ask(adb_server, "host:mdns:services").splitlines()]
        return [fields for fields in lines if len(fields) == 3]
    return []


def knows_wireless_debugging(adb_server: str | None) -> bool:
    """The mDNS requests came in with pairing, in adb 30, and asking one is harmless."""
    with suppress(PhoneFailure):
        _ask(adb_server, "host:mdns:check")
        return True
    return False


def pair(adb_server: str | None, address: str, code: str) -> str:
    return _ask(adb_server, f"host:pair:{code}:{address}")


def _ask(adb_server: str | None, request: str) -> str:
    """Send a request that adbutils has no method for."""
    with _as_unreachable(), _client(adb_server).make_connection() as connection:
        connection.send_command(request)
        connection.check_okay()
        length = connection.read_string(4)
        # Newer servers put a second status before the reason why pairing failed.
        if length == "FAIL":
            return str(connection.read_string_block())
        if not length:
            raise EOFError("the adb server hung up")
        return str(connection.read_string(int(length, 16)))


def selector(**conditions: str | int) -> dict[str, Any]:
    return dict(Selector(**conditions))


@cache
def _jar_digest() -> str:
    with with_package_resource(_JAR) as jar:
        return hashlib.md5(jar.read_bytes(), usedforsecurity=False).hexdigest()


def _cause_of_exit(output: str) -> str:
    """The line that best says why a Java program died: the last to name an exception, or else its last."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    thrown = [line for line in lines if _EXCEPTION.search(line) and not line.startswith("at ")]
    return (thrown or lines or ["it printed nothing"])[-1][:_MAX_CAUSE_LENGTH]


class _Device(adbutils.AdbDevice):  # type: ignore[misc]
    def open_transport(self, command: str | None = None, timeout: float | None = None) -> Any:
        connection = super().open_transport(command, CALL_TIMEOUT)
        connection.conn.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def open_shell(self, cmdargs: str) -> Any:
        # The server's stream is silent for as long as it runs. shell() sets a timeout for the others.
        connection = super().open_shell(cmdargs)
        connection.conn.settimeout(None)
        return connection


class AdbTransport:
    """One device. Shell calls may overlap; the server's calls must come one at a time."""

    def __init__(self, adb_server: str | None, serial: str) -> None:
        self.address = serial
        self._device = _Device(_client(adb_server), serial)
        self._jar_in_place = False
        self._server: Any = None
        self._http: Any = None
        self._last_call = 0.0

    def shell(self, command: str) -> str:
        # shell2 checks for an end marker, so output that a dropped connection cut short is an error.
        with _as_unreachable():
            try:
                return str(self._device.shell2(command, timeout=CALL_TIMEOUT).output)
            except adbutils.AdbError as error:
                # Its other arguments are the output so far, which may hold people's messages.
                raise adbutils.AdbError(*error.args[:1]) from None

    def push(self, data: bytes, path: str) -> None:
        with _as_unreachable():
            self._device.sync.push(data, path, mode=0o644, check=True)

    def keep_reversed(self, port: int) -> None:
        """Forward this port of the phone to the same port on the adb server's host, unless it is taken."""
        with _as_unreachable():
            if f"tcp:{port}" not in [each.remote for each in self._device.reverse_list()]:
                self._device.reverse(f"tcp:{port}", f"tcp:{port}")

    def start_server(self, port: int) -> None:
        with _as_unreachable():
            if not self._jar_in_place and _jar_digest() not in self.shell(f"toybox md5sum {_JAR_ON_PHONE}"):
                with with_package_resource(_JAR) as jar:
                    self._device.sync.push(jar, _JAR_ON_PHONE, check=True)
            self._jar_in_place = False
            self._server = core.launch_uiautomator(self._device, port)
            self._http = core.AdbHTTPConnection(self._device, port)
            self._await_server()
            self._jar_in_place = True

    def _await_server(self) -> None:
        started = time.monotonic()
        while (waited := time.monotonic() - started) < _START_TIMEOUT:
            if b"already registered" in self._server.output:
                raise PhoneFailure(
                    FailureCode.AUTOMATION_FAILED, "Another automation tool is running on the phone"
                )
            if self._server.pool() is not None:
                break
            try:
                if self._request("GET", "/ping") == (200, b"pong"):
                    return
            except _CONNECTION_ERRORS:
                time.sleep(min(0.02 + waited / 10, 0.5))
        # Its output is safe to show only now. After it has served calls, it can hold the clipboard's text.
        words = _cause_of_exit(bytes(self._server.output).decode(errors="replace"))
        raise PhoneFailure(
            FailureCode.AUTOMATION_FAILED, f"The uiautomator2 server did not start on the phone: {words}"
        )

    def release_server(self) -> None:
        if self._server:
            self._http.close()
            self._server.kill()
            self._server = self._http = None

    def call(self, method: str, params: tuple[Any, ...]) -> Any:
        """Make one JSON-RPC call, exactly once. It gives None when its selector finds nothing."""
        return self._call_each((method, params))[0]

    def click_if(self, target: dict[str, Any], condition: dict[str, Any]) -> bool:
        """Tap a node, but only if another node is on screen. The phone checks and taps in one step.

        A selector cannot climb from one node to a distant one, so this uses a watcher. The watcher is
        removed in the same request, so that it cannot tap later.
        """
        results = self._call_each(
            ("resetWatcherTriggers", ()),
            ("registerClickUiObjectWatcher", (_WATCHER, [target, condition], target)),
            ("runWatchers", ()),
            ("removeWatcher", (_WATCHER,)),
            ("hasWatcherTriggered", (_WATCHER,)),
        )
        return bool(results[-1])

    def _call_each(self, *calls: tuple[str, tuple[Any, ...]]) -> list[Any]:
        """Several calls go as one JSON-RPC batch, which the server runs in order."""
        requests = [
            {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            for number, (method, params) in enumerate(calls, 1)
        ]
        body = json.dumps(requests if len(calls) > 1 else requests[0]).encode()
        with _as_unreachable():
            status, body = self._request("POST", "/jsonrpc/0", body)
        try:
            answer = json.loads(body.decode(errors="replace")) if status == 200 else {}
        except ValueError:
            answer = {}
        answers = answer if isinstance(answer, list) else [answer] * len(calls)
        return [_result(method, each, status) for (method, _), each in zip(calls, answers, strict=True)]

    def _request(self, verb: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        if time.monotonic() - self._last_call > _REUSE_SECONDS:
            self._http.close()
        try:
            self._http.request(verb, path, body, _HEADERS)
            response = self._http.getresponse()
            return response.status, response.read()
        except _CONNECTION_ERRORS:
            self._http.close()
            raise
        finally:
            self._last_call = time.monotonic()


def _result(method: str, answer: dict[str, Any], status: int) -> Any:
    if "result" in answer:
        return answer["result"]
    if "UiObjectNotFoundException" in str(answer.get("error")):
        return None
    check_input_allowed(str(answer.get("error")))
    # The exception's name alone is kept, because its message may quote the screen.
    thrown = _EXCEPTION.search(str(answer.get("error")))
    cause = thrown[0] if thrown else f"HTTP {status}"
    raise PhoneFailure(
        FailureCode.AUTOMATION_FAILED, f"The uiautomator2 server failed at {method}: {cause}", CALL_THREW
    )
