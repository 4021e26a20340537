"""A chat keeps one record and one place on the waiting list, whatever becomes of its row."""

from dataclasses import replace

import pytest

from agent.engines.scripted import call
from agent.system.clock import DAY
from gateway.phone.notifications import tag_of
from gateway.simulator.faults import LinkDropped
from gateway.whatsapp.model import Author, ChatKind, ChatRule, Mode
from gateway.whatsapp.store.previews import MessagePreview
from tests.support.office import HELLO, actions_of, text_of, titles, waiting

AD = "Hello! Can I get more info on this?"


def swipes(office):
    return sum(each.action == "swipe" for each in office.phone.inputs)


@pytest.mark.parametrize("is_left_open", [False, True])
async def test_a_chat_that_is_renamed_before_its_row_was_stored_keeps_its_record(shop, is_left_open):
    shop.app.receive("Ana", kind="location", notify=False)
    await shop.round()
    chat = shop.app.rename("Ana", "Ana Ruiz")
    if is_left_open:
        shop.phone.owner_opens(chat)
        await shop.clock.jump(70)
    await shop.round()
    assert await titles(shop) == ["Ana Ruiz"]
    assert await waiting(shop) == [("Ana Ruiz", 1)]


async def test_a_renamed_chat_that_was_answered_on_the_phone_stops_waiting(shop):
    shop.app.receive("Ana", "price?", notify=False)
    await shop.round()
    assert await waiting(shop) == [("Ana", 1)]
    shop.app.owner_writes(shop.app.rename("Ana", "Ana Ruiz"), "Ten")
    await shop.round()
    assert (await titles(shop), await waiting(shop)) == (["Ana Ruiz"], [])


@pytest.mark.parametrize("count", [30, 120])
async def test_a_renamed_chat_is_recognised_by_messages_that_are_pages_up(shop, count):
    shop.app.receive("Ana", "price?", notify=False)
    await shop.round()
    chat = shop.app.rename("Ana", "Ana Ruiz")
    for number in range(count):
        shop.app.owner_writes(chat, f"Cake {number} is ten")
    shop.app.receive(chat, "thanks", notify=False)
    await shop.round()
    assert await titles(shop) == ["Ana Ruiz"]


async def test_a_relayed_chat_that_is_renamed_and_answered_stops_waiting(shop):
    shop.phone.lock()
    shop.app.receive("Ana", "this one", kind="photo")
    await shop.round()
    assert await waiting(shop) == [("Ana", 1)]
    shop.app.owner_writes(shop.app.rename("Ana", "Ana Ruiz"), "Ten")
    shop.phone.remove_lock()
    await shop.later(minutes=2)
    await shop.round()
    assert await waiting(shop) == []


async def test_a_new_chat_with_the_same_words_does_not_take_over_one_that_is_still_listed(shop):
    shop.app.receive("Ana", "Happy new year", notify=False)
    await shop.round()
    shop.app.receive("Bo", "Happy new year", read=True)
    shop.app.receive("Bo", "Are you open?", notify=False)
    await shop.round()
    assert await titles(shop) == ["Ana", "Bo"]


async def test_a_chat_that_the_owner_began_is_not_opened_while_no_row_is_missing(shop):
    shop.app.receive("Ana", "price?", notify=False)
    await shop.round()
    shop.app.owner_writes(shop.app.add_chat("Bo"), "Lunch?")
    await shop.round()
    assert await titles(shop) == ["Ana"]


async def test_a_chats_own_earlier_row_is_not_taken_for_a_namesake(shop):
    def write_again(device_call):
        if shop.app.open_chat is bo and len(ana.messages) == 1:
            shop.app.receive(ana, "for ten")

    ana, bo = shop.app.add_chat("Ana"), shop.app.add_chat("Bo")
    shop.phone.calls.before.append(write_again)
    shop.app.receive(ana, "price?")
    shop.app.receive(bo, "hello")
    await shop.round()
    assert sorted(await waiting(shop)) == [("Ana", 2), ("Bo", 1)]


async def test_an_order_to_a_renamed_never_chat_shows_none_of_its_words(shop):
    store = shop.service.store
    shop.app.receive("Doctor", "See you", read=True)
    await store.rules.put(ChatRule("Doctor", Mode.NEVER))
    await shop.round()
    shop.app.receive(chat := shop.app.rename("Doctor", "Lee"), "Your results", notify=False)
    await store.outbox.queue_for_recipient("main", "Lee", "I am late", key="order")
    await shop.round()
    assert chat.sent == ["I am late"]
    assert "results" not in "".join(shop.told) and not shop.model.requests


async def test_a_renamed_never_chat_that_moves_under_a_tap_is_not_read(shop):
    def move(device_call):
        if device_call.name == "click" and len(doctor.messages) == 1:
            shop.app.receive(shop.app.rename(doctor, "Lee"), "Your results")

    shop.app.receive(doctor := shop.app.add_chat("Doctor"), "See you", read=True)
    await shop.service.store.rules.put(ChatRule("Doctor", Mode.NEVER))
    await shop.round()
    shop.phone.calls.before.append(move)
    shop.app.receive("Ana", "price?", notify=False)
    await shop.round()
    assert doctor in shop.app.opened
    assert "price?" in "".join(shop.told) and "Lee" in "".join(shop.told)
    assert "results" not in "".join(shop.told)


async def test_a_message_to_a_chat_left_open_is_found_when_only_a_namesake_had_a_row(shop):
    await shop.service.store.rules.put(ChatRule("Cy 🌷", Mode.WATCH))
    shop.app.receive("Cy 🌷", "hello")
    await shop.round()
    shop.phone.owner_opens(chat := shop.app.add_chat("Cy 🎂"))
    shop.app.owner_writes(chat, "Hi")
    await shop.clock.jump(70)
    shop.app.receive(chat, "are you there?")
    await shop.round()
    assert "are you there?" in "".join(shop.told)


async def test_the_owner_is_told_when_a_never_chat_that_was_left_open_lost_its_badge(shop):
    shop.app.receive("Doctor", "See you", read=True, ago=600)
    await shop.service.store.rules.put(ChatRule("Doctor", Mode.NEVER))
    await shop.round()
    shop.phone.owner_opens("Doctor")
    await shop.clock.jump(70)
    shop.app.receive("Doctor", "Your results")
    shop.phone.force_stop(shop.app.package)
    await shop.round()
    assert "Doctor" in shop.told[-1] and "results" not in "".join(shop.told)


async def test_a_badge_that_a_broken_round_took_is_not_explained_by_a_renamed_namesakes_words(shop):
    def unplug(device_call):
        if shop.app.open_chat is namesake:
            raise LinkDropped

    await shop.hears("Ana", "hello", notify=False)
    shop.app.rename("Ana", "Ana Ruiz")
    shop.app.receive(namesake := shop.app.add_chat("Ana"), "hello", notify=False)
    shop.phone.calls.before.append(unplug)
    await shop.round()
    shop.phone.calls.before.remove(unplug)
    await shop.later(minutes=2)
    await shop.round()
    assert "\n".join(shop.told).count("hello") == 2


async def test_a_renamed_chat_keeps_its_record_beside_a_namesake_that_wrote_later(shop):
    await shop.hears("Cy 🌷", "price?", notify=False)
    await shop.later(minutes=2)
    await shop.hears("Cy 🎂", "hello", notify=False)
    await shop.hears(shop.app.rename("Cy 🌷", "Cyril").title, "for ten", notify=False)
    assert await titles(shop) == ["Cyril", "Cy 🎂"]


async def test_chats_that_were_read_before_the_first_round_are_not_called_unread(closed_office):
    closed_office.app.receive("Ana", "old news", read=True, ago=7200)
    async with closed_office.running():
        assert closed_office.told == []


async def test_a_card_in_draft_mode_for_an_archived_customer_does_not_go_to_another(shop):
    shop.config.update({"whatsapp.mode": "draft"})
    shop.model.follow(lambda _: call("reply", text="Hello Ana, this is the assistant!"))
    ana, bo = shop.app.add_chat("Ana"), shop.app.add_chat("Bo")
    shop.app.receive(ana, AD)
    await shop.round()
    card = shop.cards[-1]
    shop.app.receive(bo, AD, read=True, ago=shop.clock.now() - ana.messages[0].at)
    ana.archived = True
    await shop.round()
    await shop.press(card, actions_of(card)[0])
    assert bo.sent == []


async def test_a_text_that_the_owner_sent_to_two_people_does_not_make_them_one(shop):
    ana, bo = shop.app.add_chat("Ana"), shop.app.add_chat("Bo")
    shop.app.receive(ana, "price?")
    await shop.round()
    await shop.later(minutes=5)
    sent = shop.app.owner_writes(ana, "Here is our price list")
    await shop.round()
    shop.app.owner_writes(bo, "Here is our price list", ago=shop.clock.now() - sent.at)
    ana.archived = True
    await shop.round()
    records = {chat.jid: chat.title for chat in await shop.service.store.chats.all()}
    assert records[ana.jid] == "Ana"


@pytest.mark.parametrize("source", ["link", "bridge"])
async def test_a_new_customers_photo_does_not_take_anothers_relayed_messages(shop, source):
    ana, previews = shop.app.add_chat("Ana"), shop.service.store.previews
    for text in ("¿Cuánto cuesta?", "Vivo en Calle Mayor 3"):
        shop.app.receive(ana, text, read=True)
        await previews.add(
            "main", MessagePreview("Ana", None, text), tag_of(ana.jid) if source == "link" else None
        )
    await previews.mark(await previews.of_chat("Ana"), "told")
    ana.archived = True
    assert await waiting(shop) == [("Ana", 2)]
    shop.app.receive("Bo", kind="photo")
    await shop.round()
    assert "Ana" in dict(await waiting(shop))


async def test_a_new_customer_on_the_second_page_has_not_left_the_list(shop):
    ana, previews = shop.app.add_chat("Ana"), shop.service.store.previews
    shop.app.receive(ana, "¿Cuánto cuesta?", read=True)
    await previews.add("main", MessagePreview("Ana", None, "¿Cuánto cuesta?"), tag_of(ana.jid))
    await previews.mark(await previews.of_chat("Ana"), "told")
    for number in range(12):
        shop.app.owner_writes(f"Friend {number}", "Happy new year")
    shop.app.receive("Bo", kind="photo")
    await shop.round()
    assert "Ana" in dict(await waiting(shop))


async def test_the_history_of_a_muted_group_that_was_left_open_is_not_news(shop):
    group = shop.app.add_chat("Family", group=True, muted=True)
    for number in range(80):
        shop.app.receive(group, f"last week {number}", sender="Mum", read=True, ago=600_000 - number * 60)
    shop.app.receive(group, "dinner at eight", sender="Mum")
    await shop.round()
    shop.phone.owner_opens(group)
    await shop.clock.jump(70)
    await shop.round()
    fresh = await shop.database.all("SELECT text FROM chat_messages WHERE fresh")
    assert len(fresh) <= 1


async def test_a_new_customer_whose_row_moves_under_a_tap_is_answered(shop):
    def move(device_call):
        if device_call.name == "click" and not bo.messages:
            shop.app.receive(bo, "Are you open?")

    bo = shop.app.add_chat("Bo")
    shop.model.follow(lambda _: call("reply", text=HELLO))
    shop.app.receive("Doctor", "See you", read=True)
    await shop.service.store.rules.put(ChatRule("Doctor", Mode.NEVER))
    await shop.round()
    shop.phone.calls.before.append(move)
    shop.app.receive("Ana", "price?", notify=False)
    await shop.round()
    assert bo.sent


async def test_an_order_by_name_does_not_scan_the_whole_list(shop):
    for number in range(14, 100):
        shop.app.receive(f"Friend {number}", "old news", read=True, ago=90_000 + number)
    shop.app.receive("Doctor", "See you", read=True)
    await shop.service.store.rules.put(ChatRule("Doctor", Mode.NEVER))
    await shop.round()
    plumber = shop.app.add_chat("Plumber")
    before = swipes(shop)
    await shop.service.store.outbox.queue_for_recipient("main", "Plumber", "I am late", key="order")
    await shop.round()
    assert plumber.sent == ["I am late"]
    assert swipes(shop) - before < 4


async def test_a_namesake_that_was_left_open_does_not_take_a_notified_chats_record(shop):
    first, second = shop.app.add_chat("Ana"), shop.app.add_chat("Ana")
    shop.phone.owner_opens(second)
    shop.app.receive(second, "party", kind="event", details=["at nine"])
    shop.phone.lock()
    shop.app.receive(first, "price?")
    await shop.round()
    shop.phone.remove_lock()
    await shop.later(minutes=2)
    await shop.round()
    assert sorted(await waiting(shop)) == [("Ana", 1), ("Ana", 1)]


async def test_a_chats_row_from_yesterday_is_not_taken_for_a_namesake(shop):
    shop.app.receive(bo := shop.app.add_chat("Bo"), "old news", read=True, ago=80_000)
    await shop.later(hours=25)
    shop.phone.lock()
    asked = shop.app.receive(bo, "price?")
    await shop.round()
    shop.app.edit(bo, asked, "price of ten?")
    shop.app.owner_writes(bo, "Five")
    shop.phone.remove_lock()
    await shop.later(minutes=2)
    await shop.round()
    assert await titles(shop) == ["Bo"]


async def test_the_history_of_a_never_chat_that_was_left_open_is_not_counted_as_new(shop):
    for number in range(3):
        shop.app.receive("Doctor", f"old news {number}", read=True, ago=600)
    await shop.service.store.rules.put(ChatRule("Doctor", Mode.NEVER))
    await shop.round()
    shop.phone.owner_opens("Doctor")
    await shop.clock.jump(70)
    shop.app.receive("Doctor", "Your results")
    await shop.round()
    assert shop.told[-1].endswith("new messages: 1")


async def test_a_waiting_chat_that_was_held_as_maybe_never_gets_its_record_when_it_is_freed(shop):
    shop.app.receive("Doctor", "See you", read=True)
    await shop.service.store.rules.put(ChatRule("Doctor", Mode.NEVER))
    await shop.hears("Ana", "", kind="location", notify=False)
    shop.app.receive(shop.app.rename("Doctor", "Lee"), "Your results", notify=False)
    shop.app.rename("Ana", "Ana Ruiz")
    await shop.round()
    await shop.press(next(each for each in shop.cards if "Ana Ruiz" in text_of(each)), "other")
    await shop.round()
    assert await waiting(shop) == [("Ana Ruiz", 1)]


async def test_a_message_that_is_edited_as_its_chat_opens_is_still_the_notified_one(shop):
    def edit(device_call):
        if shop.app.open_chat is ana and not asked.edited:
            shop.app.edit(ana, asked, "price of ten?")

    shop.app.receive(shop.app.add_chat("Ana"), "a namesake", read=True)
    await shop.round()
    asked = shop.app.receive(ana := shop.app.add_chat("Ana"), "price?")
    shop.phone.calls.before.append(edit)
    await shop.round()
    [entry] = await shop.service.modes.waiting.all()
    assert ([each.text for each in entry.messages], entry.jid) == (["price of ten?"], ana.jid)


async def test_a_chat_with_a_draft_keeps_its_record_though_another_has_the_same_old_words(shop):
    ana, bo = shop.app.add_chat("Ana"), shop.app.add_chat("Bo")
    for chat in (ana, bo):
        shop.app.receive(chat, "Happy new year", read=True, ago=90_000)
    await shop.round()
    shop.phone.owner_opens(ana)
    ana.draft = "half a thought"
    await shop.clock.jump(70)
    await shop.round()
    await shop.hears("Bo", "price?", notify=False)
    assert await titles(shop) == ["Ana", "Bo"]


async def test_a_renamed_chat_is_missed_though_a_namesake_has_written_since(shop):
    shop.app.receive("Ana", kind="view_once", notify=False)
    await shop.round()
    shop.app.rename("Ana", "Ana Ruiz")
    await shop.clock.jump(70)
    await shop.hears(shop.app.add_chat("Ana").title, "price?")
    assert await waiting(shop) == [("Ana Ruiz", 1), ("Ana", 1)]


async def test_a_never_chat_that_is_renamed_again_after_a_broken_search_stays_closed(shop):
    def unplug(device_call):
        if device_call.name == "setText":
            raise LinkDropped

    shop.app.receive(doctor := shop.app.add_chat("Doctor"), "See you", read=True)
    await shop.service.store.rules.put(ChatRule("Doctor", Mode.NEVER))
    await shop.round()
    shop.app.receive(shop.app.rename(doctor, "Lee"), "Your results", notify=False)
    shop.phone.calls.before.append(unplug)
    await shop.round()
    shop.phone.calls.before.remove(unplug)
    shop.app.receive(shop.app.rename(doctor, "Dr Lee"), "More results", notify=False)
    await shop.later(minutes=2)
    await shop.round()
    assert "Dr Lee" in "".join(shop.told) and doctor not in shop.app.opened


async def test_an_event_is_the_message_that_its_notification_named(shop):
    shop.app.receive(shop.app.add_chat("Ana"), "a namesake", read=True, ago=7200)
    await shop.round()
    shop.app.receive(ana := shop.app.add_chat("Ana"), "party", kind="event", details=["at nine"])
    await shop.round()
    assert [each.jid for each in await shop.service.modes.waiting.all()] == [ana.jid]


async def test_a_bridges_own_way_to_write_a_title_is_no_rename(shop):
    shop.model.follow(lambda _: call("reply", text=HELLO))
    shop.app.receive(ana := shop.app.add_chat("Ana Ruiz"), "price?")
    await shop.round("Ana", "price?")
    assert ana.sent and not any(each.detail == "Ana" for each in shop.phone.inputs)


async def test_a_notified_chat_is_still_answered_after_the_search_for_its_old_title(shop):
    await shop.hears("Ana", "price?", notify=False)
    shop.model.follow(lambda _: call("reply", text=HELLO))
    await shop.clock.jump(70)
    shop.app.receive(ana := shop.app.rename("Ana", "Ana Ruiz"), "for ten?")
    await shop.round()
    assert ana.sent and await titles(shop) == ["Ana Ruiz"]


async def test_a_held_chat_whose_jid_is_known_stays_held_through_another_rename(shop):
    store = shop.service.store
    shop.app.receive(doctor := shop.app.add_chat("Doctor"), "See you", read=True)
    await store.rules.put(ChatRule("Doctor", Mode.NEVER))
    await shop.round()
    shop.app.receive(shop.app.rename(doctor, "Lee"), "Hello again")
    await store.outbox.queue_for_recipient("main", "Lee", "I am late", key="order")
    await shop.round()
    await shop.hears(shop.app.rename(doctor, "Dr Lee").title, "Your results")
    assert doctor.sent and "results" not in "".join(shop.told) and not shop.model.requests


async def test_what_comes_to_a_held_chat_on_the_lit_screen_is_shown_once_it_is_freed(shop):
    shop.app.receive(doctor := shop.app.add_chat("Doctor"), "See you", read=True)
    await shop.service.store.rules.put(ChatRule("Doctor", Mode.NEVER))
    await shop.round()
    shop.app.chats.remove(doctor)
    await shop.hears("Ben", "hello", notify=False)
    shop.phone.owner_opens("Ben")
    await shop.clock.jump(70)
    await shop.hears("Ben", "are you open?")
    await shop.press(shop.cards[0], "other")
    await shop.round()
    assert "are you open?" in "".join(shop.told)


async def test_a_never_chats_mode_does_not_move_to_a_chat_with_the_same_old_words(shop):
    doctor, bo = shop.app.add_chat("Doctor"), shop.app.add_chat("Bo")
    await shop.service.store.rules.put(ChatRule("Doctor", Mode.NEVER))
    shop.phone.owner_opens(doctor)
    for chat in (doctor, bo):
        shop.app.receive(chat, "Happy new year", read=True, ago=90_000)
    await shop.clock.jump(70)
    await shop.round()
    await shop.hears("Bo", "price?", notify=False)
    assert [rule.title for rule in await shop.service.store.rules.all()] == ["Doctor"]


async def test_of_two_renamed_chats_with_the_same_old_words_neither_is_taken_for_the_never_one(shop):
    for title in "Doctor", "Bo":
        shop.app.receive(title, "Happy new year", read=True, ago=80_000)
    await shop.service.store.rules.put(ChatRule("Doctor", Mode.NEVER))
    await shop.later(hours=25)
    await shop.round()
    shop.app.rename("Bo", "Bo Ek")
    shop.app.receive(shop.app.rename("Doctor", "Dr Who"), "your results", notify=False)
    for _ in range(2):
        await shop.round()
        await shop.later(minutes=1)
    assert [rule.title for rule in await shop.service.store.rules.all()] == ["Doctor"]
    assert shop.app.chat("Dr Who").unread and "your results" not in "".join(shop.told)


async def test_a_name_that_no_chat_has_any_more_leaves_the_waiting_list(shop):
    shop.phone.lock()
    message = shop.app.receive("Ana", "this one", notify=False)
    await shop.round("Ana", "this one")
    assert await waiting(shop) == [("Ana", 1)]
    shop.app.edit("Ana", message, "that one")
    shop.app.rename("Ana", "Ana Ruiz")
    shop.phone.remove_lock()
    await shop.later(minutes=2)
    await shop.round()
    assert await waiting(shop) == [("Ana Ruiz", 1)]
    assert "🔎 Ana\nNo chat has this name now" in "".join(shop.told)


async def test_an_archived_chat_stays_on_the_waiting_list_and_is_searched_for_once(shop):
    shop.phone.lock()
    shop.app.receive("Ana", "this one", notify=False)
    await shop.round("Ana", "this one")
    shop.app.chat("Ana").archived = True
    shop.phone.remove_lock()
    for _ in range(3):
        await shop.later(minutes=2)
        await shop.round()
    assert await waiting(shop) == [("Ana", 1)]
    assert sum(each.detail == "Ana" for each in shop.phone.inputs) == 1


async def test_a_notified_copy_of_what_the_chats_own_record_has_read_is_dropped(shop):
    store = shop.service.store
    chat = shop.app.add_chat("Ana")
    copy = await store.chats.add_chat("main", "Ana Ruiz", ChatKind.DIRECT, chat.jid)
    await store.notified.add_message(copy, Author.CONTACT, "price?", None)
    await shop.database.run("UPDATE chats SET phone = 'other' WHERE id = ?", [copy.id])
    await shop.hears("Ana", "price?", notify=False)
    await shop.database.run("UPDATE chats SET phone = 'main', title = 'Ana' WHERE id = ?", [copy.id])
    shop.app.receive(chat, "this one", kind="photo")
    await shop.round()
    assert await waiting(shop) == [("Ana", 2)]


async def test_a_new_title_is_still_new_after_a_round_that_broke_off(shop):
    first, second = shop.app.add_chat("Ana"), shop.app.add_chat("Ana")
    for chat, text in (first, "price?"), (second, "open?"):
        shop.app.receive(chat, text, notify=False)
    await shop.round()
    await shop.later(minutes=3)
    shop.app.rename(first, "Ana Ruiz")
    shop.app.receive(second, "and on Sunday?", notify=False)

    def drop_once_open(call):
        if shop.app.open_chat is second:
            shop.phone.link = "offline"
            raise LinkDropped

    shop.phone.calls.before.append(drop_once_open)
    await shop.round()
    shop.phone.calls.before.remove(drop_once_open)
    shop.phone.link = "device"
    await shop.later(minutes=2)
    await shop.round()
    assert sorted(await titles(shop)) == ["Ana", "Ana Ruiz"]


async def test_a_row_with_a_never_chats_old_words_does_not_release_another_new_title(shop):
    shop.app.receive("Doctor", "Happy new year", read=True, ago=80_000)
    await shop.service.store.rules.put(ChatRule("Doctor", Mode.NEVER))
    await shop.later(hours=25)
    await shop.round()
    shop.app.receive("Bo", "Happy new year", read=True, ago=80_000 + 25 * 3600)
    shop.app.receive(shop.app.rename("Doctor", "Dr Who"), "your results", notify=False)
    await shop.round()
    assert shop.app.chat("Dr Who").unread and "your results" not in "".join(shop.told)


async def test_what_an_order_found_in_a_held_chat_is_shown_once_it_is_freed(shop):
    shop.app.receive(doctor := shop.app.add_chat("Doctor"), "See you", read=True)
    await shop.service.store.rules.put(ChatRule("Doctor", Mode.NEVER))
    await shop.round()
    shop.app.chats.remove(doctor)
    await shop.hears("Ben", "are you open?", notify=False)
    shop.app.chat("Ben").draft = "half a thought"
    await shop.service.store.outbox.queue_for_recipient("main", "Ben", "Hello", key="order")
    await shop.round()
    assert not shop.app.chat("Ben").unread and "are you open?" not in "".join(shop.told)
    await shop.press(shop.cards[0], "other")
    await shop.round()
    assert "are you open?" in "".join(shop.told)
    assert await waiting(shop) == [("Ben", 1)]


async def test_an_order_to_a_held_chat_that_was_left_open_tells_the_owner_what_came_to_it(shop):
    shop.app.receive(doctor := shop.app.add_chat("Doctor"), "See you", read=True)
    await shop.service.store.rules.put(ChatRule("Doctor", Mode.NEVER))
    await shop.round()
    shop.app.chats.remove(doctor)
    shop.app.owner_writes("Ben", "Hi")
    await shop.round()
    shop.phone.owner_opens("Ben")
    await shop.clock.jump(70)
    await shop.hears("Ben", "are you open?")
    await shop.service.store.outbox.queue_for_recipient("main", "Ben", "Hello", key="order")
    await shop.round()
    assert "new messages: 1" in "".join(shop.told)


async def test_what_arrives_in_a_renamed_chat_that_is_put_back_unread_is_all_reported(shop):
    await shop.hears("Bo", "price?", notify=False)
    chat = shop.app.rename("Bo", "Bo Ek")
    shop.app.owner_writes(chat, "Ten")

    def write_once_open(_):
        if shop.app.open_chat is chat and chat.messages[-1].text == "Ten":
            shop.app.receive(chat, "one more")
            shop.app.receive(chat, "one more")

    shop.phone.calls.after.append(write_once_open)
    await shop.round()
    assert "".join(shop.told).count("one more") == 2


async def test_an_edited_namesake_that_a_broken_round_left_open_is_not_the_notified_chat(shop):
    def move_list_and_break(call):
        if call.name == "click" and not other.messages:
            shop.app.receive(other, "my own", notify=False)
        elif shop.app.open_chat is other:
            raise LinkDropped

    notified, other = shop.app.add_chat("Ana"), shop.app.add_chat("Ana")
    shop.phone.calls.before.append(move_list_and_break)
    shop.app.receive(notified, "price?")
    await shop.round("Ana", "price?")
    shop.phone.calls.before.remove(move_list_and_break)
    shop.app.edit(other, other.messages[-1], "my very own")
    await shop.later(minutes=2)
    await shop.round()
    shown = [request.messages[-1].content for request in shop.model.requests]
    assert "my very own" in "".join(shop.told)
    assert not any("price?" in each and "my very own" in each for each in shown)


async def test_a_chat_left_open_is_not_taken_for_a_notified_namesake_that_said_the_same(shop):
    def break_once_open(_):
        if shop.app.open_chat is other:
            raise LinkDropped

    notified, other = shop.app.add_chat("Ana"), shop.app.add_chat("Ana")
    shop.app.receive(notified, "hello")
    shop.app.receive(other, "my own", notify=False)
    shop.app.receive(other, "hello", notify=False)
    shop.phone.calls.before.append(break_once_open)
    await shop.round()
    shop.phone.calls.before.remove(break_once_open)
    shop.app.receive(notified, "price?")
    await shop.later(minutes=2)
    await shop.round()
    shown = [str(request.messages) for request in shop.model.requests]
    assert "│ my own\n│ hello" in "".join(shop.told) and any("price?" in each for each in shown)
    assert not any("price?" in each and "my own" in each for each in shown)


async def test_a_message_is_reported_when_its_chat_is_left_for_a_search_and_then_writes_more(shop):
    def write_during_search(call):
        if call.name == "setText" and len(new.messages) == 2:
            shop.app.receive(new, "second", notify=False)
            shop.app.receive(new, "third", notify=False)

    await shop.hears("Ana", "price?", notify=False)
    shop.app.chat("Ana").archived = True
    new = shop.app.add_chat("Bo")
    new.messages.append(replace(shop.app.chat("Ana").messages[-1]))
    shop.app.receive(new, "first", notify=False)
    shop.phone.calls.after.append(write_during_search)
    await shop.round()
    assert "│ first\n│ second\n│ third" in "".join(shop.told)


async def test_a_new_chat_does_not_take_over_a_notified_one_that_said_the_same(shop):
    shop.phone.lock()
    shop.app.receive("Ana", "hello")
    await shop.round()
    shop.app.owner_writes(shop.app.chat("Ana"), "Hi")
    shop.phone.force_stop(shop.app.package)
    shop.app.receive("Bo", "my own", notify=False)
    shop.app.receive("Bo", "hello", notify=False)
    shop.phone.remove_lock()
    await shop.later(minutes=2)
    await shop.round()
    chats = {chat.title: chat.jid for chat in await shop.service.store.chats.all()}
    assert chats == {"Ana": shop.app.chat("Ana").jid, "Bo": None}
    assert "│ my own\n│ hello" in "".join(shop.told)


async def test_the_owner_is_told_when_a_never_chat_was_opened_and_left_and_then_wrote_again(shop):
    shop.app.receive(doctor := shop.app.add_chat("Doctor"), "hello", read=True)
    await shop.service.store.rules.put(ChatRule("Doctor", Mode.NEVER))
    await shop.hears("Ana", "hello", notify=False)
    await shop.round()
    shop.app.chat("Ana").archived = True
    await shop.clock.jump(70)
    shop.app.receive("Bo", "price?", notify=False)
    due = {"click": "your results", "setText": "please call"}

    def write(device_call):
        if text := due.pop(device_call.name, None):
            shop.app.receive(doctor, text, notify=False)

    shop.phone.calls.before.append(write)
    await shop.round()
    assert (due, doctor.unread) == ({}, 1)
    assert "🙈 Doctor" in "".join(shop.told) and "results" not in "".join(shop.told)


async def test_a_renamed_never_chat_that_moves_to_the_top_behind_the_scan_stays_closed(office):
    for number in range(14):
        office.app.receive(f"Friend {number}", "old news", read=True, ago=7200 + number)
    office.app.receive(doctor := office.app.add_chat("Doctor"), "See you", read=True, ago=90_000)
    await office.service.store.rules.put(ChatRule("Doctor", Mode.NEVER))
    await office.round()
    office.app.rename(doctor, "Lee")

    def write(device_call):
        if device_call.name == "swipePoints" and not doctor.unread and doctor not in office.app.opened:
            office.app.receive(doctor, "your results")

    office.phone.calls.before.append(write)
    await office.clock.jump(DAY)
    for _ in range(2):
        await office.round()
    assert doctor.unread == 1 and "results" not in "".join(office.told)
