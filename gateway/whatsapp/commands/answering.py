"""What a person can do with an entry of the waiting list: answer it, have it drafted, or dismiss it."""

from dataclasses import dataclass

from agent.language import Text
from agent.store.database import Database
from agent.system.errors import DeskhandError
from gateway.whatsapp.model import Chat, ChatKind
from gateway.whatsapp.reports.cards import CardNotices
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.cards import Card, Cards
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.waiting import Waiting, WaitingList

GONE = Text("They are no longer waiting.")
NO_DRAFT = Text("The model gave no draft that could be sent. Try again, or write the answer yourself.")


class NotWaiting(DeskhandError):
    """The entry has left the list, or has changed since it was shown."""


@dataclass(frozen=True)
class Answering:
    """Each method takes an entry's id. Words go on a card, and nothing is sent until its Send is pressed."""

    config: SettingsFile
    database: Database
    chats: Chats
    cards: Cards
    waiting: WaitingList
    card_notices: CardNotices

    async def entry(self, entry_id: str) -> Waiting:
        if entry := await self.waiting.find(entry_id):
            return entry
        raise NotWaiting(GONE(self.config.language))

    async def chat_of(self, entry: Waiting) -> Chat:
        """A name alone may be a namesake's, so an answer needs the chat's own record."""
        chat = entry.chat
        if chat and (chat.kind is ChatKind.DIRECT or await self.chats.recent(chat.id, 1)):
            return chat
        raise DeskhandError(await self.card_notices.why_unread(entry))

    async def answer(self, entry_id: str, text: str) -> Card:
        chat = await self.chat_of(await self.entry(entry_id))
        return await self.card_notices.propose(chat.id, text)

    async def dismiss(self, entry_id: str) -> None:
        async with self.database.transaction():
            entry = await self.entry(entry_id)
            await self.waiting.dismiss(entry, entry_id)
            if entry.chat:
                await self.card_notices.show_chat(entry.chat.id)

    async def draft(self, entry_id: str) -> Card:
        entry, language = await self.entry(entry_id), self.config.language
        chat = await self.chat_of(entry)
        latest = [each.id for each in await self.chats.recent(chat.id, 1)]
        if not (draft := await self.card_notices.drafter.draft(chat, entry.previews)):
            raise DeskhandError(NO_DRAFT(language))
        async with self.database.transaction():
            # Somebody may have answered while the model worked.
            await self.entry(entry_id)
            last = max(latest, default=0)
            span = entry.messages[0].id if entry.messages else last, last
            card = await self.cards.add(chat.id, *span, proposal=draft.text, terms=draft.terms)
            await self.card_notices.show_chat(chat.id)
        return card
