from dataclasses import asdict
from string import Formatter

import pytest

from agent.language import LANGUAGES, Sentence, Text, in_language, translate
from agent.system.errors import DeskhandError
from gateway.doctor.findings import Finding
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


def test_an_error_is_english_for_a_model_and_translated_for_the_owner():
    choice = Sentence("Choose from: {names}", names="{a}")
    error = DeskhandError(Sentence("There is no service {name!r}. {choice}", name="b", choice=choice))
    assert str(error) == "There is no service 'b'. Choose from: {a}"
    assert in_language("es", error) == "No existe el servicio 'b'. Elige entre: {a}"
    assert in_language("es", DeskhandError("Plain {text}")) == "Plain {text}"
    assert asdict(Finding("check", "ok", choice))["detail"] == "Choose from: {a}"
