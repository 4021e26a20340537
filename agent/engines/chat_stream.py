"""Puts a streamed Chat Completions answer together."""

from agent.engine import TextSink
from agent.engines.transport import Json

REASONING_FIELDS = ("reasoning_content", "reasoning_details")
"""The reasoning fields that DeepSeek-style servers and OpenRouter need sent back with a message."""


class ChatStream:
    def __init__(self, on_text: TextSink) -> None:
        self.choice: Json = {"message": {}}
        """It has the same form as an unstreamed answer. A broken stream leaves no finish_reason."""
        self.usage: Json = {}
        self._on_text = on_text
        self._call_at: dict[int | None, Json] = {}

    def add(self, chunk: Json) -> None:
        self.usage = chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage") or self.usage
        for choice in chunk.get("choices") or ():
            self.choice |= {key: choice[key] for key in ("finish_reason", "error") if choice.get(key)}
            delta = choice.get("delta") or {}
            _extend(self.choice["message"], delta, "content", "refusal", "reasoning_content")
            for call in delta.get("tool_calls") or ():
                self._add_call(call)
            for detail in delta.get("reasoning_details") or ():
                self._add_reasoning(detail)
            if delta.get("content"):
                self._on_text(delta["content"])

    def _add_call(self, piece: Json) -> None:
        # Gemini gives no index, and others give every call the same one: a new id or name starts a call.
        index, function = piece.get("index"), piece.get("function") or {}
        call = self._call_at.get(index)
        if call is None or _starts_another(call, piece.get("id"), function.get("name"), index):
            call = self._call_at[index] = {"function": {"name": ""}}
            self.choice["message"].setdefault("tool_calls", []).append(call)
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


def _starts_another(call: Json, call_id: str | None, name: str | None, index: int | None) -> bool:
    if call_id and call.get("id"):
        return bool(call_id != call["id"] and name)
    return bool(name and call["function"]["name"] and index is None)


def _extend(whole: Json, piece: Json, *fields: str) -> None:
    for field in fields:
        if piece.get(field):
            whole[field] = (whole.get(field) or "") + piece[field]
