"""Listing, reading, stopping and deleting conversations."""

from dataclasses import asdict
from itertools import zip_longest
from typing import Any

from aiohttp import web

from agent.assistant import Assistant
from agent.channels import CHANNELS
from agent.jobs.runner import JobRunner
from agent.language import Sentence
from agent.messages import AssistantMessage, ToolResult, UserMessage
from agent.store.conversations import Conversation, Conversations, StoredMessage
from agent.transcript import STOPPED_HERE
from gateway.api.bodies import whole_number
from gateway.api.errors import ApiError

MAX_LISTED = 500


class ConversationRoutes:
    def __init__(self, conversations: Conversations, assistant: Assistant, jobs: JobRunner) -> None:
        self._conversations = conversations
        self._assistant = assistant
        self._jobs = jobs

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/conversations", self._list),
            web.get("/console/conversations/{id}", self._progress),
            web.get("/console/waiting-turns", self._waiting_turns),
            web.get("/api/conversations/{id}", self._read),
            web.delete("/api/conversations/{id}", self._delete),
            web.post("/api/conversations/{id}/abort", self._abort),
        ]

    async def _list(self, request: web.Request) -> web.Response:
        try:
            limit, before = int(request.query.get("limit", 50)), float(request.query.get("before", "inf"))
        except ValueError:
            raise ApiError(400, "limit must be a whole number, and before a time in epoch seconds") from None
        if not 1 <= limit <= MAX_LISTED:
            raise ApiError(400, f"limit must be from 1 to {MAX_LISTED}")
        channels: set[str | None] = set(request.query.getall("channel", ()))
        if not channels <= CHANNELS.keys():
            raise ApiError(400, f"channel must be one of {', '.join(CHANNELS)}")
        # The limit counts for each channel, so that a busy one cannot push the others out.
        latest = [
            each
            for channel in channels or [None]
            for each in await self._conversations.latest(limit, before, channel)
        ]
        latest.sort(key=lambda each: -each.updated_at)
        return web.json_response({"conversations": [self._summary(each) for each in latest]})

    async def _progress(self, request: web.Request) -> web.Response:
        """What an open chat polls. It is null for a new chat, which is not stored yet."""
        found = await self._conversations.find(request.match_info["id"])
        return web.json_response(await self._with_last_turn(found) if found else None)

    async def _waiting_turns(self, request: web.Request) -> web.Response:
        assistant = self._assistant
        return web.json_response({id: assistant.waits_for(id) for id in assistant.busy_conversations})

    async def _with_last_turn(self, conversation: Conversation) -> dict[str, Any]:
        last_turn = await self._conversations.last_turn(conversation.id)
        return self._summary(conversation) | {"last_turn": last_turn}

    async def _read(self, request: web.Request) -> web.Response:
        conversation, turns = await self._find(request), request.query.get("turns")
        if turns is not None and whole_number(turns, digits=9) is None:
            raise ApiError(400, "turns must be a whole number")
        # Read before the messages. A client that compares summaries must never miss a later message.
        summary = await self._with_last_turn(conversation)
        first = summary["last_turn"] - int(turns) + 1 if turns else 0
        stored = await self._conversations.messages(conversation.id, first)
        messages = [
            shown for each, after in zip_longest(stored, stored[1:]) if (shown := _shown(each, after))
        ]
        return web.json_response({**summary, "messages": messages, "earlier": first > 1})

    async def _delete(self, request: web.Request) -> web.Response:
        conversation = await self._find(request)
        if conversation.id in self._assistant.busy_conversations:
            raise ApiError(409, Sentence("A turn is running in that conversation: abort it first"))
        # Deleted first, so that the report of a cancelled job finds no conversation to be filed in.
        deleted = await self._conversations.delete(conversation.id)
        for job in await self._jobs.store.matching("paused"):
            if job.is_resumable and conversation.id in (job.conversation, job.delegation.asked_in):
                await self._jobs.cancel(job)
        return web.json_response({"deleted": deleted})

    async def _abort(self, request: web.Request) -> web.Response:
        conversation, job = request.match_info["id"], request.query.get("job")
        if job is None:
            return web.json_response({"aborted": self._assistant.abort(conversation)})
        if (id := whole_number(job)) is None:
            raise ApiError(400, "job must be a job's id")
        found = await self._jobs.store.get(id)
        if found is None or found.conversation != conversation:
            return web.json_response({"aborted": False})
        return web.json_response({"aborted": await self._jobs.cancel(found)})

    async def _find(self, request: web.Request) -> Conversation:
        conversation = await self._conversations.find(request.match_info["id"])
        if conversation is None:
            raise ApiError(404, f"There is no conversation {request.match_info['id']!r}")
        return conversation

    def _summary(self, conversation: Conversation) -> dict[str, Any]:
        return {**asdict(conversation), "busy": conversation.id in self._assistant.busy_conversations}


def _shown(stored: StoredMessage, following: StoredMessage | None) -> dict[str, Any] | None:
    """What people said and tools did, without the loop's steering or a provider's own records."""
    message = stored.message
    shown = {"id": stored.id, "at": stored.at, "role": message.role, "text": message.text}
    if stored.authorship.speaker:
        shown |= vars(stored.authorship)
    match message:
        case UserMessage():
            return None if message.internal else shown
        case AssistantMessage():
            if following and following.message == STOPPED_HERE:
                shown["stopped"] = True
            return shown | {"calls": [asdict(call) for call in message.calls]}
        case ToolResult():
            return shown | {"call_id": message.call_id, "tool": message.name, "is_error": message.is_error}
