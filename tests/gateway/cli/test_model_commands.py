import asyncio
import json
import time

import pytest
from click.testing import CliRunner

from agent.spend.ledger import utc
from agent.system.errors import DeskhandError
from gateway.cli.main import deskhand
from tests.support.routing import KEY, ROUTINE, bench  # noqa: F401

# ruff: noqa: F811


async def run(line, **options):
    result = await asyncio.to_thread(CliRunner().invoke, deskhand, line, catch_exceptions=False, **options)
    assert result.exit_code == 0, result.output
    return result.output.strip()


async def test_status_and_test_check_each_provider_without_a_paid_call(bench):
    servers = [await bench.serve(name) for name in ("ollama", "openrouter", "groq")]
    bench.config.update({"engines.groq.api_key": None})
    bench.use("ollama:absent", "groq:m", "openrouter:a/b")

    status = await run("model status")

    assert "order:    groq:m → openrouter:a/b\nactive:   openrouter:a/b" in status
    assert "✗ ollama:absent   down  ollama has no model" in status and "No key for groq" in status
    assert "✓ openrouter:a/b  up    key:config" in status and KEY not in status
    assert await run("model test") == "openrouter:a/b"
    await run("model disable")
    with pytest.raises(DeskhandError, match="ollama pull absent"):
        await run("model test")
    assert not any(server.bodies for server in servers)


async def test_the_chain_is_built_from_providers_and_models(bench):
    await run("model set claude-sonnet-5-6")
    await run("model order ollama openrouter groq")
    await run("model set openrouter openrouter/mistralai/mistral-large")
    await run("model order groq openrouter gpt-6-luna@low")
    await run("model disable")
    await run("model enable")

    settings = bench.config().super_agent
    assert settings.model == "anthropic:claude-sonnet-5-6" and settings.model_fallback.enabled
    assert settings.model_fallback.models == (
        "groq:openai/gpt-oss-120b",
        "openrouter:mistralai/mistral-large",
        "openai:gpt-6-luna@low",
    )


async def test_a_key_is_saved_privately(home):
    assert KEY not in await run(f"model key groq {KEY}") + await run("model key openai", input="1234\r\n")
    assert json.loads(home.config.read_text())["engines"] == {
        "groq": {"api_key": KEY},
        "openai": {"api_key": "1234"},
    }
    assert home.config.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("model status", "No model is set"),
        (f"model key {KEY}", "Unknown provider: use one of"),
        ("model order gemini", "gemini:MODEL"),
        ("model order gorq", "provider:model"),
        ("model set gorq m", "Unknown provider 'gorq'"),
        ("config set super_agent.model llama3", "super_agent.model must be provider:model"),
        ("config set engines.ollama.base_url localhost:11434", "base_url must be an address"),
    ],
)
async def test_a_mistake_changes_nothing(home, line, complaint):
    with pytest.raises(DeskhandError, match=complaint):
        await run(line)
    assert not home.config.exists()


async def test_usage_shows_a_day_from_an_hour_on(bench):
    bench.use("mock")
    await bench.ask()
    bench.clock.time += 3600
    await bench.ask(origin=ROUTINE)
    day = utc(bench.clock.now()).date()

    whole, late = await run(f"usage --date {day}"), await run(f"usage --date {day} --since 13")

    assert "  mock:mock: 2 calls" in whole and "  cli: 1 call" in whole and "  assistant: 2 calls" in whole
    assert "  routine: 1 call" in late and "cli" not in late
    assert "No calls." in await run("usage --date 2020-01-01")


async def test_resume_lifts_the_pause_that_breaker_shows(bench):
    bench.use("mock", spend_breaker={"calls_per_hour": 1})
    bench.clock.time = time.time() - 5
    await asyncio.gather(bench.ask(origin=ROUTINE), bench.ask(origin=ROUTINE), return_exceptions=True)

    shown = await run("usage breaker")
    assert "last hour: 1 of 1" in shown and "paused until" in shown
    await run("usage resume")

    assert "Nothing is paused." in await run("usage breaker")
    assert (await bench.ask(origin=ROUTINE)).message.text
