"""The Unix commands: text filters, files and the date."""

import posixpath
import re
from base64 import encodebytes
from datetime import datetime

from gateway.simulator.android.process import Exit, Shell, lines, options
from gateway.simulator.faults import Unsupported
from gateway.simulator.storage import File


def echo(shell: Shell, args: list[str]) -> str:
    return lines(" ".join(args))


def true(shell: Shell, args: list[str]) -> str:
    return ""


def grep(shell: Shell, args: list[str]) -> str:
    flags, rest = options(args, "EFivocqm:A:B:e:")
    patterns = [args[place + 1] for place, arg in enumerate(args) if arg == "-e"] or rest
    if len(rest) != ("-e" not in flags):
        raise Unsupported("grep reads one pattern and a pipe")
    pattern = re.compile("|".join(_regex(each, flags) for each in patterns), re.I if "-i" in flags else 0)
    given = _input_lines(shell)
    hits = [place for place, line in enumerate(given) if bool(pattern.search(line)) != ("-v" in flags)]
    hits = hits[: int(flags.get("-m", len(hits)))]
    before, after = int(flags.get("-B", 0)), int(flags.get("-A", 0))
    shown = sorted(
        {near for hit in hits for near in range(max(0, hit - before), min(len(given), hit + after + 1))}
    )
    found = [given[place] for place in shown]
    if "-o" in flags:
        found = [match[0] for line in found for match in pattern.finditer(line)]
    output = "" if "-q" in flags else lines(str(len(hits))) if "-c" in flags else lines(*found)
    if not hits:
        raise Exit(1, stdout=output)
    return output


def _regex(pattern: str, flags: dict[str, str]) -> str:
    if "-F" in flags:
        return re.escape(pattern)
    if "-E" in flags:
        return pattern
    # In a basic expression these are literal unless escaped: the reverse of Python's rule.
    return re.sub(r"(\\?)([|(){}+?])", lambda match: match[2] if match[1] else "\\" + match[2], pattern)


def _input_lines(shell: Shell) -> list[str]:
    return shell.stdin.decode(errors="replace").removesuffix("\n").split("\n") if shell.stdin else []


def _line_count(args: list[str]) -> int:
    return int("".join(args).removeprefix("-").removeprefix("n") or 10)


def head(shell: Shell, args: list[str]) -> str:
    return lines(*_input_lines(shell)[: _line_count(args)])


def tail(shell: Shell, args: list[str]) -> str:
    return lines(*_input_lines(shell)[-_line_count(args) :])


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


def _file(shell: Shell, program: str, path: str) -> File:
    if file := shell.phone.storage.file(path):
        return file
    raise Exit(1, f"{program}: {path}: No such file or directory")


def cat(shell: Shell, args: list[str]) -> bytes:
    if args == ["/proc/uptime"]:
        return f"{shell.phone.clock.now() - shell.phone.booted_at:.2f} 0.00\n".encode()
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
    return lines(*rows)


def stat(shell: Shell, args: list[str]) -> str:
    flags, paths = options(args, "c:")
    if "-c" not in flags:
        raise Unsupported("stat needs -c")
    rows = []
    for path in paths:
        file = _file(shell, "stat", path)
        rows.append(
            flags["-c"]
            .replace("%s", str(len(file.data)))
            .replace("%Y", str(int(file.modified)))
            .replace("%n", path)
        )
    return lines(*rows)


PROGRAMS = {
    program.__name__: program
    for program in (echo, true, grep, head, tail, base64, date, cat, md5sum, ls, stat)
}
