import io

import pytest
from PIL import Image

from gateway.simulator.faults import ServerError
from gateway.simulator.phone import VirtualPhone
from gateway.simulator.screens.view import ViewNode
from gateway.whatsapp.android.camera import frame_of
from gateway.whatsapp.android.screens.chat import is_whole
from gateway.whatsapp.android.screens.ids import DEFAULT_IDS
from tests.support.office import JumpingClock, text_of

PHOTO_BLUE = (0x4F, 0x8F, 0xC0)


class PhoneWithBanner(VirtualPhone):
    banner = None

    def windows(self):
        if not self.banner:
            return super().windows()
        window = ViewNode(
            "FrameLayout", "", self.banner, ViewNode("TextView", "", self.banner, text="Bank: 482913")
        )
        window.place("com.android.systemui", {})
        return [*super().windows(), window]


@pytest.fixture
def phone():
    return PhoneWithBanner(JumpingClock(pace=1), timezone="Asia/Kolkata")


def photos(office):
    return [notice for notice in office.notices.shown if notice.photo]


def screenshots(office):
    return sum(call.name == "takeScreenshot" for call in office.phone.calls.log)


def at_screenshot(office, happening):
    office.phone.calls.before.append(lambda call: call.name == "takeScreenshot" and happening())


async def test_a_photo_follows_its_digest_as_its_bubble_alone(office):
    await office.hears("Ana", "", kind="photo")
    digest, photo = office.notices.shown
    assert "[photo]" in text_of(digest) and text_of(photo).startswith("🖼 Ana")
    assert photo.quiet and photo.topic == digest.topic
    picture = Image.open(io.BytesIO(photo.photo))
    assert picture.width < 1000 and picture.height < 1200
    assert picture.getpixel((picture.width // 2, picture.height // 2)) == pytest.approx(PHOTO_BLUE, abs=8)
    await office.hears("Ana", "And the price?")
    assert (len(photos(office)), screenshots(office)) == (1, 1)


async def test_photos_on_several_pages_keep_their_captions_and_are_bounded(office):
    for number in range(6):
        office.app.receive("Ana", f"cake {'abcdef'[number]}", kind="photo")
    await office.round()
    captions = [text_of(notice).splitlines()[1] for notice in photos(office)]
    assert len(captions) == 4 and captions == sorted(set(captions))
    assert "more photos on the phone" in office.told[-1]


async def test_view_once_documents_and_groups_are_named_and_never_captured(office):
    office.app.receive("Ana", kind="view_once")
    office.app.receive("Ben", "invoice.pdf", kind="document")
    await office.hears("Club", "", kind="photo", sender="Lu")
    [digest] = office.told
    assert all(name in digest for name in ("[view-once message]", "[document, invoice.pdf]", "[photo]"))
    assert screenshots(office) == 0 and not any("view_once" in each.target for each in office.phone.inputs)


@pytest.mark.parametrize("mishap", ["banner", "moved", "other chat", "failure"])
async def test_a_doubtful_screenshot_is_dropped_and_the_photo_is_still_named(office, mishap):
    def happening():
        match mishap:
            case "banner":
                office.phone.banner = (0, 280, 1080, 2000)
            case "moved":
                office.app.receive("Ana", "More words\n" * 40)
            case "other chat":
                office.phone.owner_opens("Ben")
            case _:
                raise ServerError

    office.app.receive("Ben", kind="photo", read=True)
    at_screenshot(office, happening)
    await office.hears("Ana", "", kind="photo")
    assert screenshots(office) and not photos(office)
    assert "[photo]" in "".join(office.told) and (await office.service.health())["ok"]


async def test_a_photo_waits_for_its_digest(office):
    store = office.service.store
    while await store.counters.book_digest("main", 60 * 60, needs_owner=True):
        pass
    await office.hears("Ben", "👍")
    office.notices.shown.clear()
    await office.hears("Ana", "", kind="photo")
    assert office.told == []
    await office.later(minutes=4.5)
    assert [bool(notice.photo) for notice in office.notices.shown] == [False, True]
    assert await office.database.all("SELECT * FROM photos") == []


def test_real_status_bars_and_launchers_are_not_taken_for_covers(captures):
    clear = 0
    for path in captures.glob("screens/conversation-*.xml"):
        xml = path.read_text(encoding="utf-8")
        frame = frame_of(
            xml, DEFAULT_IDS, "com.whatsapp.w4b" if "com.whatsapp.w4b" in xml else "com.whatsapp"
        )
        for bubble in frame.screen.messages:
            assert not is_whole(bubble) or frame.shows(frame.screen, bubble), path.name
            clear += is_whole(bubble)
    assert clear > 20
