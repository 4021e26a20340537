"""Spoils one table of a home's database."""

import sqlite3
from contextlib import closing


def damage(home, table):
    with closing(sqlite3.connect(home.database)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        [[page]] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table])
        [[size]] = database.execute("PRAGMA page_size")
    with home.database.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
