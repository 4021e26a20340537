"""Anthropic's Messages API."""

import hashlib
import json
from dataclasses import replace

from agent.config.model_id import ModelId
from agent.engine import Completion, EngineError, Failure, Request, Stop, TextSink, Usage
from agent.engines.adapter import Adapter, built
from agent.engines.attachments import EncodedFile, load
from agent.engines.history import read_call
from agent.engines.quirks import Adjustable
from agent.engines.transport import Json
from agent.messages import AssistantMessage, Replay, ToolCall, ToolResult, UserMessage

_PATH = "/v1/messages"
_DEFAULT_MAX_TOKENS = 16_000
_CACHE = {"type": "ephemeral"}
_THINKING = ("thinking", "redacted_thinking")
_STOPS: dict[str, Stop] = {
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "pause_turn": "cut_off",
    "schema_enforcement_failed": "cut_off",
    "refusal": "refused",
}


class AnthropicMessages(Adapter):
    """A thinking block is valid only after the very system prompt, tools and messages that led to it.

    So each is kept with a digest of those, and is sent back only while the digest still holds.
    """

    listing_path = "/v1/models"

    def takes_temperature(self, model: ModelId) -> bool:
        return False

    async def ask(self, model: ModelId, request: Request, on_text: TextSink | None) -> Completion:
        try:
            return await self._exchange(model, request, on_text, afresh=False)
        except EngineError as error:
            thought = any(message.role == "assistant" and message.replay for message in request.messages)
            if error.failure is not Failure.BAD_REQUEST or isinstance(error, Adjustable) or not thought:
                raise
        # The server may reject old thinking blocks for reasons unknown to us. Retry without them.
        messages = [replace(m, replay=None) if m.role == "assistant" else m for m in request.messages]
        return await self._exchange(model, replace(request, messages=messages), on_text, afresh=True)

    async def _exchange(
        self, model: ModelId, request: Request, on_text: TextSink | None, afresh: bool
    ) -> Completion:
        body, digest = await built(_body, model, request)
        if on_text:
            stream = _Stream(on_text)
            await self.transport.stream_events(_PATH, body, stream.add)
            answer = stream.answer
        else:
            answer = await self.transport.post(_PATH, body)
        stop = _STOPS.get(answer["stop_reason"], "done")
        blocks = answer["content"]
        calls = tuple(
            read_call(b.get("id"), b.get("name"), b.pop("partial_json", "") or b.get("input"))
            for b in blocks
            if b["type"] == "tool_use"
        )
        replay = None
        if stop == "done" and (afresh or any(block["type"] in _THINKING for block in blocks)):
            replay = Replay(self.author(model), {"after": digest, "blocks": blocks, "afresh": afresh})
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        usage = _usage(answer.get("usage") or {})
        return Completion(AssistantMessage(text, calls, replay), model.plain, usage, stop)


def _body(model: ModelId, request: Request) -> tuple[Json, str]:
    body: Json = {"model": model.name}
    if request.system:
        # A separate cache breakpoint lets conversations share the cached tools and system prompt.
        body["system"] = [{"type": "text", "text": request.system, "cache_control": _CACHE}]
    if request.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
    body["messages"], digest = _history(request, json.dumps(body))
    body |= {"max_tokens": request.choice.max_tokens or _DEFAULT_MAX_TOKENS, "cache_control": _CACHE}
    if request.tools and not request.may_call_tools:
        body["tool_choice"] = {"type": "none"}
    if model.effort:
        body["output_config"] = {"effort": "low" if model.effort in ("none", "minimal") else model.effort}
    return body, digest


def _history(request: Request, preamble: str) -> tuple[list[Json], str]:
    digest = hashlib.sha256(preamble.encode())
    replays = {i: m.replay.data for i, m in enumerate(request.messages) if m.role == "assistant" and m.replay}
    first_usable = max((index for index, data in replays.items() if data["afresh"]), default=0)
    turns: list[Json] = []
    for index, message in enumerate(request.messages):
        if not isinstance(message, AssistantMessage):
            blocks = _user_blocks(message)
        elif index >= first_usable and index in replays and replays[index]["after"] == digest.hexdigest():
            blocks = _replayable(replays[index]["blocks"], message.calls)
        else:
            blocks = [*_text_blocks(message.text), *map(_tool_use, message.calls)]
        digest.update(repr(blocks).encode())
        role = "assistant" if message.role == "assistant" else "user"
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        else:
            turns.append({"role": role, "content": list(blocks)})
    return turns, digest.hexdigest()


def _user_blocks(message: UserMessage | ToolResult) -> list[Json]:
    media = [_media_block(each) for each in load(message.attachments)]
    if isinstance(message, UserMessage):
        return [*media, *_text_blocks(message.content)] or _text_blocks("(empty)")
    content = [*_text_blocks(message.text), *media] or _text_blocks("(empty)")
    return [
        {
            "type": "tool_result",
            "tool_use_id": message.call_id,
            "content": content,
            "is_error": message.is_error,
        }
    ]


def _text_blocks(text: str) -> list[Json]:
    return [{"type": "text", "text": text}] if text.strip() else []


def _media_block(media: EncodedFile | str) -> Json:
    if isinstance(media, str):
        return {"type": "text", "text": media}
    source = {"type": "base64", "media_type": media.media_type, "data": media.data}
    return {"type": "image" if media.is_image else "document", "source": source}


def _tool_use(call: ToolCall) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}


def _replayable(blocks: list[Json], calls: tuple[ToolCall, ...]) -> list[Json]:
    """The model's own blocks, but with the calls as the history has them, since those are valid."""
    uses = map(_tool_use, calls)
    kept: list[Json] = []
    for block in blocks:
        if block["type"] == "text":
            kept += _text_blocks(block["text"])
        else:
            kept.append(next(uses) if block["type"] == "tool_use" else block)
    return kept


def _usage(usage: Json) -> Usage:
    read, written = usage.get("cache_read_input_tokens") or 0, usage.get("cache_creation_input_tokens") or 0
    fresh, output = usage.get("input_tokens") or 0, usage.get("output_tokens") or 0
    return Usage(fresh + read + written, output, read, written)


class _Stream:
    """Assembles a streamed message. If the stream breaks off, the message has no stop reason."""

    def __init__(self, on_text: TextSink) -> None:
        self.answer: Json = {"content": [], "usage": {}}
        self._on_text = on_text

    def add(self, event: Json) -> None:
        match event["type"]:
            case "message_start":
                self.answer["usage"] = event["message"].get("usage") or {}
            case "content_block_start":
                self.answer["content"].append(event["content_block"])
            case "content_block_delta":
                block, delta = self.answer["content"][event["index"]], event["delta"]
                for field in delta.keys() & {"text", "thinking", "signature", "partial_json"}:
                    block[field] = block.get(field, "") + delta[field]
                if delta.get("text"):
                    self._on_text(delta["text"])
            case "message_delta":
                self.answer["stop_reason"] = event["delta"].get("stop_reason")
                usage = event.get("usage") or {}
                self.answer["usage"] |= {key: n for key, n in usage.items() if n is not None}
            case "message_stop":
                self.answer.setdefault("stop_reason", None)
