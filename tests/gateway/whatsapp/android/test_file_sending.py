import asyncio

import pytest

from gateway.whatsapp.model import Author, OrderedBy
from gateway.whatsapp.store.notified import NotifiedChats
from gateway.whatsapp.store.outbox import OutgoingFile, SendFiles

PHOTO = OutgoingFile("cake.jpg", "image/jpeg", b"a photo")
MENU = OutgoingFile("Menú'; $(reboot) `x`\n.pdf", "application/pdf", b"a menu")
CAPTION = "Aquí está 🎂 '; $(echo no)"
PASSED = "virtual com.whatsapp 2.26"


async def queue_file(bench, file=PHOTO, text=CAPTION, passed_on=PASSED, notify=True):
    bench.app.receive("Ben", "hi")
    bench.app.receive("Ana", "hello", notify=notify)
    await bench.clean_round()
    chat, files = await bench.chat("Ana"), SendFiles(bench.database)
    await files.record_pass("main", "1@s.whatsapp.net", passed_on)
    [last] = await bench.chats.recent(chat.id, 1)
    send = await bench.outbox.queue(chat, text, key="file", ordered_by=OrderedBy.OWNER, after_message=last.id)
    await files.attach(send, file)
    return send


def delivered(bench):
    return [(title, data, caption) for title, _, data, caption in bench.app.sent_files]


async def assert_nothing_left(bench):
    assert (bench.phone.storage.names("/sdcard/Download"), bench.phone.storage.indexed) == ([], {})
    assert await bench.database.all("SELECT 1 FROM send_files UNION SELECT 1 FROM pushed_files") == []


@pytest.mark.parametrize(
    ("file", "faults"),
    [
        (PHOTO, {"unindexed_queries": 2}),
        (MENU, {"stale_reads": 2}),
        (PHOTO, {"sharing": "ends_on_list"}),
        (MENU, {"asks_before_sharing": "then_previews"}),
    ],
)
async def test_a_file_goes_once_with_its_caption_and_never_by_the_link(bench, file, faults):
    send = await queue_file(bench, file)
    assert not await bench.outbox.claim_for_link(send, send.chat_id, "handle")
    vars(bench.phone.faults).update(faults)
    await bench.clean_round()
    assert (delivered(bench), bench.app.sent) == ([("Ana", file.data, CAPTION)], [])
    assert await bench.outcomes() == ["sent"]
    await assert_nothing_left(bench)
    bench.app.receive("Ana", "Thanks")
    await bench.clean_round()
    assert await bench.heard("Ana") == ["hello", "Thanks"]


@pytest.mark.parametrize(
    ("file", "text", "faults"),
    [
        (PHOTO, CAPTION, {"asks_before_sharing": "then_sends"}),
        (MENU, CAPTION, {"sharing": "no_caption"}),
        (PHOTO, "long " * 210 + "text", {}),
    ],
)
async def test_words_that_cannot_be_a_caption_follow_the_file(bench, file, text, faults):
    await queue_file(bench, file, text)
    vars(bench.phone.faults).update(faults)
    await bench.clean_round()
    assert (delivered(bench), bench.app.sent) == ([("Ana", file.data, "")], [("Ana", text)])
    assert await bench.outcomes() == ["sent"]


@pytest.mark.parametrize(
    ("faults", "outcome"),
    [
        ({"sharing": "picker"}, "file_screen"),
        ({"sharing": "wrong_chat"}, "wrong_recipient"),
        ({"sharing": "two_chats"}, "wrong_recipient"),
        ({"sharing": "two_chats", "asks_before_sharing": "then_sends"}, "wrong_recipient"),
        ({"asks_before_sharing": "about_something_else"}, "file_screen"),
        ({"renamed_ids": {"recipient_chips": "other"}}, "wrong_recipient"),
        ({"swallow_text": True}, "file_screen"),
        ({"unindexed_queries": 99}, "file_not_taken"),
        ({"sharing": "ignores_send"}, "unknown"),
    ],
)
@pytest.mark.slow
async def test_it_stops_at_anything_unexpected(bench, faults, outcome):
    await queue_file(bench)
    vars(bench.phone.faults).update(faults)
    await bench.clean_round()
    assert (delivered(bench), bench.app.sent, await bench.outcomes()) == ([], [], [outcome])
    await assert_nothing_left(bench)


async def test_a_new_version_family_needs_the_test_again(bench):
    await queue_file(bench, passed_on="virtual com.whatsapp 2.25")
    await bench.clean_round()
    assert (delivered(bench), await bench.outcomes()) == ([], ["files_untested"])
    assert await SendFiles(bench.database).passed_on("main") is None


async def test_a_chat_with_no_known_jid_gets_no_file(bench):
    await queue_file(bench, notify=False)
    await bench.clean_round()
    assert (delivered(bench), await bench.outcomes()) == ([], ["no_jid"])


async def test_a_message_that_comes_during_the_push_stops_the_send(bench):
    await queue_file(bench)
    bench.at("SEND", lambda: bench.app.receive("Ana", "Never mind"))
    await bench.clean_round()
    assert (delivered(bench), await bench.outcomes()) == ([], ["superseded"])


async def test_a_message_that_is_notified_during_the_preview_stops_the_send(bench):
    await queue_file(bench)
    chat, loop, storing = await bench.chat("Ana"), asyncio.get_running_loop(), []

    def notified():
        bench.app.receive("Ana", "Never mind")
        store = NotifiedChats(bench.chats).add_message(chat, Author.CONTACT, "Never mind", bench.clock.now())
        storing.append(asyncio.run_coroutine_threadsafe(store, loop))

    bench.at("setText", notified)
    await bench.clean_round()
    assert storing and (delivered(bench), await bench.outcomes()) == ([], ["superseded"])
    await assert_nothing_left(bench)


@pytest.mark.parametrize(
    ("call_name", "after", "asks", "outcome"),
    [
        ("SEND /sdcard", True, "", "sent"),
        ("setText", True, "", "sent"),
        ("id/send", False, "", "unknown"),
        ("id/send", True, "", "sent"),
        ("id/button1", False, "then_sends", "unknown"),
        ("id/button1", True, "then_sends", "sent"),
    ],
)
@pytest.mark.slow
async def test_a_crash_sends_at_most_once_and_leaves_no_file(bench, call_name, after, asks, outcome):
    await queue_file(bench)
    bench.phone.faults.asks_before_sharing = asks
    assert await bench.crash_in_round(lambda call: call_name in f"{call.name} {call.params}", after=after)
    assert bench.phone.storage.names("/sdcard/Download")
    await bench.clean_round()
    assert (len(delivered(bench)), await bench.outcomes()) == (int(outcome == "sent"), [outcome])
    await assert_nothing_left(bench)
