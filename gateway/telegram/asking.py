"""Approvals and questions, put to the owner on Telegram."""

import asyncio
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from agent.language import Text, translate
from agent.owner import Approval, Consent, Question, Unanswered
from agent.store.database import Database
from agent.system.clock import Clock
from agent.system.files import write_private
from agent.system.home import Home
from agent.system.text import exact
from gateway.owner.notices import Bold, Button, Code, Notice, Press, Reply, Topic
from gateway.telegram.outbox import TelegramOutbox
from gateway.telegram.settings import Config

TOPIC = "request"
MAX_INLINE_CHARS = 12_000
_MAX_LABEL_CHARS = 30

_REASONS = {
    "credentials": Text("It touches a file that holds credentials."),
    "outside_text": Text(
        "This conversation holds someone else's text: check that this is what you asked for."
    ),
    "risk": Text("It may be risky."),
}
_CHOICES = {
    Consent.ONCE: Text("Once"),
    Consent.THIS_TURN: Text("For this turn"),
    Consent.NO: Text("No"),
}
_HOW_TO_ANSWER = Text("You can reply to this message in your own words.")


@dataclass
class _Open:
    choices: Mapping[str, str]
    """What each button's action stands for, as the owner reads it."""
    takes_text: bool
    in_chat: bool
    action: str = ""
    answer: str = ""
    answered: asyncio.Event = field(default_factory=asyncio.Event)


class Requests:
    """All that waits for the owner's answer."""

    def __init__(self, database: Database, outbox: TelegramOutbox, clock: Clock, config: Config) -> None:
        self._database = database
        self._outbox = outbox
        self._clock = clock
        self._config = config
        self._open: dict[str, _Open] = {}
        outbox.on_response(TOPIC, self._respond)

    @property
    def chat_is_waiting(self) -> bool:
        return any(request.in_chat for request in self._open.values())

    def question_in_chat(self) -> Topic | None:
        """The question that the chat's own turn is waiting on, which needs no swipe to be answered."""
        waiting = (key for key, request in self._open.items() if request.in_chat and request.takes_text)
        return next((Topic(TOPIC, key) for key in waiting), None)

    async def close_leftovers(self) -> None:
        for row in await self._database.all("SELECT id FROM telegram_requests WHERE ending IS NULL"):
            await self._close(
                row["id"], translate(self._config().user.language, "Deskhand restarted before you answered.")
            )

    async def put(self, heading: str, detail: str, notice: Notice, request: _Open) -> None:
        """Post the notice and wait until the request holds its answer, or raise Unanswered."""
        settings, language = self._config().telegram, self._config().user.language
        if not settings.token or not settings.owner_id:
            raise Unanswered("The owner cannot be asked: Telegram is not paired.")
        key, ending = secrets.token_hex(8), translate(language, "The work was stopped before you answered.")
        self._open[key] = request
        try:
            async with self._database.transaction():
                await self._database.run(
                    "INSERT INTO telegram_requests VALUES (?, ?, ?, NULL)", [key, heading, detail]
                )
                await self._outbox.post(replace(notice, key=f"{TOPIC}:{key}", topic=Topic(TOPIC, key)))
            await self._clock.wait(request.answered, 60 * settings.approval_minutes)
            if not request.answered.is_set():
                ending = translate(language, "The time to answer ran out.")
                raise Unanswered(f"The owner did not answer in {settings.approval_minutes} minutes.")
        finally:
            del self._open[key]
            if not request.answered.is_set():
                await self._close(key, ending)

    async def _respond(self, response: Press | Reply) -> str | None:
        key, language = response.topic.id, self._config().user.language
        request = self._open.get(key)
        if request is None or request.answered.is_set():
            row = await self._database.one("SELECT ending FROM telegram_requests WHERE id = ?", [key])
            return translate(language, "This changed nothing. {ending}", ending=(row and row["ending"]) or "")
        if isinstance(response, Press):
            request.action, request.answer = response.action, request.choices[response.action]
        elif request.takes_text:
            request.answer = response.text
        else:
            return translate(language, "An approval needs one of its buttons.")
        request.answered.set()
        await self._close(key, translate(language, "You answered: {answer}", answer=request.answer))
        return None

    async def _close(self, key: str, ending: str) -> None:
        async with self._database.transaction():
            row = await self._database.one("SELECT * FROM telegram_requests WHERE id = ?", [key])
            if row:
                await self._database.run(
                    "UPDATE telegram_requests SET ending = ?, heading = '', detail = '' WHERE id = ?",
                    [ending, key],
                )
                spans = (*_opening(row["heading"], row["detail"]), f"\n{ending}")
                await self._outbox.revise(f"{TOPIC}:{key}", Notice(spans))


class TelegramOwner:
    def __init__(self, requests: Requests, home: Home, config: Config, *, in_chat: bool) -> None:
        self._requests = requests
        self._home = home
        self._config = config
        self._in_chat = in_chat

    async def approve(self, approval: Approval) -> Consent:
        language = self._config().user.language
        heading, detail, file = (
            translate(language, "Allow {tool}?", tool=approval.tool),
            exact(approval.summary),
            None,
        )
        remarks = [_REASONS[approval.reason](language)] if approval.reason in _REASONS else []
        if len(detail) > MAX_INLINE_CHARS:
            file = self._home.outside_results / f"approval-{secrets.token_hex(4)}.txt"
            await asyncio.to_thread(write_private, file, detail)
            detail, remarks = (
                "",
                [translate(language, "It is too long for a message: all of it is in this file."), *remarks],
            )
        labels = {choice.value: _CHOICES[choice](language) for choice in approval.choices}
        notice = Notice(
            (*_opening(heading, detail), *(f"\n{remark}" for remark in remarks)),
            buttons=(tuple(Button(label, action) for action, label in labels.items()),),
            file=file,
        )
        request = _Open(labels, takes_text=False, in_chat=self._in_chat)
        await self._requests.put(heading, detail, notice, request)
        return Consent(request.action)

    async def ask(self, questions: Sequence[Question]) -> list[str]:
        return [await self._ask_one(question) for question in questions]

    async def _ask_one(self, question: Question) -> str:
        options = {
            str(number): option for number, option in enumerate(filter(str.strip, question.options), 1)
        }
        # A button cuts a long label short, so long options are spelled out above numbered buttons.
        numbered = any(len(option) > _MAX_LABEL_CHARS for option in options.values())
        listing = [f"\n{number}. {option}" for number, option in options.items() if numbered]
        notice = Notice(
            (Bold(question.question), *listing, f"\n\n{_HOW_TO_ANSWER(self._config().user.language)}"),
            buttons=tuple(
                (Button(number if numbered else text, number),) for number, text in options.items()
            ),
        )
        request = _Open(options, takes_text=True, in_chat=self._in_chat)
        await self._requests.put(exact(question.question), "", notice, request)
        return request.answer


def _opening(heading: str, detail: str) -> tuple[Bold | Code | str, ...]:
    return (Bold(heading), "\n", Code(detail)) if detail else (Bold(heading),)
