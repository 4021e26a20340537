"""The daemon's log: a bounded private file, with every secret starred."""

import logging
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path
from urllib.parse import quote

from agent.errors import DeskhandError

MAX_LOG_BYTES = 2_000_000
_PASSWORD_IN_URL = re.compile(r"(?<=://)[^/@\s]{1,500}@")


class _Redacting(logging.Formatter):
    def __init__(self, secrets: Callable[[], Iterable[str]]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s", "%Y-%m-%d %H:%M:%S")
        self._secrets = secrets
        # Only grows: a key that was replaced a moment ago can still turn up in an error.
        self._known = set(secrets())

    def format(self, record: logging.LogRecord) -> str:
        line = super().format(record)
        with suppress(DeskhandError):
            self._known = self._known.union(self._secrets())
        for secret in sorted(filter(None, self._known), key=len, reverse=True):
            line = line.replace(secret, "***").replace(quote(secret, safe="", errors="replace"), "***")
        return _PASSWORD_IN_URL.sub("***@", line)


class _PrivateLog(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        descriptor = os.open(self.baseFilename, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        return os.fdopen(descriptor, "a", encoding="utf-8", errors="replace")


def start_logging(path: Path, secrets: Callable[[], Iterable[str]], to_stderr: bool, verbose: bool) -> None:
    handlers: list[logging.Handler] = [_PrivateLog(path, maxBytes=MAX_LOG_BYTES, backupCount=1)]
    if to_stderr:
        handlers.append(logging.StreamHandler())
    formatter = _Redacting(secrets)
    for handler in handlers:
        handler.setFormatter(formatter)
    # Below warnings, libraries log whole requests: tokens, prompts and contacts' messages.
    logging.basicConfig(level=logging.WARNING, handlers=handlers, force=True)
    logging.captureWarnings(True)
    for package in ("agent", "gateway"):
        logging.getLogger(package).setLevel(logging.DEBUG if verbose else logging.INFO)
