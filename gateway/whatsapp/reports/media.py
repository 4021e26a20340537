"""Photos and transcripts on their way to the owner. They follow their digest or card, without a sound."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from agent.language import Language, Text, translate
from agent.store.database import Database
from gateway.owner.notices import Bold, Notice, Notices, Topic
from gateway.text.codes import codes_in
from gateway.text.marks import one_line
from gateway.whatsapp.deciding.modes import Modes
from gateway.whatsapp.model import ChatMessage
from gateway.whatsapp.reports.digest import CHAT_TOPIC
from gateway.whatsapp.reports.wording import Line, code_notice, heading, in_full, spans_of
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.chats import ChatMedia, Chats, DueMedia

MAX_PHOTOS_AT_ONCE = 4
_CAPTION_LENGTH = 200


class Transcription(StrEnum):
    HEARD = "heard"
    SILENT = "silent"
    IN_DOUBT = "in_doubt"
    NO_FILE = "no_file"
    TOO_LONG = "too_long"
    FAILED = "failed"


_TRANSCRIPT = Text("Machine transcript, may be wrong")
_NOT_TRANSCRIBED = Text("Not transcribed")
_WHY_NOT = {
    Transcription.SILENT: Text("I heard no words"),
    Transcription.IN_DOUBT: Text("I cannot be sure which audio file on the phone belongs to this note"),
    Transcription.NO_FILE: Text("no file on the phone matches it"),
    Transcription.TOO_LONG: Text(
        "it is over 10 minutes long, or the limit of 60 minutes an hour was reached"
    ),
}


@dataclass(frozen=True)
class FollowUps:
    database: Database
    config: SettingsFile
    notices: Notices
    modes: Modes
    chats: Chats
    media: ChatMedia

    async def add_transcripts(
        self, phone: str, results: Sequence[tuple[ChatMessage, Transcription, str]]
    ) -> None:
        """A one-time code that was spoken is posted at once, like a written one."""
        async with self.database.transaction():
            for message, outcome, words in results:
                codes = codes_in([words])[0] if outcome is Transcription.HEARD else []
                kept = await self.media.add_transcript(message, outcome, None if codes else words)
                if kept and codes:
                    chat, language = await self.chats.chat(message.chat_id), self.config.language
                    spans = code_notice(chat.title, [(words, codes)], language).spans
                    await self.notices.post(Notice((*spans, "\n", Bold(f"🎤 {_TRANSCRIPT(language)}"))))
            await self.post(phone)

    async def post(self, phone: str) -> None:
        """Call it in a transaction. What is posted is deleted from the store."""
        if self.modes.is_quiet():
            return
        await self._post_photos(await self.media.due_photos(phone))
        await self._post_transcripts(await self.media.due_transcripts(phone))

    async def _post_photos(self, photos: list[DueMedia]) -> None:
        # Each chat's first photo goes before any chat's second.
        def rank(photo: DueMedia) -> int:
            return sum(
                each.message.chat_id == photo.message.chat_id for each in photos[: photos.index(photo)]
            )

        chosen = sorted(sorted(photos, key=rank)[:MAX_PHOTOS_AT_ONCE], key=lambda photo: photo.message.id)
        for photo in chosen:
            lines = [_title("🖼", photo), *in_full(one_line(photo.message.text, _CAPTION_LENGTH))]
            if photo is chosen[-1] and len(photos) > len(chosen):
                lines.append([Bold(translate(self.config.language, "There are more photos on the phone."))])
            await self.notices.post(
                Notice(spans_of(lines), topic=_topic([photo]), photo=photo.jpeg, quiet=True)
            )
        await self.media.mark_sent(photos)

    async def _post_transcripts(self, notes: list[DueMedia]) -> None:
        if notes:
            spans = spans_of(*(_transcript(note, self.config.language) for note in notes))
            await self.notices.post(Notice(spans, topic=_topic(notes), quiet=True))
            await self.media.mark_sent(notes)


def _transcript(note: DueMedia, language: Language) -> list[Line]:
    outcome, title = Transcription(note.outcome), _title("🎤", note)
    if outcome is Transcription.HEARD:
        return [title, [Bold(f"{_TRANSCRIPT(language)}:")], *in_full(note.words)]
    why = one_line(note.words) if outcome is Transcription.FAILED else _WHY_NOT[outcome](language)
    return [title, [Bold(f"{_NOT_TRANSCRIBED(language)}: "), why]]


def _title(icon: str, attachment: DueMedia) -> Line:
    time, length = one_line(attachment.message.time or ""), one_line(attachment.message.detail or "")
    return [heading(icon, attachment.title), f" · {time}" * bool(time) + f" ({length})" * bool(length)]


def _topic(attachments: list[DueMedia]) -> Topic:
    chats = {each.message.chat_id for each in attachments}
    return Topic(CHAT_TOPIC, str(chats.pop()) if len(chats) == 1 else "")
