"""WhatsApp chats on record, and how they are handled: modes, notes, the pause and the public facts."""

from dataclasses import replace
from typing import Any, Literal

from aiohttp import web
from pydantic import Field

from agent.language import Sentence, translate
from agent.system.home import Home
from gateway.api.bodies import Body, body_of
from gateway.api.errors import ApiError
from gateway.api.inbox import before_in, shown_message
from gateway.whatsapp.commands.changes import MAX_NOTE_LENGTH
from gateway.whatsapp.model import Author, Chat, ChatKind, ChatMessage, ChatRule, Mode
from gateway.whatsapp.service import WhatsApp
from gateway.whatsapp.store.directory import Entry, directory, search_words, searched
from gateway.whatsapp.store.facts import read_facts, write_facts

PAGE_MESSAGES = 100
MAX_SEARCH_LENGTH = 200

_MAX_HITS = 500
_CHAT = r"/api/whatsapp/chats/{id:\d{1,18}}"


class _Rule(Body):
    mode: Mode | None = None
    note: str = Field("", max_length=MAX_NOTE_LENGTH)


class _Handling(Body):
    mode: Literal["auto", "draft", "watch"] | None = None
    paused: bool | None = None


class _Facts(Body):
    text: str
    was: str | None = None
    """The text that the edit began from."""


class WhatsAppChatRoutes:
    def __init__(self, whatsapp: WhatsApp, home: Home) -> None:
        self._store = whatsapp.store
        self._modes = whatsapp.modes
        self._config = whatsapp.config
        self._home = home
        self._changes = whatsapp.changes

    def routes(self) -> list[web.RouteDef]:
        return [
            web.patch("/api/whatsapp", self._set_handling),
            web.get("/api/whatsapp/chats", self._list),
            web.get(_CHAT, self._read),
            web.patch(_CHAT, self._set_rule),
            web.get("/api/whatsapp/facts", self._facts),
            web.put("/api/whatsapp/facts", self._set_facts),
        ]

    async def _set_handling(self, request: web.Request) -> web.Response:
        body = await body_of(request, _Handling)
        if body.mode:
            await self._changes.mode(body.mode)
        if body.paused is not None:
            await (self._changes.pause if body.paused else self._changes.resume)("")
        settings = self._config().whatsapp
        return web.json_response({"mode": settings.mode, "paused": settings.paused})

    async def _list(self, request: web.Request) -> web.Response:
        store, language = self._store, self._config().user.language
        rules = {rule.chat_id: rule for rule in await store.rules.all()}
        chats = {chat.id: chat for chat in await store.chats.all()}
        shown = {message.chat_id: message for message in await store.history.last_of_each_chat()}
        unread: list[Entry] = []
        if typed := request.query.get("q", "").strip():
            if len(typed) > MAX_SEARCH_LENGTH:
                raise ApiError(400, f"A search may have at most {MAX_SEARCH_LENGTH} characters")
            named = searched(await directory(store.database), typed)
            unread = [each for each in named if each.on_phone and each.id not in shown]
            ids = {each.id for each in named}
            shown = {chat_id: message for chat_id, message in shown.items() if chat_id in ids}
            for chat_id, message in (await self._with_words(typed)).items():
                shown.setdefault(chat_id, message)
        listed = [
            _described(chat, rules.get(chat.id, ChatRule(""))) | {"last": shown_message(message, language)}
            for message in shown.values()
            if (chat := chats.get(message.chat_id))
        ]
        only_named = [{"title": each.title, "phone": each.phone} for each in unread]
        return web.json_response({"chats": listed, "only_named": only_named})

    async def _with_words(self, typed: str) -> dict[int, ChatMessage]:
        """Each chat's latest message that has these words."""
        found, count = dict[int, ChatMessage](), 0
        if words := search_words(typed):
            async for message in self._store.history.containing(words):
                found.setdefault(message.chat_id, message)
                if (count := count + 1) == _MAX_HITS:
                    break
        return found

    async def _read(self, request: web.Request) -> web.Response:
        store, chat = self._store, await self._find(request)
        messages = await store.history.before(chat.id, before_in(request), PAGE_MESSAGES)
        first = messages[0].id if messages else 0
        for_owner = await store.outbox.sent_for_owner(chat.id, first)
        staff = await store.history.staff_authors(messages)
        language = self._config().user.language
        page = {
            "messages": [
                shown_message(message, language)
                | _origin(message, for_owner.get(message.id))
                | {"staff": staff.get(message.id)}
                for message in messages
            ],
            "before": messages[0].id if len(messages) == PAGE_MESSAGES else None,
            "number": Entry(chat.phone, chat.title, chat.id, chat.jid, chat.kind is ChatKind.GROUP).number,
        }
        return web.json_response(_described(chat, await self._store.rules.of_chat(chat)) | page)

    async def _set_rule(self, request: web.Request) -> web.Response:
        changes = (await body_of(request, _Rule)).model_dump(exclude_unset=True)
        chat = await self._find(request)
        rule = replace(await self._store.rules.of_chat(chat), **changes)
        if changes.get("note"):
            rule = replace(rule, unused_note="")
        await self._modes.set_rule(rule, mode_is_chosen="mode" in changes)
        if "mode" in changes:
            await self._changes.apply()
        return web.json_response(_described(chat, rule))

    async def _facts(self, request: web.Request) -> web.Response:
        return web.json_response({"text": read_facts(self._home)})

    async def _set_facts(self, request: web.Request) -> web.Response:
        body = await body_of(request, _Facts)
        if body.was not in (None, read_facts(self._home)):
            language = self._config().user.language
            raise ApiError(409, translate(language, "Not saved: the facts were changed elsewhere meanwhile."))
        write_facts(self._home, body.text)
        return await self._facts(request)

    async def _find(self, request: web.Request) -> Chat:
        chat_id = int(request.match_info["id"])
        if chat := await self._store.chats.find(chat_id):
            return chat
        raise ApiError(404, Sentence("There is no chat {chat_id} on record", chat_id=chat_id))


def _described(chat: Chat, rule: ChatRule) -> dict[str, Any]:
    return {key: getattr(chat, key) for key in ("id", "title", "phone", "kind")} | {
        "mode": rule.mode,
        "note": rule.note,
    }


def _origin(message: ChatMessage, is_approved_draft: bool | None) -> dict[str, Any]:
    """Whose words they are, and when they were written. `is_approved_draft` is None unless a person had
    Deskhand send them."""
    words_by = {None: message.author, True: "approved", False: Author.OWNER}[is_approved_draft]
    return {
        "words_by": words_by,
        "position": message.position,
        "written_at": message.written_at,
        "earlier_day": bool(message.earlier_day),
    }
