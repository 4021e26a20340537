from gateway.whatsapp.model import Author, ChatKind
from gateway.whatsapp.store.identities import Identities


async def test_a_chat_is_found_by_its_last_time_after_an_earlier_message_is_edited(office):
    chats = office.service.store.chats
    chat = await chats.add_chat("main", "Ana", ChatKind.DIRECT)
    for text, time in (("price?", "10:00"), ("for ten", "10:12")):
        await chats.add_message(chat.id, Author.CONTACT, text, fresh=True, time=time)
    await chats.revise((await chats.shown(chat.id, 2))[0], "text", "what price?")
    assert await Identities(chats).last_written_at("main", ["10:12"]) == [chat]
    assert await Identities(chats).last_written_at("main", ["10:13"]) == []
