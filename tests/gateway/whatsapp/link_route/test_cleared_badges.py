"""A reply by the link clears a chat's badge. The next reading still finds what no notification carried."""

import pytest

from gateway.simulator.kdeconnect_shade import Habits
from tests.gateway.whatsapp.link_route.test_link_route import order_to_the_only_chat, replies
from tests.support.link import linked_world

OPEN = "Are you open?"


async def read_the_screen(world):
    world.phone.remove_lock()
    await world.phone.clock.advance(70)
    await world.round()
    await world.settled()
    rows = await world.daemon.database.all(
        "SELECT text FROM chat_messages WHERE fresh AND author = 'contact' ORDER BY coalesce(place, id)"
    )
    return [row["text"] for row in rows]


@pytest.mark.parametrize(
    ("silent", "later"),
    [([OPEN] * 2, []), (["long " * 200 + "end", *(f"part {n}" for n in range(20))], ["Hi?"])],
)
async def test_messages_above_the_notified_one_are_new(home, silent, later):
    async with linked_world(home, replies, adb=True) as world, world.running():
        world.app.receive("Ana", "Last week's thanks", read=True, ago=600_000)
        for text in silent:
            world.app.receive("Ana", text, notify=False)
        world.app.receive("Ana", OPEN)
        await world.until_sends(("link", "pending"))
        for text in later:
            world.app.receive("Ana", text, notify=False)
        assert await read_the_screen(world) == [*silent, OPEN, *later]


async def test_an_order_that_is_not_posted_back_hides_nothing(home):
    habits = Habits()
    async with linked_world(home, replies, adb=True, habits=habits) as world, world.running():
        world.app.receive("Ana", OPEN)
        await world.until_sends(("link", "pending"))
        await read_the_screen(world)
        world.phone.lock()
        await world.phone.clock.advance(70)
        habits.reposts_reply = False
        world.app.receive("Ana", "On Sunday", notify=False)
        await order_to_the_only_chat(world, "Late")
        await world.after_a_while(lambda: len(world.replies) == 2)
        assert await read_the_screen(world) == [OPEN, "On Sunday"]


@pytest.mark.parametrize("kind", ["poll", "event", "location", "contact"])
@pytest.mark.slow
async def test_an_attachment_that_was_answered_as_a_text_is_not_answered_again(home, kind):
    async with linked_world(home, replies, adb=True) as world, world.running():
        world.app.receive("Ana", OPEN, kind=kind, details=["Monday", "Friday"])
        await world.until_sends(("link", "pending"))
        await read_the_screen(world)
        assert (len(world.model.requests), len(world.app.sent)) == (1, 1)
