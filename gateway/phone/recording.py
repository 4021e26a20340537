"""A round's last device calls and screens, for a bug report. They hold messages, so they stay in memory."""

import re
import time
from collections import deque
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")

DUMP, SHELL, UNLOCKING = "dumpWindowHierarchy", "shell", "unlocking"
MAX_CALLS, MAX_SCREENS = 400, 8

_PIN_PAD = re.compile(r":id/\w*(?:[pP]in(?:_pad|_view|_keyboard|Entry|Color)|bouncer_c|key\d)")
_current: ContextVar["Recording | None"] = ContextVar("recording", default=None)


@dataclass
class RecordedCall:
    number: int
    name: str
    arguments: tuple[Any, ...]
    began: float
    """Seconds since the recording began."""
    seconds: float | None = None
    """None until it has ended."""
    answer: bool | int | None = None
    """Of an answer that is a text or a list, only its length."""
    error: BaseException | None = None


@dataclass(frozen=True)
class Fault:
    """A failure that the round went on after, with the calls and screens that led to it."""

    failure: BaseException
    calls: list[RecordedCall]
    screens: list[tuple[int, str]]


class Recording:
    def __init__(self, package: str, most_screens: int = MAX_SCREENS) -> None:
        self.calls: deque[RecordedCall] = deque(maxlen=MAX_CALLS)
        self.screens: deque[tuple[int, str]] = deque(maxlen=most_screens)
        """Each dump that differs from the one before, after the number of its call."""
        self.count = 0
        self.fault: Fault | None = None
        self._app = f'package="{package}"'
        self._started = time.monotonic()
        self._unlocking = False

    async def follow(self, name: str, arguments: tuple[Any, ...], answering: Awaitable[T]) -> T:
        call = self._begin(name, arguments)
        try:
            answer = await answering
        except Exception as error:
            call.error = error
            raise
        finally:
            call.seconds = time.monotonic() - self._started - call.began
        if isinstance(answer, bool):
            call.answer = answer
        elif isinstance(answer, str | list | dict):
            call.answer = len(answer)
        if name == DUMP and isinstance(answer, str):
            self._keep_screen(call, answer)
        return answer

    def _begin(self, name: str, arguments: tuple[Any, ...]) -> RecordedCall:
        """From the first key or tap that may be a PIN's until the app is in front, nothing is kept.

        Even the number of calls would give away the PIN's length.
        """
        call = RecordedCall(self.count + 1, name, arguments, time.monotonic() - self._started)
        if self._unlocking:
            return call
        last_screen = self.screens[-1][1] if self.screens else ""
        self._unlocking = name == "pressKeyCode" or (name == "click" and not self._shows_app(last_screen))
        self.count += 1
        self.calls.append(RecordedCall(call.number, UNLOCKING, (), call.began) if self._unlocking else call)
        return call

    def _keep_screen(self, call: RecordedCall, xml: str) -> None:
        if self._unlocking:
            if not self._shows_app(xml):
                return
            self._unlocking = False
            self.count += 1
            self.calls.append(call)
        if not self.screens or self.screens[-1][1] != xml:
            self.screens.append((call.number, xml))

    def _shows_app(self, xml: str) -> bool:
        return self._app in xml and not _PIN_PAD.search(xml)


@contextmanager
def recording(package: str, most_screens: int = MAX_SCREENS) -> Iterator[Recording]:
    """Record the calls of this task, and of those that it starts. Other work on the phone is left out."""
    token = _current.set(record := Recording(package, most_screens))
    try:
        yield record
    finally:
        _current.reset(token)


async def recorded(name: str, arguments: tuple[Any, ...], answering: Awaitable[T]) -> T:
    record = _current.get()
    return await (record.follow(name, arguments, answering) if record else answering)


def note_fault(failure: BaseException) -> None:
    """Keep the calls and screens of a failure that does not end the round.

    Later chats would push them out.
    """
    if record := _current.get():
        record.fault = Fault(failure, list(record.calls), list(record.screens))
