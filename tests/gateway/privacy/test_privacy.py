import asyncio
import csv
import json

import pytest
from click.testing import CliRunner

from agent.engines.scripted import call
from agent.system.errors import DeskhandError
from gateway.cli.main import deskhand
from gateway.owner.notices import Notice, Topic
from gateway.privacy.retention import Retention
from gateway.simulator.clock import VirtualClock
from gateway.whatsapp.model import Author
from gateway.whatsapp.reports.digest import CHAT_TOPIC
from tests.support.errands import running_errands

DAY = 86_400


@pytest.fixture
async def errands(home):
    async with running_errands(home) as running:
        yield running


async def whatsapp(*words, **options):
    result = await asyncio.to_thread(
        CliRunner().invoke, deskhand, ["whatsapp", *map(str, words)], catch_exceptions=False, **options
    )
    return result.output


def on_disk(home):
    return b"".join(path.read_bytes() for path in home.root.rglob("*") if path.is_file())


async def texts_kept(errands):
    return {row[0] for row in await errands.daemon.database.all("SELECT text FROM chat_messages")}


async def test_old_messages_go_but_not_what_recognition_cards_and_reports_rest_on(errands, home):
    store = errands.daemon.whatsapp.store
    for number in range(6):
        errands.app.receive("Ana", f"ana-{number}", notify=False)
    await errands.round()
    await errands.calls(call("whatsapp_read", chat="Ana"))
    errands.on_thread = call("ask_owner", reason="A price")
    for number in range(5):
        errands.app.receive("Ben", f"ben-{number}")
    await errands.round()
    errands.on_thread = call("leave")
    await errands.daemon.telegram.notices.flushed()
    for table, column in (
        ("chat_messages", "seen_at"),
        ("cards", "raised_at"),
        ("decisions", "decided_at"),
        ("messages", "at"),
    ):
        await store.database.run(f"UPDATE {table} SET {column} = {column} - ?", [91 * DAY])
    everything = await texts_kept(errands)

    errands.daemon.config.update({"whatsapp.keep_days": 0})
    await errands.daemon.retention.sweep()
    assert await texts_kept(errands) == everything
    errands.daemon.config.update({"whatsapp.keep_days": 90})
    for pending, settled in (
        ("UPDATE decisions SET reported_at = NULL", "UPDATE decisions SET reported_at = 1"),
        ("UPDATE chats SET decided_through = 0", "UPDATE chats SET decided_through = 11"),
    ):
        async with store.database.transaction():
            await store.database.run(pending)
        await errands.daemon.retention.sweep()
        assert await texts_kept(errands) == everything
        await store.database.run(settled)
    await errands.daemon.retention.sweep()

    assert everything - await texts_kept(errands) == {"ana-0", "ana-1", "ana-2"}
    assert b"ana-1" not in on_disk(home)
    await errands.hears("Ana", "back again", notify=False)
    (ana,) = await store.chats.chats_titled("main", "Ana")
    assert [each.text for each in await store.chats.recent(ana.id, 9)] == [
        "ana-3",
        "ana-4",
        "ana-5",
        "back again",
    ]


async def test_a_clock_far_ahead_deletes_nothing_until_it_has_stayed_there_a_week(errands, home):
    for number in range(5):
        errands.app.receive("Ana", f"ana-{number}")
    await errands.round()
    await errands.daemon.telegram.notices.flushed()
    store, everything = errands.daemon.whatsapp.store, await texts_kept(errands)

    async def kept_after_a_start(days_ahead):
        clock = VirtualClock(errands.daemon.clock.now() + days_ahead * DAY)
        await Retention(
            home, store.database, clock, errands.daemon.config, errands.daemon.telegram.notices
        ).sweep()
        return await texts_kept(errands)

    for days_ahead in (0, 365, 366, 371, 0, 400, 406):
        assert await kept_after_a_start(days_ahead) == everything, days_ahead
    assert everything - await kept_after_a_start(408) == {"ana-0", "ana-1"}


async def test_forget_leaves_no_word_of_the_chat_on_disk_and_loses_nobody_elses(errands, home):
    errands.telegram.down = True
    errands.app.receive("Ana", "xylophone lessons")
    errands.app.receive("Anabel", "marimba lessons")
    await errands.round()
    (ana,) = await errands.daemon.whatsapp.store.chats.chats_titled("main", "Ana")
    errands.on_thread = call("ask_owner", reason="About the xylophone", proposed_answer="A xylophone it is")
    await errands.hears("Ana", "my xylophone code is 482913")
    await errands.calls(call("whatsapp_read", chat="Ana"), "She wants xylophone lessons?", conversation="one")
    await errands.calls("As I said, a xylophone?", conversation="one")
    await errands.calls(call("search_sessions", query="lessons"), conversation="two")
    await errands.calls(call("whatsapp_read", chat="Anabel"), conversation="three")
    await errands.calls(
        call("load_skill", name="routines"),
        call("add_routine", name="news", schedule="every:24h", prompt="Who wrote?", kind="super_agent"),
    )
    routines = errands.daemon.routines
    errands.plan(call("whatsapp_read", chat="Ana"), "Ana asks about a xylophone?")
    run = await routines.scheduler.run_now(await routines.store.named("news"))
    await routines.scheduler.wait_for(run.id, 60)
    assert "xylophone" in (await routines.store.run_numbered(run.id)).result
    errands.phone.link = "offline"
    await errands.call("whatsapp_send", to="Ana", text="bring the xylophone")
    await whatsapp("note", "Ana", "plays the xylophone")
    home.media.mkdir(exist_ok=True)
    (photo := home.media / "photo.txt").write_text("a picture of a xylophone")
    await errands.daemon.telegram.notices.post(
        Notice(("A photo",), topic=Topic(CHAT_TOPIC, str(ana.id)), file=photo)
    )
    (home.media / "blocked-0000abcd.jpg").write_text("a dialog over a xylophone")
    assert b"xylophone" in on_disk(home)

    assert "Aborted" in await whatsapp("forget", "Ana", input="n\n")
    assert "Forgot “Ana”" in await whatsapp("forget", "Ana", "--yes")

    assert b"xylophon" not in on_disk(home) and b"482913" not in on_disk(home)
    assert await errands.daemon.conversations.find("three")
    errands.telegram.down, errands.phone.link = False, "device"
    await errands.clock.advance(60)
    await errands.chat.wait_for("marimba", seconds=60)
    await errands.round()
    await errands.daemon.telegram.notices.flushed()
    assert "xylophone" not in "".join(shown.text for shown in errands.chat.received)
    assert errands.app.sent == []


async def test_history_and_exports_keep_contacts_words_as_text(errands, tmp_path):
    await errands.hears("+34 600 111 222", '=HYPERLINK("http://x.example","é, 🥖")\nsecond line')
    await errands.hears("Ben Okoro", "hello")
    await errands.daemon.whatsapp.store.chats.add_message(2, Author.CONTACT, "\x1b[2J", fresh=False)

    assert "Ben Okoro" in await whatsapp("history")
    shown = await whatsapp("history", "ben")
    assert "contact: hello" in shown and "\x1b" not in shown
    (record,) = map(json.loads, (await whatsapp("export", "+34600111222")).splitlines())
    assert record["text"].startswith("=HYPERLINK") and record["at"].startswith("2027-01-04T10:0")

    path = tmp_path / "all.csv"
    await whatsapp("export", "-o", path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        first, *_ = csv.DictReader(file)
    assert (first["chat"], first["text"]) == ("'+34 600 111 222", f"'{record['text']}")
    assert path.stat().st_mode & 0o077 == 0
    for words, problem in (
        (("export", "-o", path), "exists"),
        (("history", "Zed"), "No chat"),
        (("forget", "-y", "Ben"), "whole name"),
    ):
        with pytest.raises(DeskhandError, match=problem):
            await whatsapp(*words)


async def test_a_jobs_checkpoint_is_forgotten_once_it_ends_and_old_jobs_expire(errands, home):
    database = errands.daemon.database
    await errands.hears("José", "hola")
    for state in ({"journal": ["whatsapp_read\nJosé: xylophone"]}, {"journal": ["read_file"]}):
        await database.run(
            """INSERT INTO jobs (kind, project, sender, recipient, message, conversation, mandate, background,
                                 state, outside, started_at)
               VALUES ('plan', 0, '', '', '', '', '{}', 1, ?, 0, 1)""",
            [json.dumps(state)],
        )
    with pytest.raises(DeskhandError, match="still working"):
        await whatsapp("forget", "José", "--yes")
    assert await texts_kept(errands) == {"hola"}

    await database.run("UPDATE jobs SET status = 'done', ended_at = 2")
    await whatsapp("forget", "José", "--yes")
    assert b"xylophone" not in on_disk(home)
    await database.run("UPDATE jobs SET outside = 1 WHERE id = 1")
    await errands.daemon.retention.sweep()
    assert [row["id"] for row in await database.all("SELECT id FROM jobs")] == [2]
