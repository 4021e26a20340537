"""Backup and restore, through their commands."""

import asyncio
import io
import os
import sqlite3
import tarfile
import time
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from agent.engines.scripted import call
from agent.routines.store import MIGRATIONS
from agent.store.database import Database
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.backup.packing import pack
from gateway.backup.unfinished import close_unfinished
from gateway.cli.commands import backup, restore
from gateway.client.lock import holder_of
from gateway.settings import open_config
from gateway.simulator.clock import VirtualClock
from gateway.simulator.phone import VirtualPhone
from gateway.whatsapp.store.dictated import Dictated, DictatedMessages
from tests.support.counter import Counter
from tests.support.daemon_process import DaemonProcess
from tests.support.damage import damage
from tests.support.world import surroundings


def run(module, home, *arguments):
    environment = {"DESKHAND_HOME": str(home.root)}
    return CliRunner(env=environment).invoke(
        module.command, list(map(str, arguments)), catch_exceptions=False
    )


def files_of(home):
    passing = ("run/*", ".*.lock", "deskhand.db*")
    return {
        str(path.relative_to(home.root)): str(path.readlink()) if path.is_symlink() else path.read_bytes()
        for path in home.root.rglob("*")
        if (path.is_symlink() or path.is_file()) and not any(map(path.match, passing))
    }


async def test_a_running_homes_backup_has_everything_and_sends_nothing_again(home, tmp_path):
    elsewhere, settings = Home(tmp_path / "elsewhere"), {"whatsapp.settle_seconds": 0}
    (home.workspace / "año.sh").write_text("echo hi")
    (home.workspace / "año.sh").chmod(0o755)
    (home.workspace / "link").symlink_to("/nowhere/at/all")
    (tmp_path / "facts.md").write_text("Open daily")
    home.public_facts.symlink_to(tmp_path / "facts.md")
    os.mkfifo(home.workspace / "pipe")
    async with surroundings(home, lambda _: call("reply", text="Yes, we are"), settings=settings) as world:
        async with world.running():
            world.app.receive("Ana", "Are you open?")
            await world.round()
            world.phone.link = "offline"
            await world.daemon.whatsapp.store.outbox.queue_for_recipient("main", "Ana", "On my way", key="k")
            archive = Path((await asyncio.to_thread(run, backup, home, tmp_path)).stdout.strip())
            expected = files_of(home) | {"public.md": b"Open daily"}
            world.phone.link = "device"
            await world.round()
            assert [text for _, text in world.app.sent][1:] == ["On my way"]
            assert "not sent again: 1" in (await asyncio.to_thread(run, restore, elsewhere, archive)).stdout

        assert files_of(elsewhere) == expected
        assert {"config.json", "tokens/bridge-main", "workspace/link"} <= expected.keys()
        assert os.access(elsewhere.workspace / "año.sh", os.X_OK)
        assert not [path for path in (archive, *elsewhere.root.iterdir()) if path.stat().st_mode & 0o077]
        world.home = elsewhere
        async with world.running():
            await world.round()
            assert await world.daemon.database.one("SELECT 1 FROM chat_messages WHERE text = 'Are you open?'")
            assert len(world.app.sent) == 2


async def test_a_message_that_was_answered_after_the_backup_is_not_answered_twice(home, tmp_path):
    archive, elsewhere = tmp_path / "b.tgz", Home(tmp_path / "elsewhere")

    async def back_up_while_deciding(request):
        if not archive.exists():
            await asyncio.to_thread(run, backup, home, archive)
        return call("reply", text="Yes, we are")

    phone, settings = VirtualPhone(VirtualClock(pace=50)), {"whatsapp.settle_seconds": 0}
    async with surroundings(home, back_up_while_deciding, phone=phone, settings=settings) as world:
        async with world.running():
            world.app.receive("Ana", "Are you open?")
            await world.round()
        await asyncio.to_thread(run, restore, elsewhere, archive)
        await phone.clock.advance(120)
        world.home = elsewhere
        async with world.running():
            await world.round()
            assert not await world.daemon.whatsapp.store.chats.undecided_chats("main")
            assert not await world.daemon.whatsapp.store.outbox.unfinished("main")
        assert len(world.app.sent) == 1


async def test_what_the_owner_had_yet_to_hear_reaches_them_after_a_restore(home, tmp_path):
    archive, elsewhere = tmp_path / "b.tgz", Home(tmp_path / "elsewhere")
    settings = {"whatsapp.settle_seconds": 0}
    async with surroundings(home, [call("reply", text="On my way")], settings=settings) as world:
        open_config(home).update({"telegram.token": "1:revoked"})
        async with world.running():
            world.app.receive("Ana", "Mum is in hospital")
            await world.alert()
            await world.daemon.whatsapp.idle()
        await asyncio.to_thread(run, backup, home, archive)
        await asyncio.to_thread(run, restore, elsewhere, archive)
        open_config(elsewhere).update({"telegram.token": world.telegram.token})
        world.home = elsewhere
        async with world.running():
            await world.settled()
        assert "".join(world.told).count("Mum is in hospital") == 1


async def test_routines_that_came_due_after_the_backup_do_not_run_again(home, database, tmp_path):
    await database.migrate("routines", MIGRATIONS)
    await database.run_many(
        """INSERT INTO routines (name, spelling, kind, schedule, prompt, project, outside,
                                 created_at, next_at, reckoned_in)
           VALUES (?1, ?1, 'telegram', ?1, 'Pay the rent', 0, 0, 0, 1000, 'UTC')""",
        [["every:1d"], ["once:1970-01-01T00:16:40+00:00"]],
    )
    elsewhere = Home(tmp_path / "elsewhere")
    await asyncio.to_thread(run, backup, home, tmp_path / "b.tgz")
    assert "skip that run" in (await asyncio.to_thread(run, restore, elsewhere, tmp_path / "b.tgz")).stdout
    async with Database.open(elsewhere.database) as restored:
        rows = await restored.all("SELECT enabled, next_at > ? FROM routines", [time.time()])
    assert [tuple(row) for row in rows] == [(1, 1), (0, None)]


def test_restore_replaces_a_home_only_when_told_and_stops_its_daemon_first(home, tmp_path):
    archive = tmp_path / "b.tgz"
    home.memory.write_text("old")
    run(backup, home, archive)
    home.memory.write_text("new")
    for refused in (archive, home.workspace / "b.tgz", tmp_path / "no" / "b.tgz", f"{tmp_path}/no/"):
        with pytest.raises(DeskhandError):
            run(backup, home, refused)
    (tmp_path / "cut.tgz").write_bytes(archive.read_bytes()[:-6])
    with DaemonProcess(home) as daemon:
        with pytest.raises(DeskhandError, match="not empty"):
            run(restore, home, archive)
        for damaged in (tmp_path / "cut.tgz", home.memory):
            with pytest.raises(DeskhandError, match="damaged"):
                run(restore, home, damaged, "--replace")
        assert holder_of(home)
        run(restore, home, archive, "--replace")
        assert daemon.process.wait(60) == 0
    [aside] = home.run.glob("replaced-*")
    assert (home.memory.read_text(), (aside / "memory.md").read_text()) == ("old", "new")


@pytest.mark.parametrize(
    "members",
    [
        [("deskhand-home/../../../outside/x", None)],
        [("{outside}/x", None)],
        [("deskhand-home/a/out", "{outside}"), ("deskhand-home/a/out/x", None)],
        [("deskhand-home/a/y", None), ("deskhand-home/a/out", "{outside}"), ("deskhand-home/a/out/x", "y")],
        [("deskhand-home/deskhand.db", "{outside}/x")],
        [],
    ],
)
def test_nothing_is_unpacked_outside_the_home(home, tmp_path, members):
    outside = tmp_path / "outside"
    outside.mkdir()
    with tarfile.open(tmp_path / "b.tgz", "w:gz") as archive:
        for name, target in members:
            member = tarfile.TarInfo(name.format(outside=outside))
            if target:
                member.type, member.linkname = tarfile.SYMTYPE, target.format(outside=outside)
            archive.addfile(member, io.BytesIO())
    with pytest.raises(DeskhandError, match="not a backup"):
        run(restore, home, tmp_path / "b.tgz")
    assert (list(outside.iterdir()), files_of(home)) == ([], {})


async def test_a_damaged_database_gives_no_backup(home, tmp_path):
    async with Database.open(home.database):
        pass
    damage(home, "messages")
    with pytest.raises(DeskhandError, match="no backup was made"):
        await asyncio.to_thread(pack, home, tmp_path / "backup.tar.gz")
    assert not list(tmp_path.glob("*backup*"))


async def test_a_message_for_later_that_came_due_after_the_backup_is_held(home, tmp_path):
    async with Counter(home).open() as counter:
        chat, dictated = await counter.chat("Ana"), DictatedMessages(counter.store.database)
        for seconds in (-60, 3600):
            await dictated.put(Dictated("main", chat.id, "Ana", "Hello", due_at=time.time() + seconds))
    archive, elsewhere = tmp_path / "b.tgz", Home(tmp_path / "elsewhere")
    await asyncio.to_thread(run, backup, home, archive)
    assert "/queue: 1" in (await asyncio.to_thread(run, restore, elsewhere, archive)).stdout
    async with Counter(elsewhere).open() as counter:
        assert [each.is_held for each in await DictatedMessages(counter.store.database).all()] == [1, 0]


async def test_numbers_that_were_given_out_after_the_backup_are_not_used_again(tmp_path):
    async def numbers_after_restoring(hours):
        path = tmp_path / f"{hours}.db"
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY AUTOINCREMENT)")
            database.execute("CREATE TABLE cards (id INTEGER PRIMARY KEY AUTOINCREMENT)")
            database.execute("INSERT INTO orders VALUES (7)")
            os.utime(path, (time.time() - hours * 3600,) * 2)
            await close_unfinished(path)
            tables = ("orders", "cards")
            return [database.execute(f"INSERT INTO {table} DEFAULT VALUES").lastrowid for table in tables]

    assert await numbers_after_restoring(hours=0) == [108, 101]
    assert await numbers_after_restoring(hours=24) == [1548, 1541]
