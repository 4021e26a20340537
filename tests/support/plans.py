"""A scripted model that knows the phases of a plan, and a daemon to run plans in."""

import asyncio
import inspect
import json
import re
import textwrap
from contextlib import asynccontextmanager

import pytest

from agent import bundled
from agent.engines.scripted import call
from deskhand_client import Deskhand
from tests.support.api import open_api


def todo(**steps):
    """Each step's name, with the names that it depends on."""
    listed = [
        {"name": name, "task": f"Do {name}", "depends_on": after.split()} for name, after in steps.items()
    ]
    return call("todowrite", goal="Find out", steps=listed)


def phase_of(request):
    for phase in ("plan", "step", "synthesis"):
        if bundled.prompt(f"plan/{phase}") in request.system:
            return phase
    if request.system == bundled.prompt("plan/verify"):
        return "goal" if "Goal: " in evidence_in(request)["asked"] else "verify"
    return "plain"


def evidence_in(request):
    return json.loads(request.messages[0].text)


def step_of(request):
    return re.search(r"## Your step: (\w+)", request.messages[0].text)[1]


def using(tool_call, then="Done"):
    """Makes the call, and answers once it has the result."""
    return lambda request: then if request.messages[-1].role == "tool" else tool_call


class Planner:
    """Each phase takes an answer, a list of answers whose last is repeated, or a function of the request."""

    def __init__(self, **phases):
        self.phases = {
            "plan": todo(a=""),
            "step": lambda request: f"Result of {step_of(request)}",
            "verify": "0.9\nGood",
            "synthesis": "The answer",
            "goal": "0.95\nMet",
            "plain": "Plain",
        } | phases
        self.requests = []

    def asked(self, phase):
        return [request for request in self.requests if phase_of(request) == phase]

    async def __call__(self, request):
        self.requests.append(request)
        answer = self.phases[phase_of(request)]
        if isinstance(answer, list):
            answer = answer.pop(0) if len(answer) > 1 else answer[0]
        answer = answer(request) if callable(answer) else answer
        return await answer if inspect.isawaitable(answer) else answer


class Held:
    """An answer that waits to be released."""

    def __init__(self, answer="Late"):
        self.answer, self.reached, self.release = answer, asyncio.Event(), asyncio.Event()

    async def __call__(self, request):
        self.reached.set()
        await self.release.wait()
        return self.answer


def write_agents(home, text):
    (home.workspace / "agents.yaml").write_text("agents:\n" + textwrap.indent(textwrap.dedent(text), "  "))


class Studio:
    def __init__(self, api, sdk):
        self.api, self.sdk, self.daemon = api, sdk, api.daemon

    def script(self, agents="r: {super_agent: true}", **phases):
        write_agents(self.daemon.home, agents)
        self.model = Planner(**phases)
        self.api.engine.follow(self.model)

    def start(self, agent="r", session="s", **options):
        return asyncio.create_task(self.sdk.mesh_call(agent, {"question": "Why?"}, session, **options))

    async def run(self, agents="r: {super_agent: true}", **phases):
        self.script(agents, **phases)
        return await self.start()

    async def tasks(self):
        return [row["title"] for row in await self.daemon.database.all("SELECT title FROM tasks")]

    async def jobs(self):
        return (await self.api.call("GET", "/api/jobs"))[1]["jobs"][::-1]


@asynccontextmanager
async def open_studio(home, settings=()):
    settings = {"super_agent.judge.continue_unfinished": False, **dict(settings)}
    async with open_api(home, settings) as api, Deskhand() as sdk:
        yield Studio(api, sdk)


def steps_of(result):
    return {step["name"]: step["status"] for step in result["_plan"]["steps"]}


@pytest.fixture
async def studio(home):
    async with open_studio(home) as opened:
        yield opened
