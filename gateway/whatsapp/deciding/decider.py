"""Where a reply is decided. `Decider.consider` decides on one chat.

A decision stores what should happen: a send in the outbox, a card, or only a line for the digest. The round
does the sending, and the reporter tells the owner.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import datetime

from agent.config.model_id import parse_model_id
from agent.engine import EngineError, Failure
from agent.engines.routes import models_named_in
from agent.identity import Identity
from agent.loop import Loop
from agent.system.clock import DAY, Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.whatsapp.deciding import guard, policy, thread_turn
from gateway.whatsapp.deciding.policy import Situation, holding_line, with_signature
from gateway.whatsapp.deciding.situation import Batch, Modes, read_batch, situation_of, thread_messages
from gateway.whatsapp.deciding.thread_turn import (
    AnswerContact,
    AskOwner,
    Leave,
    TellOwner,
    Thread,
    ThreadChoice,
    ThreadMessage,
)
from gateway.whatsapp.deciding.word_checks import are_about_something_else
from gateway.whatsapp.model import (
    Author,
    Chat,
    ChatMessage,
    Mode,
    NoReplyReason,
    OrderedBy,
)
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.decisions import Action, Decision
from gateway.whatsapp.store.facts import facts_at
from gateway.whatsapp.store.phones import IncidentKind
from gateway.whatsapp.store.store import WhatsAppStore

log = logging.getLogger(__name__)

MAX_TURNS_AT_ONCE = 8
TURN_SECONDS = 45
# A model on the owner's own machine has to be loaded first, and takes its calls one after another.
LOCAL_TURN_SECONDS = 180
_REMARK_LENGTH = 300


class Decider:
    def __init__(
        self,
        phone: str,
        store: WhatsAppStore,
        modes: Modes,
        clock: Clock,
        config: SettingsFile,
        home: Home,
        identity: Callable[[], Identity],
        loop: Loop,
        post_codes: Callable[[Chat], Awaitable[None]],
        report_lost_badge: Callable[[str, int], Awaitable[None]],
    ) -> None:
        self._phone = phone
        self._store = store
        self._modes = modes
        self._clock = clock
        self._config = config
        self._home = home
        self._identity = identity
        self._loop = loop
        self._post_codes = post_codes
        self._post_lost_badge = report_lost_badge
        self._turns = ModelCallLimit(MAX_TURNS_AT_ONCE, clock)

    async def consider(self, chat: Chat) -> None:
        store = self._store
        async with store.transaction():
            batch = await read_batch(store, chat, self._config().whatsapp.business_texts)
            if batch is None:
                return
            if await self._modes.mode_in(chat) is Mode.NEVER:
                await self._report_lost_badge(batch)
                return
            await self._prepare(batch)
            if not batch.waiting:
                await self._close(batch, outdates_card=False)
                return
            situation = await self._situation(batch)
        rule = policy.reason_to_only_report(situation)
        choice, thread = (rule, None) if rule else await self._ask_model(batch, situation)
        async with store.transaction():
            # While the model was working, the owner or another chat's decision may have changed things.
            situation = await self._situation(batch)
            decision = await self._carry_out(choice, batch, situation, thread)
            await self._record(batch, _with_attachments(decision, batch))
            keeps_card = policy.asks_nothing(situation) or await self._is_beside_card(batch, decision)
            await self._close(batch, outdates_card=not keeps_card)

    async def _situation(self, batch: Batch) -> Situation:
        mode = await self._modes.mode_in(batch.chat)
        return await situation_of(self._store, batch, mode, self._config(), self._clock.now())

    async def _report_lost_badge(self, batch: Batch) -> None:
        """A `never` chat opened by accident. The owner is only told that it has been marked as read."""
        if batch.news:
            await self._post_lost_badge(batch.chat.title, len(batch.news))
        await self._store.chats.mark_decided(batch.chat.id, batch.last_id)

    async def _prepare(self, batch: Batch) -> None:
        """Do what does not depend on the decision. It is safe to repeat after a crash."""
        store, chat = self._store, batch.chat
        if batch.owners:
            await store.cards.close_answered(chat.id, batch.owners[-1].id)
        await store.cards.ask_again(chat.phone)
        await self._post_codes(chat)

    async def _ask_model(
        self, batch: Batch, situation: Situation
    ) -> tuple[ThreadChoice | NoReplyReason, Thread | None]:
        """The model's choice and the thread that it saw, or the reason why there is no choice."""
        store = self._store
        try:
            thread = await self._thread(batch, situation)
            if not thread_turn.fits(thread.new):
                return NoReplyReason.TOO_MUCH, None
            async with self._turns.take():
                choice = await self._decide_in_time(thread)
        except DeskhandError as error:
            # The router announces its own pauses.
            if not (isinstance(error, EngineError) and error.failure is Failure.PAUSED):
                await store.incidents.begin(self._phone, IncidentKind.MODEL, detail=str(error))
            return NoReplyReason.NO_MODEL, None
        except Exception:
            # If it stayed undecided, this chat would break every round and never be reported.
            log.exception("A thread's turn failed")
            return NoReplyReason.NO_DECISION, None
        await store.incidents.end(self._phone, IncidentKind.MODEL)
        return choice or NoReplyReason.NO_DECISION, thread

    async def _decide_in_time(self, thread: Thread) -> ThreadChoice | None:
        config = self._config()
        pinned = config.whatsapp.model
        models = list(map(parse_model_id, filter(None, pinned))) or models_named_in(config.super_agent)
        is_local = any(model.provider == "ollama" for model in models)
        seconds = config.whatsapp.turn_seconds or (LOCAL_TURN_SECONDS if is_local else TURN_SECONDS)
        try:
            return await self._clock.within(seconds, thread_turn.decide(self._loop, thread, pinned, seconds))
        except TimeoutError:
            raise DeskhandError(f"No model answered in {seconds:g} seconds (whatsapp.turn_seconds)") from None

    async def _thread(self, batch: Batch, situation: Situation) -> Thread:
        store, chat = self._store, batch.chat
        said = await thread_messages(store.outbox, batch)
        return Thread(
            new=[said[message.id] for message in batch.waiting],
            earlier=[said[message.id] for message in batch.messages if message.id < batch.waiting[0].id],
            now=datetime.fromtimestamp(self._clock.now(), self._config().user.zone),
            identity=self._identity(),
            language=self._config().user.language,
            facts=await self._facts(),
            note=await store.rules.note_on(chat),
            introduced=await store.outbox.has_models_words(chat.id),
            on_card=[
                ThreadMessage(each.words, kind=each.kind, marks=each.marks)
                for each in await self._on_card(batch)
            ],
            owner_was_asked=situation.owner_was_asked,
        )

    async def _on_card(self, batch: Batch) -> list[ChatMessage]:
        """The contact's earlier messages that a waiting card is about."""
        card = await self._store.cards.waiting_in(batch.chat.id)
        if not card:
            return []
        return await self._store.decisions.written(card.chat_id, card.first_message, batch.waiting[0].id - 1)

    async def _is_beside_card(self, batch: Batch, decision: Decision) -> bool:
        """Whether both the model and the words say that the new messages are about something else."""
        card = await self._store.cards.waiting_in(batch.chat.id)
        if not card or decision.action not in (Action.REPLY, Action.LEAVE):
            return False
        asked = [message.text for message in await self._on_card(batch)]
        return are_about_something_else(batch.waiting, "\n".join([*asked, card.proposal]))

    async def _carry_out(
        self, choice: ThreadChoice | NoReplyReason, batch: Batch, situation: Situation, thread: Thread | None
    ) -> Decision:
        chat = batch.chat
        decision = Decision(chat.id, batch.waiting[0].id, batch.last_id, Action.REPORT)
        read_only = NoReplyReason.READ_ONLY if chat.read_only else None
        match choice:
            case TellOwner(summary, urgent):
                remark = summary[:_REMARK_LENGTH]
                return replace(decision, action=Action.TELL, rule=read_only, remark=remark, urgent=urgent)
            case Leave(reason):
                return replace(decision, action=Action.LEAVE, rule=read_only, remark=reason[:_REMARK_LENGTH])
            case _ if read_only and not isinstance(choice, NoReplyReason):
                return replace(decision, rule=read_only)
            case AnswerContact(text) if thread:
                text, rule = await self._check(situation, text, thread)
                if rule is None:
                    return replace(decision, action=Action.REPLY, send_id=await self._queue(batch, text))
                await self._raise_card(
                    batch, AskOwner("", text), rule, await self._send_stop_line(batch, situation, rule)
                )
                return replace(decision, action=Action.CARD, rule=rule)
            case AskOwner() if thread:
                rule, holding_id = await self._send_holding_line(
                    batch, situation, choice.holding_line, thread
                )
                await self._raise_card(batch, choice, rule, holding_id)
                return replace(decision, action=Action.CARD, rule=rule)
        return replace(
            decision, rule=choice if isinstance(choice, NoReplyReason) else NoReplyReason.NO_DECISION
        )

    async def _check(
        self, situation: Situation, text: str, thread: Thread, contact: Sequence[str] = ()
    ) -> tuple[str, NoReplyReason | None]:
        """The text as the guard would send it, and why it may not go."""
        facts = await self._facts()
        checked = guard.check(text, guard.Sources(prose=[facts], contact=contact))
        rule = policy.reason_to_withhold(situation, checked, facts, thread.note, thread.known_words)
        return checked.text, rule

    async def _send_holding_line(
        self, batch: Batch, situation: Situation, line: str, thread: Thread
    ) -> tuple[NoReplyReason | None, int | None]:
        """Tell the contact once that we are checking. Return the reason against it, and the send's id."""
        card = await self._store.cards.waiting_in(batch.chat.id)
        if not line or (card and await self._store.outbox.may_have_gone(card.holding_id)):
            return None, None
        line, rule = await self._check(situation, line, thread, thread.contacts_words)
        return rule, await (
            self._send_stop_line(batch, situation, rule) if rule else self._queue(batch, line)
        )

    async def _send_stop_line(self, batch: Batch, situation: Situation, rule: NoReplyReason) -> int | None:
        """If the rule stops a loop, tell the contact once that a person will answer. Return the send's id."""
        store = self._store
        if rule not in policy.LOOP_RULES or policy.reason_to_send_nothing(situation):
            return None
        if await store.outbox.automatic_in_chat(batch.chat.id, self._clock.now() - DAY, key_prefix="stop:"):
            return None
        theirs = [message.text for message in batch.messages if message.author is Author.CONTACT]
        # The model answers in the contact's language, which a few short messages may not show.
        ours = [each.reply for each in situation.exchanges[-1:]]
        return await self._queue(
            batch, holding_line("\n".join([*theirs, *ours]), self._config().user.language), "stop"
        )

    async def _raise_card(
        self, batch: Batch, ask: AskOwner, rule: NoReplyReason | None, holding_id: int | None
    ) -> None:
        await self._store.cards.add(
            batch.chat.id,
            batch.waiting[0].id,
            batch.last_id,
            reason=ask.reason[:_REMARK_LENGTH],
            rule=rule,
            proposal="" if guard.violation_of_form(ask.proposal) else ask.proposal,
            hold=NoReplyReason.WANTS_PERSON
            if ask.wants_person
            else rule
            if rule in policy.LOOP_RULES
            else None,
            holding_id=holding_id,
        )

    async def _queue(self, batch: Batch, text: str, purpose: str = "reply") -> int:
        store, chat = self._store, batch.chat
        if not await store.outbox.shows_automatic(chat.id):
            text = with_signature(text, self._config().user.language)
        key = f"{purpose}:{chat.id}:{batch.last_id}"
        send = await store.outbox.queue(
            chat, text, key=key, ordered_by=OrderedBy.ASSISTANT, after_message=batch.last_id
        )
        return send.id

    async def _record(self, batch: Batch, decision: Decision) -> None:
        decisions = self._store.decisions
        if batch.overtaken and batch.overtaken.reported_at is None:
            await decisions.remove(batch.overtaken)
        await decisions.add(decision)
        log.info(
            "Chat %d: %s%s", batch.chat.id, decision.action, f" ({decision.rule})" if decision.rule else ""
        )

    async def _close(self, batch: Batch, outdates_card: bool) -> None:
        store = self._store
        if card := await store.cards.waiting_in(batch.chat.id):
            await store.cards.follow(card, batch.last_id, outdates_card)
        await store.backlog.note_read(batch.chat)
        await store.chats.mark_decided(batch.chat.id, batch.last_id)

    async def _facts(self) -> str:
        """The public facts as they are now. While the file cannot be read, nothing counts as published."""
        try:
            facts = facts_at(self._home, datetime.fromtimestamp(self._clock.now(), self._config().user.zone))
        except DeskhandError as error:
            await self._store.incidents.begin(self._phone, IncidentKind.FACTS, detail=str(error))
            return ""
        await self._store.incidents.end(self._phone, IncidentKind.FACTS)
        return facts


def _with_attachments(decision: Decision, batch: Batch) -> Decision:
    """Whatever was decided about the typed messages, a voice note among them still waits for the owner."""
    if decision.rule or decision.action is Action.CARD or not policy.unread_by_model(batch.waiting):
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
