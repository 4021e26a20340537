from xml.etree import ElementTree

import pytest

from gateway.simulator.android import touch
from gateway.simulator.chats import AppDialog
from gateway.simulator.screens.obstacles import BLOCKERS


def find(phone, name):
    return [node for node in phone.windows()[0].walk() if node.name == name]


def texts(phone, name):
    return [node.text for node in find(phone, name)]


def tap(phone, name):
    touch.tap(phone, *find(phone, name)[0].centre)


def drag(phone, distance, speed=0):
    start = 1700 if distance > 0 else 400
    touch.swipe(phone, (500, start), (500, start - distance), speed)


def test_the_list_reorders_below_its_pins_and_gives_counts_only_in_descriptions(phone):
    app = phone.whatsapp
    app.receive(app.add_chat("Pinned", pinned=True), "old", read=True)
    app.receive(app.add_chat("Away", archived=True), "hidden")
    for title in ("Ana", "Ben", "Ana"):
        app.receive(title, "x" * 200)
    phone.owner_uses(app.package)
    assert texts(phone, "conversations_row_contact_name") == ["Pinned", "Ana", "Ben"]
    badges = [(node.text, node.desc) for node in find(phone, "conversations_row_message_count")]
    assert badges == [("", "2 unread messages"), ("", "1 unread message")]
    assert texts(phone, "single_msg_tv")[1] == "x" * 128


def test_a_new_account_has_no_list_and_no_button_to_start_a_chat(phone):
    phone.owner_uses("com.whatsapp")
    assert find(phone, "conversations_empty_nux_container")
    assert find(phone, "android:id/list") == find(phone, "fab") == []


def test_rows_lose_parts_at_the_edges_and_a_fast_swipe_goes_further(phone):
    for number in range(60):
        phone.whatsapp.receive(f"Chat {number}", "hi")
    phone.owner_uses("com.whatsapp")
    drag(phone, 450)
    first, *_, last = [{part.name for part in row.walk()} for row in find(phone, "contact_row_container")]
    assert "single_msg_tv" in first
    assert "conversations_row_contact_name" not in first
    assert "conversations_row_message_count" not in last
    touch.tap(phone, 700, 150)
    assert phone.whatsapp.opened == []
    before = phone.screen.scrolled
    drag(phone, 450, speed=4000)
    assert phone.screen.scrolled - before > 3 * before


def test_a_chat_opens_at_its_divider_and_an_arrival_there_raises_no_badge(phone):
    app = phone.whatsapp
    for number in range(60):
        app.receive("Ana", f"m{number}", read=number < 30)
    phone.owner_opens("Ana")
    assert texts(phone, "unread_divider_tv") == ["30 unread messages"]
    assert texts(phone, "message_text")[:2] == ["m29", "m30"]
    app.receive("Ana", "late")
    assert "late" not in texts(phone, "message_text")
    tap(phone, "scroll_bottom")
    assert (texts(phone, "message_text")[-1], app.chat("Ana").unread) == ("late", 0)


def test_a_group_names_only_the_first_bubble_of_a_run(phone):
    for sender in ("Lu", "Lu", "Jo", "Lu"):
        phone.whatsapp.receive("Class", "hi", sender=sender)
    phone.owner_opens("Class")
    assert texts(phone, "name_in_group_tv") == ["Lu", "Jo", "Lu"]


def test_a_long_message_is_cut_until_read_more(phone):
    phone.whatsapp.receive("Ana", "a" * 900)
    phone.owner_opens("Ana")
    (bubble,) = find(phone, "message_text")
    assert bubble.text == "a" * 768 + "… Read more"
    touch.tap(phone, *bubble.children[0].centre)
    assert texts(phone, "message_text") == ["a" * 900]


def test_the_box_shows_a_placeholder_and_the_keyboard_eats_the_first_back(phone):
    phone.owner_opens("Ana")
    assert (texts(phone, "entry"), find(phone, "send")) == (["Message"], [])
    tap(phone, "entry")
    touch.type_text(phone, "draft")
    touch.press(phone, "BACK")
    assert find(phone, "send")
    touch.press(phone, "BACK")
    assert (find(phone, "entry"), phone.whatsapp.chat("Ana").draft) == ([], "draft")


def test_search_need_not_put_the_exact_name_first(phone):
    for title in ("Ana", "Ben", "Anabel"):
        phone.whatsapp.receive(title, "hi")
    phone.owner_uses("com.whatsapp")
    tap(phone, "my_search_bar")
    touch.type_text(phone, "Ana")
    assert texts(phone, "conversations_row_contact_name") == ["Anabel", "Ana"]


async def test_a_transition_shows_the_old_screen_and_then_half_of_the_new(phone):
    phone.whatsapp.receive("Ana", "hi")
    phone.latency.screen = 1
    phone.owner_opens("Ana")
    frames = []
    for _ in range(3):
        frames.append(
            {node.name for node in phone.display.read()[0].walk()} & {"launcher", "entry", "message_text"}
        )
        await phone.clock.advance(0.8)
    assert frames == [{"launcher"}, {"entry"}, {"entry", "message_text"}]


def test_a_chat_behind_the_lock_or_a_blocker_stays_unread(phone):
    phone.whatsapp.receive("Ana", "hi")
    phone.lock()
    phone.open_chat("com.whatsapp", phone.whatsapp.chat("Ana"))
    for blocker in BLOCKERS:
        phone.whatsapp.blocker = blocker
        phone.unlock()
        assert find(phone, BLOCKERS[blocker][1])
    assert phone.whatsapp.chat("Ana").unread == 1


def lineages(xml):
    """For each id, every id that is found above it."""
    found = {}

    def visit(element, above):
        name = element.get("resource-id", "").partition("/")[2]
        if name and element.get("package", "").startswith("com.whatsapp"):
            found.setdefault(name, set()).update(above)
            above = {*above, name}
        for child in element:
            visit(child, above)

    visit(ElementTree.fromstring(xml), set())
    return found


@pytest.mark.parametrize("screen", ["chatlist", "conversation", "search", "dialog"])
def test_every_id_drawn_is_in_a_real_capture_and_nests_as_it_does_there(phone, captures, screen):
    app = phone.whatsapp
    app.receive(app.add_chat("Old", archived=True), "hi")
    app.receive(app.add_chat("Class", group=True, muted=True), "hi", sender="Lu").reaction = "❤️"
    app.receive("Class", kind="voice", seconds=7)
    app.owner_writes("Ana", "hello")
    phone.owner_uses(app.package)
    if screen == "conversation":
        phone.owner_opens("Class")
    elif screen == "search":
        tap(phone, "my_search_bar")
    elif screen == "dialog":
        app.dialog = AppDialog("Title", "Message")
    real = {}
    for path in (captures / "screens").glob(f"{screen}-*.xml"):
        for name, above in lineages(path.read_bytes()).items():
            real.setdefault(name, set()).update(above)
    drawn = lineages(phone.dump().encode())
    # Rows have ids only in the newest capture, which shows no group and no voice note.
    rows = {"conversation_row_text", "conversation_row_audio"}
    strays = {name: above - real.get(name, set()) - rows for name, above in drawn.items() if name not in rows}
    assert len(drawn) > 5
    assert {name: above for name, above in strays.items() if above} == {}
