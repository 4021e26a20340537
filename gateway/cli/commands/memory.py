from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import click

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.cli.local import open_projects, open_settings, project_option, with_database
from gateway.client.terminal import printable, remark

if TYPE_CHECKING:
    from agent.memory.notebook import Notebook
    from agent.memory.retriever import Retriever
    from agent.store.database import Database

_agent_option = click.option("--agent", "-a", help="An agent of the project, in place of the assistant.")


def _with_retriever(work: Callable[["Retriever"], Awaitable[None]]) -> None:

    from agent.memory.retriever import Retriever
    from agent.system.clock import Clock

    async def run(database: "Database") -> None:
        retriever = Retriever(Home.locate(), database, Clock(), open_settings())
        try:
            await work(retriever)
        finally:
            await retriever.semantic.close()

    with_database(run)


def _reader(project: str | None, agent: str | None) -> tuple[int, str | None]:
    projects = open_projects()
    found = projects.find(project)
    return found.id, projects.agent(found, agent).name if agent else None


def _notebook(project: str | None, agent: str | None) -> "Notebook":
    from agent.memory.notebook import notebooks_for

    notebooks = notebooks_for(Home.locate(), *_reader(project, agent))
    return notebooks["own"] if agent else notebooks.get("project", notebooks["own"])


@click.group("memory")
def command() -> None:
    """See what the assistant remembers."""


@command.command()
@click.argument("words", nargs=-1, required=True)
@project_option
@_agent_option
def search(words: tuple[str, ...], project: str | None, agent: str | None) -> None:
    """Show the notes and past exchanges that these words recall."""
    from agent.store.conversations import Conversation

    asking = Conversation("", "cli", *_reader(project, agent), "", 0, 0)

    async def work(retriever: "Retriever") -> None:
        try:
            await retriever.semantic.open()
        except DeskhandError as error:
            retriever.semantic.rest(str(error))
        found = await retriever.search(printable(" ".join(words)), asking)
        if retriever.note_index.problems:
            raise DeskhandError(retriever.note_index.problems[0])
        click.echo(printable("\n".join([*found.notes, *found.exchanges])) or "Nothing found.")

    _with_retriever(work)


@command.command("list")
@project_option
@_agent_option
def list_notes(project: str | None, agent: str | None) -> None:
    """Show one memory file's notes, and where it is."""
    notebook = _notebook(project, agent)
    notes = notebook.notes()
    remark(str(notebook.path))
    click.echo(printable("\n".join(f"- {note.shown}" for note in notes)) or "No notes.")


@command.command()
def reindex() -> None:
    """Build the word index again, and the embeddings if there is a model for them."""

    async def work(retriever: "Retriever") -> None:
        await retriever.reindex()
        click.echo("The index is rebuilt.")

    _with_retriever(work)
