import asyncio

import pytest
from aiohttp import web

from agent.engine import EngineError, Failure
from tests.support.model_server import HttpError, ModelServer
from tests.support.routing import KEY

SPENT, PASSING = Failure.SPENT, Failure.RATE_LIMITED


def error(status, /, retry_after=None, listed=False, **fields):
    body = {"error": {"message": f"No: {KEY} and private words", **fields}}
    return HttpError(status, [body] if listed else body, retry_after and {"Retry-After": retry_after})


def gemini_quota(quota, listed):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "3s"}]
    return error(429, listed=listed, code=429, status="RESOURCE_EXHAUSTED", details=details)


CASES = [
    ("openrouter", error(403, code=403, message="Your input was flagged"), Failure.BAD_REQUEST),
    ("anthropic", error(429, details={"error_code": "enforced_spend_limit_reached"}), SPENT),
    ("anthropic", error(429, details={"error_code": "contract_spend_limit_reached"}), SPENT),
    ("anthropic", error(402, type="billing_error"), SPENT),
    ("anthropic", error(400, message="You have reached your specified API usage limits."), SPENT),
    ("anthropic", error(400, message="Your credit balance is too low."), SPENT),
    ("anthropic", error(429, "2", type="rate_limit_error"), PASSING),
    ("anthropic", error(429, details={"error_code": "ramp_limit_exceeded"}), PASSING),
    ("anthropic", error(529, type="overloaded_error"), Failure.UNAVAILABLE),
    ("anthropic", error(400, message="prompt is too long: 210000 tokens > 200000"), Failure.OVERFLOW),
    ("anthropic", error(404, type="not_found_error", message="model: m"), Failure.UNKNOWN_MODEL),
    ("openai", error(429, type="insufficient_quota"), SPENT),
    ("openai", error(429, code="credit_balance_exhausted"), SPENT),
    ("openai", error(429, code="project_spend_limit_exceeded"), SPENT),
    ("openai", error(429, code="organization_usage_limit_exceeded"), SPENT),
    ("openai", error(429, code="rate_limit_exceeded"), PASSING),
    ("openai", error(429, message="Request too large for m on tokens per min (TPM)"), Failure.OVERFLOW),
    ("openai", error(400, code="context_length_exceeded"), Failure.OVERFLOW),
    ("openai", error(404, code="model_not_found"), Failure.UNKNOWN_MODEL),
    ("openai", error(400, code="unsupported_value", param="reasoning.effort"), Failure.BAD_REQUEST),
    ("gemini", gemini_quota("GenerateRequestsPerDayPerProjectPerModel", listed=True), SPENT),
    ("gemini", gemini_quota("GenerateRequestsPerDayPerProjectPerModel", listed=False), SPENT),
    ("gemini", gemini_quota("GenerateRequestsPerMinutePerProjectPerModel", listed=True), PASSING),
    ("gemini", error(400, listed=True, details=[{"reason": "API_KEY_INVALID"}]), Failure.BAD_KEY),
    ("groq", error(400, code="blocked_api_access"), SPENT),
    ("groq", error(429, "5", message="Rate limit reached on tokens per day (TPD)"), SPENT),
    ("groq", error(429, message="Rate limit reached on requests per day (RPD)"), SPENT),
    ("groq", error(429, message="Rate limit reached on tokens per minute (TPM)"), PASSING),
    ("groq", error(413, code="rate_limit_exceeded"), Failure.OVERFLOW),
    ("openrouter", error(402, code=402), SPENT),
    ("openrouter", error(402, "3", code=402), PASSING),
    ("openrouter", error(429, message="Rate limit exceeded: free-models-per-day"), SPENT),
    ("openrouter", error(404, message="No endpoints found that support tool use."), Failure.BAD_REQUEST),
    ("openrouter", error(404, message="No endpoints found for a/b."), Failure.UNKNOWN_MODEL),
    ("local", HttpError(404, {"detail": "Not Found"}), Failure.NOT_CONFIGURED),
    ("openrouter", error(200, code=429), PASSING),
    ("openrouter", error(200, code=502), Failure.UNAVAILABLE),
    ("local", HttpError(200, {"hello": "world"}), Failure.UNAVAILABLE),
    ("local", HttpError(502, "<html>Bad gateway</html>"), Failure.UNAVAILABLE),
]


@pytest.mark.parametrize(("provider", "answer", "failure"), CASES)
async def test_each_error_is_told_apart_and_quotes_nothing(bench, provider, answer, failure, caplog):
    server = await bench.serve(provider, lambda request: answer)
    bench.use(f"{provider}:m")

    with pytest.raises(EngineError) as raised:
        await bench.ask("private words")

    assert raised.value.failure is failure
    assert len(server.bodies) == {
        PASSING: 3,
        Failure.UNAVAILABLE: 1 + (answer.body != {"hello": "world"}),
    }.get(failure, 1)
    shown = f"{raised.value} {caplog.text} {bench.told} {bench.ledger()}"
    assert "\n" not in str(raised.value) and KEY not in shown and "private" not in shown


@pytest.mark.parametrize(
    ("model", "changes", "remedy"),
    [
        ("", {}, "deskhand setup model"),
        ("groq:m", {"engines.groq.api_key": None}, "`deskhand model key groq` or set GROQ_API_KEY"),
        ("groq:m", {"engines.groq.api_key": "wrong"}, "`deskhand model key groq`"),
        ("groq:m", {"engines.groq.api_key": "sk-\u200b1"}, "stray character"),
        ("gorq:m", {}, "set engines.gorq.base_url"),
        ("ollama:absent", {}, "`ollama pull absent`"),
    ],
)
async def test_a_set_up_mistake_gets_one_line_that_says_what_to_set(bench, model, changes, remedy):
    await bench.serve("groq")
    await bench.serve("ollama")
    bench.use(model)
    bench.config.update(changes)

    with pytest.raises(EngineError) as raised:
        await bench.ask()

    assert remedy in str(raised.value)


@pytest.mark.parametrize("code", ["tool_use_failed", "output_parse_failed"])
async def test_a_call_that_groq_could_not_parse_is_asked_for_again(bench, code):
    await bench.serve("groq", [error(400, code=code), "ok"])
    bench.use("groq:m")
    assert (await bench.ask()).message.text == "ok"


async def test_a_key_may_come_from_the_environment(bench, monkeypatch):
    await bench.serve("groq")
    bench.use("groq:m")
    bench.config.update({"engines.groq.api_key": None})
    monkeypatch.setenv("GROQ_API_KEY", f"{KEY}\n")
    assert (await bench.ask()).message.text == "ok"


async def test_a_provider_that_never_answers_times_out(bench):
    await bench.serve("local", delay=600)
    bench.use("local:m")
    bench.config.update({"engines.local.timeout_seconds": 0.05})
    with pytest.raises(EngineError, match=r"engines\.local\.timeout_seconds"):
        await bench.ask()


@pytest.mark.parametrize(
    ("provider", "filler"),
    [
        ("local", b": processing\n\n"),
        ("anthropic", b'event: ping\ndata: {"type": "ping"}\n\n'),
        ("openai", b'event: keepalive\ndata: {"type": "keepalive"}\n\n'),
    ],
)
async def test_a_stream_that_is_only_kept_alive_times_out(bench, provider, filler):
    class Stalling(ModelServer):
        def _speak(self, protocol):
            async def stall(request):
                response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
                await response.prepare(request)
                while True:
                    await response.write(filler)
                    await asyncio.sleep(0.01)

            return stall

    await bench.serve(provider, kind=Stalling)
    bench.use(f"{provider}:m")
    bench.config.update({f"engines.{provider}.timeout_seconds": 0.2})
    with pytest.raises(EngineError, match="timed out"):
        await asyncio.wait_for(bench.ask(on_text=[].append), 60)
