"""Export, backup, retention and forget, over a home in which every feature has been used."""

import asyncio
import re
import sqlite3
from contextlib import closing
from datetime import UTC

import pytest

from agent.engines.scripted import call
from agent.store.database import Database
from agent.system.clock import DAY
from agent.system.home import Home
from gateway.backup.packing import contents, pack
from gateway.backup.unpacking import restore
from gateway.owner.notices import Notice
from gateway.phone.notifications import tag_of
from gateway.privacy.forgetting import forget
from gateway.privacy.retention import Retention
from gateway.settings import open_config
from gateway.whatsapp.commands.export import all_records
from gateway.whatsapp.reports.weekly import WeeklyNote
from gateway.whatsapp.store.directory import directory, one_of
from tests.support.booking import SetClock
from tests.support.lived_in import CUSTOMER, NUMBER, WORD, lived_in, owner_asks
from tests.support.office import NoticeList

# A new table must be deleted with its chat, by ON DELETE CASCADE, or be named in one of these two lists.
ERASED_BY_CODE = """
    backlog bookings chats conversations glimpses jobs listed_chats message_words routine_runs
    shop_customer_rows shop_customer_tags telegram_notices telegram_requests telegram_updates undated_chats"""
NO_CONTACT_DATA = """
    arrivals automation_servers believed_time booking_busy booking_calendars booking_setups console_sessions
    desks file_tests forgotten_notes last_touches linked_phones notes old_chat_rules phones pin_attempts
    pushed_files remembered_phones rooms routines schema_versions shop_item_ids shop_item_words
    shop_passage_words shop_previews shop_publications task_comments tasks telegram_conversations troubles
    unwatched_times weekly_notes wireless_phones"""

TRACES = re.compile(
    "|".join([WORD, *CUSTOMER.split(), NUMBER, re.escape(tag_of(f"{NUMBER}@s.whatsapp.net"))])
)


def rows_by_table(home):
    with closing(sqlite3.connect(home.database)) as database:
        tables = """SELECT name FROM pragma_table_list
                    WHERE type IN ('table', 'virtual') AND name NOT LIKE 'sqlite%'"""
        return {
            name: database.execute(f"SELECT * FROM {name}").fetchall() for (name,) in database.execute(tables)
        }


def sizes_of_tables(home):
    return {name: len(rows) for name, rows in rows_by_table(home).items()}


def tables_with(home, pattern):
    return {name for name, rows in rows_by_table(home).items() if re.search(pattern, str(rows))}


def uncovered_tables(home):
    covered, tables = set(ERASED_BY_CODE.split()), set(rows_by_table(home))
    with closing(sqlite3.connect(home.database)) as database:
        parents = "SELECT `table` FROM pragma_foreign_key_list(?) WHERE on_delete = 'CASCADE'"
        for table in [*tables] * 3:
            if any(parent in covered for (parent,) in database.execute(parents, [table])):
                covered.add(table)
    return tables - covered - set(NO_CONTACT_DATA.split())


@pytest.mark.slow
async def test_a_customers_data_is_exported_backed_up_expired_and_forgotten(home, tmp_path):
    async with lived_in(home) as world:
        daemon, whatsapp, notices = world.daemon, world.daemon.whatsapp, world.daemon.telegram.notices
        assert uncovered_tables(home) == set()
        await owner_asks(world, "Any orders?", call("desk_list", what="orders"), answer="There is one.")
        entry = one_of(await directory(daemon.database), CUSTOMER)

        exported = [each async for each in all_records(whatsapp.store, entry.id, UTC)]
        kinds = {each["kind"] for each in exported if WORD in each["text"] or each["kind"] == "booking"}
        assert kinds == {"text", "image", "order", "booking", "customer_row", "scheduled", "draft", "note"}

        # From here on, nothing reaches Telegram.
        world.telegram.down = True
        world.app.receive(CUSTOMER, f"Is a {WORD} loud?")
        world.app.receive("Bo", f"Is a {WORD[:3]} loud?")
        await world.alert()
        await world.after_a_while(lambda: "telegram_notices" in tables_with(home, "xyl loud"), step=5)
        await (await whatsapp.business.bookings.diary()).owner_add("Tasting", "2027-01-07T10:00", "Bo")
        await notices.post(Notice((f"📅 Booked: #{entry.id} Tasting, Bo",)))
        for command in whatsapp.commands():
            if command.name in ("pending", "orders", "queue", "note", "mode", "chat"):
                await notices.post(await command.run(CUSTOMER * (command.name == "chat")))
        next_week = SetClock(world.phone.clock.now() + 7 * DAY)
        stores = whatsapp.store.database, whatsapp.store.chats, whatsapp.store.rules
        await WeeklyNote(home, *stores, next_week, daemon.config, notices, None).post_if_due()

    copy = Home(tmp_path / "copy")
    await asyncio.to_thread(pack, home, tmp_path / "backup.tar.gz")
    await asyncio.to_thread(restore, tmp_path / "backup.tar.gz", copy, None)
    assert [path.name for path in contents(copy)] == [path.name for path in contents(home)]
    assert sizes_of_tables(copy) == sizes_of_tables(home)

    async with Database.open(copy.database) as database:
        for finish in (
            "UPDATE orders SET state = 'ready'",
            "UPDATE cards SET state = 'skipped', changed = 0",
            "UPDATE decisions SET reported_at = 1",
            "DELETE FROM dictated",
            "DELETE FROM believed_time",
        ):
            await database.run(finish)
        later = SetClock(world.phone.clock.now() + 100 * DAY)
        await Retention(copy, database, later, open_config(copy), NoticeList()).sweep()
    # What identifies the chat stays, and so does the owner's note.
    assert tables_with(copy, WORD) == {"chat_messages", "listed_chats", "chat_rules"}
    assert tables_with(copy, TRACES) - tables_with(copy, WORD) == {"chats", "contacts", "notified_chats"}

    async with Database.open(home.database) as database:
        await forget(home, database, entry)
    assert tables_with(home, TRACES) == set()
    files = (path for path in home.root.rglob("*") if path.is_file())
    assert [path.name for path in files if TRACES.search(path.read_text("latin-1"))] == []
    for others in (f"Is a {WORD[:3]} loud", "Tasting, Bo"):
        assert "telegram_notices" in tables_with(home, others)
    assert tables_with(home, r"\bBo\b") >= {"bookings", "shop_customer_rows"}
