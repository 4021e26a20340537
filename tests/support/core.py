"""The real core around a scripted model, with an owner who answers as told."""

from agent.assistant import Assistant, TurnRequest
from agent.channels import CHANNELS
from agent.config.file import ConfigFile
from agent.config.settings import CoreSettings
from agent.engines.scripted import ScriptedEngine
from agent.feed import Feed
from agent.identity import Identity
from agent.loop import Loop
from agent.memory.service import Memory
from agent.owner import Consent
from agent.projects.registry import Projects
from agent.store.conversations import Conversations
from agent.system.clock import Clock


class SkippingClock(Clock):
    skipped = 0

    def now(self):
        return super().now() + self.skipped


class ScriptedOwner:
    def __init__(self, consent=Consent.ONCE):
        self.consent = consent
        self.approvals = []

    async def approve(self, approval):
        self.approvals.append(approval)
        return self.consent

    async def ask(self, questions):
        return [(question.options or ["yes"])[0] for question in questions]


class Core:
    def __init__(self, home, database, clock=None):
        self.home, self.database = home, database
        self.clock = clock or SkippingClock()
        self.config = ConfigFile(home.config, CoreSettings)
        self.identity = ConfigFile(home.identity, Identity)
        self.engine = ScriptedEngine([])
        self.loop = Loop(self.engine, home, self.config)
        self.projects = Projects(home)
        self.conversations = Conversations(database, self.clock)
        self.feed = Feed()
        self.memory = Memory(home, database, self.clock, self.config, self.engine)
        self.catalog = {}
        self.assistant = Assistant(
            self.loop.run,
            lambda: self.catalog,
            self.memory,
            home,
            self.config,
            self.identity,
            self.projects,
            self.conversations,
            self.feed,
            self.clock,
        )
        self.events = []

    async def run(self, script, text="Do it", channel="api", **order):
        self.engine.follow(script)
        order = TurnRequest(text, CHANNELS[channel], listener=self.events.append, **order)
        return (await self.assistant.answer(order)).outcome

    @property
    def last_request(self):
        return self.engine.requests[-1]
