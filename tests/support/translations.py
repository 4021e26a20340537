"""Finds the source's translatable sentences. Run it to bring the catalogues in line with them.

python -m tests.support.translations [NEW_LANGUAGE]
"""

import ast
import json
import re
import sys
from pathlib import Path

import polib

from agent.language import LANGUAGES, LOCALES, Text

ROOT = Path(__file__).parents[2]


def texts_in_source():
    found = set()
    for path in [*ROOT.glob("agent/**/*.py"), *ROOT.glob("gateway/**/*.py")]:
        source = path.read_text(encoding="utf-8")
        if "agent.language" in source and path != LOCALES.with_name("language.py"):
            found.update(filter(None, map(_text_of, ast.walk(ast.parse(source)))))
    for path in ROOT.glob("gateway/web/static/**/*.js"):
        found.update(_texts_in_script(path))
    return found


def _texts_in_script(path):
    for literal in re.findall(
        r'(?<![\w.$])(?<!function )t\(\s*("(?:[^"\\]|\\.)*"(?=\s*[,)]))?', path.read_text("utf-8")
    ):
        if not literal:
            raise ValueError(f"{path}: t() needs one double-quoted literal")
        yield Text(json.loads(literal))


def _text_of(node):
    """An argument that is not a literal raises ValueError, since no catalogue could hold it."""
    match node:
        case ast.Call(func=ast.Name("translate"), args=[_, english]):
            return Text(ast.literal_eval(english))
        case ast.Call(func=ast.Name("Sentence"), args=[ast.Constant() | ast.JoinedStr() as english]):
            return Text(ast.literal_eval(english))
        case ast.Call(func=ast.Name("Text"), args=arguments):
            return Text(*map(ast.literal_eval, arguments))
    return None


def read(language):
    path = LOCALES / f"{language}.po"
    entries = polib.pofile(str(path)) if path.exists() else []
    return {Text(entry.msgid, entry.msgctxt): entry.msgstr for entry in entries if not entry.fuzzy}


def write(language, translations):
    catalogue = polib.POFile(wrapwidth=0)
    catalogue.metadata = {"Language": language, "Content-Type": "text/plain; charset=UTF-8"}
    for text in sorted(translations, key=lambda text: (text.context or "", text.english)):
        catalogue.append(polib.POEntry(msgid=text.english, msgctxt=text.context, msgstr=translations[text]))
    catalogue.save(str(LOCALES / f"{language}.po"))


if __name__ == "__main__":
    texts = texts_in_source()
    for language in (*LANGUAGES[1:], *sys.argv[1:]):
        known = read(language)
        write(language, {text: known.get(text, "") for text in texts})
        for text in texts:
            if not known.get(text):
                print(f"{language}.po needs a translation of {text.english!r}")
