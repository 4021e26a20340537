"""Photos and transcripts on their way to the owner. They follow their digest or card, without a sound."""

from collections.abc import Sequence
from enum import StrEnum

from agent.language import Language, Text, translate
from agent.store.database import Row
from gateway.owner.notices import Bold, Notice, Notices, Topic
from gateway.text.codes import codes_in
from gateway.whatsapp.model import ChatMessage
from gateway.whatsapp.reports.digest import CHAT_TOPIC
from gateway.whatsapp.reports.wording import Line, code_notice, heading, in_full, one_line, spans_of
from gateway.whatsapp.store.store import WhatsAppStore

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
    Transcription.IN_DOUBT: Text("I cannot be sure which file on the phone is this note"),
    Transcription.NO_FILE: Text("no file on the phone matches it"),
    Transcription.TOO_LONG: Text("it is over 10 minutes long, or this hour's 60 are used up"),
}

_ANNOUNCED = """EXISTS (SELECT 1 FROM decisions d WHERE d.chat_id = m.chat_id
    AND m.id BETWEEN first_message AND last_message AND (reported_at IS NOT NULL OR action = 'card'))"""


class FollowUps:
    def __init__(self, store: WhatsAppStore, notices: Notices) -> None:
        self._store = store
        self._notices = notices

    async def add_transcripts(
        self, phone: str, results: Sequence[tuple[ChatMessage, Transcription, str]]
    ) -> None:
        """A code that was spoken goes at once, as a written one does."""
        store = self._store
        async with store.database.transaction():
            for message, outcome, words in results:
                codes = codes_in([words])[0] if outcome is Transcription.HEARD else []
                # The chat may have been forgotten meanwhile.
                kept = await store.database.run(
                    "INSERT INTO voice_notes SELECT id, ?, ? FROM chat_messages WHERE id = ?",
                    [outcome, None if codes else words, message.id],
                )
                if kept and codes:
                    title, language = (await store.chats.chat(message.chat_id)).title, self._store.language
                    spans = code_notice(title, [(words, codes)], language).spans
                    await self._notices.post(Notice((*spans, "\n", Bold(f"🎤 {_TRANSCRIPT(language)}"))))
            await self.post(phone)

    async def post(self, phone: str) -> None:
        """In the caller's transaction. What is posted is no longer kept here."""
        if self._store.modes.is_quiet():
            return
        await self._post_photos(await self._due(phone, "photos", "jpeg"))
        await self._post_transcripts(await self._due(phone, "voice_notes", "words"))

    async def _post_photos(self, rows: list[Row]) -> None:
        # Each chat's first photo goes before any chat's second.
        def rank(row: Row) -> int:
            return sum(each["chat_id"] == row["chat_id"] and each["id"] < row["id"] for each in rows)

        chosen = sorted(sorted(rows, key=rank)[:MAX_PHOTOS_AT_ONCE], key=lambda row: row["id"])
        for row in chosen:
            lines = [_title("🖼", row), *in_full(one_line(row["text"], _CAPTION_LENGTH))]
            if row is chosen[-1] and len(rows) > len(chosen):
                lines.append([Bold(translate(self._store.language, "There are more photos on the phone."))])
            await self._notices.post(
                Notice(spans_of(lines), topic=_topic([row]), photo=row["jpeg"], quiet=True)
            )
        for row in rows:
            await self._store.database.run("DELETE FROM photos WHERE message_id = ?", [row["id"]])

    async def _post_transcripts(self, rows: list[Row]) -> None:
        if rows:
            spans = spans_of(*(_transcript(row, self._store.language) for row in rows))
            await self._notices.post(Notice(spans, topic=_topic(rows), quiet=True))
            await self._store.database.run_many(
                "UPDATE voice_notes SET words = NULL WHERE message_id = ?", [[row["id"]] for row in rows]
            )

    async def _due(self, phone: str, table: str, content: str) -> list[Row]:
        return await self._store.database.all(
            f"""SELECT m.id, chat_id, title, text, time, detail, {table}.* FROM {table}
                CROSS JOIN chat_messages m ON m.id = message_id CROSS JOIN chats c ON c.id = chat_id
                WHERE {content} IS NOT NULL AND phone = ? AND {_ANNOUNCED} ORDER BY message_id""",
            [phone],
        )


def _transcript(row: Row, language: Language) -> list[Line]:
    outcome, title = Transcription(row["outcome"]), _title("🎤", row)
    if outcome is Transcription.HEARD:
        return [title, [Bold(f"{_TRANSCRIPT(language)}:")], *in_full(row["words"])]
    why = one_line(row["words"]) if outcome is Transcription.FAILED else _WHY_NOT[outcome](language)
    return [title, [Bold(f"{_NOT_TRANSCRIBED(language)}: "), why]]


def _title(icon: str, row: Row) -> Line:
    time, length = one_line(row["time"] or ""), one_line(row["detail"] or "")
    return [heading(icon, row["title"]), f" · {time}" * bool(time) + f" ({length})" * bool(length)]


def _topic(rows: list[Row]) -> Topic:
    chats = {row["chat_id"] for row in rows}
    return Topic(CHAT_TOPIC, str(chats.pop()) if len(chats) == 1 else "")
