"""The daemon's log: a private file of limited size, in which every secret is replaced with stars."""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path
from urllib.parse import quote

from agent.system.errors import DeskhandError

MAX_LOG_BYTES = 2_000_000
_SYSLOG_PRIORITIES = {"CRITICAL": 2, "ERROR": 3, "WARNING": 4, "DEBUG": 7}
_PASSWORD_IN_URL = re.compile(r"(?<=://)[^/@\s]{1,500}@")


class _Redacting(logging.Formatter):
    layout = "%(asctime)s %(levelname)s %(name)s: %(message)s"

    def __init__(self, secrets: Callable[[], Iterable[str]]) -> None:
        super().__init__(self.layout, "%Y-%m-%d %H:%M:%S")
        self._secrets = secrets
        # Secrets are never removed from this set, because a replaced key can still appear in an error.
        self._known = set(secrets())

    def format(self, record: logging.LogRecord) -> str:
        line = super().format(record)
        with suppress(DeskhandError):
            self._known = self._known.union(self._secrets())
        for secret in sorted(filter(None, self._known), key=len, reverse=True):
            line = line.replace(secret, "***").replace(quote(secret, safe="", errors="replace"), "***")
        return _PASSWORD_IN_URL.sub("***@", line)


class _ForJournal(_Redacting):
    """The journal stamps the time itself, and reads each line's priority from its first characters."""

    layout = "%(name)s: %(message)s"

    def format(self, record: logging.LogRecord) -> str:
        priority = _SYSLOG_PRIORITIES.get(record.levelname, 6)
        return "\n".join(f"<{priority}>{line}" for line in super().format(record).splitlines())


def _stderr_is_journal() -> bool:
    if "JOURNAL_STREAM" not in os.environ:
        return False
    # The variable is inherited by programs whose output goes elsewhere.
    stream = os.fstat(sys.stderr.fileno())
    return os.environ["JOURNAL_STREAM"] == f"{stream.st_dev}:{stream.st_ino}"


class _PrivateLog(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        descriptor = os.open(self.baseFilename, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        return os.fdopen(descriptor, "a", encoding="utf-8", errors="replace")

    def handleError(self, record: logging.LogRecord) -> None:
        """On a full disk the line is dropped. Python would print it to stderr with nothing starred."""


def start_logging(path: Path, secrets: Callable[[], Iterable[str]], to_stderr: bool, verbose: bool) -> None:
    handlers: list[logging.Handler] = [_PrivateLog(path, maxBytes=MAX_LOG_BYTES, backupCount=1)]
    handlers[0].setFormatter(_Redacting(secrets))
    if to_stderr:
        handlers.append(logging.StreamHandler())
        handlers[1].setFormatter((_ForJournal if _stderr_is_journal() else _Redacting)(secrets))
    # Below warnings, libraries log whole requests: tokens, prompts and contacts' messages.
    logging.basicConfig(level=logging.WARNING, handlers=handlers, force=True)
    logging.captureWarnings(True)
    for package in ("agent", "gateway"):
        logging.getLogger(package).setLevel(logging.DEBUG if verbose else logging.INFO)
