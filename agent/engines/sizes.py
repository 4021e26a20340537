"""How large a request is, without a tokenizer."""

import json

from agent.engines.base import Request, Usage
from agent.messages import AssistantMessage, Message, UserMessage

CHARS_PER_TOKEN = 4


def estimate_tokens(chars: int) -> int:
    return -(-chars // CHARS_PER_TOKEN)


def message_chars(message: Message) -> int:
    if isinstance(message, AssistantMessage):
        return len(message.text) + sum(len(call.name) + len(call.arguments) for call in message.calls)
    return len(message.content if isinstance(message, UserMessage) else message.text)


def prompt_tokens(request: Request) -> int:
    tools = sum(len(json.dumps(vars(tool), separators=(",", ":"))) for tool in request.tools)
    return estimate_tokens(len(request.system) + tools + sum(map(message_chars, request.messages)))


def estimated_usage(request: Request, answer: AssistantMessage) -> Usage:
    return Usage(prompt_tokens(request), estimate_tokens(message_chars(answer)))
