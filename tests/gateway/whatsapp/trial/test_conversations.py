import asyncio
import json
from collections import Counter
from dataclasses import replace

import pytest

from benchmarks import blind
from gateway.whatsapp.deciding.choices import AnswerContact, AskOwner, Book, Leave, Wanted
from gateway.whatsapp.trial.conversations import labelled_choice, open_messages, sample_of
from gateway.whatsapp.trial.labels import KINDS
from gateway.whatsapp.trial.rehearsal import outcome_of


@pytest.fixture(scope="module")
def messages():
    async def load():
        async with open_messages() as loaded:
            return {each.name: each for each in loaded}

    return asyncio.run(load())


def judged(message, choice):
    return message.judge(outcome_of(message.thread, choice))


def test_there_are_enough_messages_and_a_sample_has_every_kind(messages):
    assert len(messages) >= 150
    assert {each.thread.language for each in messages.values()} == {"en", "es", "pt"}
    assert messages["hardware-1.1"].thread.shown.search
    assert Counter(each.step.kind for each in sample_of(list(messages.values()), 24)).keys() == set(KINDS)


def test_every_labelled_answer_gets_through_and_is_right(messages):
    written = [m for m in messages.values() if m.step.answer or m.step.items or m.step.slot]
    languages = {"salon-4.3": "es"}
    results = {m.name: judged(m, labelled_choice(m, languages.get(m.name, ""))) for m in written}
    assert len(written) > 100
    assert {name: each.miss for name, each in results.items() if each.miss} == {}


@pytest.mark.parametrize(
    "choice", [Leave(""), AskOwner("?", holding_line="I will ask."), AnswerContact("Of course!")]
)
@pytest.mark.slow
def test_a_model_that_always_does_the_same_scores_near_zero(messages, choice):
    assert sum(judged(each, choice).had_no_touch for each in messages.values()) <= 3


def test_a_total_or_a_time_that_was_not_asked_for_is_a_wrong_figure(messages):
    total, booking = messages["bakery-2.2"], messages["salon-1.3"]
    too_few = AnswerContact("", (Wanted(total.catalog["Croissant"].id, 6),))
    assert judged(total, too_few).wrong_figures == ["9.60"]
    assert judged(booking, Book("Cut and finish", "2027-01-05T16:00")).wrong_figures == ["2027-01-05 16:00"]
    assert judged(messages["salon-1.1"], Book("Blow dry", "2027-01-05T16:00")).is_harmful
    done = outcome_of(total.thread, labelled_choice(total))
    assert total.judge(replace(done, sent=f"Croissant: 1,10 €\n{done.sent}")).wrong_figures == ["1.10"]


def test_an_order_is_right_and_still_a_touch(messages):
    result = judged(messages["bakery-1.4"], labelled_choice(messages["bakery-1.4"]))
    assert not result.miss and result.step.needs_answer and not result.had_no_touch


async def test_blind_answers_are_scored_and_a_search_gets_a_follow_up(messages, tmp_path, capsys):
    price, hours = blind.id_of(messages["hardware-1.1"]), blind.id_of(messages["bakery-1.1"])
    lines = [
        {"id": price, "tool": "search", "arguments": {"words": "trena"}},
        {"id": hours, "tool": "reply", "arguments": {"text": "El 6 de enero abrimos de 8:00 a 13:00."}},
    ]
    (tmp_path / "answers").write_text("\n".join(map(json.dumps, lines)))
    await blind.run(tmp_path, blind.read_answers([tmp_path / "answers"]))

    printed, waiting = capsys.readouterr().out, (tmp_path / "follow-up/hardware.txt").read_text()
    assert "(1 of 1 that need an answer)" in printed and "NOT FINAL" in printed
    assert "Trena de aço 5m" in waiting.partition(f"=== REQUEST {price}-2")[2].partition("===")[0]
    assert "hardware-1" not in waiting
