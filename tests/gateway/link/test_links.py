"""The running link against the virtual phone's KDE Connect, over real sockets on loopback."""

import asyncio
import json
import logging
from contextlib import suppress

import pytest

from gateway.link.events import Connected, ConnectionState, ConversationEntry, Lost, Withdrawn
from gateway.link.links import MAX_CALLERS, Links
from gateway.link.pairing import pairing_lock
from gateway.phone.notifications import tag_of
from gateway.settings import open_config
from gateway.simulator.chats import BUSINESS, WHATSAPP
from gateway.simulator.clock import VirtualClock
from gateway.simulator.kdeconnect import KdeConnect
from gateway.simulator.phone import VirtualPhone
from tests.support.api import until
from tests.support.link import linked, pair


@pytest.fixture
async def rig(home):
    async with linked(home, VirtualPhone(VirtualClock(), packages=(WHATSAPP, BUSINESS))) as rig:
        yield rig


async def hears(rig, chat="Ana", text="hi", **how):
    rig.phone.whatsapp.receive(chat, text, **how)
    return await rig.next()


async def pass_time(rig, seconds):
    for _ in range(seconds):
        await rig.phone.clock.advance(1)
        await asyncio.sleep(0.01)


async def test_a_locked_phone_is_heard_and_answered_once(rig):
    rig.phone.lock()
    posted, chat = await hears(rig), rig.phone.whatsapp.chat("Ana")
    assert (posted.tag, posted.title, posted.group_name) == (tag_of(chat.jid), "Ana", None)
    assert (posted.entries, posted.time, posted.silent) == (
        (ConversationEntry("Ana", "hi"),),
        rig.phone.clock.now(),
        False,
    )

    assert rig.links.reply("main", posted.handle, "Sí\n👍")
    assert rig.links.reply("main", posted.handle, "Sí\n👍")
    assert (await rig.next()).entries[-1] == ConversationEntry("Unknown sender", "Sí\n👍")
    await until(lambda: len(rig.app.received) == 3)
    assert (chat.sent, chat.unread) == (["Sí\n👍"], 0)


async def test_a_listed_notification_says_which_request_it_came_after(rig):
    before = await hears(rig)
    request = rig.links.request_list("main")
    assert before.after_request < request == (await rig.next()).after_request


async def test_a_handle_outlives_its_notification_but_not_the_link(rig):
    first, second = await hears(rig), await hears(rig, text="there")
    rig.app.shade.dismiss("Ana")
    assert await rig.next() == Withdrawn("main", first.key, first.tag)
    assert rig.links.reply("main", first.handle, "one")
    await rig.next()

    rig.app.drop_link()
    assert (await rig.next()).status.state is ConnectionState.OFFLINE
    assert not rig.links.reply("main", second.handle, "two")
    assert not rig.links.request_list("main")
    assert await rig.next_soon() == Connected("main")
    assert (await rig.next()).silent
    assert not rig.links.reply("main", second.handle, "two")
    assert rig.phone.whatsapp.sent == [("Ana", "one")]
    assert rig.app.ignored_contacts == 0


async def test_other_apps_and_users_reach_no_event_and_no_log(rig, caplog):
    caplog.set_level(logging.DEBUG)
    rig.app.shade.post_other("com.bank", "Bank", "secret")
    rig.app.shade.post_other(WHATSAPP, "Work", "secret", user=10)
    rig.phone.apps[BUSINESS].receive("Bea", "secret")
    assert (await hears(rig)).title == "Ana"
    assert "secret" not in caplog.text


async def test_both_whatsapps_share_one_connection_and_no_handle(rig, home):
    pair(home, rig.app, "shop", package=BUSINESS)
    await rig.links.follow(open_config(home)().phones)
    assert await rig.next() == Connected("shop")
    await until(lambda: len(rig.app.received) == 2)
    rig.phone.apps[BUSINESS].receive("Bea", "hi")
    posted = await rig.next()
    assert posted.phone == "shop"
    assert not rig.links.reply("main", posted.handle, "wrong")
    assert rig.links.reply("shop", posted.handle, "right")
    await rig.next()
    assert rig.phone.apps[BUSINESS].sent == [("Bea", "right")]


async def test_a_second_phone_joins_and_leaves(rig, home):
    other, config = VirtualPhone(rig.phone.clock), open_config(home)
    other.whatsapp.receive("Caio", "oi")
    async with KdeConnect(other) as app:
        pair(home, app, "second")
        await rig.links.follow(config().phones)
        assert await rig.next() == Connected("second")
        assert ((posted := await rig.next()).phone, posted.title) == ("second", "Caio")
        config.update({"phones.second": None})
        await rig.links.follow(config().phones)
        assert (await rig.next()).phone == "second"
        await until(lambda: not app.is_connected)
    assert (await hears(rig)).phone == "main"


async def test_it_listens_only_while_a_link_is_set(rig):
    port = rig.links.tcp_port
    assert port
    await rig.links.follow({})
    assert (rig.links.tcp_port, rig.links.udp_port, rig.links.status("main")) == (None, None, None)
    await until(lambda: not rig.app.is_connected)


@pytest.mark.parametrize("while_connected", [True, False])
async def test_being_unpaired_is_a_state_and_ends_the_dialling(rig, while_connected):
    if not while_connected:
        rig.app.drop_link()
    rig.app.unpair()
    while (
        not isinstance(event := await rig.next_soon(), Lost) or event.status.state is ConnectionState.OFFLINE
    ):
        pass
    assert event.status == rig.links.status("main")
    assert event.status.state is ConnectionState.UNPAIRED
    assert f"deskhand phone link {rig.app.address} --name main" in event.status.remedy
    await pass_time(rig, 5)
    assert not rig.app.is_connected


async def test_a_changed_certificate_gets_nothing_whoever_dials(rig):
    rig.app.change_certificate()
    rig.app.received.clear()
    await rig.next()
    assert (await rig.next_soon()).status.state is ConnectionState.CERTIFICATE_CHANGED
    await pass_time(rig, 8)
    assert (rig.app.received, rig.app.is_connected) == ([], False)
    assert rig.links.status("main").state is ConnectionState.CERTIFICATE_CHANGED


async def test_an_announcement_moves_the_link_only_with_the_pinned_certificate(rig, home):
    def saved():
        return open_config(home)().phones["main"].link.last_address

    async with KdeConnect(VirtualPhone(rig.phone.clock)) as moved:
        moved.device_id, moved.trusted = rig.app.device_id, rig.app.trusted
        moved.announce(rig.links.udp_port)
        await pass_time(rig, 4)
        assert (await hears(rig)).title == "Ana"
        assert (saved(), moved.received) == (None, [])

        moved.credentials = rig.app.credentials
        moved.announce(rig.links.udp_port)
        assert isinstance(await rig.next_soon(), Lost)
        assert await rig.next() == Connected("main")
        assert saved() == moved.address


async def test_the_phone_may_dial_even_past_idle_callers(rig, monkeypatch):
    callers = [await asyncio.open_connection("127.0.0.1", rig.links.tcp_port) for _ in range(MAX_CALLERS + 1)]
    assert await callers[0][0].read() == b""

    async def refuse(sock):
        raise ConnectionRefusedError

    monkeypatch.setattr(rig.app, "_answer", refuse)
    rig.app.drop_link()
    await rig.next()
    assert await rig.next_soon() == Connected("main")
    await rig.phone.clock.advance(10)
    assert [await reader.read() for reader, _ in callers] == [b""] * len(callers)
    assert (await hears(rig)).title == "Ana"


STRANGER = {"type": "kdeconnect.identity", "body": {"deviceId": "a" * 32, "protocolVersion": 8}}


async def test_strangers_and_broken_packets_harm_nothing(rig):
    for data in (json.dumps(STRANGER).encode() + b"\n", b"\xff\n", b"x" * 100_000):
        reader, writer = await asyncio.open_connection("127.0.0.1", rig.links.tcp_port)
        writer.write(data)
        with suppress(ConnectionResetError):
            assert await reader.read() == b""
        writer.close()
    rig.app.write(b"{]\n" + b"x" * 2_000_000 + b'\n{"type": "kdeconnect.clipboard", "body": {}}\n')
    assert (await hears(rig)).title == "Ana"


async def test_it_does_not_dial_during_a_pairing(rig, home):
    with pairing_lock(home):
        rig.app.drop_link()
        await rig.next()
        await pass_time(rig, 5)
        assert not rig.app.is_connected
    assert await rig.next_soon() == Connected("main")


async def test_the_list_is_asked_for_again_if_the_phone_missed_the_first_request(rig, monkeypatch):
    await hears(rig)
    rig.app.drop_link()
    await rig.next()
    with monkeypatch.context() as patch:
        patch.setattr(rig.app.shade, "list_all", lambda: None)
        assert await rig.next_soon() == Connected("main")
        await until(lambda: len(rig.app.received) == 2)
    assert (await rig.next_soon()).silent


async def test_a_lost_key_is_a_state(rig, home):
    (home.root / "link.pem").unlink()
    async with Links(home, rig.phone.clock, open_config(home).update, udp_port=0) as links:
        await links.follow(open_config(home)().phones)
        assert (await links.next_event()).status.state is ConnectionState.UNPAIRED


async def test_notifications_dropped_for_their_icons_are_asked_for_again(rig):
    titles = {f"Contact {number}" for number in range(30)}
    for title in titles:
        rig.phone.whatsapp.receive(title, "hi")
    while titles:
        titles.discard((await rig.next_soon()).title)
    assert len(rig.app.received) > 1


# The virtual phone's habits


async def test_groups_reposts_and_old_apps(rig):
    await hears(rig, "Family", "one", sender="Bea")
    group = await hears(rig, "Family", "two", sender="Caio")
    assert (group.group_name, group.text) == ("Family (2 messages)", "Caio: two")
    rig.app.habits.old_app = True
    assert (await hears(rig)).title == "Ana"
    again = await rig.next()
    assert (again.key, again.group_name, again.entries) == (group.key, None, None)
    assert again.text == "Bea: one\nCaio: two"
    assert again.handle != group.handle


async def test_cut_texts_hidden_codes_and_missed_calls(rig):
    assert (await hears(rig, text="a" * 1023 + "👍")).text == "a" * 1023 + "?"
    assert "482913" not in str(await hears(rig, text="Your code is 482913"))
    messages, call = await hears(rig, text="", kind="missed_call"), await rig.next()
    assert (call.entries, call.tag) == (None, messages.tag)
    assert call.handle and call.key != messages.key


async def test_the_owners_label_and_a_phone_that_never_reposts(rig):
    rig.app.habits.labels_reply = rig.app.habits.owner_as_title = True
    rig.links.reply("main", (await hears(rig)).handle, "one")
    repost = await rig.next()
    assert (repost.title, repost.entries[-1]) == ("You", ConversationEntry("You", "one"))
    rig.app.habits.reposts_reply = False
    rig.links.reply("main", repost.handle, "two")
    await until(lambda: len(rig.phone.whatsapp.sent) == 2)
    rig.phone.owner_opens("Ana")
    assert isinstance(await rig.next(), Withdrawn)
