"""`deskhand web`: a link that signs a browser in to the console."""

import click

from agent.system.home import Home
from gateway.client.daemon import Client
from gateway.client.terminal import remark


@click.command()
@click.option("--sign-out", is_flag=True, help="Sign every browser out instead.")
def command(sign_out: bool) -> None:
    """Print a one-time link to the console."""
    client = Client.started(Home.locate().create())
    if sign_out:
        client.call("DELETE", "/console/sessions")
        click.echo("Every browser is signed out.")
        return
    link = client.call("POST", "/console/links")
    address = link["public_url"] or client.call("GET", "/api/health")["url"]
    # Print the link and do not open it: every user of the machine can read a browser's command line.
    click.echo(f"{address}/{link['fragment']}")
    remark(f"It works once, within {link['minutes']} minutes.")
    if not link["public_url"]:
        remark(tunnel_hint(address))


def tunnel_hint(url: str) -> str:
    host = url.removeprefix("http://")
    return f"From another machine, first run there: ssh -N -L {host.rpartition(':')[2]}:{host} THIS_SERVER"
