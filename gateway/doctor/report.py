"""The archive for a bug report: versions, checks and each phone's last failed round, all scrubbed."""

import io
import json
import os
import platform
import re
import tarfile
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from agent.system.errors import DeskhandError
from agent.system.files import write_atomically
from agent.system.home import Home
from gateway.doctor.findings import Finding
from gateway.phone.scrubbing import REPLACED
from gateway.whatsapp.android.failed_round import FAILED_ROUNDS, failed_round_path, read_failed_round

_TOP = "deskhand-report"


def check_target(target: Path) -> None:
    if os.path.lexists(target):
        raise DeskhandError(f"{target} already exists: name another file")
    if not target.parent.is_dir():
        raise DeskhandError(f"There is no folder {target.parent}")


def write_report(home: Home, findings: Sequence[Finding], target: Path) -> None:
    """A zip file if its name says so, and otherwise a tar.gz."""
    files: dict[str, str] = {}
    phones = []
    for number, (checks, path) in enumerate(_phones(home, findings), 1):
        # The owner's name for a phone is often a person's.
        name, failed = f"phone-{number}", read_failed_round(path)
        said = {each.check: each.public for each in reversed(checks)}
        phones.append(
            {
                "name": name,
                "device": said.get("device") or "unknown",
                "whatsapp": said.get("whatsapp") or "unknown",
                "checks": _scrubbed(checks),
                "failed_round": failed and f"{name}/failed-round.json",
            }
        )
        files |= _round_files(name, failed) if failed else {}
    checks = [each for each in findings if each.phone is None]
    summary = {"versions": _versions(), "checks": _scrubbed(checks), "phones": phones}
    files = {"report.json": _json(summary), **files}
    pack = _zip if target.suffix.lower() == ".zip" else _tar
    try:
        write_atomically(target, pack({f"{_TOP}/{name}": text for name, text in files.items()}), 0o600)
    except OSError as error:
        raise DeskhandError(f"{target} cannot be written: {error.strerror}") from error


def _phones(home: Home, findings: Sequence[Finding]) -> Iterator[tuple[list[Finding], Path]]:
    """Also those with a failed round and no checks, as when the settings cannot be read."""
    paths = {each.phone: failed_round_path(home, each.phone) for each in findings if each.phone is not None}
    for name, path in paths.items():
        yield [each for each in findings if each.phone == name], path
    for path in sorted(set(home.root.glob(FAILED_ROUNDS)) - set(paths.values())):
        yield [], path


def _round_files(folder: str, failed: dict[str, Any]) -> dict[str, str]:
    files = {}
    for screen in failed["screens"]:
        if "xml" in screen:
            screen["file"] = f"screen-{screen['call']:04d}.xml"
            files[f"{folder}/{screen['file']}"] = screen.pop("xml")
    return {f"{folder}/failed-round.json": _json(failed), **files}


def _scrubbed(findings: Sequence[Finding]) -> list[dict[str, str]]:
    return [
        {"check": each.check, "status": each.status, "detail": each.public or REPLACED} for each in findings
    ]


def _versions() -> dict[str, Any]:
    libraries = {}
    for requirement in metadata.requires("deskhand") or ():
        name = re.split(r"[^\w.-]", requirement)[0]
        with suppress(metadata.PackageNotFoundError):
            libraries[name] = metadata.version(name)
    return {
        "deskhand": metadata.version("deskhand"),
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
        "libraries": libraries,
    }


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1) + "\n"


def _zip(files: dict[str, str]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def _tar(files: dict[str, str]) -> bytes:
    """Built in memory, since a file added from disk would bring its owner's name."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            entry, data = tarfile.TarInfo(name), text.encode()
            entry.size, entry.mtime, entry.mode = len(data), int(time.time()), 0o600
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()
