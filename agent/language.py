"""Translating the sentences that code, not a model, writes for people.

The code holds the English. Every other language is one gettext file in locales/, named by its code.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, runtime_checkable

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


class Sentence(str):
    """English that can still be translated, for code that does not know who will read it.

    Models and logs get the English of an error. Whatever shows it to the owner calls `in_language`.
    """

    _text: Text
    _values: dict[str, object]

    def __new__(cls, english: str | Text, /, **values: object) -> "Sentence":
        text = english if isinstance(english, Text) else Text(english)
        sentence = super().__new__(cls, text.english.format(**values))
        sentence._text, sentence._values = text, values
        return sentence

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        """A copy is plain text. Made the usual way, it would take its values' braces for placeholders."""
        return str, (str(self),)

    def said(self, language: Language) -> str:
        values = self._values.items()
        said = {name: each.said(language) for name, each in values if isinstance(each, Sentence)}
        return self._text(language, **self._values | said)


@runtime_checkable
class _Translatable(Protocol):
    def said(self, language: Language) -> str: ...


def in_language(language: Language, message: str | Exception) -> str:
    """The translation of a Sentence, or of an error that was raised with one. Other text stays as it is."""
    for each in (message, *(message.args[:1] if isinstance(message, Exception) else ())):
        if isinstance(each, _Translatable):
            return each.said(language)
    return str(message)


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
