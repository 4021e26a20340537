"""OpenAI's Responses API, with nothing stored at OpenAI."""

import hashlib

from agent.config.model_id import ModelId
from agent.engine import Completion, Request, Stop, TextSink, Usage
from agent.engines.adapter import Adapter, built
from agent.engines.attachments import EncodedFile, load
from agent.engines.history import converted, read_call
from agent.engines.thoughts import ThoughtFilter, without_thoughts
from agent.engines.transport import Json
from agent.messages import AssistantMessage, AttachedFile, Message, Replay, ToolResult, UserMessage

_PATH = "/responses"
_MIN_OUTPUT_TOKENS = 16


class OpenAIResponses(Adapter):
    def takes_temperature(self, model: ModelId) -> bool:
        return not _reasons(model) or model.effort == "none"

    async def ask(self, model: ModelId, request: Request, on_text: TextSink | None) -> Completion:
        body = await built(_body, model, request)
        answer = await (self._streamed(body, on_text) if on_text else self.transport.post(_PATH, body))
        items = answer["output"]
        said = [item for item in items if item["type"] == "message" and item.get("content")]
        # Commentary is what the model says while it works. It is used only where there is no answer yet.
        final = [item for item in said if not _is_commentary(item)]
        parts = [part for item in said for part in item["content"]]
        calls = tuple(
            read_call(item.get("call_id"), item.get("name"), item.get("arguments"))
            for item in items
            if item["type"] == "function_call"
        )
        stop = _stop(answer, parts)
        # OpenAI accepts reasoning back only if it is encrypted and is followed by the item it led to.
        sealed = all(item.get("encrypted_content") for item in items if item["type"] == "reasoning")
        replay = Replay(self.author(model), items) if stop == "done" and sealed else None
        text = without_thoughts("\n\n".join(map(_text_of, final or said)))
        if on_text and text and not final:
            on_text(text)
        return Completion(
            AssistantMessage(text, calls, replay), model.plain, _usage(answer.get("usage") or {}), stop
        )

    async def _streamed(self, body: Json, on_text: TextSink) -> Json:
        finished: list[Json] = []
        started: list[Json] = []
        done: list[Json] = []
        show = ThoughtFilter(on_text)

        def add(event: Json) -> None:
            match event:
                case {"type": "response.output_item.added", "item": {"type": "message"} as item}:
                    if not _is_commentary(item) and not all(map(_is_commentary, started)):
                        show("\n\n")
                    started.append(item)
                case {"type": "response.output_text.delta" | "response.refusal.delta"}:
                    if not (started and _is_commentary(started[-1])):
                        show(event["delta"])
                case {"type": "response.output_item.done"}:
                    done.append(event["item"])
                case {"type": "response.completed" | "response.incomplete" | "response.failed"}:
                    # Some servers do not repeat the items at the end.
                    finished.append(event["response"] | {"output": event["response"].get("output") or done})
                case {"type": "error"}:
                    finished.append({"error": event})

        await self.transport.stream_events(_PATH, body, add)
        return self.transport.checked(finished[0], body["model"])


def _is_commentary(item: Json) -> bool:
    return item.get("phase") == "commentary"


def _text_of(item: Json) -> str:
    return "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])


def _reasons(model: ModelId) -> bool:
    return not model.name.removeprefix("ft:").startswith(("gpt-3", "gpt-4", "chatgpt-4"))


def _body(model: ModelId, request: Request) -> Json:
    body: Json = {
        "model": model.name,
        "instructions": request.system,
        "input": converted(
            request, _items, lambda new: [item for message in new for item in _items(message)]
        ),
        "store": False,
        "prompt_cache_key": hashlib.sha256(request.system.encode(errors="replace")).hexdigest()[:32],
    }
    if _reasons(model):
        body["include"] = ["reasoning.encrypted_content"]
        if model.effort:
            body["reasoning"] = {"effort": model.effort}
    if request.tools:
        # Strict mode, the default here, would make every optional parameter required.
        body["tools"] = [{"type": "function", **vars(tool), "strict": False} for tool in request.tools]
        if not request.may_call_tools:
            body["tool_choice"] = "none"
    if request.choice.max_tokens:
        body["max_output_tokens"] = max(request.choice.max_tokens, _MIN_OUTPUT_TOKENS)
    if request.choice.temperature is not None:
        body["temperature"] = request.choice.temperature
    return body


def _items(message: Message) -> list[Json]:
    if isinstance(message, UserMessage):
        return [{"role": "user", "content": _content(message.content, message.attachments)}]
    if isinstance(message, ToolResult):
        output = _content(message.text, message.attachments)
        return [{"type": "function_call_output", "call_id": message.call_id, "output": output}]
    calls = (
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.calls
    )
    if message.replay:
        # The calls go back as the history has them, since those are valid.
        return [
            item | next(calls) if item["type"] == "function_call" else item for item in message.replay.data
        ]
    said = [{"role": "assistant", "content": message.text}] if message.text else []
    return [*said, *calls]


def _content(text: str, attachments: tuple[AttachedFile, ...]) -> str | list[Json]:
    return [_part(text), *map(_part, load(attachments))] if attachments else text


def _part(part: EncodedFile | str) -> Json:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    if part.is_image:
        return {"type": "input_image", "image_url": part.url, "detail": "auto"}
    return {"type": "input_file", "filename": part.name, "file_data": part.url}


def _stop(answer: Json, parts: list[Json]) -> Stop:
    reason = (answer.get("incomplete_details") or {}).get("reason")
    if reason == "content_filter" or any(part["type"] == "refusal" for part in parts):
        return "refused"
    return "cut_off" if answer.get("status") == "incomplete" else "done"


def _usage(usage: Json) -> Usage:
    details = usage.get("input_tokens_details") or {}
    return Usage(
        usage.get("input_tokens") or 0,
        usage.get("output_tokens") or 0,
        details.get("cached_tokens") or 0,
        details.get("cache_write_tokens") or 0,
    )
