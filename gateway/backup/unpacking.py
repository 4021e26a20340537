"""Restores a home from an archive. The home changes only after the whole archive has been checked."""

import asyncio
import gzip
import os
import shutil
import sqlite3
import tarfile
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.backup.packing import TOP, contents
from gateway.backup.unfinished import close_unfinished
from gateway.client.lock import claim


@dataclass(frozen=True)
class Restored:
    unfinished: list[str]
    """The work that was unfinished when the backup was taken. It will not be done again."""
    earlier: Path | None
    """Where the home's earlier files went."""


def restore(source: Path, home: Home, stop_daemon: Callable[[], object] | None) -> Restored:
    """`stop_daemon` stops the home's daemon. Without it, only an empty home is restored into."""
    if not stop_daemon:
        _refuse_unless_empty(home.create())
    with tempfile.TemporaryDirectory(dir=home.create().run, prefix="restoring-") as folder:
        staged = Home(Path(folder).resolve())
        try:
            links = _unpack(source, staged)
            unfinished = asyncio.run(close_unfinished(staged.database)) if staged.database.exists() else []
        except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error, sqlite3.DatabaseError) as error:
            raise DeskhandError(f"{source} is damaged, or is not a backup: {error}") from error
        _make_links(links)
        if stop_daemon:
            stop_daemon()
        with claim(home):
            if not stop_daemon:
                _refuse_unless_empty(home)
            earlier = _clear(home)
            for entry in contents(staged):
                entry.rename(home.root / entry.name)
    home.create().root.chmod(0o700)
    os.sync()
    return Restored(unfinished, earlier)


def _is_empty(home: Home) -> bool:
    return all(path.is_dir() and not path.is_symlink() and not any(path.iterdir()) for path in contents(home))


def _refuse_unless_empty(home: Home) -> None:
    if not _is_empty(home):
        raise DeskhandError(f"{home.root} is not empty: --replace stops its daemon and sets its files aside")


def _clear(home: Home) -> Path | None:
    # Unpack inside the home. It may be a mounted volume, with no writable folder beside it.
    aside = None if _is_empty(home) else Path(tempfile.mkdtemp(dir=home.run, prefix="replaced-"))
    for entry in contents(home):
        if aside:
            entry.rename(aside / entry.name)
        else:
            entry.rmdir()
    return aside


def _unpack(source: Path, staged: Home) -> dict[Path, str]:
    """Write the files and folders. Links are only returned, so that nothing is written through one."""
    links = {}
    with gzip.open(source) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        if archive.next() is None:
            raise tarfile.TarError("it is empty")
        for member in archive:
            parts = PurePosixPath(member.name).parts
            if parts[:1] != (TOP,) or ".." in parts:
                raise tarfile.TarError(f"{member.name!r} lies outside the home")
            path = staged.root.joinpath(*parts[1:])
            if member.isdir():
                path.mkdir(mode=0o700, parents=True, exist_ok=True)
            elif member.issym() and len(parts) > 2:
                links[path] = member.linkname
            elif member.isfile() and (content := archive.extractfile(member)):
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
                path.chmod(0o600 | member.mode & 0o100)
                os.utime(path, (member.mtime, member.mtime))
            else:
                raise tarfile.TarError(f"{member.name!r} is neither a file nor a folder")
        # gzip compares its checksum only at the very end.
        while stream.read(1 << 20):
            pass
    return links


def _make_links(links: dict[Path, str]) -> None:
    for path, target in links.items():
        if path.parent.resolve() != path.parent or os.path.lexists(path):
            raise DeskhandError(f"The archive is not a backup: it reaches through a link at {path.name!r}")
        path.symlink_to(target)
