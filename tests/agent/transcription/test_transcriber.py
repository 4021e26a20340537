import asyncio
import os
import sys
from pathlib import Path

import pytest
from aiohttp import web

from agent.spend.meter import Meter
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.transcription.transcriber import NoTranscriber, Transcriber
from gateway.settings import open_config
from gateway.simulator.silence import silent_voice_note
from tests.support.routing import OWNER
from tests.support.speech_server import speech_server

AUDIO = silent_voice_note(2)


@pytest.fixture
def config(home):
    return open_config(home)


@pytest.fixture
def transcriber(home, config):
    meter = Meter(home, config, Clock(), lambda key, line: asyncio.sleep(0))
    return Transcriber(lambda: config().transcription, lambda: config().engines, Clock(), meter)


@pytest.fixture
async def speech(config):
    async with speech_server() as server:
        config.update(server.config)
        yield server


async def test_it_is_off_until_a_model_is_chosen(transcriber):
    with pytest.raises(NoTranscriber):
        await transcriber.transcribe(AUDIO)


async def test_a_provider_gets_the_audio_and_the_language_only_when_it_is_known(transcriber, speech):
    assert await transcriber.transcribe(AUDIO, "es") == await transcriber.transcribe(AUDIO) == speech.says
    request = {"model": "whisper-1", "file": AUDIO}
    assert speech.heard == [{**request, "language": "es"}, request]


async def test_gpt_transcribe_gets_the_language_as_a_list(transcriber, speech, config):
    config.update({"transcription.model": "ears:gpt-transcribe"})
    await transcriber.transcribe(AUDIO, "es")
    assert speech.heard[0]["languages[]"] == "es"


async def test_contacts_notes_are_held_by_the_breaker_and_the_owners_are_not(
    transcriber, speech, config, home
):
    config.update({"super_agent.spend_breaker.calls_per_hour": 1})
    await transcriber.transcribe(AUDIO)
    with pytest.raises(DeskhandError, match="paused"):
        await transcriber.transcribe(AUDIO)
    await transcriber.transcribe(AUDIO, origin=OWNER)
    assert sum(day.read_text().count("whisper-1") for day in home.usage.iterdir()) == len(speech.heard) == 2


async def test_a_pin_keeps_audio_from_other_providers(transcriber, speech, config):
    with pytest.raises(NoTranscriber):
        await transcriber.transcribe(AUDIO, pinned=["ollama:llama3.2"])
    assert speech.heard == []
    assert await transcriber.transcribe(AUDIO, pinned=["ollama:llama3.2", "ears:chat"])
    config.update({"transcription.model": "faster-whisper:small"})
    assert transcriber.is_available(["ollama:llama3.2"])


@pytest.mark.parametrize(
    ("status", "body", "line"),
    [
        (401, "{}", "turned down the key"),
        (404, '{"error": {"message": "no such model"}}', "check transcription.model"),
        (200, "<html>", "broken or unfinished"),
        (200, "{}", "broken or unfinished"),
    ],
)
async def test_a_providers_failure_is_one_line(transcriber, speech, status, body, line):
    speech.says = web.Response(status=status, text=body, content_type="application/json")
    with pytest.raises(DeskhandError, match=line):
        await transcriber.transcribe(AUDIO)


async def test_a_folder_with_no_model_is_named(transcriber, config, tmp_path):
    config.update({"transcription.model": f"faster-whisper:{tmp_path}"})
    with pytest.raises(DeskhandError, match=r"holds no faster-whisper model|`speech` extra"):
        await transcriber.transcribe(AUDIO)


@pytest.mark.real_model
async def test_faster_whisper_hears_real_speech_and_stays_out_of_this_process(transcriber, config):
    """docs/architecture.md says how to run it."""
    model, note, words = (os.environ.get(f"DESKHAND_TEST_{name}") for name in ("WHISPER", "NOTE", "WORDS"))
    if not (model and note and words):
        pytest.skip("set DESKHAND_TEST_WHISPER, DESKHAND_TEST_NOTE and DESKHAND_TEST_WORDS")
    config.update({"transcription.model": f"faster-whisper:{model}"})
    assert words.lower() in (await transcriber.transcribe(Path(note).read_bytes())).lower()
    assert await transcriber.transcribe(AUDIO) == ""
    with pytest.raises(DeskhandError, match="not audio"):
        await transcriber.transcribe(b"plain words")
    assert "faster_whisper" not in sys.modules
