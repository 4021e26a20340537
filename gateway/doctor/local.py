"""Checks of the home's own files."""

import asyncio
import shlex
import sqlite3

import aiosqlite

from agent.config.file import ConfigFile
from agent.identity import Identity
from agent.language import Sentence
from agent.store.failure import check_for_damage
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.doctor.findings import Finding
from gateway.settings import open_config


def check_config(home: Home) -> Finding:
    try:
        open_config(home)()
        ConfigFile(home.identity, Identity)()
    except DeskhandError as error:
        return Finding("config", "fail", str(error), Sentence("Fix that file. The other checks wait for it."))
    return Finding("config", "ok", str(home.config))


def check_modes(home: Home) -> Finding:
    secret = [home.config, home.dotenv, home.database, home.log, *home.tokens.rglob("*")]
    remedy = f"chmod -R go-rwx {shlex.quote(str(home.root))}"
    if exposed := [path.name for path in secret if path.is_file() and path.stat().st_mode & 0o077]:
        return Finding(
            "file modes", "fail", Sentence("Not private: {names}", names=", ".join(exposed)), remedy
        )
    if home.root.stat().st_mode & 0o077:
        return Finding("file modes", "warn", Sentence("Other accounts can look into the home"), remedy)
    return Finding("file modes", "ok", Sentence("Private"))


def check_database(home: Home) -> Finding:
    if not home.database.exists():
        return Finding("database", "ok", Sentence("Made at first use"))
    try:
        asyncio.run(_read_every_page(home))
    except sqlite3.DatabaseError as error:
        detail = f"{home.database}: {' '.join(str(error).split())}"
        return Finding(
            "database", "fail", detail, Sentence("Restore a backup: deskhand restore --replace FILE")
        )
    return Finding(
        "database",
        "ok",
        Sentence("Not damaged, {size:.1f} MB", size=home.database.stat().st_size / 1000000.0),
    )


async def _read_every_page(home: Home) -> None:
    async with aiosqlite.connect(home.database) as database:
        await check_for_damage(database)
