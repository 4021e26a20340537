"""The owner's note on the past week. It comes on Monday morning, or as soon after as Deskhand runs."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from statistics import median

from agent.language import Language, Text, translate
from agent.spend.ledger import calls_on, utc
from agent.spend.report import dollars
from agent.store.database import Database
from agent.system.clock import DAY, HOUR, Clock
from agent.system.home import Home
from gateway.owner.notices import USE_A_BUTTON, Bold, Button, Notice, Notices, Press, Reply, Topic
from gateway.text.codes import masked
from gateway.text.marks import one_line
from gateway.text.words import stems_in
from gateway.whatsapp.model import ChatMessage, Mode
from gateway.whatsapp.reports.wording import BAR, Line, spans_of
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.rules import ChatRules
from gateway.whatsapp.store.weeks import Answer, Weeks

WEEK_TOPIC = "whatsapp-week"
MIN_DRAFTS_FOR_AUTO = 10
MIN_SHARE_FOR_AUTO = 0.9

_FROM_HOUR = 9
_QUESTIONS_SHOWN = 3
_QUESTIONS_COMPARED = 2000
_MIN_SHARED_WORDS = 0.6
_GREETINGS = frozenset(stems_in("hi hello hey hola ola oi thanks gracias ok tal tudo bem"))

_ANSWERED = Text("Chats that wrote: {chats}. Answers sent: {answers}, of which {automatic} were automatic.")
_OFFER = Text(
    "Nearly all went as they were. In auto, I answer from your public facts by myself, as your assistant, "
    "and still ask you about the rest."
)


@dataclass(frozen=True)
class WeeklyNote:
    home: Home
    database: Database
    chats: Chats
    rules: ChatRules
    clock: Clock
    config: SettingsFile
    notices: Notices
    set_mode: Callable[[str], Awaitable[object]]

    async def post_if_due(self) -> None:
        settings, weeks = self.config(), Weeks(self.database)
        zone, keep_days = settings.user.zone, settings.whatsapp.keep_days
        now = datetime.fromtimestamp(self.clock.now(), zone)
        end = datetime.combine(now.date() - timedelta(days=now.weekday()), time(), zone)
        start = end - timedelta(days=7)
        week = start.date().isoformat()
        if not settings.whatsapp.weekly_note or now.hour < _FROM_HOUR or await weeks.is_noted(week):
            return
        # What is past its time counts as deleted, even if the daily deletion has not run yet.
        since = max(start.timestamp(), self.clock.now() - keep_days * DAY if keep_days else 0)
        notice = await self._notice(weeks, week, since, end.timestamp())
        async with self.database.transaction(synced=False):
            if notice:
                await self.notices.post(notice)
            await weeks.mark_noted(week)

    async def _notice(self, weeks: Weeks, week: str, start: float, end: float) -> Notice | None:
        settings, language = self.config().whatsapp, self.config.language
        messages = await weeks.messages(start, end)
        answers, drafts = await weeks.answers(start, end), await weeks.drafts(start, end)
        ids = {each.chat_id for each in messages} | {each.chat_id for each in answers} | dict(drafts).keys()
        chats = await self.chats.by_id(ids)
        shown = {chat_id for chat_id, chat in chats.items() if not await self.rules.is_never(chat)}
        if not (messages := [each for each in messages if each.chat_id in shown]):
            return None
        unchanged = [is_unchanged for chat_id, is_unchanged in drafts if chat_id in shown]
        writers = len({each.chat_id for each in messages})
        figures = [
            *_answer_lines(writers, [each for each in answers if each.chat_id in shown], language),
            await asyncio.to_thread(self._cost_line, start, end),
        ]
        if unchanged:
            counts = {"unchanged": sum(unchanged), "drafts": len(unchanged)}
            figures.append(translate(language, "Drafts sent unchanged: {unchanged} of {drafts}.", **counts))
        buttons = [Button(translate(language, "Stop these notes"), "stop")]
        is_ready = len(unchanged) >= MIN_DRAFTS_FOR_AUTO and sum(unchanged) >= MIN_SHARE_FOR_AUTO * len(
            unchanged
        )
        if is_ready and Mode(settings.mode) is Mode.DRAFT:
            figures.append(_OFFER(language))
            buttons.insert(0, Button(translate(language, "Switch to auto"), "auto"))
        asked: list[Line] = [
            [f"{BAR}{one_line(text, 120)} ({count})"]
            for text, count in await asyncio.to_thread(repeated_questions, messages)
        ]
        spans = spans_of(
            [[Bold(translate(language, "📊 Your week on WhatsApp"))], *([line] for line in figures)],
            [[Bold(translate(language, "Asked in several chats:"))], *asked] if asked else [],
        )
        rows = tuple((button,) for button in buttons)
        return Notice(spans, f"{WEEK_TOPIC}:{week}", Topic(WEEK_TOPIC, week), rows, quiet=True)

    def _cost_line(self, start: float, end: float) -> str:
        first, language = utc(start).date(), self.config.language
        days = (first + timedelta(days=each) for each in range((utc(end).date() - first).days + 1))
        costs = [
            call.cost_usd
            for day in days
            for call in calls_on(self.home, day)
            if call.channel == "whatsapp" and not call.error and start <= call.at.timestamp() < end
        ]
        line = translate(language, "Cost of the model: {cost}.", cost=dollars(sum(filter(None, costs))))
        unknown = translate(language, "Calls with no known price: {count}.", count=costs.count(None))
        return f"{line} {unknown}" if None in costs else line

    async def respond(self, response: Press | Reply) -> str | None:
        language = self.config.language
        if not isinstance(response, Press):
            return USE_A_BUTTON(language)
        if response.action == "stop":
            self.config.update({"whatsapp.weekly_note": False})
            return translate(language, "No more weekly notes. The setting is whatsapp.weekly_note.")
        if Mode(self.config().whatsapp.mode) is not Mode.DRAFT:
            return translate(language, "The mode has changed since this note. See /mode.")
        await self.set_mode(Mode.AUTO.value)
        return translate(language, "I now answer by myself. To go back: /mode draft")


def _answer_lines(chats: int, answers: Sequence[Answer], language: Language) -> list[str]:
    automatic = sum(each.is_automatic for each in answers)
    lines = [_ANSWERED(language, chats=chats, answers=len(answers), automatic=automatic)]
    if answers:
        seconds = median(each.seconds for each in answers)
        size, unit = (1, "s") if seconds < 120 else (60, "min") if seconds < 2 * HOUR else (HOUR, "h")
        lines.append(translate(language, "Typical wait: {time}.", time=f"{seconds / size:.0f} {unit}"))
    return lines


def repeated_questions(messages: Sequence[ChatMessage]) -> list[tuple[str, int]]:
    """The questions that most chats asked, each in its shortest wording and with the number of chats."""
    groups = defaultdict[frozenset[str], list[ChatMessage]](list)
    questions = [
        each for each in messages if each.kind == "text" and any(mark in each.text for mark in "?¿？")
    ]
    for message in questions[-_QUESTIONS_COMPARED:]:
        stems = frozenset(stems_in(message.text)) - _GREETINGS
        if stems and masked([message.text]) == [message.text]:
            alike = (each for each in groups if len(each & stems) >= _MIN_SHARED_WORDS * len(each | stems))
            groups[next(alike, stems)].append(message)
    counted = [
        (min((each.text for each in group), key=len), len({each.chat_id for each in group}))
        for group in groups.values()
    ]
    return sorted((each for each in counted if each[1] > 1), key=lambda each: -each[1])[:_QUESTIONS_SHOWN]
