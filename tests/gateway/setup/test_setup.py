"""Setup against the simulator: a newcomer at a terminal, and a script."""

import asyncio
import re
import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from functools import partial

import pytest
from click.testing import CliRunner

from agent.system.errors import DeskhandError
from gateway.cli.commands.setup import command
from gateway.client.lock import holder_of
from gateway.client.process import stop_daemon
from gateway.settings import open_config
from gateway.setup.add_phone import ADB_REPLACED, use_adb_that_pairs
from gateway.simulator.kdeconnect import KdeConnect
from gateway.simulator.phone import VirtualPhone
from gateway.simulator.stand_ins import post_alert, stand_ins
from tests.support.model_server import model_server
from tests.support.real_adb import ALONE, BINARY
from tests.support.terminal import on_terminal

KEY = "the-right-key"


@asynccontextmanager
async def bare_server(home, phone):
    async with stand_ins(phone) as outside, model_server(lambda _: "OK", key=KEY) as model:
        open_config(home).update({"server.port": 0, "telegram.base_url": outside.telegram.base_url})
        try:
            yield outside, model
        finally:
            await asyncio.to_thread(stop_daemon, home)


async def setup(*arguments):
    return await asyncio.to_thread(CliRunner().invoke, command, arguments, catch_exceptions=False)


@pytest.mark.slow
async def test_a_newcomer_gets_through_with_every_slip_put_right_on_the_spot(home):
    phone = VirtualPhone()
    phone.whatsapp.owner_writes("Ben", "See you", ago=900)
    phone.link = "unauthorized"
    async with bare_server(home, phone) as (outside, model):
        with on_terminal("setup", "--adb-server", outside.adb.address) as terminal:

            async def answer(*pairs):
                for question, typed in pairs:
                    await terminal.expect(question)
                    terminal.type(f"{typed}\n")

            await answer(("Your name", "Marta"), ("assistant's name", ""), ("Language", "ES"))
            await answer(("zona horaria", "Madrid"), ("such as Europe/Madrid", "europe/madrid"))
            await answer(
                ("Modelo, o skip", "local:test"), ("dirección", model.url), ("Clave de API", "a-wrong-key")
            )
            await terminal.expect("rechazó esa clave")
            await answer(("[local:test]", ""), ("dirección", ""), ("Clave de API", KEY))
            await answer(("Token del bot", "123:wrong-token"))
            await terminal.expect("Telegram rechaza ese token")
            await answer(("Token del bot", outside.telegram.token))
            await terminal.expect("Te espero")
            assert "▀" in terminal.screen
            outside.telegram.owner.write("/start " + re.search(r"\?start=(\S+)", terminal.screen)[1])
            await terminal.expect("prohíben")
            await answer(("Seguimos", "sí"), ("[draft]", ""), ("carried", ""), ("Conectado por", ""))
            await terminal.expect("Esperando al teléfono")
            phone.link = "device"
            await terminal.expect("solo lee sus notificaciones")
            await answer(("PIN (", ""), ("el modelo los entienda", ""))
            await answer(("Configurar un puente?", "s"), ("Escuchar en", "127.0.0.1:0"))
            await terminal.expect("Esperando una alerta")
            url, token = re.search(
                r"POST (\S+?)/api\S+\s+Authorization: Bearer (\w+)", terminal.screen
            ).groups()
            assert await post_alert(url, token) == 202
            await terminal.expect("Llegó una alerta")
            await answer(("Tu horario", "de 9 a 20"), ("precios principales", ""), ("lista de precios", ""))
            await terminal.expect("Todo va bien")
            await terminal.expect("Ahora prueba el envío")
            assert await terminal.finished() == 0
            assert not re.search(f"{KEY}|a-wrong-key|wrong-token|{outside.telegram.token}", terminal.screen)
        settings = open_config(home)()
        assert (settings.whatsapp.mode, settings.user.language) == ("draft", "es")
        assert home.public_facts.read_text() == "Horario: de 9 a 20\n"
        assert settings.user.timezone == "Europe/Madrid" and not settings.whatsapp.understand_media
        assert settings.telegram.owner_id == outside.telegram.settings()["owner_id"]
        assert (settings.phones["main"].serial, phone.whatsapp.sent) == ("virtual", [])

        before, daemon = (home.config.read_text(), home.identity.read_text()), holder_of(home)
        again = await setup()
        assert again.exit_code == 0, again.output
        assert (home.config.read_text(), home.identity.read_text(), holder_of(home)) == (*before, daemon)


async def test_a_script_pairs_over_wifi_and_a_bad_answer_changes_nothing(home):
    phone = VirtualPhone()
    async with bare_server(home, phone) as (outside, model):
        outside.adb.phones.clear()
        outside.adb.pairing_codes = {"phone.test:37000": "123456"}
        outside.adb.reachable = {"phone.test:41000": phone}
        flags = f"""--model local:test --base-url {model.url} --api-key {KEY} --no-start --pin 0042
            --telegram-token {outside.telegram.token} --telegram-owner 7 --adb-server {outside.adb.address}
            --pair phone.test:37000 --serial phone.test:41000""".split()
        with pytest.raises(DeskhandError, match="--accept-risk"):
            await setup(*flags)
        with pytest.raises(DeskhandError, match="not paired"):
            await setup("phone", *flags, "--accept-risk", "--pair-code", "654321")
        done = await setup(*flags, "--accept-risk", "--pair-code", "123456", "--mode", "auto")
        assert (done.exit_code, holder_of(home)) == (0, None), done.output
        saved = open_config(home)().phones["main"]
        assert (saved.serial, saved.pin.get_secret_value()) == ("phone.test:41000", "0042")

        before = home.config.read_text()
        with socket.create_server(("127.0.0.1", 0)) as taken:
            for bad in (
                ("model", "--api-key", "wrong"),
                ("telegram", "--telegram-token", "123:wrong"),
                ("telegram", "--telegram-token", "no token"),
                ("phone", "--pin", "12"),
                ("bridge", "--bridge-listen", f"127.0.0.1:{taken.getsockname()[1]}"),
            ):
                with pytest.raises(DeskhandError):
                    await setup(*bad)
                assert home.config.read_text().replace(',\n  "bridge": {}', "") == before


@pytest.mark.slow
async def test_with_no_adb_a_flagged_phone_is_asked_about_again_and_can_be_skipped(home):
    with on_terminal("setup", "phone", "--accept-risk", "--mode", "watch", "--serial", "x") as terminal:
        await terminal.expect("adb cannot reach")
        await terminal.expect("Connected by")
        terminal.type("skip\n")
        assert await terminal.finished() == 0
    assert open_config(home)().phones == {}


@pytest.mark.skipif(not BINARY.exists(), reason="this build of adbutils has no adb binary")
async def test_an_adb_that_cannot_pair_gives_way_and_a_refused_code_is_one_line(home, tmp_path):
    """Debian 12's adb is played by a script on PATH and a server that knows no mDNS. The new one is real."""
    old = tmp_path / "adb"
    old.write_text('#!/bin/sh\necho " connect HOST[:PORT]"\n')
    old.chmod(0o700)

    async def old_server(reader, writer):
        request = await reader.readexactly(int(await reader.readexactly(4), 16))
        if request == b"host:kill":
            server.close()
        writer.write(b"OKAY" if request == b"host:kill" else b"FAIL0014unknown host service")
        writer.close()

    server = await asyncio.start_server(old_server, "127.0.0.1", 0)
    phone = await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1", 0)
    adb_port, phone_port = (each.sockets[0].getsockname()[1] for each in (server, phone))
    environment = ALONE | dict.fromkeys(["PATH", "HOME", "TMPDIR"], str(tmp_path))
    environment |= {"DESKHAND_HOME": str(home.root), "ANDROID_ADB_SERVER_PORT": str(adb_port)}
    run = partial(asyncio.to_thread, subprocess.run, env=environment, capture_output=True, text=True)
    async with server, phone:
        try:
            pair = ["phone", "pair", f"127.0.0.1:{phone_port}"]
            done = await run([sys.executable, "-m", "gateway.cli", *pair], input="123456\n")
        finally:
            await run([BINARY, "kill-server"])
    assert ADB_REPLACED in done.stderr
    assert done.stderr.splitlines()[-1].startswith("deskhand: The phone was not paired: Failed")


def test_with_no_adb_that_pairs_it_says_what_to_install():
    with pytest.raises(DeskhandError, match="platform-tools"):
        use_adb_that_pairs()


@pytest.mark.slow
async def test_a_business_phones_automatic_texts_are_asked_for_or_given_by_flag(home):
    async with stand_ins(VirtualPhone(packages=("com.whatsapp.w4b",))) as outside:
        flags = (
            "phone",
            "--accept-risk",
            "--no-start",
            "--mode",
            "auto",
            "--adb-server",
            outside.adb.address,
        )
        await setup(*flags, "--business-text", "Hello, and welcome!", "--business-text", "We are closed")
        with on_terminal("setup", *flags) as terminal:
            for question, typed in (
                ("Keep the phone", "y"),
                ("Enter for no more", "Back on Monday"),
                ("Enter for no more", ""),
            ):
                await terminal.expect(question)
                terminal.type(f"{typed}\n")
            await terminal.expect("PIN (")
    texts = open_config(home)().whatsapp.business_texts
    assert texts == ("Hello, and welcome!", "We are closed", "Back on Monday")


async def test_a_carried_phone_is_led_to_the_link_and_is_asked_for_no_pin(home):
    async with KdeConnect(VirtualPhone()) as app:
        done = await setup("phone", "--accept-risk", "--link", app.address, "--app", "business")
    assert done.exit_code == 0, done.output
    phone = open_config(home)().phones["main"]
    assert done.output.count("forbid automated") == 1
    assert (phone.adb, phone.is_business, phone.link.device_id) == (False, True, app.device_id)
    assert "KDE Connect" in done.output
    assert "PIN" not in done.output
    assert "Developer options" not in done.output


async def test_hours_and_prices_are_published_and_a_second_run_replaces_them(home, tmp_path):
    (prices := tmp_path / "prices.csv").write_text("name,price\nBread,2.50\nCake,30.00\n")
    done = await setup("facts", "--hours", "9 to 5", "--prices", "Bread 2.50", "--publish", str(prices))
    assert "Published prices.csv" in done.output
    await setup("facts", "--hours", "9 to 8")
    assert home.public_facts.read_text() == "Opening hours: 9 to 8\nPrices: Bread 2.50\n"
    with pytest.raises(DeskhandError, match="missing"):
        await setup("facts", "--publish", str(tmp_path / "missing.csv"))
