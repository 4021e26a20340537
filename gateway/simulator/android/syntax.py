"""Splits a command line as sh does, so that unquoted text fails as it would on a real phone."""

import re
from dataclasses import dataclass, field

from gateway.simulator.faults import Unsupported

TOKEN = re.compile(
    r"""(?P<space>[ \t]+|\#[^\n]*)
      | (?P<redirect>2>&1|[12]?>[ ]*/dev/null)
      | (?P<joint>&&|\|\||[;|\n])
      | (?P<word>(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s;|&<>()'"\\`])+)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
PIECE = re.compile(
    r"""'(?P<single>[^']*)'|"(?P<double>(?:[^"\\]|\\.)*)"|\\(?P<escaped>.)|(?P<bare>[^'"\\]+)""", re.DOTALL
)
EXPANSION = re.compile(r"""\\([$`"\\])|(\$\?)|(`|\$[\w({@*#!$-]\w*)""", re.ASCII)


@dataclass
class ShellCommand:
    joint: str
    """What joins it to the command before: `;`, `&&`, `||` or `|`."""
    words: list[str] = field(default_factory=list)
    redirects: list[str] = field(default_factory=list)


def parse(line: str) -> list[ShellCommand]:
    commands, position = [ShellCommand(";")], 0
    while position < len(line):
        token = TOKEN.match(line, position)
        if not token:
            raise Unsupported(f"syntax error: unexpected '{line[position]}'")
        position, current = token.end(), commands[-1]
        if token["word"]:
            current.words.append(token["word"])
        elif token["redirect"]:
            current.redirects.append(token["redirect"].replace(" ", ""))
        elif token["joint"] and current.words:
            commands.append(ShellCommand(token["joint"].replace("\n", ";")))
        elif token["joint"] not in (None, "\n"):
            raise Unsupported(f"syntax error: unexpected '{token['joint']}'")
    if not commands[-1].words and commands[-1].joint != ";":
        raise Unsupported("syntax error: unexpected EOF")
    return [command for command in commands if command.words]


def expand(word: str, status: int) -> str:
    """Remove a word's quotes and fill in `$?`. Any other expansion is taken for a quoting mistake."""

    def fill(match: re.Match[str]) -> str:
        if match[3]:
            raise Unsupported(f"unquoted expansion {match[3]}")
        return match[1] or str(status)

    return "".join(
        piece["single"] or piece["escaped"] or EXPANSION.sub(fill, piece["double"] or piece["bare"] or "")
        for piece in PIECE.finditer(word)
    )
