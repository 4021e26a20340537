from pathlib import Path

import click

from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.system.text import exact
from gateway.cli.local import open_settings, project_option


@click.group("mcp")
def command() -> None:
    """Add MCP servers' tools to the assistant, or run Deskhand as an MCP server."""


@command.command(no_args_is_help=True)
@click.argument("name")
@click.argument("target", nargs=-1, required=True, metavar="URL | -- COMMAND [ARGS]...")
@click.option("--env", "-e", multiple=True, metavar="NAME=VALUE", help="A variable for the program.")
@click.option("--header", "-H", multiple=True, metavar="'NAME: VALUE'", help="A header for the URL.")
@project_option
def add(
    name: str, target: tuple[str, ...], env: tuple[str, ...], header: tuple[str, ...], project: str | None
) -> None:
    """Add a server, for every project or for one.

    \b
    deskhand mcp add files -- npx -y @modelcontextprotocol/server-filesystem ~/notes
    deskhand mcp add crm https://crm.example/mcp -H 'Authorization: Bearer ${CRM_TOKEN}'
    """
    from agent.mcp.registry import Registry

    first, *rest = target
    fields: dict[str, object]
    if first.lower().startswith(("http://", "https://")):
        if rest or env:
            raise DeskhandError("A URL takes --header, but no arguments and no --env")
        fields = {"url": first, "headers": _pairs(header, ":", "--header")}
    elif header:
        raise DeskhandError("A command takes --env, but no --header")
    else:
        program, *args = map(_anchored, target)
        fields = {"command": program, "args": args, "env": _pairs(env, "=", "--env")}
    home = Home.locate()
    entry = Registry(home).add(name, fields, _folder(home, project))
    click.echo(f"Added {name} to {entry.file}. `deskhand mcp list {name}` tries it.")


@command.command("list")
@click.argument("name", required=False)
@project_option
def list_servers(name: str | None, project: str | None) -> None:
    """List the servers or, given a name, connect to that one and list its tools."""
    import asyncio

    from agent.mcp.catalog import describe_servers, in_brief
    from agent.mcp.registry import Registry, ServerEntry
    from agent.mcp.service import Mcp
    from agent.system.clock import Clock

    home = Home.locate()
    listing = Registry(home).read(_folder(home, project))
    if name is None:
        _show(describe_servers(listing, targets=True))
        raise SystemExit(bool(listing.problems))

    async def tools_of(entry: ServerEntry) -> str:
        config = open_settings()
        client = Mcp(home, Clock(), lambda: config().mcp)
        async with client.running():
            return "\n".join(map(in_brief, await client.discover(entry))) or "It has no tools."

    entry = listing.find(name)
    if not entry.approved:
        _show(f"{entry.file} says:\n{entry.server.describe()}")
        click.confirm("Trust it from now on?", abort=True)
    _show(asyncio.run(tools_of(entry)))


@command.command()
@click.argument("name")
@project_option
def remove(name: str, project: str | None) -> None:
    """Remove a server."""
    from agent.mcp.registry import Registry

    home = Home.locate()
    click.echo(f"Removed {name} from {Registry(home).remove(name, _folder(home, project))}")


@command.command()
def serve() -> None:
    """Offer WhatsApp to another assistant, on standard input and output. Sends are approved on Telegram."""
    import asyncio

    from gateway.cli import mcp_server

    asyncio.run(mcp_server.serve(Home.locate()))


def _folder(home: Home, project: str | None) -> Path | None:
    from agent.projects.registry import Projects

    return Projects(home).find(project).folder if project else None


def _anchored(word: str) -> str:
    """The server will not start in the folder where this was typed."""
    return str(Path(word).absolute()) if word in (".", "..") or word.startswith(("./", "../")) else word


def _pairs(given: tuple[str, ...], separator: str, option: str) -> dict[str, str]:
    split = [item.partition(separator) for item in given]
    if not all(name.strip() and found for name, found, _ in split):
        raise DeskhandError(f"{option} takes NAME{separator}VALUE")
    return {name.strip(): value.strip() for name, _, value in split}


def _show(text: str) -> None:
    """This text comes from a server or a cloned file, so its control characters are escaped."""
    click.echo(exact(text))
