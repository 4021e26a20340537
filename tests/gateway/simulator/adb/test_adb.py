"""The unmodified adbutils, uiautomator2 and adb against the virtual phone."""

import json
import socket
from http.client import HTTPConnection

import adbutils
import pytest
import uiautomator2
from uiautomator2 import exceptions

from gateway.simulator.faults import Hang, LinkDropped, ServerError
from gateway.simulator.phone import LAUNCHER, VirtualPhone
from tests.support.real_adb import real_adb_server, until
from tests.support.wireless_device import WirelessDevice

ENTRY, SEND = "com.whatsapp:id/entry", "com.whatsapp:id/send"
REPLY = '¿Mañana? 😀\n<b> & "more"'


@pytest.fixture
def ui(device):
    connected = uiautomator2.connect(device, port=9321)
    yield connected
    connected.stop_uiautomator(wait=False)


def answer_ana(phone, ui):
    chat = phone.whatsapp.chat("Ana 🌷")
    phone.whatsapp.receive(chat, "hola")
    ui.app_start("com.whatsapp")
    assert 'text="Ana .."' in ui.dump_hierarchy()
    ui(text="Ana 🌷").click()
    ui(resourceId=ENTRY).set_text(REPLY)
    assert ui(resourceId=ENTRY).get_text() == REPLY
    ui(resourceId=SEND).click()
    ui.press("home")
    assert (chat.sent, chat.unread, phone.foreground, phone.errors) == ([REPLY], 0, LAUNCHER, [])


def test_uiautomator2_answers_a_chat_and_its_server_ends_with_its_stream(phone, ui, device):
    answer_ana(phone, ui)
    assert ui.screenshot().size == ui.window_size() == (1080, 2400)
    assert ui.app_current()["package"] == ui.info["currentPackageName"] == LAUNCHER
    with pytest.raises(exceptions.AccessibilityServiceAlreadyRegisteredError):
        uiautomator2.connect(device, port=9322)
    ui.stop_uiautomator()
    assert phone.u2 is None


def test_what_is_unknown_fails_and_is_recorded(phone, ui):
    with pytest.raises(exceptions.RPCUnknownError):
        ui.jsonrpc.makeCoffee()
    with pytest.raises(exceptions.RPCUnknownError):
        ui.jsonrpc.exist({"mask": 1, "colour": "green"})
    with pytest.raises(exceptions.RPCUnknownError):
        ui.jsonrpc.exist({"mask": 0, "text": "left out of the mask"})
    assert ui.shell("reboot").exit_code == 127
    with pytest.raises(exceptions.UiObjectNotFoundError):
        ui.jsonrpc.getText(ui(text="nobody").selector)
    assert len(phone.errors) == 4


@pytest.mark.parametrize("after", [False, True])
def test_http_500_before_or_after_the_call_takes_effect(phone, ui, device, after):
    phone.owner_uses()
    phone.calls.fail(phone.calls.count + 1, ServerError, after=after)
    connection = HTTPConnection("phone")
    connection.sock = device.create_connection(adbutils.Network.TCP, 9321)
    statuses = []
    for method, params in (("pressKey", ["home"]), ("deviceInfo", [])):
        connection.request("POST", "/jsonrpc/0", json.dumps({"id": 1, "method": method, "params": params}))
        with connection.getresponse() as response:
            statuses.append(response.status)
            response.read()
    connection.close()
    assert statuses == [500, 200]
    assert (phone.foreground == LAUNCHER) == after


def test_a_dropped_link_ends_the_server_and_a_hang_never_answers(phone, ui, device):
    phone.calls.fail(phone.calls.count + 1, LinkDropped)
    with pytest.raises(ConnectionError):
        ui.press("home")
    assert phone.u2 is None
    phone.calls.fail(phone.calls.count + 1, Hang)
    with pytest.raises(adbutils.AdbTimeout):
        device.shell("echo hi", timeout=0.1)
    assert device.shell("echo hi") == "hi"


@pytest.mark.parametrize(
    ("link", "said"), [("offline", "offline"), ("unauthorized", "unauthorized"), ("absent", "not found")]
)
def test_a_phone_that_is_not_online_is_refused_and_the_others_are_not(phone, adb_server, adb, link, said):
    adb_server.phones["spare"] = VirtualPhone(serial="spare")
    phone.link = link
    with pytest.raises(adbutils.AdbError, match=said):
        adb.device("virtual").shell("true")
    assert [device.getprop("ro.serialno") for device in adb.device_list()] == ["spare"]


def test_a_voice_note_is_a_file_that_can_be_listed_and_pulled(phone, device):
    phone.whatsapp.receive("Ana", kind="voice", seconds=3)
    folder = "/storage/emulated/0/Android/media/com.whatsapp/WhatsApp/Media/WhatsApp Voice Notes/202701"
    (note,) = [entry for entry in device.sync.list(folder) if not entry.path.startswith(".")]
    assert (note.path, note.mtime.timestamp()) == ("PTT-20270104-WA0000.opus", phone.clock.now())
    assert device.sync.read_bytes(f"{folder}/{note.path}").startswith(b"OggS")
    with pytest.raises(adbutils.AdbError, match="No such file"):
        device.sync.read_bytes(f"{folder}/missing")


def reach_the_host(phone, device, on_loop):
    async def call_out():
        reader, writer = await phone.dial(7431)
        writer.write(b"alert")
        return reader, writer

    async def hear(reader, writer):
        heard = await reader.read()
        writer.close()
        return heard

    with socket.create_server(("127.0.0.1", 0)) as host:
        host.settimeout(30)
        device.reverse("tcp:7431", f"tcp:{host.getsockname()[1]}")
        assert [item.remote for item in device.reverse_list()] == ["tcp:7431"]
        stream = on_loop(call_out())
        with host.accept()[0] as accepted:
            assert accepted.recv(5) == b"alert"
            accepted.sendall(b"202")
        assert on_loop(hear(*stream)) == b"202"


def test_reverse_carries_a_phone_apps_connection_to_the_host(phone, device, on_loop):
    reach_the_host(phone, device, on_loop)


@pytest.fixture
def real_adb(tmp_path):
    with real_adb_server(tmp_path) as client:
        yield client


def test_it_attaches_to_a_real_adb_server_and_comes_back_after_a_dropped_link(phone, real_adb, on_loop):
    async def drop():
        phone.drop_link()

    def answers():
        try:
            real_adb.connect(wireless.address)
            return device.shell("echo back") == "back"
        except adbutils.AdbError:
            return False

    wireless = on_loop(WirelessDevice(phone).__aenter__())
    try:
        assert real_adb.connect(wireless.address).startswith("connected")
        device = real_adb.device(wireless.address)
        ui = uiautomator2.connect(device)
        answer_ana(phone, ui)
        ui.stop_uiautomator()
        assert phone.u2 is None
        reach_the_host(phone, device, on_loop)
        on_loop(drop())
        until(answers)
        assert device.reverse_list() == []
    finally:
        on_loop(wireless.__aexit__())
