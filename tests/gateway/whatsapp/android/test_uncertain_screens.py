"""A page that seems to show where a chat or its record ends, or whose chat it is, and does not."""

import itertools

import pytest

from gateway.phone.failure import FailureCode
from gateway.whatsapp.android.camera import BubbleCamera
from gateway.whatsapp.model import Author, ChatKind, OrderedBy


def is_send_tap(bench):
    return lambda call: call.name == "click" and bench.app.open_chat and bench.app.open_chat.draft


async def test_identical_bubbles_that_a_drag_leaves_looking_the_same_are_read_to_their_start(bench):
    bench.phone.faults.stale_reads = 0
    bench.app.receive("Ana", "open?")
    bench.once(
        lambda call: bench.app.sent,
        lambda: [bench.app.receive("Ana", "again") for _ in range(45)],
        after=True,
    )
    await bench.clean_round()
    assert (await bench.heard(), await bench.outcomes()) == (["open?", *["again"] * 45], ["sent"])


async def test_a_stale_look_after_a_drag_is_not_taken_for_the_end_of_the_chat(bench):
    texts, drags = [f"number {number}" for number in range(40)], itertools.count(1)
    for text in texts:
        bench.app.receive("Ana", text)
    bench.once(
        lambda call: call.name == "swipePoints" and next(drags) == 3,
        lambda: bench.phone.owner_opens(bench.app.add_chat("Bo")),
    )
    await bench.round()
    await bench.clean_round()
    assert bench.considered == [("Ana", texts)]


async def test_a_deleted_message_does_not_pass_for_the_end_of_the_record(bench):
    texts = [*(f"number {number}" for number in range(30)), "cake 🎂"]

    def burst():
        for text in texts:
            bench.app.receive("Ana", text)
        bench.app.receive("Ana", kind="deleted")
        bench.app.receive("Ana", "the last")

    bench.phone.faults.stale_reads = 0
    for text in "hello", "open?":
        bench.app.receive("Ana", text)
    bench.once(lambda call: bench.app.sent, burst, after=True)
    await bench.clean_round()
    assert (await bench.heard())[:-2] == ["hello", "open?", *texts]


async def test_a_long_message_that_lands_on_the_way_back_is_not_stored_in_part(bench):
    texts = ["word " * 200 + "end", *(f"number {number}" for number in range(4))]
    for number in range(20):
        bench.app.receive("Ana", f"old {number}", read=True)
    bench.app.receive("Ana", "hello", notify=False)
    bench.at("swipePoints", lambda: [bench.app.receive("Ana", text) for text in texts])
    await bench.clean_round()
    assert await bench.heard() == ["hello", *texts]


@pytest.mark.parametrize(("unread", "seconds"), [(["hello"], 120), (["first", "hello"], 0)])
async def test_a_repeat_does_not_hide_what_a_broken_round_marked_as_read(bench, unread, seconds):
    bench.app.receive("Ana", "old", read=True, ago=600)
    await bench.clean_round()
    for text in unread:
        bench.app.receive("Ana", text)
    assert await bench.crash_in_round(lambda call: call.name == "click")
    bench.phone.force_stop(bench.app.package)
    bench.at("click", lambda: bench.app.receive("Ana", "hello", ago=61 - seconds), after=True)
    await bench.clean_round()
    assert await bench.heard() == [*unread, "hello"]


async def test_a_send_whose_tap_lands_in_a_namesakes_chat_goes_in_the_next_round(bench):
    bench.phone.faults.stale_reads = 0
    meant, namesake = bench.app.add_chat("Ana"), bench.app.add_chat("Ana")
    bench.app.receive(namesake, "old", read=True, ago=600)
    bench.app.receive(meant, "open?")
    bench.once(is_send_tap(bench), lambda: bench.phone.owner_opens(namesake))
    assert (await bench.round()).failure.trouble is FailureCode.TAKEN_OVER
    await bench.clean_round()
    assert (meant.sent, meant.draft, namesake.sent) == (["re: open?"], "", [])


async def test_a_jid_that_one_record_holds_is_not_given_to_another(bench):
    chat = bench.app.add_chat("Ana")
    bench.app.receive(chat, "hello", notify=False)
    await bench.clean_round()
    stale = await bench.chats.add_chat("main", "Ana", ChatKind.DIRECT, chat.jid)
    await bench.chats.add_message(stale.id, Author.CONTACT, "since cleared", fresh=False)
    await bench.outbox.queue(stale, "private", key="order", ordered_by=OrderedBy.OWNER, after_message=None)
    await bench.clean_round()
    assert await bench.outcomes() == ["not_found"]


async def test_a_chat_that_slid_under_a_tap_is_read_though_the_owner_left_it_at_once(bench):
    bench.phone.faults.stale_reads = 0
    for title in "Bo", "Cy":
        bench.app.receive(title, "old", read=True, ago=600)
    await bench.clean_round()
    bench.app.receive("Ana", "from Ana")
    bench.at("click", lambda: bench.app.receive("Bo", "under the tap"))
    bench.at("click", lambda: bench.phone.owner_opens("Cy"), after=True)
    await bench.clean_round()
    assert sorted(await bench.heard()) == ["from Ana", "under the tap"]


async def test_a_chat_to_stay_closed_is_owned_up_to_when_a_new_badge_hides_what_landed_as_it_was_left(bench):
    owned_up = []

    async def report_lost_badge(row):
        owned_up.append(row.title)

    bench.report_lost_badge, bench.closed_titles = report_lost_badge, {"Doctor"}
    bench.app.receive("Doctor", "old", read=True, ago=600)
    await bench.clean_round()
    bench.phone.owner_opens("Doctor")
    bench.clock.skip(61)
    bench.at("click", lambda: bench.app.receive("Doctor", "as we leave"))
    bench.at("click", lambda: bench.app.receive("Doctor", "with a badge"), after=True)
    await bench.clean_round()
    assert owned_up == ["Doctor"]


async def test_a_repeat_that_lands_out_of_sight_on_the_way_back_is_read_before_leaving(bench):
    for number in range(20):
        bench.app.receive("Ana", f"old {number}", read=True, ago=600)
    bench.app.receive("Ana", "hello", notify=False)
    bench.at("swipePoints", lambda: bench.app.receive("Ana", "hello"), after=True)
    bench.app.receive("Bo", "waiting", ago=60)
    await bench.clean_round()
    assert await bench.heard("Ana") == ["hello", "hello"]


async def test_what_lands_while_a_photo_is_taken_is_read_before_leaving(bench):
    bench.camera = lambda app: BubbleCamera(app, bench.chats)
    bench.app.receive("Ana", kind="photo")
    bench.app.receive("Bo", "waiting", ago=60)
    bench.at("takeScreenshot", lambda: bench.app.receive("Ana", kind="view_once"))
    await bench.clean_round()
    assert await bench.heard("Ana") == ["", ""]


async def test_a_namesakes_row_does_not_make_a_message_pass_for_read(bench):
    bench.app.receive("Cy 🌷", "hello", read=True, ago=600)
    await bench.clean_round()
    bench.app.receive("Cy 🎂", "old", read=True, ago=60)
    await bench.outbox.queue_for_recipient("main", "Cy 🎂", "by order", key="order")
    assert await bench.crash_in_round(lambda call: bench.app.open_chat)
    bench.app.receive("Cy 🎂", "hello")
    await bench.clean_round()
    assert (await bench.heard("Cy 🎂"))[-1:] == ["hello"]


async def test_text_in_a_namesakes_box_is_reported_if_the_owner_stops_it_being_cleared(bench):
    def owner_reads_on():
        bench.clock.skip(1)
        bench.phone.owner_touches()

    bench.phone.faults.stale_reads = 0
    meant, namesake = bench.app.add_chat("Ana"), bench.app.add_chat("Ana")
    bench.app.receive(meant, "open?")
    bench.at("setText", lambda: bench.phone.owner_opens(namesake))
    bench.once(lambda call: namesake.draft and call.name == "dumpWindowHierarchy", owner_reads_on, after=True)
    assert (await bench.round()).left_typed == ("Ana", "re: open?")


@pytest.mark.parametrize("unread", [1, 25])
async def test_a_chat_is_not_taken_for_a_namesake_whose_only_message_it_shares(bench, unread):
    first, second = bench.app.add_chat("Ana"), bench.app.add_chat("Ana")
    for text in "old", "hello":
        bench.app.receive(second, text, read=True)
    bench.app.receive(first, "hello", notify=False)
    await bench.clean_round()
    for number in range(unread):
        bench.app.receive(second, f"number {number}", notify=False)
    await bench.clean_round()
    assert len(await bench.chats.chats_titled("main", "Ana")) == 2


@pytest.mark.parametrize("texts", [["two"], ["🙂", "👍"]])
async def test_a_namesakes_photo_that_comes_under_the_tap_is_not_filed_by_the_notification(bench, texts):
    first, second = bench.app.add_chat("Ana"), bench.app.add_chat("Ana")
    bench.app.receive(first, "one")
    await bench.clean_round()
    for text in texts:
        bench.app.receive(first, text)
    bench.at("click", lambda: bench.app.receive(second, "yours?", kind="photo"))
    await bench.clean_round()
    known = await bench.chats.chat_with_jid("main", first.jid)
    assert [message.text for message in await bench.chats.recent(known.id, 9)] == ["one", *texts]
