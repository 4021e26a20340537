import base64
import io
import json
import os
from dataclasses import replace
from typing import Literal

import pytest
from PIL import Image

from agent.engine import Completion, EngineError, Failure, Usage
from agent.engines.scripted import call
from agent.messages import AssistantMessage, AttachedFile, ToolCall, ToolResult, UserMessage
from agent.system.home import Home
from agent.tool import Effect, tool, tools_of
from agent.turn import Context
from tests.support.api import open_api
from tests.support.model_server import HttpError, ModelServer
from tests.support.routing import WEATHER

CLAUDE, GPT, GEMINI, LLAMA = (
    "anthropic:claude-sonnet-5-6",
    "openai:gpt-6-luna",
    "gemini:gemini-3",
    "ollama:llama3.2",
)
PROTOCOLS = [CLAUDE, GPT, GEMINI, LLAMA, "local:test"]
every_protocol = pytest.mark.parametrize("model", PROTOCOLS)
streamed_or_not = pytest.mark.parametrize("streamed", [False, True])


async def serving(bench, model, script=lambda request: "ok", **options):
    bench.use(model)
    return await bench.serve(model.partition(":")[0], script, **options)


def answered(completion):
    return [completion.message, *(ToolResult(c.id, c.name, "sunny") for c in completion.message.calls)]


def thinking_in(body):
    return sum(block["type"] == "thinking" for turn in body["messages"] for block in turn["content"])


def picture(size=(8, 8), kind="PNG"):
    saved = io.BytesIO()
    Image.new("RGB", size).save(saved, kind)
    return saved.getvalue()


def attachment(tmp_path, name="photo.png", media_type="image/png", content=None):
    (tmp_path / name).write_bytes(content or picture())
    return AttachedFile(str(tmp_path / name), media_type)


@every_protocol
@streamed_or_not
async def test_parallel_calls_and_their_results_make_the_round_trip(bench, model, streamed):
    calls = (call("get_weather", city="São Paulo"), call("get_weather"))
    server = await serving(bench, model, [AssistantMessage("Looking.", calls), "Sunny ☀️"])
    heard = []
    on_text = heard.append if streamed else None

    first = await bench.ask("Weather?", tools=[WEATHER], on_text=on_text)
    second = await bench.ask("Weather?", *answered(first), tools=[WEATHER], on_text=on_text)

    assert [json.loads(made.arguments) for made in first.message.calls] == [{"city": "São Paulo"}, {}]
    assert (second.message.text, second.model, second.stop) == ("Sunny ☀️", model, "done")
    assert "".join(heard) == ("Looking.Sunny ☀️" if streamed else "")
    assert [bool(body.get("stream")) for body in server.bodies] == [streamed] * 2
    assert first.usage + second.usage == server.usage


@every_protocol
@streamed_or_not
async def test_half_an_emoji_in_an_answer_is_replaced(bench, model, streamed):
    await serving(bench, model, ["Sunny \ud83c"])
    answer = await bench.ask("Weather?", on_text=[].append if streamed else None)
    assert answer.message.text == "Sunny ?"


@pytest.mark.parametrize(("model", "proof"), [(CLAUDE, "signature"), (GPT, "sealed-"), (GEMINI, "signed-")])
@streamed_or_not
async def test_a_providers_own_turn_data_goes_back_to_it(bench, model, proof, streamed):
    server = await serving(bench, model, [call("get_weather", city="Rome"), "done"])
    first = await bench.ask(tools=[WEATHER], on_text=[].append if streamed else None)
    stored = replace(first.message.replay, data=json.loads(json.dumps(first.message.replay.data)))
    first = replace(first, message=replace(first.message, replay=stored))

    await bench.ask("hi", *answered(first), tools=[WEATHER])

    assert proof in json.dumps(server.bodies[1])


async def test_a_turn_survives_a_change_of_provider_at_every_step(bench):
    servers = [await serving(bench, m, lambda request: call("get_weather", city="Rome")) for m in PROTOCOLS]
    history = ["Weather?"]
    for model in PROTOCOLS * 2:
        history += answered(await bench.ask(*history, tools=[WEATHER], only=(model,)))

    assert [len(server.bodies) for server in servers] == [2] * 5
    assert thinking_in(servers[0].bodies[1]) == 1
    assert "sealed-" not in json.dumps([servers[0].bodies, servers[2].bodies])


@pytest.mark.parametrize("change", ["tools", "system", "trimmed"])
async def test_thinking_is_dropped_only_where_what_came_before_it_changed(bench, change):
    server = await serving(bench, CLAUDE, lambda request: call("get_weather", city="Rome"))
    history, options = [UserMessage("Old"), AssistantMessage("Yes"), "Weather?"], {"tools": [WEATHER]}
    history += answered(await bench.ask(*history, **options))
    if change == "trimmed":
        del history[:2]
    else:
        options |= (
            {"tools": [WEATHER, replace(WEATHER, name="more")]} if change == "tools" else {"system": "New"}
        )

    history += answered(await bench.ask(*history, **options))
    await bench.ask(*history, **options, may_call_tools=False)

    assert [thinking_in(body) for body in server.bodies] == [0, 0, 1]


async def test_thinking_that_anthropic_rejects_is_given_up_once(bench):
    step = call("get_weather", city="Rome")
    server = await serving(bench, CLAUDE, [step, HttpError(400), replace(step, id="second"), "done"])
    history = ["Weather?"]
    for _ in range(3):
        history += answered(await bench.ask(*history, tools=[WEATHER]))

    assert [thinking_in(body) for body in server.bodies] == [0, 1, 0, 1]


@every_protocol
async def test_an_untidy_history_is_accepted(bench, model):
    server = await serving(bench, model)
    history = ["", "Two in a row"]
    for call_id, arguments in [
        ("fn.get:0", "{broken"),
        ("same", ""),
        ("same", "[1]"),
        ("x" * 90, '{"a": NaN}'),
    ]:
        made = ToolCall(call_id, "get_weather", arguments)
        history += [AssistantMessage(" ", (made,)), ToolResult(call_id, made.name, "", is_error=True)]

    await bench.ask(*history, "Half an emoji \ud83d", tools=[WEATHER], may_call_tools=False)

    assert not server.requests[0].may_call_tools


@every_protocol
async def test_images_reach_the_model_from_the_owner_and_from_a_tool(bench, model, tmp_path):
    server = await serving(bench, model)
    photo, shot = attachment(tmp_path), attachment(tmp_path, "shot.png", content=picture((4, 9)))
    gone = AttachedFile(str(tmp_path / "gone.png"), "image/png")
    calls = (call("screenshot"), call("get_weather"))
    results = [
        ToolResult(calls[0].id, "screenshot", "", attachments=(shot,)),
        ToolResult(calls[1].id, "x", ""),
    ]

    await bench.ask(UserMessage("", attachments=(photo, gone)), AssistantMessage(calls=calls), *results)

    sent = json.dumps(server.bodies[0])
    assert all(base64.b64encode(content).decode() in sent for content in (picture(), picture((4, 9))))
    assert "gone.png is not shown" in sent


@pytest.mark.parametrize("model", [*PROTOCOLS, "openrouter:a/b"])
async def test_a_pdf_is_read_or_the_owner_is_told(bench, model, tmp_path):
    server = await serving(bench, model)
    pdf = attachment(tmp_path, "bill.pdf", "application/pdf", b"%PDF-1")

    completion = await bench.ask(UserMessage("Pay?", attachments=(pdf,)))

    readable = model not in (LLAMA, "local:test")
    assert (base64.b64encode(b"%PDF-1").decode() in json.dumps(server.bodies)) == readable
    assert bool(completion.notes) != readable


async def test_a_large_photo_is_shrunk_to_what_providers_take(bench, tmp_path):
    server = await serving(bench, CLAUDE)
    photo = io.BytesIO()
    Image.frombytes("RGB", (2600, 500), os.urandom(3_900_000)).save(photo, "PNG", compress_level=0)

    await bench.ask(UserMessage("Look", attachments=(attachment(tmp_path, content=photo.getvalue()),)))

    source = server.bodies[0]["messages"][0]["content"][0]["source"]
    assert source["media_type"] == "image/jpeg" and len(source["data"]) < 5_000_000


@pytest.mark.parametrize(
    ("size", "kind", "count"), [((9, 8500), "PNG", 1), ((9, 2400), "PNG", 21), ((8, 8), "JPEG", 1)]
)
async def test_tall_many_and_misnamed_images_are_taken(bench, tmp_path, size, kind, count):
    server = await serving(bench, CLAUDE)
    images = (attachment(tmp_path, content=picture(size, kind)),) * count

    completion = await bench.ask(UserMessage("Look", attachments=images))

    assert not completion.notes
    assert json.dumps(server.bodies).count("image/jpeg") == count


async def test_a_text_only_model_answers_without_the_photo_and_says_so(bench, tmp_path):
    server = await serving(bench, "groq:llama", [HttpError(400), "I cannot see it"])

    completion = await bench.ask(UserMessage("Look", attachments=(attachment(tmp_path),)))

    assert "without them" in completion.notes[0]
    assert "photo.png is not shown" in server.requests[1].messages[0].text


@pytest.mark.parametrize(
    ("model", "stop"),
    [(m, s) for m in PROTOCOLS for s in ("cut_off", "refused") if (m, s) != (LLAMA, "refused")],
)
@streamed_or_not
async def test_refusals_and_cut_offs_are_named(bench, model, stop, streamed):
    await serving(bench, model, lambda request: Completion(AssistantMessage("I was"), "", Usage(5, 2), stop))

    completion = await bench.ask(on_text=[].append if streamed else None)

    assert (completion.stop, completion.message.text) == (stop, "I was")


@every_protocol
async def test_an_empty_answer_is_empty_text(bench, model):
    await serving(bench, model, [""])
    message = (await bench.ask()).message
    assert (message.text, message.calls) == ("", ())


@every_protocol
async def test_a_stream_that_breaks_off_is_never_taken_for_an_answer(bench, model):
    server = await serving(bench, model, lambda request: "Half of this")
    server.break_streams = True

    with pytest.raises(EngineError) as raised:
        await bench.ask(on_text=[].append)

    assert raised.value.failure is Failure.UNAVAILABLE


@pytest.mark.parametrize("model", [CLAUDE, GPT, GEMINI])
@streamed_or_not
async def test_cached_tokens_are_counted_within_the_input(bench, model, streamed):
    usage = Usage(1000, 20, cached_tokens=800, cache_write_tokens=0 if model == GEMINI else 150)
    await serving(bench, model, [Completion(AssistantMessage("ok"), "", usage)])
    assert (await bench.ask(on_text=[].append if streamed else None)).usage == usage


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (CLAUDE + "@minimal", {"output_config": {"effort": "low"}, "cache_control": {"type": "ephemeral"}}),
        (GPT + "@xhigh", {"reasoning": {"effort": "xhigh"}, "max_output_tokens": 16}),
        (GEMINI + "@low", {"reasoning_effort": "low", "max_tokens": 5}),
        (GEMINI + "@none", {"reasoning_effort": "low"}),
        ("gemini:gemini-2.5-flash@none", {"reasoning_effort": "none"}),
        ("groq:openai/gpt-oss-120b@max", {"reasoning_effort": "high"}),
        (
            "openrouter:anthropic/claude@high",
            {"reasoning": {"effort": "high"}, "cache_control": {"type": "ephemeral"}},
        ),
        (LLAMA + "@none", {"think": False, "options": {"num_predict": 5}}),
    ],
)
async def test_effort_caching_and_the_output_limit_take_each_providers_form(bench, model, expected):
    server = await serving(bench, model)
    await bench.ask(max_tokens=5)
    assert expected.items() <= server.bodies[0].items()
    assert "@" not in server.bodies[0]["model"]


async def test_gemini_and_llama_cpp_take_the_schema_of_every_tool(bench, tmp_path):
    async with open_api(Home(tmp_path / "daemon").create()) as api:
        schemas = [each.signature.schema for each in api.daemon.catalog.values()]
    server = await serving(bench, GEMINI)
    await bench.ask(tools=schemas)
    assert len(server.requests[0].tools) == len(schemas) > 40


async def test_null_for_an_argument_left_out_passes_groq_and_then_the_tool(bench):
    class Bakery:
        @tool(Effect.READ)
        async def order(self, context: Context, item: str, size: Literal["S", "L"] = "S", note: str = ""):
            """Order."""

    signature = tools_of(Bakery())["order"].signature
    await serving(bench, "groq:openai/gpt-oss-120b", [call("order", item="bun", size=None, note=None)])

    [made] = (await bench.ask(tools=[signature.schema])).message.calls

    assert signature.validate(json.loads(made.arguments)) == {"item": "bun", "size": "S", "note": ""}
    assert "null" not in json.dumps(signature.schema.parameters)


async def test_an_engines_default_effort_yields_to_the_suffix(bench):
    server = await serving(bench, GPT)
    bench.config.update({"engines.openai.reasoning_effort": "low"})
    await bench.ask()
    await bench.ask(only=(GPT + "@high",))
    assert [body["reasoning"]["effort"] for body in server.bodies] == ["low", "high"]


@every_protocol
async def test_temperature_is_sent_or_a_note_says_why_not(bench, model):
    server = await serving(bench, model)

    completion = await bench.ask(temperature=0)

    taken = model not in (CLAUDE, GPT)
    assert ('"temperature": 0' in json.dumps(server.bodies)) == taken
    assert completion.notes == (() if taken else (f"{model} takes no temperature, so none was sent.",))


async def test_ollama_gets_a_wider_window_and_then_an_error_but_never_truncates(bench):
    server = await serving(bench, LLAMA)
    for prompt in ("short", "x" * 30_000, "short"):
        await bench.ask(prompt)
    with pytest.raises(EngineError, match=r"engines\.ollama\.context_tokens") as raised:
        await bench.ask("x" * 90_000)

    assert raised.value.failure is Failure.OVERFLOW
    assert [body["options"].get("num_ctx") for body in server.bodies] == [None, None, 16384, 16384, 16384]


async def test_an_answer_that_ollamas_own_window_cut_short_is_asked_for_again(bench):
    await serving(bench, LLAMA, [Completion(AssistantMessage("Ha"), "", Usage(4090, 6), "cut_off"), "Whole"])
    assert (await bench.ask()).message.text == "Whole"


@pytest.mark.parametrize(
    "refusal", ['"llama3.2" does not support thinking', 'think value "low" is not supported for this model']
)
async def test_an_ollama_model_that_takes_no_effort_goes_without_and_a_note_says_so(bench, refusal):
    server = await serving(bench, f"{LLAMA}@low", [HttpError(400, {"error": refusal}), "one", "two"])
    for text in ("one", "two"):
        completion = await bench.ask()
        assert completion.message.text == text
        assert completion.notes == (f"{LLAMA} takes no effort, so none was sent.",)
    assert [body.get("think") for body in server.bodies] == ["low", None, None]


async def test_another_refusal_by_ollama_does_not_cost_a_model_its_effort(bench):
    refusal = HttpError(400, {"error": "llama3.2 does not support tools"})
    server = await serving(bench, f"{LLAMA}@low", [refusal, "one"])
    with pytest.raises(EngineError, match="turned down"):
        await bench.ask()
    assert ((await bench.ask()).notes, server.bodies[-1]["think"]) == ((), "low")


async def test_an_ollama_address_with_only_chat_completions_works_and_warns(bench):
    server = await serving(bench, LLAMA, kind=ModelServer)
    await bench.ask()
    assert "shortening" in (await bench.ask()).notes[0]
    assert server.paths == ["/api/chat", "/v1/chat/completions", "/v1/chat/completions"]


async def test_an_openai_address_with_only_chat_completions_works(bench):
    server = await serving(bench, GPT, [HttpError(404, {"detail": "Not Found"}), "one", "two"])
    assert [(await bench.ask()).message.text for _ in range(2)] == ["one", "two"]
    assert server.paths == ["/v1/responses", "/v1/chat/completions", "/v1/chat/completions"]


async def test_a_further_endpoint_is_never_sent_openais_key(bench, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-openais-own")
    server = await serving(bench, "local:test")
    server.key = "sk-openais-own"
    bench.config.update({"engines.local.api_key": None})

    with pytest.raises(EngineError, match="turned down the key"):
        await bench.ask()


async def test_a_loose_servers_answer_is_tidied(bench):
    made = {"id": "", "function": {"name": "get_weather", "arguments": {"city": "Rome"}}}
    said = {"content": "<think>secret</think>\nHello", "tool_calls": [made, made]}
    await serving(
        bench, "local:test", [HttpError(200, {"choices": [{"message": said, "finish_reason": None}]})]
    )

    completion = await bench.ask()

    assert completion.message.text == "Hello"
    assert len({made.id for made in completion.message.calls} - {""}) == 2
    assert completion.message.calls[0].arguments == '{"city": "Rome"}'
    assert completion.usage.input_tokens > 0
