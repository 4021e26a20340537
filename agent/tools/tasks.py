from collections.abc import Callable

from agent.identity import Identity
from agent.projects.registry import Projects
from agent.tasks.board import Board, Filter, State
from agent.tasks.wording import in_full, listing
from agent.tools.tool import Context, Effect, tool


class TaskTools:
    def __init__(self, board: Board, projects: Projects, identity: Callable[[], Identity]) -> None:
        self._board = board
        self._projects = projects
        self._identity = identity

    @tool(Effect.WRITE_RECORD)
    async def create_task(
        self, context: Context, title: str, details: str = "", due: str = "", project: str = ""
    ) -> str:
        """Add a to-do item. due is YYYY-MM-DD."""
        found = self._projects.find(project or context.turn.origin.project)
        return listing([await self._board.add(found.id, title, details, due)], self._projects)

    @tool(Effect.READ)
    async def list_tasks(self, context: Context, project: str = "", state: Filter = "open") -> str:
        """List tasks, of all projects unless one is named."""
        id = self._projects.find(project).id if project else None
        return listing(await self._board.matching(id, state), self._projects)

    @tool(Effect.READ)
    async def get_task(self, context: Context, id: int) -> str:
        """Read a task and its comments."""
        task = await self._board.get(id)
        return in_full(task, await self._board.comments(task), self._projects)

    @tool(Effect.WRITE_RECORD)
    async def update_task(
        self,
        context: Context,
        id: int,
        title: str | None = None,
        details: str | None = None,
        due: str | None = None,
        state: State | None = None,
    ) -> str:
        """Edit a task. An empty due clears it."""
        return listing([await self._board.change(id, title, details, due, state)], self._projects)

    @tool(Effect.WRITE_RECORD)
    async def complete_task(self, context: Context, id: int, state: State = "done") -> str:
        """Close a task, or move it."""
        return listing([await self._board.change(id, state=state)], self._projects)

    @tool(Effect.WRITE_RECORD)
    async def comment_task(self, context: Context, id: int, text: str) -> str:
        """Comment on a task."""
        await self._board.comment(id, context.turn.origin.agent or self._identity().agent_name, text)
        return f"Added to #{id}."
