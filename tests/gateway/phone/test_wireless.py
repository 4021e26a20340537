"""A wireless phone is found again wherever it has moved, and no other is taken for it."""

import asyncio

import pytest

from gateway.phone.failure import FailureCode, PhoneFailure
from gateway.phone.settings import PhoneSettings
from gateway.phone.transport import attached
from gateway.simulator.phone import VirtualPhone
from tests.support.real_adb import real_adb_server
from tests.support.rounds import open_bench
from tests.support.wireless_device import WirelessDevice

FIRST, MOVED, OTHER = "192.0.2.7:40001", "192.0.2.9:40002", "192.0.2.8:40003"


@pytest.fixture
async def bench(home):
    async with open_bench(home.database) as opened:
        opened.settings = PhoneSettings(adb_server=opened.adb.address, serial=FIRST)
        network(opened, {FIRST: opened.phone})
        yield opened


def network(bench, phones):
    bench.adb.phones.clear()
    bench.adb.reachable = phones


async def test_it_is_found_on_a_new_port_beside_another_phone_and_after_a_restart(bench):
    await bench.clean_round()
    other = VirtualPhone(bench.clock, serial="virtual2")
    network(bench, {OTHER: other, MOVED: bench.phone})
    bench.app.receive("Ana", "there?")
    await bench.clean_round()
    assert bench.app.sent == [("Ana", "re: there?")] and list(bench.adb.phones) == [MOVED]
    await bench.stop()
    await bench.start()
    await bench.clean_round()
    assert other.calls.count == 0


async def test_another_phone_at_its_address_is_only_asked_who_it_is(bench):
    await bench.clean_round()
    other = VirtualPhone(bench.clock, serial="other")
    network(bench, {FIRST: other})
    assert (await bench.round()).failure.trouble is FailureCode.UNREACHABLE
    assert [call.name.partition(";")[0] for call in other.calls.log] == ["getprop ro.serialno"]
    assert bench.adb.phones == {}


async def test_a_serial_that_many_phones_share_is_not_followed(bench):
    twin = VirtualPhone(bench.clock, serial="0123456789ABCDEF")
    bench.phone.serial = twin.serial
    await bench.clean_round()
    network(bench, {MOVED: twin})
    assert (await bench.round()).failure.trouble is FailureCode.UNREACHABLE
    assert twin.calls.count == 0


async def test_a_real_adb_server_is_connected_again_after_a_drop_and_on_a_new_port(bench, tmp_path):
    async def answers(text):
        bench.app.receive("Ana", text)
        for _ in range(200):
            if not (await bench.round()).failure:
                break
        assert bench.app.sent[-1] == ("Ana", f"re: {text}")

    with real_adb_server(tmp_path) as adb:
        async with WirelessDevice(bench.phone) as first, WirelessDevice(bench.phone) as moved:
            bench.settings = PhoneSettings(adb_server=f"127.0.0.1:{adb.port}", serial=first.address)
            await answers("first?")
            bench.phone.drop_link()
            await answers("after the drop?")
            await first.__aexit__()
            # With mDNS off, as here, the owner has to give adb the new port.
            await asyncio.to_thread(adb.connect, moved.address)
            await answers("on the new port?")
            assert (await bench.phones.device("main", bench.settings)).address == moved.address
    assert len(bench.app.sent) == 3


def test_this_machines_adb_server_is_not_started_when_another_one_is_down(
    tmp_path, monkeypatch, unused_tcp_port
):
    adb = tmp_path / "adb"
    adb.write_text(f"#!/bin/sh\ntouch {tmp_path}/started\n")
    adb.chmod(0o755)
    monkeypatch.setenv("ADBUTILS_ADB_PATH", str(adb))
    with pytest.raises(PhoneFailure, match="cannot reach"):
        attached(f"127.0.0.1:{unused_tcp_port}")
    assert not (tmp_path / "started").exists()
