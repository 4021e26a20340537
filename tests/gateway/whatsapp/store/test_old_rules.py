"""A home made by 0.1.0 opens with its modes and notes on the right chats."""

import shutil
import tarfile
from pathlib import Path

from agent.store.database import Database
from agent.system.home import Home
from gateway.settings import open_config
from gateway.simulator.clock import VirtualClock
from gateway.whatsapp.commands.changes import ChangeCommands
from gateway.whatsapp.comparing import name_of
from gateway.whatsapp.deciding.modes import Modes
from gateway.whatsapp.store.chats import MIGRATIONS
from gateway.whatsapp.store.store import WhatsAppStore

RELEASED_HOME = Path(__file__).parents[3] / "fixtures" / "homes" / "0.1.0.tar.gz"


def open_store(database, home):
    store = WhatsAppStore(database, VirtualClock())
    return store, Modes(store, VirtualClock(), open_config(home))


async def handling(store, modes):
    ids = {row["id"] for row in await store.database.all("SELECT id FROM chats")}
    chats = (await store.chats.by_id(ids)).values()
    return [(chat.title, await modes.mode_in(chat), await store.rules.note_on(chat)) for chat in chats]


async def test_the_released_home_keeps_its_note(tmp_path, home):
    with tarfile.open(RELEASED_HOME) as archive:
        archive.extractall(tmp_path / "old", filter="data")
    async with Database.open(Home(tmp_path / "old" / "deskhand-home").database) as database:
        store, modes = open_store(database, home)
        await modes.migrate()
        assert [(title, note) for title, _, note in await handling(store, modes) if note] == [
            ("Sam Okafor", "be formal")
        ]


async def test_rules_go_to_the_chat_with_their_title_and_namesakes_share_only_the_stricter_mode(
    tmp_path, home, database
):
    released = tmp_path / "released"
    released.mkdir()
    for script in MIGRATIONS.glob("00[1-3]_*.sql"):
        shutil.copy(script, released)
    await database.migrate("whatsapp", released)
    titles = ["Sofía 🌷", "Sofía 🎂", "Ana", "ANA", "Bo", "Bo", "Cy", "Cy", "Dee 🌷", "Dee 🎂"]
    await database.run_many(
        "INSERT INTO chats (phone, title, jid, kind, read_only) VALUES ('main', ?, ?, 'direct', 0)",
        [(title, f"1555000{number}@s.whatsapp.net") for number, title in enumerate(titles)],
    )
    await database.run(
        "INSERT INTO listed_chats VALUES ('main', 'Doctor', 'your results', '9:00', 1, 0, 1, 1)"
    )
    rules = [
        ("Sofía 🌷", "auto", "gluten free"),
        ("Ana", "never", ""),
        ("Bo", "watch", "owes 20"),
        ("Cy", "auto", ""),
        ("Dee ..", "never", ""),
        ("Doctor", "never", ""),
        ("Not met yet", "never", ""),
    ]
    await database.run_many(
        "INSERT INTO chat_rules VALUES (?, ?, ?, ?)", [(name_of(each[0]), *each) for each in rules]
    )

    store, modes = open_store(database, home)
    for _ in range(2):
        await modes.migrate()

    assert await handling(store, modes) == [
        ("Sofía 🌷", "auto", "gluten free"),
        ("Sofía 🎂", "draft", ""),
        ("Ana", "never", ""),
        ("ANA", "draft", ""),
        *[("Bo", "watch", "")] * 2,
        *[("Cy", "draft", "")] * 2,
        ("Dee 🌷", "never", ""),
        ("Dee 🎂", "never", ""),
        ("Doctor", "never", ""),
    ]
    assert await modes.mode_of("main", "Not met yet") == "never"
    assert await modes.mode_of("second", "Ana") == "draft"
    changes = ChangeCommands(store, modes, open_config(home), home, lambda phone: None)
    assert "/note #6: owes 20" in repr(await changes.note(""))
    await changes.note("#6: owes 20")
    assert (await handling(store, modes))[4:6] == [("Bo", "watch", ""), ("Bo", "watch", "owes 20")]
