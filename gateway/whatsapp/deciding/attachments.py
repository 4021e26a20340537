"""Getting contacts' voice transcripts and photos for one turn."""

import asyncio
from collections.abc import Callable, Sequence

from agent.system.clock import DAY, Clock
from gateway.whatsapp.deciding.thread_turn import Understood
from gateway.whatsapp.model import ChatMessage
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.chats import ChatMedia

TRANSCRIPT_WAIT_SECONDS = 30
MAX_PHOTOS = 4
MAX_TRANSCRIPT_CHARACTERS = 3000


class PhotosRefused(Exception):
    """The models cannot see, so the turn is taken again without the photos."""


class Attachments:
    """Where decisions meet the transcription, which runs beside them."""

    def __init__(
        self, media: ChatMedia, clock: Clock, config: SettingsFile, can_transcribe: Callable[[], bool] = bool
    ) -> None:
        self._media = media
        self._clock = clock
        self._config = config
        self.can_transcribe = can_transcribe
        self._transcribed = asyncio.Event()
        self._refused: tuple[object, float] = (None, 0)
        """The models that last refused a photo, and when."""
        self.wanted = asyncio.Event()
        """Set when a decision starts to wait for a transcript."""

    def announce_transcripts(self) -> None:
        self._transcribed.set()
        self._transcribed = asyncio.Event()

    def note_refusal(self) -> PhotosRefused:
        """No provider says beforehand whether a model can see. One that refuses gets no photo for a day."""
        self._refused = self._models, self._clock.steady()
        return PhotosRefused()

    @property
    def _models(self) -> object:
        return self._config().whatsapp.model or self._config().super_agent.model

    async def understand(self, messages: Sequence[ChatMessage], on_wait: Callable[[], None]) -> Understood:
        """A note that takes too long is left to the owner."""
        notes = [each.id for each in messages if each.kind == "voice" and self.can_transcribe()]
        heard = await self._wait_for(notes, on_wait)
        models, refused_at = self._refused
        can_see = models != self._models or self._clock.steady() > refused_at + DAY
        photos = await self._media.photos([each.id for each in messages if each.kind == "image" and can_see])
        transcripts = {note: words for note, words in heard.items() if words}
        fits = sum(map(len, transcripts.values())) <= MAX_TRANSCRIPT_CHARACTERS
        # The owner may have turned it off during the wait.
        if not self._config().whatsapp.understand_media:
            return Understood()
        return Understood(
            transcripts if fits else {}, dict(list(photos.items())[-MAX_PHOTOS:]), None in heard.values()
        )

    async def _wait_for(self, notes: list[int], on_wait: Callable[[], None]) -> dict[int, str | None]:
        deadline = self._clock.steady() + TRANSCRIPT_WAIT_SECONDS
        while True:
            # Taken before the query, so that an announcement during it is not missed.
            transcribed = self._transcribed
            heard, left = await self._media.transcripts(notes), deadline - self._clock.steady()
            if len(heard) == len(notes) or left <= 0:
                return heard
            on_wait()
            self.wanted.set()
            await self._clock.wait(transcribed, left)
