"""Which phone an order is for."""

from collections.abc import Collection

from agent.system.errors import DeskhandError

NO_PHONE_SET = "No phone is set. Plug one in and run: deskhand phone add"


def phone_named(phones: Collection[str], name: str | None) -> str:
    """With only one phone, it need not be named."""
    if not phones:
        raise DeskhandError(NO_PHONE_SET)
    if not name and len(phones) == 1:
        return next(iter(phones))
    if name is None or name not in phones:
        raise DeskhandError(f"Give phone as one of: {', '.join(phones)}")
    return name
