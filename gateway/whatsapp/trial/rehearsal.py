"""What a round would do with a thread: the real turn and the real rules, with no phone and no record."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from agent.config.model_id import parse_model_id
from agent.config.providers import endpoint_of
from agent.config.settings import CoreSettings
from agent.engine import Completion, Engine, Request, TextSink, Usage
from agent.loop import Loop
from agent.spend.ledger import utc
from agent.spend.recorder import cost_of
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.booking import wording
from gateway.booking.openings import Openings
from gateway.booking.records import Reason, Refused
from gateway.whatsapp.deciding import policy, thread_turn
from gateway.whatsapp.deciding.choices import (
    AnswerContact,
    AskOwner,
    Book,
    BookingChange,
    CancelBooking,
    MoveBooking,
    OfferTimes,
    TakeOrder,
    ThreadChoice,
)
from gateway.whatsapp.deciding.composing import Composer, Draft
from gateway.whatsapp.deciding.policy import Situation, with_signature
from gateway.whatsapp.deciding.thread_turn import Thread
from gateway.whatsapp.model import Author, Chat, ChatKind, ChatMessage, Mode, NoReplyReason


@dataclass
class ModelCost:
    models: set[str] = field(default_factory=set)
    usage: Usage = field(default_factory=Usage)
    cost_usd: float | None = 0
    """None if a price is not known."""
    seconds: float = 0

    def __add__(self, other: "ModelCost") -> "ModelCost":
        cost = None if self.cost_usd is None or other.cost_usd is None else self.cost_usd + other.cost_usd
        return ModelCost(
            self.models | other.models, self.usage + other.usage, cost, self.seconds + other.seconds
        )


@dataclass(frozen=True)
class Rehearsed:
    verdict: ThreadChoice | None
    rule: NoReplyReason | None
    """Why there is no verdict, or why its text would be held back."""
    sent: str
    """What the contact would get."""
    bill: ModelCost
    draft: str = ""
    """The text with code's lines, whether or not it may go."""


class _CostCounter:
    """An engine that adds up what one thread costs."""

    def __init__(self, engine: Engine, settings: Callable[[], CoreSettings], clock: Clock) -> None:
        self.bill = ModelCost()
        self._engine = engine
        self._settings = settings
        self._clock = clock

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        started = self._clock.now()
        # The owner is waiting. As unwatched work, an evaluation could trip the breaker on real rounds.
        watched = replace(request, origin=replace(request.origin, watched=True))
        completion = await self._engine.complete(watched, on_text)
        seconds, model = self._clock.now() - started, parse_model_id(completion.model)
        endpoint = endpoint_of(model.provider, self._settings().engines)
        cost = await asyncio.to_thread(cost_of, endpoint, model.name, completion.usage, utc(started))
        self.bill += ModelCost({completion.model}, completion.usage, cost, seconds)
        return completion


@dataclass(frozen=True)
class Rehearser:
    engine: Engine
    home: Home
    settings: Callable[[], CoreSettings]
    clock: Clock
    models: tuple[str, ...]
    """Empty means the usual ones."""

    async def rehearse(self, thread: Thread, mode: Mode = Mode.AUTO) -> Rehearsed:
        """Raises EngineError if no model answers."""
        situation = _situation(thread, mode)
        too_much = None if thread_turn.fits(thread.new) else NoReplyReason.TOO_MUCH
        if rule := policy.reason_to_only_report(situation) or too_much:
            return Rehearsed(None, rule, "", ModelCost())
        counter = _CostCounter(self.engine, self.settings, self.clock)
        verdict = await thread_turn.decide(Loop(counter, self.home, self.settings), thread, self.models)
        if verdict is None:
            return Rehearsed(None, NoReplyReason.NO_DECISION, "", counter.bill)
        composer = Composer(thread, verdict, thread.facts)
        if not (draft := _draft_of(verdict, composer, thread)):
            return Rehearsed(verdict, None, "", counter.bill)
        if rule := composer.reason_against(draft, situation):
            return Rehearsed(verdict, rule, "", counter.bill, draft.text)
        sent = draft.text if thread.introduced else with_signature(draft.text, thread.language)
        return Rehearsed(verdict, None, sent, counter.bill, draft.text)


def _draft_of(choice: ThreadChoice, composer: Composer, thread: Thread) -> Draft | None:
    """What the contact would be sent, if the rules allow it."""
    match choice:
        case AnswerContact():
            return composer.answer(choice)
        case AskOwner(holding_line=text) if text:
            return composer.holding_line(text)
        case TakeOrder():
            return composer.order(choice)[1]
        case OfferTimes():
            return composer.offer(choice)
        case Book() | MoveBooking() | CancelBooking() if thread.shown.openings:
            try:
                return _booking_draft(choice, composer, thread.shown.openings)
            except DeskhandError:
                return Draft("", NoReplyReason.BOOKING)
    return None


def _booking_draft(choice: BookingChange, composer: Composer, openings: Openings) -> Draft:
    """Judged by the free time that the thread was shown, since nothing is held."""
    language = composer.language
    if isinstance(choice, Book):
        phrase, service = wording.BOOKED, openings.setup.service(choice.service)[0]
    elif not (own := next((each for each in openings.own if each.id == choice.booking), None)):
        raise Refused(Reason.NOT_FOUND)
    elif isinstance(choice, CancelBooking):
        return composer.by_code(wording.sentence(wording.CANCELLED, own, language), choice.text)
    else:
        phrase, service = wording.MOVED, own.service
    if starts := openings.free_among(service, [choice.start]):
        text = phrase(language, service=service, when=wording.when(starts[0], language))
        return composer.by_code(text, choice.text)
    if nearest := openings.nearest(service, choice.start):
        return Draft(wording.not_free(nearest, language))
    raise Refused(Reason.TAKEN)


def _situation(thread: Thread, mode: Mode) -> Situation:
    """A person has just written, and nothing else has happened."""
    now = thread.now.timestamp()
    return Situation(
        chat=Chat(0, "", "", None, ChatKind.DIRECT, read_only=False, decided_through=0),
        waiting=[
            ChatMessage(
                0, 0, Author.CONTACT, said.kind, said.text, None, None, said.quoted, None, True, now, now
            )
            for said in thread.new
        ],
        mode=mode,
        age=0,
        owner_answered=False,
        seconds_since_owner=None,
        owner_was_asked=False,
        hold=None,
        restricted=False,
        replies_left_this_hour=1,
    )
