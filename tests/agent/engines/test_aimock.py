"""The adapters against a server that we did not write."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from agent.messages import ToolResult
from tests.support.routing import WEATHER

LLMOCK = Path(__file__).parents[2] / "peers/node_modules/.bin/llmock"
CALLS = [{"name": "get_weather", "arguments": json.dumps({"city": city})} for city in ("Lima", "São Paulo")]
FIXTURES = [
    {"match": {"userMessage": "Weather", "hasToolResult": True}, "response": {"content": "Sunny in both ☀️"}},
    {"match": {"userMessage": "Weather"}, "response": {"toolCalls": CALLS}},
]


@pytest.fixture(scope="module")
def aimock(tmp_path_factory):
    if not (LLMOCK.exists() and shutil.which("node")):
        pytest.skip("run: npm install --prefix tests/peers --no-package-lock")
    fixtures = tmp_path_factory.mktemp("aimock") / "fixtures.json"
    fixtures.write_text(json.dumps({"fixtures": FIXTURES}))
    command = ["node", LLMOCK, "--port", "0", "--chunk-size", "5", "--fixtures", fixtures]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in process.stdout)
            yield next(filter(None, addresses))[0]
        finally:
            process.kill()


@pytest.mark.parametrize("provider", ["anthropic", "openai", "groq", "ollama"])
@pytest.mark.parametrize("streamed", [False, True])
async def test_a_turn_with_parallel_calls(bench, aimock, provider, streamed):
    bench.config.update({f"engines.{provider}": {"base_url": f"{aimock}/v1", "api_key": "any"}})
    bench.use(f"{provider}:model")
    heard = []
    options = {"tools": [WEATHER], "on_text": heard.append if streamed else None}

    asked = (await bench.ask("Weather?", **options)).message
    results = [ToolResult(call.id, call.name, "sunny") for call in asked.calls]
    answer = await bench.ask("Weather?", asked, *results, **options)

    assert [json.loads(call.arguments)["city"] for call in asked.calls] == ["Lima", "São Paulo"]
    assert (answer.message.text, answer.notes) == ("Sunny in both ☀️", ())
    assert "".join(heard) == (answer.message.text if streamed else "")
