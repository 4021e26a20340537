"""The daemon as a process: starting, stopping, dying and logging."""

import asyncio
import json
import logging
import os
import socket
import subprocess
import sys

import aiohttp
import pytest

from agent.engines.scripted import call
from agent.system.errors import DeskhandError
from gateway.client.lock import holder_of
from gateway.client.process import stop_daemon
from gateway.daemon.logs import MAX_LOG_BYTES, start_logging
from gateway.daemon.wiring import running_daemon
from gateway.settings import open_config
from tests.support.api import CHAT, next_frame, open_api
from tests.support.daemon_process import DaemonProcess, deskhand, run_deskhand
from tests.support.model_server import model_server

HEAVY = {
    "openai",
    "anthropic",
    "telegram",
    "adbutils",
    "uiautomator2",
    "lxml",
    "PIL",
    "mcp",
    "ruamel",
    "playwright",
}


async def test_a_second_daemon_on_one_home_refuses_to_start(home):
    async with open_api(home) as api:
        with pytest.raises(DeskhandError, match=rf"already running .* \(pid {os.getpid()}\)"):
            await running_daemon(home).__aenter__()
        assert f"http://{holder_of(home).address}" == api.daemon.url
    assert holder_of(home) is None


def test_a_taken_port_is_one_clear_line_even_from_the_background(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        open_config(home).update({"server.port": taken.getsockname()[1]})
        done = deskhand("daemon", "start")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "another program has that port): change server.port" in done.stderr


async def test_two_clients_at_once_start_one_daemon_which_stops_cleanly(home):
    open_config(home).update({"server.port": 0, "super_agent.model": "mock"})
    try:
        both = await asyncio.gather(*(run_deskhand("exec", "Hello") for _ in range(2)))
        assert [(done.returncode, bool(done.stdout)) for done in both] == [(0, True)] * 2, both
        pid = holder_of(home).pid
        assert f"pid {pid}" in deskhand("daemon", "status").stdout
        assert deskhand("daemon", "stop").stdout == f"Stopped (pid {pid})\n"
    finally:
        stop_daemon(home)
    assert deskhand("daemon", "status").returncode == 3
    logged = deskhand("daemon", "logs").stdout
    assert (logged.count("Listening on"), logged.endswith("Stopped\n"), "Hello" in logged) == (1, True, False)


@pytest.mark.slow
async def test_kill_9_amid_parallel_calls_leaves_a_history_that_a_strict_provider_accepts(home):
    (home.workspace / "a.txt").write_text("tea")
    (home.workspace / ".env").write_text("A=1")
    # Reading a credential waits for the owner, which holds the parallel reads open.
    calls = [
        call("create_task", title="Once"),
        call("read_file", path="a.txt"),
        call("read_file", path=".env"),
    ]
    body = {"prompt": "First", "conversation": "c1", "canAnswer": True}
    async with model_server([calls, call("list_tasks"), "Recovered"]) as model:
        open_config(home).update(model.config)
        with DaemonProcess(home) as daemon:
            async with aiohttp.ClientSession(headers=daemon.headers) as http:
                async with http.post(f"{daemon.url}{CHAT}/stream", json=body) as stream:
                    approval = await next_frame(stream, "approval")
                    daemon.kill()
                assert holder_of(home) is None
                daemon.start()
                late = await http.post(
                    f"{daemon.url}/api/approvals/{approval['id']}", json={"choice": "once"}
                )
                assert "restart" in (await late.json())["error"]
                answer = await http.post(daemon.url + CHAT, json=body | {"prompt": "Second"})
                result = await answer.json()
            assert daemon.stop() == 0
    assert result["text"] == "Recovered"
    assert result["trace"][0]["result"].count("Once") == 1
    history = json.dumps(model.bodies[-1]["messages"])
    assert (history.count("First"), history.count("interrupted"), "A=1" in history) == (1, 2, False)
    assert "Traceback" not in daemon.stderr


def test_a_daemon_with_no_model_phone_or_bot_loads_no_heavy_library(home):
    open_config(home).update({"server.port": 0})
    program = (
        "import asyncio, sys\n"
        "from agent.system.home import Home\n"
        "from gateway.daemon.wiring import running_daemon\n"
        "async def main():\n"
        "    async with running_daemon(Home.locate()) as daemon:\n"
        "        await daemon.health()\n"
        "asyncio.run(main())\n"
        "print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-P", "-c", program], text=True).split())
    assert "aiohttp" in loaded
    assert not loaded & HEAVY


def test_the_log_is_private_bounded_and_stars_secrets_old_and_new(home, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    log, secrets = logging.getLogger("gateway.test"), ["12:old"]
    start_logging(home.log, lambda: secrets, to_stderr=False, verbose=False)
    for _ in range(5):
        log.info("x" * (MAX_LOG_BYTES // 2))
    secrets[:] = ["new-key", ""]
    log.error("GET http://me:pw@host/bot12%3Aold", exc_info=ValueError("12:old and new-key"))
    logging.getLogger("httpx").info("a whole request")
    logging.root.handlers[0].close()
    assert home.log.read_text().endswith("GET http://***@host/bot***\nValueError: *** and ***\n")
    files = list(home.run.glob("daemon.log*"))
    assert sum(file.stat().st_size for file in files) <= 2 * MAX_LOG_BYTES
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}


def test_a_line_that_a_full_disk_refuses_gives_no_secret_away():
    script = (
        "import logging; from gateway.daemon.logs import start_logging\n"
        "key = 'sk-' + 'canary'\n"
        "start_logging('/dev/full', lambda: [key], to_stderr=True, verbose=False)\n"
        "logging.warning('Refused %s', key)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "Refused ***" in done.stderr
    assert "sk-canary" not in done.stderr
