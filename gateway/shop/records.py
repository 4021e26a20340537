"""What the shop hands to its callers."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Literal

MIGRATIONS = Path(__file__).with_name("migrations")

Kind = Literal["prices", "document", "photo"]
Reason = Literal[
    "empty", "zero", "not_amount", "ambiguous", "currency", "repeated", "split", "sale", "no_name", "hidden"
]

DOUBTS: tuple[Reason, ...] = ("not_amount", "ambiguous", "currency", "repeated", "split", "sale")
"""The reasons that mean "could not be read", as opposed to "the list gives none"."""


@dataclass(frozen=True)
class Sale:
    price: Decimal
    first_day: date
    last_day: date


@dataclass(frozen=True)
class Item:
    name: str
    """It includes the variant, and anything else that separates items with the same name."""
    price: Decimal | None
    section: str = ""
    description: str = ""
    mark: str = ""
    """The currency as the list writes it."""
    is_available: bool = True
    sale: Sale | None = None
    """A price with dates. In a catalog, `price` is already the one that holds today."""
    reason: Reason | None = None
    """Why there is no price."""
    where: str = ""
    """The row's number, after its sheet's name."""
    identity: str = ""
    """A hash of the row without its price. With it, an item keeps its id when its name gets longer."""
    id: str = ""
    """Set when the item is published."""


@dataclass(frozen=True)
class Choice:
    value: str
    label: str


@dataclass(frozen=True)
class PreviewQuestion:
    key: str
    text: str
    """It quotes cells of columns that may stay unchosen, so it is for the owner and never for a model."""
    choices: tuple[Choice, ...]
    safe_choice: int | None = None
    """The choice that leaves the doubtful rows without a price. None if a column is in doubt."""


@dataclass(frozen=True)
class Columns:
    """How one table was read, by its headers."""

    name: tuple[str, ...]
    price: tuple[str, ...]
    details: tuple[str, ...]
    private: tuple[str, ...]


@dataclass(frozen=True)
class Reading:
    items: tuple[Item, ...] = ()
    left_out: tuple[Item, ...] = ()
    columns: tuple[Columns, ...] = ()
    skipped_sheets: tuple[str, ...] = ()
    layouts: tuple[str, ...] = ()
    question: PreviewQuestion | None = None
    """The next question for the owner. There are no items while a column is unclear."""


@dataclass(frozen=True)
class Passage:
    document: str
    page: int | None
    text: str


@dataclass(frozen=True)
class Content:
    """All that is kept of a publication, apart from a file to hand out."""

    name: str
    kind: Kind
    reading: Reading = Reading()
    passages: tuple[Passage, ...] = ()
    media_type: str = ""
    """Set if the file is kept to hand out."""
    link: str = ""
    """It may be a secret: show the name instead."""
    answers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Preview:
    id: str
    """It changes after each answer, so a tap on Publish applies only to what was shown."""
    content: Content
    replaces: bool

    @property
    def question(self) -> PreviewQuestion | None:
        return self.content.reading.question


@dataclass(frozen=True)
class Publication:
    name: str
    kind: Kind
    count: int
    """The number of items or passages."""
    is_linked: bool
    read_at: float
    failure: str | None
    """Why the last refresh failed."""


@dataclass(frozen=True)
class PublishedFile:
    name: str
    media_type: str
    data: bytes
