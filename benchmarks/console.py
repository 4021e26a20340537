"""The daemon's own overhead: a real process and the real SDK, against a model that answers at once.

Run from the repository, on Linux: python -m benchmarks.console
"""

import asyncio
import json
import os
import re
import tempfile
import time
from pathlib import Path
from statistics import median

import aiohttp
from aiohttp import web

from agent.home import Home
from gateway.settings import open_config
from tests.support.api import CHAT
from tests.support.daemon_process import DaemonProcess, run_deskhand

STARTS, EXECS, TURNS, CLIENTS, STEPS = 5, 9, 400, 20, 200


class InstantModel:
    """Chat Completions with no checks. The tests' strict server would be most of what was measured."""

    def __init__(self) -> None:
        self.reads_left = 0
        self.gaps: list[float] = []
        self._answered_at = 0.0

    async def answer(self, request: web.Request) -> web.Response:
        await request.read()
        self.gaps.append(time.perf_counter() - self._answered_at)
        message: dict[str, object] = {"role": "assistant", "content": "Done."}
        if self.reads_left:
            self.reads_left -= 1
            read = {"name": "read_file", "arguments": json.dumps({"path": f"{self.reads_left}.txt"})}
            message["tool_calls"] = [{"id": f"call_{self.reads_left}", "type": "function", "function": read}]
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        self._answered_at = time.perf_counter()
        return web.json_response({"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 2}})


def memory(daemon: DaemonProcess) -> str:
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return f"{int(re.findall(r'VmRSS:.(.*) kB', status)[0]) / 1024:.0f} MiB"


def cpu_seconds(daemon: DaemonProcess) -> float:
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def report(measure: str, figure: str) -> None:
    print(f"| {measure} | {figure} |", flush=True)


def time_starts(daemon: DaemonProcess) -> None:
    times = []
    for _ in range(STARTS):
        daemon.stop()
        began = time.perf_counter()
        daemon.start()
        times.append(time.perf_counter() - began)
    report("Start to ready", f"{median(times):.2f} s")


async def time_exec() -> None:
    times = []
    for _ in range(EXECS):
        began = time.perf_counter()
        done = await run_deskhand("exec", "Hello")
        times.append(time.perf_counter() - began)
        assert done.stdout == "Done.\n", done.stderr
    report("`deskhand exec`, daemon warm", f"{median(times) * 1000:.0f} ms")


async def time_turns(daemon: DaemonProcess, http: aiohttp.ClientSession) -> None:
    async def client() -> None:
        for _ in range(TURNS // CLIENTS):
            async with http.post(CHAT, json={"prompt": "Hello"}) as response:
                assert (await response.json())["text"] == "Done."

    began, cpu = time.perf_counter(), cpu_seconds(daemon)
    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    report(f"Turns a second, {CLIENTS} clients", f"{TURNS / (time.perf_counter() - began):.0f}")
    report("The daemon's CPU for one turn", f"{(cpu_seconds(daemon) - cpu) / TURNS * 1000:.1f} ms")
    report(f"Memory after {TURNS} turns", memory(daemon))


async def time_steps(home: Home, model: InstantModel, http: aiohttp.ClientSession) -> None:
    for number in range(STEPS):
        (home.workspace / f"{number}.txt").write_text(f"File {number}. " + "Some words. " * 8)
    model.reads_left, model.gaps = STEPS, []
    async with http.post(CHAT, json={"prompt": "Read them all", "maxIters": STEPS + 5}) as response:
        assert sum(not step["is_error"] for step in (await response.json())["trace"]) == STEPS
    report(f"Between tool steps, {STEPS}-step turn", f"{median(model.gaps[1:]) * 1000:.1f} ms")


async def measure(home: Home) -> None:
    model, app = InstantModel(), web.Application()
    app.router.add_post("/v1/chat/completions", model.answer)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    base_url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    print("| Measure (Chat Completions engine) | Figure |\n|---|---|")
    with DaemonProcess(home) as daemon:
        report("Memory idle, no model set", memory(daemon))
        open_config(home).update({"engines.local.base_url": base_url, "super_agent.model": "local:instant"})
        time_starts(daemon)
        await time_exec()
        async with aiohttp.ClientSession(daemon.url, headers=daemon.headers) as http:
            await time_turns(daemon, http)
            await time_steps(home, model, http)
    await runner.cleanup()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DESKHAND_HOME"] = f"{folder}/home"
        asyncio.run(measure(Home.locate().create()))
