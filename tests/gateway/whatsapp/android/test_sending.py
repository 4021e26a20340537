"""The right chat, at most once."""

import asyncio

import pytest

from agent.system.errors import DeskhandError
from gateway.whatsapp.model import OrderedBy
from tests.support.rounds import add_read_chats


async def queue_for(bench, chat, text, key="order"):
    [last] = await bench.chats.recent(chat.id, 1)
    await bench.outbox.queue(chat, text, key=key, ordered_by=OrderedBy.OWNER, after_message=last.id)


async def known_chat(bench, title="Ana", **options):
    bench.app.receive(title, "hello", **options)
    await bench.clean_round()
    return await bench.chat(title)


def tapped(bench):
    return [each.target for each in bench.phone.inputs if each.action == "tap"]


async def test_text_goes_exactly_as_written_in_one_bubble(bench):
    text = "¿Mañana? 🎂\nSí; $(echo 'no') & <b>"
    await queue_for(bench, await known_chat(bench, "Ana 🌸"), text)
    await bench.clean_round()
    assert bench.app.sent == [("Ana 🌸", text)]
    assert await bench.outcomes() == ["sent"]


async def test_a_long_text_is_confirmed_though_its_bubble_is_cut(bench):
    text = " ".join(f"word{number}" for number in range(400))
    await queue_for(bench, await known_chat(bench), text)
    await bench.clean_round()
    assert (bench.app.sent, await bench.outcomes()) == ([("Ana", text)], ["sent"])


async def test_a_lone_chat_is_answered_without_being_opened_twice(bench):
    bench.before_deciding = lambda chat: asyncio.sleep(0.05)
    bench.app.receive("Ana", "open?")
    await bench.clean_round()
    assert (len(bench.app.opened), bench.app.sent) == (1, [("Ana", "re: open?")])


async def test_decisions_overlap_each_other_and_the_reading(bench):
    everyone = asyncio.Barrier(3)
    bench.before_deciding = lambda chat: everyone.wait()
    for title in ("Ana", "Bo", "Cy"):
        bench.app.receive(title, f"{title}?")
    await bench.clean_round()
    assert sorted(bench.app.sent) == [(title, f"re: {title}?") for title in ("Ana", "Bo", "Cy")]


async def test_the_screen_is_given_back_while_a_slow_model_thinks(bench):
    async def think(chat):
        while bench.phone.u2:
            await bench.clock.advance(5)
            await asyncio.sleep(0.01)

    bench.before_deciding = think
    bench.app.receive("Ana", "open?")
    await bench.clean_round()
    assert bench.app.sent == [("Ana", "re: open?")]


@pytest.mark.parametrize(("notify", "jid_route"), [(True, True), (True, False), (False, True)])
async def test_a_chat_out_of_sight_is_found_by_jid_or_by_search(bench, notify, jid_route):
    bench.phone.faults.no_jid_route = not jid_route
    chat = await known_chat(bench, notify=notify, ago=9000)
    bench.app.receive("Mariana", "hi", read=True)
    add_read_chats(bench.app, 14)
    await bench.clean_round()
    await queue_for(bench, chat, "found you")
    await bench.clean_round()
    assert bench.app.sent == [("Ana", "found you")]
    assert ("my_search_bar" in tapped(bench)) == (not (notify and jid_route))


@pytest.mark.parametrize("notify", [True, False])
@pytest.mark.parametrize("titles", [("Ana", "Ana"), ("Ana 🌸", "Ana 🎂")])
async def test_chats_that_share_a_name_each_get_their_own_answer(bench, notify, titles):
    chats = [bench.app.add_chat(title) for title in titles]
    for turn in ("first", "second"):
        for number, chat in enumerate(chats):
            bench.app.receive(chat, f"{turn} from {number}?", notify=notify)
        await bench.clean_round()
    assert [chat.sent for chat in chats] == [
        [f"re: first from {n}?", f"re: second from {n}?"] for n in (0, 1)
    ]
    assert len(await bench.database.all("SELECT * FROM chats")) == 2


async def test_chats_that_cannot_be_told_apart_are_refused(bench):
    for _ in range(2):
        bench.app.receive(bench.app.add_chat("Ana"), "hello")
    await bench.clean_round()
    first, _ = await bench.chats.chats_titled("main", "Ana")
    await queue_for(bench, first, "for one of you")
    await bench.clean_round()
    assert (bench.app.sent, await bench.outcomes()) == ([], ["ambiguous"])


async def test_a_title_alone_does_not_make_a_chat_the_right_one(bench):
    chat = await known_chat(bench, notify=False)
    bench.app.chats.clear()
    bench.app.receive("Ana", "another Ana", read=True)
    await queue_for(bench, chat, "private")
    await bench.clean_round()
    assert (bench.app.sent, await bench.outcomes()) == ([], ["not_found"])


async def test_a_list_that_moves_under_the_tap_does_not_misdirect_a_send(bench):
    await queue_for(bench, await known_chat(bench), "for Ana")
    bench.at("click", lambda: bench.app.receive("Bo", "me first"))
    await bench.clean_round()
    assert bench.app.sent == [("Ana", "for Ana")]
    assert await bench.heard("Bo") == ["me first"]


async def test_the_header_is_checked_again_before_send(bench):
    bench.phone.faults.stale_reads = 0
    bench.app.receive("Bo", "open?", read=True)
    bench.app.receive("Ana", "open?")
    bench.at("setText", lambda: bench.phone.open_chat(bench.app.package, bench.app.chat("Bo")))
    await bench.round()
    assert bench.app.sent == []


@pytest.mark.parametrize("moment", ["deciding", "typing"])
async def test_a_newer_message_means_deciding_again(bench, moment):
    async def interrupt(chat=None):
        bench.before_deciding = None
        bench.app.receive("Ana", "I mean Sunday?")

    if moment == "deciding":
        bench.before_deciding = interrupt
    else:
        bench.at("setText", interrupt)
    bench.app.receive("Ana", "open Monday?")
    await bench.clean_round()
    assert bench.app.sent == [("Ana", "re: I mean Sunday?")]
    assert await bench.outcomes() == ["superseded", "sent"]


async def test_an_answer_by_the_owner_supersedes_a_queued_one(bench):
    await queue_for(bench, await known_chat(bench), "stale")
    bench.app.owner_writes("Ana", "I have it")
    await bench.clean_round()
    assert (bench.app.sent, await bench.outcomes()) == ([], ["superseded"])


async def test_the_owners_draft_is_never_typed_over(bench):
    bench.app.receive("Ana", "open?")
    bench.app.chat("Ana").draft = "half a thought"
    await bench.clean_round()
    assert (bench.app.chat("Ana").draft, await bench.outcomes()) == ("half a thought", ["owner_draft"])


async def test_send_is_not_tapped_when_the_box_did_not_take_the_text(bench):
    bench.phone.faults.swallow_text = True
    bench.app.receive("Ana", "open?")
    await bench.clean_round()
    assert await bench.outcomes() == ["not_typed"]
    assert not {"send", "voice_note_btn"} & set(tapped(bench))


async def test_text_that_was_mangled_is_cleared_and_not_sent(bench):
    bench.app.receive("Ana", "cake 🎂?")
    bench.at("setText", lambda: setattr(bench.app.chat("Ana"), "draft", "re: cake 😡?"), after=True)
    await bench.clean_round()
    assert (bench.app.sent, bench.app.chat("Ana").draft, await bench.outcomes()) == ([], "", ["not_typed"])


@pytest.mark.parametrize("renamed", [{"entry": "box"}, {"send": "go"}, {"entry": "box", "send": "go"}])
async def test_renamed_ids_lead_to_no_blind_tap(bench, renamed):
    bench.phone.faults.renamed_ids = renamed
    bench.app.receive("Ana", "open?")
    await bench.clean_round()
    assert (bench.app.sent, bench.app.chat("Ana").draft, await bench.outcomes()) == ([], "", ["not_typed"])


async def test_a_read_only_chat_is_not_sent_to(bench):
    bench.app.restricted = True
    bench.app.receive("Ana", "open?")
    await bench.clean_round()
    assert ((await bench.chat("Ana")).read_only, await bench.outcomes()) == (True, ["read_only"])


async def test_a_bubble_with_no_tick_is_pending_until_it_is_seen_with_one(bench):
    bench.phone.faults.stuck_pending = True
    bench.app.receive("Ana", "open?")
    await bench.clean_round()
    assert await bench.outcomes() == ["pending"]

    bench.app.chat("Ana").messages[-1].status = "delivered"
    bench.app.receive("Ana", "thanks")
    await bench.clean_round()
    assert (len(bench.app.sent), await bench.outcomes()) == (1, ["sent"])


async def test_an_order_repeated_while_the_phone_is_away_is_sent_once(bench):
    chat = await known_chat(bench)
    bench.phone.link = "offline"
    for _ in range(2):
        await queue_for(bench, chat, "on my way")
        await bench.round()
    assert await bench.outcomes() == ["queued"]
    bench.phone.link = "device"
    await bench.clean_round()
    assert bench.app.sent == [("Ana", "on my way")]


async def test_a_send_that_waited_for_hours_expires(bench):
    await queue_for(bench, await known_chat(bench), "on my way")
    bench.clock.skip(6 * 3600)
    await bench.clean_round()
    assert (bench.app.sent, await bench.outcomes()) == ([], ["expired"])


@pytest.mark.parametrize(
    ("recipient", "outcome", "reached"),
    [
        ("ana", "sent", "Ana"),
        ("New contact", "sent", "New contact"),
        ("+34 600 111 222", "sent", "Saved name"),
        ("An", "not_found", None),
        ("Twin", "ambiguous", None),
        ("Lu 🌸", "sent", "Lu 🌸"),
        ("Lu", "ambiguous", None),
        ("+34 600 999 999", "not_found", None),
    ],
)
@pytest.mark.slow
async def test_the_owner_can_order_a_send_by_number_or_exact_unique_name(bench, recipient, outcome, reached):
    for title in ("Ana", "Mariana", "Twin", "Twin", "Lu 🌸", "Lu 🎂"):
        bench.app.receive(bench.app.add_chat(title), "hi", read=True)
    bench.app.add_chat("New contact")
    bench.app.add_chat("Saved name", jid="34600111222@s.whatsapp.net")
    await bench.outbox.queue_for_recipient("main", recipient, "from the owner", key="order")
    await bench.clean_round()
    assert await bench.outcomes() == [outcome]
    assert bench.app.sent == ([(reached, "from the owner")] if reached else [])
    assert bench.considered == []


@pytest.mark.parametrize("text", [" \n", "x" * 4097])
async def test_empty_and_oversized_texts_are_refused(bench, text):
    with pytest.raises(DeskhandError, match="between 1 and 4,096 characters"):
        await bench.outbox.queue_for_recipient("main", "Ana", text, key="order")
