"""What a round would do with a thread: the real turn and the real rules, with no phone and no record."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime

from agent.config.model_id import parse_model_id
from agent.config.providers import endpoint_of
from agent.config.settings import CoreSettings
from agent.engine import Completion, Engine, EngineError, Failure, Request, TextSink, Usage
from agent.loop import Loop
from agent.spend.ledger import utc
from agent.spend.recorder import cost_of
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.booking import wording
from gateway.booking.openings import Openings
from gateway.booking.records import BookingRefused, RefusalReason
from gateway.booking.times import merged, parse_start
from gateway.whatsapp.deciding import policy, thread_turn
from gateway.whatsapp.deciding.choices import (
    AnswerContact,
    AskOwner,
    Book,
    BookingChange,
    CancelBooking,
    OfferTimes,
    TakeOrder,
    TellOwner,
    ThreadChoice,
)
from gateway.whatsapp.deciding.composing import Composer, Draft, as_allowed, composer_for
from gateway.whatsapp.deciding.drafts import in_owners_voice
from gateway.whatsapp.deciding.policy import Situation, with_signature
from gateway.whatsapp.deciding.thread_turn import Thread, Understood
from gateway.whatsapp.model import NO_TERMS, Author, Chat, ChatKind, ChatMessage, Mode, NoReplyReason, Terms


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
    terms: Terms = NO_TERMS
    """The items and the file in what is sent."""
    slot: datetime | None = None
    """The time that would be booked, moved to or cancelled."""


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
        too_much = None if thread_turn.fits(thread.new) else NoReplyReason.TOO_MUCH
        if rule := policy.reason_to_only_report(_situation(thread, mode)) or too_much:
            return Rehearsed(None, rule, "", ModelCost())
        thread = replace(thread, as_owner=mode is Mode.DRAFT)
        counter = _CostCounter(self.engine, self.settings, self.clock)
        try:
            verdict = await thread_turn.decide(Loop(counter, self.home, self.settings), thread, self.models)
        except EngineError as error:
            if error.failure is not Failure.BAD_REQUEST or not any(said.photo for said in thread.new):
                raise
            # As in a round, a model that cannot see is asked again without the photos.
            unseen = [replace(said, photo=None) for said in thread.new]
            return await self.rehearse(replace(thread, new=unseen), mode)
        if verdict is None:
            return Rehearsed(None, NoReplyReason.NO_DECISION, "", counter.bill)
        return replace(outcome_of(thread, verdict, mode), bill=counter.bill)


def outcome_of(thread: Thread, choice: ThreadChoice, mode: Mode = Mode.AUTO) -> Rehearsed:
    """What the rules and the composing code make of a choice."""
    choice = as_allowed(choice, thread, _understood(thread))
    if mode is Mode.DRAFT:
        choice = in_owners_voice(choice)
    composer = composer_for(thread, choice, thread.facts)
    draft, slot = None, None
    if isinstance(choice, BookingChange) and thread.shown.openings:
        try:
            draft, slot = _booking_draft(choice, composer, thread.shown.openings)
        except DeskhandError:
            draft = Draft("", NoReplyReason.BOOKING)
    if not (draft := draft or _draft_of(choice, composer)):
        return Rehearsed(choice, None, "", ModelCost())
    if rule := composer.reason_against(draft, _situation(thread, mode)):
        return Rehearsed(choice, rule, "", ModelCost(), draft.text)
    sent = draft.text if thread.introduced else with_signature(draft.text, thread.language)
    return Rehearsed(choice, None, sent, ModelCost(), draft.text, draft.terms, slot)


def _draft_of(choice: ThreadChoice, composer: Composer) -> Draft | None:
    """What the contact would be sent, if the rules allow it."""
    match choice:
        case AnswerContact():
            return composer.answer(choice)
        case AskOwner(holding_line=text) | TellOwner(acknowledgement=text) if text:
            return composer.holding_line(text)
        case TakeOrder():
            return composer.order(choice)[1]
        case OfferTimes():
            return composer.offer(choice)
    return None


def _booking_draft(
    choice: BookingChange, composer: Composer, openings: Openings
) -> tuple[Draft, datetime | None]:
    """With the time that it confirms. Judged by the free time that was shown, since nothing is held."""
    language = composer.language
    if isinstance(choice, Book):
        phrase, service = wording.BOOKED, openings.setup.service(choice.service)[0]
        start = parse_start(choice.start, openings.zone)[0]
        freed = [each for each in openings.own if (each.service, each.interval[0]) == (service, start)]
    elif not (own := next((each for each in openings.own if each.id == choice.booking), None)):
        raise BookingRefused(RefusalReason.NOT_FOUND)
    elif isinstance(choice, CancelBooking):
        return composer.by_code(wording.sentence(wording.CANCELLED, own, language), choice.text), own.start
    else:
        phrase, service, freed = wording.MOVED, own.service, [own]
    # A booking is not in its own way, whether it is moved or asked for again.
    openings = replace(openings, free=merged([*openings.free, *(each.interval for each in freed)]))
    if starts := openings.free_among(service, [choice.start]):
        if not composer.when_open(starts, openings.setup.service(service)[1]):
            raise BookingRefused(RefusalReason.CLOSED)
        text = phrase(language, service=service, when=wording.when(starts[0], language))
        return composer.by_code(text, choice.text), starts[0]
    if nearest := composer.when_open(openings.nearest(service, choice.start), 0):
        return Draft(wording.not_free(nearest, language)), None
    raise BookingRefused(RefusalReason.TAKEN)


def _understood(thread: Thread) -> Understood:
    """Here a message's id is its place among the new ones."""
    return Understood(
        {at: said.transcript for at, said in enumerate(thread.new) if said.transcript},
        {at: said.photo for at, said in enumerate(thread.new) if said.photo},
    )


def _situation(thread: Thread, mode: Mode) -> Situation:
    """A person has just written, and nothing else has happened."""
    now = thread.now.timestamp()
    return Situation(
        chat=Chat(0, "", "", None, ChatKind.DIRECT, read_only=False, decided_through=0),
        waiting=[
            ChatMessage(
                at, 0, Author.CONTACT, said.kind, said.text, None, None, said.quoted, None, True, now, now
            )
            for at, said in enumerate(thread.new)
        ],
        mode=mode,
        age=0,
        owner_answered=False,
        seconds_since_owner=None,
        owner_was_asked=False,
        hold=None,
        restricted=False,
        replies_left_this_hour=1,
        understood=_understood(thread).ids,
    )
