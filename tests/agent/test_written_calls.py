import pytest

from agent.engines.scripted import call
from agent.tool import tools_of
from agent.turn import Ending
from agent.written_calls import has_written_call
from tests.support.core import Core

WRITTEN = '{"name": "read_file", "arguments": {"path": "a"}}'


@pytest.fixture
def core(home, database, probes):
    core = Core(home, database)
    core.catalog |= tools_of(probes)
    return core


@pytest.mark.parametrize(
    "text",
    [
        WRITTEN,
        f"I will read it.\n```json\n{WRITTEN}\n```",
        '{"type": "function", "name": "whatsapp_send", "parameters": {"to": "Ana"}}',
        '{"arguments": {"path": "a"}, "name": "read_file"}',
        '{"tool_calls": [{"function": {"name": "read_file", "arguments": "{}"}}]}',
        '{"read_file": {"path": "a"}}',
        f"<tool_call>\n{WRITTEN}\n</tool_call>",
        "<function=read_file><parameter=path>a</parameter></function>",
        '[TOOL_CALLS]read_file[ARGS]{"path": "a"}',
        '[read_file(path="a")]',
        'read_file {"path": "a"}',
    ],
)
def test_the_forms_that_models_write(text):
    assert has_written_call(text, ["read_file"])


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "Ana", "age": 3}',
        "I used read_file (twice) and it worked.",
        "Qwen puts calls in `<tool_call>` tags.",
        '{"name": "read_file", "description": "Reads.", "parameters": {}}',
        "def read_file(path='a'):\n    pass",
    ],
)
def test_ordinary_answers(text):
    assert not has_written_call(text, ["read_file"])


async def test_the_model_is_told_to_make_a_real_call(core):
    outcome = await core.run([WRITTEN, call("read_file", path="b"), "It says b."])
    assert "make a real tool call" in core.engine.requests[1].messages[-1].text
    assert (outcome.text, [each.args for each in outcome.trace]) == ("It says b.", [{"path": "b"}])


async def test_it_is_told_once_and_the_call_is_neither_run_nor_the_answer(core):
    outcome = await core.run(lambda request: WRITTEN)
    assert (outcome.text, outcome.ending, outcome.trace, outcome.steps) == ("", Ending.EMPTY, [], 2)
    assert "not run" in outcome.notes[0]


async def test_an_answer_may_show_a_call(core):
    shown = f"A call looks like this: {WRITTEN}"
    assert (await core.run(lambda request: shown)).text == shown
