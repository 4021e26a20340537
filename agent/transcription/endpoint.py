"""Transcription by a provider that has OpenAI's /audio/transcriptions."""

import asyncio

from agent.engines.base import EngineError, Failure
from agent.engines.failures import unreadable
from agent.engines.providers import Endpoint
from agent.engines.transport import Transport
from agent.errors import DeskhandError

# The router's advice for these is about chat models.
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
