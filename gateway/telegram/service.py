"""The Telegram service. Until a token is set, notices stay queued and the library is not loaded."""

import asyncio
import importlib
import logging
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.store.database import Database
from agent.system.background import background_tasks
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.owner.notices import Command
from gateway.owner.questions import AskedIn, OpenQuestions
from gateway.telegram.asking import QuestionNotices, TelegramOwner
from gateway.telegram.failure import TelegramFailure
from gateway.telegram.incoming import Transcribe
from gateway.telegram.outbox import TelegramOutbox
from gateway.telegram.pairing import Invitations, Role
from gateway.telegram.settings import Config

if TYPE_CHECKING:
    from agent.assistant import Assistant
    from gateway.telegram.connection import BotConnection

log = logging.getLogger(__name__)

# These are real time, even under a test's clock: they wait for a person or a socket.
_SETTINGS_CHECK_SECONDS = 0.5
_RESTART_SECONDS = 5
_LAST_SENDS_SECONDS = 2

_FOR_PASSPORT = "cryptography.hazmat.backends"

Commands = Callable[[], Awaitable[Sequence[Command]]]
"""Called before the bot connects, so that the parts that answer can be loaded only then."""


class Telegram:
    def __init__(
        self, home: Home, database: Database, clock: Clock, config: Config, questions: OpenQuestions
    ) -> None:
        self.notices = TelegramOutbox(database, clock)
        self._questions = QuestionNotices(
            questions, database, self.notices, config, self._start_new_conversation
        )
        self.owner = TelegramOwner(self._questions, home, config, AskedIn.BACKGROUND)
        self._home = home
        self._database = database
        self._clock = clock
        self._config = config
        self._connection: BotConnection | None = None
        self._cannot_start: TelegramFailure | None = None
        self._fault: str | None = None

    async def migrate(self) -> None:
        await self._database.migrate("telegram", Path(__file__).with_name("migrations"))

    @asynccontextmanager
    async def running(
        self,
        assistant: "Assistant",
        commands: Commands | None = None,
        transcribe: Transcribe | None = None,
    ) -> AsyncIterator[None]:
        """A command named `status` does not replace /status: its notice is added below."""
        await self._questions.close_leftovers()
        async with background_tasks(self._stay_connected(assistant, commands, transcribe)):
            yield
            # A send that is cut off has to be made again, and may then show twice.
            if self._state()[0] == "connected":
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.notices.flushed(), _LAST_SENDS_SECONDS)

    async def tell_directly(self, line: str) -> bool:
        """Send one line without using the database, for when it cannot be written.

        Return whether it arrived.
        """
        settings = self._config().telegram
        if not (settings.token and settings.owner_id):
            return False
        await asyncio.to_thread(_load, "gateway.telegram.bot")
        from gateway.telegram.bot import Bot
        from gateway.telegram.layout import MessagePart

        try:
            async with aclosing(await asyncio.to_thread(Bot, settings)) as bot:
                await bot.send(settings.owner_id, MessagePart(line), quiet=False)
        except TelegramFailure:
            return False
        return True

    async def invitation(self, role: Role) -> str:
        """A one-time link."""
        username = self._connection.poller.username if self._connection else None
        if not username:
            raise DeskhandError(self._state()[1])
        return f"https://t.me/{username}?start={Invitations(self._home, self._clock).create(role)}"

    async def health(self) -> dict[str, Any]:
        state, detail = self._state()
        return {
            "ok": state in ("connecting", "connected"),
            "state": state,
            "detail": detail,
            "bot": self._connection.poller.username if self._connection else None,
            "queued": await self.notices.queued(),
        }

    async def _start_new_conversation(self, user: int) -> None:
        if self._connection:
            await self._connection.turns.start_new_conversation(user)

    def _state(self) -> tuple[str, str]:
        settings = self._config().telegram
        if not settings.token:
            return "no_token", "Make a bot with @BotFather, then run: deskhand telegram pair"
        if self._fault:
            return (
                "failed",
                f"Telegram's worker failed ({self._fault}) and is restarting: deskhand daemon logs",
            )
        if failure := self._connection.failure if self._connection else self._cannot_start:
            return failure.trouble.value, str(failure)
        if not settings.owner_id:
            return "unpaired", "Nobody owns the bot yet: deskhand telegram pair"
        if self._connection and (username := self._connection.poller.username):
            return "connected", f"@{username}"
        return "connecting", "Connecting"

    async def _stay_connected(
        self, assistant: "Assistant", commands: Commands | None, transcribe: Transcribe | None
    ) -> None:
        while True:
            while not self._config().telegram.token:
                await asyncio.sleep(_SETTINGS_CHECK_SECONDS)
            try:
                await self._connect(assistant, await commands() if commands else (), transcribe)
            except TelegramFailure as failure:
                if not self._cannot_start:
                    log.warning("%s", failure)
                self._cannot_start = failure
                await asyncio.sleep(_RESTART_SECONDS)
            except Exception as error:
                log.exception("Telegram's worker failed")
                self._fault = type(error).__name__
                await asyncio.sleep(_RESTART_SECONDS)
            finally:
                self._connection = self._fault = None

    async def _connect(
        self, assistant: "Assistant", commands: Sequence[Command], transcribe: Transcribe | None
    ) -> None:
        """Run until the token or the address changes."""
        settings = self._config().telegram
        await asyncio.to_thread(_load, "gateway.telegram.connection")
        from gateway.telegram.bot import Bot
        from gateway.telegram.connection import BotConnection

        self._connection = connection = BotConnection(
            self._home,
            self._database,
            self._clock,
            self._config,
            self.notices,
            self._questions,
            assistant,
            commands,
            transcribe,
            await asyncio.to_thread(Bot, settings),
        )
        self._cannot_start = None
        async with asyncio.TaskGroup() as tasks:
            running = tasks.create_task(connection.run())
            audience, staff = self._audience(commands), settings.staff
            while (
                now := self._config().telegram
            ).token == settings.token and now.base_url == settings.base_url:
                if audience != (audience := self._audience(commands)):
                    self.notices.wake()
                    connection.menu_is_stale.set()
                if staff != (staff := now.staff):
                    await self.notices.withdraw_unshared()
                await asyncio.sleep(_SETTINGS_CHECK_SECONDS)
            running.cancel()

    def _audience(self, commands: Sequence[Command]) -> object:
        """All that the menu depends on."""
        settings = self._config()
        return settings.telegram.owner_id, settings.user.language, [each.is_listed() for each in commands]


def _load(module: str) -> None:
    """The library loads 8 MiB of cryptography for Telegram Passport, unless that seems to be missing."""
    hiding = _FOR_PASSPORT not in sys.modules
    if hiding:
        sys.modules[_FOR_PASSPORT] = None  # type: ignore[assignment]
    try:
        importlib.import_module(module)
    finally:
        if hiding:
            sys.modules.pop(_FOR_PASSPORT, None)
