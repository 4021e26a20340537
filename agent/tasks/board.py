"""Each project's tasks and their comments, with their text form for the model and the terminal."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from agent.projects.registry import Projects
from agent.store.database import Database
from agent.system.clock import Clock
from agent.system.errors import DeskhandError

State = Literal["open", "doing", "blocked", "done", "dropped"]
Filter = Literal[State, "all"]
"""Here `open` is all that is not closed."""

MAX_TITLE_CHARS = 300
MAX_TEXT_CHARS = 20_000


@dataclass(frozen=True)
class Task:
    id: int
    project: int
    title: str
    details: str
    state: State
    due: str | None
    created_at: float
    outside: bool


@dataclass(frozen=True)
class Comment:
    author: str
    text: str
    created_at: float
    outside: bool


class TaskBoard:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def migrate(self) -> None:
        await self._database.migrate("tasks", Path(__file__).with_name("migrations"))

    async def add(
        self, project: int, title: str, details: str = "", due: str = "", outside: bool = False
    ) -> Task:
        id = await self._database.insert(
            "INSERT INTO tasks (project, title, details, due, created_at, outside) VALUES (?, ?, ?, ?, ?, ?)",
            [project, _title(title), _text(details), _day(due), self._clock.now(), outside],
        )
        return await self.get(id)

    async def get(self, id: int) -> Task:
        # As text, because SQLite takes no integer past 64 bits.
        row = await self._database.one("SELECT * FROM tasks WHERE id = ?", [str(id)])
        if row is None:
            raise DeskhandError(f"There is no task {id}")
        return Task(**row)

    async def matching(self, project: int | None, state: Filter) -> list[Task]:
        """The soonest due come first."""
        rows = await self._database.all(
            """SELECT * FROM tasks WHERE (:project IS NULL OR project = :project)
               AND (:state IN ('all', state) OR (:state = 'open' AND state NOT IN ('done', 'dropped')))
               ORDER BY due IS NULL, due, id""",
            {"project": project, "state": state},
        )
        return [Task(**row) for row in rows]

    async def change(
        self,
        id: int,
        title: str | None = None,
        details: str | None = None,
        due: str | None = None,
        state: State | None = None,
        outside: bool = False,
    ) -> Task:
        """None leaves a field as it is. An empty `due` clears it."""
        async with self._database.transaction():
            task = await self.get(id)
            await self._database.run(
                "UPDATE tasks SET title = ?, details = ?, due = ?, state = ?, outside = ? WHERE id = ?",
                [
                    task.title if title is None else _title(title),
                    task.details if details is None else _text(details),
                    task.due if due is None else _day(due),
                    state or task.state,
                    task.outside or (outside and bool(title or details)),
                    id,
                ],
            )
            return await self.get(id)

    async def comment(self, id: int, author: str, text: str, outside: bool = False) -> None:
        if not text.strip():
            raise DeskhandError("The comment is empty")
        await self._database.insert(
            "INSERT INTO task_comments (task, author, text, created_at, outside) VALUES (?, ?, ?, ?, ?)",
            [(await self.get(id)).id, author, _text(text), self._clock.now(), outside],
        )

    async def comments(self, task: Task) -> list[Comment]:
        rows = await self._database.all(
            "SELECT author, text, created_at, outside FROM task_comments WHERE task = ? ORDER BY id",
            [task.id],
        )
        return [Comment(**row) for row in rows]


def _title(title: str) -> str:
    title = " ".join(title.split())
    if not 0 < len(title) <= MAX_TITLE_CHARS:
        raise DeskhandError(f"A task's title must have 1 to {MAX_TITLE_CHARS} characters")
    return title


def _text(text: str) -> str:
    if len(text) > MAX_TEXT_CHARS:
        raise DeskhandError(f"A task's details or comment can have up to {MAX_TEXT_CHARS:,} characters")
    return text.strip()


def _day(due: str) -> str | None:
    try:
        return date.fromisoformat(due.strip()).isoformat() if due.strip() else None
    except ValueError:
        raise DeskhandError(f"The due date {due[:40]!r} is not a day written as YYYY-MM-DD") from None


def listing(tasks: Sequence[Task], projects: Projects) -> str:
    names = {project.id: project.name for project in projects.all()}
    lines = (
        f"#{task.id} [{task.state}] {task.title} "
        f"({names.get(task.project, 'a removed project')}{f', due {task.due}' if task.due else ''})"
        for task in tasks
    )
    return "\n".join(lines) or "No tasks."


def in_full(task: Task, comments: Sequence[Comment], projects: Projects) -> str:
    thread = (f"- {comment.author}: {comment.text}" for comment in comments)
    return "\n".join(filter(None, (listing([task], projects), task.details, *thread)))


def repeats_outside_text(*written: Task | Comment) -> bool:
    return any(each.outside for each in written)
