"""Updates from staff. They go only to the staff desk, never to the assistant or the owner's responders."""

import logging
from contextlib import suppress
from dataclasses import dataclass

from agent.language import Text
from agent.system.errors import DeskhandError
from gateway.owner.notices import Notice, Press, Reply
from gateway.telegram.bot import Bot
from gateway.telegram.failure import TelegramFailure
from gateway.telegram.inbox import Inbox
from gateway.telegram.incoming import Incoming
from gateway.telegram.outbox import Staff, TelegramOutbox
from gateway.telegram.settings import Config

log = logging.getLogger(__name__)

MAX_TOAST_CHARS = 100

DEAD_BUTTON = Text("This button no longer does anything.")
CHANGED = Text("That message has changed, so the button did nothing. Read it again.")
UNAVAILABLE = Text("I cannot answer that right now.")


@dataclass(frozen=True)
class StaffUpdates:
    bot: Bot
    inbox: Inbox
    outbox: TelegramOutbox
    config: Config

    async def handle(self, update: Incoming) -> None:
        await self.inbox.start([update])
        try:
            answer = await self._answer(self.outbox.staff, update) if self.outbox.staff else None
        except Exception as error:
            if not isinstance(error, DeskhandError):
                log.exception("An update from staff could not be handled")
            # An error may reveal the owner's set-up.
            answer = UNAVAILABLE(self.config.language)
        if update.press:
            toast = answer if isinstance(answer, str) and len(answer) <= MAX_TOAST_CHARS else None
            with suppress(TelegramFailure):
                await self.bot.answer_press(update.press, toast)
                answer = None if toast else answer
        notice = Notice((answer,)) if isinstance(answer, str) else answer
        await self.inbox.finish([update], *filter(None, [notice]), guest=update.user)

    async def _answer(self, staff: Staff, update: Incoming) -> Notice | str | None:
        user, language = update.user, self.config.language
        if update.press:
            target = await self.outbox.target_of(update.button or "", guest=user)
            if not target or target.outdated:
                return (CHANGED if target else DEAD_BUTTON)(language)
            return await staff.respond(user, Press(target.topic, target.action))
        words = "" if update.forwarded or update.upload else update.text.strip()
        if words and not words.startswith("/") and (quote := update.quote):
            topic = await self.outbox.topic_of(update.bot, user, quote.message or 0, guest=user)
            target = None if topic else await self.outbox.target_of(quote.button or "", guest=user)
            if topic := topic or (target.topic if target else None):
                return await staff.respond(user, Reply(topic, words))
        name = words[1:].partition(" ")[0].partition("@")[0].lower() if words.startswith("/") else "help"
        commands = staff.commands(user)
        command = commands.get(name) or commands.get("help")
        return await command.run("") if command else None
