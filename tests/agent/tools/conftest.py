import pytest

from agent.engines.scripted import call
from agent.tasks.board import TaskBoard
from agent.tool import tools_of
from agent.tools.files import FileTools
from agent.tools.folders import FolderTools
from agent.tools.owner import IdentityTools, OwnerTools
from agent.tools.sessions import SessionTools
from agent.tools.shell import ShellTools
from agent.tools.subagent import SubagentTools
from agent.tools.tasks import TaskTools
from tests.support.core import Core, ScriptedOwner


class Bench(Core):
    """The core with its own tools."""

    async def equip(self):
        self.owner, self.told = ScriptedOwner(), []
        board = TaskBoard(self.database, self.clock)
        await board.migrate()
        self.catalog |= tools_of(
            FileTools(self.home),
            FolderTools(self.home, self.clock),
            ShellTools(self.home, self.clock),
            TaskTools(board, self.projects),
            OwnerTools(self.home, self.config, self._tell),
            IdentityTools(self.identity),
            SessionTools(self.database, self.config),
            SubagentTools(self.loop),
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
