"""Sentences that code, not a model, writes for people."""

from dataclasses import dataclass
from typing import Literal

Language = Literal["en", "es", "pt"]


@dataclass(frozen=True)
class Phrase:
    """One sentence in every language, so that none can be forgotten."""

    en: str
    es: str
    pt: str

    def __call__(self, language: Language, /, **values: object) -> str:
        template: str = getattr(self, language)
        return template.format(**values)
