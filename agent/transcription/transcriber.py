"""Speech into text, by a provider or on this machine."""

import asyncio
from collections.abc import Callable, Mapping, Sequence

from agent.clock import Clock
from agent.config.models import EngineSettings
from agent.engines.base import Origin
from agent.engines.model_id import parse_model_id
from agent.engines.providers import endpoint_of
from agent.errors import DeskhandError
from agent.spend.meter import Meter
from agent.transcription.endpoint import transcribe_at
from agent.transcription.local import transcribe_here
from agent.transcription.settings import TranscriptionSettings

LOCAL = "faster-whisper"
# Anyone can send a voice note, so it counts against the limits on unwatched work.
_A_CONTACTS = Origin("whatsapp", watched=False)


class NoTranscriber(DeskhandError):
    """None is set, or none that may hear this."""


class Transcriber:
    def __init__(
        self,
        settings: Callable[[], TranscriptionSettings],
        engines: Callable[[], Mapping[str, EngineSettings]],
        clock: Clock,
        meter: Meter,
    ) -> None:
        self._meter = meter
        self._settings = settings
        self._engines = engines
        self._clock = clock
        # Each local run loads its own copy of the model.
        self._one_at_a_time = asyncio.Lock()

    def is_available(self, pinned: Sequence[str] = ()) -> bool:
        """With models pinned, audio goes only to one of their providers, or stays on this machine."""
        if not (name := self._settings().model):
            return False
        allowed = {LOCAL, *(parse_model_id(each).provider for each in pinned)}
        return not pinned or parse_model_id(name).provider in allowed

    async def transcribe(
        self,
        audio: bytes,
        language: str | None = None,
        pinned: Sequence[str] = (),
        origin: Origin = _A_CONTACTS,
    ) -> str:
        """With no language given, the model works it out. Empty if nothing was said."""
        if not self.is_available(pinned):
            raise NoTranscriber("No model may transcribe this: see transcription.model")
        model = parse_model_id(self._settings().model)
        if model.provider == LOCAL:
            async with self._one_at_a_time:
                words = await transcribe_here(model.name, audio, language, self._clock)
        else:
            endpoint = endpoint_of(model.provider, self._engines())
            async with self._meter.counting(origin, model, endpoint):
                words = await transcribe_at(endpoint, model.name, audio, language)
        return words.strip()
