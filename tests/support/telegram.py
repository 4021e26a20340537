"""The real Telegram service and the real core, between the Bot API stand-in and a scripted model."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

from agent.assistant import Assistant
from agent.config.file import ConfigFile
from agent.engines.scripted import ScriptedEngine
from agent.feed import Feed
from agent.identity import Identity
from agent.loop import Loop
from agent.projects.registry import Projects
from agent.store.conversations import Conversations
from agent.tool import Effect, Intent, tool, tools_of
from agent.turn import Context
from gateway.owner.questions import OpenQuestions
from gateway.settings import open_config
from gateway.simulator.clock import VirtualClock
from gateway.simulator.telegram.server import TelegramStandIn
from gateway.telegram.service import Telegram
from tests.support.api import until


class Tools:
    """Under names that Telegram's tool set holds."""

    def __init__(self):
        self.ran = []
        self.release = asyncio.Event()

    @tool(Effect.READ)
    async def read_file(self, context: Context, path: str) -> str:
        """Read. The path `slow` takes until it is released."""
        self.ran.append(path)
        if path == "slow":
            await self.release.wait()
        return f"Text of {path}"

    async def _intend(self, context: Context, title: str) -> Intent:
        return Intent(title)

    @tool(Effect.RUN_PROGRAM, _intend)
    async def create_task(self, context: Context, title: str) -> str:
        """Something that needs an approval."""
        self.ran.append(title)
        return "Done"


class Console:
    def __init__(self, home, database, clock, server):
        self.home, self.database, self.clock, self.server = home, database, clock, server
        self.chat = server.owner
        self.config = open_config(home)
        self.config.update({"telegram": server.settings(), "super_agent.judge.continue_unfinished": False})
        self.model = ScriptedEngine([])
        self.assistant = Assistant(
            Loop(self.model, home, self.config).run,
            lambda: self.catalog,
            None,
            home,
            self.config,
            ConfigFile(home.identity, Identity),
            Projects(home),
            Conversations(database, clock),
            Feed(),
            clock,
        )
        self.tools = Tools()
        self.catalog = tools_of(self.tools)
        self.responses = []
        self.responder_says = None
        self._running = AsyncExitStack()

    @classmethod
    @asynccontextmanager
    async def open(cls, home, database):
        """Not started yet, so that a test can arrange things first."""
        clock = VirtualClock()
        async with TelegramStandIn.serve(clock) as server:
            console = cls(home, database, clock, server)
            async with console._running:
                yield console

    async def start(self, **options):
        self.telegram = Telegram(self.home, self.database, self.clock, self.config, OpenQuestions(self.clock))
        await self.telegram.migrate()
        self.notices = self.telegram.notices
        self.notices.on_response("card", self._respond)
        await self._running.enter_async_context(self.telegram.running(self.assistant, **options))
        return self

    async def stop(self):
        """As a failure stops it: with no time to send what is left."""
        await self._running.__aexit__(RuntimeError, RuntimeError(), None)

    async def restart(self):
        await self.stop()
        await self.start()

    async def _respond(self, response):
        self.responses.append(response)
        return self.responder_says

    async def reaches(self, state):
        async def reached():
            return (await self.telegram.health())["state"] == state

        await until(reached)

    async def passing_time(self, work):
        """Await the work while the clock runs."""
        task = asyncio.ensure_future(work)
        while not (await asyncio.wait([task], timeout=0.01))[0]:
            await self.clock.advance(2)
        return task.result()

    async def settled(self):
        """Return once all that was written so far has been fetched, and the outbox is empty."""
        await self.server.until(lambda: not self.server.unconfirmed)
        await self.notices.flushed()

    @property
    def texts(self):
        return [message.text for message in self.chat.received]
