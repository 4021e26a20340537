import pytest

from agent.config.model_id import ModelId, parse_model_id
from agent.engine import EngineError


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("ollama:llama3.2:3b", ("ollama", "llama3.2:3b")),
        ("openrouter:meta-llama/llama-3.3:free", ("openrouter", "meta-llama/llama-3.3:free")),
        (" claude-sonnet-5-6 ", ("anthropic", "claude-sonnet-5-6")),
        ("gpt-6-luna@High", ("openai", "gpt-6-luna", "high")),
        ("o1-pro", ("openai", "o1-pro")),
        ("o3", ("openai", "o3")),
        ("o4-mini", ("openai", "o4-mini")),
        ("gemini-3-pro", ("gemini", "gemini-3-pro")),
        ("mock", ("mock", "mock")),
        ("edge:@cf/meta/llama", ("edge", "@cf/meta/llama")),
        ("vertex:claude@20251001", ("vertex", "claude@20251001")),
    ],
)
def test_the_grammar(text, parts):
    assert parse_model_id(text) == ModelId(*parts)


@pytest.mark.parametrize("text", ["", "llama3.2", "llama3.2:3b", "openai:", ":x", "gpt-6@hihg", "a:b\nc"])
def test_what_cannot_be_placed_is_refused_in_one_line(text):
    with pytest.raises(EngineError, match=r"\A[^\n]*(provider:model|effort)[^\n]*\Z"):
        parse_model_id(text)
