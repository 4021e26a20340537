"""The Unix commands: text filters, files and the date."""

import posixpath
import re
from base64 import encodebytes
from datetime import datetime

from gateway.simulator.android.program import Exit, Shell, lines, options
from gateway.simulator.faults import Unsupported
from gateway.simulator.storage import PhoneFile


def echo(shell: Shell, args: list[str]) -> str:
    return lines(" ".join(args))


def true(shell: Shell, args: list[str]) -> str:
    return ""


def grep(shell: Shell, args: list[str]) -> str:
    flags, rest = options(args, "EFi")
    if len(rest) != 1:
        raise Unsupported("grep reads one pattern and a pipe")
    pattern = re.compile(_regex(rest[0], flags), re.I if "-i" in flags else 0)
    given = shell.stdin.decode(errors="replace").removesuffix("\n").split("\n") if shell.stdin else []
    if not (found := [line for line in given if pattern.search(line)]):
        raise Exit(1)
    return lines(*found)


def _regex(pattern: str, flags: dict[str, str]) -> str:
    if "-F" in flags:
        return re.escape(pattern)
    if "-E" in flags:
        return pattern
    # In a basic expression these are literal unless escaped: the reverse of Python's rule.
    return re.sub(r"(\\?)([|(){}+?])", lambda match: match[2] if match[1] else "\\" + match[2], pattern)


def base64(shell: Shell, args: list[str]) -> bytes:
    if args:
        raise Unsupported("base64 only encodes a pipe")
    return encodebytes(shell.stdin)


def date(shell: Shell, args: list[str]) -> str:
    now = shell.phone.whatsapp.moment()
    layout = args[0] if args else "+%a %b %e %H:%M:%S %Z %Y"
    if len(args) > 1 or not layout.startswith("+"):
        raise Unsupported("date takes only +FORMAT")
    return lines(now.strftime(layout[1:].replace("%s", str(int(now.timestamp())))))


def _file(shell: Shell, program: str, path: str) -> PhoneFile:
    if file := shell.phone.storage.file(path):
        return file
    raise Exit(1, f"{program}: {path}: No such file or directory")


def cat(shell: Shell, args: list[str]) -> bytes:
    return b"".join(_file(shell, "cat", path).data for path in args)


def md5sum(shell: Shell, args: list[str]) -> str:
    return lines(*(f"{_file(shell, 'md5sum', path).md5}  {path}" for path in args))


def ls(shell: Shell, args: list[str]) -> str:
    flags, (path,) = options(args, "1l")
    storage, rows = shell.phone.storage, []
    if not storage.is_folder(path):
        _file(shell, "ls", path)
    for name in storage.names(path) if storage.is_folder(path) else [path]:
        file = storage.file(posixpath.join(path, name))
        mode, size, at = ("-rw-rw----", len(file.data), file.modified) if file else ("drwxrws---", 3452, 0.0)
        details = (
            f"{mode} 1 u0_a290 media_rw {size} {datetime.fromtimestamp(at, shell.phone.zone):%Y-%m-%d %H:%M} "
        )
        rows.append(details + name if "-l" in flags else name)
    has_total = "-l" in flags and storage.is_folder(path)
    return lines(*[f"total {4 * len(rows)}"] * has_total, *rows)


def rm(shell: Shell, args: list[str]) -> str:
    flags, paths = options(args, "f")
    for path in paths:
        if "-f" not in flags:
            _file(shell, "rm", path)
        shell.phone.storage.remove(path)
    return ""


PROGRAMS = {program.__name__: program for program in (echo, true, grep, base64, date, cat, md5sum, ls, rm)}
