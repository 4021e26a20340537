"""What the owner is told of a carried phone, when the link cannot answer."""

import json
from contextlib import suppress

from gateway.whatsapp.store.directory import directory, exactly
from gateway.whatsapp.store.erasing import delete_chat
from tests.gateway.whatsapp.link_route.test_link_route import card_after_withdrawal, doctor, replies
from tests.support.link import linked_world


async def hears(world, words, count=1):
    with suppress(TimeoutError):
        await world.after_a_while(lambda: "".join(world.told).count(words) >= count)
    assert "".join(world.told).count(words) >= count, (world.told, await world.sends())


async def never(world, name):
    world.telegram.owner.write(f"/mode {name} never")
    return (await world.telegram.owner.wait_for(f"{name}: never")).text


async def test_never_chats_follow_a_rename_and_hide_nobody_else(home):
    async with linked_world(home, replies) as world, world.running():
        world.app.receive("Family", "Lunch?", sender="Lu")
        await hears(world, "Lunch?")
        assert "not seen" not in await never(world, "Family")
        await never(world, "Mum")
        world.app.receive(world.app.rename("Family", "Cousins"), "secret", sender="Lu")
        world.app.receive("Mum", kind="missed_call")
        world.app.receive("Ana", kind="photo")
        await hears(world, "Photo")
        async with world.daemon.database.transaction():
            [mum] = exactly(await directory(world.daemon.database), "Mum")
            await delete_chat(world.daemon.database, mum)
        world.app.receive(world.app.rename("Mum", "Mother"), "secret")
        world.app.receive("Club", "Who plays?", sender="Lu")
        await hears(world, "Who plays?")
        assert not any(word in "".join(world.told) for word in ("secret", "Cousins", "Mother", "not showing"))
        assert [each.title for each in await world.daemon.whatsapp.waiting.all()] == ["Ana"]


async def test_each_photo_is_relayed_once_across_a_restart(home):
    async with linked_world(home, replies) as world:
        async with world.running():
            for count in (1, 2):
                world.app.receive("Ana", kind="photo")
                await hears(world, "Photo", count)
        await world.phone.clock.advance(3600)
        async with world.running():
            world.app.receive("Club", "Who plays?", sender="Lu")
            await hears(world, "Who plays?")
        assert "".join(world.told).count("Photo") == 2


async def test_a_locked_phone_is_said_to_answer_only_while_its_link_does(home):
    async with linked_world(home, replies, adb=True) as world, world.running():
        world.app.receive("Ana", kind="photo")
        await hears(world, "The phone is locked. I still answer through the link")
        world.kde.set_reachable(False)

        async def status_says_it_cannot():
            return "cannot reply" in str((await world.daemon.whatsapp.health())["troubles"])

        await world.after_a_while(status_says_it_cannot)


async def test_the_waiting_list_does_not_call_a_held_reply_queued(home):
    async with linked_world(home, replies, settings={"whatsapp.mode": "draft"}) as world, world.running():
        await card_after_withdrawal(world)
        world.telegram.owner.write("/pending")
        page = await world.telegram.owner.wait_for("❓ Ana ·")
        assert "Not sent" in page.text and "Queued" not in page.text


async def test_doctor_tries_the_link_itself_when_no_daemon_runs(home):
    async with linked_world(home, replies) as world:
        world.app.receive("Ana", "Are you open?")
        assert (await doctor())["link"] == "ok"
        async with world.running():
            await world.until_sends(("link", "pending"))
        world.kde.unpair()
        assert (await doctor())["link"] == "fail"


async def test_neither_a_pause_nor_a_reaction_leaves_a_text_unanswered(home):
    async with linked_world(home, replies) as world, world.running():
        owner = world.telegram.owner
        owner.write("/pause")
        await owner.wait_for("Paused")
        world.app.receive("Ana", "Are you open?")
        await hears(world, "Are you open?")
        owner.write("/resume")
        await world.until_sends(("link", "pending"))
        world.app.react("Ana", "👍")
        world.app.receive("Ana", "And tomorrow, at what time?")
        await world.until_sends(("link", "pending"), ("link", "pending"))


async def test_the_owner_is_told_if_the_app_blocks_the_contents(home):
    async with linked_world(home, replies) as world, world.running():
        body = {"id": "0|com.whatsapp|1|dGFn\n|10290", "appName": "WhatsApp", "time": "1799056800000"}
        world.kde.write(
            json.dumps({"id": 1, "type": "kdeconnect.notification", "body": body}).encode() + b"\n"
        )
        await hears(world, "do not block WhatsApp's contents")
