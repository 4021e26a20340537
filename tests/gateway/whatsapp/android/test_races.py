"""Unlucky moments that random schedules once found, each set up exactly."""

import asyncio
import itertools

import pytest

from gateway.phone.failure import FailureCode
from gateway.whatsapp.android.camera import BubbleCamera
from tests.support.rounds import add_read_chats


def half_draw(bench):
    """The next read finds the screen's frame without its messages."""
    with bench.phone.display.change():
        pass
    bench.phone.display.read()


async def break_off_inside_a_chat(bench):
    assert await bench.crash_in_round(lambda call: call.name == "click")
    bench.phone.force_stop(bench.app.package)


async def test_a_round_stops_when_it_is_cancelled_during_a_screenshot_of_a_phone_that_has_gone(bench):
    def cancel_and_unplug():
        running.cancel()
        bench.phone.link = "offline"

    bench.camera = lambda app: BubbleCamera(app, bench.chats)
    bench.app.receive("Ana", "", kind="photo")
    bench.at("takeScreenshot", cancel_and_unplug)
    running = asyncio.create_task(bench.round())
    await asyncio.wait([running])
    assert running.cancelled()


@pytest.mark.parametrize("kinds", [[], ["photo"]])
async def test_a_namesake_that_opens_in_its_place_does_not_count_as_reading_a_chat(bench, kinds):
    namesake, bench.phone.faults.stale_reads = bench.app.add_chat("Cy 🌷"), 0
    for kind in kinds:
        bench.app.receive(namesake, kind=kind, read=True)
    await bench.clean_round()
    bench.app.receive("Cy 🎂", "from the cake")
    await break_off_inside_a_chat(bench)
    bench.at("click", lambda: bench.phone.owner_opens(namesake), after=True)
    await bench.clean_round()
    assert await bench.heard("Cy 🎂") == ["from the cake"]


async def test_two_rounds_that_break_off_in_a_row_lose_nothing(bench):
    bench.app.receive("Bo", "old", read=True, ago=600)
    await bench.clean_round()
    bench.app.receive("Ana", "from Ana")
    bench.at("click", lambda: bench.app.receive("Bo", "under the tap"))
    await break_off_inside_a_chat(bench)
    bench.app.receive("Bo", "with a new badge")
    await break_off_inside_a_chat(bench)
    await bench.clean_round()
    assert (await bench.heard("Bo"))[-2:] == ["under the tap", "with a new badge"]


async def test_a_chat_is_not_given_the_jid_in_its_namesakes_notification(bench):
    first, second = bench.app.add_chat("Ana"), bench.app.add_chat("Ana")
    bench.app.receive(first, kind="photo")
    assert await bench.crash_in_round(lambda call: call.name == "click")
    bench.app.receive(second, "open?")
    await bench.clean_round()
    assert (await bench.chats.chats_titled("main", "Ana"))[0].jid != second.jid
    assert (first.sent, second.sent) == ([], ["re: open?"])


async def test_a_deleted_message_does_not_make_a_chat_pass_for_its_namesake(bench):
    first, second = bench.app.add_chat("Ana"), bench.app.add_chat("Ana")
    bench.app.receive(first, "from the first", notify=False)
    bench.app.receive(second, kind="deleted", read=True)
    await bench.clean_round()
    bench.app.receive(second, "from the second", notify=False)
    await bench.clean_round()
    assert len(await bench.chats.chats_titled("main", "Ana")) == 2


async def test_a_chat_to_stay_closed_is_owned_up_to_when_the_round_broke_off_inside_it(bench):
    owned_up = []

    async def report_lost_badge(row):
        owned_up.append(row.title)

    bench.report_lost_badge, bench.closed_titles = report_lost_badge, {"Doctor"}
    await bench.clean_round()
    bench.app.receive("Ana", "hello")
    bench.at("click", lambda: bench.app.receive("Doctor", "your results"))
    await break_off_inside_a_chat(bench)
    await bench.clean_round()
    assert (owned_up, await bench.heard()) == (["Doctor"], ["hello"])


async def test_emoji_are_kept_when_a_burst_lands_just_before_they_are_asked_for(bench):
    for number in range(20):
        bench.app.receive("Ana", f"old {number}", read=True)
    burst = [f"later {number}" for number in range(8)]
    bench.app.receive("Ana", "cake 🎂")
    bench.at("getText", lambda: [bench.app.receive("Ana", text) for text in burst])
    await bench.clean_round()
    assert await bench.heard() == ["cake 🎂", *burst]


async def test_a_photo_that_slides_under_read_more_is_not_opened(bench):
    long = "word " * 200 + "end"
    bench.app.receive("Ana", long)
    bench.once(
        lambda call: call.name == "click" and bench.app.open_chat,
        lambda: bench.app.receive("Ana", "look", kind="photo"),
    )
    await bench.clean_round()
    assert await bench.heard() == [long, "look"]


async def test_identical_photos_are_counted_when_a_message_lands_during_a_drag(bench):
    for _ in range(5):
        bench.app.receive("Ana", kind="photo")
    bench.at("swipePoints", lambda: bench.app.receive("Ana", "that is all"))
    await bench.clean_round()
    assert await bench.heard() == [*[""] * 5, "that is all"]


async def test_a_photo_that_lands_as_the_end_of_identical_ones_is_left_counts_once(bench):
    drags = itertools.count(1)
    for _ in range(3):
        bench.app.receive("Ana", kind="photo")
    bench.once(
        lambda call: call.name == "swipePoints" and next(drags) == 2,
        lambda: bench.app.receive("Ana", "the last", kind="photo"),
    )
    await bench.clean_round()
    assert await bench.heard() == ["", "", "", "the last"]


async def test_nothing_is_typed_when_the_owner_opens_another_chat_after_the_last_look(bench):
    other, decided = bench.app.add_chat("Bo"), []
    other.draft = "half a thought"

    async def note(chat):
        decided.append(chat)

    async def owner_opens_it():
        # Late enough for the check that runs beside this look to have seen nobody.
        await asyncio.sleep(0.05)
        bench.clock.skip(1)
        bench.phone.owner_opens(other)

    bench.before_deciding = note
    bench.app.receive("Ana", "open?")
    bench.once(lambda call: decided and call.name == "dumpWindowHierarchy", owner_opens_it, after=True)
    assert (await bench.round()).failure.trouble is FailureCode.TAKEN_OVER
    assert (other.draft, bench.app.sent) == ("half a thought", [])


async def test_the_first_message_of_a_chat_that_a_broken_round_left_open_is_news(bench):
    chat = bench.app.add_chat("Cy")
    await bench.outbox.queue_for_recipient("main", "Cy", "by order", key="order")
    assert await bench.crash_in_round(lambda call: chat.draft)
    bench.app.receive(chat, "the first")
    await bench.clean_round()
    assert (await bench.heard(), chat.sent) == (["the first"], ["by order"])


async def test_a_row_that_shows_nothing_of_its_chat_is_not_opened_for_ever(bench):
    bench.app.receive(bench.app.add_chat("Bo"), "hello")
    bench.app.add_chat("Bo", pinned=True)
    assert await bench.crash_in_round(lambda call: call.name == "click")
    await bench.clean_round()
    assert await bench.heard() == ["hello"]


async def test_a_chat_does_not_take_the_emoji_of_a_namesake_that_the_owner_has_just_opened(bench):
    def owner_opens_namesake():
        bench.clock.skip(1)
        bench.phone.owner_opens(bench.app.add_chat("Cy 🌷"))

    bench.phone.faults.stale_reads = 0
    bench.app.receive("Cy 🎂", "from the cake")
    bench.at("getText", owner_opens_namesake)
    assert (await bench.round()).failure.trouble is FailureCode.TAKEN_OVER
    bench.clock.skip(61)
    await bench.clean_round()
    assert (await bench.heard("Cy 🎂"), await bench.heard("Cy 🌷")) == (["from the cake"], [])


async def test_read_more_is_tapped_again_if_the_chat_was_still_being_drawn(bench):
    long = "word " * 200 + "end"
    bench.app.receive("Ana", long)
    assert await bench.crash_in_round(lambda call: call.name == "click" and bench.app.open_chat, after=False)
    await bench.clean_round()
    assert await bench.heard() == [long]


async def test_a_chat_that_the_owner_opens_just_after_our_tap_does_not_hide_ours(bench):
    bench.phone.faults.stale_reads = 0
    bench.app.receive("Bo", "old", read=True, ago=600)
    await bench.clean_round()
    bench.app.receive("Ana", "from Ana")
    bench.at("click", lambda: bench.phone.owner_opens("Bo"), after=True)
    await bench.clean_round()
    assert await bench.heard() == ["from Ana"]


async def test_a_burst_that_lands_as_a_chat_is_opened_for_an_order_is_read_to_its_start(bench):
    burst = [f"more {number}" for number in range(100)]
    bench.app.receive("Ana", "old", read=True, ago=600)
    await bench.clean_round()
    await bench.outbox.queue_for_recipient("main", "Ana", "by order", key="order")
    bench.once(lambda call: bench.app.open_chat, lambda: [bench.app.receive("Ana", text) for text in burst])
    await bench.clean_round()
    assert await bench.heard() == burst


async def test_what_lands_below_while_a_chat_is_read_back_for_a_send_overtakes_it(bench):
    # Among identical bubbles, only earlier ones show where the record ends.
    for text in [*(f"number {number}" for number in range(20)), *["open?"] * 25]:
        bench.app.receive("Ana", text)
    bench.app.receive("Bo", "hello", ago=60)
    has_left = asyncio.Event()
    bench.before_deciding = lambda chat: has_left.wait()
    bench.once(lambda call: len(bench.app.opened) == 2, has_left.set)
    bench.once(
        lambda call: (
            call.name == "dumpWindowHierarchy"
            and len(bench.app.opened) == 3
            and bench.phone.inputs[-1].action == "swipe"
        ),
        lambda: bench.app.receive("Ana", "never mind"),
    )
    await bench.clean_round()
    assert ((await bench.heard("Ana"))[-1], bench.app.sent) == ("never mind", [])


async def test_a_page_that_is_still_being_drawn_is_not_joined_to_the_chat(bench):
    texts = [f"number {number}" for number in range(30)]
    for text in texts:
        bench.app.receive("Ana", text)
    bench.at("swipePoints", lambda: bench.at("dumpWindowHierarchy", lambda: half_draw(bench)))
    await bench.clean_round()
    assert await bench.heard() == texts


@pytest.mark.parametrize("clock_ticks", [False, True])
async def test_emoji_are_asked_for_again_if_the_chat_was_being_drawn(bench, clock_ticks):
    bench.app.receive("Ana", "cake 🎂")
    bench.at("getText", lambda: half_draw(bench))
    if clock_ticks:
        bench.clock.skip((55 - bench.clock.now()) % 60)
        bench.at("getText", lambda: bench.clock.skip(5), after=True)
    await bench.clean_round()
    assert await bench.heard() == ["cake 🎂"]


async def test_an_empty_chat_keeps_one_record_until_and_after_its_first_message(bench):
    bench.phone.faults.swallow_text = True
    chat = bench.app.add_chat("Cy")
    for key in "one", "two":
        await bench.outbox.queue_for_recipient("main", "Cy", "by order", key=key)
        await bench.clean_round()
    bench.app.receive(chat, "the first")
    await bench.clean_round()
    assert len(await bench.chats.chats_titled("main", "Cy")) == 1
    assert await bench.heard() == ["the first"]


async def test_a_namesake_does_not_take_over_an_empty_chat_that_a_send_waits_for(bench):
    meant = bench.app.add_chat("Ana", jid="34600111222@s.whatsapp.net")
    await bench.outbox.queue_for_recipient("main", "+34600111222", "private", key="order")
    assert await bench.crash_in_round(lambda call: call.name == "setText", after=False)
    bench.phone.force_stop(bench.app.package)
    bench.app.receive(bench.app.add_chat("Ana"), "hello", notify=False)
    await bench.clean_round()
    assert meant.sent == [text for _, text in bench.app.sent] == ["private"]


@pytest.mark.parametrize("repeat", [{"text": "hello"}, {"kind": "sticker"}])
async def test_a_repeat_that_lands_as_its_chat_is_left_is_news_at_the_next_opening(bench, repeat):
    chat = bench.app.add_chat("Ana")
    bench.app.receive(chat, **repeat)
    bench.once(
        lambda call: call.name == "click" and bench.app.open_chat, lambda: bench.app.receive(chat, **repeat)
    )
    await bench.clean_round()
    bench.app.receive(chat, "later")
    await bench.clean_round()
    assert await bench.heard() == [*[repeat.get("text", "")] * 2, "later"]


async def test_a_list_that_shrinks_during_a_drag_hides_no_unread_row(bench):
    def archive_the_first():
        for chat in bench.app.listed()[:3]:
            chat.archived = True

    add_read_chats(bench.app, 30)
    bench.app.receive("Ana", "ninth in the list", ago=7207.5)
    bench.at("swipePoints", archive_the_first)
    await bench.clean_round()
    assert await bench.heard() == ["ninth in the list"]


async def test_a_message_that_a_drafts_row_hides_is_found_by_the_next_round(bench):
    chat = bench.app.add_chat("Ana")
    chat.draft = "half a thought"
    bench.app.receive(chat, "hello")
    bench.once(
        lambda call: call.name == "click" and bench.app.open_chat and len(bench.app.opened) == 3,
        lambda: bench.app.receive(chat, "as we leave"),
    )
    for _ in range(3):
        await bench.clean_round()
        bench.clock.skip(61)
    assert await bench.heard() == ["hello", "as we leave"]
    openings = len(bench.app.opened)
    await bench.clean_round()
    assert len(bench.app.opened) == openings


async def test_a_namesake_with_only_a_draft_makes_an_order_ambiguous(bench):
    bench.app.receive(bench.app.add_chat("Ana"), "hello", read=True)
    bench.app.add_chat("Ana").draft = "half a thought"
    await bench.outbox.queue_for_recipient("main", "Ana", "private", key="order")
    await bench.clean_round()
    assert await bench.outcomes() == ["ambiguous"]
