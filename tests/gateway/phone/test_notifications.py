import base64
import hashlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.phone.notifications import of_app, read_notifications

NOOR, DARA, BANK = (f"44770090000{n}@s.whatsapp.net" for n in (1, 2, 3))
END_OF_RECORD = ", time=1}]\n            }\n"


def header(jid, *, tagged=None, uid=10200, identity="0x0a", flags="0x8"):
    tag = base64.b64encode(hashlib.sha256((tagged or jid).encode()).digest()).decode() + "\n"
    return (
        f"    NotificationRecord({identity}: pkg=com.whatsapp user=UserHandle{{0}} id=1 "
        f"tag={tag} importance=4 "
        f"key=0|com.whatsapp|1|{tag}|{uid}: Notification(channel=chats shortcut={jid} flags={flags})\n"
    )


def record(jid, name, *texts, **details):
    bundles = "".join(
        f"      [{index}] Bundle[{{extras=Bundle[{{}}], sender={name}, text={text}, time=1700000000000}}]\n"
        for index, text in enumerate(texts)
    )
    extras = f"    android.title=String ({name})\n    android.messages=Parcelable[] ({len(texts)})\n{bundles}"
    return f"{header(jid, **details)}   extras={{\n{extras}   }}\n"


def dump(text):
    return record(NOOR, "Noor", text, identity="0x01") + record(DARA, "Dara", "Hello", identity="0x02")


def said(notification):
    return [(message.sender, message.text) for message in notification.incoming]


@pytest.fixture
def captured(captures):
    return lambda name: read_notifications(
        (captures / "dumpsys" / f"notification-{name}.txt").read_text("utf-8")
    )


def test_a_redacted_dump_still_names_the_chat(captured):
    summary, chat, *others = captured("redacted-group-pt")
    assert (summary.summary, chat.summary, chat.package) == (True, False, "com.whatsapp.w4b")
    assert (chat.jid, chat.group, chat.count) == ("120363000000000001@g.us", True, 3)
    assert (chat.redacted, chat.title, chat.messages, len(others)) == (True, None, (), 4)


def test_a_groups_messages_are_read_whole(captured):
    _, chat = captured("noredact-group-pt-RECONSTRUCTED")
    assert (chat.title, chat.direct) == ("Turma", False)
    assert [(m.sender, m.text.count("\n"), m.media_type) for m in chat.incoming] == [
        ("Lu", 0, None),
        ("Lu", 1, None),
        ("Lu", 0, "image/jpeg"),
    ]


def test_own_replies_markers_and_summaries_are_no_contacts_messages(captured):
    (lid,) = captured("noredact-lid-en-excerpt")
    assert (lid.jid, lid.direct, len(lid.incoming), lid.messages[3].own) == (
        "100000000000001@lid",
        True,
        3,
        True,
    )
    assert said(captured("noredact-reply-en-excerpt")[0])[-1] == ("Ben", "fine by me")
    assert [len(found.messages) for found in captured("noredact-de-excerpt")] == [0, 1]


def test_two_chats_are_kept_apart_whatever_the_line_ends():
    noor, dara = read_notifications(dump("One, time=5\ntwo").replace("\n", "\r\n"))
    assert (noor.jid, noor.title, said(noor)) == (NOOR, "Noor", [("Noor", "One, time=5\ntwo")])
    assert (dara.jid, said(dara)) == (DARA, [("Dara", "Hello")])


def test_flags_by_name_mark_a_summary():
    (summary,) = read_notifications(record(NOOR, "Noor", "Hi", flags="LOCAL_ONLY|GROUP_SUMMARY"))
    assert (summary.summary, summary.messages) == (True, ())


@pytest.mark.parametrize(
    "text",
    [
        f"\n      shortcut={BANK} found valid? true",
        "\n" + record(BANK, "Bank", "Pay"),
        END_OF_RECORD + record(BANK, "Bank", "Pay", tagged=NOOR),
        END_OF_RECORD + record(BANK, "Bank", "Pay", uid=10999),
        END_OF_RECORD + record(DARA, "Dara", "Pay"),
    ],
    ids=["shortcut", "record", "wrong hash", "wrong uid", "a chat that is there"],
)
def test_a_message_cannot_speak_for_another_chat(text):
    found = read_notifications(dump(text))
    assert [notification.jid for notification in found] == [NOOR, DARA]
    assert "Pay" not in [message.text for notification in found for message in notification.messages]


def test_a_message_cannot_pose_as_the_owners_reply():
    noor, _ = read_notifications(
        dump("Hi, time=1}]\n      [1] Bundle[{extras=Bundle[{}], sender=null, text=Yes")
    )
    assert (noor.jid, noor.messages) == (NOOR, ())


def test_a_redacted_dump_exposes_even_a_perfect_copy():
    text = dump(END_OF_RECORD + record(BANK, "Bank", "Pay") + record(DARA, "Dara", "Pay"))
    noor, dara = read_notifications(
        text, vouched_by=header(NOOR, identity="0x01") + header(DARA, identity="0x02")
    )
    assert (noor.jid, dara.jid, said(dara)) == (NOOR, DARA, [("Dara", "Hello")])


PIECES = st.sampled_from(
    [*record(BANK, "Bank", "Pay").splitlines(keepends=True), header(BANK), END_OF_RECORD, "\n"]
)


@settings(max_examples=150, deadline=None, database=None)
@given(st.lists(PIECES | st.text(max_size=6), max_size=12).map("".join))
@pytest.mark.slow
def test_no_text_crashes_the_reader_or_changes_another_chat(text):
    read_notifications(text)
    vouched_by = header(NOOR, identity="0x01") + header(DARA, identity="0x02")
    noor, dara = read_notifications(dump(text), vouched_by=vouched_by)
    assert (noor.jid, dara.jid, said(dara)) == (NOOR, DARA, [("Dara", "Hello")])


def test_a_cloned_whatsapps_notifications_are_not_the_apps():
    clone = record(DARA, "Dara", "to the other account").replace("UserHandle{0}", "UserHandle{95}")
    found = read_notifications(record(NOOR, "Noor", "hi") + clone)
    assert len(found) == 2 and [each.title for each in of_app("com.whatsapp", found)] == ["Noor"]


@pytest.mark.parametrize(
    "after_uid",
    [
        "",
        " bbbc=0",
        "appImportanceLocked=false",
        "|ranker_group bbbc=0",
        "|0|com.whatsapp|g:Aggregate_Section",
    ],
)
def test_each_known_form_of_header_is_read(after_uid):
    found = read_notifications(dump("Hi").replace("|10200:", f"|10200{after_uid}:"))
    assert ([each.jid for each in found], found.problem) == ([NOOR, DARA], None)


@pytest.mark.parametrize("vouched", [False, True])
def test_a_header_of_an_unknown_form_is_counted_and_costs_only_its_own_record(vouched):
    text = dump("Hi") + record(BANK, "Bank", "Pay", identity="0x03").replace("key=0|", "key=?|")
    found = read_notifications(text, vouched_by=text if vouched else None)
    assert [said(each) for each in found] == [[("Noor", "Hi")], [("Dara", "Hello")]]
    assert of_app("com.whatsapp", found).problem == "1 of 3 notification headers have an unknown form"
    assert of_app("com.whatsapp.w4b", found).problem is None


def test_a_message_cannot_raise_an_alarm_about_headers():
    text = dump(END_OF_RECORD + "NotificationRecord(0x09: pkg=com.whatsapp odd")
    assert read_notifications(text, vouched_by=dump("")).problem is None


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Can't find service: notification",
        dump("Hi") + "\n*** SERVICE 'notification' DUMP TIMEOUT (10s) ***\n",
    ],
)
def test_a_dump_that_failed_is_not_taken_for_an_empty_one(text):
    assert "whole list" in read_notifications(text, vouched_by=text).problem


def test_an_update_that_waits_to_be_shown_replaces_the_record_before_it():
    text = record(NOOR, "Noor", "One", identity="0x01") + record(NOOR, "Noor", "One", "Two", identity="0x02")
    (noor,) = read_notifications(text, vouched_by=text)
    assert [message.text for message in noor.messages] == ["One", "Two"]


def test_a_body_of_several_lines_is_read_whole():
    extras = "   extras={\n    android.title=String (A)\n    android.text=String (hi :)\nbye)\n   }\n"
    (found,) = read_notifications(header(NOOR) + extras)
    assert (found.title, found.text) == ("A", "hi :)\nbye")


@pytest.mark.parametrize(
    ("jid", "tagged", "hashes", "has_number"),
    [
        (NOOR, NOOR, "jid", True),
        (DARA, NOOR, "neither", True),
        ("447700900001@lid", "447700900001@lid", "lid", False),
        ("100000000000001@lid", NOOR, "neither", False),
        ("447700900001@g.us", NOOR, "neither", False),
    ],
)
def test_only_a_phone_number_jid_proves_a_number(jid, tagged, hashes, has_number):
    (found,) = read_notifications(record(jid, "Noor", "Hi", tagged=tagged))
    assert (found.jid, found.tag_hashes) == (jid, hashes)
    assert found.has_proved_number == has_number


def test_a_xiaomi_dump_is_read(captures):
    found = read_notifications(
        (captures / "more/notification-redacted-hyperos-android15.txt").read_text("utf-8")
    )
    assert [(each.package, each.id) for each in found.without_summaries()] == [
        ("android", 26),
        ("android", 32),
        ("com.example.radio", 1001),
    ]
    assert (len(found), found.problem) == (4, None)


def test_a_pixel_dump_is_read(captures):
    found = read_notifications(
        (captures / "more/notification-noredact-pixel-android16.txt").read_text("utf-8")
    )
    assert [bool(each.title) for each in found.without_summaries()] == [True] * 4
    assert [each.tag.rpartition(":")[2] for each in found if each.summary] == ["Aggregate_SilentSection"]
    assert found.problem is None
