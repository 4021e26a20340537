"""The tasks that run for one bot token. Importing this module loads the Telegram library."""

import asyncio
import logging
from collections.abc import Sequence

from agent.assistant import Assistant
from agent.language import Text, translate
from agent.store.database import Database
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.owner.notices import Command, Notice
from gateway.owner.questions import AskedIn
from gateway.telegram.asking import QuestionNotices, TelegramOwner
from gateway.telegram.bot import Bot
from gateway.telegram.commands import Commands
from gateway.telegram.failure import BotError, TelegramFailure
from gateway.telegram.inbox import Inbox
from gateway.telegram.incoming import Incoming, Transcribe
from gateway.telegram.outbox import TelegramOutbox
from gateway.telegram.pairing import Invitations
from gateway.telegram.poller import Poller
from gateway.telegram.reading import Reader
from gateway.telegram.router import KeyedQueue, UpdateRouter
from gateway.telegram.sender import Sender
from gateway.telegram.settings import Config
from gateway.telegram.turns import Turns

log = logging.getLogger(__name__)

_MENU_RETRY_SECONDS = 60

_PAIRED = Text("Paired. I report here, and do what you ask. /help lists the commands.")


class BotConnection:
    def __init__(
        self,
        home: Home,
        database: Database,
        clock: Clock,
        config: Config,
        outbox: TelegramOutbox,
        questions: QuestionNotices,
        assistant: Assistant,
        commands: Sequence[Command],
        transcribe: Transcribe | None,
        bot: Bot,
    ) -> None:
        self.menu_is_stale = asyncio.Event()
        self._bot = bot
        self._clock = clock
        self._config = config
        self._outbox = outbox
        self._inbox = Inbox(database, outbox)
        self._invitations = Invitations(home, clock)
        self._tasks = asyncio.TaskGroup()
        owner = TelegramOwner(questions, home, config, AskedIn.TELEGRAM_CHAT)
        self.turns = turns = Turns(assistant, bot, database, outbox, questions, owner, clock)
        reader = Reader(bot, outbox, home, clock, config, transcribe)
        self._commands = Commands(config, turns, commands)
        self._router = UpdateRouter(
            bot,
            self._inbox,
            outbox,
            questions,
            reader,
            turns,
            self._commands,
            config,
            KeyedQueue(self._tasks),
            clock,
        )
        self._to_owner = Sender(bot, outbox, home, clock, config, guests=False)
        self._to_guests = Sender(bot, outbox, home, clock, config, guests=True)
        self.poller = Poller(bot, outbox, clock, config, self._receive)

    @property
    def failure(self) -> TelegramFailure | None:
        return self.poller.failure or self._to_owner.failure

    async def run(self) -> None:
        try:
            async with self._tasks:
                await self._router.resume()
                for job in (self._to_owner.run, self._to_guests.run, self.poller.run, self._keep_menu):
                    self._tasks.create_task(job())
        finally:
            await self._bot.aclose()

    async def _receive(self, updates: list[Incoming]) -> None:
        # A stranger's message is neither stored nor answered.
        heard = [
            update
            for update in updates
            if not await self._pair(update) and self._config().telegram.hears(update.user)
        ]
        for update in await self._inbox.store(heard) if heard else ():
            await self._router.take(update)

    async def _pair(self, update: Incoming) -> bool:
        command, _, code = update.text.partition(" ")
        if command != "/start" or not code or update.forwarded:
            return False
        try:
            role = self._invitations.redeem(code.strip(), update.user, self._config)
        except DeskhandError as error:
            log.error("Pairing failed: %s", error)
            return False
        language = self._config.language
        if role == "owner":
            await self._outbox.post(Notice((_PAIRED(language),)))
        elif role == "staff" and self._outbox.staff:
            await self._outbox.staff.applied(update.user, update.name, update.username)
        elif role == "guest":
            await self._outbox.post(
                Notice((translate(language, "Welcome. You can chat with me here."),)), guest=update.user
            )
            await self._outbox.post(
                Notice(
                    (translate(language, "A guest opened your invitation: user {user}.", user=update.user),)
                )
            )
        return role is not None

    async def _keep_menu(self) -> None:
        """Only the owner's chat gets a menu, so that a stranger learns nothing from it."""
        while True:
            self.menu_is_stale.clear()
            owner, language = self._config().telegram.owner_id, self._config.language
            try:
                if owner:
                    offered = self._commands.listed_for(owner).items()
                    await self._bot.set_menu(
                        owner, {name: each.description(language) for name, each in offered}
                    )
            except TelegramFailure as failure:
                if failure.trouble is not BotError.REFUSED:
                    await self._clock.wait(self.menu_is_stale, max(_MENU_RETRY_SECONDS, failure.retry_after))
                    continue
                log.warning("The command menu was not set. %s", failure)
            await self.menu_is_stale.wait()
