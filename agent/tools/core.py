"""The tools that need nothing from the gateway but a way to message the owner."""

from collections.abc import Callable

from agent.config.file import ConfigFile
from agent.config.settings import CoreSettings
from agent.identity import Identity
from agent.loop import Loop
from agent.projects.registry import Projects
from agent.store.database import Database
from agent.system.clock import Clock
from agent.system.home import Home
from agent.tasks.board import TaskBoard
from agent.tool import Tool, tools_of
from agent.tools.files import FileTools
from agent.tools.folders import FolderTools
from agent.tools.owner import IdentityTools, OwnerTools, TellOwner
from agent.tools.sessions import SessionTools
from agent.tools.shell import ShellTools
from agent.tools.subagent import SubagentTools
from agent.tools.tasks import TaskTools


def core_tools(
    *,
    home: Home,
    database: Database,
    clock: Clock,
    settings: Callable[[], CoreSettings],
    identity: ConfigFile[Identity],
    projects: Projects,
    board: TaskBoard,
    loop: Loop,
    tell_owner: TellOwner,
) -> dict[str, Tool]:
    return tools_of(
        FileTools(home),
        FolderTools(home, clock),
        ShellTools(home, clock),
        TaskTools(board, projects),
        OwnerTools(home, settings, tell_owner),
        IdentityTools(identity),
        SessionTools(database, settings),
        SubagentTools(loop),
    )
