"""Mends a server's answers before the SDK checks them, because it rejects a whole answer for one bad part."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import mcp_types as types
from pydantic import TypeAdapter, ValidationError

Json = dict[str, Any]

_BLOCK: TypeAdapter[types.ContentBlock] = TypeAdapter(types.ContentBlock)


async def tolerant(message: Any, call_next: Callable[[Any], Awaitable[Json]]) -> Json:
    """The client's middleware."""
    answer = await call_next(message)
    if message.method == "tools/list" and isinstance(answer.get("tools"), list):
        named = (
            each for each in answer["tools"] if isinstance(each, dict) and isinstance(each.get("name"), str)
        )
        return answer | {"tools": list(map(_tool, named))}
    if message.method == "tools/call" and answer.get("resultType", "complete") == "complete":
        return _result(answer)
    return answer


def _tool(given: Json) -> Json:
    """Only the fields that we use. The server itself checks the arguments of a call."""
    schema = given["inputSchema"] if isinstance(given.get("inputSchema"), dict) else {}
    kept = {key: value for key, value in schema.items() if key not in ("$schema", "properties", "required")}
    if isinstance(properties := schema.get("properties"), dict):
        kept["properties"] = {
            name: each if isinstance(each, dict) else {"description": json.dumps(each)}
            for name, each in properties.items()
        }
    if isinstance(required := schema.get("required"), list):
        kept["required"] = [name for name in required if isinstance(name, str)]
    description = str(given.get("description") or given.get("title") or "")
    return {"name": given["name"], "description": description, "inputSchema": kept | {"type": "object"}}


def _result(given: Json) -> Json:
    """Every result as content blocks. Structured content is added unless a text block says the same."""
    result = dict(given)
    content, data = result.get("content") or [], result.pop("structuredContent", None)
    blocks = [_block(each) for each in (content if isinstance(content, list) else [content])]
    if data is not None and not any(
        _says(block["text"], data) for block in blocks if block["type"] == "text"
    ):
        blocks.append(_as_text(data))
    return result | {"content": blocks, "isError": bool(result.get("isError"))}


def _block(given: Any) -> Json:
    if not isinstance(given, dict):
        return _as_text(given)
    block = {key: value for key, value in given.items() if key != "annotations"}
    try:
        _BLOCK.validate_python(block, by_name=False)
    except ValidationError:
        return _as_text(block)
    return block if "type" in block else _as_text(block)


def _as_text(value: object) -> Json:
    return {
        "type": "text",
        "text": value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
    }


def _says(text: str, data: object) -> bool:
    """Python servers wrap a plain value as {"result": value}."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = text
    return data in (value, {"result": value}, {"result": text})
