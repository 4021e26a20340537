"""The desk inside the real daemon, with Telegram's stand-in at the other end."""

import asyncio

from click.testing import CliRunner

from agent.engines.scripted import call
from gateway.cli.main import deskhand
from gateway.simulator.phone import VirtualPhone
from tests.support.office import JumpingClock, asks_owner
from tests.support.world import running_world, surroundings


async def test_a_newcomers_friend_says_hi_on_the_defaults(home):
    phone = VirtualPhone(JumpingClock(pace=4))
    async with surroundings(home, [call("reply", text="Hi!")], phone=phone) as world, world.running():
        world.app.receive("Friend", "hi")
        await world.round("Friend", "hi")
        assert world.app.sent == [("Friend", "Hi!\n\n🤖 Automated assistant")]
        assert world.told == ["💬 Friend\n│ hi\n✅ Sent: Hi! 🤖 Automated assistant"]


async def test_a_card_is_answered_from_telegram_and_the_command_line_steers_the_running_daemon(home):
    clock = JumpingClock(pace=1)
    async with running_world(home, asks_owner, phone=VirtualPhone(clock)) as world:
        owner = world.telegram.owner
        owner.write("/pause")
        await owner.wait_for("Paused")
        world.app.receive("Ana", "how much?")
        await world.round()
        assert world.app.opened == []
        await asyncio.to_thread(CliRunner().invoke, deskhand, ["whatsapp", "resume"])
        await clock.jump(20)
        card = await owner.wait_for("Proposed answer")
        await world.settled()  # Or the holding line could still be queued, and would be withdrawn.
        owner.write("It is 35", reply_to=card)
        mine = await owner.wait_for("Your answer")
        await owner.press(mine, "Send")
        await world.settled()
        assert world.app.chat("Ana").sent[1:] == ["It is 35"]
        assert mine.text.endswith("✅ Sent") and card.buttons == []
