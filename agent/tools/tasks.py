from agent.projects.registry import Projects
from agent.tasks.board import Filter, State, Task, TaskBoard, in_full, listing, repeats_outside_text
from agent.tool import Effect, Output, tool
from agent.turn import Context


class TaskTools:
    def __init__(self, board: TaskBoard, projects: Projects) -> None:
        self._board = board
        self._projects = projects

    @tool(Effect.WRITE_RECORD)
    async def create_task(
        self, context: Context, title: str, details: str = "", due: str = "", project: str = ""
    ) -> Output:
        """Add a to-do item. due is YYYY-MM-DD."""
        found = self._projects.find(project or context.turn.origin.project)
        outside = context.turn.taint.outside_text
        return self._listed(await self._board.add(found.id, title, details, due, outside))

    @tool(Effect.READ)
    async def list_tasks(self, context: Context, project: str = "", state: Filter = "open") -> Output:
        """List tasks, of all projects unless one is named."""
        id = self._projects.find(project).id if project else None
        return self._listed(*await self._board.matching(id, state))

    @tool(Effect.READ)
    async def get_task(self, context: Context, id: int) -> Output:
        """Read a task and its comments."""
        task = await self._board.get(id)
        comments = await self._board.comments(task)
        return Output(
            in_full(task, comments, self._projects), outside_text=repeats_outside_text(task, *comments)
        )

    @tool(Effect.WRITE_RECORD)
    async def update_task(
        self,
        context: Context,
        id: int,
        title: str | None = None,
        details: str | None = None,
        due: str | None = None,
        state: State | None = None,
    ) -> Output:
        """Edit a task. An empty due clears it."""
        outside = context.turn.taint.outside_text
        return self._listed(await self._board.change(id, title, details, due, state, outside))

    @tool(Effect.WRITE_RECORD)
    async def complete_task(self, context: Context, id: int, state: State = "done") -> Output:
        """Close a task, or move it."""
        return self._listed(await self._board.change(id, state=state))

    def _listed(self, *tasks: Task) -> Output:
        return Output(listing(tasks, self._projects), outside_text=repeats_outside_text(*tasks))
