import json
from collections.abc import Callable
from typing import Any

import click

from agent.system.errors import DeskhandError
from gateway.cli.local import open_projects, project_option
from gateway.client.terminal import printable

_FIELDS = (
    click.option("--prompt", help="Its instructions."),
    click.option("--description", help="One line on what it is for."),
    click.option("--model", help="provider:model, or inherit for super_agent.model."),
    click.option(
        "--model-fallback/--no-model-fallback", default=None, help="Use other models if this one fails."
    ),
    click.option("--tools", help="Names separated by commas, none, or inherit for the channel's set."),
    click.option("--skills", help="Names separated by commas, none, or inherit for all."),
)


def _with_fields(function: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_FIELDS):
        function = option(function)
    return function


def _given(options: dict[str, Any]) -> dict[str, Any]:
    from agent.projects.agents import names_from

    values = {key: value for key, value in options.items() if value is not None}
    for key in values.keys() & {"tools", "skills"}:
        names = names_from(values[key])
        values[key] = "inherit" if names is None else names
    return values


@click.group("agent")
def command() -> None:
    """Define a project's agents, in its agents.yaml."""


@command.command()
@click.argument("name")
@_with_fields
@project_option
def add(name: str, project: str | None, **options: Any) -> None:
    """Add an agent. Without --project, to the workspace."""
    from agent.projects.agents_edit import add_agent

    path = open_projects().find(project).agents_file
    click.echo(f"Added {add_agent(path, name, _given(options)).name} to {path}")


@command.command("set")
@click.argument("name")
@_with_fields
@project_option
def set_agent(name: str, project: str | None, **options: Any) -> None:
    """Change an agent. The rest of the file stays as you wrote it."""
    from agent.projects.agents_edit import change_agent

    if not (values := _given(options)):
        raise DeskhandError("Say what to change, such as --model or --prompt")
    projects = open_projects()
    path = (projects.find(project) if project else projects.default_for(name)).agents_file
    click.echo(f"Changed {change_agent(path, name, values).name} in {path}")


@command.command("list")
@project_option
@click.option("--json", "as_json", is_flag=True, help="Print every field, as JSON.")
def list_agents(project: str | None, as_json: bool) -> None:
    """Show the agents of every project, and any fault in their files."""
    projects = open_projects()
    rosters = {
        each: projects.roster(each) for each in ([projects.find(project)] if project else projects.all())
    }
    found = [(each.name, agent) for each, roster in rosters.items() for agent in roster.agents.values()]
    if as_json:
        rows = [{"project": name, **agent.model_dump()} for name, agent in found]
        click.echo(json.dumps(rows, ensure_ascii=False))
    else:
        lines = (f"{a.name} ({name}, {a.model or 'inherit'}) {a.description}".rstrip() for name, a in found)
        click.echo(printable("\n".join(lines)) or "No agents.")
    if problems := [problem for roster in rosters.values() for problem in roster.problems]:
        raise DeskhandError("\ndeskhand: ".join(problems))
