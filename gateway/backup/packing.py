"""Writes a home to one archive. This is safe while the daemon runs."""

import asyncio
import os
import sqlite3
import stat
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import aiosqlite

from agent.store.failure import check_for_damage
from agent.system.errors import DeskhandError
from agent.system.home import Home

TOP = "deskhand-home"
"""The one folder in an archive."""


def contents(home: Home) -> list[Path]:
    """The home's own entries, without those that only mean something to a running process."""
    passing = ("run", ".*.lock", ".writing-*")
    return sorted(path for path in home.root.iterdir() if not any(map(Path(path.name).match, passing)))


def pack(home: Home, target: Path) -> None:
    """The archive appears whole or not at all, and only its owner can read it."""
    if not home.root.is_dir():
        raise DeskhandError(f"There is no home at {home.root}")
    if target.resolve().is_relative_to(home.root):
        raise DeskhandError(f"A backup cannot be kept inside {home.root}: name a file elsewhere")
    if os.path.lexists(target):
        raise DeskhandError(f"{target} already exists: name another file")
    if not target.parent.is_dir():
        raise DeskhandError(f"There is no folder {target.parent}")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as folder:
        draft = Path(folder, "archive")
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            with tarfile.open(fileobj=file, mode="w:gz", compresslevel=3, dereference=True) as archive:
                _add_home(archive, home, Path(folder, "database"))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


def _add_home(archive: tarfile.TarFile, home: Home, snapshot: Path) -> None:
    archive.add(home.root, TOP, recursive=False)
    # Copy the database first, so that every file that it mentions exists when the files are copied.
    if home.database.exists():
        asyncio.run(_copy_database(home.database, snapshot))
        archive.add(snapshot, f"{TOP}/{home.database.name}")
    live = [f"{home.database.name}{suffix}" for suffix in ("", "-wal", "-shm")]
    for entry in contents(home):
        if entry.name not in live:
            # Follow a link at the top level, such as config.json pointing into a folder of dotfiles.
            for path, name in _walk(entry.resolve(), f"{TOP}/{entry.name}"):
                with suppress(FileNotFoundError):
                    _add(archive, path, name)


async def _copy_database(source: Path, copy: Path) -> None:
    copy.touch(mode=0o600)
    try:
        async with aiosqlite.connect(source) as live, aiosqlite.connect(copy) as snapshot:
            await live.backup(snapshot)
            # Otherwise an archive that cannot be restored might replace a good one.
            await check_for_damage(snapshot)
    except sqlite3.DatabaseError as error:
        raise DeskhandError(f"{source} cannot be copied, so no backup was made: {error}") from error


def _walk(path: Path, name: str) -> Iterator[tuple[Path, str]]:
    yield path, name
    if path.is_dir() and not path.is_symlink():
        with suppress(FileNotFoundError):
            for child in sorted(path.iterdir()):
                yield from _walk(child, f"{name}/{child.name}")


def _add(archive: tarfile.TarFile, path: Path, name: str) -> None:
    """Sockets and pipes hold no data, so they are skipped."""
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        link = tarfile.TarInfo(name)
        link.type, link.linkname = tarfile.SYMTYPE, str(path.readlink())
        archive.addfile(link)
    elif stat.S_ISDIR(mode):
        archive.add(path, name, recursive=False)
    elif stat.S_ISREG(mode):
        # Read the size after opening the file, because the daemon may replace it at any moment.
        with path.open("rb") as file:
            archive.addfile(archive.gettarinfo(arcname=name, fileobj=file), file)
