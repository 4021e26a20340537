"""The real decider, cards and outbox with no phone: a test stores the messages and plays the sends."""

from contextlib import asynccontextmanager
from pathlib import Path

from agent.engines.scripted import ScriptedEngine
from agent.identity import Identity
from agent.loop import Loop
from agent.store.database import Database
from gateway import telegram
from gateway.owner.notices import Press, Reply
from gateway.phone.notifications import Notification, tag_of
from gateway.settings import open_config
from gateway.telegram.outbox import TelegramOutbox
from gateway.whatsapp.commands.queue import Queue
from gateway.whatsapp.deciding.attachments import Attachments
from gateway.whatsapp.deciding.decider import Decider
from gateway.whatsapp.deciding.policy import without_signature
from gateway.whatsapp.deciding.threads import Threads
from gateway.whatsapp.model import Author, ChatKind, SendState, SendStep
from gateway.whatsapp.service import WhatsApp
from tests.support.booking import MONDAY, SetClock, moment
from tests.support.migrated import WHATSAPP, copy_tables
from tests.support.office import NoticeList, actions_of, text_of

PRICES = b"Name,Price\nCroissant,2.20\nSourdough loaf,4.50\nCarrot cake,18.00\nWedding cake,\n"
SHEET = b"Phone,Order,Status,Cost\n+34600111222,A-7731,baking,SECRET\n+34600333444,B-9942,posted,SECRET\n"
ANA = "34600111222@s.whatsapp.net"


async def load_sheet(counter):
    customers = counter.shop.customers
    await customers.replace(await customers.read(SHEET, "Phone", ["Order", "Status"]))


async def prove(counter, title, jid, tagged=None):
    blank = dict.fromkeys(["package", "title", "group", "count", "when_ms"])
    notification = Notification(
        **blank, user=0, jid=jid, summary=False, redacted=False, messages=(), tag=tag_of(tagged or jid)
    )
    await counter.store.contacts.note_proof(await counter.chat(title, jid), notification)


async def withdraw(counter):
    """Take back the one message that is queued."""
    queue = Queue(counter.store, counter.clock, counter.config, counter.notices, counter.service.cards, print)
    [queued] = await queue.all()
    assert await queue.withdraw(queued.id)


async def _nothing(*_):
    pass


class Counter:
    def __init__(self, home, mode="auto", stores_notices=False):
        self._stores_notices = stores_notices
        self.home, self.config = home, open_config(home)
        self.config.update(
            {
                "phones.main": {"serial": "none"},
                "whatsapp.mode": mode,
                "whatsapp.currency": "EUR",
                "user.timezone": "Europe/Madrid",
            }
        )
        self.clock, self.model, self.notices = SetClock(moment(MONDAY)), ScriptedEngine([]), NoticeList()
        self.sent = []

    @asynccontextmanager
    async def open(self):
        """Enter it again to restart."""
        await copy_tables(self.home.database, WHATSAPP)
        async with Database.open(self.home.database) as database:
            if self._stores_notices:
                await database.migrate("telegram", Path(telegram.__file__).with_name("migrations"))
                self.notices = TelegramOutbox(database, self.clock)
            loop = Loop(self.model, self.home, self.config)
            self.service = service = WhatsApp(
                home=self.home,
                database=database,
                clock=self.clock,
                config=self.config,
                identity=Identity,
                phones=None,
                loop=loop,
                notices=self.notices,
                transcriber=None,
            )
            await service.modes.migrate()
            self.store, self.shop = service.store, service.business.shop
            self.diary = await service.business.bookings.diary()
            self.decider = Decider(
                "main",
                store=service.store,
                modes=service.modes,
                clock=self.clock,
                config=self.config,
                threads=Threads(
                    service.store, service.business, self.clock, self.config, self.home, Identity
                ),
                loop=loop,
                business=service.business,
                attachments=Attachments(service.store.media, self.clock, self.config),
                post_codes=_nothing,
                report_lost_badge=_nothing,
            )
            yield self

    async def publish(self, data=PRICES, name="prices.csv"):
        await self.shop.confirm((await self.shop.prepare(name, data)).id)

    async def take_bookings(self):
        await self.diary.change_setup(lambda s: s.with_hours("mon-fri 09:00-18:00").with_service("Cut", 30))

    async def chat(self, title, jid=None):
        known = await self.store.chats.chats_titled("main", title)
        return known[0] if known else await self.store.chats.add_chat("main", title, ChatKind.DIRECT, jid)

    async def writes(self, title, text):
        chat = await self.chat(title)
        await self.store.chats.add_message(
            chat.id, Author.CONTACT, text, fresh=True, written_at=self.clock.now()
        )
        await self.store.outbox.retire_stale("main")
        return chat

    async def decide(self, chat):
        await self.decider.consider(chat)
        await self.service.cards.show_chat(chat.id)

    async def hears(self, title, text, *answers, deliver=True):
        """A contact writes, and the model gives these answers. Returns what then reaches contacts."""
        self.model.follow(answers)
        await self.decide(await self.writes(title, text))
        return await self.deliver() if deliver else []

    async def deliver(self):
        """Take the steps that the phone takes."""
        outbox, texts = self.store.outbox, []
        for send in await outbox.unfinished("main"):
            chat = await self.store.chats.chat(send.chat_id)
            if all([await outbox.advance(send, step, chat) for step in (SendStep.TYPING, SendStep.TAPPING)]):
                message = await self.store.chats.add_message(chat.id, Author.DESKHAND, send.text, fresh=False)
                await outbox.finish(send, SendState.SENT, message_id=message)
                texts.append(without_signature(send.text))
                self.sent.append((chat.title, texts[-1]))
        await self.service.cards.show(await self.store.cards.to_show("main"))
        return texts

    @property
    def told(self):
        return [text_of(notice) for notice in self.notices.shown]

    @property
    def cards(self):
        """Those that wait for the owner."""
        return [notice for notice in self.notices.shown if "edit" in actions_of(notice)]

    async def press(self, notice, action, deliver=True):
        await self.notices.responders[notice.topic.kind](Press(notice.topic, action))
        return await self.deliver() if deliver else []

    async def swipe(self, notice, text):
        await self.notices.responders[notice.topic.kind](Reply(notice.topic, text))
