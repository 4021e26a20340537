"""What a figure is."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum


class FigureKind(StrEnum):
    MONEY = "money"
    PERCENT = "percent"
    TIME = "time"
    DATE = "date"
    PHONE = "phone"
    """Any long row of digits, so an account number too."""
    LINK = "link"
    EMAIL = "email"
    HANDLE = "handle"
    CODE = "code"
    """Letters with digits, such as SAVE20, or digits that are no number, such as 4.5.0."""
    QUANTITY = "quantity"
    NUMBER = "number"


ADDRESS_KINDS = (FigureKind.LINK, FigureKind.EMAIL, FigureKind.HANDLE)

Value = Decimal | int | str | tuple[int, int]


@dataclass(frozen=True)
class Figure:
    kind: FigureKind
    values: frozenset[Value]
    """Every way to read it. "At 6" is 360 or 1080 minutes into the day, and 3/4 is either (month, day)."""
    start: int
    end: int
    units: frozenset[str] = frozenset()
    """The currencies that money may be in, a quantity's unit, a date's year, or whether a time is a
    "start" or an "end". Empty if the text does not say."""
    number: Decimal | None = None
    """The number as written, if it may be a plain number: "at 12" can begin an address."""

    def agrees_with(self, other: "Figure") -> bool:
        same_unit = not self.units or not other.units or self.units & other.units
        return self.kind is other.kind and bool(self.values & other.values) and bool(same_unit)


@dataclass(frozen=True)
class Scanned:
    text: str
    """In small letters, with no accents or addresses, and with numbers in digits. Figures point into it."""
    figures: tuple[Figure, ...]

    def before(self, figure: Figure) -> str:
        return self.text[max(figure.start - 48, 0) : figure.start]

    def after(self, figure: Figure) -> str:
        return self.text[figure.end : figure.end + 48]
