"""Starting, listing and killing processes, mainly the uiautomator2 server."""

import re
from dataclasses import dataclass

from gateway.simulator.android.program import Exit, Shell, lines, options
from gateway.simulator.faults import Unsupported

JAR = "/data/local/tmp/u2.jar"
MAIN_CLASS = "com.wetest.uia2.Main"
OWN_SHELL = 31_000


@dataclass(frozen=True)
class Process:
    pid: int
    user: str
    args: str

    @property
    def name(self) -> str:
        return self.args.split()[0]


def _running(shell: Shell) -> list[Process]:
    phone = shell.phone
    running = [Process(4200 + place, "u0_a290", package) for place, package in enumerate(phone.apps)]
    if phone.u2:
        running.append(Process(phone.u2.pid, "shell", f"app_process / {MAIN_CLASS} -p {phone.u2.port}"))
    if re.search(r"[;|&]", shell.line):
        # sh stays to run a compound line, so `pkill -f` can match and kill its own caller.
        running.append(Process(OWN_SHELL, "shell", f"sh -c {shell.line}"))
    return running


def app_process(shell: Shell, args: list[str]) -> str:
    flags, rest = options(args, "p:")
    if rest != ["/", MAIN_CLASS] or f"CLASSPATH={JAR}" not in shell.line:
        raise Unsupported("app_process runs only the uiautomator2 server")
    if not shell.phone.storage.file(JAR):
        raise Exit(134, "Aborted")
    if shell.phone.faults.server_crash:
        raise Exit(1, shell.phone.faults.server_crash)
    if shell.phone.u2:
        client = "android.accessibilityservice.IAccessibilityServiceClient$Stub$Proxy@5f1c2d3"
        raise Exit(1, f"java.lang.IllegalStateException: UiAutomationService {client}already registered!")
    shell.server = shell.phone.start_u2(int(flags.get("-p", 9008)))
    return lines(
        "INFO: [UiAutomator2Server] Starting Server", f"INFO: http server listening on *:{shell.server.port}"
    )


def ps(shell: Shell, args: list[str]) -> str:
    flags, _ = options(args, "Aefwo:")
    default = "USER,PID,PPID,VSZ,RSS,WCHAN,ADDR,S," + ("ARGS" if "-f" in flags else "NAME")
    columns = flags.get("-o", default).upper().split(",")
    rows = [" ".join(columns)]
    for process in _running(shell):
        values = {"USER": process.user, "PID": str(process.pid), "NAME": process.name, "S": "S"}
        values |= dict.fromkeys(("ARGS", "CMDLINE"), process.args)
        rows.append(" ".join(values.get(column, "0").rjust(5) for column in columns))
    return lines(*rows)


def pidof(shell: Shell, args: list[str]) -> str:
    if pids := [str(process.pid) for process in _running(shell) if process.name in args]:
        return lines(" ".join(pids))
    raise Exit(1)


def pkill(shell: Shell, args: list[str]) -> str:
    flags, (pattern,) = options(args, "f9")
    found = [
        each for each in _running(shell) if re.search(pattern, each.args if "-f" in flags else each.name)
    ]
    if not found:
        raise Exit(1)
    return kill(shell, [str(process.pid) for process in found])


def kill(shell: Shell, args: list[str]) -> str:
    for pid in (int(arg) for arg in args if not arg.startswith("-")):
        if shell.phone.u2 and pid == shell.phone.u2.pid:
            shell.phone.stop_u2()
        elif pid == OWN_SHELL:
            shell.killed = True
        else:
            known = any(process.pid == pid for process in _running(shell))
            raise Exit(1, f"kill: {pid}: {'Operation not permitted' if known else 'No such process'}")
    return ""


PROGRAMS = {program.__name__: program for program in (app_process, ps, pidof, pkill, kill)}
