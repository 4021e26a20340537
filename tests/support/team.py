"""The daemon with three agents, each following a script of its own, and an owner on Telegram's stand-in."""

import asyncio
import inspect
from collections import defaultdict
from contextlib import asynccontextmanager

import pytest

from agent.assistant import TurnRequest
from agent.channels import CHANNELS
from agent.engines.scripted import call
from gateway.simulator.telegram.server import TelegramStandIn
from tests.support.api import open_api
from tests.support.core import ScriptedOwner

AGENTS = """
agents:
  ana: {prompt: You research.}
  bob: {prompt: You build.}
  cy: {prompt: You check.}
  dee: {prompt: You write.}
  scribe: {tools: [write_file]}
  clerk: {tools: [read_file, send_to_agent, comment_task, add_routine]}
"""


def send(agent, message="Please", **options):
    return call("send_to_agent", agent=agent, message=message, **options)


async def never(request):
    await asyncio.Event().wait()


async def settled(jobs):
    """Every job, oldest first, once nothing is running or owed."""
    async with asyncio.timeout(60):
        while await jobs.matching("running") or await jobs.owing():
            await asyncio.sleep(0.01)
    return (await jobs.matching())[::-1]


class Crew:
    def __init__(self, api):
        self.api, self.daemon, self.clock = api, api.daemon, api.clock
        self.owner = ScriptedOwner()
        self.scripts = defaultdict(list)
        api.engine.follow(self._answer)

    def follow(self, **scripts):
        """By agent, with `me` for the assistant. A step that is a function gets the request."""
        for name, steps in scripts.items():
            self.scripts[name] += steps

    async def _answer(self, request):
        steps = self.scripts[request.origin.agent or "me"]
        step = steps.pop(0) if steps else "Done."
        answer = step(request) if callable(step) else step
        return await answer if inspect.isawaitable(answer) else answer

    def requests(self, agent, channel=None):
        return [
            request
            for request in self.api.engine.requests
            if (request.origin.agent or "me") == agent and channel in (None, request.origin.channel)
        ]

    async def ask(self, *steps, channel="api", **order):
        self.scripts[order.get("agent", "me")][:0] = [*steps, "Done."]
        order = TurnRequest("Do it", CHANNELS[channel], **{"owner": self.owner, **order})
        return (await self.daemon.assistant.answer(order)).outcome

    async def settled(self):
        return await settled(self.daemon.jobs.store)


@asynccontextmanager
async def open_crew(home, settings=()):
    (home.workspace / "agents.yaml").write_text(AGENTS)
    async with open_api(home, {"super_agent.judge.continue_unfinished": False, **dict(settings)}) as api:
        yield Crew(api)


@asynccontextmanager
async def crew_on_telegram(home):
    async with (
        TelegramStandIn.serve() as telegram,
        open_crew(home, {"telegram": telegram.settings()}) as crew,
    ):
        yield crew, telegram.owner


@pytest.fixture
async def crew(home):
    async with open_crew(home) as opened:
        yield opened
