"""The real daemon on a virtual phone, with a model that makes the calls that a test lists."""

from contextlib import AsyncExitStack, asynccontextmanager

from agent.assistant import TurnRequest
from agent.channels import CHANNELS
from agent.engines.scripted import ScriptedEngine, call
from gateway.daemon.wiring import running_daemon
from gateway.settings import open_config
from gateway.simulator.phone import VirtualPhone
from gateway.simulator.stand_ins import PHONE_NAME, stand_ins
from tests.support.core import ScriptedOwner
from tests.support.migrated import copy_tables
from tests.support.office import JumpingClock
from tests.support.tool_calls import in_order, with_skill


class Errands:
    def __init__(self, outside, skill):
        self.phone, self.telegram, self.skill = outside.phone, outside.telegram, skill
        self.app, self.clock, self.chat = self.phone.whatsapp, self.phone.clock, self.telegram.owner
        self.owner = ScriptedOwner()
        self.model = ScriptedEngine(self._answer)
        self.on_thread = call("leave")
        self.daemon = None
        self._for_owner = lambda request: "Anything else?"

    def plan(self, *steps):
        """What the model does in the owner's next turn."""
        self._for_owner = with_skill(self.skill, steps)

    def follow(self, *steps):
        """Like `plan`, with no skill loaded first."""
        self._for_owner = in_order(steps)

    async def restart(self):
        await self.running.aclose()
        self.daemon = await self.running.enter_async_context(self.start())
        await self.daemon.whatsapp.idle()

    def _answer(self, request):
        return self.on_thread if request.origin.channel == "whatsapp" else self._for_owner(request)

    async def calls(self, *steps, channel="api", **order):
        self.plan(*steps)
        answer = await self.daemon.assistant.answer(
            TurnRequest("Do it", CHANNELS[channel], owner=self.owner, **order)
        )
        return answer.outcome.trace[1:]

    async def call(self, name, /, **arguments):
        return (await self.calls(call(name, **arguments)))[0]

    async def result(self, name, /, **arguments):
        return (await self.call(name, **arguments)).result

    async def round(self):
        self.daemon.whatsapp.wake(PHONE_NAME)
        await self.daemon.whatsapp.idle()

    async def hears(self, title, text, **details):
        self.app.receive(title, text, **details)
        await self.round()

    @property
    def shown_to_models(self):
        return repr([request.messages for request in self.model.requests])


@asynccontextmanager
async def running_errands(home, skill="whatsapp-send", phone=None):
    phone = phone or VirtualPhone(JumpingClock(pace=1))
    await copy_tables(home.database)
    async with stand_ins(phone) as outside:
        open_config(home).update({**outside.settings, "user.timezone": "UTC", "whatsapp.merge_minutes": 0})
        errands = Errands(outside, skill)
        errands.start = lambda: running_daemon(home, phone.clock, errands.model)
        async with AsyncExitStack() as errands.running:
            await errands.restart()
            yield errands
    assert phone.errors == []
