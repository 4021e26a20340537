from string import Formatter

import pytest

from agent.language import LANGUAGES, Text, translate
from tests.support import translations


@pytest.fixture(scope="module")
def texts():
    return translations.texts_in_source()


def placeholders(sentence):
    return {(name, spec) for _, name, spec, _ in Formatter().parse(sentence) if name is not None}


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_a_catalogue_translates_every_sentence_and_no_other(language, texts):
    translated = {text for text, translation in translations.read(language).items() if translation}
    assert translated ^ texts == set(), "Run `make translations`, and fill in the empty entries"


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_a_translation_has_the_placeholders_of_its_english(language):
    pairs = [(text.english, each) for text, each in translations.read(language).items() if each]
    assert [pair for pair in pairs if placeholders(pair[0]) != placeholders(pair[1])] == []


def test_a_sentence_comes_in_the_language_asked_for_or_else_in_english():
    assert [Text("Stopped.")(each) for each in ("en", "es", "pt")] == ["Stopped.", "Detenido.", "Parei."]
    assert translate("es", "Not in any catalogue: {count}", count=2) == "Not in any catalogue: 2"
