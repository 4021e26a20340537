"""Nothing read is lost."""

import random

import pytest

from gateway.phone.failure import FailureCode
from gateway.whatsapp.model import Author, ChatKind
from gateway.whatsapp.store.phones import ScanState
from tests.support.rounds import add_read_chats, failures, open_bench


def leaves_chat(bench):
    return lambda call: call.name == "click" and bench.app.open_chat is not None


@pytest.mark.parametrize(("language", "package"), [("en", "com.whatsapp"), ("pt", "com.whatsapp.w4b")])
async def test_every_unread_chat_is_read_and_questions_are_answered(home, language, package):
    async with open_bench(home.database, language=language, packages=(package,)) as bench:
        bench.app.receive("Ana", "old question?", read=True, ago=600)
        bench.app.receive("Ana", "hello")
        bench.app.receive("Ana", "open today?")
        bench.app.receive("Bo", "thanks")
        await bench.clean_round()
        assert sorted(bench.considered) == [("Ana", ["hello", "open today?"]), ("Bo", ["thanks"])]
        assert bench.app.sent == [("Ana", "re: open today?")]

        opened = len(bench.app.opened)
        await bench.clean_round()
        assert (len(bench.app.opened), len(bench.considered)) == (opened, 2)


@pytest.mark.parametrize("notify", [True, False])
async def test_many_screens_of_unread_messages_are_stored_in_order(bench, notify):
    bench.app.owner_writes("Ana", "earlier", ago=600)
    texts = [f"line {number} " + "word " * (number % 7 * 9) + "end" for number in range(45)]
    for text in texts:
        bench.app.receive("Ana", text, notify=notify)
    await bench.clean_round()
    assert await bench.heard() == texts


@pytest.mark.parametrize("count", [16, 23, 41])
@pytest.mark.slow
async def test_identical_bubbles_in_one_minute_are_each_counted_once(bench, count):
    for _ in range(count):
        bench.app.receive("Ana", "there?", notify=False)
    await bench.clean_round()
    assert await bench.heard() == ["there?"] * count
    assert bench.app.sent == [("Ana", "re: there?")]


@pytest.mark.parametrize("drag", [5, 6])
async def test_an_edit_above_identical_bubbles_hides_none_of_them(bench, drag):
    first, drags = bench.app.receive("Ana", "hello", notify=False), []
    for _ in range(22):
        bench.app.receive("Ana", "there?", notify=False)

    def edit(call):
        drags.extend([call] if call.name == "swipePoints" else [])
        if len(drags) == drag and not first.edited:
            bench.app.edit(bench.app.chat("Ana"), first, "word " * 30)

    bench.phone.calls.after.append(edit)
    await bench.clean_round()
    assert (await bench.heard()).count("there?") == 22


async def test_a_repeat_of_the_last_stored_message_is_news(bench):
    for _ in range(3):
        bench.app.receive("Ana", "ok")
        await bench.clean_round()
    assert await bench.heard() == ["ok"] * 3


async def test_long_messages_are_read_through_read_more(bench):
    texts = [
        " ".join(f"{letter}{number}" for number in range(size)) for letter, size in (("a", 900), ("b", 250))
    ]
    for text in (*texts, "that is all"):
        bench.app.receive("Ana", text)
    await bench.clean_round()
    assert await bench.heard() == [*texts, "that is all"]


@pytest.mark.parametrize("letters", ["abc", "aaa"])
async def test_several_messages_that_each_need_two_taps_are_read_whole(bench, letters):
    texts = [f"{letter}{number} " + f"{letter}xyz " * 799 + "ended" for number, letter in enumerate(letters)]
    for text in texts:
        bench.app.receive("Ana", text)
    await bench.clean_round()
    heard = await bench.heard()
    assert list(map(len, heard)) == [4003] * 3 and heard == texts


async def test_a_chat_that_is_renamed_while_left_open_keeps_its_record(bench):
    texts = ["one", "two", "three"]
    for text in texts:
        bench.app.receive("Ana", text, notify=False)
    await bench.clean_round()
    bench.phone.owner_opens(bench.app.rename("Ana", "Anna"))
    bench.phone.sleep()
    await bench.phone.clock.advance(120)
    bench.app.receive("Anna", "four")
    await bench.clean_round()
    assert await bench.heard("Anna") == [*texts, "four"]
    assert [chat.title for chat in await bench.chats.all()] == ["Anna"]


async def test_an_interrupted_chat_is_not_taken_for_another_that_said_the_same(bench):
    texts = ["one", "two", "three"]
    for text in texts:
        bench.app.receive("Ana", text, notify=False)
        bench.app.receive("Bo", text, read=True)
    await bench.clean_round()
    scan_state = await ScanState.load(bench.chats.database, "main")
    [row] = scan_state.rows_titled("Bo")
    await scan_state.begin_visit("Bo", row)
    bench.phone.owner_opens(bench.app.chat("Bo"))
    bench.phone.sleep()
    await bench.phone.clock.advance(120)
    await bench.clean_round()
    assert [chat.title for chat in await bench.chats.all()] == ["Ana", "Bo"]


@pytest.mark.parametrize("below", [3, 13])
async def test_a_deleted_bubble_is_not_taken_for_the_stored_message_further_up(bench, below):
    bench.app.receive("Ana", "first", notify=False)
    await bench.clean_round()
    minute = bench.app.chat("Ana").messages[0].at
    bench.phone.owner_opens(bench.app.chat("Ana"))
    bench.phone.sleep()
    await bench.phone.clock.advance(120)
    above = [f"above {number}" for number in range(16)]
    for text in (*above, "oops", *(f"below {number}" for number in range(below))):
        bench.app.receive("Ana", text, ago=bench.phone.clock.now() - minute, notify=False)
    bench.app.edit("Ana", "oops", "")
    await ScanState(bench.chats.database, "main").begin_visit("Ana")
    await bench.clean_round()
    assert (await bench.heard())[:17] == ["first", *above]


async def test_emoji_are_kept_and_fetched_only_when_a_text_has_dots(bench):
    bench.app.receive("Bo", "plain")
    await bench.clean_round()
    assert "getText" not in [call.name for call in bench.phone.calls.log]

    for text in ("😀", "😡", "wait.. 🎉"):
        bench.app.receive("Ana 🌸", text)
    await bench.clean_round()
    assert await bench.heard("Ana 🌸") == ["😀", "😡", "wait.. 🎉"]


async def test_media_is_named_and_not_guessed_at(bench):
    bench.app.receive("Ana", kind="voice", seconds=12)
    bench.app.receive("Ana", "the cake", kind="photo")
    bench.app.receive("Ana", kind="sticker")
    await bench.clean_round()
    chat = await bench.chat("Ana")
    stored = [(each.kind, each.text, each.detail) for each in await bench.chats.recent(chat.id, 9)]
    assert stored == [("voice", "", "0:12"), ("image", "the cake", None), ("sticker", "", None)]
    assert chat.jid == bench.app.chat("Ana").jid
    assert len(bench.app.opened) == 1


async def test_a_message_that_lands_in_the_open_chat_is_found_by_its_preview(bench):
    bench.app.receive("Ana", "first")
    bench.once(leaves_chat(bench), lambda: bench.app.receive("Ana", "second, with no badge"))
    await bench.clean_round()
    assert await bench.heard() == ["first", "second, with no badge"]


async def test_a_message_with_no_badge_is_kept_when_one_with_a_badge_follows(bench):
    bench.app.receive("Ana", "first")

    def arrive():
        bench.app.receive("Ana", "second")
        bench.at("click", lambda: bench.app.receive("Ana", "third"), after=True)

    bench.once(leaves_chat(bench), arrive)
    await bench.clean_round()
    assert await bench.heard() == ["first", "second", "third"]


async def test_a_chat_that_writes_during_the_round_is_found_before_it_ends(bench):
    bench.app.receive("Far down", "hello", ago=9000)
    add_read_chats(bench.app, 20)
    bench.once(leaves_chat(bench), lambda: bench.app.receive("Bo", "raises no alert"))
    await bench.clean_round()
    assert await bench.heard() == ["hello", "raises no alert"]


async def test_the_chat_that_really_opens_is_stored_when_the_list_moves_under_the_tap(bench):
    bench.app.receive("Ana", "from Ana?")
    bench.at("click", lambda: bench.app.receive("Bo", "from Bo?"))
    await bench.clean_round()
    assert bench.app.opened[0].title == "Bo"
    assert (await bench.heard("Ana"), await bench.heard("Bo")) == (["from Ana?"], ["from Bo?"])
    assert sorted(bench.app.sent) == [("Ana", "re: from Ana?"), ("Bo", "re: from Bo?")]


async def test_a_read_chat_that_opens_by_accident_is_not_news(bench):
    bench.app.receive("Ana", "hello", ago=60)
    bench.app.receive("Bo", "answered in person?", read=True)
    bench.at("click", lambda: bench.app.receive("Cy", "new"))
    await bench.clean_round()
    assert bench.app.opened[0].title == "Bo"
    assert sorted(await bench.heard()) == ["hello", "new"]


async def test_a_scan_stops_where_the_list_is_as_before_except_at_start_and_daily(bench):
    add_read_chats(bench.app, 30)
    for number in range(10):
        bench.app.receive(bench.app.add_chat(f"Pinned {number}", pinned=True), "hi", read=True, ago=60)

    async def pages_turned():
        bench.phone.calls.log.clear()
        await bench.clean_round()
        return sum(call.name == "swipePoints" for call in bench.phone.calls.log)

    whole = await pages_turned()
    bench.app.receive("Ana", "below the pins")
    assert await pages_turned() <= whole - 2
    assert await bench.heard() == ["below the pins"]

    bench.app.receive("Delayed", "far down", ago=20_000, notify=False)
    bench.clock.skip(24 * 3600)
    await bench.clean_round()
    assert await bench.heard("Delayed") == ["far down"]


async def test_muted_refused_and_marked_chats_stay_closed(bench):
    bench.app.receive(bench.app.add_chat("Muted", muted=True), "noise")
    bench.app.receive("Private", "secret")
    bench.app.receive("Reminder", "read, then marked", read=True)
    bench.app.chat("Reminder").marked_unread = True
    bench.closed_titles.add("Private")
    report = await bench.clean_round()
    assert bench.app.opened == []
    assert [(row.title, row.unread) for row in report.left_closed] == [("Private", 1)]


async def test_a_refused_chat_far_down_is_opened_once_the_desk_allows_it(bench):
    bench.app.receive("Backlog", "old", ago=9000)
    add_read_chats(bench.app, 16)
    bench.closed_titles.add("Backlog")
    await bench.clean_round()
    await bench.clean_round()
    bench.closed_titles.clear()
    await bench.clean_round()
    assert await bench.heard() == ["old"]


async def test_the_owners_bubbles_are_told_from_ours(bench):
    bench.app.receive("Ana", "open?")
    await bench.clean_round()
    bench.app.owner_writes("Ana", "it is me now")
    bench.awaited_titles.add("Ana")
    await bench.clean_round()
    messages = await bench.chats.recent((await bench.chat("Ana")).id, 9)
    assert [(each.author, each.fresh) for each in messages] == [
        (Author.CONTACT, True),
        (Author.DESKHAND, False),
        (Author.OWNER, True),
    ]


async def test_a_chat_left_on_screen_is_read_when_whatsapp_comes_back(bench):
    bench.phone.owner_opens(bench.app.chat("Ana"))
    bench.phone.owner_leaves()
    bench.clock.skip(120)
    bench.app.receive("Ana", "marked read by the launch")
    await bench.clean_round()
    assert await bench.heard() == ["marked read by the launch"]


@pytest.mark.parametrize("notify", [True, False])
async def test_a_group_is_not_direct_even_when_the_senders_name_is_far_above(bench, notify):
    for number in range(30):
        bench.app.receive("Club", f"old {number}", sender="Lu", read=True)
    bench.app.receive("Club", "anyone?", sender="Lu", notify=notify)
    await bench.clean_round()
    assert (await bench.chat("Club")).kind is ChatKind.GROUP
    assert bench.app.sent == []


@pytest.mark.parametrize(
    ("earlier", "notify", "kind"),
    [(120, True, ChatKind.DIRECT), (120, False, ChatKind.UNKNOWN), (25, False, ChatKind.DIRECT)],
)
async def test_direct_needs_a_jid_or_the_first_bubble_of_a_run(bench, earlier, notify, kind):
    for number in range(earlier):
        bench.app.receive("Ana", f"old {number}", read=True)
    bench.app.receive("Ana", "hello", notify=notify)
    await bench.clean_round()
    assert (await bench.chat("Ana")).kind is kind


async def test_an_empty_hierarchy_is_unreadable_and_not_nothing_new(bench):
    bench.phone.faults.empty_hierarchy = True
    assert (await bench.round()).failure.trouble is FailureCode.UNREADABLE
    bench.assert_put_back()


async def test_a_contact_who_never_stops_cannot_hold_the_phone(bench):
    bench.phone.faults.stale_reads = 0
    written = []

    def write(call):
        if call.name == "click" and bench.app.open_chat:
            written.append(bench.app.receive("Bot", f"message {len(written)}").text)

    written.append(bench.app.receive("Bot", "message 0").text)
    bench.phone.calls.before.append(write)
    assert (await bench.round()).more
    bench.assert_put_back()

    bench.phone.calls.before.remove(write)
    await bench.clean_round()
    assert await bench.heard() == written


@pytest.mark.parametrize("kind", ["photo", "deleted"])
async def test_a_bubble_between_tall_messages_is_not_taken_for_either(bench, kind):
    for number in range(25):
        bench.app.receive("Ana", f"old {number}", read=True)
    first, second = ("FIRST" + " lorem" * 161), ("SECOND" + " lorem" * 161)
    bench.app.receive("Ana", first)
    bench.app.receive("Ana", kind=kind)
    bench.app.receive("Ana", second)
    await bench.clean_round()
    assert (await bench.heard())[::2] == [first, second]


async def mixed_chat(path, seed):
    dice = random.Random(seed)
    async with open_bench(path) as bench:
        written = []
        for turn in range(2):
            for number in range(dice.choice([0, 1, 20]) * (turn == 0)):
                bench.app.receive("Ana", f"old {number}", read=True)
            notify = dice.random() < 0.5
            for _ in range(dice.randrange(1, 14)):
                kind = dice.choice(["text"] * 5 + ["photo", "photo", "voice", "sticker"])
                words = f"n{len(written)} 🎂" + " lorem" * dice.choice([0, 0, 9, 60, 161, 600])
                text = (
                    dice.choice([words, words, "ok" if kind == "text" else ""])
                    if kind in ("text", "photo")
                    else ""
                )
                written.append(bench.app.receive("Ana", text, kind=kind, seconds=3, notify=notify).text)
            bench.app.receive("Ana", f"turn {turn}?", notify=notify)
            written.append(f"turn {turn}?")
            await bench.clean_round()
            assert await bench.heard() == written
        assert await bench.outcomes() == ["sent", "sent"]


@pytest.mark.parametrize("seeds", [range(2), pytest.param(range(2, 60), marks=pytest.mark.soak)])
async def test_any_mix_of_short_tall_and_wordless_bubbles_is_stored_exactly(tmp_path, seeds):
    assert await failures({seed: mixed_chat(tmp_path / f"{seed}.db", seed) for seed in seeds}) == {}


@pytest.mark.parametrize("count", [3, 4, 8])
async def test_a_run_of_photos_without_captions_is_counted_exactly(bench, count):
    for _ in range(count):
        bench.app.receive("Ana", kind="photo")
    await bench.clean_round()
    assert await bench.heard() == [""] * count


async def test_a_phone_with_no_chats_has_a_clean_round_and_takes_an_order(bench):
    await bench.clean_round()
    bench.app.add_chat("Ana")
    for name in ("Ana", "Nobody"):
        await bench.outbox.queue_for_recipient("main", name, "hello", key=name)
    await bench.clean_round()
    assert (bench.app.sent, await bench.outcomes()) == ([("Ana", "hello")], ["sent", "not_found"])


async def test_a_message_that_lands_as_a_chat_is_opened_to_send_is_news(bench):
    bench.app.receive("Ana", "read by the owner", read=True)
    await bench.clean_round()
    await bench.outbox.queue_for_recipient("main", "Ana", "hello", key="order")
    bench.once(lambda call: bench.app.open_chat, lambda: bench.app.receive("Ana", "just now"))
    await bench.clean_round()
    assert await bench.heard() == ["just now"]


@pytest.mark.parametrize("muted", [False, True])
async def test_a_chat_that_whatsapp_resumes_into_is_read_and_marked_if_it_was_to_stay_closed(bench, muted):
    ana = bench.app.add_chat("Ana", muted=muted)
    bench.app.receive(ana, "earlier", read=True)
    await bench.clean_round()
    bench.phone.owner_opens(ana)
    bench.phone.owner_leaves()
    bench.clock.skip(61)
    bench.app.receive(ana, "news")
    await bench.clean_round()
    assert (await bench.heard(), (await bench.chat("Ana")).uninvited) == (["news"], muted)


async def test_whatsapp_left_on_a_screen_of_its_own_is_started_afresh(bench):
    bench.phone.owner_uses(bench.app.package)
    bench.phone.screen.detour("Settings")
    bench.phone.owner_leaves()
    bench.clock.skip(61)
    bench.app.receive("Ana", "hello")
    await bench.clean_round()
    assert await bench.heard() == ["hello"]
