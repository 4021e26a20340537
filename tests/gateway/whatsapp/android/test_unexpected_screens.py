"""A surprise in one chat costs that chat alone, and the owner hears of it once."""

import pytest

from gateway.phone.failure import FailureCode
from gateway.simulator.u2.methods import U2Methods
from gateway.whatsapp.android.unopened import FIRST_PAUSE_SECONDS
from gateway.whatsapp.model import OrderedBy
from tests.support.rounds import open_bench


@pytest.fixture
async def samsung(home):
    async with open_bench(home.database, make="samsung") as bench:
        yield bench


def spoil(bench, title, surprise):
    bench.phone.tasks[bench.app.package].surprises[bench.app.chat(title)] = surprise


def targets(bench):
    return [each.target for each in bench.phone.inputs]


def answered(bench):
    return sorted(title for title, _ in bench.app.sent)


async def test_the_sheet_on_disappearing_messages_gets_its_ok_and_any_other_gets_back(bench):
    bench.app.receive("Ana", "open?", disappearing=True)
    bench.app.receive("Bo", "open?")
    spoil(bench, "Bo", "sheet")
    await bench.clean_round()
    assert (answered(bench), bench.unopened) == (["Ana", "Bo"], [])
    assert targets(bench).count("ephemeral_nux_ok") == 1 and "button_primary" not in targets(bench)


@pytest.mark.parametrize("disappearing", [True, False])
async def test_a_chat_that_was_left_behind_a_sheet_is_read(bench, disappearing):
    bench.app.receive("Ana", "hello", disappearing=disappearing, read=True, ago=600)
    await bench.clean_round()
    spoil(bench, "Ana", None if disappearing else "sheet")
    bench.phone.owner_opens("Ana")
    bench.phone.owner_leaves()
    bench.clock.skip(61)
    bench.app.receive("Ana", "open?")
    await bench.clean_round()
    assert bench.app.sent == [("Ana", "re: open?")]


@pytest.mark.parametrize(
    ("surprise", "cause", "has_badge"),
    [
        ("nothing", "no_response", True),
        ("dialog", "dialog", True),
        ("unknown_screen", "unknown_screen", False),
    ],
)
@pytest.mark.slow
async def test_a_chat_that_does_not_open_is_told_once_and_tried_after_a_pause(
    bench, surprise, cause, has_badge
):
    for title in "Ana", "Bo", "Cy":
        bench.app.receive(title, "open?")
    spoil(bench, "Bo", surprise)
    await bench.clean_round()
    assert answered(bench) == ["Ana", "Cy"]

    async def is_tried_after(seconds):
        bench.clock.skip(seconds)
        bench.phone.inputs.clear()
        await bench.clean_round()
        return "contact_row_container" in targets(bench)

    assert [await is_tried_after(each * FIRST_PAUSE_SECONDS) for each in (0.1, 1, 1.1)] == [
        False,
        True,
        False,
    ]
    spoil(bench, "Bo", None)
    assert await is_tried_after(FIRST_PAUSE_SECONDS)
    assert (answered(bench), bench.unopened) == (["Ana", "Bo", "Cy"], [("Bo", cause, has_badge)])


@pytest.mark.parametrize(("surprise", "notices"), [("nothing", 1), ("unknown_screen", 2)])
async def test_a_new_message_means_a_new_try_and_is_told_if_it_loses_its_badge(bench, surprise, notices):
    bench.app.receive("Bo", "one")
    spoil(bench, "Bo", surprise)
    await bench.clean_round()
    bench.app.receive("Bo", "two")
    await bench.clean_round()
    spoil(bench, "Bo", None)
    bench.app.receive("Bo", "three")
    await bench.clean_round()
    assert (len(bench.unopened), await bench.heard()) == (notices, ["one", "two", "three"])


async def test_the_owner_is_told_of_the_chat_that_moved_under_the_tap_and_lost_its_badge(bench):
    bench.app.receive("Bo", "hello", read=True, ago=600)
    await bench.clean_round()
    spoil(bench, "Bo", "unknown_screen")
    bench.app.receive("Ana", "open?")
    bench.at("click", lambda: bench.app.receive("Bo", "under the tap"))
    await bench.clean_round()
    assert (answered(bench), bench.unopened) == (["Ana"], [("Bo", "unknown_screen", False)])


@pytest.mark.parametrize("surprise", ["nothing", "dialog", "unknown_screen"])
@pytest.mark.parametrize("by_name", [False, True])
@pytest.mark.slow
async def test_a_send_to_a_chat_that_does_not_open_holds_up_no_other(bench, surprise, by_name):
    for title in "Ana", "Bo":
        bench.app.receive(title, "hello")
    await bench.clean_round()
    spoil(bench, "Ana", surprise)
    for title in "Ana", "Bo":
        if by_name:
            await bench.outbox.queue_for_recipient("main", title, "ready", key=title)
        else:
            chat = await bench.chat(title)
            await bench.outbox.queue(chat, "ready", key=title, ordered_by=OrderedBy.OWNER, after_message=None)
    await bench.clean_round()
    assert (await bench.outcomes(), bench.app.sent) == (["not_opened", "sent"], [("Bo", "ready")])
    assert [title for title, _, _ in bench.unopened] == ["Ana"]


async def test_when_no_chat_can_be_read_the_other_badges_are_spared(bench):
    bench.phone.faults.renamed_ids = {"conversation_contact_name": "renamed"}
    for number in range(6):
        bench.app.receive(f"Customer {number}", "open?")
    assert (await bench.round()).failure.trouble is FailureCode.UNREADABLE
    assert (sum(chat.unread for chat in bench.app.chats), len(bench.unopened)) == (3, 3)


@pytest.mark.parametrize("group", [True, False])
async def test_no_drag_goes_towards_the_end_of_a_chat(bench, group):
    chat = bench.app.add_chat("Club", group=group)
    texts = [f"line {number}" for number in range(40)]
    texts[20] = " ".join(["long"] * 900)
    for text in texts:
        bench.app.receive(chat, text, sender="Ana" if group else None)
    await bench.clean_round()
    assert await bench.heard() == texts
    assert all(int(each.detail) < 0 for each in bench.phone.inputs if each.action == "swipe")


async def test_the_virtual_phone_records_a_hold_past_the_end_of_a_group(bench):
    bench.phone.owner_opens(bench.app.add_chat("Club", group=True))
    await U2Methods(bench.phone).swipePoints([540, 1800, 540, 600, 540, 600], 25)
    assert bench.phone.errors.pop() == "a voice chat was started in Club"


async def test_a_chat_with_no_button_to_its_end_is_read_without_holding(bench):
    bench.phone.faults.renamed_ids = {"scroll_bottom": "renamed"}
    chat, texts = bench.app.add_chat("Club", group=True), [f"line {number}" for number in range(30)]
    for text in texts:
        bench.app.receive(chat, text, sender="Ana")
    await bench.clean_round()
    assert await bench.heard() == texts


async def test_a_keyboard_that_rises_late_does_not_take_the_tap_on_send(samsung):
    samsung.app.receive("Ana", "open?")
    samsung.at("setText", samsung.phone.display.show_keyboard)
    samsung.once(
        lambda call: call.name == "click" and samsung.app.chat("Ana").draft, lambda: samsung.clock.skip(1)
    )
    assert (await samsung.round()).failure is None
    assert (samsung.app.sent, await samsung.outcomes()) == ([("Ana", "re: open?")], ["sent"])


async def test_typing_raises_no_keyboard(bench):
    bench.app.receive("Ana", "open?")
    await bench.clean_round()
    assert [each.action for each in bench.phone.inputs if each.target == "entry"] == ["text"]


@pytest.mark.parametrize("moment", ["at launch", "in the chat", "as we leave"])
async def test_a_banner_is_waited_out_and_never_tapped(samsung, moment):
    app = samsung.app
    app.receive("Ana", "open?")
    when = {
        "at launch": lambda call: True,
        "in the chat": lambda call: app.open_chat,
        "as we leave": lambda call: call.name == "click" and app.sent,
    }
    samsung.once(when[moment], samsung.phone.show_banner)
    assert (await samsung.round()).failure is None
    assert (app.sent, samsung.unopened) == ([("Ana", "re: open?")], [])
    assert "expandableNotificationRow" not in targets(samsung)


async def test_only_a_text_with_dots_is_looked_up(bench):
    for text in "one", "two", "three 🎂", "four":
        bench.app.receive("Ana", text)
    await bench.clean_round()
    assert await bench.heard() == ["one", "two", "three 🎂", "four"]
    assert bench.phone.calls.searches <= 4
