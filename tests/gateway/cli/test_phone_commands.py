import asyncio
import re

import pytest
from click.testing import CliRunner

from agent.system.errors import DeskhandError
from gateway.cli.main import deskhand
from gateway.phone.dump import read_windows
from gateway.settings import open_config
from gateway.simulator.adb.server import AdbServer
from gateway.simulator.phone import VirtualPhone
from gateway.whatsapp.android.screens.export import without_personal_text
from gateway.whatsapp.android.screens.ids import DEFAULT_IDS
from gateway.whatsapp.android.screens.read import read_screen

BOTH = ("com.whatsapp", "com.whatsapp.w4b")


@pytest.fixture
async def adb():
    async with AdbServer(VirtualPhone()) as server:
        yield server


async def run(*arguments, typed=None):
    words = ["phone", *map(str, arguments)]
    result = await asyncio.to_thread(CliRunner().invoke, deskhand, words, input=typed, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


async def add(adb, *arguments):
    return await run("add", "--adb-server", adb.address, *arguments)


async def test_a_phone_added_without_setup_starts_in_draft_and_the_risk_is_stated(adb, home):
    said = await add(adb)
    assert open_config(home)().whatsapp.mode == "draft"
    assert "restrict or ban" in said and "The mode is draft" in said


async def test_the_only_phone_is_added_with_its_app_and_is_not_touched(adb, home):
    phone = adb.phones["virtual"] = VirtualPhone(packages=BOTH[1:])
    await add(adb)
    await add(adb)
    [(name, settings)] = open_config(home)().phones.items()
    assert (name, settings.serial, settings.package) == ("main", "virtual", BOTH[1])
    assert phone.inputs == phone.errors == []


@pytest.mark.parametrize(
    ("link", "others", "packages", "complaint"),
    [
        ("absent", 0, BOTH[:1], "No phone is attached"),
        ("unauthorized", 0, BOTH[:1], "Allow USB debugging"),
        ("device", 1, BOTH[:1], "Name one of: virtual, other0"),
        ("device", 0, BOTH, "--app business"),
    ],
)
async def test_nothing_is_guessed(adb, home, link, others, packages, complaint):
    adb.phones["virtual"] = VirtualPhone(packages=packages)
    adb.phones["virtual"].link = link
    adb.phones |= {f"other{number}": VirtualPhone() for number in range(others)}
    with pytest.raises(DeskhandError, match=complaint):
        await add(adb)
    assert open_config(home)().phones == {}


async def test_a_paired_phone_needs_its_own_name_and_inherits_no_pin(adb, home):
    await add(adb)
    open_config(home).set_typed("phones.main.pin", "7391")
    adb.reachable, adb.pairing_codes = (
        {"192.0.2.7:5555": VirtualPhone(serial="b")},
        {"192.0.2.7:37000": "123456"},
    )
    pair = ("pair", "192.0.2.7:37000", "--adb-server", adb.address)
    with pytest.raises(DeskhandError, match="Wrong password"):
        await run(*pair, typed="654321")
    await run(*pair, typed="123456\n")
    with pytest.raises(DeskhandError, match="--name"):
        await add(adb, "192.0.2.7:5555")
    await add(adb, "192.0.2.7:5555", "--name", "main")
    settings = open_config(home)().phones["main"]
    assert (settings.serial, settings.pin) == ("192.0.2.7:5555", None)


@pytest.mark.parametrize(
    ("key", "value", "complaint"),
    [
        ("mian.pin", "7391", "same WhatsApp"),
        ("b.serial", "A", "same WhatsApp"),
        ("main.pin", "73x1", "digits"),
    ],
)
def test_a_second_name_for_one_whatsapp_and_a_bad_pin_are_refused(home, key, value, complaint):
    open_config(home).set_typed("phones.main.serial", "A")
    with pytest.raises(DeskhandError, match=complaint) as refusal:
        open_config(home).set_typed(f"phones.{key}", value)
    assert "73" not in str(refusal.value)


async def test_a_capture_holds_nobodys_words_and_can_be_inspected(adb, tmp_path):
    phone, file = adb.phones["virtual"], tmp_path / "bug.xml"
    phone.whatsapp.receive("Zoë Ruiz", "Call 699887766, Müller 谢谢")
    phone.owner_opens("Zoë Ruiz")
    await add(adb)
    await run("capture", file)
    assert not re.search("Zoë|Ruiz|699887766|Müller|谢", file.read_text())
    assert '"xxxx 111111111, xxxxxx xx"' in await run("inspect", file)
    assert (phone.inputs, phone.u2) == ([], None)
    with pytest.raises(DeskhandError, match="exists"):
        await run("capture", file)


def test_real_screens_read_the_same_without_their_words(captures):
    def outline(xml):
        screen = read_screen(xml)
        rows = [(row.unread, row.muted, row.tap) for row in getattr(screen, "rows", ())]
        bubbles = [(each.direction, each.kind, each.delivery) for each in getattr(screen, "messages", ())]
        return screen.screen, rows, bubbles

    kept = set()
    for path in sorted((captures / "screens").glob("*.xml")):
        xml = path.read_text()
        scrubbed = without_personal_text(xml, DEFAULT_IDS)
        assert outline(scrubbed) == outline(xml), path.name
        nodes = [node for window in read_windows(scrubbed, {}) for node in window.part().nodes]
        kept |= {node.id for node in nodes if re.search(r"[^\Wx1]", node.text + node.description)}
    assert kept <= {
        *("date", "status", "description", "unread_divider_tv", "archive_row_counter"),
        *("conversations_row_date", "conversations_row_message_count"),
    }
