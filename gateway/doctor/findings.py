from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "skip", "warn", "fail"]
    detail: str
    remedy: str = ""
    phone: str | None = None
