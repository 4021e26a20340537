"""The prompts and skills that ship with Deskhand."""

from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries them inside the package; a checkout keeps them at its top.
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent

SKILLS = _ROOT / "skills"


@cache
def prompt(name: str) -> str:
    """The text of prompts/NAME.md."""
    return (_ROOT / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()
