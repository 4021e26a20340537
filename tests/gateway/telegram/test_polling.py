import asyncio
import subprocess
import sys

import pytest

from gateway.owner.notices import Button, Notice, Topic
from gateway.telegram.pairing import Invitations
from gateway.telegram.router import MAX_GUEST_MESSAGES_AN_HOUR
from tests.support.api import until


async def test_an_update_is_not_confirmed_until_it_is_stored(console):
    await console.reaches("connected")
    console.model.follow(["Hello"])
    async with console.database.transaction():
        console.chat.write("Hi")
        await asyncio.sleep(0.2)
        assert len(console.server.unconfirmed) == 1
    await console.chat.wait_for("Hello")


@pytest.mark.parametrize("days_ahead", [0, 365])
async def test_an_update_that_comes_again_is_acted_on_once(console, days_ahead):
    console.model.follow(["Hello", "Bye"])
    console.chat.write("Hi")
    [update] = console.server.unconfirmed
    await console.chat.wait_for("Hello")
    await console.settled()
    await console.stop()
    await console.clock.advance(days_ahead * 86_400)
    console.server.unconfirmed.append(update)
    console.chat.write("Later")
    await console.start()
    await console.chat.wait_for("Bye")
    assert [request.messages[-1].text for request in console.model.requests] == ["Hi", "Later"]


async def test_a_conflict_is_told_once_shows_in_health_and_ends_unaided(console):
    console.server.conflict = True
    await console.reaches("conflict")
    await console.passing_time(console.server.until(lambda: console.server.calls["getUpdates"] > 6))
    console.server.conflict = False
    console.chat.write("/help")
    await console.passing_time(console.chat.wait_for("/stop"))
    await console.clock.advance(60)
    await console.reaches("connected")
    assert sum("Another program" in text for text in console.texts) == 1


async def test_strangers_and_groups_get_nothing_and_leave_nothing(console):
    await console.notices.post(Notice(("Card",), topic=Topic("card", "1"), buttons=((Button("Send", "s"),),)))
    card = await console.chat.wait_for()
    stranger, group = console.server.chat(9), console.server.chat(console.chat.id, group_id=-5)
    for chat in (stranger, group):
        chat.write("Hello")
        chat.write("/help")
        chat.write("/start guessed")
        chat.tap(card, "Send")
    await console.settled()
    assert not (stranger.received or group.received or console.responses or console.model.requests)
    assert await console.database.all("SELECT * FROM telegram_updates") == []


async def test_a_link_pairs_once_and_only_while_it_is_the_newest_and_fresh(stopped):
    stopped.config.update({"telegram.owner_id": None})
    console = await stopped.start()
    await console.notices.post(Notice(("Early digest",)))
    invitations, other = Invitations(console.home, console.clock), console.server.chat(9)
    expired = invitations.create("owner")
    await console.clock.advance(15 * 60)
    other.write(f"/start {expired}")
    await console.server.until(lambda: not console.server.unconfirmed)
    replaced, code = invitations.create("owner"), invitations.create("owner")
    other.write(f"/start {replaced}")
    console.chat.write(f"/start {code}")
    other.write(f"/start {code}")
    await console.chat.wait_for("Paired")
    await console.settled()
    assert console.config().telegram.owner_id == console.chat.id
    assert "Early digest" in console.texts and not other.received
    await until(lambda: console.server.menus.keys() == {console.chat.id})


async def test_a_guest_chats_with_nothing_of_the_owners(console):
    console.home.memory.write_text("canary")
    console.model.follow(["Noted", "Hello, guest", ValueError("canary")])
    console.chat.write("The canary sings")
    await console.chat.wait_for("Noted")
    await console.notices.post(Notice(("Card",), topic=Topic("card", "1"), buttons=((Button("Send", "s"),),)))
    card, guest = await console.chat.wait_for("Card"), console.server.chat(9)
    guest.write(f"/start {Invitations(console.home, console.clock).create('guest')}")
    await console.chat.wait_for("user 9")
    guest.write("yes", reply_to=card)
    await guest.wait_for("Hello, guest")
    request = console.model.requests[-1]
    assert request.origin.channel == "guest" and not request.tools and "canary" not in repr(request)
    await guest.press(card, "Send")
    guest.write("/model mock:x")
    await guest.wait_for("There is no /model")
    guest.send_photo(b"picture")
    await guest.wait_for("cannot read")
    guest.write("Again")
    await guest.wait_for("cannot answer")
    assert not console.responses and not console.home.media.exists()

    guest.blocked = True
    guest.write("/help")
    console.chat.write("/help")
    await console.chat.wait_for("/model")
    await console.settled()


async def test_a_guests_flood_is_cut_off_with_one_line_and_the_owner_is_still_heard(console):
    console.config.update({"telegram.guests": [7]})
    console.model.follow(lambda request: "Hello")
    guest = console.server.chat(7)
    for _ in range(MAX_GUEST_MESSAGES_AN_HOUR + 30):
        guest.write("/nothing")
    console.chat.write("Hi")
    await console.passing_time(console.chat.wait_for("Hello"))
    await console.passing_time(console.settled())
    assert len(guest.received) == MAX_GUEST_MESSAGES_AN_HOUR + 1
    assert "too many" in guest.received[-1].text
    await console.clock.advance(60)
    guest.write("Hi")
    await console.passing_time(guest.wait_for("Hello"))


def test_without_a_token_the_library_is_not_loaded(home):
    script = """
import asyncio, sys
from agent.system.clock import Clock
from agent.system.home import Home
from agent.store.database import Database
from gateway.owner.notices import Notice
from gateway.settings import open_config
from gateway.owner.questions import OpenQuestions
from gateway.telegram.service import Telegram
from tests.support.core import Core

async def main(home):
    async with Database.open(home.database) as database:
        telegram = Telegram(home, database, Clock(), open_config(home), OpenQuestions(Clock()))
        await telegram.migrate()
        async with telegram.running(Core(home, database).assistant):
            await telegram.notices.post(Notice(("Waits",)))
            loaded = {"telegram", "telegramify_markdown"} & set(sys.modules)
            print((await telegram.health())["queued"], loaded)

asyncio.run(main(Home.locate()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1 set()\n"


async def test_five_minutes_of_conflict_are_red_in_health_and_told_once(console):
    console.server.conflict = True
    await console.reaches("conflict")
    for _ in range(10):
        polls = console.server.calls["getUpdates"]
        while console.server.calls["getUpdates"] == polls:
            await console.clock.advance(30)
            await asyncio.sleep(0.02)
        assert not (await console.telegram.health())["ok"]
    console.server.conflict = False
    await console.clock.advance(60)
    await console.passing_time(console.reaches("connected"))
    assert (await console.telegram.health())["ok"]
    assert sum("Another program" in text for text in console.texts) == 1
