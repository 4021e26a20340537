"""Which files hold credentials, or decide what Deskhand may do."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

from agent.system.home import Home

_NAMES = (
    ".env", ".env.*", "*.env", ".envrc", "mcps.json", ".mcp.json", "auth.json", "credentials",
    "credentials.*", ".credentials.json", ".git-credentials", ".netrc", ".npmrc", ".pypirc", ".pgpass",
    "adbkey", "*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "id_rsa*", "id_dsa*",
    "id_ecdsa*", "id_ed25519*",
)  # fmt: skip
_FOLDERS = {".ssh", ".aws", ".gnupg", ".kube", ".docker"}
AGENTS_FILE = "agents.yaml"
FUNCTIONS_FILE = "deskhand_functions.py"
"""Code that loads these files must use these constants, so that the gate guards the same names."""
_SHELL_WORD = re.compile(r"[^\s;|&<>()=`,]+")
_SHELL_QUOTES = re.compile(r"""['"\\]""")


def is_credential(path: Path, home: Home) -> bool:
    """Takes a resolved path. The whole home counts as secret, except the folders that tools work in."""
    name = path.name.lower()
    if any(fnmatchcase(name, pattern) for pattern in _NAMES) or _FOLDERS.intersection(path.parts):
        return True
    # A process's environment holds its keys.
    if name == "environ" and path.is_relative_to("/proc"):
        return True
    # git runs what its hooks and configuration name, and a remote's address can hold a token.
    if any(map(path.match, (".git/config", ".git/hooks/*"))):
        return True
    open_folders = (home.workspace, home.media, home.results, home.skills)
    return path.is_relative_to(home.root) and not any(map(path.is_relative_to, open_folders))


def defines_agents(path: Path) -> bool:
    """Whether this file sets an agent's tools, or holds code that runs without approval."""
    return path.name.lower() in (AGENTS_FILE, FUNCTIONS_FILE)


def names_credential(command: str, directory: Path, home: Home) -> bool:
    """Whether a shell command spells out such a file.

    This can only add a question. A command can build a name at run time, so none is safe by its spelling.
    """
    for variable, value in {"DESKHAND_HOME": home.root, "HOME": Path.home()}.items():
        command = command.replace(f"${{{variable}}}", str(value)).replace(f"${variable}", str(value))
    words = set(_SHELL_WORD.findall(_SHELL_QUOTES.sub("", command.replace("\0", ""))))
    for word in words:
        path = directory / re.sub(r"^~(?=/|$)", lambda _: str(Path.home()), word)
        try:
            by_name = defines_agents(path) or any(fnmatchcase(path.name, name) for name in _NAMES)
            if by_name or is_credential(path.resolve(), home):
                return True
        except (OSError, RuntimeError):
            continue  # Too long for a path, or a loop of links: it names no file.
    return False
