import pytest

from agent.engines.scripted import call
from agent.tool import tools_of
from tests.agent.probes import Probes
from tests.support.core import Core


class Remembering(Core):
    async def context_for(self, text, **order):
        await self.run(["Fine."], text=text, **order)
        return self.last_request.messages[-1].context

    async def use(self, tool, /, text="Do it", order=None, **arguments):
        script = [call("load_skill", name="memory"), call(tool, **arguments), "Done."]
        await self.run(script, text=text, **(order or {}))
        return self.last_request.messages[-1]


@pytest.fixture
async def core(home, database):
    core = Remembering(home, database)
    core.config.update({"super_agent.judge.continue_unfinished": False})
    core.catalog |= tools_of(Probes()) | core.memory.tools
    async with core.memory.running():
        yield core
