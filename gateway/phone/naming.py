"""Which phone an order is for."""

from collections.abc import Collection

from agent.errors import DeskhandError


def phone_named(phones: Collection[str], name: str | None) -> str:
    """With only one phone, it need not be named."""
    if not phones:
        raise DeskhandError(
            "No phone is set. The owner can run: deskhand config set phones.main.serial SERIAL"
        )
    if not name and len(phones) == 1:
        return next(iter(phones))
    if name is None or name not in phones:
        raise DeskhandError(f"Give phone as one of: {', '.join(phones)}")
    return name
