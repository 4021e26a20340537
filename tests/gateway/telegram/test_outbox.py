import logging
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import pytest

from agent.media import keep
from agent.store.retention import DOUBT_SECONDS
from gateway.owner.notices import Bold, Button, Code, Notice, Press, Reply, Topic
from gateway.telegram.outbox import KEPT_SECONDS
from tests.support.api import until

TOPIC = Topic("card", "7")
CARD = Notice(
    ("Ana asks",), "card-7", TOPIC, ((Button("Send", "send:" + "x" * 100), Button("Skip", "skip")),)
)
PNG = b"\x89PNG picture"


async def test_spans_are_literal_and_previews_are_off(console):
    words = "*hi* <b>x</b> [a](http://a.example) \ud83d"
    await console.notices.post(Notice(("😀 ", Bold("Añа 👩‍👧"), words, Code("482913")), quiet=True))
    shown = await console.chat.wait_for()
    assert shown.text == f"😀 Añа 👩‍👧{words[:-1]}?482913"
    assert (shown.styled("bold"), shown.styled("code")) == (["Añа 👩‍👧"], ["482913"])
    assert shown.quiet and not shown.previews


async def test_a_long_notice_is_split_with_nothing_lost_and_the_buttons_last(console):
    names = [f"Name{number}" for number in range(250)]
    spans = (*(span for name in names for span in (Bold(name), " wrote\n")), "😀" * 5000)
    await console.notices.post(replace(CARD, spans=spans))
    await console.notices.flushed()
    parts = console.chat.received
    assert [name for part in parts for name in part.styled("bold")] == names
    assert "".join(console.texts).count("😀") == 5000
    assert [bool(part.buttons) for part in parts] == [False] * (len(parts) - 1) + [True]
    assert [part.quiet for part in parts] == [False] + [True] * (len(parts) - 1)


async def test_a_key_is_posted_once_and_a_rolled_back_post_never(console):
    with pytest.raises(ZeroDivisionError):
        async with console.database.transaction():
            await console.notices.post(Notice(("Never",)))
            raise ZeroDivisionError
    await console.notices.post(CARD)
    await console.notices.flushed()
    await console.restart()
    await console.notices.post(CARD)
    await console.notices.flushed()
    assert console.texts == ["Ana asks"]


async def test_a_delivered_notice_leaves_no_text_in_the_database(console):
    await console.notices.post(Notice(("Your code is 482913",)))
    await console.notices.flushed()
    assert "482913" not in repr(
        [tuple(row) for row in await console.database.all("SELECT * FROM telegram_notices")]
    )


async def test_revising_grows_shrinks_and_replaces_a_deleted_message(console):
    for notice, count in ((CARD, 1), (replace(CARD, spans=("line\n" * 1500,)), 2), (Notice(("Sent",)), 1)):
        await console.notices.revise("card-7", notice)
        await console.notices.flushed()
        assert len(console.texts) == count
    [shown] = console.chat.received
    assert (shown.id, shown.text, shown.buttons) == (1, "Sent", [])
    console.chat.messages.clear()
    await console.notices.revise("card-7", Notice(("Failed after all",)))
    await console.chat.wait_for("Failed after all")


async def test_presses_and_swipe_replies_find_their_topic_after_a_restart(console):
    await console.notices.post(replace(CARD, key=None, topic=Topic("card", "6")))
    await console.notices.post(CARD)
    await console.notices.flushed()
    await console.restart()
    console.responder_says = "Sending"
    card = console.chat.received[1]
    assert await console.chat.press(card, "Send") == "Sending"
    console.chat.write("yes", reply_to=card)
    await console.chat.wait_for("Sending")
    assert console.responses == [Press(TOPIC, "send:" + "x" * 100), Reply(TOPIC, "yes")]


async def test_a_press_on_words_that_have_since_changed_does_nothing(console):
    await console.notices.post(CARD)
    stale = deepcopy(await console.chat.wait_for())
    await console.notices.revise("card-7", replace(CARD, spans=("Ana asks something else",)))
    assert "has changed" in await console.chat.press(stale, "Send")
    assert console.responses == []


async def test_a_press_that_is_fetched_too_late_for_a_toast_is_answered_in_the_chat(console):
    await console.notices.post(CARD)
    await console.notices.flushed()
    await console.stop()
    console.chat.tap(console.chat.received[0], "Skip")
    await console.clock.advance(9 * 3600)
    console.responder_says = "Skipped"
    await console.start()
    await console.chat.wait_for("Skipped")


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.png", PNG, "photo"),
        ("broken.png", b"not a picture", "document"),
        ("big.png", PNG + bytes(10_000_000), "document"),
        ("a.pdf", b"%PDF", "document"),
    ],
    ids=["photo", "broken", "big", "pdf"],
)
async def test_files_go_as_a_photo_where_telegram_takes_one(console, tmp_path, name, content, kind):
    (tmp_path / name).write_bytes(content)
    await console.notices.post(replace(CARD, file=tmp_path / name))
    shown = await console.chat.wait_for("Ana asks")
    assert (shown.file.kind, shown.file.name, shown.file.content == content) == (kind, name, True)
    await console.notices.revise("card-7", Notice(("long " * 300,)))
    await console.notices.flushed()
    assert console.texts == ["", ("long " * 300).strip()]


async def test_an_archived_file_shows_its_own_name(console, home):
    await console.notices.post(Notice((), file=keep(home, "invoice-2027", ".pdf", b"%PDF")))
    assert (await console.chat.wait_for(lambda shown: shown.file)).file.name == "invoice-2027.pdf"


async def test_a_photo_that_is_refused_leaves_its_words(console):
    await console.notices.post(Notice(("Ana's cake",), photo=b"not a picture"))
    assert (await console.chat.wait_for("Ana's cake")).file is None


async def test_old_delivered_notices_are_forgotten_but_open_buttons_still_work(console):
    for notice in (CARD, Notice(("Old news",), key="old")):
        await console.notices.post(notice)
    await console.notices.flushed()

    async def kept_after(seconds):
        await console.clock.advance(seconds)
        await console.notices.post(Notice(("New news",)))
        await console.notices.flushed()
        rows = await console.database.all("SELECT key FROM telegram_notices WHERE key NOTNULL ORDER BY id")
        return [row["key"] for row in rows]

    assert await kept_after(KEPT_SECONDS + 1) == ["card-7", "old"], "it may be the clock that has leapt"
    assert await kept_after(DOUBT_SECONDS) == ["card-7"]
    await console.chat.press(console.chat.received[0], "Skip")
    assert console.responses == [Press(TOPIC, "skip")]


async def test_a_file_that_cannot_go_is_named_and_its_text_still_arrives(console, tmp_path):
    (tmp_path / "empty.txt").touch()
    with (tmp_path / "huge.zip").open("wb") as huge:
        huge.truncate(50_000_001)
    for name in ("gone.png", "empty.txt", "huge.zip"):
        await console.notices.post(replace(CARD, key=None, file=tmp_path / name))
        shown = await console.chat.wait_for(f"{name} could not be sent")
        assert shown.text.startswith("Ana asks") and shown.buttons


async def test_a_file_outlasts_an_outage_but_one_that_never_uploads_gives_way(console, tmp_path):
    (tmp_path / "a.pdf").write_bytes(b"%PDF")
    console.server.down = True
    await console.notices.post(Notice((), file=tmp_path / "a.pdf"))
    await console.passing_time(console.server.until(lambda: console.server.calls["sendDocument"] > 4))
    console.server.down = False
    await console.passing_time(console.chat.wait_for(lambda shown: shown.file))
    for _ in range(9):
        console.server.fail_next("sendDocument", 504)
    await console.notices.post(Notice((), file=tmp_path / "a.pdf"))
    await console.passing_time(console.chat.wait_for("a.pdf could not be sent"))


async def test_a_refused_message_neither_blocks_the_queue_nor_vanishes(console):
    console.server.fail_next("sendMessage", 400, "Bad Request: no")
    await console.notices.post(CARD)
    await console.notices.post(Notice(("Next",)))
    await console.chat.wait_for("Next")
    apology = console.chat.received[0]
    assert Path(apology.text.rpartition(" is in ")[2]).read_text() == "Ana asks"
    assert not apology.buttons


async def test_refused_styles_are_dropped_and_the_words_kept(console):
    console.server.fail_next("sendMessage", 400, "Bad Request: ENTITIES_TOO_LONG")
    await console.notices.post(Notice((Bold("Ana"),)))
    assert (await console.chat.wait_for("Ana")).entities == []


async def test_an_outage_queues_in_order_across_a_restart(console):
    console.server.down = True
    for number in range(3):
        await console.notices.post(Notice((f"Digest {number}",)))
    await console.reaches("unreachable")
    await console.clock.advance(600)
    await console.restart()
    await console.reaches("unreachable")
    assert (await console.telegram.health())["queued"] == 3
    console.server.down = False
    await console.passing_time(console.notices.flushed())
    assert console.texts == ["Digest 0", "Digest 1", "Digest 2"]
    await console.passing_time(console.reaches("connected"))


async def test_retry_after_is_waited_out_whatever_else_is_posted(console):
    console.server.fail_next("sendMessage", 429, retry_after=40)
    await console.notices.post(Notice(("First",)))
    await console.reaches("rate_limited")
    await console.notices.post(Notice(("Second",)))
    console.chat.write("/help")
    await console.clock.advance(39)
    await console.server.until(lambda: not console.server.unconfirmed)
    assert console.server.calls["sendMessage"] == 1
    await console.clock.advance(1)
    await console.chat.wait_for("/stop")
    assert console.texts[:2] == ["First", "Second"]


async def test_a_flood_arrives_whole_and_in_order(console):
    for number in range(30):
        await console.notices.post(Notice((str(number),)))
    await console.passing_time(console.notices.flushed())
    assert console.texts == [str(number) for number in range(30)]


async def test_a_send_whose_answer_is_lost_is_repeated_and_both_copies_work(console):
    console.server.lose_next_answer("sendMessage")
    await console.notices.post(CARD)
    await console.passing_time(console.notices.flushed())
    unconfirmed, _ = console.chat.received
    await console.chat.press(unconfirmed, "Skip")
    console.chat.write("Tomorrow", reply_to=unconfirmed)
    await until(lambda: console.responses == [Press(TOPIC, "skip"), Reply(TOPIC, "Tomorrow")])
    console.server.lose_next_answer("editMessageText")
    await console.notices.revise("card-7", Notice(("Skipped",)))
    await console.passing_time(console.notices.flushed())
    assert console.texts == ["Ana asks", "Skipped"]


async def test_notices_wait_for_an_owner_who_blocked_the_bot_or_never_started_it(console):
    console.chat.blocked = True
    await console.notices.post(Notice(("Digest",)))
    await console.reaches("blocked")
    console.chat.blocked = False
    console.chat.write("/start")
    await console.chat.wait_for("Digest")
    await console.chat.wait_for("/help")

    console.config.update({"telegram.owner_id": 55})
    await console.notices.post(Notice(("For the new owner",)))
    await console.reaches("blocked")
    newcomer = console.server.chat(55)
    newcomer.write("/start")
    await newcomer.wait_for("For the new owner")


async def test_a_token_and_an_owner_set_later_apply_and_no_token_is_logged(stopped, caplog):
    caplog.set_level(logging.DEBUG)
    stopped.config.update({"telegram.token": None, "telegram.owner_id": None})
    console = await stopped.start()
    await console.notices.post(Notice(("Waiting",)))
    await console.reaches("no_token")
    console.config.update({"telegram.token": "1:wrong-secret"})
    await console.reaches("bad_token")
    console.server.fail_next("getMe", 504, f"No answer from /bot{console.server.token}/getMe")
    console.config.update({"telegram.token": console.server.token})
    await console.reaches("unreachable")
    told = str(await console.telegram.health())
    await console.passing_time(console.reaches("unpaired"))
    console.config.update({"telegram.owner_id": console.chat.id})
    await console.chat.wait_for("Waiting")
    for secret in ("wrong-secret", console.server.token.partition(":")[2]):
        assert secret not in caplog.text + told


async def test_an_edit_waits_as_long_as_a_429_asks_whatever_is_posted_meanwhile(console):
    await console.notices.post(Notice(("One",), key="progress"))
    await console.notices.flushed()
    console.server.fail_next("editMessageText", 429, retry_after=40)
    await console.notices.revise("progress", Notice(("Two",)))
    await until(lambda: console.server.calls["editMessageText"])
    await console.passing_time(console.reaches("rate_limited"))
    refused_at = console.clock.now()
    await console.notices.post(Notice(("Later",)))
    await console.passing_time(console.notices.flushed())
    assert console.clock.now() - refused_at >= 30
    assert console.texts == ["Two", "Later"]
