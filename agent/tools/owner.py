"""Tools that message the owner, send them a file, ask them, or change the assistant's identity."""

import asyncio
from collections.abc import Awaitable, Callable

from agent.config.file import ConfigFile
from agent.config.settings import CoreSettings
from agent.events import FileShared
from agent.identity import Identity
from agent.owner import Question
from agent.system.errors import DeskhandError
from agent.system.files import locate, unmoved
from agent.system.home import Home
from agent.tool import Effect, Intent, tool
from agent.tools.delivery import Format, allowed_format, archive
from agent.turn import Context

MAX_QUESTIONS = 5
MAX_OPTIONS = 8

TellOwner = Callable[[str], Awaitable[None]]
"""Queues a message for the owner, or raises DeskhandError if there is no way to reach them."""


class OwnerTools:
    def __init__(self, home: Home, settings: Callable[[], CoreSettings], tell_owner: TellOwner) -> None:
        self._home = home
        self._settings = settings
        self._tell_owner = tell_owner

    @tool(Effect.TELL_OWNER)
    async def send_telegram(self, context: Context, text: str) -> str:
        """Message the owner on Telegram, apart from your reply."""
        if not text.strip():
            raise DeskhandError("The text is empty.")
        await self._tell_owner(text)
        return "Queued for the owner's Telegram."

    async def _to_send(self, context: Context, path: str, caption: str) -> Intent:
        paths = locate(path, context.turn.directory or self._home.workspace)
        format = allowed_format(paths, self._home, self._settings().file_delivery)
        return Intent(f"Send you {paths[0]}", paths=paths, subject=format)

    @tool(Effect.TELL_OWNER, _to_send)
    async def send_file(self, context: Context, path: str, caption: str = "") -> str:
        """Give the owner a file with your reply."""
        target = unmoved(context.intent.paths[0])
        format: Format = context.intent.subject
        copy = await asyncio.to_thread(archive, target, format, self._home, self._settings().file_delivery)
        shared = FileShared(str(copy), target.name, format.media_type, caption)
        if all(earlier.path != shared.path for earlier in context.turn.outcome.files):
            context.turn.emit(shared)
        # The console finds the file again by this line.
        return f"{target.name} goes with your reply. Kept as media/{copy.name}"

    @tool(Effect.TELL_OWNER)
    async def ask_questions(self, context: Context, questions: list[Question]) -> str:
        """Ask the owner and wait. Options become buttons."""
        turn = context.turn
        if turn.owner is None or not turn.channel.takes_questions:
            raise DeskhandError("Nobody can answer here. Decide, or say in your reply what you need.")
        if not 0 < len(questions) <= MAX_QUESTIONS or any(len(q.options) > MAX_OPTIONS for q in questions):
            raise DeskhandError(f"Ask 1 to {MAX_QUESTIONS} questions, with up to {MAX_OPTIONS} options each.")
        if not all(text.strip() for asked in questions for text in (asked.question, *asked.options)):
            raise DeskhandError("A question or an option is empty.")
        answers = await turn.owner.ask(questions)
        return "\n".join(
            f"Q: {q.question}\nA: {answer}" for q, answer in zip(questions, answers, strict=True)
        )


class IdentityTools:
    def __init__(self, identity: ConfigFile[Identity]) -> None:
        self._identity = identity

    @tool(Effect.WRITE_RECORD)
    async def set_identity(
        self,
        context: Context,
        agent_name: str | None = None,
        owner_name: str | None = None,
        personality: str | None = None,
        owner_context: str | None = None,
    ) -> str:
        """Change your name or manner, or the owner's name or background."""
        given = {
            "agent_name": agent_name,
            "owner_name": owner_name,
            "personality": personality,
            "owner_context": owner_context,
        }
        changes = {key: value for key, value in given.items() if value is not None}
        if not changes:
            raise DeskhandError(f"Give at least one of {', '.join(given)}.")
        await asyncio.to_thread(self._identity.update, dict(changes.items()))
        return f"Changed {', '.join(changes)}."
