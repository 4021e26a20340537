import pytest

from agent.engines.scripted import call
from agent.tasks.board import TaskBoard
from agent.tools.core import core_tools
from tests.support.core import Core, ScriptedOwner


class Bench(Core):
    """The core with its own tools."""

    async def equip(self):
        self.owner, self.told = ScriptedOwner(), []
        board = TaskBoard(self.database, self.clock)
        await board.migrate()
        self.catalog |= core_tools(
            home=self.home,
            database=self.database,
            clock=self.clock,
            settings=self.config,
            identity=self.identity,
            projects=self.projects,
            board=board,
            loop=self.loop,
            tell_owner=self._tell,
        )
        return self

    async def _tell(self, text):
        self.told.append(text)

    async def use(self, tool, /, **arguments):
        self.outcome = await self.run([call(tool, **arguments), "Done."], owner=self.owner)
        assert self.outcome.text == "Done."
        return self.last_request.messages[-1]

    async def ok(self, tool, /, **arguments):
        result = await self.use(tool, **arguments)
        assert not result.is_error, result.text
        return result.text

    async def error(self, tool, /, **arguments):
        result = await self.use(tool, **arguments)
        assert result.is_error, result.text
        assert f"{tool} failed" not in result.text
        return result.text

    async def is_exposed_by(self, tool, /, **arguments):
        """Whether a harmless write has to ask afterwards."""
        owner = ScriptedOwner()
        await self.run([call(tool, **arguments), call("create_task", title="x"), "Done."], owner=owner)
        return "outside_text" in [approval.reason for approval in owner.approvals]


@pytest.fixture
async def bench(home, database):
    return await Bench(home, database).equip()


@pytest.fixture
def put(home):
    def write(name, content):
        path = home.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
