"""Translating the sentences that code, not a model, writes for people.

The code holds the English. Every other language is one gettext file in locales/, named by its code.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

LOCALES = Path(__file__).with_name("locales")
LANGUAGES = ("en", *sorted(path.stem for path in LOCALES.glob("*.po")))

if TYPE_CHECKING:
    Language = str
else:
    # So that the settings accept exactly the languages that have a file.
    Language = Literal[LANGUAGES]


@dataclass(frozen=True)
class Text:
    """A sentence that is translated later, such as one in a table. Call it with the language."""

    english: str
    context: str | None = None
    """Tells apart two sentences with the same English."""

    def __call__(self, language: Language, /, **values: object) -> str:
        return (_catalogue(language).get(self) or self.english).format(**values)


def translate(language: Language, english: str, /, **values: object) -> str:
    return Text(english)(language, **values)


def sentences(language: Language) -> dict[str, str]:
    """The translations by their English, for a page that translates in the browser."""
    return {text.english: words for text, words in _catalogue(language).items() if text.context is None}


@cache
def _catalogue(language: Language) -> dict[Text, str]:
    if language == "en":
        return {}
    import polib

    entries = polib.pofile(str(LOCALES / f"{language}.po")).translated_entries()
    return {Text(entry.msgid, entry.msgctxt): entry.msgstr for entry in entries}
