"""Changes that raise no badge and no notification."""

import pytest

from agent.engines.scripted import call as calls
from agent.system.clock import HOUR
from gateway.whatsapp.model import OrderedBy


@pytest.mark.parametrize("has_jid_route", [True, False])
@pytest.mark.parametrize("is_awaited", [True, False])
async def test_an_answer_never_goes_to_a_namesake_that_took_a_renamed_chats_place(
    bench, has_jid_route, is_awaited
):
    bench.phone.faults.no_jid_route = not has_jid_route
    bench.awaited_titles = {"Ana"} if is_awaited else set()
    bench.app.receive("Ana", "price")
    await bench.clean_round()
    chat = await bench.chat("Ana")
    renamed = bench.app.rename("Ana", "Ana Ruiz")
    bench.app.receive(namesake := bench.app.add_chat("Ana"), "price", read=True)
    await bench.outbox.queue(chat, "ten", key="card", ordered_by=OrderedBy.OWNER, after_message=None)
    await bench.clean_round()
    assert (renamed.sent, namesake.sent) == (["ten"] if has_jid_route else [], [])


async def test_a_second_photo_that_arrives_as_the_chat_is_left_is_found_by_the_next_round(bench):
    chat = bench.app.add_chat("Ana")
    bench.app.receive(chat, kind="photo")
    bench.once(
        lambda call: call.name == "click" and bench.app.open_chat,
        lambda: bench.app.receive(chat, kind="photo"),
    )
    for _ in range(4):
        await bench.clean_round()
    assert (len(await bench.heard()), len(bench.app.opened)) == (2, 3)


@pytest.mark.parametrize("title", ["Ana", "New"])
@pytest.mark.parametrize("owner_was_there", [False, True])
async def test_a_message_to_a_chat_left_open_is_found_after_whatsapp_is_stopped(
    bench, title, owner_was_there
):
    bench.app.receive("Ana", "old", read=True, ago=600)
    await bench.clean_round()
    bench.clock.skip(300)
    bench.phone.owner_opens(title)
    bench.clock.skip(90)
    bench.app.receive(title, "anyone there")
    bench.clock.skip(180)
    if owner_was_there:
        bench.phone.owner_touches()
    bench.phone.force_stop(bench.app.package)
    bench.clock.skip(61)
    await bench.clean_round()
    assert await bench.heard() == ([] if owner_was_there else ["anyone there"])
    assert owner_was_there or (await bench.chat(title)).uninvited


async def leave_open_until_whatsapp_is_stopped(bench, title, unseen):
    bench.app.receive("Ana", "old", read=True, ago=600)
    await bench.clean_round()
    bench.clock.skip(300)
    bench.phone.owner_opens(title)
    bench.app.receive(title, "they saw this")
    bench.clock.skip(180)
    bench.phone.owner_touches()
    bench.clock.skip(90)
    for text in unseen:
        bench.app.receive(title, text)
    bench.phone.force_stop(bench.app.package)
    bench.clock.skip(180)


@pytest.mark.parametrize("title", ["Ana", "New"])
@pytest.mark.parametrize("count", [1, 30])
async def test_messages_to_a_chat_left_open_are_found_above_a_later_badge(bench, title, count):
    unseen = [f"anyone there {number}" for number in range(count)]
    await leave_open_until_whatsapp_is_stopped(bench, title, unseen)
    bench.app.receive(title, "hello again")
    await bench.clean_round()
    assert await bench.heard() == [*unseen, "hello again"]
    assert (await bench.chat(title)).uninvited


async def test_a_message_to_a_chat_left_open_is_found_if_that_chat_also_waits_for_the_owner(bench):
    bench.awaited_titles = {"Ana"}
    await leave_open_until_whatsapp_is_stopped(bench, "Ana", ["anyone there"])
    await bench.clean_round()
    assert await bench.heard() == ["anyone there"]


async def test_what_was_read_on_a_computer_while_the_phone_was_dark_is_not_news(bench):
    await bench.clean_round()
    bench.phone.sleep()
    bench.clock.skip(300)
    for title in ("Ana", "Bo"):
        bench.app.receive(title, "please cancel", read=True)
    bench.clock.skip(300)
    bench.phone.force_stop(bench.app.package)
    bench.app.receive("Ana", "thanks")
    await bench.clean_round()
    assert await bench.heard() == ["thanks"] and not (await bench.chat("Ana")).uninvited


async def test_a_read_message_of_yesterday_is_not_taken_for_todays(bench):
    await bench.clean_round()
    bench.clock.skip(300)
    bench.app.receive("Ana", "good morning", read=True)
    bench.clock.skip(12 * HOUR)
    bench.app.receive("Ana", "good night")
    bench.clock.skip(12 * HOUR - 60)
    bench.phone.owner_uses()
    bench.clock.skip(180)
    bench.phone.force_stop(bench.app.package)
    await bench.clean_round()
    assert await bench.heard() == ["good night"]


async def test_what_the_owner_reads_after_a_broken_round_is_not_news(bench):
    await leave_open_until_whatsapp_is_stopped(bench, "Ana", [])
    bench.app.receive("Bo", "hello")
    bench.once(lambda call: call.name == "click" and bench.app.open_chat, bench.phone.owner_leaves)
    assert (await bench.round()).failure
    bench.clock.skip(300)
    bench.phone.owner_opens("Cy")
    bench.app.receive("Cy", "they saw this too")
    bench.clock.skip(300)
    bench.phone.owner_leaves()
    bench.phone.force_stop(bench.app.package)
    bench.clock.skip(120)
    await bench.clean_round()
    assert await bench.heard() == ["hello"]


async def test_a_chat_left_open_is_still_looked_for_after_a_round_breaks_off(bench):
    await leave_open_until_whatsapp_is_stopped(bench, "Ana", ["anyone there"])
    bench.app.receive("Bo", "hello")
    bench.once(lambda call: call.name == "click" and bench.app.open_chat, bench.phone.owner_leaves)
    assert (await bench.round()).failure
    assert await bench.heard() == ["hello"]
    bench.clock.skip(300)
    await bench.clean_round()
    assert "anyone there" in await bench.heard()


async def test_a_message_that_arrives_as_the_round_leaves_whatsapp_is_found_within_minutes(office):
    def arrive(call):
        if "KEYCODE_HOME" in call.name and len(office.app.chats) == 1:
            office.app.receive("Bo", "just too late")

    office.phone.calls.before.append(arrive)
    await office.hears("Ana", "hello")
    assert (office.app.chat("Bo").unread, office.app.chat("Bo").notified) == (1, [])
    await office.later(minutes=2.5)
    assert office.app.chat("Bo").unread == 0
    await office.later(minutes=2.5)
    touches = len(office.phone.inputs)
    await office.later(minutes=20)
    assert len(office.phone.inputs) == touches


async def test_an_edit_that_shows_while_the_typed_emoji_are_read_stops_the_send(office):
    def edit(call):
        if call.name == "getText" and chat.draft and not asked.edited:
            office.app.edit(chat, asked, "never mind")

    office.model.follow([calls("reply", text="This is the assistant 🙂"), calls("leave")])
    asked = office.app.receive(chat := office.app.add_chat("Ana"), "are you open 🌷", notify=False)
    office.phone.calls.before.append(edit)
    await office.round()
    assert asked.edited and (chat.sent, chat.draft) == ([], "")


async def test_a_chat_is_read_when_each_whole_drag_ends_among_identical_photos(bench):
    club = bench.app.add_chat("Club", group=True)
    for sender in ["Max"] * 4 + ["Lu"] * 2:
        bench.app.receive(club, kind="photo", sender=sender)
    await bench.clean_round()
    bench.phone.owner_opens(club)
    bench.clock.skip(120)
    for sender, text in [("Max", "look"), ("Lu", "nice"), ("Max", "nice"), ("Lu", "nice")]:
        bench.app.receive(club, text, sender=sender)
    await bench.clean_round()
    assert len(await bench.heard()) == 10


async def test_a_chat_that_was_read_on_a_computer_is_not_reported_when_another_was_left_open(bench):
    for title in ("Ana", "Bo"):
        bench.app.receive(title, "old", read=True, ago=600)
    await bench.clean_round()
    bench.phone.owner_opens("Ana")
    bench.phone.sleep()
    bench.clock.skip(180)
    bench.app.receive("Bo", "see you at five", read=True)
    await bench.clean_round()
    assert await bench.heard() == []
