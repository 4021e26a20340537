"""A chat's turns with the assistant: running one, stopping it, and what is sent back."""

import asyncio
from collections import Counter
from dataclasses import dataclass

from agent.assistant import Assistant, TurnRequest
from agent.channels import CHANNELS
from agent.language import Language, Text, translate
from agent.owner import Owner
from agent.store.conversations import new_conversation_id
from agent.store.database import Database
from agent.system.clock import Clock
from agent.system.text import brief
from agent.turn import Ending, Outcome
from gateway.owner.notices import Notice, file_notice
from gateway.telegram.asking import QuestionNotices
from gateway.telegram.bot import Bot
from gateway.telegram.outbox import TelegramOutbox
from gateway.telegram.progress import Progress
from gateway.telegram.reading import MessageContent

STOPPED = Text("Stopped.")
_UNFINISHED = Text("⚖️ Checked: unfinished ({score:.0%}). {why}")


@dataclass
class Turns:
    assistant: Assistant
    bot: Bot
    database: Database
    outbox: TelegramOutbox
    questions: QuestionNotices
    owner: Owner
    clock: Clock

    def __post_init__(self) -> None:
        self.stops: Counter[int] = Counter()
        """How many times each user has sent /stop. A message that was queued before a /stop is not run."""
        self._running: dict[int, asyncio.Task[Outcome]] = {}

    def is_running(self, user: int) -> bool:
        return user in self._running

    def stop(self, user: int) -> bool:
        """Stop the turn and whatever waits behind it. Say whether a turn was running."""
        self.stops[user] += 1
        return user in self._running and self._running[user].cancel()

    async def start_new_conversation(self, user: int) -> None:
        self.stop(user)
        await self.database.run("DELETE FROM telegram_conversations WHERE user = ?", [user])

    async def run(self, user: int, reading: MessageContent, *, guest: bool) -> Outcome:
        # A task of its own, so that a stop also catches a turn that has not reached the assistant yet.
        self._running[user] = task = asyncio.create_task(self._answer(user, reading, guest))
        try:
            return await task
        except asyncio.CancelledError:
            if (caller := asyncio.current_task()) and caller.cancelling():
                raise
            return Outcome(ending=Ending.ABORTED)
        finally:
            del self._running[user]

    async def _answer(self, user: int, reading: MessageContent, guest: bool) -> Outcome:
        channel = CHANNELS["guest" if guest else "telegram"]
        progress = Progress(self.outbox, self.clock)
        async with progress.showing(self.bot, user, lambda: not guest and self.questions.chat_is_waiting):
            request = TurnRequest(
                "\n\n".join(reading.paragraphs),
                channel,
                await self._conversation(user, channel.name),
                attachments=tuple(reading.attachments),
                outside_text=reading.outside_text,
                owner=None if guest else self.owner,
                listener=None if guest else progress.listen,
            )
            outcome, error = await self.assistant.try_answer(request)
            if error:
                if outcome.text:
                    notice = Notice((), outside_text=outcome.outside_text)
                    await self.outbox.post(notice, guest=user if guest else None, markdown=outcome.text)
                # The stored conversation says that these files were sent, so send them even if there is no
                # reply.
                for file in outcome.files:
                    await self.outbox.post(file_notice(file))
                raise error
            return outcome

    async def _conversation(self, user: int, channel: str) -> str:
        await self.database.run(
            "INSERT OR IGNORE INTO telegram_conversations VALUES (?, ?, ?)",
            [user, channel, new_conversation_id()],
        )
        rows = await self.database.all(
            "SELECT conversation FROM telegram_conversations WHERE user = ? AND channel = ?", [user, channel]
        )
        return str(rows[0]["conversation"])


def response_to(outcome: Outcome, language: Language, *, guest: bool) -> tuple[str, list[Notice]]:
    """The answer's Markdown, and the notices to send: what stands under the answer, then the files."""
    remarks = [f"ℹ️ {note}" for note in dict.fromkeys(outcome.notes)] + [
        _UNFINISHED(
            language, score=verdict.score, why=brief("; ".join(verdict.missing) or verdict.reasoning, 160)
        )
        for verdict in outcome.verdicts[-1:]
        if not verdict.passed
    ]
    footer = ("\n\n" + "\n".join(remarks),) if remarks and not guest else ()
    files = [file_notice(file) for file in outcome.files]
    if outcome.result and outcome.result["_status"] == "paused" and outcome.ending is not Ending.ABORTED:
        # The plan's card has the question, and only a reply to that one resumes it.
        return "", [Notice(footer), *files]
    text = STOPPED(language) if outcome.ending is Ending.ABORTED else outcome.text.strip()
    return text or ("" if files else translate(language, "The model gave no answer.")), [
        Notice(footer, outside_text=outcome.outside_text),
        *files,
    ]
