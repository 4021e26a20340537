"""Approvals and questions, put to the owner on Telegram."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from agent.language import Language, Text, translate
from agent.owner import Approval, Consent, NamedApproval, NamedQuestion, Question, Unanswered
from agent.reasons import why_asked
from agent.store.database import Database
from agent.system.files import write_private
from agent.system.home import Home
from agent.system.text import exact
from gateway.owner.notices import Bold, Button, Code, Notice, Press, Reply, Topic
from gateway.owner.questions import QUESTION_TOPIC, AskedIn, OpenQuestion, OpenQuestions, notice_key
from gateway.telegram.outbox import TelegramOutbox
from gateway.telegram.settings import Config

MAX_INLINE_CHARS = 12_000
_MAX_LABEL_CHARS = 30

_NEW_CONVERSATION = "new"

_CHOICES = {
    Consent.ONCE: Text("Once"),
    Consent.THIS_TURN: Text("For this turn"),
    Consent.NO: Text("No"),
}
_HOW_TO_ANSWER = Text("You can reply to this message in your own words.")
_STARTED_ANEW = Text("Not done. This is a new conversation: send your request again.")


class QuestionNotices:
    """Shows open questions as notices, and passes the owner's answers back.

    Each has a row in the database, so that its buttons can be removed after a restart.
    """

    def __init__(
        self,
        questions: OpenQuestions,
        database: Database,
        outbox: TelegramOutbox,
        config: Config,
        start_new_conversation: Callable[[int], Awaitable[None]],
    ) -> None:
        self._questions = questions
        self._database = database
        self._outbox = outbox
        self._config = config
        self._start_new_conversation = start_new_conversation
        outbox.on_response(QUESTION_TOPIC, self._respond)

    @property
    def chat_is_waiting(self) -> bool:
        return bool(self._questions.asked_in(AskedIn.TELEGRAM_CHAT))

    def question_in_chat(self) -> Topic | None:
        """The question that the chat's own turn waits for. A plain message answers it, with no swipe."""
        for id, question in self._questions.asked_in(AskedIn.TELEGRAM_CHAT).items():
            if not isinstance(question.content, Approval):
                return Topic(QUESTION_TOPIC, id)
        return None

    async def close_leftovers(self) -> None:
        for row in await self._database.all("SELECT id FROM telegram_requests WHERE ending IS NULL"):
            await self._close(
                row["id"], translate(self._config.language, "Deskhand restarted before you answered.")
            )

    async def ask(self, question: OpenQuestion, heading: str, detail: str, notice: Notice) -> str:
        """Post the notice and return the owner's answer, or raise Unanswered."""
        settings, language = self._config().telegram, self._config.language
        is_paired = settings.token and settings.owner_id
        if not is_paired and not (isinstance(question.content, Approval) and self._questions.console_is_open):
            raise Unanswered("The owner cannot be asked: Telegram is not paired. Run: deskhand telegram pair")
        key, ending = question.id, translate(language, "The work was stopped before you answered.")
        try:
            with self._questions.opened(question):
                if is_paired:
                    await self._post(key, heading, detail, notice)
                if await self._questions.wait(question, 60 * settings.approval_minutes):
                    return question.answers[0]
            ending = translate(language, "The time to answer ran out.")
            raise Unanswered(f"The owner did not answer in {settings.approval_minutes} minutes.")
        finally:
            if question.answered_in_api:
                choice = _CHOICES[Consent(question.answers[0])](language)
                ending = translate(language, "You answered in the console: {answer}", answer=choice)
            if question.answered_in_api or not question.answered.is_set():
                await self._close(key, ending)

    async def _post(self, key: str, heading: str, detail: str, notice: Notice) -> None:
        async with self._database.transaction():
            await self._database.run(
                "INSERT INTO telegram_requests VALUES (?, ?, ?, NULL)", [key, heading, detail]
            )
            await self._outbox.post(replace(notice, key=notice_key(key), topic=Topic(QUESTION_TOPIC, key)))

    async def _respond(self, response: Press | Reply) -> str | None:
        key, language = response.topic.id, self._config.language
        question = self._questions.asked_in(AskedIn.TELEGRAM_CHAT, AskedIn.BACKGROUND).get(key)
        if question is None:
            row = await self._database.one("SELECT ending FROM telegram_requests WHERE id = ?", [key])
            return translate(language, "This changed nothing. {ending}", ending=(row and row["ending"]) or "")
        if not isinstance(question.content, Approval):
            options = _options(question.content[0])
            answer = shown = options[response.action] if isinstance(response, Press) else response.text
        elif isinstance(response, Press) and response.action == _NEW_CONVERSATION:
            self._questions.answer(question, [Consent.NO])
            if owner := self._config().telegram.owner_id:
                await self._start_new_conversation(owner)
            await self._close(key, _STARTED_ANEW(language))
            return None
        elif isinstance(response, Press):
            answer, shown = response.action, _labels(question.content, language)[response.action]
        else:
            return translate(language, "An approval needs one of its buttons.")
        self._questions.answer(question, [answer])
        await self._close(key, translate(language, "You answered: {answer}", answer=shown))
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
                await self._outbox.revise(notice_key(key), Notice(spans))


class TelegramOwner:
    def __init__(self, notices: QuestionNotices, home: Home, config: Config, asked_in: AskedIn) -> None:
        self._notices = notices
        self._home = home
        self._config = config
        self._asked_in = asked_in

    async def approve(self, approval: Approval) -> Consent:
        language = self._config.language
        heading = translate(language, "Allow {tool}?", tool=approval.tool)
        detail, file = exact(approval.summary), None
        waiting = OpenQuestion(approval, self._asked_in)
        if isinstance(approval, NamedApproval):
            waiting.id = approval.key
            heading, _, detail = detail.partition("\n")
        remarks = [why] if (why := why_asked(approval, language)) else []
        if len(detail) > MAX_INLINE_CHARS:
            file = self._home.outside_results / f"approval-{secrets.token_hex(4)}.txt"
            await asyncio.to_thread(write_private, file, detail)
            detail = ""
            remarks.insert(0, translate(language, "It is too long for a message: all of it is in this file."))
        buttons = [tuple(Button(label, action) for action, label in _labels(approval, language).items())]
        if approval.new_conversation_helps and self._asked_in is AskedIn.TELEGRAM_CHAT:
            buttons.append((Button(translate(language, "Start a new conversation"), _NEW_CONVERSATION),))
        notice = Notice(
            (*_opening(heading, detail), *(f"\n{remark}" for remark in remarks)),
            buttons=tuple(buttons),
            file=file,
        )
        return Consent(await self._notices.ask(waiting, heading, detail, notice))

    async def ask(self, questions: Sequence[Question]) -> list[str]:
        return [await self._ask_one(question) for question in questions]

    async def _ask_one(self, question: Question) -> str:
        options = _options(question)
        # A button cuts a long label short, so long options are listed in the text, with numbered buttons.
        numbered = any(len(option) > _MAX_LABEL_CHARS for option in options.values())
        listing = [f"\n{number}. {option}" for number, option in options.items() if numbered]
        notice = Notice(
            (Bold(question.question), *listing, f"\n\n{_HOW_TO_ANSWER(self._config.language)}"),
            buttons=tuple(
                (Button(number if numbered else text, number),) for number, text in options.items()
            ),
        )
        waiting = OpenQuestion((question,), self._asked_in)
        if isinstance(question, NamedQuestion):
            waiting.id = question.key
        return await self._notices.ask(waiting, exact(question.question), "", notice)


def _opening(heading: str, detail: str) -> tuple[Bold | Code | str, ...]:
    return (Bold(heading), "\n", Code(detail)) if detail else (Bold(heading),)


def _labels(approval: Approval, language: Language) -> dict[str, str]:
    """The label of each button, by its action."""
    # Under a message or a fact, "Once" would seem to say how often it is sent or told.
    is_plain = isinstance(approval, NamedApproval) and Consent.THIS_TURN not in approval.choices
    labels = _CHOICES | {Consent.ONCE: Text("Yes")} if is_plain else _CHOICES
    return {choice.value: labels[choice](language) for choice in approval.choices}


def _options(question: Question) -> dict[str, str]:
    """The text of each option, by its button's action."""
    return {str(number): option for number, option in enumerate(filter(str.strip, question.options), 1)}
