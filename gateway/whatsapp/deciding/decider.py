"""The `Desk` that a round reports to: it says which chats to open, and decides on what was read."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace

from agent.clock import DAY
from agent.engines.base import EngineError, Failure
from agent.errors import DeskhandError
from agent.home import Home
from agent.identity import Identity
from agent.loop import Loop
from gateway.notices import Notices
from gateway.phone.notifications import Notification
from gateway.text.codes import codes_in
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.books.decisions import Action, Decision
from gateway.whatsapp.books.names import name_of
from gateway.whatsapp.books.troubles import Subject
from gateway.whatsapp.deciding import ages, policy, thread_turn
from gateway.whatsapp.deciding.facts import read_facts
from gateway.whatsapp.deciding.guard import flaw_in_form
from gateway.whatsapp.deciding.policy import Mode, Rule, Situation
from gateway.whatsapp.deciding.signature import disclosed
from gateway.whatsapp.deciding.situation import Batch, has_gone, is_introduced, read_batch, situation_of
from gateway.whatsapp.deciding.thread_turn import Answer, Ask, Leave, Said, Tell, Thread, Verdict
from gateway.whatsapp.driver.app import App
from gateway.whatsapp.media.camera import BubbleCamera
from gateway.whatsapp.records import Chat, Hindrance, ListedChat, Message, OrderedBy
from gateway.whatsapp.reports.quoting import code_notice, lost_badge_notice
from gateway.whatsapp.reports.unopened import unopened_notice

log = logging.getLogger(__name__)

MOST_TURNS_AT_ONCE = 8
_REMARK_LENGTH = 300


class Decider:
    def __init__(
        self,
        phone: str,
        books: Books,
        home: Home,
        identity: Callable[[], Identity],
        loop: Loop,
        notices: Notices,
    ) -> None:
        self._phone = phone
        self._books = books
        self._home = home
        self._identity = identity
        self._loop = loop
        self._notices = notices
        self._turns = asyncio.Semaphore(MOST_TURNS_AT_ONCE)

    async def may_open(self, row: ListedChat, notification: Notification | None) -> bool:
        books, phone = self._books, self._phone
        if not (
            await books.mode_of(phone, row.title, notification.jid if notification else None)
        ).opens_chats:
            return False
        written_at = ages.row_written_at(row, notification, books.config().user.zone)
        released = await books.backlog.is_released(phone, row)
        if released is None and not await books.desks.is_surveyed(phone):
            released = not policy.is_backlog(written_at, await books.ledger.met_at(phone) or row.seen_at)
            if not released:
                await books.backlog.add(phone, row)
        if released is False:
            return False
        is_recent = written_at is not None and written_at > books.clock.now() - DAY
        await books.backlog.note_opening(phone, row, dated=is_recent)
        return True

    async def awaits_owner(self, row: ListedChat) -> bool:
        """Whether a chat with no badge is worth a look, because the owner may have answered in it."""
        books, name = self._books, name_of(row.title)
        chats = await books.ledger.chats({each.chat_id for each in await books.waiting_for_owner()})
        is_waiting = any(chat.phone == self._phone and name_of(chat.title) == name for chat in chats.values())
        return is_waiting and (await books.mode_of(self._phone, row.title)).opens_chats

    async def own_up(self, row: ListedChat) -> None:
        await self._notices.post(lost_badge_notice(row.title, None, self._books.language))

    async def report_unopened(self, title: str, cause: Hindrance, *, has_badge: bool) -> None:
        await self._notices.post(unopened_notice(title, cause, self._books.language, has_badge=has_badge))

    async def note_read_only(self, chat: Chat, notice: str, *, had_box: bool) -> None:
        if policy.shows_restriction(chat, notice, had_box=had_box):
            await self._books.troubles.begin(self._phone, Subject.ACCOUNT)
            await self._books.withdraw_sends(self._phone)

    def camera(self, app: App) -> BubbleCamera:
        return BubbleCamera(app, self._books.ledger)

    async def consider(self, chat: Chat) -> None:
        books = self._books
        async with books.database.transaction():
            batch = await read_batch(books, chat)
            if batch is None:
                return
            if await books.mode_in(chat) is Mode.NEVER:
                await self._report_lost_badge(batch)
                return
            await self._take_in(batch)
            if not batch.waiting:
                await self._close(batch, outdates_card=False)
                return
            situation = await situation_of(books, batch)
        ruling = policy.reason_to_only_report(situation) or await self._ask_model(batch, situation)
        async with books.database.transaction():
            # The owner and the other chats' turns have had time to change things.
            situation = await situation_of(books, batch)
            await self._record(batch, await self._carry_out(ruling, batch, situation))
            await self._close(batch, outdates_card=not policy.asks_nothing(situation))

    async def _report_lost_badge(self, batch: Batch) -> None:
        """A chat that is to stay closed came up all the same. Only the loss of its badge is reported."""
        if batch.news:
            await self._notices.post(
                lost_badge_notice(batch.chat.title, len(batch.news), self._books.language)
            )
        await self._books.ledger.mark_decided(batch.chat.id, batch.last_id)

    async def _take_in(self, batch: Batch) -> None:
        """What follows from the messages whatever is decided. Doing it again after a crash does no harm."""
        books, chat = self._books, batch.chat
        if batch.owners:
            await books.cards.close_answered(chat.id, batch.owners[-1].id)
        await books.cards.ask_again(chat.phone)
        await books.decisions.mark_told(await books.glimpses.match(chat, batch.news))
        await self._pass_on_codes(batch)

    async def _pass_on_codes(self, batch: Batch) -> None:
        books, chat = self._books, batch.chat
        untold = await books.decisions.written(chat.id, chat.decided_through + 1, batch.last_id, untold=True)
        found = zip(batch.messages, codes_in([message.text for message in batch.messages]), strict=True)
        if coded := [(message, codes) for message, codes in found if codes and message in untold]:
            texts = [(message.text, codes) for message, codes in coded]
            await self._notices.post(code_notice(chat.title, texts, books.language))
            await books.decisions.mark_told(message for message, _ in coded)

    async def _ask_model(self, batch: Batch, situation: Situation) -> Verdict | Rule:
        books = self._books
        if not thread_turn.fits(list(map(_said, batch.waiting))):
            return Rule.TOO_MUCH
        try:
            thread = await self._thread(batch, situation)
            async with self._turns:
                verdict = await thread_turn.decide(self._loop, thread, books.config().whatsapp.model)
        except DeskhandError as error:
            # The router announces its own pauses.
            if not (isinstance(error, EngineError) and error.failure is Failure.PAUSED):
                await books.troubles.begin(self._phone, Subject.MODEL, detail=str(error))
            return Rule.NO_MODEL
        except Exception:
            # Left undecided, a chat that breaks its turn would break every round and never be reported.
            log.exception("A thread's turn failed")
            return Rule.NO_DECISION
        await books.troubles.end(self._phone, Subject.MODEL)
        return verdict or Rule.NO_DECISION

    async def _thread(self, batch: Batch, situation: Situation) -> Thread:
        books, chat = self._books, batch.chat
        return Thread(
            new=list(map(_said, batch.waiting)),
            earlier=[_said(message) for message in batch.messages if message.id < batch.waiting[0].id],
            now=books.local_time(),
            identity=self._identity(),
            language=books.language,
            facts=await self._facts(),
            note=await books.note_on(chat),
            introduced=await is_introduced(books, chat),
            owner_was_asked=situation.owner_was_asked,
        )

    async def _carry_out(self, ruling: Verdict | Rule, batch: Batch, situation: Situation) -> Decision:
        chat = batch.chat
        decision = Decision(chat.id, batch.waiting[0].id, batch.last_id, Action.REPORT)
        read_only = Rule.READ_ONLY if chat.read_only else None
        match ruling:
            case Tell(summary, urgent):
                remark = summary[:_REMARK_LENGTH]
                return replace(decision, action=Action.TELL, rule=read_only, remark=remark, urgent=urgent)
            case Leave(reason):
                return replace(decision, action=Action.LEAVE, rule=read_only, remark=reason[:_REMARK_LENGTH])
            case _ if read_only and not isinstance(ruling, Rule):
                return replace(decision, rule=read_only)
            case Answer(text):
                rule = policy.reason_to_withhold(situation, text, await self._facts())
                if rule is None:
                    return replace(decision, action=Action.REPLY, send_id=await self._queue(batch, text))
                await self._raise_card(batch, Ask("", text), rule, None)
                return replace(decision, action=Action.CARD, rule=rule)
            case Ask():
                rule, holding_id = await self._hold_the_line(batch, situation, ruling.holding_line)
                await self._raise_card(batch, ruling, rule, holding_id)
                return replace(decision, action=Action.CARD, rule=rule)
        return replace(decision, rule=ruling)

    async def _hold_the_line(
        self, batch: Batch, situation: Situation, line: str
    ) -> tuple[Rule | None, int | None]:
        """Tell the contact that we are checking, once a question. Give the rule against it, or its send."""
        card = await self._books.cards.waiting_in(batch.chat.id)
        if not line or (card and await has_gone(self._books, card.holding_id)):
            return None, None
        rule = policy.reason_to_withhold(situation, line, await self._facts())
        return rule, None if rule else await self._queue(batch, line)

    async def _raise_card(self, batch: Batch, ask: Ask, rule: Rule | None, holding_id: int | None) -> None:
        await self._books.cards.add(
            batch.chat.id,
            batch.waiting[0].id,
            batch.last_id,
            reason=ask.reason[:_REMARK_LENGTH],
            rule=rule,
            proposal="" if flaw_in_form(ask.proposal) else ask.proposal,
            hold=Rule.WANTS_PERSON if ask.wants_person else rule if rule is Rule.IN_A_ROW else None,
            holding_id=holding_id,
        )

    async def _queue(self, batch: Batch, text: str) -> int:
        books, chat = self._books, batch.chat
        if not await is_introduced(books, chat):
            text = disclosed(text, books.language)
        key = f"reply:{chat.id}:{batch.last_id}"
        send = await books.outbox.queue(
            chat, text, key=key, ordered_by=OrderedBy.ASSISTANT, after_message=batch.last_id
        )
        return send.id

    async def _record(self, batch: Batch, decision: Decision) -> None:
        decisions = self._books.decisions
        if batch.overtaken and batch.overtaken.reported_at is None:
            await decisions.remove(batch.overtaken)
        elif batch.overtaken:
            await decisions.mark_told(message for message in batch.waiting if message not in batch.news)
        await decisions.add(decision)
        log.info(
            "Chat %d: %s%s", batch.chat.id, decision.action, f" ({decision.rule})" if decision.rule else ""
        )

    async def _close(self, batch: Batch, outdates_card: bool) -> None:
        books = self._books
        if card := await books.cards.waiting_in(batch.chat.id):
            await books.cards.follow(card, batch.last_id, outdates_card)
        await books.backlog.note_read(batch.chat)
        await books.ledger.mark_decided(batch.chat.id, batch.last_id)

    async def _facts(self) -> str:
        """As they are now. While the file cannot be read, nothing counts as published."""
        try:
            facts = read_facts(self._home)
        except DeskhandError as error:
            await self._books.troubles.begin(self._phone, Subject.FACTS, detail=str(error))
            return ""
        await self._books.troubles.end(self._phone, Subject.FACTS)
        return facts


def _said(message: Message) -> Said:
    return Said(message.words, message.author, message.kind, message.quoted, message.marks)
