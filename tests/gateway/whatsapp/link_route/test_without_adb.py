"""An owner whose phone has only the link."""

import pytest

from agent.engines.scripted import call
from gateway.whatsapp.deciding.policy import OWNER_ACTIVE_SECONDS
from gateway.whatsapp.model import OrderedBy
from gateway.whatsapp.store.outbox import LIFETIME_SECONDS
from tests.gateway.whatsapp.link_route.test_link_route import (
    DRAFT,
    WARNING,
    order_to_the_only_chat,
    replies,
)
from tests.gateway.whatsapp.link_route.test_relaying import hears
from tests.support.api import until
from tests.support.link import linked_world

PENDING = ("link", "pending")


async def waiting(world):
    return [each.title for each in await world.daemon.whatsapp.waiting.all()]


async def owner_opens(world, title):
    world.kde.shade.dismiss(title)

    async def is_noticed():
        return await world.daemon.database.one("SELECT 1 FROM notified_chats WHERE was_withdrawn")

    await until(is_noticed)


@pytest.mark.parametrize("message", [{"kind": "photo"}, {"text": "long " * 300}])
async def test_the_owner_answers_what_was_only_relayed_and_the_chat_then_goes_on(home, message):
    async with linked_world(home, replies) as world, world.running():
        owner = world.telegram.owner
        world.app.receive("Ana", **message)
        relayed = await owner.wait_for("🔔 Ana")
        await world.phone.clock.advance(5)
        owner.write("Lovely", reply_to=relayed)
        await owner.press(await owner.wait_for("Your answer"), "Send")
        await world.until_sends(PENDING)
        assert (await waiting(world), world.model.requests) == ([], [])
        world.app.receive("Ana", "Are you open?")
        await world.until_sends(PENDING, PENDING)
        await world.settled()
        assert [text.splitlines()[0] for text in world.app.chat("Ana").sent] == ["Lovely", "We are open"]
        assert "".join(world.told).count("🔔 Ana") == 1


async def test_an_answer_to_a_photo_never_reaches_a_namesake(home):
    async with linked_world(home, replies, settings=DRAFT) as world, world.running():
        first, second = (world.app.add_chat("Ana", jid=f"3460000000{n}@s.whatsapp.net") for n in (1, 2))
        world.app.receive(first, "Are you open?")
        await world.telegram.owner.wait_for("❓ Ana")
        await world.phone.clock.advance(5)
        world.app.receive(second, kind="photo")
        await hears(world, "Photo")
        whatsapp = world.daemon.whatsapp
        _, entry = await whatsapp.waiting.all()
        await whatsapp.cards.press((await whatsapp.answering.answer(entry.id, "Lovely")).id, "send")
        await world.until_sends(PENDING)
        assert (first.sent, second.sent) == ([], ["Lovely"])


async def test_an_answer_that_a_photo_overtook_is_offered_again(home):
    async with linked_world(home, replies, settings=DRAFT) as world, world.running():
        owner = world.telegram.owner
        world.app.receive("Ana", "Are you open?")
        card = await owner.wait_for("❓ Ana")
        await world.phone.clock.advance(5)
        world.app.receive("Ana", kind="photo")
        await hears(world, "Photo")
        await owner.press(card, "Send")
        await world.until_sends((None, "superseded"))
        await world.settled()
        await owner.press(owner.received[-1], "Send")
        await world.until_sends((None, "superseded"), PENDING)


async def test_an_automatic_answer_that_a_photo_overtook_is_reported_with_that_reason(home):
    async with linked_world(home, replies) as world, world.running():
        world.kde.shade.list_all, list_all = lambda: None, world.kde.shade.list_all
        world.app.receive("Ana", "Are you open?")
        await world.until_sends((None, "queued"))
        world.app.receive("Ana", kind="photo")
        world.kde.shade.list_all = list_all
        await hears(world, "Photo")
        await world.phone.clock.advance(30)
        await hears(world, "Not sent (a newer message came first)")


async def test_a_group_is_not_promised_for_later(home):
    async with linked_world(home, replies) as world, world.running():
        owner = world.telegram.owner
        world.app.receive("Club", "Who plays?", sender="Lu")
        owner.write("Me", reply_to=await owner.wait_for("Who plays?"))
        await owner.wait_for("The link cannot answer in that chat")


@pytest.mark.parametrize(
    ("was_answered", "seconds", "is_held"),
    [(True, OWNER_ACTIVE_SECONDS, False), (True, 60, True), (False, OWNER_ACTIVE_SECONDS, True)],
)
async def test_opening_an_answered_chat_holds_its_replies_only_for_a_while(
    home, was_answered, seconds, is_held
):
    script = replies if was_answered else [call("tell_owner", summary="A question"), replies(None)]
    async with linked_world(home, script) as world, world.running():
        world.app.receive("Ana", "Are you open?")
        await hears(world, "Are you open?")
        await world.until_sends(*[PENDING] * was_answered)
        await world.phone.clock.advance(5)
        await owner_opens(world, "Ana")
        await world.phone.clock.jump(seconds)
        world.app.receive("Ana", "And tomorrow, at what time?")
        if is_held:
            await hears(world, WARNING)
        await world.until_sends(*[PENDING] * was_answered, (None, "queued") if is_held else PENDING)


async def test_a_handle_outlives_a_connection_that_was_only_replaced(home):
    """The phone announces itself when its screen lights. With an empty shade, it then seems not to answer."""
    async with linked_world(home, replies) as world, world.running():
        world.app.receive("Ana", "Are you open?")
        await world.until_sends(PENDING)
        await world.phone.clock.advance(5)
        await owner_opens(world, "Ana")
        await world.phone.clock.jump(OWNER_ACTIVE_SECONDS)
        world.phone.other_notifications.clear()
        [device], before = world.daemon.whatsapp.link._links._devices.values(), world.kde._computer
        device.note_announcement(device.addresses[0])
        await world.after_a_while(lambda: world.kde._computer not in (None, before))
        await order_to_the_only_chat(world, "Late")
        await world.until_sends(PENDING, PENDING)


@pytest.mark.parametrize("adb", [False, True])
async def test_an_approved_answer_with_no_route_waits_and_is_offered_again(home, adb):
    async with linked_world(home, replies, adb=adb, settings=DRAFT) as world, world.running():
        owner = world.telegram.owner
        world.app.receive("Ana", "Are you open?")
        card = await owner.wait_for("❓ Ana")
        world.kde.set_reachable(False)
        await owner.press(card, "Send")
        await world.until_sends((None, "queued"))
        owner.write("/pending")
        assert "Queued" in (await owner.wait_for("⏳ Ana")).text
        await world.phone.clock.jump(LIFETIME_SECONDS)
        await hears(world, "it expired")
        await world.settled()
        assert await waiting(world) == ["Ana"]
        again = [each for each in owner.received if "❓ Ana" in each.text][-1]
        world.kde.set_reachable(True)
        await world.connected()
        await owner.press(again, "Send")
        await world.until_sends((None, "expired"), PENDING)
        assert world.app.sent == [("Ana", "We are open")]


async def test_an_order_by_name_goes_to_the_very_chat_that_the_owner_confirmed(home):
    def send(name):
        return call("whatsapp_send", to=name, text="I'm late")

    script = [replies(None), send("Ana"), "Done", send("Bo"), "No luck"]
    settings = {"super_agent.permission_mode": "total", "super_agent.judge.continue_unfinished": False}
    async with linked_world(home, script, settings=settings) as world, world.running():
        owner = world.telegram.owner
        world.app.receive("Ana", "Are you open?")
        await world.until_sends(PENDING)
        owner.write("Tell Ana I'm late")
        await owner.press(await owner.wait_for("“Ana” (#1), who last wrote “Are you open?”"), "Yes")
        await world.until_sends(PENDING, PENDING)
        await hears(world, "Done")
        owner.write("Tell Bo I'm late")
        await hears(world, "No luck")
        assert "must send this on the phone" in str(world.model.requests[-1].messages[-1])
        assert world.app.sent[1:] == [("Ana", "I'm late")] and len(await world.sends()) == 2


async def test_a_message_for_later_is_held_if_the_owner_has_opened_the_chat_since(home):
    async with linked_world(home, replies) as world, world.running():
        world.app.receive("Ana", "Are you open?")
        await world.until_sends(PENDING)
        await world.phone.clock.advance(5)
        await owner_opens(world, "Ana")
        await world.phone.clock.jump(OWNER_ACTIVE_SECONDS)
        store = world.daemon.whatsapp.store
        [chat], newest = await store.chats.all(), await store.history.newest_id()
        await store.outbox.queue(
            chat, "See you", key="later:1", ordered_by=OrderedBy.OWNER, after_message=newest
        )
        world.daemon.whatsapp.wake("main")
        await hears(world, WARNING)
        assert len(world.replies) == 1
