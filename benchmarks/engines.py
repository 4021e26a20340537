"""The router's own cost for one model call: CPU by protocol and history length, and memory.

Each protocol gets a fresh process, and the server is in another.
"""

import asyncio
import json
import os
import sys
import time

from agent.config.file import ConfigFile
from agent.config.settings import CoreSettings
from agent.engine import Origin, Request, ToolSchema
from agent.engines.router import Router
from agent.messages import AssistantMessage, ToolCall, ToolResult, UserMessage
from agent.system.clock import Clock
from agent.system.home import Home
from benchmarks.rig.figures import heading, memory_of, ms, row

CALLS = 50
MODELS = (
    "anthropic:claude-haiku-4-5",
    "openai:gpt-6-luna",
    "groq:llama-3.3-70b-versatile",
    "ollama:llama3.2",
)


def request_of(messages):
    schema = {"type": "object", "properties": {"path": {"type": "string", "description": "A path. " * 9}}}
    tools = [ToolSchema(f"tool_{n}", "Does a thing. " * 10, schema) for n in range(15)]
    history = [UserMessage("Go on"), UserMessage("Read them all")]
    for n in range(messages // 2 - 1):
        call = ToolCall(f"call_{n}", "tool_0", json.dumps({"path": f"notes/{n}.md"}))
        history += [AssistantMessage(calls=(call,)), ToolResult(call.id, call.name, "Some text. " * 40)]
    return Request(Origin("routine", watched=False), "Be brief. " * 200, history, tools)


async def measure(model, url):
    async def notify(key, line):
        print(line)

    async def cpu_for_a_call(request, calls):
        began = time.process_time()
        for _ in range(calls):
            await router.complete(request)
        return ms((time.process_time() - began) / calls)

    home, provider = Home.locate(), model.partition(":")[0]
    config = ConfigFile(home.config, CoreSettings)
    engine = {"base_url": url, "api_key": "any"}
    config.update({"super_agent.model": model, f"engines.{provider}": engine})
    router, before = Router(home, config, Clock(), notify), memory_of(os.getpid())
    times = [await cpu_for_a_call(request_of(size), n) for size, n in ((2, 1), (20, CALLS), (400, CALLS))]
    await router.close()
    row(provider, *times, f"{memory_of(os.getpid()) - before:.0f} MiB")


async def main():
    # Not at the top, or each measured process would have their libraries loaded already.
    from benchmarks.rig.desk import scratch_home
    from benchmarks.rig.instant_model import instant_model

    heading("Engine", "First call", "20 messages", "400 messages", "Added memory")
    async with instant_model() as server:
        for model in MODELS:
            with scratch_home():
                command = (sys.executable, "-m", "benchmarks.engines", model, server.url)
                assert await (await asyncio.create_subprocess_exec(*command)).wait() == 0


if __name__ == "__main__":
    asyncio.run(measure(*sys.argv[1:]) if sys.argv[1:] else main())
