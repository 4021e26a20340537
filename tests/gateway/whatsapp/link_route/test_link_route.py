"""The link through the real daemon, against the virtual phone's KDE Connect."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from click.testing import CliRunner

from agent.engines.scripted import call
from gateway.cli.main import deskhand
from gateway.doctor.link import try_reply
from gateway.phone.notifications import tag_of
from gateway.simulator.kdeconnect_shade import Habits
from gateway.whatsapp.intake.entries import NotifiedChat, NotifiedEntry
from gateway.whatsapp.link_route.service import GRACE_SECONDS
from gateway.whatsapp.model import OrderedBy
from gateway.whatsapp.store.outbox import REPOST_SECONDS
from tests.support.api import until
from tests.support.link import linked_world

DRAFT = {"whatsapp.mode": "draft"}
WARNING = "you may have answered on the phone"


def replies(request):
    return call("reply", text="We are open")


async def doctor(*arguments):
    done = await asyncio.to_thread(CliRunner().invoke, deskhand, ["doctor", "--json", *arguments])
    return {each["check"]: each["status"] for each in json.loads(done.stdout)["checks"]}


async def order_to_the_only_chat(world, text):
    store = world.daemon.whatsapp.store
    [chat] = await store.chats.all()
    await store.outbox.queue(chat, text, key="order", ordered_by=OrderedBy.OWNER, after_message=None)
    world.daemon.whatsapp.wake("main")


async def card_after_withdrawal(world):
    """The owner taps Send on a card whose notification has gone."""
    owner = world.telegram.owner
    world.app.receive("Ana", "Are you open?")
    card = await owner.wait_for("❓ Ana")
    world.kde.shade.dismiss("Ana")
    await owner.press(card, "Send")
    await world.after_a_while(lambda: WARNING in "".join(world.told))
    assert world.replies == []
    assert len(await world.daemon.whatsapp.waiting.all()) == 1
    return await owner.wait_for(WARNING)


@pytest.mark.parametrize("habits", [Habits(), Habits(labels_reply=True, owner_as_title=True)])
async def test_a_phone_with_only_a_link_answers_while_locked_and_is_healthy(home, habits):
    async with linked_world(home, replies, habits=habits) as world, world.running():
        world.app.receive("Ana", "Are you open?")
        await world.until_sends(("link", "pending"))
        world.app.receive("Ana", "And tomorrow, at what time?")
        await world.until_sends(("link", "pending"), ("link", "pending"))
        await world.phone.clock.advance(120)
        await world.settled()
        assert [title for title, _ in world.app.sent] == ["Ana", "Ana"]
        assert len(world.model.requests) == 2
        assert [chat.title for chat in await world.daemon.whatsapp.store.chats.all()] == ["Ana"]
        assert "Pending in WhatsApp" in "".join(world.told)
        assert not any(word in "".join(world.told) for word in ("✅", "📵", "Unconfirmed"))
        assert (await world.daemon.whatsapp.health())["ok"]
        assert world.phone.calls.count == 0


@asynccontextmanager
async def round_after_unconfirmed_reply(home, title, namesake=None):
    async with linked_world(home, replies, adb=True, habits=Habits(reposts_reply=False)) as world:
        async with world.running():
            if namesake:
                world.app.owner_writes(world.app.add_chat(namesake), "See you")
            world.app.receive(title, "Are you open?")
            await until(lambda: world.app.sent)
        # The daemon stopped while it waited for the reply to come back.
        await world.phone.clock.advance(REPOST_SECONDS)
        async with world.running():
            await world.until_sends(("link", "unknown"))
            world.phone.remove_lock()
            await world.phone.clock.advance(70)
            await world.round()
            yield world


async def test_a_free_screen_sends_and_a_later_round_settles_what_the_link_could_not_prove(home):
    async with round_after_unconfirmed_reply(home, "Ana") as world:
        world.app.receive("Bo", "Are you open?")
        # In larger steps, the phone can seem too slow to say that its screen is free.
        await world.after_a_while(lambda: len(world.app.sent) == 2, step=0.02)
        await world.until_sends(("link", "sent"), ("screen", "sent"))
        authors = await world.daemon.database.all("SELECT author FROM chat_messages ORDER BY chat_id, id")
    assert [row[0] for row in authors] == ["contact", "deskhand"] * 2
    assert len(world.replies) == 1


async def test_an_unconfirmed_reply_shows_which_namesake_was_answered(home):
    async with round_after_unconfirmed_reply(home, "Cy 🌷", namesake="Cy 🎂") as world:
        await world.until_sends(("link", "sent"))
        assert await world.daemon.whatsapp.modes.waiting.all() == []


async def test_after_a_withdrawal_a_reply_goes_only_when_the_owner_taps_again(home):
    async with linked_world(home, replies, settings=DRAFT) as world, world.running():
        await world.telegram.owner.press(await card_after_withdrawal(world), "Send")
        await world.until_sends(("link", "pending"))
        assert world.app.sent == [("Ana", "We are open")]


async def test_skipping_the_warning_drops_the_held_reply(home):
    async with linked_world(home, replies, settings=DRAFT) as world, world.running():
        await world.telegram.owner.press(await card_after_withdrawal(world), "Skip")
        await world.until_sends((None, "superseded"))


@pytest.mark.parametrize("has_answered", [False, True])
async def test_reading_the_screen_settles_a_held_reply_and_closes_its_card(home, has_answered):
    async with linked_world(home, replies, adb=True, settings=DRAFT) as world, world.running():
        await card_after_withdrawal(world)
        if has_answered:
            world.app.owner_writes("Ana", "Yes, come")
        world.phone.remove_lock()
        await world.phone.clock.advance(70)
        await world.round()
        assert await world.sends() == [(None, "superseded") if has_answered else ("screen", "sent")]
        assert await world.daemon.whatsapp.waiting.all() == []


async def test_a_withdrawal_that_was_missed_holds_the_next_automatic_reply(home):
    async with linked_world(home, replies) as world, world.running():
        world.app.receive("Ana", "Are you open?")
        await world.until_sends(("link", "pending"))
        world.kde.drop_link()
        world.app.owner_writes("Ana", "I will call you")
        world.app.receive("Ana", "At what time?")
        await world.after_a_while(lambda: WARNING in "".join(world.told))
        assert len(world.replies) == 1


async def test_the_warning_about_an_overtaken_reply_can_no_longer_send_it(home):
    async with linked_world(home, replies) as world, world.running():
        world.app.receive("Ana", "Are you open?")
        await world.until_sends(("link", "pending"))
        world.kde.drop_link()
        world.kde.shade.dismiss("Ana")
        world.app.receive("Ana", "At what time?")
        await world.after_a_while(lambda: WARNING in "".join(world.told))
        [first] = await world.daemon.whatsapp.store.cards.pending()
        world.app.receive("Ana", "hello")
        await world.after_a_while(lambda: len(world.model.requests) == 3)
        assert (await world.daemon.whatsapp.store.cards.get(first.id)).state == "replaced"


async def test_a_deletion_that_only_the_link_has_seen_stops_the_reply(home):
    async with linked_world(home, replies, adb=True, settings=DRAFT) as world, world.running():
        listener, post = (
            world.daemon.whatsapp._work["main"].listener,
            world.app.receive("Ana", "Are you open?"),
        )
        card = await world.telegram.owner.wait_for("❓ Ana")
        # As if adb had brought the message first, and then lost the phone.
        [key] = listener.messages._last_change
        listener.messages._last_change[key] = "adb", world.phone.clock.steady()
        world.phone.link, chats = "offline", world.daemon.whatsapp.link._phones["main"].sender.live
        world.app.edit("Ana", post, "")
        await until(lambda: not any(live.is_stored for live in chats.values()))
        await world.telegram.owner.press(card, "Send")
        await world.settled()
        assert world.replies == []


async def test_a_dump_from_before_the_links_post_is_no_withdrawal(home):
    async with linked_world(home, replies, adb=True, settings=DRAFT) as world, world.running():
        whatsapp, settings = world.daemon.whatsapp, world.daemon.config().phones["main"]
        old = await (await whatsapp.phones.device("main", settings)).notifications(settings.package)
        world.phone.link = "offline"
        world.app.receive("Ana", "Are you open?")
        card = await world.telegram.owner.wait_for("❓ Ana")
        await whatsapp._work["main"].listener.hear_in_round(old)
        await world.telegram.owner.press(card, "Send")
        await world.until_sends(("link", "pending"))


async def test_a_reply_waits_out_a_dropped_link_and_an_order_uses_the_handle(home):
    async with linked_world(home, replies, settings=DRAFT) as world, world.running():
        world.app.receive("Ana", "Are you open?")
        card = await world.telegram.owner.wait_for("❓ Ana")
        world.kde.set_reachable(False)
        await world.telegram.owner.press(card, "Send")
        await world.until_sends((None, "queued"))
        world.kde.set_reachable(True)
        await world.connected()
        await world.until_sends(("link", "pending"))
        await order_to_the_only_chat(world, "Late")
        await world.until_sends(("link", "pending"), ("link", "pending"))
        assert world.app.sent == [("Ana", "We are open"), ("Ana", "Late")]
        assert WARNING not in "".join(world.told)


@pytest.mark.parametrize("adb", [False, True])
async def test_an_order_to_a_name_never_goes_by_the_link(home, adb):
    async with linked_world(home, replies, adb=adb) as world, world.running():
        world.app.receive("Ana", "Are you open?")
        await world.until_sends(("link", "pending"))
        await world.daemon.whatsapp.store.outbox.queue_for_recipient("main", "Ana", "Which?", key="name")
        await order_to_the_only_chat(world, "Late")
        by_name = (None, "queued" if adb else "failed")
        await world.until_sends(("link", "pending"), by_name, ("link", "pending"))
        assert world.app.sent[1:] == [("Ana", "Late")]
        if not adb:
            await world.telegram.owner.wait_for("give its number")


async def test_what_is_not_whole_or_not_direct_is_relayed_and_never_answered(home):
    async with linked_world(home, replies) as world, world.running():
        world.app.receive("Ana", kind="photo")
        world.app.receive("Bo", "long " * 300)
        world.app.receive("Cy", "Your code is 123456")
        world.app.receive("Club", "Are you open?", sender="Lu")
        await world.after_a_while(
            lambda: all(name in "".join(world.told) for name in ("Ana", "Bo", "Cy", "Club"))
        )
        assert (world.model.requests, world.replies) == ([], [])
        assert {each.title for each in await world.daemon.whatsapp.waiting.all()} == {"Ana", "Bo", "Cy"}
        world.app.receive(world.app.rename("Ana", "Anna"), "See it?")
        await world.after_a_while(lambda: "See it?" in "".join(world.told))
        assert {each.title for each in await world.daemon.whatsapp.waiting.all()} == {"Anna", "Bo", "Cy"}


async def test_an_old_apps_notifications_are_only_relayed(home):
    async with linked_world(home, replies, habits=Habits(old_app=True)) as world, world.running():
        for text in ("Are you open?", "Hello?"):
            world.app.receive("Ana", text)
            await world.after_a_while(lambda text=text: text in "".join(world.told))
        told = "".join(world.told)
        assert (told.count("Are you open?"), told.count("1.35.8")) == (1, 1)
        assert (world.model.requests, world.replies) == ([], [])


async def test_unconfirmed_replies_stop_the_link_until_the_doctors_test_passes(home):
    habits = Habits(loses_replies=True)
    async with linked_world(home, replies, habits=habits) as world, world.running():
        for count, name in enumerate(("Ana", "Bo"), 1):
            world.app.receive(name, "Are you open?")
            await until(lambda count=count: len(world.replies) == count)
            await world.phone.clock.advance(REPOST_SECONDS)
        await world.telegram.owner.wait_for("--link-test")
        world.app.receive("Cy", "Are you open?")
        await world.until_sends(("link", "unknown"), ("link", "unknown"), (None, "queued"))
        await world.phone.clock.advance(30)
        assert (len(world.replies), "".join(world.told).count("--link-test")) == (2, 1)
        assert (await doctor())["link"] == "warn"

        habits.loses_replies = False
        assert await doctor("--link-test", "Nobody") == {"link reply": "fail"}
        [refusal] = await try_reply(world.daemon.whatsapp, "main", "B")
        assert refusal.detail.endswith("names: Ana, Bo, Cy") and "Ese chat" in refusal.said("es").detail
        checks = await doctor("--link-test", "Bo")
        assert checks == {"while locked": "skip", "repost": "ok", "own label": "ok", "badge": "skip"}
        await until(lambda: len(world.app.sent) == 2)
        assert [title for title, _ in world.app.sent] == ["Bo", "Cy"]


async def test_the_owner_hears_of_a_link_that_stays_down_and_of_unpairing(home):
    async with linked_world(home, settings={"user.language": "es"}) as world, world.running():
        owner = world.telegram.owner
        world.kde.set_reachable(False)
        await world.phone.clock.advance(GRACE_SECONDS / 3)
        assert world.told == []
        await world.after_a_while(lambda: "Abre KDE Connect" in "".join(world.told), step=60)
        assert not (await world.daemon.whatsapp.health())["ok"]
        world.kde.set_reachable(True)
        await world.connected()
        await owner.wait_for("ha vuelto")
        world.kde.unpair()
        await owner.wait_for("ya no está emparejado")


async def test_a_chat_that_is_renamed_after_a_reply_by_the_link_is_still_read(home):
    async with linked_world(home, replies, adb=True) as world, world.running():
        world.app.receive("Ana", "with no notification", notify=False)
        world.app.receive("Ana", "Are you open?")
        await world.until_sends(("link", "pending"))
        world.app.rename("Ana", "Ana Ruiz")
        world.phone.remove_lock()
        await world.phone.clock.advance(120)
        await world.round()
        assert "with no notification" in "".join(world.told)


async def test_our_reply_is_not_taken_for_the_owners_when_another_list_brings_it_again(home):
    async with linked_world(home, replies) as world, world.running():
        world.app.receive("Ana", "Are you open?")
        await world.until_sends(("link", "pending"))
        chat, whatsapp = world.app.chat("Ana"), world.daemon.whatsapp
        entries = (NotifiedEntry("Hello?"), NotifiedEntry(chat.sent[0], is_ours=True))
        record = NotifiedChat(
            key=tag_of(chat.jid), title="Ana", is_direct=True, entries=entries, source="link"
        )
        await world.daemon.database.run("UPDATE notified_chats SET entries = '[]'")
        await whatsapp._work["main"].listener.hear_chat(record)
        authors = await world.daemon.database.all("SELECT author FROM chat_messages ORDER BY id")
        assert [row[0] for row in authors] == ["contact", "deskhand", "contact"]


async def test_a_tap_on_the_warning_does_not_free_the_reply_that_replaces_it(home):
    async with linked_world(home, replies) as world, world.running():
        world.app.receive("Ana", "Are you open?")
        await world.until_sends(("link", "pending"))
        world.kde.drop_link()
        world.kde.shade.dismiss("Ana")
        world.app.receive("Ana", "At what time?")
        await world.after_a_while(lambda: WARNING in "".join(world.told))
        whatsapp = world.daemon.whatsapp
        [chat], [card] = await whatsapp.store.chats.all(), await whatsapp.store.cards.pending()
        entries = (NotifiedEntry("At what time?"), NotifiedEntry("Today"))
        key = tag_of(world.app.chat("Ana").jid)
        async with whatsapp.store.transaction():
            await world.daemon.database.run("UPDATE cards SET state = 'approved' WHERE id = ?", [card.id])
            record = NotifiedChat(key=key, title="Ana", is_direct=True, entries=entries, source="link")
            await whatsapp._work["main"].listener.messages.take(record)
            assert (await whatsapp.store.notified.state(chat.id)).was_withdrawn


@pytest.mark.parametrize("how", ["muted", "archived", "deleted"])
async def test_a_chat_whose_badge_a_reply_cleared_is_read_even_if_no_scan_opens_it(home, how):
    async with linked_world(home, replies, adb=True, settings=DRAFT) as world, world.running():
        world.app.receive("Ana", "Are you open?")
        card, chat = await world.telegram.owner.wait_for("❓ Ana"), world.app.chat("Ana")
        chat.muted, chat.archived = how == "muted", how == "archived"
        world.app.receive(chat, "Cancel, I am ill", notify=False)
        await world.telegram.owner.press(card, "Send")
        await world.until_sends(("link", "pending"))
        if how == "deleted":
            world.app.chats.remove(chat)
            world.phone.faults.no_jid_route = True
        world.phone.remove_lock()
        await world.phone.clock.advance(70)
        await world.alert()
        wanted = "cannot find this chat" if how == "deleted" else "Cancel, I am ill"
        await world.after_a_while(lambda: wanted in "".join(world.told))
        assert len(world.replies) == 1 and len(chat.sent) == 1


@pytest.mark.parametrize("adb", [False, True])
async def test_the_owners_answer_goes_and_is_confirmed_during_a_pause(home, adb):
    async with linked_world(home, replies, adb=adb, settings=DRAFT) as world, world.running():
        owner = world.telegram.owner
        world.app.receive("Ana", "Are you open?")
        card = await owner.wait_for("❓ Ana")
        owner.write("/pause")
        await owner.wait_for("Paused")
        await owner.press(card, "Send")
        await world.until_sends(("link", "pending"))


async def test_a_card_that_comes_back_during_a_pause_shows_what_stopped_its_answer(home):
    async with linked_world(home, replies, settings=DRAFT) as world, world.running():
        owner = world.telegram.owner
        world.app.receive("Ana", "Are you open?")
        card = await owner.wait_for("❓ Ana")
        owner.write("/pause")
        await owner.wait_for("Paused")
        await world.phone.clock.advance(5)
        world.app.receive("Ana", "Never mind")
        await world.after_a_while(lambda: "Never mind" in "".join(world.told))
        await owner.press(card, "Send")
        await world.after_a_while(lambda: "They also wrote: Never mind" in "".join(world.told))
        assert world.replies == []
        assert len(world.model.requests) == 1


async def test_no_reply_goes_by_the_link_to_a_chat_that_a_broken_round_opened(home):
    def lock_once_open(_):
        if world.app.open_chat:
            world.phone.force_stop(world.app.package)
            world.phone.lock()

    async with linked_world(home, replies, adb=True) as world, world.running():
        world.phone.remove_lock()
        world.phone.calls.after.append(lock_once_open)
        first, chat = world.app.receive("Ana", "Two, please"), world.app.chat("Ana")
        await world.after_a_while(lambda: not chat.unread)
        await world.phone.clock.advance(30)
        world.phone.calls.after.remove(lock_once_open)
        world.app.edit(chat, first, "None, please")
        world.app.receive(chat, "Thanks")
        await world.after_a_while(lambda: "Thanks" in "".join(world.told))
        await world.phone.clock.advance(30)
        await world.settled()
        assert world.replies == []
