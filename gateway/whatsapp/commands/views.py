"""The owner's commands that show what is stored, and the list of all WhatsApp commands."""

import re
from collections.abc import Callable
from datetime import datetime

from agent.language import Language, Text, translate
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.owner.notices import Bold, Code, Command, Notice, Topic
from gateway.text.marks import one_line
from gateway.whatsapp.commands.changes import ChangeCommands, entry_meant
from gateway.whatsapp.deciding.policy import unread_by_model
from gateway.whatsapp.deciding.situation import Modes
from gateway.whatsapp.model import Author, NoReplyReason
from gateway.whatsapp.reports.chat_warnings import rename_question
from gateway.whatsapp.reports.digest import CHAT_TOPIC
from gateway.whatsapp.reports.wording import BAR, SOMEONE, Line, excerpt, heading, in_full, spans_of, words_of
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.decisions import Card, Decision
from gateway.whatsapp.store.directory import directory, meant_by
from gateway.whatsapp.store.store import WhatsAppStore

PAGE_MESSAGES = 30

_BY_NUMBER = re.compile(r"#([0-9]{1,15})(?: +([0-9]{1,15}))?")
_BACKLOG_USAGE = Text("To have them read and reported: /backlog open, or /backlog open NAME")
_NO_SUCH_CHAT = Text("I have no messages from such a chat. Give its name, or its number such as #12.")
_AUTHORS = {
    Author.CONTACT: Text("They"),
    Author.OWNER: Text("You"),
    Author.DESKHAND: Text("Sent for you"),
}
_NO_ONE_CHAT = Topic(CHAT_TOPIC, "")


class ViewCommands:
    """Each command takes what was typed after its name."""

    def __init__(
        self, store: WhatsAppStore, clock: Clock, config: SettingsFile, changes: ChangeCommands
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._changes = changes

    @property
    def _language(self) -> Language:
        return self._config().user.language

    async def pending(self, _typed: str) -> Notice:
        store, paragraphs = self._store, list[list[Line]]()
        waiting = await store.waiting_for_owner()
        for about, (chat, messages) in zip(waiting, await store.threads(waiting), strict=True):
            icon, raised_at = ("❓", about.raised_at) if isinstance(about, Card) else ("✋", about.decided_at)
            since = self._time(messages[0].seen_at if messages else raised_at or 0)
            if isinstance(about, Decision) and about.rule is NoReplyReason.ATTACHMENT:
                # The typed messages beside a voice note have been dealt with.
                messages = unread_by_model(messages) or messages
            lines = excerpt(messages, self._language, f"#{chat.id}", most=1, length=120)
            paragraphs.append([[heading(icon, chat.title), f" · {since}"], *lines])
        for phone in self._config().phones:
            paragraphs += await self._held(phone)
        return Notice(
            spans_of(*paragraphs) or (translate(self._language, "Nobody is waiting for you."),),
            topic=_NO_ONE_CHAT,
        )

    async def _held(self, phone: str) -> list[list[Line]]:
        """The chats that stay closed until the owner says whether they are renamed ones."""
        store, paragraphs = self._store, {}
        for held in await store.identities.possible_titles(phone):
            rule = await store.rules.of_chat(await store.chats.chat(held.chat_id))
            if held.needs_owner and rule.keeps_closed:
                chat = await store.identities.record_of(phone, held.title)
                paragraphs[held.title] = rename_question(chat, rule, self._language)
        return list(paragraphs.values())

    async def backlog(self, typed: str) -> Notice:
        store = self._store
        verb, _, chat = typed.strip().partition(" ")
        if verb.lower() == "open":
            entry = await entry_meant(store, chat, self._language) if chat else None
            count = await store.backlog.release(entry.title if entry else chat or None)
            await self._changes.apply()
            return Notice(
                (translate(self._language, "Chats to open in the next round: {count}", count=count),)
            )
        if verb:
            raise DeskhandError(_BACKLOG_USAGE(self._language))
        lines: list[Line] = [
            [heading("🗂", old.title), f" ({old.unread}) {BAR}{one_line(old.preview, 40)}"]
            for old in await store.backlog.closed()
        ]
        spans = (
            spans_of(lines, [[_BACKLOG_USAGE(self._language)]])
            if lines
            else (translate(self._language, "There is no backlog."),)
        )
        return Notice(spans, topic=_NO_ONE_CHAT)

    async def chat(self, typed: str) -> Notice:
        """`NAME` or `#NUMBER` shows a chat's last messages. `#NUMBER MESSAGE` shows those before one."""
        store, typed = self._store, typed.strip()
        if numbered := _BY_NUMBER.fullmatch(typed):
            if not await store.chats.find(int(numbered[1])):
                raise DeskhandError(_NO_SUCH_CHAT(self._language))
            return await self._page(int(numbered[1]), int(numbered[2] or 0))
        entries = [] if typed == "?" else meant_by(await directory(store.database), typed)
        if len({entry.name for entry in entries}) > 1:
            await entry_meant(store, typed, self._language)
        title = entries[0].title if entries else "" if typed == "?" else typed
        found = [(entry.id, entry.title) for entry in entries if entry.id]
        if len(found) == len(entries) == 1:
            return await self._page(found[0][0], 0)
        namesakes: list[Line] = [
            [heading("💬", each), " ", Code(f"/chat #{number}")] for number, each in found
        ]
        previews = await self._previews(title)
        if not (found or previews):
            raise DeskhandError(_NO_SUCH_CHAT(self._language))
        top = namesakes or [[heading("🔔", title or SOMEONE(self._language))]]
        return Notice(spans_of(top, previews), topic=_NO_ONE_CHAT)

    async def _page(self, chat_id: int, before: int) -> Notice:
        store, language = self._store, self._language
        chat = await store.chats.chat(chat_id)
        found = await store.history.before(chat_id, before or None, PAGE_MESSAGES + 1)
        messages = found[-PAGE_MESSAGES:]
        lines: list[Line] = [[heading("💬", chat.title)]]
        if len(found) > PAGE_MESSAGES:
            lines.append([translate(language, "Earlier: "), Code(f"/chat #{chat_id} {messages[0].id}")])
        for message in messages:
            time = one_line(message.time or self._time(message.seen_at))
            lines += [
                [Bold(_AUTHORS[message.author](language)), f" · {time}"],
                *in_full(words_of(message, language)),
            ]
        previews = [] if before else await self._previews(chat.title)
        return Notice(spans_of(lines, previews), topic=Topic(CHAT_TOPIC, str(chat_id)))

    async def _previews(self, title: str) -> list[Line]:
        previews = await self._store.previews.of_title(title)
        lines = [line for preview in previews for line in in_full(words_of(preview, self._language))]
        return [[Bold(translate(self._language, "From notifications:"))], *lines] if lines else []

    def _time(self, moment: float) -> str:
        zone, moment_now = self._config().user.zone, self._clock.now()
        then, now = (
            datetime.fromtimestamp(moment or moment_now, zone),
            datetime.fromtimestamp(moment_now, zone),
        )
        return f"{then:%H:%M}" if then.date() == now.date() else f"{then:%Y-%m-%d %H:%M}"


def commands(
    store: WhatsAppStore,
    modes: Modes,
    clock: Clock,
    config: SettingsFile,
    home: Home,
    wake: Callable[[str], None],
) -> list[Command]:
    """Telegram and the command line run the same commands."""
    changes = ChangeCommands(store, modes, config, home, wake)
    views = ViewCommands(store, clock, config, changes)
    return [
        Command("pending", Text("Who is waiting for you"), views.pending),
        Command("chat", Text("Read a chat's messages"), views.chat),
        Command("mode", Text("Show or set how chats are handled"), changes.mode),
        Command("note", Text("A chat's note for the assistant"), changes.note),
        Command("facts", Text("What contacts may be told"), changes.facts),
        Command("backlog", Text("Old unread chats"), views.backlog),
        Command("pause", Text("Stop answering on WhatsApp"), changes.pause),
        Command("resume", Text("Answer on WhatsApp again"), changes.resume),
    ]
