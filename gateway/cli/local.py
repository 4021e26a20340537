"""What commands open without a daemon, and their --project option. Imports are late to keep --help quick."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from agent.system.home import Home
from gateway.client.terminal import remark

if TYPE_CHECKING:
    from agent.config.file import ConfigFile
    from agent.engines.router import Router
    from agent.identity import Identity
    from agent.projects.registry import Projects
    from agent.store.database import Database
    from gateway.settings import GatewayConfig, Settings
    from gateway.whatsapp.store.store import WhatsAppStore

Result = TypeVar("Result")


def open_settings() -> "GatewayConfig":
    from gateway.settings import open_config

    return open_config(Home.locate())


def open_identity() -> "ConfigFile[Identity]":
    from agent.config.file import ConfigFile
    from agent.identity import Identity

    return ConfigFile(Home.locate().identity, Identity)


def open_projects() -> "Projects":
    from agent.projects.registry import Projects

    return Projects(Home.locate().create())


@asynccontextmanager
async def open_router(home: Home, settings: Callable[[], "Settings"]) -> AsyncIterator["Router"]:
    """What it would tell the owner on Telegram goes to the terminal."""
    from agent.engines.router import Router
    from agent.system.clock import Clock

    async def notify(key: str, line: str) -> None:
        remark(line)

    router = Router(home, settings, Clock(), notify)
    try:
        yield router
    finally:
        await router.close()


def with_database(work: Callable[["Database"], Awaitable[Result]]) -> Result:
    import asyncio

    from agent.store.database import Database

    async def run() -> Result:
        async with Database.open(Home.locate().create().database) as database:
            return await work(database)

    return asyncio.run(run())


def with_store(work: Callable[["WhatsAppStore"], Awaitable[Result]], needs_settings: bool = True) -> Result:
    from agent.config.file import ConfigFile
    from agent.system.clock import Clock
    from gateway.settings import Settings
    from gateway.whatsapp.deciding.modes import Modes
    from gateway.whatsapp.store.store import WhatsAppStore

    async def run(database: "Database") -> Result:
        # Opening them reads .env, which may be broken. A ConfigFile reads nothing until it is called.
        config = open_settings() if needs_settings else ConfigFile(Home.locate().config, Settings)
        store = WhatsAppStore(database, Clock())
        await Modes(store, Clock(), config).migrate()
        return await work(store)

    return with_database(run)


def project_reference(context: click.Context, parameter: click.Parameter, given: str | None) -> str | None:
    """A path is made absolute here, since the daemon does not know where the command was typed."""
    is_path = given and ("/" in given or given in (".", "..", "~"))
    return str(Path(given).expanduser().resolve()) if given and is_path else given


project_option = click.option(
    "--project", metavar="NAME|ID|PATH", callback=project_reference, help="The project to work in."
)
