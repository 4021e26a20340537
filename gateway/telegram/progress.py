"""Shows that a turn is working: the typing indicator, and a line for each tool that it starts."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from agent.events import Event, ToolStarted
from agent.plan.listing import PLANNING_TOOL, step_list
from agent.system.background import background_tasks
from agent.system.clock import Clock
from agent.system.text import brief
from gateway.owner.notices import Code, Notice, Span
from gateway.telegram.bot import Bot
from gateway.telegram.failure import TelegramFailure
from gateway.telegram.outbox import TelegramOutbox

# Telegram shows the indicator for five seconds, and takes about one message a second in a chat.
_TYPING_SECONDS = 4.5
_EDIT_SECONDS = 1.5
_LINES_A_MESSAGE = 30
_ARGUMENT_CHARS = 80
# Each of these shows itself in a notice of its own.
_SELF_SHOWING = (
    *("whatsapp_send", "whatsapp_draft", "whatsapp_set", "whatsapp_withdraw"),
    *("change_facts", "set_price", "publish_file", "unpublish_file", "whatsapp_card"),
    *("whatsapp_dismiss", "whatsapp_open_backlog", "order_change", "booking_setup", "booking_change"),
)


class Progress:
    def __init__(self, outbox: TelegramOutbox, clock: Clock) -> None:
        self._outbox = outbox
        self._clock = clock
        self._key = f"progress:{secrets.token_hex(8)}"
        self._lines: list[tuple[Span, ...]] = []
        self._shown = 0
        self._changed = asyncio.Event()

    def listen(self, event: Event) -> None:
        if not isinstance(event, ToolStarted) or event.tool in _SELF_SHOWING:
            return
        if event.tool == PLANNING_TOOL and (steps := step_list(event.args)):
            self._lines.append((f"{steps}\n",))
        else:
            values = event.args.values() if isinstance(event.args, dict) else [event.args]
            arguments = brief(", ".join(map(str, values)), _ARGUMENT_CHARS)
            self._lines.append((f"→ {brief(event.tool, 40)} ", Code(arguments), "\n"))
        self._changed.set()

    @asynccontextmanager
    async def showing(self, bot: Bot, chat: int, waiting: Callable[[], bool]) -> AsyncIterator[None]:
        """`waiting` is true while the turn waits for the owner. The typing indicator would then mislead."""
        try:
            async with background_tasks(self._type(bot, chat, waiting), self._follow()):
                yield
        finally:
            await self._show()

    async def _type(self, bot: Bot, chat: int, waiting: Callable[[], bool]) -> None:
        while True:
            pause = _TYPING_SECONDS
            try:
                if not waiting():
                    await bot.show_typing(chat)
            except TelegramFailure as failure:
                pause = max(pause, failure.retry_after)
            await self._clock.sleep(pause)

    async def _follow(self) -> None:
        while await self._changed.wait():
            self._changed.clear()
            await self._show()
            await self._clock.sleep(_EDIT_SECONDS)

    async def _show(self) -> None:
        count = len(self._lines)
        if count == self._shown:
            return
        for first in range(self._shown - self._shown % _LINES_A_MESSAGE, count, _LINES_A_MESSAGE):
            spans = tuple(span for line in self._lines[first : first + _LINES_A_MESSAGE] for span in line)
            await self._outbox.revise(f"{self._key}:{first}", Notice(spans, quiet=True))
        self._shown = count
