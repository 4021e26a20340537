"""Who waits for the owner, and what each round did. Cards act exactly as they do on Telegram."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any

from aiohttp import web

from agent.language import Language
from gateway.api.bodies import Body, body_of, whole_number
from gateway.api.errors import ApiError
from gateway.owner.notices import plain_text
from gateway.whatsapp.commands.answering import NotWaiting
from gateway.whatsapp.commands.queue import TOO_LATE, Queue
from gateway.whatsapp.model import Author, Chat, ChatMessage, Send
from gateway.whatsapp.reports.cards import actions_on, buttons_of, offer_on
from gateway.whatsapp.reports.digest import outcome_of
from gateway.whatsapp.reports.wording import RULES, status_of_send, words_of
from gateway.whatsapp.service import WhatsApp
from gateway.whatsapp.store.cards import Card, CardState
from gateway.whatsapp.store.decisions import Decision
from gateway.whatsapp.store.waiting import Waiting, WaitingList

PAGE_DECISIONS = 50

_ANSWERED_SHOWN_SECONDS = 600
_LAST_ID = 2**63 - 1


class _Proposal(Body):
    chat: int
    text: str


class _Answer(Body):
    text: str


def before_in(request: web.Request) -> int:
    if "before" not in request.query:
        return _LAST_ID
    if (before := whole_number(request.query["before"])) is None:
        raise ApiError(400, "before must be an id")
    return before


async def shown_list(waiting: WaitingList, language: Language) -> dict[str, list[dict[str, Any]]]:
    """The waiting list, for the API and for `deskhand whatsapp pending --json`."""
    return {
        "waiting": [_shown_entry(each, language) for each in await waiting.all()],
        "held": [
            {
                "id": each.queued_id,
                "chat": {"id": each.chat_id, "title": each.recipient, "phone": each.phone},
                "text": each.text,
                "due_at": each.due_at,
            }
            for each in await waiting.held()
        ],
    }


def _shown_entry(entry: Waiting, language: Language) -> dict[str, Any]:
    previews = [
        {"id": None, "author": Author.CONTACT, "text": each.text, "quoted": None, "time": None}
        | {"seen_at": each.seen_at}
        for each in entry.previews
    ]
    send = entry.send
    return {
        "id": entry.id,
        "chat": {"id": entry.chat and entry.chat.id, "title": entry.title, "phone": entry.phone},
        "since": entry.since,
        "state": entry.state,
        "why": RULES[entry.rule](language) if entry.rule in RULES else None,
        "messages": [*(shown_message(each, language) for each in entry.messages), *previews],
        "card": entry.card and {"id": entry.card.id, "proposal": entry.card.proposal},
        "send": send and {"text": send.text, "state": send.state, "status": status_of_send(send, language)},
        "actions": ["answer", "draft", "dismiss"] if entry.chat else ["dismiss"],
    }


def shown_message(message: ChatMessage, language: Language) -> dict[str, Any]:
    return {
        "id": message.id,
        "author": message.author,
        "text": words_of(message, language),
        "quoted": message.quoted,
        "time": message.time,
        "seen_at": message.seen_at,
    }


class InboxRoutes:
    def __init__(self, whatsapp: WhatsApp, queue: Queue) -> None:
        self._queue = queue
        self._store = whatsapp.store
        self._clock = whatsapp.clock
        self._config = whatsapp.config
        self._cards = whatsapp.cards
        self._waiting = whatsapp.waiting
        self._answering = whatsapp.answering

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/whatsapp/waiting", self._list_waiting),
            web.post("/api/whatsapp/waiting/{id}/{action:answer|draft|dismiss}", self._act),
            web.get("/api/whatsapp/queue", self._list_queue),
            web.post("/api/whatsapp/queue/{id}/{action:send|withdraw}", self._change_queue),
            web.get("/api/whatsapp/cards", self._list),
            web.post("/api/whatsapp/cards", self._propose),
            web.post(
                r"/api/whatsapp/cards/{id:\d{1,18}}/{action:send|other|skip|claim|publish|decline|ready}",
                self._press,
            ),
            web.get("/api/whatsapp/rounds", self._rounds),
        ]

    async def _list_waiting(self, request: web.Request) -> web.Response:
        async with self._store.transaction():
            shown = await shown_list(self._waiting, self._config().user.language)
            with_card = [each for each in shown["waiting"] if each["card"]]
            by_id = await self._store.cards.get_each(each["card"]["id"] for each in with_card)
        cards = [by_id[each["card"]["id"]] for each in with_card]
        for entry, card in zip(with_card, await self._shown_cards(cards), strict=True):
            entry["card"] = card
        return web.json_response(shown)

    async def _list_queue(self, request: web.Request) -> web.Response:
        return web.json_response({"queue": [asdict(each) for each in await self._queue.all()]})

    async def _change_queue(self, request: web.Request) -> web.Response:
        change = self._queue.send_held if request.match_info["action"] == "send" else self._queue.withdraw
        if not await change(request.match_info["id"]):
            raise ApiError(409, TOO_LATE(self._config().user.language))
        return await self._list_queue(request)

    async def _act(self, request: web.Request) -> web.Response:
        entry_id, action = request.match_info["id"], request.match_info["action"]
        try:
            if action == "dismiss":
                await self._answering.dismiss(entry_id)
                return web.json_response({"dismissed": entry_id})
            if action == "draft":
                card = await self._answering.draft(entry_id)
            else:
                card = await self._answering.answer(entry_id, (await body_of(request, _Answer)).text)
        except NotWaiting as gone:
            raise ApiError(409, str(gone)) from None
        [shown] = await self._shown_cards([card])
        return web.json_response(shown, status=201)

    async def _list(self, request: web.Request) -> web.Response:
        store = self._store
        async with store.transaction():
            pending = await store.cards.pending()
            recent = await store.cards.approved_since(self._clock.now() - _ANSWERED_SHOWN_SECONDS)
            # By what the contact wrote, so that an edited card keeps its place.
            cards = sorted({*pending, *recent}, key=lambda card: (card.first_message, card.id))
            shown = await self._shown_cards(cards)
        return web.json_response({"cards": shown})

    async def _propose(self, request: web.Request) -> web.Response:
        body = await body_of(request, _Proposal)
        if not 0 < body.chat <= _LAST_ID:
            raise ApiError(400, "chat must be an id")
        [shown] = await self._shown_cards([await self._cards.propose(body.chat, body.text)])
        return web.json_response(shown, status=201)

    async def _press(self, request: web.Request) -> web.Response:
        card_id, action = int(request.match_info["id"]), request.match_info["action"]
        remark = await self._cards.press(card_id, action)
        card = await self._store.cards.get(card_id)
        if action in ("send", "other") and card.state is not CardState.APPROVED:
            raise ApiError(409, remark or "That card has no answer to send")
        [shown] = await self._shown_cards([card])
        return web.json_response(shown | {"remark": remark})

    async def _rounds(self, request: web.Request) -> web.Response:
        store, language = self._store, self._config().user.language
        async with store.transaction():
            decisions = await store.decisions.before(before_in(request), PAGE_DECISIONS)
            sends = await store.outbox.get_each(each.send_id for each in decisions if each.send_id)
            threads = await store.threads(decisions)
        shown = {
            each: _shown_decision(each, sends.get(each.send_id or 0), language) | _about(*thread, language)
            for each, thread in zip(decisions, threads, strict=True)
        }
        rounds = [
            {"reported_at": at, "decisions": [shown[each] for each in together]}
            for at, together in groupby(decisions, lambda decision: decision.reported_at)
        ]
        earlier = decisions[-1].id if len(decisions) == PAGE_DECISIONS else None
        return web.json_response({"rounds": rounds, "before": earlier})

    async def _shown_cards(self, cards: Sequence[Card]) -> list[dict[str, Any]]:
        language = self._config().user.language
        return [
            {
                "id": card.id,
                **_about(*thread, language),
                "state": card.state,
                "raised_at": card.raised_at,
                "reasons": [plain_text(line) for line in await self._cards.reasons(card)],
                "proposal": card.proposal,
                "owners_words": bool(card.owners_words),
                "written_by": card.written_by,
                "status": await self._cards.status(card),
                "order": card.terms.accepts_order,
                "offer": asdict(offer) if (offer := offer_on(card, language)) else None,
                "actions": actions_on(card),
                "labels": {
                    button.action: button.label
                    for row in buttons_of(card, actions_on(card), language)
                    for button in row
                },
            }
            for card, thread in zip(cards, await self._store.threads(cards), strict=True)
        ]


def _shown_decision(decision: Decision, send: Send | None, language: Language) -> dict[str, Any]:
    return {
        "id": decision.id,
        "at": decision.decided_at,
        "action": decision.action,
        "urgent": bool(decision.urgent),
        "outcome": plain_text(outcome_of(decision, language) or ()),
        "send": send and {"text": send.text, "state": send.state, "status": status_of_send(send, language)},
    }


def _about(chat: Chat, messages: Sequence[ChatMessage], language: Language) -> dict[str, Any]:
    return {
        "chat": {"id": chat.id, "title": chat.title, "phone": chat.phone},
        "messages": [shown_message(message, language) for message in messages],
    }
