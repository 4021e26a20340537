"""Where a reply is decided. `Decider.consider` decides on one chat.

A decision stores what should happen: a send in the outbox, a card, or only a line for the digest. The round
does the sending, and the reporter tells the owner.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

from agent.config.model_id import parse_model_id
from agent.engine import EngineError, Failure
from agent.engines.routes import models_named_in
from agent.loop import Loop
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from gateway.whatsapp.business.service import Business
from gateway.whatsapp.deciding import policy, thread_turn
from gateway.whatsapp.deciding.attachments import Attachments, PhotosRefused
from gateway.whatsapp.deciding.choices import AskOwner, ThreadChoice
from gateway.whatsapp.deciding.composing import as_allowed, composer_for, settled
from gateway.whatsapp.deciding.drafts import LOCAL_TURN_SECONDS, draft_answer, in_owners_voice
from gateway.whatsapp.deciding.modes import Modes
from gateway.whatsapp.deciding.outcomes import Outcomes
from gateway.whatsapp.deciding.policy import Situation
from gateway.whatsapp.deciding.thread_turn import Thread, Understood
from gateway.whatsapp.deciding.threads import Batch, Threads, read_batch, situation_of
from gateway.whatsapp.deciding.word_checks import are_about_something_else
from gateway.whatsapp.model import Chat, Mode, NoReplyReason
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.decisions import Action, Decision
from gateway.whatsapp.store.phones import IncidentKind
from gateway.whatsapp.store.store import WhatsAppStore

log = logging.getLogger(__name__)

MAX_TURNS_AT_ONCE = 8
TURN_SECONDS = 45


@dataclass
class Decider:
    phone: str
    store: WhatsAppStore
    modes: Modes
    clock: Clock
    config: SettingsFile
    threads: Threads
    loop: Loop
    business: Business
    attachments: Attachments
    post_codes: Callable[[Chat], Awaitable[None]]
    report_lost_badge: Callable[[str, int], Awaitable[None]]

    def __post_init__(self) -> None:
        self._turns = ModelCallLimit(MAX_TURNS_AT_ONCE, self.clock)

    async def consider(self, chat: Chat, on_slow: Callable[[], None] = lambda: None) -> None:
        """`on_slow` is called if the decision has to wait for a transcript."""
        store = self.store
        async with store.transaction():
            batch = await read_batch(store, chat, self.config().whatsapp.business_texts)
            if batch is None:
                return
            if await self.modes.mode_in(chat) is Mode.NEVER:
                await self._report_lost_badge(batch)
                return
            await self._prepare(batch)
            if not batch.waiting:
                await self._close(batch, outdates_card=False)
                return
            situation = await self._situation(batch)
        understood = await self._understand(batch, situation, on_slow)
        try:
            choice, thread = await self._choose(batch, situation, understood)
        except PhotosRefused:
            understood = replace(understood, photos={})
            choice, thread = await self._choose(batch, situation, understood)
        async with store.transaction():
            # While the model was working, the owner or another chat's decision may have changed things.
            situation = replace(await self._situation(batch), understood=understood.ids)
            if thread and thread.as_owner and situation.mode is Mode.AUTO:
                situation = replace(situation, mode=Mode.DRAFT)
            outcomes = Outcomes(
                store.outbox,
                store.cards,
                store.orders,
                self.business,
                self.clock,
                self.config,
                batch,
                situation,
            )
            if isinstance(choice, NoReplyReason):
                decision = outcomes.decision(Action.REPORT, choice)
            else:
                assert thread
                choice = as_allowed(choice, thread, understood)
                if situation.mode is Mode.DRAFT:
                    choice = in_owners_voice(choice)
                composer = composer_for(thread, choice, await self.threads.facts(self.phone))
                decision = await outcomes.carry_out(choice, composer)
            await outcomes.repeat_confirmations()
            recorded = _with_attachments(decision, batch, settled(choice, understood))
            if recorded.action is Action.REPORT and not (understood.ids and decision.action is Action.LEAVE):
                send_id = None if understood.has_code else await outcomes.say_passed_on()
                recorded = replace(recorded, send_id=send_id)
            await self._record(batch, recorded)
            keeps_card = policy.asks_nothing(situation) or await self._is_beside_card(batch, decision)
            await self._close(batch, outdates_card=not keeps_card)

    async def _situation(self, batch: Batch) -> Situation:
        mode = await self.modes.mode_in(batch.chat)
        situation = await situation_of(self.store, batch, mode, self.config(), self.clock.now())
        return replace(situation, why_closed=self.modes.why_closed())

    async def _report_lost_badge(self, batch: Batch) -> None:
        """A `never` chat opened by accident. The owner is only told that it has been marked as read."""
        if batch.news:
            await self.report_lost_badge(batch.chat.title, len(batch.news))
        await self.store.chats.mark_decided(batch.chat.id, batch.last_id)

    async def _prepare(self, batch: Batch) -> None:
        """Do what does not depend on the decision. It is safe to repeat after a crash."""
        store, chat = self.store, batch.chat
        if batch.owners:
            await store.cards.close_answered(chat.id, batch.owners[-1].id)
        await store.cards.ask_again(chat.phone)
        if await store.orders.of_chat(chat.id):
            await self.business.orders.keep_card(chat.id)
        await self.post_codes(chat)

    async def _understand(
        self, batch: Batch, situation: Situation, on_slow: Callable[[], None]
    ) -> Understood:
        """Nothing unless the owner has turned it on, and nothing if no model would be asked anyway."""
        if not self.config().whatsapp.understand_media:
            return Understood()
        if policy.reason_to_only_report(situation) not in (None, NoReplyReason.ATTACHMENT):
            return Understood()
        return await self.attachments.understand(batch.waiting, on_slow)

    async def _choose(
        self, batch: Batch, situation: Situation, understood: Understood
    ) -> tuple[ThreadChoice | NoReplyReason, Thread | None]:
        """The model's choice and the thread that it saw, or the reason why there is no choice."""
        store = self.store
        if any(each.kind == "voice" for each in batch.waiting):
            # The owner may have closed the chat during the wait.
            situation = await self._situation(batch)
        if rule := policy.reason_to_only_report(replace(situation, understood=understood.ids)):
            return rule, None
        try:
            thread = await self.threads.thread_of(batch, situation.owner_was_asked, understood)
            if not thread_turn.fits(thread.new):
                return NoReplyReason.TOO_MUCH, None
            if situation.mode is Mode.DRAFT:
                thread = await self.threads.in_owners_voice(thread, batch.chat)
            async with self._turns.take():
                choice = await self._with_draft(await self._decide_in_time(thread), thread)
        except DeskhandError as error:
            if understood.photos and isinstance(error, EngineError) and error.failure is Failure.BAD_REQUEST:
                raise self.attachments.note_refusal() from error
            # The router announces its own pauses.
            if not (isinstance(error, EngineError) and error.failure is Failure.PAUSED):
                await store.incidents.begin(self.phone, IncidentKind.MODEL, detail=str(error))
            return NoReplyReason.NO_MODEL, None
        except Exception:
            # If it stayed undecided, this chat would break every round and never be reported.
            log.exception("A thread's turn failed")
            return NoReplyReason.NO_DECISION, None
        await store.incidents.end(self.phone, IncidentKind.MODEL)
        return choice or NoReplyReason.NO_DECISION, thread

    async def _decide_in_time(self, thread: Thread) -> ThreadChoice | None:
        config = self.config()
        pinned = config.whatsapp.model
        models = list(map(parse_model_id, filter(None, pinned))) or models_named_in(config.super_agent)
        is_local = any(model.provider == "ollama" for model in models)
        seconds = config.whatsapp.turn_seconds or (LOCAL_TURN_SECONDS if is_local else TURN_SECONDS)
        try:
            return await self.clock.within(seconds, thread_turn.decide(self.loop, thread, pinned, seconds))
        except TimeoutError:
            raise DeskhandError(f"No model answered in {seconds:g} seconds (whatsapp.turn_seconds)") from None

    async def _with_draft(self, choice: ThreadChoice | None, thread: Thread) -> ThreadChoice | None:
        """In draft mode a card has a draft, even if the model first gave only a reason."""
        if thread.as_owner and isinstance(choice, AskOwner) and not (choice.proposal or choice.items):
            with suppress(DeskhandError, TimeoutError):
                drafting = draft_answer(self.loop, self.config().whatsapp, thread)
                return replace(choice, proposal=await self.clock.within(TURN_SECONDS, drafting))
        return choice

    async def _is_beside_card(self, batch: Batch, decision: Decision) -> bool:
        """Whether both the model and the words say that the new messages are about something else."""
        card = await self.store.cards.waiting_in(batch.chat.id)
        if not card or decision.action not in (Action.REPLY, Action.LEAVE):
            return False
        asked = [message.text for message in await self.threads.on_card(batch)]
        return are_about_something_else(batch.waiting, "\n".join([*asked, card.proposal]))

    async def _record(self, batch: Batch, decision: Decision) -> None:
        decisions = self.store.decisions
        if batch.overtaken and batch.overtaken.reported_at is None:
            await decisions.remove(batch.overtaken)
        await decisions.add(decision)
        log.info(
            "Chat %d: %s%s", batch.chat.id, decision.action, f" ({decision.rule})" if decision.rule else ""
        )

    async def _close(self, batch: Batch, outdates_card: bool) -> None:
        store = self.store
        if card := await store.cards.waiting_in(batch.chat.id):
            await store.cards.follow(card, batch.last_id, outdates_card)
            await self.business.settle(batch.chat)
        await store.backlog.note_read(batch.chat)
        await store.chats.mark_decided(batch.chat.id, batch.last_id)


def _with_attachments(decision: Decision, batch: Batch, settled: frozenset[int]) -> Decision:
    """Whatever was decided about the typed messages, a voice note among them still waits for the owner."""
    unread = [each for each in policy.unread_by_model(batch.waiting) if each.id not in settled]
    if decision.rule or decision.action is Action.CARD or not unread:
        return decision
    action = Action.REPORT if decision.action is Action.LEAVE else decision.action
    return replace(decision, action=action, rule=NoReplyReason.ATTACHMENT)


SLOT_SECONDS = 5.0


class ModelCallLimit:
    """A limit on model calls at once. A slow call frees its slot, so that it does not block others.

    At most twice the limit ever run, because more would overload a small server that is only busy.
    """

    def __init__(self, count: int, clock: Clock) -> None:
        self._clock = clock
        self._recent = asyncio.Semaphore(count)
        self._all = asyncio.Semaphore(2 * count)

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        async with self._all:
            await self._recent.acquire()
            timer = asyncio.create_task(self._clock.wait(asyncio.Event(), SLOT_SECONDS))
            timer.add_done_callback(lambda _: self._recent.release())
            try:
                yield
            finally:
                timer.cancel()
