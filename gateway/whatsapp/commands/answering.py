"""What a person can do with an entry of the waiting list: answer it, have it drafted, or dismiss it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from agent.identity import Identity
from agent.language import Text
from agent.loop import Loop
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.whatsapp.deciding import guard
from gateway.whatsapp.deciding.decider import LOCAL_TURN_SECONDS
from gateway.whatsapp.deciding.drafts import draft_answer
from gateway.whatsapp.deciding.thread_turn import MAX_EARLIER_MESSAGES, Thread, ThreadMessage
from gateway.whatsapp.model import Chat
from gateway.whatsapp.reports.cards import CardNotices
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.decisions import Card
from gateway.whatsapp.store.facts import facts_at
from gateway.whatsapp.store.store import WhatsAppStore
from gateway.whatsapp.store.waiting import Waiting, WaitingList

GONE = Text("They are no longer waiting.")
UNOPENED = Text("I have not been able to read that chat yet. Answer on the phone, or try later.")
_NO_DRAFT = Text("The model gave no draft that could be sent. Try again, or write the answer yourself.")


class NotWaiting(DeskhandError):
    """The entry has left the list, or has changed since it was shown."""


@dataclass(frozen=True, kw_only=True)
class Answering:
    """Each method takes an entry's id. Words go on a card, and nothing is sent until its Send is pressed."""

    home: Home
    clock: Clock
    config: SettingsFile
    identity: Callable[[], Identity]
    loop: Loop
    store: WhatsAppStore
    waiting: WaitingList
    cards: CardNotices

    async def entry(self, entry_id: str) -> Waiting:
        if entry := await self.waiting.find(entry_id):
            return entry
        raise NotWaiting(GONE(self.config().user.language))

    def chat_of(self, entry: Waiting) -> Chat:
        """A name alone may be a namesake's, so an answer needs the chat's own record."""
        if entry.chat is None:
            raise DeskhandError(UNOPENED(self.config().user.language))
        return entry.chat

    async def answer(self, entry_id: str, text: str) -> Card:
        return await self.cards.propose(self.chat_of(await self.entry(entry_id)).id, text)

    async def dismiss(self, entry_id: str) -> None:
        async with self.store.transaction():
            entry = await self.entry(entry_id)
            await self.waiting.dismiss(entry, entry_id)
            if entry.chat:
                await self.cards.show_chat(entry.chat.id)

    async def draft(self, entry_id: str) -> Card:
        entry, settings = await self.entry(entry_id), self.config()
        chat = self.chat_of(entry)
        stored = await self.store.chats.recent(chat.id, len(entry.messages) + MAX_EARLIER_MESSAGES)
        if not stored:
            raise DeskhandError(UNOPENED(settings.user.language))
        now = datetime.fromtimestamp(self.clock.now(), settings.user.zone)
        thread = Thread(
            new=[
                *(ThreadMessage(each.words, each.author, each.kind) for each in stored),
                *(ThreadMessage(each.text) for each in entry.previews),
            ],
            now=now,
            identity=self.identity(),
            facts=facts_at(self.home, now),
            note=await self.store.rules.note_on(chat),
        )
        seconds = settings.whatsapp.turn_seconds or LOCAL_TURN_SECONDS
        text = await draft_answer(self.loop, thread, settings.whatsapp.model, seconds)
        if guard.violation_of_form(text):
            raise DeskhandError(_NO_DRAFT(settings.user.language))
        async with self.store.transaction():
            # Somebody may have answered while the model worked.
            await self.entry(entry_id)
            first = (entry.messages or stored)[0].id
            card = await self.store.cards.add(chat.id, first, stored[-1].id, proposal=text)
            await self.cards.show_chat(chat.id)
        return card
