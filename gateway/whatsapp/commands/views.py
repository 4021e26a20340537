"""The owner's commands that show what is stored, and the list of all WhatsApp commands."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from agent.language import Text, translate
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.owner.notices import Bold, Code, Command, Notice, Topic
from gateway.text.marks import one_line
from gateway.whatsapp.business.orders import OrderCards
from gateway.whatsapp.commands.changes import ChangeCommands, entry_meant
from gateway.whatsapp.commands.pending import PendingPages
from gateway.whatsapp.deciding.modes import Modes
from gateway.whatsapp.model import Author
from gateway.whatsapp.reports.digest import CHAT_TOPIC
from gateway.whatsapp.reports.wording import (
    BAR,
    SOMEONE,
    Line,
    heading,
    in_full,
    spans_of,
    time_of,
    words_of,
)
from gateway.whatsapp.settings import SettingsFile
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


@dataclass(frozen=True)
class ViewCommands:
    """Each command takes what was typed after its name."""

    store: WhatsAppStore
    clock: Clock
    config: SettingsFile
    changes: ChangeCommands

    async def backlog(self, typed: str) -> Notice:
        store = self.store
        verb, _, chat = typed.strip().partition(" ")
        if verb.lower() == "open":
            entry = await entry_meant(store, chat, self.config.language) if chat else None
            return await self.changes.open_backlog(entry.title if entry else chat or None)
        if verb:
            raise DeskhandError(_BACKLOG_USAGE(self.config.language))
        lines: list[Line] = [
            [heading("🗂", old.title), f" ({old.unread}) {BAR}{one_line(old.preview, 40)}"]
            for old in await store.backlog.closed()
        ]
        spans = (
            spans_of(lines, [[_BACKLOG_USAGE(self.config.language)]])
            if lines
            else (translate(self.config.language, "There is no backlog."),)
        )
        return Notice(spans, topic=_NO_ONE_CHAT)

    async def chat(self, typed: str) -> Notice:
        """`NAME` or `#NUMBER` shows a chat's last messages. `#NUMBER MESSAGE` shows those before one."""
        store, typed = self.store, typed.strip()
        if numbered := _BY_NUMBER.fullmatch(typed):
            entries = meant_by(await directory(store.database), f"#{numbered[1]}")
            if not (entries and entries[0].id):
                raise DeskhandError(_NO_SUCH_CHAT(self.config.language))
            return await self._page(entries[0].id, int(numbered[2] or 0))
        entries = [] if typed == "?" else meant_by(await directory(store.database), typed)
        if len({entry.name for entry in entries}) > 1:
            await entry_meant(store, typed, self.config.language)
        title = entries[0].title if entries else "" if typed == "?" else typed
        found = [(entry.id, entry.title) for entry in entries if entry.id]
        if len(found) == len(entries) == 1:
            return await self._page(found[0][0], 0)
        namesakes: list[Line] = [
            [heading("💬", each), " ", Code(f"/chat #{number}")] for number, each in found
        ]
        previews = await self._previews(title)
        if not (found or previews):
            raise DeskhandError(_NO_SUCH_CHAT(self.config.language))
        top = namesakes or [[heading("🔔", title or SOMEONE(self.config.language))]]
        return Notice(spans_of(top, previews), topic=_NO_ONE_CHAT)

    async def _page(self, chat_id: int, before: int) -> Notice:
        store, language = self.store, self.config.language
        chat = await store.chats.chat(chat_id)
        found = await store.history.before(chat_id, before or None, PAGE_MESSAGES + 1)
        messages = found[-PAGE_MESSAGES:]
        lines: list[Line] = [[heading("💬", chat.title)]]
        if len(found) > PAGE_MESSAGES:
            lines.append([translate(language, "Earlier: "), Code(f"/chat #{chat_id} {messages[0].id}")])
        staff = await store.history.staff_authors(messages)
        for message in messages:
            time = one_line(message.time or self._time(message.seen_at))
            lines += [
                [Bold(staff.get(message.id) or _AUTHORS[message.author](language)), f" · {time}"],
                *in_full(words_of(message, language)),
            ]
        previews = [] if before else await self._previews(chat.title)
        return Notice(spans_of(lines, previews), topic=Topic(CHAT_TOPIC, str(chat_id)))

    async def _previews(self, title: str) -> list[Line]:
        previews = await self.store.previews.of_title(title)
        lines = [line for preview in previews for line in in_full(words_of(preview, self.config.language))]
        return [[Bold(translate(self.config.language, "From notifications:"))], *lines] if lines else []

    def _time(self, moment: float) -> str:
        return time_of(moment, self.clock.now(), self.config().user.zone)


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
    pages = PendingPages(store.chats, store.rules, store.identities, modes.waiting, clock, config)
    return [
        Command("pending", Text("Who is waiting for you"), pages.command),
        Command("chat", Text("Read a chat's messages"), views.chat),
        Command("orders", Text("Accepted orders"), OrderCards(store, config, wake).command),
        Command("mode", Text("Show or set how chats are handled"), changes.mode),
        Command("note", Text("A chat's note for the assistant"), changes.note),
        Command("style", Text("How drafts in your voice should sound"), changes.style),
        Command("facts", Text("What contacts may be told"), changes.facts),
        Command("backlog", Text("Old unread chats"), views.backlog),
        Command("pause", Text("Stop answering on WhatsApp"), changes.pause),
        Command("resume", Text("Answer on WhatsApp again"), changes.resume),
    ]
