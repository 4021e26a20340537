"""What compatible servers and small models return, sent through the real SDKs."""

import json
import re

import pytest
from aiohttp import web

from agent.engine import EngineError, Failure
from agent.engines.scripted import call
from agent.messages import AssistantMessage, Replay, ToolCall, ToolResult
from tests.support.model_server import HttpError, ModelServer
from tests.support.routing import WEATHER

DONE = "[DONE]"
ROME = '{"city": "Rome"}'


class Verbatim(ModelServer):
    """Answers with `reply(body)`: a list as a stream of events, and anything else as JSON."""

    def _speak(self, protocol):
        async def handle(request):
            self.bodies.append(await request.json())
            answer = self.reply(self.bodies[-1])
            if isinstance(answer, HttpError):
                raise answer
            if not isinstance(answer, list):
                return web.json_response(answer)
            lines = (f"data: {each if each == DONE else json.dumps(each)}\n\n" for each in answer)
            return web.Response(text="".join(lines), content_type="text/event-stream")

        return handle


async def answering(bench, reply, model="local:m"):
    server = await bench.serve(model.partition(":")[0], kind=Verbatim)
    server.reply = reply if callable(reply) else lambda body: reply
    bench.use(model)
    return server


def whole(finish="stop", **message):
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": None}


def piece(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}], "usage": None}


def weather(arguments=ROME, name="get_weather", **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


def refusal(status, message, **fields):
    return HttpError(status, {"error": {"message": message, **fields}})


@pytest.mark.parametrize(
    "answer",
    [
        [piece(content="Hel"), piece(content="lo"), DONE],
        [piece(content="Hello"), {"choices": [], "usage": {"prompt_tokens": 3}}],
        [{"choices": []}, {"id": "x"}, {"choices": [{"delta": None}]}, piece("eos", content="Hello")],
        [*(piece(content=each) for each in ("\n<thi", "nk>Hm</th", "ink>", "\n\n", "Hello")), piece("stop")],
        [piece(reasoning="Hm"), piece(reasoning_content="Hm"), piece("stop", content="Hello")],
        [piece(content=[{"type": "thinking", "thinking": []}, {"type": "text", "text": "Hello"}]), DONE],
        whole(content="Hello"),
    ],
)
async def test_a_streamed_answer_is_read_and_shown_without_its_reasoning(bench, answer):
    await answering(bench, answer)
    heard = []
    completion = await bench.ask(on_text=heard.append)
    assert (completion.message.text, "".join(heard), completion.stop) == ("Hello", "Hello", "done")


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("Hm, a greeting.\n</think>\n\nHello", "Hello"),
        ("<thought>Hm</thought>Hello", "Hello"),
        ("[THINK]Hm[/THINK]Hello", "Hello"),
        (
            "<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>Hello",
            "Hello",
        ),
        ([{"type": "text", "text": "Hello"}], "Hello"),
        ("Close it with `</think>` or </think>.", "Close it with `</think>` or </think>."),
    ],
)
async def test_a_whole_answer_is_read_without_its_reasoning(bench, content, text):
    await answering(bench, {"choices": [{"message": {"content": content}}]})
    assert (await bench.ask()).message.text == text


@pytest.mark.parametrize(
    ("pieces", "arguments"),
    [
        ([weather({"city": "Rome"})], [ROME]),
        ([weather(json.dumps(ROME))], [ROME]),
        ([weather(None), weather("null", index=1), weather(" ", index=2)], ["{}"] * 3),
        ([weather(index=0), weather(index=0)], [ROME, ROME]),
        ([weather(id="a", index=0), weather(id="a", index=1)], [ROME, ROME]),
        ([weather(ROME[:5], id="a", index=0), weather(ROME[5:], id="a", index=0)], [ROME]),
        ([weather(ROME[:5], index=0), weather(ROME[5:], name=None)], [ROME]),
    ],
)
async def test_streamed_calls_are_put_together(bench, pieces, arguments):
    await answering(bench, [*(piece(tool_calls=[each]) for each in pieces), DONE])
    calls = (await bench.ask(on_text=[].append)).message.calls
    assert [(each.name, each.arguments) for each in calls] == [("get_weather", each) for each in arguments]
    assert len({each.id for each in calls} - {""}) == len(calls)


async def test_the_older_form_of_a_call_is_read(bench):
    await answering(bench, whole("function_call", function_call=weather()["function"]))
    assert (await bench.ask()).message.calls[0].arguments == ROME


@pytest.mark.parametrize(
    ("reason", "stop"),
    [("model_length", "cut_off"), ("MAX_TOKENS", "cut_off"), ("SAFETY", "refused"), ("eos_token", "done")],
)
async def test_other_finish_reasons(bench, reason, stop):
    await answering(bench, whole(reason, content="Hel"))
    assert (await bench.ask()).stop == stop


@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        ([piece(content="Hel"), piece("error"), DONE], Failure.UNAVAILABLE),
        ([piece("insufficient_system_resource", content="Hel")], Failure.UNAVAILABLE),
        ([piece("function_call_filter: MALFORMED_FUNCTION_CALL")], Failure.BAD_REQUEST),
        ([piece(content="Hel"), {"error": {"code": "429", "message": "Slow"}}, DONE], Failure.RATE_LIMITED),
        ([piece(content="Hel"), {"object": "error", "message": "Died"}, DONE], Failure.UNAVAILABLE),
        ({"error": {"code": 402, "message": "No credit"}}, Failure.SPENT),
        ([DONE], Failure.UNAVAILABLE),
    ],
)
async def test_a_failure_under_status_200_is_never_an_answer(bench, answer, failure):
    await answering(bench, answer)
    with pytest.raises(EngineError) as raised:
        await bench.ask(on_text=[].append)
    assert raised.value.failure is failure


@pytest.mark.parametrize("model", ["local:m", "openai:gpt-6", "anthropic:claude", "ollama:llama3.2"])
@pytest.mark.parametrize("name", ["multi_tool_use.parallel", "get_weather<|channel|>commentary" * 3, ""])
async def test_a_made_up_tool_name_is_never_sent_back(bench, model, name):
    made = AssistantMessage("", (ToolCall("c1", name, "{}"),))
    server = await bench.serve(model.partition(":")[0], [made, "ok"])
    bench.use(model)
    said = (await bench.ask(tools=[WEATHER])).message

    await bench.ask("hi", said, ToolResult(said.calls[0].id, name, "No such tool", True), tools=[WEATHER])

    names = re.findall(r'"(?:tool_)?name": "(.*?)"', json.dumps(server.bodies[1]))
    assert len(names) > 1 and all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", each) for each in names)


async def test_a_stored_history_with_a_bad_name_works_again(bench):
    server = await bench.serve("openai", [call("get_weather"), "ok"])
    bench.use("openai:gpt-6")
    good, name = (await bench.ask()).message, "multi_tool_use.parallel"
    items = [*good.replay.data[:-1], good.replay.data[-1] | {"name": name}]
    stored = AssistantMessage("", (ToolCall(good.calls[0].id, name, "{}"),), Replay(good.replay.model, items))
    await bench.ask("hi", stored, ToolResult(good.calls[0].id, name, "No such tool", True), "And now?")
    assert name not in json.dumps(server.bodies[1]) and server.bodies[1]["input"][1]["type"] == "reasoning"


@pytest.mark.parametrize("streamed", [False, True])
async def test_commentary_is_not_part_of_the_answer(bench, streamed):
    items, events = [], []
    for phase, text in (("commentary", "Let me see."), ("final_answer", "Sunny.")):
        items.append({"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]})
        events += [
            {"type": "response.output_item.added", "item": items[-1] | {"content": []}},
            {"type": "response.output_text.delta", "delta": text},
            {"type": "response.output_item.done", "item": items[-1]},
        ]
    events.append({"type": "response.completed", "response": {"output": []}})
    await answering(bench, events if streamed else {"output": items}, "openai:gpt-6")
    heard = []
    assert (await bench.ask(on_text=heard.append if streamed else None)).message.text == "Sunny."
    assert heard == ["Sunny."] * streamed


async def test_a_request_over_groqs_minute_limit_goes_to_the_fallback(bench):
    words = "Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 12328"
    await bench.serve("groq", [refusal(413, words, type="tokens", code="rate_limit_exceeded"), "small"])
    await bench.serve("local")
    bench.use("groq:m", "local:m")
    completion = await bench.ask()
    assert completion.model == "local:m" and "per minute" in completion.notes[0]
    assert (await bench.ask()).message.text == "small"


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        ("groq:m", refusal(422, "Unprocessable")),
        ("groq:m", refusal(498, "Flex tier capacity exceeded")),
        ("ollama:llama3.2", HttpError(500, {"error": "error parsing tool call: raw='out of memory'"})),
    ],
)
async def test_a_passing_fault_is_retried(bench, model, answer):
    await bench.serve(model.partition(":")[0], [answer, "ok"])
    bench.use(model)
    assert (await bench.ask()).message.text == "ok"


@pytest.mark.parametrize(
    ("status", "words", "limit"),
    [
        (402, "You requested up to 16000 tokens, but can only afford 3919.", 3919),
        (
            400,
            "This endpoint's maximum context length is 8192 tokens. However, you requested about 17000 "
            "tokens (1000 of text input, 16000 in the output).",
            7192,
        ),
        (400, "`max_tokens` must be less than or equal to `8192`, the maximum value", 8192),
        (400, "max_tokens is too large: 16000. This model supports at most 4096 completion tokens", 4096),
        (400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", 8192),
        (
            400,
            "'max_tokens' or 'max_completion_tokens' is too large: 16000. This model's maximum context "
            "length is 4096 tokens and your request has 2778 input tokens (16000 > 4096 - 2778).",
            1318,
        ),
    ],
)
async def test_openrouter_gets_an_output_limit_that_fits(bench, status, words, limit):
    server = await bench.serve("openrouter", [refusal(status, words), "ok"])
    bench.use("openrouter:a/b")
    assert (await bench.ask()).message.text == "ok"
    assert [body["max_tokens"] for body in server.bodies] == [16_000, limit]


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        ("openai:gpt-5.1", refusal(400, "Unsupported value: 'xhigh'", param="reasoning.effort")),
        ("anthropic:claude", refusal(400, "This model does not support effort level 'xhigh'.")),
        ("local:m", HttpError(422, {"detail": [{"loc": ["body", "reasoning_effort"], "msg": "Not one"}]})),
    ],
)
async def test_an_effort_that_the_model_lacks_becomes_the_nearest(bench, model, answer):
    server = await bench.serve(model.partition(":")[0], [answer, "one", "two"])
    bench.use(f"{model}@xhigh")
    for _ in range(2):
        assert "so high was sent" in (await bench.ask()).notes[0]
    assert [re.search(r'effort": "(\w+)', json.dumps(b))[1] for b in server.bodies] == [
        "xhigh",
        "high",
        "high",
    ]


async def test_a_strict_server_gets_the_form_that_it_asks_for(bench):
    def strict(body):
        _, _, said, result, after, *_ = body["messages"]
        for is_wrong, words in (
            ("stream_options" in body, "Extra inputs are not permitted: stream_options"),
            ("max_tokens" in body, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
            ("temperature" in body, "Unsupported value: 'temperature' does not support 0"),
            (len(result["tool_call_id"]) != 9, "Tool call id was call_1 but must be a-z, A-Z, 0-9"),
            (said["tool_calls"][0]["id"] != result["tool_call_id"], "Unknown id"),
            (after["role"] == "user", "Unexpected role 'user' after role 'tool'"),
            ("reasoning_content" not in said, "The `reasoning_content` must be passed back to the API."),
        ):
            if is_wrong:
                return HttpError(400, {"object": "error", "message": words})
        return [piece("stop", content="ok")]

    server = await answering(bench, strict)
    history = AssistantMessage("", (ToolCall("call_1", "f", "{}"),)), ToolResult("call_1", "f", "done")
    for requests in (7, 8):
        completion = await bench.ask("hi", *history, "More", on_text=[].append, max_tokens=9, temperature=0)
        assert (completion.message.text, len(server.bodies)) == ("ok", requests)


@pytest.mark.parametrize(
    ("model", "answer", "advice"),
    [
        ("openrouter:a/b", refusal(404, "No endpoints found matching your data policy"), "settings/privacy"),
        ("openrouter:a/b", refusal(403, "This model is not available in your region."), "country"),
        ("openrouter:a/b", refusal(403, "Key limit exceeded (total limit)."), "add credit"),
        ("openrouter:a/b", refusal(402, "You requested 16000 tokens, but can only afford 12."), "add credit"),
        (
            "openrouter:a/b",
            refusal(400, "Provider error", metadata={"raw": "prompt is too long"}),
            "too long",
        ),
        ("openai:m", refusal(403, "No", code="unsupported_country_region_territory"), "country"),
        ("gemini:m", refusal(400, "User location is not supported for the API use."), "country"),
        ("anthropic:m", refusal(403, "Request not allowed", type="forbidden"), "country"),
        ("ollama:llama3.2", HttpError(500, {"error": "model requires more system memory"}), "smaller model"),
        ("local:m", refusal(500, "tools param requires --jinja flag"), "with --jinja"),
        ("local:m", refusal(400, "No models loaded. Please load a model."), "no model loaded"),
        ("local:m", refusal(400, "Model Not Exist"), "correct its name"),
    ],
)
async def test_the_advice_fits_the_cause(bench, model, answer, advice):
    server = await bench.serve(model.partition(":")[0], lambda request: answer)
    bench.use(model)
    with pytest.raises(EngineError, match=advice):
        await bench.ask()
    assert len(server.bodies) == 1
