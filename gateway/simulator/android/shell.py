"""Runs a command line on the phone."""

import re
from collections.abc import Callable

from gateway.simulator.android import activities, dumpsys, media_store, processes, system_commands, toybox
from gateway.simulator.android.program import Exit, Shell
from gateway.simulator.android.syntax import ShellCommand, expand, parse
from gateway.simulator.faults import Unsupported

PROGRAMS: dict[str, Callable[[Shell, list[str]], str | bytes]] = {
    "am": activities.am,
    "monkey": activities.monkey,
    "content": media_store.content,
    "dumpsys": dumpsys.dumpsys,
    **processes.PROGRAMS,
    **system_commands.PROGRAMS,
    **toybox.PROGRAMS,
}
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


def run(shell: Shell) -> bytes:
    """Everything printed, errors included, as adb's plain shell service gives it."""
    try:
        commands = parse(shell.line)
    except Unsupported as error:
        return _report_unsupported(shell, error)
    output, piped, status, skipping = b"", b"", 0, False
    for command, following in zip(commands, [*commands[1:], ShellCommand(";")], strict=False):
        if command.joint != "|":
            skipping = (command.joint == "&&" and status != 0) or (command.joint == "||" and status == 0)
        if skipping:
            continue
        shell.stdin = piped
        status, stdout, stderr = _execute(shell, command, status)
        piped = stdout if following.joint == "|" else b""
        output += stderr if following.joint == "|" else stdout + stderr
        if shell.server or shell.killed:
            break
    return output


def _execute(shell: Shell, command: ShellCommand, last_status: int) -> tuple[int, bytes, bytes]:
    status, stdout, stderr = 0, b"", b""
    try:
        printed = _call(shell, [expand(word, last_status) for word in command.words])
        stdout = printed if isinstance(printed, bytes) else printed.encode(errors="replace")
    except Exit as failure:
        status, stdout, stderr = (
            failure.status,
            failure.stdout.encode(errors="replace"),
            failure.stderr.encode(),
        )
    except (Unsupported, ValueError, re.error) as error:
        status, stderr = 127, _report_unsupported(shell, error)
    if "2>&1" in command.redirects:
        stdout, stderr = stdout + stderr, b""
    if "2>/dev/null" in command.redirects:
        stderr = b""
    if {">/dev/null", "1>/dev/null"} & set(command.redirects):
        stdout = b""
    return status, stdout, stderr


def _call(shell: Shell, words: list[str]) -> str | bytes:
    while words and (ASSIGNMENT.match(words[0]) or words[0] in ("toybox", "exec")):
        words = words[1:]
    if not words:
        return ""
    if words[0] not in PROGRAMS:
        raise Unsupported(f"{words[0]}: inaccessible or not found")
    return PROGRAMS[words[0]](shell, words[1:])


def _report_unsupported(shell: Shell, error: Exception) -> bytes:
    shell.phone.errors.append(f"{error} (in: {shell.line})")
    return f"/system/bin/sh: {error}\n".encode()
