"""/routines, /tasks and /memory, through the daemon and the Telegram stand-in."""

import pytest

from agent.routines.records import RoutineDraft
from gateway.simulator.telegram.server import TelegramStandIn
from tests.support.api import open_api, until


@pytest.fixture
async def desk(home):
    async with open_api(home) as api, TelegramStandIn.serve(api.clock) as telegram:
        api.daemon.config.update({"telegram": telegram.settings()})
        yield api.daemon, telegram.owner
        assert api.engine.requests == []


async def press(chat, listing, label, expected):
    await chat.press(listing, label)
    await until(lambda: expected in listing.text)


async def test_tasks_are_paged_and_the_last_page_goes_with_its_last_task(desk):
    daemon, chat = desk
    for number in range(1, 10):
        await daemon.board.add(0, f"*Task* {number}")
    chat.write("/tasks")
    listing = await chat.wait_for("Open tasks (1/2)\n1. *Task* 1")
    await press(chat, listing, "▶", "9. *Task* 9")
    assert listing.buttons == ["Done 9", "◀"]
    await press(chat, listing, "Done 9", "Done: *Task* 9")
    assert listing.text.startswith("Open tasks\n1.") and (await daemon.board.get(9)).state == "done"


async def test_a_routine_is_paused_and_resumed(desk):
    daemon, chat = desk
    store = daemon.routines.store
    await store.add(
        store.checked(RoutineDraft("Bins", "telegram", "every:2h", "Out", 0, None, None, None, False))
    )
    chat.write("/routines")
    listing = await chat.wait_for("1. Bins (next: ")
    await press(chat, listing, "Pause 1", "Bins (paused, repeats)")
    assert not (await store.named("Bins")).enabled
    await press(chat, listing, "Resume 1", "Resumed: Bins")
    assert (await store.named("Bins")).next_at


async def test_a_button_forgets_only_the_note_that_stood_beside_it(desk, home):
    _, chat = desk
    home.memory.write_text("- Likes tea\n- Has a cat\n- Lives in Porto\n")
    chat.write("/memory")
    listing = await chat.wait_for("2. Has a cat")
    home.memory.write_text("- Has a cat\n- Lives in Porto\n")
    await press(chat, listing, "Forget 1", "That item has changed")
    await press(chat, listing, "Forget 1", "Forgotten: Has a cat")
    assert home.memory.read_text() == "- Lives in Porto\n"
