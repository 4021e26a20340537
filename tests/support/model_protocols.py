"""The server's side of Chat Completions, Messages and Responses, with each provider's rules."""

import base64
import hashlib
import io
import json
import re
from uuid import uuid4

from jsonschema import Draft202012Validator
from PIL import Image

from agent.engine import Origin, Request, ToolSchema
from agent.messages import AssistantMessage, ToolCall, ToolResult, UserMessage


class Rejected(Exception):
    pass


def require(condition, complaint):
    if not condition:
        raise Rejected(complaint)


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


def _halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def _is_json_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


def _request(body, system, messages, tools):
    require(tools or "tool_choice" not in body, "tool_choice needs tools")
    require(body.get("tools") != [], "tools must not be empty")
    may_call = body.get("tool_choice") not in ("none", {"type": "none"})
    return Request(Origin("wire", watched=True), system, messages, tools, may_call)


def _check_schema(schema):
    """By the rules of Gemini, and of llama.cpp, which makes a grammar of it."""
    require(re.fullmatch(r"\^.*\$", schema.get("pattern", "^$")), "Pattern must start with ^ and end with $")
    unknown = {"$ref", "const", "exclusiveMinimum", "exclusiveMaximum", "additionalProperties"} & set(schema)
    require(not unknown, f"Unknown name {unknown}: Cannot find field")
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ()), schema.get("items")]
    for each in filter(None, inner):
        _check_schema(each)


class ChatProtocol:
    """A model whose name starts with gemini signs its calls, and wants the signatures back."""

    def request(self, body):
        if body["model"].startswith(("gemini-3", "openai/gpt-oss")):
            effort = body.get("reasoning_effort", "low")
            require(effort in ("low", "medium", "high"), f"Invalid reasoning_effort: {effort}")
        system, messages, names = "", [], {}
        for message in body["messages"]:
            text = _text(message.get("content"))
            if message["role"] == "system":
                system += text
            elif message["role"] == "user":
                messages.append(UserMessage(text))
            elif message["role"] == "tool":
                require(isinstance(message["content"], str), "a tool message holds text only")
                messages.append(ToolResult(message["tool_call_id"], names.get(message["tool_call_id"]), text))
            else:
                calls = self._calls(body, message.get("tool_calls", []))
                names |= {call.id: call.name for call in calls}
                messages.append(AssistantMessage(text, calls))
        tools = [ToolSchema(**tool["function"]) for tool in body.get("tools", ())]
        for tool in tools:
            _check_schema(tool.parameters)
        return _request(body, system, messages, tools)

    def _calls(self, body, calls):
        if calls and body["model"].startswith("gemini"):
            signature = calls[0].get("extra_content", {}).get("google", {}).get("thought_signature")
            good = (f"signed-{calls[0]['id']}", "skip_thought_signature_validator")
            require(signature in good, "Function call is missing a thought_signature")
        else:
            require(not any("extra_content" in call for call in calls), "extra_content is unsupported")
        require(
            all(_is_json_object(c["function"]["arguments"]) for c in calls), "invalid tool call arguments"
        )
        require(all(0 < len(call["id"]) <= 40 for call in calls), "a call's id has 1 to 40 characters")
        return tuple(ToolCall(call["id"], **call["function"]) for call in calls)

    def _check_as_groq_does(self, body, calls):
        schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in body["tools"]}
        for call in calls:
            fits = Draft202012Validator(schemas[call.name]).is_valid(json.loads(call.arguments))
            require(
                fits, f"tool call validation failed: parameters for tool {call.name} did not match schema"
            )

    def answer(self, body, completion):
        if completion.message.calls and body["model"].startswith("openai/gpt-oss"):
            self._check_as_groq_does(body, completion.message.calls)
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in completion.message.calls
        ]
        if calls and body["model"].startswith("gemini"):
            calls[0]["extra_content"] = {"google": {"thought_signature": f"signed-{calls[0]['id']}"}}
        message = {"role": "assistant", "content": completion.message.text or None}
        finish = {"done": "tool_calls" if calls else "stop", "cut_off": "length", "refused": "content_filter"}
        usage = completion.usage
        return {
            "object": "chat.completion",
            "model": body["model"],
            "choices": [
                {
                    "index": 0,
                    "message": message | ({"tool_calls": calls} if calls else {}),
                    "finish_reason": finish[completion.stop],
                }
            ],
            "usage": {
                "prompt_tokens": usage.input_tokens,
                "completion_tokens": usage.output_tokens,
                "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
            },
        }

    def events(self, body, answer):
        choice = answer["choices"][0]
        deltas = [{"content": half} for half in _halves(choice["message"]["content"] or "")]
        for index, call in enumerate(choice["message"].get("tool_calls", ())):
            function = call["function"]
            deltas.append({"tool_calls": [call | {"index": index, "function": function | {"arguments": ""}}]})
            for half in _halves(function["arguments"]):
                deltas.append({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
        yield from ({"choices": [{"index": 0, "delta": delta}]} for delta in deltas)
        yield {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
        if body.get("stream_options", {}).get("include_usage"):
            yield {"choices": [], "usage": answer["usage"]}
        yield "[DONE]"


class MessagesProtocol:
    """Every answer starts with thinking, whose signature binds it to all that came before."""

    def request(self, body):
        require("max_tokens" in body, "max_tokens is required")
        require(not {"temperature", "top_p", "top_k"} & set(body), "sampling parameters are not supported")
        require(body.get("tool_choice", {}).get("type") not in ("any", "tool"), "tool_choice cannot force")
        messages = []
        for index, message in enumerate(body["messages"]):
            blocks = message["content"]
            require(blocks, "content must not be empty")
            require(all(b["text"].strip() for b in blocks if b["type"] == "text"), "a text block is blank")
            if message["role"] == "assistant":
                messages.append(self._assistant(blocks, self._signature(body, index)))
                continue
            for block in blocks:
                if block["type"] == "tool_result":
                    text, failed = _text(block.get("content")), block.get("is_error", False)
                    require(text or not failed, "an error result must have content")
                    messages.append(ToolResult(block["tool_use_id"], "", text, failed))
                else:
                    messages.append(UserMessage(block.get("text", "")))
        self._check_images(body)
        ids = [call.id for m in messages if m.role == "assistant" for call in m.calls]
        require(len(set(ids)) == len(ids), "tool_use ids must be unique")
        tools = [ToolSchema(t["name"], t["description"], t["input_schema"]) for t in body.get("tools", ())]
        return _request(body, _text(body.get("system")), messages, tools)

    def _check_images(self, body):
        blocks = [block for message in body["messages"] for block in message["content"]]
        blocks += [inner for block in blocks for inner in block.get("content", ())]
        sources = [block["source"] for block in blocks if block["type"] == "image"]
        for source in sources:
            with Image.open(io.BytesIO(base64.b64decode(source["data"]))) as image:
                require(image.get_format_mimetype() == source["media_type"], "the media type does not match")
                require(max(image.size) <= (2000 if len(sources) > 20 else 8000), "an image is too large")

    def _assistant(self, blocks, signature):
        for block in blocks:
            require(block["type"] in ("text", "thinking", "tool_use"), "unknown block")
            require(
                block.get("signature", signature) == signature, "the history under a thinking block changed"
            )
        uses = [block for block in blocks if block["type"] == "tool_use"]
        require(all(re.fullmatch(r"[a-zA-Z0-9_-]+", use["id"]) for use in uses), "bad tool_use id")
        require(all(isinstance(use["input"], dict) for use in uses), "input must be an object")
        calls = tuple(ToolCall(use["id"], use["name"], json.dumps(use["input"])) for use in uses)
        return AssistantMessage(_text(blocks), calls)

    def _signature(self, body, count):
        prefix = [body["model"], _text(body.get("system")), body.get("tools"), body["messages"][:count]]
        return hashlib.sha256(json.dumps(prefix, sort_keys=True).encode()).hexdigest()

    def answer(self, body, completion):
        message, usage = completion.message, completion.usage
        signature = self._signature(body, len(body["messages"]))
        content = [{"type": "thinking", "thinking": "Let me see.", "signature": signature}]
        content += [{"type": "text", "text": message.text}] if message.text else []
        for call in message.calls:
            content.append(
                {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
            )
        stop = {"done": "tool_use" if message.calls else "end_turn", "cut_off": "max_tokens"}
        return {
            "type": "message",
            "role": "assistant",
            "content": content,
            "stop_reason": stop.get(completion.stop, "refusal"),
            "usage": {
                "input_tokens": usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens,
                "output_tokens": usage.output_tokens,
                "cache_read_input_tokens": usage.cached_tokens,
                "cache_creation_input_tokens": usage.cache_write_tokens,
            },
        }

    def events(self, body, answer):
        start = {"content": [], "stop_reason": None, "usage": answer["usage"] | {"output_tokens": 1}}
        yield {"type": "message_start", "message": answer | start}
        for index, block in enumerate(answer["content"]):
            if block["type"] == "tool_use":
                empty, text = {"input": {}}, json.dumps(block["input"]) if block["input"] else ""
                deltas = [
                    {"type": "input_json_delta", "partial_json": half} for half in _halves(text) or [""]
                ]
            else:
                empty = {key: "" for key in block if key != "type"}
                deltas = [
                    {"type": f"{key}_delta", key: part}
                    for key in empty
                    for part in ([block[key]] if key == "signature" else _halves(block[key]))
                ]
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        usage = {"output_tokens": answer["usage"]["output_tokens"], "input_tokens": None}
        yield {"type": "message_delta", "delta": {"stop_reason": answer["stop_reason"]}, "usage": usage}
        yield {"type": "message_stop"}


class ResponsesProtocol:
    """A reasoning model that stores nothing: an item with an id needs its reasoning before it."""

    def request(self, body):
        require(not {"max_tokens", "temperature"} & set(body), "unsupported parameter")
        require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens is below the minimum of 16")
        require(body.get("store") is False, "this server keeps nothing")
        messages, thought = [], None
        for item in body["input"]:
            kind = item.get("type", "message")
            if kind == "reasoning":
                require(item.get("encrypted_content") == f"sealed-{body['model']}", "unreadable reasoning")
                thought = item["id"].removeprefix("rs_")
                continue
            require("id" not in item or item["id"].endswith(f"_{thought}"), "an item lacks its reasoning")
            if kind == "function_call_output":
                messages.append(ToolResult(item["call_id"], "", _text(item["output"])))
            elif kind == "function_call":
                require(0 < len(item["call_id"]) <= 64, "call_id has 1 to 64 characters")
                said = messages.pop() if messages[-1].role == "assistant" else AssistantMessage()
                call = ToolCall(item["call_id"], item["name"], item["arguments"])
                messages.append(AssistantMessage(said.text, (*said.calls, call)))
            else:
                role = UserMessage if item["role"] == "user" else AssistantMessage
                messages.append(role(_text(item["content"])))
        require(all(t.get("strict") is False for t in body.get("tools", ())), "schema is not strict")
        tools = [ToolSchema(t["name"], t["description"], t["parameters"]) for t in body.get("tools", ())]
        return _request(body, body.get("instructions", ""), messages, tools)

    def answer(self, body, completion):
        message, usage, thought = completion.message, completion.usage, uuid4().hex
        output = [{"type": "reasoning", "id": f"rs_{thought}", "summary": []}]
        if "reasoning.encrypted_content" in body.get("include", ()):
            output[0]["encrypted_content"] = f"sealed-{body['model']}"
        if message.text:
            refused = completion.stop == "refused"
            part = {"type": "refusal", "refusal": message.text}
            content = [part if refused else {"type": "output_text", "text": message.text, "annotations": []}]
            head = {"type": "message", "id": f"msg_{thought}", "role": "assistant", "phase": "final_answer"}
            output.append(head | {"content": content})
        for index, call in enumerate(message.calls):
            head = {"type": "function_call", "id": f"fc{index}_{thought}", "call_id": call.id}
            output.append(head | {"name": call.name, "arguments": call.arguments})
        cut_off = completion.stop == "cut_off"
        return {
            "status": "incomplete" if cut_off else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if cut_off else None,
            "error": None,
            "output": output,
            "usage": {
                "input_tokens": usage.input_tokens,
                "output_tokens": usage.output_tokens,
                "input_tokens_details": {
                    "cached_tokens": usage.cached_tokens,
                    "cache_write_tokens": usage.cache_write_tokens,
                },
            },
        }

    def events(self, body, answer):
        yield {"type": "response.created", "response": answer | {"status": "in_progress", "output": []}}
        for item in answer["output"]:
            for half in _halves(_text(item.get("content"))):
                yield {"type": "response.output_text.delta", "delta": half}
            yield {"type": "response.output_item.done", "item": item}
        yield {"type": f"response.{answer['status']}", "response": answer}
