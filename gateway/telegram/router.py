"""Decides where each stored update goes: a command, a topic's responder, or the assistant."""

import asyncio
import logging
import re
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from agent.language import Text, in_language
from agent.system.clock import HOUR, Clock
from agent.system.errors import DeskhandError
from agent.system.text import brief
from gateway.owner.notices import Command, Notice, Press, Reply, Topic
from gateway.rate import Rate
from gateway.telegram.asking import QuestionNotices
from gateway.telegram.bot import Bot
from gateway.telegram.commands import Commands
from gateway.telegram.failure import TelegramFailure
from gateway.telegram.inbox import Inbox
from gateway.telegram.incoming import Incoming, Upload, rejoined
from gateway.telegram.outbox import Target, TelegramOutbox
from gateway.telegram.reading import UNREADABLE, MessageContent, Reader
from gateway.telegram.settings import Config
from gateway.telegram.staff import CHANGED, DEAD_BUTTON, MAX_TOAST_CHARS, UNAVAILABLE, StaffUpdates
from gateway.telegram.turns import Turns, response_to

log = logging.getLogger(__name__)

MAX_GUEST_MESSAGES_AN_HOUR = 60

_COMMAND = re.compile(r"/([a-z0-9_]{1,32})(?:@\w+)?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)
_ASKS_TO_PUBLISH = re.compile(r"\W*(please\W+|por favor\W+)?(publish|publ[ií](ca|que)\w*)\b", re.IGNORECASE)
_SPREADSHEETS = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
_BARE_ANSWER = re.compile(r"\W*(yes|yep|ok|okay|no|s[ií]|sim|n[aã]o|vale|dale|send|👍)\W*", re.IGNORECASE)
# An album or a run of forwards arrives as separate messages, this close together on the network.
_GATHER_SECONDS = 0.5
# An app sends the parts of a long text one after another, so a slow connection spreads them out.
_NEXT_PART_SECONDS = 1.5
_LOOK_SECONDS = 0.05

QUEUED = Text("Queued: I will do this after my current task. /stop ends both.")
SKIPPED = Text("Not started: “{what}”")
INTERRUPTED = Text("⚠️ A restart interrupted “{what}”. Part of it may be done, so I have not run it again.")
WHICH_ONE = Text("Which message is that for? Press its button, or swipe it to reply.")
NO_SUCH_COMMAND = Text("There is no /{name}. /help lists the commands.")
EDITED = Text("I do not follow edits, so the first wording counts. To change it, send a new message.")
NO_WORDS_TAKEN = Text("/{name} takes no words, so I did not read “{what}”. Send that as a message.")
TOO_MANY = Text("That is too many messages, so I am skipping some. Write again in a few minutes.")
FAULT = Text("⚠️ That failed inside Deskhand ({kind}). See: deskhand daemon logs")


class KeyedQueue:
    def __init__(self, tasks: asyncio.TaskGroup) -> None:
        self._tasks = tasks
        self._last: dict[Hashable, asyncio.Task[None]] = {}

    def add(self, queue_key: Hashable, job: Callable[[], Awaitable[None]]) -> None:
        self._last[queue_key] = self._tasks.create_task(self._run(queue_key, job, self._last.get(queue_key)))

    async def _run(
        self, queue_key: Hashable, job: Callable[[], Awaitable[None]], ahead: asyncio.Task[None] | None
    ) -> None:
        try:
            if ahead:
                await asyncio.wait([ahead])
            await job()
        finally:
            if self._last.get(queue_key) is asyncio.current_task():
                del self._last[queue_key]


@dataclass
class UpdateRouter:
    bot: Bot
    inbox: Inbox
    outbox: TelegramOutbox
    questions: QuestionNotices
    reader: Reader
    turns: Turns
    commands: Commands
    config: Config
    queues: KeyedQueue
    clock: Clock

    def __post_init__(self) -> None:
        self._staff = StaffUpdates(self.bot, self.inbox, self.outbox, self.config)
        self._guest_rates: defaultdict[int, Rate] = defaultdict(
            partial(Rate, MAX_GUEST_MESSAGES_AN_HOUR, HOUR, self.clock)
        )
        self._unread: defaultdict[int, deque[tuple[Incoming, int]]] = defaultdict(deque)

    async def resume(self) -> None:
        """Report the updates that a restart interrupted, and handle those that had not started."""
        for update in await self.inbox.unfinished(started=True):
            await self._close([update], INTERRUPTED, what=_described(update))
        for update in await self.inbox.unfinished(started=False):
            await self.take(update)

    async def take(self, update: Incoming) -> None:
        """Start on an update. Nothing here waits for a turn, a responder or the network."""
        if not self.config().telegram.hears(update.user):
            await self.inbox.finish([update])
        elif self.config().telegram.staff_member(update.user):
            self.queues.add(("staff", update.user), partial(self._staff.handle, update))
        elif self._guest(update) and not (rate := self._guest_rates[update.user]).allows():
            # Tell the guest only once. Answering each message would use up the rate limit that the owner's
            # notices need.
            await (self._close([update], TOO_MANY) if rate.refused == 1 else self.inbox.finish([update]))
        elif update.press:
            await self._take_press(update)
        elif update.edited:
            await self._close([update], EDITED)
        elif (typed := self._command_in(update)) and not update.may_go_on:
            await self._take_command(update, typed)
        else:
            self._unread[update.user].append((update, self.turns.stops[update.user]))
            self.queues.add(("read", update.user), partial(self._read_next, update.user))

    def _command_in(self, update: Incoming) -> re.Match[str] | None:
        """Two things only look like commands: /plan with a task, and a sentence such as "/tmp is full"."""
        typed = None if update.forwarded or update.upload else _COMMAND.fullmatch(update.text.strip())
        if not typed or not typed[2]:
            return typed
        name = typed[1].lower()
        is_known = name == "start" or name in self.commands.offered_to(update.user)
        return typed if name != "plan" and (is_known or self._guest(update)) else None

    async def _take_command(self, update: Incoming, typed: re.Match[str]) -> None:
        name, argument = typed[1].lower(), typed[2] or ""
        command = self.commands.offered_to(update.user).get("help" if name == "start" else name)
        if command is None:
            await self._close([update], NO_SUCH_COMMAND, name=name)
        elif command.run_on_file and update.quote and update.quote.uploads:
            self.queues.add(("command", name), partial(self._run_on_files, [update], command))
        elif name in ("stop", "new"):
            # These commands run before the next update is handled, so that they never affect a later message.
            await self._run_command(update, command, argument)
            if argument:
                await self._close([update], NO_WORDS_TAKEN, name=name, what=brief(argument, 80))
        else:
            self.queues.add(("command", name), partial(self._run_command, update, command, argument))

    async def _run_command(self, update: Incoming, command: Command, argument: str) -> None:
        async with self._reporting([update]):
            await self.inbox.start([update])
            notice = await command.run(argument)
            await self.inbox.finish([update], *([notice] if notice else []), guest=self._guest(update))

    async def _run_on_files(self, messages: list[Incoming], command: Command) -> None:
        """The files go to the command alone: they are not saved, and no model hears of them."""
        assert command.run_on_file
        async with self._reporting(messages):
            await self.inbox.start(messages)
            files, typed = _files_in(messages), _COMMAND.fullmatch(messages[0].text.strip())
            words = (typed and len(files) == 1 and typed[2]) or ""
            for upload in files:
                try:
                    data = await self.reader.download(upload)
                    notice = await command.run_on_file(upload.name, data, words)
                except DeskhandError as error:
                    notice = Notice((f"⚠️ {upload.name}: {in_language(self.config.language, error)}",))
                await self.outbox.post(notice)
            await self.inbox.finish(messages)

    async def _holds_spreadsheet(self, messages: list[Incoming]) -> bool:
        """Only files that were just sent are held, so a reply to one lets a model read it."""
        commands = self.commands.listed_for(messages[0].user).values()
        holds = [each.hold_spreadsheet for each in commands if each.hold_spreadsheet]
        sheets = [f for each in messages for f in each.uploads if f.name.lower().endswith(_SPREADSHEETS)]
        notices = [
            notice
            for hold in holds
            for sheet in sheets
            if (notice := await hold(sheet.name, await self.reader.download(sheet)))
        ]
        if notices:
            await self.inbox.finish(messages, *notices)
        return bool(notices)

    def _command_for_files(self, messages: list[Incoming]) -> Command | None:
        """The command in a caption. Plain words count for a spreadsheet, which may have private columns."""
        files, offered = _files_in(messages), self.commands.offered_to(messages[0].user)
        for words in (each.text.strip() for each in messages if files and not each.forwarded):
            name = typed[1].lower() if (typed := _COMMAND.fullmatch(words)) else ""
            if _ASKS_TO_PUBLISH.match(words) and any(f.name.lower().endswith(_SPREADSHEETS) for f in files):
                name = "publish"
            if name in offered and offered[name].run_on_file:
                return offered[name]
        return None

    async def _take_press(self, update: Incoming) -> None:
        target = None if self._guest(update) else await self.outbox.target_of(update.button or "")
        self.queues.add(target and target.topic, partial(self._press, update, target))

    async def _press(self, update: Incoming, target: Target | None) -> None:
        line: str | None = None
        async with self._reporting([update]):
            responder = target and self.outbox.responders.get(target.topic.kind)
            if not target or not responder:
                line = DEAD_BUTTON(self.config.language)
            elif target.outdated:
                line = CHANGED(self.config.language)
            else:
                await self.inbox.start([update])
                line = await responder(Press(target.topic, target.action))
        fits = len(line or "") <= MAX_TOAST_CHARS
        flashed = await self._flash(update, line if fits else None) and fits
        notices = [Notice((line,))] if line and not flashed else []
        await self.inbox.finish([update], *notices, guest=self._guest(update))

    async def _flash(self, update: Incoming, line: str | None) -> bool:
        try:
            await self.bot.answer_press(update.press or "", line)
        except TelegramFailure:  # Telegram takes an answer only for a few seconds after the press.
            return False
        return True

    async def _read_next(self, user: int) -> None:
        if not self._unread[user]:
            return
        messages, stops = await self._gather(self._unread[user])
        async with self._reporting(messages):
            first, *others = rejoined(messages)
            if self._guest(first) and any(
                each.upload or (each.quote and each.quote.uploads) for each in messages
            ):
                await self._close(messages, UNREADABLE)
            elif command := self._command_for_files(messages):
                await self._run_on_files(messages, command)
            elif not others and (typed := self._command_in(first)):
                # Marked as started, so that a restart cannot run the command with only its first part.
                await self.inbox.start(messages)
                await self.inbox.finish(messages[1:])
                await self._take_command(first, typed)
            elif not await self._holds_spreadsheet(messages):
                reading = await self.reader.read(messages)
                for problem in dict.fromkeys(reading.problems):
                    await self.outbox.post(Notice((f"⚠️ {problem}",)), guest=self._guest(first))
                await self._route(messages, reading, stops)

    async def _gather(self, unread: deque[tuple[Incoming, int]]) -> tuple[list[Incoming], int]:
        """The next message, with the rest of its text or album, or the forwards that came with it."""
        first, stops = unread.popleft()
        messages = [first]
        while True:
            last = messages[-1]
            wait = (
                _NEXT_PART_SECONDS if last.may_go_on else _GATHER_SECONDS * bool(last.album or last.forwarded)
            )
            while not unread and wait > 0:
                await asyncio.sleep(_LOOK_SECONDS)
                wait -= _LOOK_SECONDS
            if not unread or unread[0][1] != stops:
                return messages, stops
            if not (unread[0][0].continues(last) or unread[0][0].belongs_with(first)):
                return messages, stops
            messages.append(unread.popleft()[0])

    async def _route(self, messages: list[Incoming], reading: MessageContent, stops: int) -> None:
        first = messages[0]
        words = None if self._guest(first) else reading.own_words
        topic = await self._topic_answered(first) if words else None
        if words and topic and topic.kind in self.outbox.responders:
            self.queues.add(topic, partial(self._reply, messages, Reply(topic, words)))
        elif (
            words
            and not first.quote
            and _BARE_ANSWER.fullmatch(words)
            and await self.outbox.buttons_came_last()
        ):
            await self._close(messages, WHICH_ONE)
        else:
            if self.turns.is_running(first.user):
                queued = Notice((QUEUED(self.config.language),), quiet=True)
                await self.outbox.post(queued, guest=self._guest(first))
            self.queues.add(("turn", first.user), partial(self._turn, messages, reading, stops))

    async def _topic_answered(self, message: Incoming) -> Topic | None:
        quote = message.quote
        if not quote:
            return self.questions.question_in_chat()
        if quote.message and (topic := await self.outbox.topic_of(message.bot, message.user, quote.message)):
            return topic
        # If Telegram never confirmed a message, we have no id for it. Only its buttons show its topic.
        target = await self.outbox.target_of(quote.button or "")
        return target.topic if target else None

    async def _reply(self, messages: list[Incoming], reply: Reply) -> None:
        async with self._reporting(messages):
            await self.inbox.start(messages)
            line = await self.outbox.responders[reply.topic.kind](reply)
            await self.inbox.finish(messages, *([Notice((line,), topic=reply.topic)] if line else []))

    async def _turn(self, messages: list[Incoming], reading: MessageContent, stops: int) -> None:
        first = messages[0]
        async with self._reporting(messages):
            await self.inbox.start(messages)
            if stops != self.turns.stops[first.user] or not self.config().telegram.hears(first.user):
                await self._close(messages, SKIPPED, what=_described(first))
                return
            guest = self._guest(first)
            outcome = await self.turns.run(first.user, reading, guest=bool(guest))
            markdown, notices = response_to(outcome, self.config.language, guest=bool(guest))
            await self.inbox.finish(messages, *notices, guest=guest, markdown=markdown)

    @asynccontextmanager
    async def _reporting(self, updates: Sequence[Incoming]) -> AsyncIterator[None]:
        """If an update fails, tell its sender and go on to the next one."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, DeskhandError):
                log.exception("A Telegram update could not be handled")
            # Guests get no details, because an error may reveal the owner's set-up.
            if self._guest(updates[0]):
                await self._close(updates, UNAVAILABLE)
            elif isinstance(error, DeskhandError):
                await self.inbox.finish(updates, Notice((f"⚠️ {in_language(self.config.language, error)}",)))
            else:
                await self._close(updates, FAULT, kind=type(error).__name__)

    async def _close(self, updates: Sequence[Incoming], phrase: Text, **values: str) -> None:
        notice = Notice((phrase(self.config.language, **values),))
        await self.inbox.finish(updates, notice, guest=self._guest(updates[0]))

    def _guest(self, update: Incoming) -> int | None:
        return None if update.user == self.config().telegram.owner_id else update.user


def _files_in(messages: Sequence[Incoming]) -> list[Upload]:
    """The files that were sent, or else those that were replied to."""
    sent = [upload for each in messages for upload in each.uploads]
    return sent or [upload for each in messages if each.quote for upload in each.quote.uploads]


def _described(update: Incoming) -> str:
    return brief(update.text or update.shared, 80) or (update.upload.name if update.upload else "🔘")
