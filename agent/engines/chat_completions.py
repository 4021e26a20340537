"""Chat Completions, as Gemini, Groq, OpenRouter and other compatible servers speak it."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from agent.config.model_id import ModelId
from agent.engine import Completion, Request, Stop, TextSink, ToolSchema, Usage
from agent.engines.adapter import Adapter, built
from agent.engines.attachments import EncodedFile, load
from agent.engines.failures import garbled, interrupted, unreadable
from agent.engines.history import converted, read_call
from agent.engines.quirks import adjusted
from agent.engines.thoughts import ThoughtFilter, without_thoughts
from agent.engines.transport import Json, Transport
from agent.messages import AssistantMessage, Message, Replay, ToolCall, ToolResult, UserMessage

# Servers make up finish reasons of their own. One that is not listed here counts as a whole answer.
_CUT_OFF = re.compile(r"length|max_(output_)?tokens|context_window")
_REFUSED = re.compile(
    r"content_filter|safety|recitation|prohibited|blocklist|spii|sensitive|refusal|guardrail"
)
_GARBLED = re.compile(r"malformed|unexpected_tool_call")
_INTERRUPTED = re.compile(r"error|abort|insufficient_system_resource")
# Without a limit, OpenRouter wants credit for the longest answer that the model can give.
_OPENROUTER_MAX_TOKENS = 16_000
_THREE_LEVELS: dict[str | None, str] = {"none": "low", "minimal": "low", "xhigh": "high", "max": "high"}
_MAY_NOT_THINK = re.compile(r"gemini-2\.5-flash|qwen")
# Gemini requires a signature on each step's first call. This one is for calls by other models.
_FOREIGN_CALL = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class ChatCompletions(Adapter):
    def __init__(self, transport: Transport, path: str = "/chat/completions") -> None:
        super().__init__(transport)
        self._path = path
        if self.endpoint.provider == "openrouter":
            self.listing_path = "/key"  # Its list of models is huge, and needs no key.

    def takes_pdfs(self) -> bool:
        return self.endpoint.provider in ("gemini", "openrouter")

    async def ask(self, model: ModelId, request: Request, on_text: TextSink | None) -> Completion:
        body = await built(self._body, model, request)
        if on_text:
            stream = ChatStream(ThoughtFilter(on_text))
            body = adjusted(body | {"stream_options": {"include_usage": True}}, self.quirks[model.name])
            marked_done = await self.transport.stream_events(self._path, body, stream.add)
            choice, usage = stream.choice, stream.usage
            if not (stream.has_ended or (marked_done and choice["message"])):
                raise unreadable(self.endpoint)
        else:
            answer = await self.transport.post(self._path, adjusted(body, self.quirks[model.name]))
            choice, usage = answer["choices"][0], answer.get("usage") or {}
        self.transport.checked(choice, model.name)
        # Gemini gives no message when it blocks an answer.
        said = choice.get("message") or {}
        if said.get("refusal"):
            return Completion(AssistantMessage(said["refusal"]), model.plain, _usage(usage), "refused")
        return Completion(self._message(model, said), model.plain, _usage(usage), self._stop(model, choice))

    def _stop(self, model: ModelId, choice: Json) -> Stop:
        reason = str(choice.get("finish_reason")).lower()
        # OpenRouter adds the provider's own reason.
        if _GARBLED.search(f"{reason} {choice.get('native_finish_reason')}".lower()):
            raise garbled(self.endpoint, model.name)
        if _INTERRUPTED.search(reason):
            raise interrupted(self.endpoint)
        return "refused" if _REFUSED.search(reason) else "cut_off" if _CUT_OFF.search(reason) else "done"

    def _message(self, model: ModelId, said: Json) -> AssistantMessage:
        made = _calls_in(said)
        kept = {
            "fields": {field: said[field] for field in REASONING_FIELDS if said.get(field)},
            "calls": [call.get("extra_content") for call in made],
        }
        replay = Replay(self.author(model), kept) if made or kept["fields"] else None
        return AssistantMessage(without_thoughts(_text_of(said.get("content"))), read_calls(made), replay)

    def _body(self, model: ModelId, request: Request) -> Json:
        system = [{"role": "system", "content": request.system}] if request.system else []
        body: Json = {"model": model.name, "messages": system + converted(request, self, self._history)}
        if request.tools:
            is_groq = self.endpoint.provider == "groq"
            body["tools"] = function_tools(map(_for_groq, request.tools) if is_groq else request.tools)
            if not request.may_call_tools:
                body["tool_choice"] = "none"
        is_openrouter = self.endpoint.provider == "openrouter"
        if request.choice.max_tokens or is_openrouter:
            body["max_tokens"] = request.choice.max_tokens or _OPENROUTER_MAX_TOKENS
        if request.choice.temperature is not None:
            body["temperature"] = request.choice.temperature
        if model.effort:
            effort = _nearest_effort(self.endpoint.provider, model)
            body |= {"reasoning": {"effort": effort}} if is_openrouter else {"reasoning_effort": effort}
        if is_openrouter and model.name.startswith("anthropic/"):
            body["cache_control"] = {"type": "ephemeral"}
        return body

    def _history(self, messages: Sequence[Message]) -> list[Json]:
        turns: list[Json] = []
        for message in media_after_results(messages):
            if isinstance(message, AssistantMessage):
                turns.append(self._assistant(message))
            elif isinstance(message, ToolResult):
                turns.append({"role": "tool", "tool_call_id": message.call_id, "content": message.text})
            elif message.attachments:
                parts = [message.content or "(no text)", *load(message.attachments)]
                turns.append({"role": "user", "content": [self._part(part) for part in parts]})
            elif turns and turns[-1]["role"] == "user" and isinstance(turns[-1]["content"], str):
                # Many local chat templates insist that roles alternate.
                turns[-1]["content"] += f"\n\n{message.content}"
            else:
                turns.append({"role": "user", "content": message.content})
        return turns

    def _assistant(self, message: AssistantMessage) -> Json:
        turn: Json = {"role": "assistant", "content": message.text or None}
        calls: list[Json] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
        if message.replay:
            turn |= message.replay.data["fields"]
            for call, extra in zip(calls, message.replay.data["calls"], strict=False):
                if extra:
                    call["extra_content"] = extra
        if calls and self.endpoint.provider == "gemini":
            calls[0].setdefault("extra_content", _FOREIGN_CALL)
        return turn | {"tool_calls": calls} if calls else turn

    def _part(self, part: EncodedFile | str) -> Json:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        if part.is_image or self.endpoint.provider == "gemini":
            return {"type": "image_url", "image_url": {"url": part.url}}
        return {"type": "file", "file": {"filename": part.name, "file_data": part.url}}


def _nearest_effort(provider: str, model: ModelId) -> str | None:
    """The closest effort level that the provider accepts. Gemini and Groq reject the others."""
    if provider not in ("gemini", "groq") or (model.effort == "none" and _MAY_NOT_THINK.search(model.name)):
        return model.effort
    return _THREE_LEVELS.get(model.effort, model.effort)


@lru_cache(maxsize=512)
def _for_groq(tool: ToolSchema) -> ToolSchema:
    return replace(tool, parameters=_taking_nulls(tool.parameters))


def _taking_nulls(schema: Json) -> Json:
    """Allow null for optional arguments. Groq's models write null, and Groq checks it by the schema."""
    if "items" in schema:
        return schema | {"items": _taking_nulls(schema["items"])}
    if "properties" not in schema:
        return schema
    properties = {name: _taking_nulls(each) for name, each in schema["properties"].items()}
    for name in properties.keys() - schema.get("required", ()):
        each = properties[name] = dict(properties[name])
        for key, null in (("enum", None), ("anyOf", {"type": "null"})):
            if key in each:
                each[key] = [*each[key], null]
        if isinstance(each.get("type"), str):
            each["type"] = [each["type"], "null"]
    return schema | {"properties": properties}


def function_tools(tools: Iterable[ToolSchema]) -> list[Json]:
    return [{"type": "function", "function": vars(tool)} for tool in tools]


def read_calls(calls: Sequence[Json]) -> tuple[ToolCall, ...]:
    functions = ((call.get("id"), call.get("function") or {}) for call in calls)
    return tuple(read_call(call_id, each.get("name"), each.get("arguments")) for call_id, each in functions)


def _calls_in(said: Json) -> list[Json]:
    """Older servers give a single `function_call`."""
    return said.get("tool_calls") or (
        [{"function": said["function_call"]}] if said.get("function_call") else []
    )


def _text_of(content: str | list[Json] | None) -> str:
    """Mistral and some proxies give a list of parts, with the reasoning among them."""
    if isinstance(content, list):
        return "".join(
            part.get("text") or "" for part in content if part.get("type") in ("text", "output_text")
        )
    return content or ""


def media_after_results(messages: Sequence[Message]) -> list[Message]:
    """A tool message holds only text, so its files follow the step's last result, as a user message."""
    result: list[Message] = []
    waiting: list[Message] = []
    for message in messages:
        if not isinstance(message, ToolResult):
            result += waiting
            waiting = []
        elif message.attachments:
            waiting.append(UserMessage(f"Returned by {message.name}:", attachments=message.attachments))
        result.append(message)
    return result + waiting


def _usage(usage: Json) -> Usage:
    prompt, details = usage.get("prompt_tokens") or 0, usage.get("prompt_tokens_details") or {}
    # Gemini bills thinking as output, and counts it only in the total.
    output = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - prompt)
    return Usage(prompt, output, details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0)


REASONING_FIELDS = ("reasoning_content", "reasoning_details")
"""The reasoning fields that DeepSeek-style servers and OpenRouter need sent back with a message."""
_ENDINGS = ("finish_reason", "native_finish_reason", "error")


class ChatStream:
    def __init__(self, on_text: TextSink) -> None:
        self.choice: Json = {"message": {}}
        """It has the same form as an unstreamed answer."""
        self.has_ended = False
        """Whether a chunk came that only the end of an answer has."""
        self.usage: Json = {}
        self._on_text = on_text
        self._call_at: dict[int | None, Json] = {}

    def add(self, chunk: Json) -> None:
        self.usage = chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage") or self.usage
        self.has_ended |= bool(chunk.get("usage") and self.choice["message"] and not chunk.get("choices"))
        for choice in chunk.get("choices") or ():
            self.choice |= {key: choice[key] for key in _ENDINGS if choice.get(key)}
            # A server that cannot stream sends the whole message.
            is_whole = "message" in choice and "delta" not in choice
            self.has_ended |= is_whole or any(map(choice.get, _ENDINGS))
            delta = choice.get("message" if is_whole else "delta") or {}
            text = _text_of(delta.get("content"))
            _extend(
                self.choice["message"], delta | {"content": text}, "content", "refusal", "reasoning_content"
            )
            for call in _calls_in(delta):
                self._add_call(call)
            for detail in delta.get("reasoning_details") or ():
                self._add_reasoning(detail)
            if text:
                self._on_text(text)

    def _add_call(self, piece: Json) -> None:
        # Gemini gives no index, and others give every call the same one: a new id or name starts a call.
        index, function = piece.get("index"), piece.get("function") or {}
        if isinstance(function.get("arguments"), dict):
            function = function | {"arguments": function["arguments"] and json.dumps(function["arguments"])}
        call = self._call_at.get(index)
        if call is None or _starts_another(call, piece.get("id"), function):
            call = self._call_at[index] = {"function": {"name": ""}}
            self.choice["message"].setdefault("tool_calls", []).append(call)
        self._call_at[None] = call  # Some servers give the index only in a call's first piece.
        call |= {key: piece[key] for key in ("id", "extra_content") if piece.get(key)}
        call["function"]["name"] = function.get("name") or call["function"]["name"]
        _extend(call["function"], function, "arguments")

    def _add_reasoning(self, piece: Json) -> None:
        details = self.choice["message"].setdefault("reasoning_details", [])
        last = details[-1] if details else {}
        if "data" in piece or any(last.get(key) != piece.get(key) for key in ("type", "index")) or not last:
            details.append(piece)
        else:
            _extend(last, piece, "text", "summary", "signature")


def _starts_another(call: Json, call_id: str | None, function: Json) -> bool:
    name, so_far = function.get("name"), call["function"]
    if not (name and so_far["name"]):
        return False
    if name != so_far["name"] or (call_id and call.get("id") and call_id != call["id"]):
        return True
    # Some servers repeat the name in every piece, so only a second set of arguments shows a second call.
    return bool(function.get("arguments")) and _is_json(so_far.get("arguments") or "")


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _extend(whole: Json, piece: Json, *fields: str) -> None:
    for field in fields:
        if piece.get(field):
            whole[field] = (whole.get(field) or "") + piece[field]
