"""The router's own cost for one model call: CPU by protocol and history length, and memory.

Run: python benchmarks/engines.py. Each protocol gets a fresh process, and the server is in another.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from agent.clock import Clock
from agent.config.file import ConfigFile
from agent.config.settings import CoreSettings
from agent.engines.base import Origin, Request, ToolSchema
from agent.engines.router import Router
from agent.home import Home
from agent.messages import AssistantMessage, ToolCall, ToolResult, UserMessage

CALLS = 50
MODELS = [
    "anthropic:claude-haiku-4-5",
    "openai:gpt-6-luna",
    "groq:llama-3.3-70b-versatile",
    "ollama:llama3.2",
]
# One body that each protocol reads as "ok".
ANSWER = {
    "content": [{"type": "text", "text": "ok"}],
    "stop_reason": "end_turn",
    "output": [{"type": "message", "content": [{"type": "output_text", "text": "ok"}]}],
    "choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}],
    "message": {"content": "ok"},
    "usage": {"input_tokens": 1000, "output_tokens": 1},
}


def request_of(messages):
    schema = {"type": "object", "properties": {"path": {"type": "string", "description": "A path. " * 9}}}
    tools = [ToolSchema(f"tool_{n}", "Does a thing. " * 10, schema) for n in range(15)]
    history = [UserMessage("Go on"), UserMessage("Read them all")]
    for n in range(messages // 2 - 1):
        call = ToolCall(f"call_{n}", "tool_0", json.dumps({"path": f"notes/{n}.md"}))
        history += [AssistantMessage(calls=(call,)), ToolResult(call.id, call.name, "Some text. " * 40)]
    return Request(Origin("routine", watched=False), "Be brief. " * 200, history, tools)


def resident_mb():
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])) / 1024


async def measure(model, url, home):
    async def notify(key, line):
        print(line)

    config = ConfigFile(home.config, CoreSettings)
    engine = {"base_url": url, "api_key": "any"}
    config.update({"super_agent.model": model, f"engines.{model.partition(':')[0]}": engine})
    router, before, started = Router(home, config, Clock(), notify), resident_mb(), time.process_time()
    await router.complete(request_of(2))
    cells = [f"{time.process_time() - started:.1f} s"]
    for request in (request_of(20), request_of(400)):
        started = time.process_time()
        for _ in range(CALLS):
            await router.complete(request)
        cells.append(f"{(time.process_time() - started) / CALLS * 1000:.1f} ms")
    await router.close()
    print(f"| {model.partition(':')[0]} | {' | '.join(cells)} | {resident_mb() - before:.0f} MB |")


async def main():
    from aiohttp import web

    async def answer(request):
        await request.read()
        return web.json_response(ANSWER)

    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(
        "| Engine | First call | 20 messages | 400 messages | Added memory |\n|---|---|---|---|---|",
        flush=True,
    )
    for model in MODELS:
        url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        await (await asyncio.create_subprocess_exec(sys.executable, __file__, model, url)).wait()
    await runner.cleanup()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(*sys.argv[1:], Home(Path(folder))) if sys.argv[1:] else main())
