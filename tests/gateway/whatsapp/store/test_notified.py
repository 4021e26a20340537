from dataclasses import replace

import pytest

from gateway.owner.notices import plain_text
from gateway.whatsapp.model import Author, ChatKind
from gateway.whatsapp.store.directory import directory, one_of
from gateway.whatsapp.store.notified import NotifiedChats
from gateway.whatsapp.store.previews import MessagePreview


async def test_joined_records_keep_the_later_of_their_marks(office):
    store, database = office.service.store, office.database
    old, kept = [await store.chats.add_chat("main", "Ana", ChatKind.DIRECT) for _ in range(2)]
    await database.run_many("INSERT INTO answered_chats VALUES (?, ?, ?)", [(old.id, 0, 9), (kept.id, 5, 2)])
    await database.run_many("INSERT INTO past_notes VALUES (?, ?)", [(old.id, 3), (kept.id, 7)])
    await NotifiedChats(store.chats).merge(old, into=kept)
    rows = await database.all("SELECT * FROM answered_chats JOIN past_notes USING (chat_id)")
    assert list(map(tuple, rows)) == [(kept.id, 5, 9, 7)]


async def test_the_id_of_a_joined_record_still_names_its_chat(office):
    chats = office.service.store.chats
    first, second, kept = [await chats.add_chat("main", "Ana", ChatKind.DIRECT) for _ in range(3)]
    await chats.add_message(first.id, Author.CONTACT, "Are you open?", fresh=True)
    await chats.merge(first.id, second.id)
    await chats.merge(second.id, kept.id)
    show = next(each for each in office.service.commands() if each.name == "chat")
    assert "Are you open?" in plain_text((await show.run(f"#{first.id}")).spans)
    assert one_of(await directory(office.database), f"#{second.id}").id == kept.id


@pytest.mark.parametrize("seconds_apart", [0, 600])
async def test_an_alerts_preview_follows_a_rename_with_the_notification_of_its_message(office, seconds_apart):
    previews, asked = office.service.store.previews, MessagePreview("Ana", None, "Are you open?", None)
    await previews.add("main", asked)
    await previews.add("main", replace(asked, text="I am another Ana"))
    await office.clock.jump(seconds_apart)
    await previews.add("main", asked, "tag")
    await previews.follow_rename("main", None, "Anna", "tag")
    assert [each.text for each in await previews.of_chat("Ana")] == ["I am another Ana"]
