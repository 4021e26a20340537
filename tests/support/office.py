"""The WhatsApp service on a virtual phone, with a scripted model and the owner's notices kept in a list."""

import asyncio
import json
from contextlib import asynccontextmanager

from agent.config.file import ConfigFile
from agent.engines.scripted import ScriptedEngine, call
from agent.identity import Identity
from agent.loop import Loop
from agent.spend.meter import Meter
from agent.transcription.transcriber import Transcriber
from gateway.owner.notices import Press, Reply, plain_text
from gateway.phone.phones import Phones
from gateway.settings import open_config
from gateway.simulator.clock import VirtualClock
from gateway.whatsapp.service import WhatsApp

HELLO = "Hello, this is the assistant!"


def says_hello(request):
    return call("reply", text=HELLO)


def asks_owner(request):
    return call(
        "ask_owner",
        reason="A price",
        proposed_answer="It is 40 euros",
        holding_line="This is the assistant, and I will check",
    )


def new_messages(request):
    return request.messages[0].text.partition("New:\n")[2]


def text_of(notice):
    return plain_text(notice.spans)


def actions_of(notice):
    return [button.action for row in notice.buttons for button in row]


class JumpingClock(VirtualClock):
    async def jump(self, seconds):
        """In one step, so that nothing sees a moment in between."""
        await self._settle()
        await self._move_to(self.now() + seconds)


class NoticeList:
    def __init__(self):
        self.shown = []
        self.responders = {}
        self.failures = 0
        self._places = {}

    async def post(self, notice):
        if self.failures:
            self.failures -= 1
            raise OSError("The disk is full")
        if notice.key is None or notice.key not in self._places:
            self._places[notice.key] = len(self.shown)
            self.shown.append(notice)

    async def revise(self, key, notice):
        self.shown[self._places[key]] = notice

    def on_response(self, kind, responder):
        self.responders[kind] = responder


class Office:
    def __init__(self, home, database, phone, address):
        self.home, self.database, self.phone = home, database, phone
        self.clock, self.app = phone.clock, phone.whatsapp
        self.config = open_config(home)
        self.config.update(
            {
                "phones.main": {"serial": phone.serial, "adb_server": address},
                "whatsapp.mode": "auto",
                "whatsapp.settle_seconds": 0,
                "user.timezone": "UTC",
            }
        )
        self.model = ScriptedEngine(says_hello)
        self.notices = NoticeList()
        self.service = None

    @asynccontextmanager
    async def running(self):
        """Start the service and wait out its first round. Enter it again to restart."""
        config = self.config
        meter = Meter(self.home, config, self.clock, lambda key, line: asyncio.sleep(0))
        transcriber = Transcriber(lambda: config().transcription, lambda: config().engines, self.clock, meter)
        async with Phones.open(self.database, self.clock) as phones:
            self.service = WhatsApp(
                home=self.home,
                database=self.database,
                clock=self.clock,
                config=self.config,
                identity=ConfigFile(self.home.identity, Identity),
                phones=phones,
                loop=Loop(self.model, self.home, self.config),
                notices=self.notices,
                transcriber=transcriber,
            )
            await self.service.modes.migrate()
            async with self.service.running():
                await self.service.idle()
                yield self

    @property
    def told(self):
        return [text_of(notice) for notice in self.notices.shown]

    @property
    def cards(self):
        """Those that still have buttons."""
        return [notice for notice in self.notices.shown if notice.buttons]

    async def alert(self, title="", text=""):
        body = json.dumps({"title": title, "text": text}).encode()
        await self.service.alert("main", body, "application/json", {})

    async def round(self, title="", text=""):
        await self.alert(title, text)
        await self.service.idle()

    async def hears(self, title, text, **details):
        """A message arrives, a bridge reports it, and the round ends."""
        self.app.receive(title, text, **details)
        await self.round(title, text)

    async def later(self, *, minutes=0, hours=0):
        """Let time pass, and the worker do what has come due."""
        await self.clock.jump(minutes * 60 + hours * 3600)
        await self.service.idle()

    async def respond(self, response):
        line = await self.notices.responders[response.topic.kind](response)
        await self.service.idle()
        return line

    async def press(self, notice, action):
        assert action in actions_of(notice)
        return await self.respond(Press(notice.topic, action))

    async def swipe(self, notice, text):
        return await self.respond(Reply(notice.topic, text))

    async def order(self, line):
        name, _, typed = line.removeprefix("/").partition(" ")
        notice = await next(each for each in self.service.commands() if each.name == name).run(typed)
        await self.service.idle()
        return text_of(notice)


async def waiting(office):
    return [(each.title, len(each.written)) for each in await office.service.modes.waiting.all()]


async def titles(office):
    return [chat.title for chat in await office.service.store.chats.all()]
