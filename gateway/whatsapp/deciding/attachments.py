"""Contacts' voice notes and photos: getting them for one turn, and what that turn may then do.

A transcript may come from another chat's audio file. So it is kept apart from the contact's own words, and
the only thing that it can cause without the owner is an answer from what is published.
"""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from agent.system.clock import DAY, Clock
from gateway.text.codes import codes_in
from gateway.whatsapp.deciding import policy
from gateway.whatsapp.deciding.choices import (
    AnswerContact,
    AskOwner,
    Book,
    Leave,
    MoveBooking,
    TakeOrder,
    TellOwner,
    ThreadChoice,
)
from gateway.whatsapp.deciding.composing import Composer, Draft
from gateway.whatsapp.deciding.guard import confirms_booking
from gateway.whatsapp.deciding.thread_turn import Thread
from gateway.whatsapp.deciding.word_checks import repeats_note
from gateway.whatsapp.model import ChatMessage, NoReplyReason
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.chats import ChatMedia

TRANSCRIPT_WAIT_SECONDS = 30
MAX_PHOTOS = 4
MAX_TRANSCRIPT_CHARACTERS = 3000

_CODE_OR_SCAM = re.compile(
    r"\b(?:scam|phish|fraud|spam|suspici|imperson|estafa|timo\b|sospech|suplant|golp|suspeit|falso|fake"
    r"|code|c[oó]digo|otp\b|pin\b|password|contraseña|senha)",
    re.IGNORECASE,
)
_PAYMENT = re.compile(
    r"\b(?:receipt|payment|transfer|recibo|compro[bv]ante|comprovativo|justificante|pago|pagamento|pix\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Understood:
    """What one turn is shown beside the typed words, by message id."""

    transcripts: Mapping[int, str] = field(default_factory=dict)
    photos: Mapping[int, bytes] = field(default_factory=dict)
    has_code: bool = False
    """A voice note spoke a one-time code. It has gone to the owner, and no model sees that note."""

    @property
    def ids(self) -> frozenset[int]:
        return frozenset({*self.transcripts, *self.photos})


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
        """Nothing unless the owner has turned it on. A note that takes too long is left to the owner."""
        if not self._config().whatsapp.understand_media:
            return Understood()
        notes = [each.id for each in messages if each.kind == "voice" and self.can_transcribe()]
        heard = await self._wait_for(notes, on_wait)
        models, refused_at = self._refused
        can_see = models != self._models or self._clock.steady() > refused_at + DAY
        photos = await self._media.photos([each.id for each in messages if each.kind == "image" and can_see])
        transcripts = {note: words for note, words in heard.items() if words}
        fits = sum(map(len, transcripts.values())) <= MAX_TRANSCRIPT_CHARACTERS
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


def as_allowed(choice: ThreadChoice, thread: Thread, understood: Understood) -> ThreadChoice:
    """The model's choice, less what it may not do by itself."""
    if isinstance(choice, TellOwner):
        said = [each.transcript or each.text for each in (*thread.earlier[-1:], *thread.new)]
        # A code in a photo, or a scam, shows only in what the model says of it.
        is_unsafe = understood.has_code or any(codes_in(said)) or _CODE_OR_SCAM.search(choice.summary)
        return replace(choice, acknowledgement="") if is_unsafe else choice
    if not understood.transcripts:
        return choice
    # A stored order or booking would show the transcript's content to later turns.
    match choice:
        case TakeOrder():
            ask = AskOwner(choice.details, items=choice.items, found=choice.found)
        case Book():
            ask = AskOwner(f"{choice.service}, {choice.start}")
        case MoveBooking():
            ask = AskOwner(choice.start)
        case AnswerContact() | AskOwner() | Leave():
            return choice
        case _:
            ask = AskOwner("")
    return replace(ask, holding_line=_passed_on(thread), language=choice.language)


def settled(choice: ThreadChoice | NoReplyReason, understood: Understood) -> frozenset[int]:
    """The attachments that no longer wait for the owner. A receipt does, whatever was said about it."""
    if not isinstance(choice, AnswerContact):
        return frozenset(understood.photos)
    return frozenset(understood.transcripts) if _PAYMENT.search(choice.text) else understood.ids


def composer_for(thread: Thread, choice: ThreadChoice, facts: str) -> Composer:
    if not thread.transcript:
        return Composer(thread, choice, facts)
    published = replace(thread.shown, orders=(), rows=None, openings=None)
    return _AfterTranscript(replace(thread, shown=published), choice, facts)


class _AfterTranscript(Composer):
    def answer(self, choice: AnswerContact) -> Draft:
        draft, thread = super().answer(choice), self._thread
        rows = [f"{each.name} {each.description}" for each in self._items.values()]
        known = "\n".join([self._facts, *self._passages, *rows, thread.known_words])
        goes_further = (
            repeats_note(choice.text, thread.transcript, known)
            or any(each.quantity not in (None, 1) for each in choice.items)
            or confirms_booking(choice.text)
        )
        return replace(draft, fault=draft.fault or NoReplyReason.TRANSCRIPT) if goes_further else draft

    def holding_line(self, text: str) -> Draft:
        """The model's line would say what the note was about, so code writes it."""
        return Draft(_passed_on(self._thread, text))


def _passed_on(thread: Thread, models_words: str = "") -> str:
    said = "\n".join([*thread.contacts_words, thread.transcript, models_words])
    return policy.holding_line(said, thread.language)
