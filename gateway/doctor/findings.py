from dataclasses import dataclass, replace
from typing import Literal

from agent.language import Language, in_language

Status = Literal["ok", "skip", "warn", "fail"]


@dataclass(frozen=True)
class Finding:
    check: str
    status: Status
    detail: str
    remedy: str = ""
    phone: str | None = None
    public: str = ""
    """What a bug report says in place of the detail, which may hold a name, an address or a path."""

    def said(self, language: Language) -> "Finding":
        detail, remedy = (in_language(language, each) for each in (self.detail, self.remedy))
        return replace(self, detail=detail, remedy=remedy)


def public_finding(check: str, status: Status, detail: str, remedy: str = "") -> Finding:
    """Make a finding whose detail is safe for a bug report: only our own words, ids, versions and numbers."""
    return Finding(check, status, detail, remedy, public=detail)
