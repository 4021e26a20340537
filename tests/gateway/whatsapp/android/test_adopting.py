"""What was notified or stored joins the chat on the screen that it belongs to, and no other."""

from dataclasses import replace

import pytest

from gateway.simulator.faults import LinkDropped
from gateway.whatsapp.model import OrderedBy
from tests.support.office import titles, waiting


async def notified_while_locked(shop, *messages):
    shop.phone.lock()
    for chat, text in messages:
        shop.app.receive(chat, text)
    await shop.round()


async def unlock(shop, minutes=2):
    shop.phone.remove_lock()
    await shop.later(minutes=minutes)
    await shop.round()


async def test_a_renamed_chat_takes_over_what_was_notified_under_its_old_title(shop):
    shop.app.receive(first := shop.app.add_chat("Cy"), "hi", notify=False)
    shop.app.receive(shop.app.add_chat("Cy"), "hello", notify=False)
    await shop.round()
    await notified_while_locked(shop, (first, "price?"), (first, "for ten"))
    shop.app.rename(first, "Cy Ruiz")
    shop.app.mark_read(first)
    await unlock(shop)
    chats = {chat.title: chat.jid for chat in await shop.service.store.chats.all()}
    assert chats == {"Cy Ruiz": first.jid, "Cy": None}
    assert sorted(await waiting(shop)) == [("Cy", 1), ("Cy Ruiz", 3)]


async def test_a_renamed_chat_stops_waiting_beside_a_name_that_differs_only_by_emoji(shop):
    await notified_while_locked(shop, ("Cy 🎂", "price?"))
    await shop.later(minutes=1)
    shop.app.receive("Cy 🌷", kind="sticker")
    shop.app.owner_writes(shop.app.rename("Cy 🎂", "Cy Ruiz"), "Ten")
    await unlock(shop)
    assert "Cy 🎂" not in dict(await waiting(shop))


@pytest.mark.parametrize("is_under_the_tap", [False, True])
async def test_a_namesake_that_is_answered_during_the_round_keeps_one_record(shop, is_under_the_tap):
    def answer(call):
        is_due = call.name == "click" if is_under_the_tap else call.name.startswith("am start")
        if is_due and first.unread:
            shop.app.owner_writes(first, "Ten")

    first, second = shop.app.add_chat("Ana"), shop.app.add_chat("Ana")
    await notified_while_locked(shop, (first, "price"))
    shop.app.receive(second, "hello", notify=False)
    shop.phone.calls.before.append(answer)
    await unlock(shop)
    assert (await titles(shop), await waiting(shop)) == (["Ana", "Ana"], [("Ana", 1)])


async def test_a_notified_text_is_looked_for_above_an_attachment_of_the_same_minute(shop):
    await notified_while_locked(shop, ("Ana", "price?"))
    shop.app.owner_writes("Ana", "Ten")
    for number in range(30):
        shop.app.receive("Ana", f"line {number}", read=True)
    shop.app.receive("Ana", "Main Square", kind="location", read=True)
    shop.app.owner_writes("Ana", "See you")
    await unlock(shop)
    [chat] = await shop.service.store.chats.all()
    texts = [each.text for each in await shop.service.store.chats.recent(chat.id, 40)]
    assert (texts[:2], len(texts)) == (["price?", "Ten"], 34)


async def test_a_row_with_a_draft_is_not_taken_for_a_namesake_of_the_chat_that_was_left_open(shop):
    doctor, new = shop.app.add_chat("Doctor"), shop.app.add_chat("Cy")
    for number in range(4):
        shop.app.receive(doctor, f"offer {number}", read=True, ago=90_000)
    doctor.draft = "half a thought"
    shop.phone.owner_opens(doctor)
    await shop.clock.jump(70)
    await shop.round()
    new.messages.extend(map(replace, doctor.messages))
    shop.app.receive(new, "price?", notify=False)
    await shop.round()
    assert await titles(shop) == ["Doctor", "Cy"]


async def test_an_old_namesake_far_down_the_list_is_not_reported_as_new(shop):
    shop.app.receive(shop.app.add_chat("Ana"), "long ago", read=True, ago=200_000)
    shop.app.receive(ana := shop.app.add_chat("Ana"), "hello", notify=False)
    await shop.round()
    shop.app.receive(ana, "price?", notify=False)
    await shop.later(hours=24)
    await shop.round()
    assert "│ price?" in "".join(shop.told) and "long ago" not in "".join(shop.told)


@pytest.mark.parametrize("later", [[], [("Bo", "hi")]])
async def test_a_namesake_that_a_new_message_lifts_under_the_tap_keeps_one_record(shop, later):
    def write(call):
        if call.name == "click" and len(first.messages) == 1:
            shop.app.receive(first, "for ten", notify=False)

    first, second = shop.app.add_chat("Ana"), shop.app.add_chat("Ana")
    await notified_while_locked(shop, (first, "price"), (second, "hello"), *later)
    shop.phone.calls.before.append(write)
    await unlock(shop)
    assert sorted(await waiting(shop)) == [("Ana", 1), ("Ana", 2), *((title, 1) for title, _ in later)]


async def test_a_new_namesake_whose_photo_lands_under_the_tap_gets_no_notified_text(shop):
    def write(call):
        if call.name == "click" and not new.messages:
            shop.app.receive(new, kind="photo", notify=False)

    ana, new = shop.app.add_chat("Ana"), shop.app.add_chat("Ana")
    await notified_while_locked(shop, (ana, "price?"))
    shop.phone.calls.before.append(write)
    await unlock(shop, minutes=1.1)
    chats = shop.service.store.chats
    kinds = {chat.jid: [each.kind for each in await chats.recent(chat.id, 9)] for chat in await chats.all()}
    assert (kinds[ana.jid], kinds[None][0]) == (["text"], "image")


async def test_a_chat_keeps_one_record_when_its_namesake_is_read_first(shop):
    old, ana = shop.app.add_chat("Ana"), shop.app.add_chat("Ana")
    await notified_while_locked(shop, (ana, "price?"))
    shop.app.receive(ana, kind="sticker")
    shop.app.receive(old, "hello", notify=False)
    await unlock(shop)
    assert await titles(shop) == ["Ana", "Ana"]


async def test_a_message_to_a_chat_that_a_broken_round_left_open_is_found_after_a_rename(shop):
    def break_as_it_leaves(call):
        if call.name == "click" and shop.app.open_chat is ana:
            raise LinkDropped

    shop.app.receive(ana := shop.app.add_chat("Ana"), "price?", notify=False)
    shop.phone.calls.before.append(break_as_it_leaves)
    await shop.round()
    shop.phone.calls.before.remove(break_as_it_leaves)
    shop.phone.owner_opens(ana)
    shop.app.receive(ana, "for ten")
    shop.app.rename(ana, "Ana Ruiz")
    shop.phone.owner_opens(shop.app.add_chat("Bo"))
    await shop.clock.jump(200)
    shop.phone.owner_leaves()
    await shop.later(minutes=2)
    await shop.round()
    assert "│ for ten" in "".join(shop.told)


async def test_a_message_to_a_chat_left_open_is_found_while_its_namesake_is_looked_for(shop):
    left_open, notified = shop.app.add_chat("Ana"), shop.app.add_chat("Ana")
    await notified_while_locked(shop, (notified, "price?"))
    shop.app.owner_writes(notified, "Ten")
    shop.phone.remove_lock()
    shop.phone.owner_opens(left_open)
    shop.clock._origin += 90
    shop.app.receive(left_open, "anyone there")
    shop.phone.force_stop(shop.app.package)
    await unlock(shop)
    assert "│ anyone there" in "".join(shop.told)


async def test_an_answer_finds_a_chat_that_was_renamed_behind_the_scan(shop):
    def rename(call):
        if call.name == "setText" and ana.title == "Ana":
            shop.app.receive(shop.app.rename(ana, "Bea Ruiz"), "it is me", notify=False)

    shop.app.receive(ana := shop.app.add_chat("Ana"), "price?", notify=False)
    await shop.round()
    for number in range(12):
        shop.app.owner_writes(f"Supplier {number}", "Thanks")
    await shop.round()
    [chat] = await shop.service.store.chats.all()
    outbox = shop.service.store.outbox
    await outbox.queue(chat, "Ten", key="card", ordered_by=OrderedBy.OWNER, after_message=None)
    shop.phone.calls.before.append(rename)
    shop.app.receive("Bo", "hello", notify=False)
    await shop.round()
    assert ana.sent == ["Ten"]


@pytest.mark.parametrize("notified", ["first", "second", "both"])
async def test_an_answer_never_goes_to_a_namesake_that_began_with_the_same_words(shop, notified):
    first, second = shop.app.add_chat("Ana"), shop.app.add_chat("Ana")
    shop.phone.lock()
    for text in ("hello", "my own"):
        shop.app.receive(first, text, notify=notified != "second")
    await shop.round()
    shop.app.receive(second, "hello", notify=notified != "first")
    await shop.round()
    shop.app.mark_read(first)
    await unlock(shop)
    store = shop.service.store
    [chat] = [each for each in await store.chats.all() if each.jid != first.jid][:1]
    await store.outbox.queue(chat, "Ten", key="card", ordered_by=OrderedBy.OWNER, after_message=None)
    await shop.round()
    assert (first.sent, second.sent) == ([], ["Ten"])


async def test_an_answer_is_not_sent_if_its_record_fits_only_a_namesake(shop):
    first, second = shop.app.add_chat("Ana"), shop.app.add_chat("Ana")
    shop.app.receive(first, "price?")
    await shop.round()
    [chat] = await shop.service.store.chats.all()
    second.messages.append(first.messages.pop())
    shop.app.receive(first, "hello", read=True)
    await shop.service.store.chats.add_chat("main", "Ana", chat.kind)
    outbox = shop.service.store.outbox
    await outbox.queue(chat, "Ten", key="card", ordered_by=OrderedBy.OWNER, after_message=None)
    await shop.round()
    assert shop.app.sent == [] and "Not sent" in "".join(shop.told)


async def test_a_chat_with_a_draft_that_fits_two_records_is_not_opened_without_end(bench):
    bench.app.receive(ana := bench.app.add_chat("Ana"), "price?", notify=False)
    await bench.clean_round()
    first = await bench.chat("Ana")
    [said] = await bench.chats.shown(first.id, 1)
    second = await bench.chats.add_chat("main", "Ana", first.kind)
    await bench.chats.add_message(second.id, said.author, said.text, fresh=False, time=said.time)
    ana.draft = "half a thought"
    bench.phone.owner_opens(ana)
    bench.clock.skip(120)
    await bench.clean_round()
    opened = len(bench.app.opened)
    await bench.clean_round()
    assert len(bench.app.opened) == opened
