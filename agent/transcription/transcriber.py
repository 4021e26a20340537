"""Speech into text, by a provider or on this machine."""

import asyncio
import importlib.util
import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.config.features import TranscriptionSettings
from agent.config.model_id import parse_model_id
from agent.config.models import EngineSettings
from agent.config.providers import Endpoint, endpoint_of
from agent.engine import EngineError, Failure, Origin
from agent.engines.failures import unreadable
from agent.engines.transport import Transport
from agent.spend.meter import Meter
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.processes import plain_environment, run_program

LOCAL = "faster-whisper"
# Anyone can send a voice note, so it counts against the limits on unwatched work.
_CONTACT_ORIGIN = Origin("whatsapp", watched=False)


class NoTranscriber(DeskhandError):
    """No transcription model is set, or none is allowed to receive this audio."""


@dataclass
class Transcriber:
    settings: Callable[[], TranscriptionSettings]
    engines: Callable[[], Mapping[str, EngineSettings]]
    clock: Clock
    meter: Meter

    def __post_init__(self) -> None:
        # Each local run loads its own copy of the model.
        self._one_at_a_time = asyncio.Lock()

    def is_available(self, pinned: Sequence[str] = ()) -> bool:
        """With models pinned, audio goes only to one of their providers, or stays on this machine."""
        if not (name := self.settings().model):
            return False
        allowed = {LOCAL, *(parse_model_id(each).provider for each in pinned)}
        return not pinned or parse_model_id(name).provider in allowed

    async def transcribe(
        self,
        audio: bytes,
        language: str | None = None,
        pinned: Sequence[str] = (),
        origin: Origin = _CONTACT_ORIGIN,
    ) -> str:
        """With no language given, the model works it out. Empty if nothing was said."""
        if not self.is_available(pinned):
            raise NoTranscriber("No model may transcribe this: deskhand config set transcription.model MODEL")
        model = parse_model_id(self.settings().model)
        if model.provider == LOCAL:
            async with self._one_at_a_time:
                words = await transcribe_here(model.name, audio, language, self.clock)
        else:
            endpoint = endpoint_of(model.provider, self.engines())
            async with self.meter.counting(origin, model, endpoint):
                words = await transcribe_at(endpoint, model.name, audio, language)
        return words.strip()


# The router's advice for these failures is about chat models, so it does not fit here.
_REFUSALS = (Failure.UNKNOWN_MODEL, Failure.BAD_REQUEST, Failure.NOT_CONFIGURED, Failure.OVERFLOW)


class _AudioTransport(Transport):
    async def transcribe(self, model: str, audio: bytes, language: str | None) -> object:
        import filetype

        # Providers go by the extension, and some refuse the .opus and .oga that the apps give Ogg files.
        file = (f"note.{filetype.guess_extension(audio) or 'ogg'}", audio)
        hint = {"languages": [language]} if model.startswith("gpt-transcribe") else {"language": language}
        with self._translated(model):
            async with asyncio.timeout(self.endpoint.settings.timeout_seconds):
                answer = await self._client.audio.transcriptions.create(
                    model=model, file=file, **(hint if language else {})
                )
        return getattr(answer, "text", None)


async def transcribe_at(endpoint: Endpoint, model: str, audio: bytes, language: str | None) -> str:
    if endpoint.api not in ("chat", "responses"):
        raise DeskhandError(f"{endpoint.provider} does not transcribe: change transcription.model")
    transport = await asyncio.to_thread(_AudioTransport, endpoint)
    try:
        words = await transport.transcribe(model, audio, language)
    except EngineError as error:
        if error.failure not in _REFUSALS:
            raise
        line = f"{endpoint.provider} refused to transcribe that with {model!r}: check transcription.model"
        raise DeskhandError(line) from None
    except ValueError:
        words = None
    finally:
        await transport.close()
    if not isinstance(words, str):
        raise unreadable(endpoint)
    return words


# The first run downloads the model too.
_MAX_LOCAL_SECONDS = 1800
_PROGRAM = Path(__file__).with_name("whisper_process.py")


async def transcribe_here(model: str, audio: bytes, language: str | None, clock: Clock) -> str:
    if not importlib.util.find_spec("faster_whisper"):
        raise DeskhandError("faster-whisper is not installed: install Deskhand with its `speech` extra")
    model = str(Path(model).expanduser()) if model.startswith("~/") else model
    if model.startswith("/") and not Path(model, "model.bin").is_file():
        raise DeskhandError(f"{model} holds no faster-whisper model: check transcription.model")
    hub = {name: value for name, value in os.environ.items() if name.startswith("HF_")}
    # -P keeps the program's own folder off its import path.
    argv = [sys.executable, "-P", str(_PROGRAM), model, language or ""]
    finished = await run_program(argv, Path("/"), plain_environment() | hub, clock, _MAX_LOCAL_SECONDS, audio)
    if finished.code is None:
        raise DeskhandError(
            f"faster-whisper took over {_MAX_LOCAL_SECONDS // 60} minutes: try a smaller model"
        )
    answers = [line for line in finished.output.split("\n") if line.startswith('{"')]
    if not answers:
        raise DeskhandError(f"faster-whisper stopped with status {finished.code}: it may be out of memory")
    answer = json.loads(answers[-1])
    if "error" in answer:
        raise DeskhandError(answer["error"])
    return str(answer["words"])
