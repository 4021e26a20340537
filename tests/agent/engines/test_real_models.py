"""The adapters against real servers. docs/architecture.md says how to run these."""

import json
import os

import pytest

from agent.engine import EngineError, Failure
from agent.messages import AssistantMessage, ToolCall, ToolResult
from tests.support.routing import WEATHER

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(900)]

QUESTION = "Use the get_weather function to find the weather in Paris."


@pytest.fixture(params=["llama", "anthropic", "openai", "ollama"])
def provider(request, bench):
    """llama.cpp serves Chat Completions, Messages and Responses."""
    name = request.param
    variable = "DESKHAND_TEST_OLLAMA_URL" if name == "ollama" else "DESKHAND_TEST_LLAMA_URL"
    if variable not in os.environ:
        pytest.skip(f"set {variable} to a running server")
    bench.config.update({f"engines.{name}": {"base_url": os.environ[variable], "api_key": "any"}})
    bench.use(f"{name}:{os.environ.get('DESKHAND_TEST_MODEL', 'smol')}")
    return name


@pytest.mark.parametrize("streamed", [False, True])
async def test_a_call_and_its_result(bench, provider, streamed):
    heard = []
    options = {"tools": [WEATHER], "temperature": 0, "max_tokens": 60, "system": ""}
    options["on_text"] = heard.append if streamed else None

    first = await bench.ask(QUESTION, **options)
    [call] = first.message.calls
    heard.clear()
    second = await bench.ask(QUESTION, first.message, ToolResult(call.id, call.name, "Sunny"), **options)

    assert call.name == "get_weather" and "Paris" in json.loads(call.arguments)["city"]
    assert second.message.text.strip() and second.usage.input_tokens > first.usage.input_tokens > 0
    assert "".join(heard) == (second.message.text if streamed else "")


async def test_another_models_broken_call_and_a_closing_step(bench, provider):
    call = ToolCall("functions.get_weather:0", "get_weather", "{broken")
    history = [QUESTION, AssistantMessage(calls=(call,)), ToolResult(call.id, call.name, "Not JSON", True)]
    completion = await bench.ask(*history, "Sum up.", tools=[WEATHER], may_call_tools=False, max_tokens=16)
    assert completion.message.text and not completion.message.calls


async def test_a_prompt_that_does_not_fit_is_an_overflow(bench, provider):
    with pytest.raises(EngineError) as raised:
        await bench.ask("one two three " * 20_000)
    assert raised.value.failure is Failure.OVERFLOW


async def test_a_cut_off_answer(bench, provider):
    completion = await bench.ask("Count from one to fifty in words.", max_tokens=16, temperature=0)
    assert completion.usage.output_tokens == 16
    # llama.cpp's Responses route reports every answer as completed.
    assert completion.stop == "cut_off" or provider == "openai"


@pytest.mark.parametrize("provider", ["ollama"], indirect=True)
async def test_a_model_that_is_not_pulled_is_passed_over(bench, provider):
    bench.use("ollama:not-pulled", bench.config().super_agent.model)
    assert "ollama pull not-pulled" in (await bench.ask(max_tokens=2)).notes[0]
