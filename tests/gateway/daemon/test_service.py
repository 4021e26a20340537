"""The daemon as a service: its unit, what it tells systemd, SIGTERM, the journal and /metrics."""

import asyncio
import os
import re
import shutil
import socket
import time

import pytest
from aiohttp import ClientSession
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from agent.engines.scripted import call
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.cli.commands.service import command
from gateway.client.tokens import Tokens
from gateway.daemon.foreground import Systemd
from gateway.daemon.unit import Unit
from gateway.simulator.stand_ins import post_alert
from tests.support.api import until
from tests.support.daemon_process import DaemonProcess
from tests.support.world import running_world, surroundings

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")


@pytest.fixture
def heard(tmp_path_factory, monkeypatch):
    """A stand-in for systemd's socket. Call it for the lines that have come since the last call."""
    path = str(tmp_path_factory.mktemp("s") / "n")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as listener:
        listener.bind(path)
        monkeypatch.setenv("NOTIFY_SOCKET", path)

        def drain():
            try:
                return listener.recv(4096).decode().splitlines() + drain()
            except BlockingIOError:
                return []

        yield drain


@needs_systemd
@pytest.mark.parametrize("system", [False, True])
def test_systemd_accepts_the_unit_whatever_the_homes_name(tmp_path, system):
    unit = Unit(Home(tmp_path / 'my "50%" home').create(), system)
    unit.verify()
    assert 'my \\"50%%\\" home"\n' in unit.text()
    assert ("\nUser=" in unit.text()) == system


@needs_systemd
def test_install_and_uninstall_leave_anothers_unit_alone(home, tmp_path, monkeypatch):
    for tool in ("systemctl", "loginctl"):
        (tmp_path / tool).write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/asked\n')
        (tmp_path / tool).chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    path = tmp_path / "systemd/user/deskhand.service"

    def service(verb, root=home.root):
        CliRunner(env={"DESKHAND_HOME": str(root)}).invoke(command, [verb], catch_exceptions=False)

    service("install")
    assert "Type=notify" in path.read_text()
    for verb in ("install", "uninstall"):
        with pytest.raises(DeskhandError, match="left alone"):
            service(verb, tmp_path)
    service("uninstall")
    assert not path.exists()
    asked = [line.split()[1] for line in (tmp_path / "asked").read_text().splitlines()]
    assert asked == ["daemon-reload", "enable", "restart", "enable-linger", "disable", "daemon-reload"]


async def test_the_watchdog_is_silent_while_the_loop_is_wedged(heard, monkeypatch):
    monkeypatch.setenv("WATCHDOG_USEC", "40000")
    beating = asyncio.create_task(Systemd().beat())
    await until(heard)
    time.sleep(0.2)
    assert heard() == []
    await until(lambda: "WATCHDOG=1" in heard())
    beating.cancel()


@pytest.mark.slow
async def test_sigterm_parks_a_round_and_a_turn_and_the_journal_holds_no_secret(home, heard, monkeypatch):
    stalled = asyncio.Event()

    async def script(request):
        said = request.messages[-1].text
        if "canary-stall" in said and not stalled.is_set():
            stalled.set()
            await asyncio.Event().wait()
        return "canary-answer" if "canary-order" in said else call("reply", text="canary-reply")

    monkeypatch.setenv("WATCHDOG_USEC", "60000000")
    settings = {"whatsapp.settle_seconds": 0, "engines.local.api_key": "canary-key"}
    async with surroundings(home, script, settings=settings) as world:
        daemon, owner, typed = DaemonProcess(home), world.telegram.owner, asyncio.Event()
        journal = home.root.parent / "daemon-stderr.txt"
        journal.touch()
        monkeypatch.setenv("JOURNAL_STREAM", f"{journal.stat().st_dev}:{journal.stat().st_ino}")

        async def stop_once_typed(call):
            if call.name == "setText" and not typed.is_set():
                typed.set()
                daemon.process.terminate()
                await until(lambda: "Stopping" in daemon.stderr)
                await asyncio.sleep(0.3)

        world.phone.calls.after.append(stop_once_typed)
        try:
            await asyncio.to_thread(daemon.start)
            owner.write("canary-stall")
            await stalled.wait()
            world.app.receive("Canary Ruiz", "canary-question")
            assert (
                await post_alert(daemon.url, Tokens(home).bridge("main"), "Canary", "canary-question") == 202
            )
            assert await asyncio.to_thread(daemon.process.wait, 90) == 0
            told = heard()
            assert (told[0], told[-1], "WATCHDOG=1" in told) == ("READY=1", "STOPPING=1", True)
            assert (world.phone.u2, world.phone.foreground == "com.whatsapp") == (None, False)
            assert len(world.app.sent) <= 1
            assert not world.app.chat("Canary Ruiz").draft

            await asyncio.to_thread(daemon.start)
            await owner.wait_for("canary-stall")
            await until(lambda: any("canary-reply" in text for text in world.told))
            owner.write("/new")
            await owner.wait_for("new conversation")
            owner.write("canary-order")
            await owner.wait_for("canary-answer")
            assert await asyncio.to_thread(daemon.stop) == 0
        finally:
            daemon.kill()
        assert len(world.app.sent) == 1
        secrets = "|".join(["canary", world.telegram.token, *filter(None, Tokens(home).existing())])
    assert not re.search(secrets, daemon.stderr + home.log.read_text(), re.IGNORECASE)
    assert all(re.match(r"<[46]>(agent|gateway)\.", line) for line in daemon.stderr.splitlines()), (
        daemon.stderr
    )


async def test_metrics_need_the_owners_token_and_count_a_round(home):
    async with running_world(home, lambda _: call("reply", text="Yes")) as world, ClientSession() as http:
        world.app.receive("Ana", "Are you open?")
        await world.round()
        tokens, statuses = world.daemon.tokens, []
        for token in ("", tokens.bridge("main"), tokens.owner()):
            response = await http.get(
                f"{world.daemon.url}/metrics", headers={"Authorization": f"Bearer {token}"}
            )
            statuses.append(response.status)
        text = await response.text()
    assert (statuses, "Ana" in text) == ([401, 403, 200], False)
    families = text_string_to_metric_families(text)
    values = {
        (each.name, *each.labels.values()): each.value for family in families for each in family.samples
    }
    assert values["deskhand_whatsapp_sends", "main", "sent"] == 1
    assert values["deskhand_model_calls_total", "whatsapp", "local:test", "ok"] == 1
    assert values["deskhand_healthy", "telegram"] == 1
    assert values["deskhand_rounds_total", "main"] >= 2


def test_the_unit_carries_proxies_but_never_a_password_and_outlives_a_killed_child(home, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.example:3128")
    monkeypatch.setenv("ALL_PROXY", "http://me:secret@proxy.example")
    monkeypatch.setenv("NO_PROXY", "stale")
    home.dotenv.write_text("NO_PROXY=localhost\n")
    done = CliRunner().invoke(command, ["install", "--print"], catch_exceptions=False)
    assert {'Environment="HTTPS_PROXY=http://proxy.example:3128"', "OOMPolicy=continue"} <= set(
        done.stdout.splitlines()
    )
    assert "ALL_PROXY" in done.stderr and "secret" not in done.output and "stale" not in done.output
