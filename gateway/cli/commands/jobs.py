import json
from typing import Any
from urllib.parse import quote, urlencode

import click

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.cli.local import project_option
from gateway.client.daemon import Client
from gateway.client.terminal import one_line, printable


@click.command("jobs")
@click.argument("id", type=int, required=False)
@click.option("--open", "only_open", is_flag=True, help="Only those that have not ended.")
@click.option("--stop", is_flag=True, help="Stop the work on job ID.")
@project_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(id: int | None, only_open: bool, stop: bool, project: str | None, as_json: bool) -> None:
    """List the work that was handed to agents and runtimes, or show one job."""
    if stop and id is None:
        raise DeskhandError("Say which job to stop: deskhand jobs ID --stop")
    client = Client.started(Home.locate())
    if id is None:
        query = urlencode({"open": int(only_open)} | ({"project_id": project} if project else {}))
        jobs = client.call("GET", f"/api/jobs?{query}")["jobs"]
        click.echo(json.dumps(jobs) if as_json else "\n".join(map(_line, jobs)) or "No jobs.")
        return
    job = client.call("GET", f"/api/jobs/{id}")
    if stop:
        path = f"/api/conversations/{quote(job['conversation'], safe='')}/abort?job={id}"
        if not client.call("POST", path)["aborted"]:
            raise DeskhandError(f"Job {id} is not running")
        click.echo("Stopped.")
    else:
        click.echo(json.dumps(job) if as_json else f"{_line(job)}\n{printable(job['result'])}".strip())


def _line(job: dict[str, Any]) -> str:
    return one_line(f"#{job['id']} [{job['status']}] {job['from']} → {job['to']}: {job['message']}", 120)
