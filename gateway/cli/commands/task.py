import json
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from agent.system.home import Home
from gateway.cli.local import open_projects, project_option, with_database
from gateway.cli.turn import handoff_body
from gateway.client.daemon import Client
from gateway.client.terminal import printable

if TYPE_CHECKING:
    from agent.store.database import Database
    from agent.tasks.board import Task, TaskBoard

Result = TypeVar("Result")

_STATES = ("open", "doing", "blocked", "done", "dropped")
_details_option = click.option("--details", help="Details that do not fit in the title.")
_due_option = click.option("--due", metavar="YYYY-MM-DD", help="The day it is due.")


def _on_board(work: Callable[["TaskBoard"], Awaitable[Result]]) -> Result:

    from agent.system.clock import Clock
    from agent.tasks.board import TaskBoard

    async def run(database: "Database") -> Result:
        board = TaskBoard(database, Clock())
        await board.migrate()
        return await work(board)

    return with_database(run)


def _print(*tasks: "Task") -> None:
    from agent.tasks.board import listing

    click.echo(printable(listing(tasks, open_projects())))


@click.group("task")
def command() -> None:
    """Keep to-do items, the same ones that the assistant sees."""


@command.command()
@click.argument("title", nargs=-1, required=True)
@_details_option
@_due_option
@project_option
def add(title: tuple[str, ...], details: str | None, due: str | None, project: str | None) -> None:
    """Add a task. Without --project, to the workspace."""
    found = open_projects().find(project)
    _print(_on_board(lambda board: board.add(found.id, " ".join(title), details or "", due or "")))


@command.command("list")
@click.option(
    "--state",
    type=click.Choice([*_STATES, "all"]),
    default="open",
    help="open means every task that is not closed.",
)
@project_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_tasks(state: Any, project: str | None, as_json: bool) -> None:
    """Show the tasks of every project, soonest due first."""
    id = open_projects().find(project).id if project else None
    tasks = _on_board(lambda board: board.matching(id, state))
    if as_json:
        click.echo(json.dumps([vars(task) for task in tasks], ensure_ascii=False))
    else:
        _print(*tasks)


@command.command()
@click.argument("id", type=int)
def show(id: int) -> None:
    """Show a task with its details and comments."""
    from agent.tasks.board import in_full

    async def read(board: "TaskBoard") -> str:
        task = await board.get(id)
        return in_full(task, await board.comments(task), open_projects())

    click.echo(printable(_on_board(read)))


@command.command("set")
@click.argument("id", type=int)
@click.option("--title", help="A new title.")
@_details_option
@_due_option
@click.option("--state", type=click.Choice(_STATES), help="Where it stands.")
def set_task(id: int, **changes: Any) -> None:
    """Change a task. An empty --due clears the day."""
    _print(_on_board(lambda board: board.change(id, **changes)))


@command.command()
@click.argument("id", type=int)
def done(id: int) -> None:
    """Close a task."""
    _print(_on_board(lambda board: board.change(id, state="done")))


@command.command()
@click.argument("id", type=int)
@click.argument("text", nargs=-1, required=True)
def comment(id: int, text: tuple[str, ...]) -> None:
    """Add a comment to a task. Writing @agent hands the task to that agent."""
    if any("@" in word for word in text):
        path = f"/api/tasks/{id}/comments"
        click.echo(printable(Client.started(Home.locate()).call("POST", path, handoff_body(text))["text"]))
        return
    _on_board(lambda board: board.comment(id, "Owner", " ".join(text)))
    click.echo(f"Added to #{id}.")
