from gateway.whatsapp.model import ChatKind
from gateway.whatsapp.store.notified import NotifiedChats


async def test_joined_records_keep_the_later_of_their_marks(office):
    store, database = office.service.store, office.database
    old, kept = [await store.chats.add_chat("main", "Ana", ChatKind.DIRECT) for _ in range(2)]
    await database.run_many("INSERT INTO answered_chats VALUES (?, ?, ?)", [(old.id, 0, 9), (kept.id, 5, 2)])
    await database.run_many("INSERT INTO past_notes VALUES (?, ?)", [(old.id, 3), (kept.id, 7)])
    await NotifiedChats(store.chats).merge(old, into=kept)
    rows = await database.all("SELECT * FROM answered_chats JOIN past_notes USING (chat_id)")
    assert list(map(tuple, rows)) == [(kept.id, 5, 9, 7)]
