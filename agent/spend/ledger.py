"""usage/<day>.jsonl: one line for every model call, in UTC days."""

import logging
import os
from collections.abc import Iterator
from datetime import UTC, date, datetime
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from agent.system.home import Home

log = logging.getLogger(__name__)


class ModelCall(BaseModel):
    model_config = ConfigDict(defer_build=True)

    at: AwareDatetime
    """When it started."""
    model: str
    channel: str
    agent: str | None = None
    project: int = 0
    watched: bool = True
    duration_ms: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float | None = None
    """None where the price is not known."""
    error: str | None = None


def utc(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)


def record(home: Home, call: ModelCall) -> None:
    try:
        file = _opened(day_file(home, call.at.date()))
        try:
            # A crash may have left half a line. Start a new line, so that this record stays readable.
            end = os.lseek(file, 0, os.SEEK_END)
            torn = end > 0 and os.pread(file, 1, end - 1) != b"\n"
            os.write(file, b"\n" * torn + call.model_dump_json().encode() + b"\n")
        finally:
            os.close(file)
    except OSError as error:
        # Do not fail a call that is already paid for. The limits still count it in memory.
        log.error("A model call could not be recorded in %s: %s", home.usage, error.strerror)


def calls_on(home: Home, day: date) -> Iterator[ModelCall]:
    path = day_file(home, day)
    if not path.exists():
        return
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield ModelCall.model_validate_json(line)
            except ValidationError:
                log.warning("%s, line %d is damaged and is not counted", path, number)


def _opened(path: Path) -> int:
    try:
        return os.open(path, os.O_RDWR | os.O_APPEND)
    except FileNotFoundError:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)


def day_file(home: Home, day: date) -> Path:
    return home.usage / f"{day.isoformat()}.jsonl"
