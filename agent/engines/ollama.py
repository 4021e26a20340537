"""Ollama's native chat API. Its Chat Completions route silently drops text that does not fit."""

import json

from agent.config.model_id import ModelId
from agent.engine import Completion, EngineError, Failure, Request, Stop, TextSink, Usage
from agent.engines.adapter import Adapter, built
from agent.engines.attachments import EncodedFile, load
from agent.engines.chat_completions import function_tools, media_after_results, read_calls
from agent.engines.failures import unknown_model
from agent.engines.history import converted
from agent.engines.thoughts import ThoughtFilter, without_thoughts
from agent.engines.transport import Json, Transport
from agent.messages import AssistantMessage, Message, Replay, ToolResult

_PATH = "/api/chat"
_THINK: dict[str, bool | str] = {"none": False, "minimal": "low", "xhigh": "high", "max": "high"}


class Ollama(Adapter):
    def __init__(self, transport: Transport) -> None:
        super().__init__(transport)
        self._widened: set[str] = set()
        """Models that needed our larger context window. They keep it, because a change reloads the model."""

    def takes_pdfs(self) -> bool:
        return False

    async def check(self, model: ModelId) -> None:
        listing = await self.transport.get("/api/tags", model.name)
        pulled = {each["name"].lower() for each in listing["models"] or ()}
        if not pulled & {model.name.lower(), f"{model.name.lower()}:latest"}:
            raise unknown_model(self.endpoint, model.name)

    async def ask(self, model: ModelId, request: Request, on_text: TextSink | None) -> Completion:
        body = await built(_body, model, request)
        answer = await self._in_a_window_that_fits(body, on_text)
        said = answer["message"]
        message = AssistantMessage(
            without_thoughts(said.get("content") or ""),
            read_calls(said.get("tool_calls") or ()),
            Replay(self.author(model), said["thinking"]) if said.get("thinking") else None,
        )
        stop: Stop = "cut_off" if answer.get("done_reason") == "length" else "done"
        return Completion(message, model.plain, _usage(answer), stop)

    async def _in_a_window_that_fits(self, body: Json, on_text: TextSink | None) -> Json:
        name = body["model"]
        if name not in self._widened:
            try:
                answer = await self._exchange(body, on_text)
            except EngineError as error:
                if error.failure is not Failure.OVERFLOW:
                    raise
            else:
                if not self._ran_out_of_window(answer, body):
                    return answer
                if on_text:
                    on_text("\n\n")
        body["options"]["num_ctx"] = self.endpoint.settings.context_tokens
        try:
            answer = await self._exchange(body, on_text)
        except EngineError as error:
            if error.failure is Failure.OVERFLOW:
                raise EngineError(error.failure, f"{error} (engines.ollama.context_tokens)") from None
            raise
        self._widened.add(name)
        return answer

    def _ran_out_of_window(self, answer: Json, body: Json) -> bool:
        """Whether the answer was cut short by a window smaller than ours."""
        usage = _usage(answer)
        return (
            answer.get("done_reason") == "length"
            and "num_predict" not in body["options"]
            and usage.input_tokens + usage.output_tokens < self.endpoint.settings.context_tokens * 0.9
        )

    async def _exchange(self, body: Json, on_text: TextSink | None) -> Json:
        if not on_text:
            return await self.transport.post(_PATH, body | {"stream": False})
        said: Json = {"content": "", "thinking": "", "tool_calls": []}
        finished: list[Json] = []
        show = ThoughtFilter(on_text)

        def add(line: Json) -> None:
            piece = line.get("message") or {}
            for field in said.keys() & piece.keys():
                said[field] += piece[field] or ""
            if piece.get("content"):
                show(piece["content"])
            if line.get("done"):
                finished.append(line)

        await self.transport.stream_lines(_PATH, body, add)
        return finished[0] | {"message": said}


def _body(model: ModelId, request: Request) -> Json:
    system = [{"role": "system", "content": request.system}] if request.system else []
    options = {"num_predict": request.choice.max_tokens, "temperature": request.choice.temperature}
    body: Json = {
        "model": model.name,
        "messages": system
        + converted(request, _turn, lambda new: list(map(_turn, media_after_results(new)))),
        "options": {name: value for name, value in options.items() if value is not None},
        "truncate": False,
        "shift": False,
    }
    # Ollama has no tool_choice, so a turn's last step is sent without the tools.
    if request.tools and request.may_call_tools:
        body["tools"] = function_tools(request.tools)
    if model.effort:
        body["think"] = _THINK.get(model.effort, model.effort)
    return body


def _usage(answer: Json) -> Usage:
    return Usage(answer.get("prompt_eval_count") or 0, answer.get("eval_count") or 0)


def _turn(message: Message) -> Json:
    if isinstance(message, ToolResult):
        return {
            "role": "tool",
            "content": message.text,
            "tool_name": message.name,
            "tool_call_id": message.call_id,
        }
    if isinstance(message, AssistantMessage):
        calls = [
            {"id": call.id, "function": {"name": call.name, "arguments": json.loads(call.arguments)}}
            for call in message.calls
        ]
        thinking = message.replay.data if message.replay else ""
        return {"role": "assistant", "content": message.text, "tool_calls": calls, "thinking": thinking}
    parts = [message.content, *load(message.attachments)]
    text = "\n".join(part for part in parts if isinstance(part, str))
    return {
        "role": "user",
        "content": text,
        "images": [part.data for part in parts if isinstance(part, EncodedFile)],
    }
