import json
from pathlib import Path

import click

from agent.system.errors import DeskhandError
from gateway.cli.local import open_projects, project_reference


@click.group("project")
def command() -> None:
    """Choose the folders that the assistant may work in."""


@command.command()
@click.argument("folder", default=".", type=click.Path(path_type=Path))
@click.option("--name", help="What to call it. The folder's name by default.")
def add(folder: Path, name: str | None) -> None:
    """Make FOLDER a project. Without one, the current folder."""
    project = open_projects().add(folder, name)
    click.echo(f"Added project {project.id}, {project.name}: {project.folder}")


@command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_projects(as_json: bool) -> None:
    """Show each project's id, name and folder."""
    projects = open_projects()
    if as_json:
        click.echo(json.dumps([vars(project) for project in projects.all()], default=str, ensure_ascii=False))
    else:
        width = max(len(project.name) for project in projects.all())
        for project in projects.all():
            missing = "" if project.folder.is_dir() else " (missing)"
            click.echo(f"{project.id:<3} {project.name:<{width}}  {project.folder}{missing}")
    if projects.problem:
        raise DeskhandError(projects.problem)


@command.command()
@click.argument("project", callback=project_reference)
def remove(project: str) -> None:
    """Forget a project, given by name, id or path. Its files stay."""
    projects = open_projects()
    found = projects.find(project)
    projects.remove(found)
    click.echo(f"Removed project {found.id}, {found.name}. {found.folder} is untouched.")
