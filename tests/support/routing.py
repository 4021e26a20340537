"""A real router in front of loopback model servers."""

import json
import time
from contextlib import AsyncExitStack

import pytest
from aiohttp import web

from agent.config.file import ConfigFile
from agent.config.settings import CoreSettings
from agent.engine import ModelChoice, Origin, Request, ToolSchema
from agent.engines.router import Router
from agent.messages import AssistantMessage, ToolCall, ToolResult, UserMessage
from agent.system.clock import Clock
from tests.support.model_protocols import require
from tests.support.model_server import HttpError, ModelServer, model_server

KEY = "sk-canary-0123456789"
WEATHER = ToolSchema(
    "get_weather",
    "The weather in a city.",
    {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
)
OWNER = Origin("cli", watched=True)
ROUTINE = Origin("routine", watched=False)
ROUND = Origin("whatsapp", watched=False)


def asking(*messages, origin=OWNER, tools=(), system="Be brief.", may_call_tools=True, **choice):
    history = [UserMessage(each) if isinstance(each, str) else each for each in messages or ["hi"]]
    return Request(origin, system, history, tools, may_call_tools, ModelChoice(**choice))


class NoonClock(Clock):
    """Stands still at a recent noon, UTC, and skips every wait."""

    def __init__(self):
        self.time = (time.time() // 86_400 - 0.5) * 86_400
        self.waits = []

    def now(self):
        return self.time

    async def wait(self, event, seconds):
        self.waits.append(seconds)
        self.time += seconds
        return False


class RouterBench:
    def __init__(self, home, stack):
        self.home, self._stack = home, stack
        self.config = ConfigFile(home.config, CoreSettings)
        self.clock = NoonClock()
        self.told = []
        self.restart()

    def restart(self):
        async def notify(key, line):
            self.told.append(line)

        self.router = Router(self.home, self.config, self.clock, notify)
        self._stack.push_async_callback(self.router.close)

    async def serve(self, provider, script=lambda request: "ok", **options):
        kind = options.pop("kind", OllamaServer if provider == "ollama" else ModelServer)
        server = await self._stack.enter_async_context(model_server(script, key=KEY, kind=kind, **options))
        self.config.update({f"engines.{provider}": {"base_url": server.url, "api_key": KEY}})
        return server

    def use(self, primary, *chain, **super_agent):
        # A busy machine must not fail a health check.
        fallback = {"models": chain, "health_timeout_ms": 30_000}
        self.config.update({"super_agent": {"model": primary, "model_fallback": fallback, **super_agent}})

    async def ask(self, *messages, on_text=None, **options):
        return await self.router.complete(asking(*messages, **options), on_text)

    def ledger(self):
        files = sorted(self.home.usage.glob("*.jsonl"))
        return [json.loads(line) for file in files for line in file.read_text().splitlines()]


@pytest.fixture
async def bench(home):
    async with AsyncExitStack() as stack:
        yield RouterBench(home, stack)


class OllamaServer(ModelServer):
    """Has one model, a window of 4,096 tokens, and errors worded as Ollama 0.24 words them."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.app.router.add_get("/api/tags", self._tags)
        self.app.router.add_post("/api/chat", self._chat)

    async def _tags(self, request):
        return web.json_response({"models": [{"name": "llama3.2:latest"}]})

    async def _chat(self, request):
        body = await request.json()
        self.bodies.append(body)
        if body["model"] != "llama3.2":
            raise HttpError(404, {"error": f"model '{body['model']}' not found"})
        require(body["truncate"] is False and body["shift"] is False, "this would truncate silently")
        if len(json.dumps(body["messages"])) / 4 > body["options"].get("num_ctx", 4096):
            raise HttpError(400, {"error": "the input length exceeds the context length"})
        history = [self._message(turn) for turn in body["messages"] if turn["role"] != "system"]
        completion = await self.complete(asking(*history, may_call_tools="tools" in body))
        message, usage = completion.message, completion.usage
        calls = [{"function": {"name": c.name, "arguments": json.loads(c.arguments)}} for c in message.calls]
        said = {"message": {"role": "assistant", "content": message.text, "tool_calls": calls}}
        end = {"done": True, "done_reason": "length" if completion.stop == "cut_off" else "stop"}
        end |= {"prompt_eval_count": usage.input_tokens, "eval_count": usage.output_tokens}
        if not body["stream"]:
            return web.json_response(said | end)
        lines = [said] if self.break_streams else [said, end | {"message": {"content": ""}}]
        return web.Response(text="".join(json.dumps(line) + "\n" for line in lines))

    def _message(self, turn):
        if turn["role"] == "tool":
            return ToolResult(turn["tool_call_id"], turn["tool_name"], turn["content"])
        if turn["role"] == "user":
            return UserMessage(turn["content"])
        made = [(call["id"], *call["function"].values()) for call in turn["tool_calls"]]
        require(all(isinstance(arguments, dict) for *_, arguments in made), "arguments must be an object")
        return AssistantMessage(turn["content"], tuple(ToolCall(i, n, json.dumps(a)) for i, n, a in made))
