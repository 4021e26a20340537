"""Text as the words that full-text search compares: without case or accents, in any script.

SQLite's own tokenizers either fold accents or find Chinese, never both, and none finds a two-character word.
"""

import re
import unicodedata

_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u0652]")
_STRUCK_LETTERS = str.maketrans("øłđı", "oldi")
_UNSPACED = "\u0e01-\u0eff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
# Python does not count the vowel signs of Indic scripts as word characters.
_INDIC = "\u0900-\u0963\u0966-\u0dff"
_WORD = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC}])+)")


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_STRUCK_LETTERS)


def indexed_words(text: str) -> str:
    """For a table with the `ascii` tokenizer. Scripts without spaces go in as overlapping pairs."""
    return " ".join(
        word or " ".join(run[at : at + 2] for at in range(len(run)))
        # findall would keep other threads waiting until its end.
        for run, word in map(re.Match.groups, _WORD.finditer(folded(text)))
    )


def query_terms(text: str) -> list[str]:
    """FTS5 phrases, each safe to put in a query as it is."""
    terms = []
    for run, word in _WORD.findall(folded(text)):
        if len(run) == 1:
            terms.append(f'"{run}"*')
        else:
            terms += [f'"{word}"'] if word else [f'"{run[at : at + 2]}"' for at in range(len(run) - 1)]
    return list(dict.fromkeys(terms))
