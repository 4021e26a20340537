import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.system.errors import DeskhandError
from gateway.phone.dump import UnreadableDump
from gateway.whatsapp.android.screens.chat import is_whole
from gateway.whatsapp.android.screens.export import as_json, as_text
from gateway.whatsapp.android.screens.ids import DEFAULT_IDS, with_overrides
from gateway.whatsapp.android.screens.model import Quote, UnreadDivider
from gateway.whatsapp.android.screens.read import dotted_nodes, read_screen

SCREENS = Path(__file__).parents[4] / "fixtures" / "screens"
CHAT_LIST = (SCREENS / "chat-list.xml").read_text("utf-8")
CONVERSATION = (SCREENS / "conversation.xml").read_text("utf-8")


def with_window(xml, package, *ids):
    nodes = "".join(f'<node resource-id="{package}:id/{name}" bounds="[0,0][90,90]"/>' for name in ids)
    return xml.replace(
        "</hierarchy>", f'<node package="{package}" bounds="[0,0][90,90]">{nodes}</node></hierarchy>'
    )


def test_badges_count_in_any_digits_and_a_hidden_one_is_unknown():
    rows = read_screen(CHAT_LIST).rows
    assert [row.unread for row in rows] == [0, 12, 1, 1204, 0, None]
    assert [row.title for row in rows if row.marked_unread] == ["Marked"]
    assert (rows[1].pinned, rows[3].muted, rows[4].has_tick, rows[5].clipped) == (True,) * 4


def test_a_renamed_badge_still_counts():
    rows = read_screen(CHAT_LIST.replace("conversations_row_message_count", "dot")).rows
    assert rows[1].unread == 12


def test_real_badges_count_under_another_id(captures):
    screens = [path.read_text() for path in sorted((captures / "screens").glob("chatlist-*.xml"))]
    counts = [
        [
            [row.unread for row in read_screen(xml.replace("conversations_row_message_count", name)).rows]
            for xml in screens
        ]
        for name in ("conversations_row_message_count", "dot")
    ]
    assert any(map(any, counts[0])) and counts[0] == counts[1]


def test_taps_stay_clear_of_the_toolbar_and_the_photo():
    chats = read_screen(CHAT_LIST)
    assert chats.viewport.bounds == (0, 200, 1000, 1300)
    assert chats.rows[0].clipped_top
    assert chats.rows[0].tap == (190, 200, 315, 330)


def test_another_tab_is_not_the_chat_list_even_with_rows_like_its_own():
    xml = CHAT_LIST.replace("conversation_container", "communities")
    xml = xml.replace('selected="true"', "").replace(
        'clickable="true" bounds="[500', 'selected="true" bounds="[500'
    )
    screen = read_screen(xml)
    assert (screen.what, screen.chats_tab.selected) == ("tab", False)


def test_renamed_ids_are_unrecognised_until_the_owner_supplies_them():
    xml = CHAT_LIST.replace("conversations_row_contact_name", "name_v2")
    assert read_screen(xml).what == "unrecognised"
    assert read_screen(xml, with_overrides({"row_title": "com.whatsapp:id/name_v2"})).rows[1].title == "Noor"


@pytest.mark.parametrize("overrides", [{"row_titel": "x"}, {"row_title": 3}, {"row_title": [""]}])
def test_a_bad_override_is_named(overrides):
    with pytest.raises(DeskhandError, match="row_tit"):
        with_overrides(overrides)


def test_every_kind_of_row_is_read_and_an_unknown_one_is_kept():
    chat = read_screen(CONVERSATION)
    assert [(message.direction, message.kind, message.text) for message in chat.messages] == [
        ("out", "text", "We open at nine"),
        ("out", "deleted", "You deleted this message"),
        ("in", "text", "Great .."),
        ("in", "text", "It began like this… Mehr lesen"),
        ("in", "text", "Look... example.org"),
        ("in", "voice", None),
        ("in", "view_once", None),
        ("in", "call", "Missed voice call"),
        ("in", "document", None),
        ("in", "unknown", "A new kind of thing"),
        ("out", "text", "Cut off"),
    ]
    assert chat.system_notices == ("Your security code changed",)
    assert chat.unread_divider == UnreadDivider(9, before_index=2)
    assert chat.messages[2].quoted == Quote("You", "We open at nine")
    assert (chat.messages[5].seconds, chat.messages[8].filename) == (65, "menu.pdf")
    assert [is_whole(message) for message in chat.messages] == [True] * 10 + [False]


def test_a_clock_is_pending_and_a_tick_is_sent():
    assert read_screen(CONVERSATION).messages[0].delivery == "pending"
    assert read_screen(CONVERSATION.replace("Pendiente", "Entregado")).messages[0].delivery == "sent"


def test_a_link_is_never_taken_for_read_more():
    assert [index for index, m in enumerate(read_screen(CONVERSATION).messages) if m.read_more] == [3]


def test_the_placeholder_is_no_draft():
    assert read_screen(CONVERSATION).draft == "Half a thought"
    assert read_screen(CONVERSATION.replace(':id/send"', ':id/voice_note_btn"')).draft is None


def test_a_group_is_known_by_its_indent_when_no_name_shows():
    chat = read_screen(CONVERSATION.replace('bounds="[45,', 'bounds="[115,'))
    assert chat.group
    assert {message.sender for message in chat.messages} == {None}


def test_emoji_go_back_only_where_they_match_the_dump():
    title, words = "com.whatsapp:id/conversation_contact_name", "com.whatsapp:id/message_text"
    dumped = read_screen(CONVERSATION)
    assert {node.resource_id for node in dotted_nodes(dumped)} == {title, words}
    assert [node.instance for node in dumped.texts if node.text == "Great .."] == [2]
    chat = read_screen(CONVERSATION, true_texts={title: ["Someone else 🌻"], words: [None, "", "Great 🎉"]})
    assert (chat.title, chat.messages[2].text) == ("Noor ..", "Great 🎉")


@pytest.mark.parametrize(
    ("package", "marker", "screen"),
    [
        ("com.android.systemui", "keyguard_status_view", "lock"),
        ("com.android.systemui", "quick_qs_panel", "other"),
        ("android", "parentPanel", "dialog"),
        ("com.whatsapp", "design_bottom_sheet", "dialog"),
        ("com.whatsapp", "consent_dob_title", "blocker"),
        ("org.example.beside", "parentPanel", "conversation"),
    ],
)
def test_what_lies_over_a_chat_wins(package, marker, screen):
    assert read_screen(with_window(CONVERSATION, package, marker)).screen == screen


def test_a_vendors_own_lock_screen_is_a_lock():
    assert (
        read_screen(with_window("<hierarchy></hierarchy>", "com.android.systemui", "keyguard_x")).screen
        == "lock"
    )


def test_the_other_whatsapp_is_foreign():
    assert read_screen(CONVERSATION, package="com.whatsapp.w4b").what == "foreign"


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ("", "empty"),
        ("<hierarchy rotation='0'/>", "empty"),
        ("ERROR: could not get idle state.", "not a screen dump"),
        (CHAT_LIST[:900], "cut short"),
        ('<!DOCTYPE h [<!ENTITY a "b">]><hierarchy><node text="&a;"/></hierarchy>', "undefined entity"),
        ("<hierarchy>" + "<node>" * 500, "limit"),
        ("<hierarchy>" + "<node/>" * 10_001, "limit"),
        (" " * 4_000_001, "limit"),
    ],
    ids=range(8),
)
def test_a_dump_that_says_nothing_is_an_error(xml, cause):
    with pytest.raises(UnreadableDump, match=cause):
        read_screen(xml)


ALL_IDS = sorted({name for names in vars(DEFAULT_IDS).values() for name in names})
VALUES = {
    "resource-id": st.sampled_from(ALL_IDS).map("com.whatsapp:id/{}".format) | st.just(""),
    "bounds": st.tuples(*[st.integers(-5, 1300)] * 4).map(lambda corners: "[{},{}][{},{}]".format(*corners)),
    "text": st.text(max_size=8),
    "content-desc": st.text(max_size=8),
}


@settings(max_examples=120, deadline=None, database=None)
@given(st.sampled_from([CHAT_LIST, CONVERSATION]), st.data())
def test_a_damaged_dump_is_read_or_refused_but_never_crashes(xml, data):
    for _ in range(6):
        spot = data.draw(st.sampled_from(list(re.finditer(f'({"|".join(VALUES)})="([^"]*)"', xml))))
        xml = xml[: spot.start(2)] + data.draw(VALUES[spot[1]]) + xml[spot.end(2) :]
    try:
        screen = read_screen(xml)
    except UnreadableDump:
        return
    assert json.loads(json.dumps(as_json(screen)))["screen"] == as_text(screen).split()[0]
