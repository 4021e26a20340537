"""From a calendar's bytes to its busy intervals.

The parser runs as a process. A rule can keep it busy for ever, and a thread could not be stopped. It also
keeps the event loop free, and the libraries' memory and their cache of time zones out of the daemon.
"""

import asyncio
import json
import sys
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

from gateway.booking.calendars.problems import CalendarProblem
from gateway.booking.times import Interval

MAX_BYTES = 20_000_000
MAX_SECONDS = 30


class Event(NamedTuple):
    start: int
    end: int
    uid: str
    """Empty unless Deskhand wrote the event."""

    @property
    def interval(self) -> Interval:
        return self.start, self.end


def too_large() -> CalendarProblem:
    return CalendarProblem("too_large", f"{MAX_BYTES // 1_000_000} MB")


def read_file(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise CalendarProblem("no_file")
        if path.stat().st_size > MAX_BYTES:
            raise too_large()
        return path.read_bytes()
    except OSError:
        raise CalendarProblem("no_file") from None


async def events_in(data: bytes, window: Interval, zone: tzinfo, seconds: float = MAX_SECONDS) -> list[Event]:
    # -P keeps the working folder off the import path.
    command = (sys.executable, "-P", "-m", "gateway.booking.calendars.ical", *map(str, window), str(zone))
    pipe = asyncio.subprocess.PIPE
    parser = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, stderr=pipe)
    try:
        output, _ = await asyncio.wait_for(parser.communicate(data), seconds)
    except TimeoutError:
        raise CalendarProblem("too_much") from None
    finally:
        if parser.returncode is None:
            with suppress(ProcessLookupError):
                parser.kill()
            await parser.wait()
    answer = "too_much" if parser.returncode else json.loads(output)
    if isinstance(answer, str):
        raise CalendarProblem(answer)
    return [Event(*each) for each in answer]
