import json
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.cli.local import open_projects, open_settings, project_option, with_database
from gateway.client.daemon import Client
from gateway.client.terminal import printable, remark

if TYPE_CHECKING:
    from agent.routines.records import Routine
    from agent.routines.store import RoutineStore
    from agent.store.database import Database

Result = TypeVar("Result")

_KINDS = ("super_agent", "exec_agent", "shell", "telegram")
_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _with_store(work: Callable[["RoutineStore"], Awaitable[Result]]) -> Result:

    from agent.routines.store import RoutineStore
    from agent.system.clock import Clock

    async def run(database: "Database") -> Result:
        store = RoutineStore(database, Clock(), open_settings(), open_projects())
        await store.migrate()
        return await work(store)

    return with_database(run)


def _print(store: "RoutineStore", routines: Sequence["Routine"]) -> None:
    from agent.routines.records import routine_line

    lines = (routine_line(routine, store.zone_of(routine)) for routine in routines)
    click.echo(printable("\n".join(lines)) or "No routines.")


def _wake_daemon() -> None:
    if client := Client.running(Home.locate()):
        client.call("POST", "/api/routines/reload")
    else:
        remark("Routines run only while the daemon does: deskhand daemon start")


def _switch(name: str, enabled: bool) -> None:
    async def work(store: "RoutineStore") -> None:
        _print(store, [await store.enable(await store.named(name), enabled)])

    _with_store(work)


@click.group("routine")
def command() -> None:
    """Manage reminders and scheduled work."""


@command.command()
@click.argument("name")
@click.option("--schedule", required=True, help="A cron line, every:30m, once:2h or 'once:YYYY-MM-DD HH:MM'.")
@click.option("--prompt", required=True, help="The order; for shell the command; for telegram the message.")
@click.option("--kind", type=click.Choice(_KINDS), help="super_agent, or exec_agent if --agent is given.")
@click.option("--agent", "-a", help="The project's agent that does it.")
@click.option("--model", help="The model to run on, as provider:model.")
@click.option(
    "--model-fallback/--no-model-fallback", default=True, help="Whether to use other models if it fails."
)
@click.option("--timezone", metavar="ZONE", help="Such as Europe/Madrid, if it is not user.timezone.")
@project_option
def add(kind: Any, project: str | None, **given: Any) -> None:
    """Add a routine."""
    from agent.routines.records import NO_TELEGRAM, RoutineDraft

    kind = kind or ("exec_agent" if given["agent"] else "super_agent")
    draft = RoutineDraft(kind=kind, project=open_projects().find(project).id, outside=False, **given)

    async def work(store: "RoutineStore") -> None:
        _print(store, [await store.add(store.checked(draft))])

    _with_store(work)
    if not open_settings()().telegram.token:
        remark(NO_TELEGRAM)
    _wake_daemon()


@command.command("list")
@_json_option
def list_routines(as_json: bool) -> None:
    """Show the routines, soonest first."""

    async def work(store: "RoutineStore") -> None:
        routines = await store.all()
        if as_json:
            shown = ("name", "kind", "schedule", "prompt", "project", "agent", "model", "timezone", "next_at")
            rows = [
                {key: getattr(each, key) for key in shown} | {"enabled": bool(each.enabled)}
                for each in routines
            ]
            click.echo(json.dumps(rows, ensure_ascii=False))
        else:
            _print(store, routines)

    _with_store(work)


@command.command()
@click.argument("name")
def run(name: str) -> None:
    """Run a routine now, in the daemon, and print its result."""
    client = Client.started(Home.locate())
    path = f"/api/routines/runs/{client.call('POST', '/api/routines/runs', {'name': name})['id']}"
    while (found := client.call("GET", path))["state"] == "running":
        pass
    if found["state"] != "ok":
        raise DeskhandError(printable(f"{name} {found['state']}: {found['result']}".removesuffix(": ")))
    click.echo(printable(found["result"]))


@command.command()
@click.argument("name")
def enable(name: str) -> None:
    """Put a routine back on its schedule."""
    _switch(name, True)
    _wake_daemon()


@command.command()
@click.argument("name")
def disable(name: str) -> None:
    """Take a routine off its schedule, and keep it."""
    _switch(name, False)


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Delete a routine and its history."""

    async def work(store: "RoutineStore") -> None:
        await store.remove(await store.named(name))

    _with_store(work)
    click.echo(f"Removed {printable(name)}.")


@command.command()
@click.argument("name")
@_json_option
def history(name: str, as_json: bool) -> None:
    """Show a routine's latest runs, newest first."""
    from agent.routines.records import run_line

    async def work(store: "RoutineStore") -> str:
        runs = await store.history(await store.named(name))
        if as_json:
            shown = ("started_at", "state", "result")
            return json.dumps(
                [{key: getattr(each, key) for key in shown} for each in runs], ensure_ascii=False
            )
        return (
            printable("\n".join(run_line(each, store.owners_zone) for each in runs)) or "It has not run yet."
        )

    click.echo(_with_store(work))
