"""What a shell command is given, and how it fails."""

import getopt
from dataclasses import dataclass

from gateway.simulator.faults import Unsupported
from gateway.simulator.phone import U2Process, VirtualPhone


class Exit(Exception):
    """A failure that a real phone would have too."""

    def __init__(self, status: int, stderr: str = "", stdout: str = "") -> None:
        self.status = status
        self.stderr = stderr and stderr + "\n"
        self.stdout = stdout


@dataclass
class Shell:
    phone: VirtualPhone
    line: str
    stdin: bytes = b""
    server: U2Process | None = None
    """A server that this shell started, and whose stream therefore stays open."""
    killed: bool = False


def options(args: list[str], letters: str) -> tuple[dict[str, str], list[str]]:
    try:
        found, rest = getopt.gnu_getopt(args, letters)
    except getopt.GetoptError as error:
        raise Unsupported(str(error)) from None
    return dict(found), rest


def lines(*parts: str) -> str:
    return "".join(f"{part}\n" for part in parts)
