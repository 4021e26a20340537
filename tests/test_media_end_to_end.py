"""Photos and voice notes, through the real daemon to the Telegram stand-in."""

import base64

from agent.engines.scripted import call
from gateway.privacy.forgetting import forget
from gateway.simulator.clock import VirtualClock
from gateway.simulator.phone import VirtualPhone
from gateway.simulator.silence import silent_voice_note
from gateway.whatsapp.store.directory import directory, one_of
from tests.support.api import until
from tests.support.office import asks_owner
from tests.support.speech_server import speech_server
from tests.support.world import running_world


async def test_media_reaches_the_owner_and_a_spoken_answer_goes_only_after_a_press(home):
    clock = VirtualClock(pace=1)
    async with (
        speech_server() as speech,
        running_world(home, asks_owner, phone=VirtualPhone(clock), settings=speech.config) as world,
    ):
        chat = world.telegram.owner
        world.app.receive("Ben", kind="voice", seconds=7)
        world.app.receive("Ana", "How much is this?", kind="photo")
        await world.round()
        await clock.advance(5)
        await chat.wait_for("│ Two loaves, please")
        assert (await chat.wait_for("🖼 Ana")).file.kind == "photo"

        speech.says = "Thirty euros"
        chat.send_voice(silent_voice_note(2), reply_to=await chat.wait_for("❓ Ana"))
        confirmation = await chat.wait_for("Your answer:\nThirty euros")
        await world.settled()
        assert speech.heard[-1]["language"] == "en" and ("Ana", "Thirty euros") not in world.app.sent
        await chat.press(confirmation, "Send")
        await until(lambda: ("Ana", "Thirty euros") in world.app.sent)
        assert [text[:12] for text in world.app.chat("Ben").sent] == ["I am passing"]


async def test_forgetting_a_chat_takes_its_undelivered_photo_and_transcript(home):
    def on_disk():
        return b"".join(path.read_bytes() for path in home.root.rglob("*") if path.is_file())

    traces = (b"Two loaves", b"JFIF", base64.b64encode(b"\xff\xd8\xff\xe0\x00\x10"))
    async with (
        speech_server() as speech,
        running_world(home, lambda request: call("leave"), settings=speech.config) as world,
    ):
        world.telegram.down = True
        world.app.receive("Ana", kind="photo")
        world.app.receive("Ana", kind="voice", seconds=7)
        await world.alert()
        await world.daemon.whatsapp.idle()
        await world.daemon.whatsapp.voice_notes.listen()
        assert all(trace in on_disk() for trace in traces)
        await forget(home, world.daemon.database, one_of(await directory(world.daemon.database), "Ana"))
        assert not any(trace in on_disk() for trace in traces)
