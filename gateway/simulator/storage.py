"""The phone's files. Folders exist because files are in them."""

import hashlib
import itertools
import posixpath
from dataclasses import dataclass
from functools import cached_property

ALWAYS_THERE = ("/data/local/tmp/", "/sdcard/Download/")


@dataclass
class PhoneFile:
    data: bytes
    modified: float

    @cached_property
    def md5(self) -> str:
        return hashlib.md5(self.data, usedforsecurity=False).hexdigest()


class PhoneStorage:
    def __init__(self) -> None:
        self._files: dict[str, PhoneFile] = {}
        self.indexed: dict[int, str] = {}
        """The media store: each scanned file's path, by its id."""
        self._ids = itertools.count(1000)

    def scan(self, path: str) -> None:
        self.indexed = {number: known for number, known in self.indexed.items() if known != _canonical(path)}
        if self.file(path):
            self.indexed[next(self._ids)] = _canonical(path)

    def remove(self, path: str) -> None:
        self._files.pop(_canonical(path), None)

    def write(self, path: str, data: bytes, modified: float) -> None:
        self._files[_canonical(path)] = PhoneFile(data, modified)

    def file(self, path: str) -> PhoneFile | None:
        return self._files.get(_canonical(path))

    def names(self, folder: str) -> list[str]:
        prefix = _canonical(folder).rstrip("/") + "/"
        inside = (
            path.removeprefix(prefix) for path in (*self._files, *ALWAYS_THERE) if path.startswith(prefix)
        )
        return sorted({path.partition("/")[0] for path in inside} - {""})

    def is_folder(self, path: str) -> bool:
        return _canonical(path) + "/" in ALWAYS_THERE or bool(self.names(path))


def _canonical(path: str) -> str:
    return posixpath.normpath(path).replace("/storage/emulated/0", "/sdcard", 1)
