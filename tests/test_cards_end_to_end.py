"""Cards through the real daemon: an answer reaches only the chat that it was meant for."""

from gateway.simulator.silence import silent_voice_note
from tests.support.api import until
from tests.support.office import asks_owner
from tests.support.speech_server import speech_server
from tests.support.world import running_world


async def test_of_three_cards_a_yes_reaches_only_the_one_that_it_replies_to(home):
    async with running_world(home, asks_owner, settings={"whatsapp.mode": "draft"}) as world:
        chat = world.telegram.owner
        for name in ("Ana", "Ben", "Cris"):
            world.app.receive(name, "How much is a cake?")
        await world.round()
        chat.write("yes")
        await chat.wait_for("Which message")
        chat.write("yes", reply_to=await chat.wait_for("❓ Ben"))
        confirmation = await chat.wait_for("Your answer:\nyes")
        assert "Ben" in confirmation.text and world.app.sent == []
        await chat.press(confirmation, "Send")
        await until(lambda: world.app.sent)
        await world.settled()
        assert world.app.sent == [("Ben", "yes")]


async def test_a_spoken_answer_is_heard_in_the_owners_language(home):
    async with (
        speech_server() as speech,
        running_world(home, asks_owner, settings={**speech.config, "user.language": "es"}) as world,
    ):
        world.app.receive("Ana", "¿Cuánto cuesta?")
        await world.round()
        chat, speech.says = world.telegram.owner, "Treinta"
        chat.send_voice(silent_voice_note(1), reply_to=await chat.wait_for("❓ Ana"))
        await chat.wait_for("Tu respuesta:\nTreinta")
        assert speech.heard[-1]["language"] == "es" and ("Ana", "Treinta") not in world.app.sent
