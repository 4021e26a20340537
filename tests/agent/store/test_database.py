import asyncio
import resource
import sqlite3
from contextlib import closing, suppress

import aiosqlite
import pytest

from agent.store.database import Database
from agent.store.failure import check_for_damage
from agent.store.search import index_new_messages, search_messages
from agent.system.errors import DeskhandError
from gateway.simulator.clock import MONDAY_MORNING, VirtualClock


@pytest.fixture
async def migrations(database, tmp_path):
    folder = tmp_path / "migrations"
    folder.mkdir()
    (folder / "001_notes.sql").write_text("CREATE TABLE jottings (text TEXT);")
    await database.migrate("jottings", folder)
    return folder


async def jottings(database):
    return [tuple(row) for row in await database.all("SELECT * FROM jottings")]


async def test_a_later_migration_keeps_what_was_stored_and_runs_once(database, migrations):
    await database.insert("INSERT INTO jottings VALUES ('kept')")
    (migrations / "002_colour.sql").write_text("ALTER TABLE jottings ADD colour DEFAULT 'red';")
    for _ in range(2):
        await database.migrate("jottings", migrations)
    assert await jottings(database) == [("kept", "red")]


async def test_two_programs_that_migrate_at_once_apply_each_script_once(database, migrations, home):
    (migrations / "002_first.sql").write_text("INSERT INTO jottings VALUES ('once');")
    (migrations / "003_colour.sql").write_text("ALTER TABLE jottings ADD colour DEFAULT 'red';")
    async with Database.open(home.database) as other:
        await asyncio.gather(*(each.migrate("jottings", migrations) for each in (database, other)))
    assert [tuple(row) for row in await database.all("SELECT * FROM jottings")] == [("once", "red")]


async def test_a_migration_that_fails_changes_nothing(database, migrations):
    (migrations / "002_bad.sql").write_text("INSERT INTO jottings VALUES ('half'); NONSENSE;")
    with pytest.raises(sqlite3.Error):
        await database.migrate("jottings", migrations)
    assert await jottings(database) == []


async def test_a_newer_deskhands_tables_are_refused(database, migrations):
    (migrations / "001_notes.sql").unlink()
    with pytest.raises(DeskhandError, match="newer"):
        await database.migrate("jottings", migrations)


async def test_a_cancelled_transaction_takes_only_its_own_writes_back(database, migrations):
    inside = asyncio.Event()

    async def doomed():
        async with database.transaction(), database.transaction():
            await database.insert("INSERT INTO jottings VALUES ('doomed')")
            inside.set()
            await asyncio.Event().wait()

    task = asyncio.create_task(doomed())
    await inside.wait()
    other = asyncio.create_task(database.insert("INSERT INTO jottings VALUES ('other')"))
    await asyncio.sleep(0)
    task.cancel()
    await other
    assert await jottings(database) == [("other",)]


async def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    path = tmp_path / "damaged.db"
    path.write_text("not a database " * 100)
    with pytest.raises(DeskhandError, match=r"damaged\.db"):
        async with Database.open(path):
            pass
    assert path.read_text() == "not a database " * 100


async def test_commits_wait_for_the_disk_again_after_one_that_did_not(database, migrations):
    full, normal = 2, 1
    async with database.transaction(synced=False):
        assert (await database.one("PRAGMA synchronous"))[0] == normal
    async with database.transaction():
        assert (await database.one("PRAGMA synchronous"))[0] == full

    record_setting = "INSERT INTO jottings SELECT synchronous FROM pragma_synchronous"
    for write in (database.run, database.insert, database.all):
        await database.run("DELETE FROM jottings", synced=False)
        await write(record_setting)
        assert await jottings(database) == [(str(full),)]


COUNT_FAR = """SELECT count(*) FROM (
    WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 200000)
    SELECT n FROM numbers)"""


async def test_a_long_read_gives_way_and_keeps_its_transaction(database, migrations):
    async with database.transaction():
        await database.insert("INSERT INTO jottings VALUES ('kept')")
        meanwhile = asyncio.create_task(asyncio.sleep(0))
        assert (await database.one(COUNT_FAR))[0] == 200_000
        assert meanwhile.done()
    assert await jottings(database) == [("kept",)]


async def test_a_read_that_finds_the_disk_full_leaves_no_half_of_its_transaction(database, migrations):
    """To read, SQLite first writes out changed pages. If that fails, it undoes the transaction."""
    page = "INSERT INTO pages VALUES (zeroblob(3000))"
    await database.run("CREATE TABLE pages (content BLOB)")
    await database.run_many(page, [()] * 60)
    await database.run("PRAGMA cache_size = 10")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with suppress(DeskhandError):
        async with database.transaction():
            await database.run("INSERT INTO jottings VALUES ('first')")
            await database.run_many(page, [()] * 7)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
            try:
                await database.all("SELECT hex(content) FROM pages")
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            await database.run("INSERT INTO jottings VALUES ('second')")
    assert await jottings(database) in ([], [("first",), ("second",)])


async def test_a_run_of_quick_reads_gives_way(database):
    meanwhile = asyncio.create_task(asyncio.sleep(0))
    for _ in range(100):
        await database.one("SELECT 1")
    assert meanwhile.done()


async def test_another_programs_write_is_waited_for_off_the_loop(database, migrations, home):
    with closing(sqlite3.connect(home.database)) as other:
        other.execute("INSERT INTO jottings VALUES ('theirs')")
        ours = asyncio.create_task(database.run("INSERT INTO jottings VALUES ('ours')", synced=False))
        await asyncio.sleep(0.05)
        assert not ours.done()
        other.commit()
        await ours
    assert await jottings(database) == [("theirs",), ("ours",)]


async def test_a_write_whose_task_is_cancelled_still_comes_before_the_next(database, migrations):
    first = asyncio.create_task(database.run(f"INSERT INTO jottings {COUNT_FAR}"))
    await asyncio.sleep(0.001)
    first.cancel()
    await database.run("INSERT INTO jottings VALUES ('second')", synced=False)
    assert await jottings(database) == [("200000",), ("second",)]


async def test_damage_to_the_list_of_tables_is_named(tmp_path):
    path = tmp_path / "damaged.db"
    async with Database.open(path):
        pass
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE messages", b"CREATE TA\xffLE messages"))
    with pytest.raises(DeskhandError, match="it is damaged"):
        async with Database.open(path):
            pass
    async with aiosqlite.connect(path) as connection:
        with pytest.raises(sqlite3.DatabaseError, match="damaged"):
            await check_for_damage(connection)


@pytest.mark.parametrize("turns", range(1, 5))
async def test_a_transaction_that_is_cancelled_again_and_again_is_closed(database, migrations, home, turns):
    async def doomed():
        async with database.transaction(synced=False):
            await database.run("INSERT INTO jottings VALUES ('doomed')")
            await asyncio.Event().wait()

    task = asyncio.create_task(doomed())
    for _ in range(turns):
        await asyncio.sleep(0)
    while task.cancel():
        await asyncio.sleep(0)
    await database.run("INSERT INTO jottings VALUES ('next') RETURNING text")
    with closing(sqlite3.connect(home.database)) as other:
        assert other.execute("SELECT * FROM jottings").fetchall() == [("next",)]


async def test_the_debug_log_holds_no_stored_text(database, migrations, caplog):
    caplog.set_level("DEBUG")
    await database.insert("INSERT INTO jottings VALUES (?)", ["private"])
    assert "private" not in caplog.text


async def test_a_virtual_clock_waits_for_the_database(database, migrations):
    clock = VirtualClock()

    async def every_minute():
        while True:
            await clock.sleep(60)
            await database.one(COUNT_FAR.replace("200000", "20000"))
            await database.insert("INSERT INTO jottings VALUES (?)", [int(clock.now() - MONDAY_MORNING)])

    task = asyncio.create_task(every_minute())
    await clock.advance(180)
    task.cancel()
    assert await jottings(database) == [("60",), ("120",), ("180",)]


async def test_a_long_text_is_indexed_once_and_off_the_loop(database):
    await database.run(
        "INSERT INTO conversations (id, channel, project, title, created_at, updated_at)"
        " VALUES ('c', 'cli', 0, '', 0, 0)"
    )
    await database.run(
        "INSERT INTO messages (conversation, turn, role, text, body, in_context, outside, at)"
        " VALUES ('c', 1, 'user', ?, '{}', 0, 0, 0)",
        ["words " * 20_000 + "needle"],
    )
    meanwhile = asyncio.create_task(asyncio.sleep(0))
    await index_new_messages(database)
    assert meanwhile.done()

    async def changes_by(turns):
        await database.run("DELETE FROM message_words")
        await database.run("INSERT INTO message_words (message_words) VALUES ('rebuild')")
        [[before]] = await database.all("SELECT total_changes()")
        await asyncio.gather(*(index_new_messages(database) for _ in range(turns)))
        [[after]] = await database.all("SELECT total_changes()")
        return after - before

    assert await changes_by(5) == await changes_by(1)
    assert len(await search_messages(database, "needle")) == 1


async def test_statements_of_many_tasks_run_in_order_and_outside_any_transaction(database, migrations):
    async def taken_back():
        with suppress(ZeroDivisionError):
            async with database.transaction():
                await database.run("INSERT INTO jottings VALUES ('taken back')")
                raise ZeroDivisionError

    def quick(text):
        return database.run("INSERT INTO jottings VALUES (?)", [text], synced=False)

    synced = database.run("INSERT INTO jottings SELECT synchronous FROM pragma_synchronous")
    _, first, _, second, _, _, last = await asyncio.gather(
        quick("a"),
        jottings(database),
        taken_back(),
        jottings(database),
        quick("b"),
        synced,
        jottings(database),
    )
    assert first == second == [("a",)]
    assert last == [("a",), ("b",), ("2",)]


async def test_reads_that_fail_are_cancelled_or_never_end_keep_no_write_waiting(database, migrations):
    async def keep_reading():
        while True:
            with suppress(sqlite3.OperationalError):
                await database.one("SELECT * FROM nowhere")

    readers = [asyncio.create_task(keep_reading()) for _ in range(8)]
    async with asyncio.timeout(10):
        for reader in readers:
            await database.insert("INSERT INTO jottings VALUES ('in')")
            await asyncio.sleep(0)
            reader.cancel()
        assert len(await jottings(database)) == len(readers)
