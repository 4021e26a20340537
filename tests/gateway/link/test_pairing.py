"""`deskhand phone link` and `unlink`. The command runs in a thread, on real time."""

import asyncio
import tarfile

import pytest
from click.testing import CliRunner

from agent.credentials import is_credential
from agent.system.clock import Clock
from gateway.backup.packing import pack
from gateway.cli.main import deskhand
from gateway.link import pairing
from gateway.link.events import Connected
from gateway.link.identity import identity_path
from gateway.phone.failure import PhoneFailure
from gateway.phone.phones import Phones
from gateway.settings import open_config
from gateway.setup.add_phone import ACCOUNT_RISK
from gateway.simulator.adb.server import AdbServer
from gateway.simulator.kdeconnect import KdeConnect
from gateway.simulator.phone import VirtualPhone
from tests.support.api import until
from tests.support.link import linked, pair


async def run(*arguments, typed=None):
    return await asyncio.to_thread(CliRunner().invoke, deskhand, ["phone", *arguments], typed)


@pytest.fixture
async def app():
    async with KdeConnect(VirtualPhone()) as app:
        yield app


async def test_a_phone_with_no_adb_is_paired_and_unpaired(app, home, database, tmp_path):
    codes = []
    app.owner_accepts = lambda code: not codes.append(code)
    result = await run("link", app.address, "--app", "business", typed="y\n")
    assert result.exit_code == 0, result.exception
    assert f"Pairing code: {codes[0]}" in result.stdout
    assert ACCOUNT_RISK in result.stderr
    phone = open_config(home)().phones["main"]
    assert (phone.adb, phone.is_business, phone.link.pinned) == (False, True, app.credentials.certificate)
    async with Phones.open(database, Clock()) as phones:
        with pytest.raises(PhoneFailure, match="no adb"):
            await phones.device("main", phone)

    key = identity_path(home)
    assert key.stat().st_mode & 0o777 == 0o600
    assert is_credential(key, home)
    await asyncio.to_thread(pack, home, tmp_path / "backup")
    with tarfile.open(tmp_path / "backup") as archive:
        assert f"deskhand-home/{key.name}" in archive.getnames()

    assert (await run("unlink")).exit_code == 0
    await until(lambda: not app.trusted, 10)
    assert open_config(home)().phones == {}


async def test_a_phone_with_adb_keeps_its_settings(app, home):
    open_config(home).update({"phones.desk": {"serial": "abc", "pin": "1234"}})
    assert (await run("link", app.address, "--yes")).exit_code == 0
    [phone] = open_config(home)().phones.values()
    assert (phone.adb, phone.serial, phone.link.device_id) == (True, "abc", app.device_id)
    assert phone.pin


async def test_a_linked_phone_that_gains_adb_keeps_its_link(app, home):
    pair(home, app)
    async with AdbServer(VirtualPhone()) as adb:
        assert (await run("add", "--name", "main", "--adb-server", adb.address)).exit_code == 0
    phone = open_config(home)().phones["main"]
    assert (phone.adb, phone.serial, phone.link.device_id) == (True, "virtual", app.device_id)


async def test_a_new_address_for_adb_keeps_the_link_and_another_phone_cannot_take_it(app, home):
    phone, wireless = VirtualPhone(), "127.0.0.1:5555"
    pair(home, app, adb=True, serial=phone.serial)
    async with AdbServer(VirtualPhone(serial="other")) as adb:
        adb.phones[wireless] = phone
        refused = await run("add", "other", "--name", "main", "--adb-server", adb.address)
        assert "phone unlink --name main" in str(refused.exception)
        assert (await run("add", wireless, "--name", "main", "--adb-server", adb.address)).exit_code == 0
    settings = open_config(home)().phones["main"]
    assert (settings.serial, settings.link.device_id) == (wireless, app.device_id)


@pytest.mark.parametrize(("accepts", "error"), [(False, "refused"), (True, "Nothing was paired")])
async def test_a_no_on_either_side_leaves_nothing_paired(app, home, accepts, error):
    app.owner_accepts = lambda code: accepts
    assert error in str((await run("link", app.address, typed="n\n")).exception)
    assert (app.trusted, open_config(home)().phones) == ({}, {})


async def test_the_second_whatsapp_is_added_beside_a_running_link_without_unpairing(home):
    phone = VirtualPhone(packages=("com.whatsapp", "com.whatsapp.w4b"))
    async with linked(home, phone) as rig:
        result = await run("link", rig.app.address, "--name", "shop", "--app", "business", "--yes")
        assert result.exit_code == 0, result.exception
        assert "kdeconnect.pair" not in [packet["type"] for packet in rig.app.received]
        await rig.links.follow(open_config(home)().phones)
        while await rig.next() != Connected("shop"):
            pass


async def test_a_changed_certificate_is_paired_again_for_both_whatsapps(app, home):
    pair(home, app)
    pair(home, app, "shop", package="com.whatsapp.w4b")
    app.change_certificate()
    assert "Pairing code" in (await run("link", app.address, "--name", "main", "--yes")).stdout
    assert {each.link.pinned for each in open_config(home)().phones.values()} == {app.credentials.certificate}


async def test_a_silent_phone_and_a_bad_address_are_named(app, monkeypatch):
    monkeypatch.setattr(pairing, "SEARCH_SECONDS", 0.1)
    app.set_reachable(False)
    assert f"did not answer at {app.address}" in str((await run("link", app.address)).exception)
    assert "must be HOST or HOST:PORT" in str((await run("link", "a b:99999")).exception)
