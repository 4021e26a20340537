"""The owner's commands that change how chats are handled: modes, notes, the pause and the public facts."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from agent.language import Language, Text, translate
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.owner.notices import Bold, Code, Notice, Press, Reply
from gateway.phone.dump import emoji_of
from gateway.text.marks import one_line
from gateway.whatsapp.comparing import is_called, name_of
from gateway.whatsapp.deciding.modes import Modes
from gateway.whatsapp.model import ChatRule, Mode
from gateway.whatsapp.reports.wording import Line, spans_of
from gateway.whatsapp.settings import MAX_STYLE_LENGTH, SettingsFile
from gateway.whatsapp.store.directory import MAX_NAMED, Entry, directory, is_id, listing, meant_by
from gateway.whatsapp.store.facts import add_fact, read_facts, write_facts
from gateway.whatsapp.store.phones import IncidentKind
from gateway.whatsapp.store.store import WhatsAppStore

MAX_NOTE_LENGTH = 1000

_DEFAULT = "default"
_MODES = {
    Mode.AUTO: Text("I answer by myself"),
    Mode.DRAFT: Text("nothing is sent until you tap Send"),
    Mode.WATCH: Text("I open nothing and relay notifications"),
    Mode.NEVER: Text("never opened or reported"),
}
_ALL_CHATS = Text("All chats")
_MODE_USAGE = Text("The modes are auto, draft and watch. After a chat's name, also never and default.")
_PAUSED = Text("⏸ Paused: I open no chat and only relay notifications, until /resume.")
_QUIET = Text("Quiet hours ({hours}): no chat is opened or answered until they end.")
_PAUSE = Text("Stop answering on WhatsApp")
_RESUME = Text("Answer on WhatsApp again")
_RESUMED = Text("▶️ Resumed.")
_SEVERAL = Text("Several chats match. Which one? Give its #number: {names}")
_UNUSED_NOTE = Text("Not in use, since several chats have this name. If it is for this one: ")
UNSEEN = Text("I have not seen a chat of that name yet. This applies to the first with exactly that name.")
_SAME_CHAT = Text("The chat keeps its mode and note under the new name.")
_ANOTHER_CHAT = Text("I will treat it as another chat.")
_ANSWERED_ALREADY = Text("That has been settled already.")
_NO_NOTES = Text("No note. To set one: /note NAME: TEXT")
_LONG_NOTE = Text("A note may have at most {most} characters.")
_LONG_STYLE = Text("A style may have at most {most} characters.")
_STYLE_USAGE = Text("To set it: /style short and warm, no emoji. To remove it: /style -")
_FACTS = Text("What I may tell anyone:")
_NO_FACTS = Text("Nothing yet.")
_FACTS_USAGE = Text("To change it: /facts add TEXT, /facts remove NUMBER or /facts set TEXT")


async def entry_meant(store: WhatsAppStore, typed: str, language: Language) -> Entry | None:
    """The one chat that the owner means. Several are listed with their #ids."""
    found = meant_by(await directory(store.database), typed)
    if is_id(typed) and not found:
        raise DeskhandError(translate(language, "There is no chat {id}.", id=typed))
    if len(found) > 1:
        recorded = [await _recorded(store, entry, "") for entry in found[:MAX_NAMED]]
        raise DeskhandError(_SEVERAL(language, names=listing([*recorded, *found[MAX_NAMED:]])))
    return next(iter(found), None)


async def _recorded(store: WhatsAppStore, entry: Entry, typed: str) -> Entry:
    """Give the entry a record. Where its row shows dots for emoji, use the emoji that the owner typed."""
    if entry.id:
        return entry
    emoji = iter(emoji_of(typed) if is_called(typed, entry.title) else "")
    title = re.sub(r"\.\.", lambda dots: next(emoji, dots[0]), entry.title)
    return replace(entry, title=title, id=(await store.identities.add_unopened(entry.phone, title)).id)


async def rule_meant(store: WhatsAppStore, typed: str, language: Language) -> ChatRule:
    """A name that no chat has shown on the phone gets a rule that waits for one."""
    entry, waiting = await entry_meant(store, typed, language), await store.rules.waiting_for(typed)
    if entry is None and not waiting.id:
        named = [Entry("", rule.title) for rule in await store.rules.all() if rule.chat_id is None]
        if len(near := meant_by(named, typed)) > 1:
            raise DeskhandError(_SEVERAL(language, names=listing(near)))
        return await store.rules.waiting_for(near[0].title) if near else waiting
    if entry is None or (waiting.id and not is_called(typed, entry.title)):
        return waiting
    if not entry.on_phone:
        return await store.rules.waiting_for(entry.title)
    chat = await store.chats.chat((await _recorded(store, entry, typed)).id or 0)
    if waiting.id:
        await store.rules.give_to(chat, waiting)
    return await store.rules.of_chat(chat)


@dataclass(frozen=True)
class ChangeCommands:
    """Each command takes what was typed after its name."""

    store: WhatsAppStore
    modes: Modes
    config: SettingsFile
    home: Home
    wake: Callable[[str], None]

    async def apply(self) -> None:
        """After a change, withdraw the sends that it forbids, and start a round for what it allows."""
        await self.store.counters.wake_all()
        for phone in self.config().phones:
            await self.modes.withdraw_sends(phone)
            self.wake(phone)

    async def set_mode(self, chat: str, word: str) -> bool:
        """With no chat, it is the mode of all. Return whether the rule waits for a chat of that name."""
        is_unseen = False
        if chat:
            rule = await rule_meant(self.store, chat, self.config.language)
            await self.modes.set_rule(
                replace(rule, mode=None if word == _DEFAULT else Mode(word)), mode_is_chosen=True
            )
            is_unseen = rule.chat_id is None and bool((await self.store.rules.waiting_for(rule.title)).id)
        else:
            self.config.update({"whatsapp.mode": word})
        await self.apply()
        return is_unseen

    async def set_note(self, chat: str, text: str) -> ChatRule:
        rule = await rule_meant(self.store, chat, self.config.language)
        rule = replace(rule, note=text, unused_note="")
        await self.modes.set_rule(rule, mode_is_chosen=False)
        return rule

    async def open_backlog(self, title: str | None) -> Notice:
        count = await self.store.backlog.release(title)
        await self.apply()
        language = self.config.language
        return Notice((translate(language, "Chats to open in the next round: {count}", count=count),))

    def meaning_of(self, word: str) -> str:
        """A mode, `default`, `pause` or `resume`, in words for the owner."""
        if word in ("pause", "resume"):
            return self._say(_PAUSE if word == "pause" else _RESUME)
        mode = Mode(self.config().whatsapp.mode if word == _DEFAULT else word)
        return f"{word} ({self._say(_MODES[mode])})"

    async def mode(self, typed: str) -> Notice:
        store, unseen = self.store, False
        if typed.strip():
            *name, word = typed.split()
            chat, word = " ".join(name).rstrip(":"), word.lower()
            if word not in ([*Mode, _DEFAULT] if chat else [Mode.AUTO, Mode.DRAFT, Mode.WATCH]):
                raise DeskhandError(self._say(_MODE_USAGE))
            unseen = await self.set_mode(chat, word)
        settings = self.config().whatsapp
        modes = [(self._say(_ALL_CHATS), Mode(settings.mode))]
        rules = await store.rules.all()
        labels = await self._labels(rules)
        modes += [(label, rule.mode) for label, rule in zip(labels, rules, strict=True) if rule.mode]
        lines: list[Line] = [
            [Bold(f"{one_line(title)}: "), f"{mode} ({self._say(_MODES[mode])})"] for title, mode in modes
        ]
        remarks = {UNSEEN: unseen, _MODE_USAGE: not typed.strip()}
        ending: list[Line] = [[self._say(remark)] for remark, applies in remarks.items() if applies]
        return Notice(spans_of(self._overruling(), lines, ending))

    def _overruling(self) -> list[Line]:
        """What overrules the modes just now."""
        settings = self.config().whatsapp
        if settings.paused:
            return [[self._say(_PAUSED)]]
        return [[f"🌙 {self._say(_QUIET, hours=settings.quiet_hours)}"]] if self.modes.is_quiet() else []

    async def answer_rename(self, response: Press | Reply) -> str | None:
        """The owner tapped a button under the question whether a new name is an old chat."""
        if not isinstance(response, Press):
            return None
        old, new = [await self.store.chats.find(int(each)) for each in response.topic.id.split(":")]
        is_same = response.action == "same"
        if not (old and new and await self.store.identities.answer_doubt(old, new, is_same=is_same)):
            return self._say(_ANSWERED_ALREADY)
        await self.apply()
        return self._say(_SAME_CHAT if is_same else _ANOTHER_CHAT)

    async def note(self, typed: str) -> Notice:
        """`NAME: TEXT` sets a chat's note, `NAME:` removes it, and `NAME` shows it."""
        store = self.store
        chat, is_setting, text = (part.strip() for part in typed.partition(":"))
        if len(text) > MAX_NOTE_LENGTH:
            raise DeskhandError(self._say(_LONG_NOTE, most=MAX_NOTE_LENGTH))
        rules, unseen = await store.rules.all(), False
        if chat:
            language = self.config.language
            rules = [await (self.set_note(chat, text) if is_setting else rule_meant(store, chat, language))]
            unseen = rules[0].chat_id is None and bool(text)
        lines: list[Line] = []
        for label, rule in zip(await self._labels(rules), rules, strict=True):
            if rule.note or rule.unused_note:
                lines.append([Bold(f"{label}: "), rule.note or rule.unused_note])
            if rule.unused_note and not rule.note:
                lines.append([self._say(_UNUSED_NOTE), Code(f"/note #{rule.chat_id}: {rule.unused_note}")])
        return Notice(spans_of(lines or [[self._say(_NO_NOTES)]], [[self._say(UNSEEN)]] if unseen else []))

    async def style(self, typed: str) -> Notice:
        """`TEXT` sets the style, and `-` removes it."""
        language, typed = self.config.language, typed.strip()
        if len(typed) > MAX_STYLE_LENGTH:
            raise DeskhandError(self._say(_LONG_STYLE, most=MAX_STYLE_LENGTH))
        if typed:
            self.config.update({"whatsapp.style": None if typed == "-" else typed})
        shown = translate(language, "Your style: {style}", style=self.config().whatsapp.style or "–")
        return Notice(spans_of([[shown]], [] if typed else [[self._say(_STYLE_USAGE)]]))

    async def pause(self, _typed: str) -> Notice:
        self.config.update({"whatsapp.paused": True})
        await self.apply()
        return Notice((self._say(_PAUSED),))

    async def resume(self, _typed: str) -> Notice:
        self.config.update({"whatsapp.paused": None})
        for phone in self.config().phones:
            await self.store.incidents.end(phone, IncidentKind.ACCOUNT)
        await self.apply()
        return Notice(spans_of([[self._say(_RESUMED)]], self._overruling()))

    async def facts(self, typed: str) -> Notice:
        verb, text = [*typed.strip().split(maxsplit=1), "", ""][:2]
        match verb.lower():
            case "add" if text:
                add_fact(self.home, text)
                return Notice((translate(self.config.language, "Added to /facts."),))
            case "set" if text:
                write_facts(self.home, text)
            case "remove" if text in (lines := self._numbered_facts()):
                write_facts(self.home, "\n".join(line for number, line in lines.items() if number != text))
            case "":
                pass
            case _:
                raise DeskhandError(self._say(_FACTS_USAGE))
        shown: list[Line] = [
            [Code(number), f" {line}"] for number, line in self._numbered_facts().items() if line.strip()
        ]
        return Notice(
            spans_of(
                [[Bold(self._say(_FACTS))], *(shown or [[self._say(_NO_FACTS)]])], [[self._say(_FACTS_USAGE)]]
            )
        )

    async def _labels(self, rules: Sequence[ChatRule]) -> list[str]:
        """Each chat's title, with its #id if another chat has the same name."""
        names = Counter(entry.name for entry in await directory(self.store.database)) if rules else Counter()
        return [
            one_line(rule.title)
            + (f" (#{rule.chat_id})" if rule.chat_id and names[name_of(rule.title)] > 1 else "")
            for rule in rules
        ]

    def _numbered_facts(self) -> dict[str, str]:
        return {str(number): line for number, line in enumerate(read_facts(self.home).splitlines(), 1)}

    def _say(self, phrase: Text, **values: object) -> str:
        return phrase(self.config.language, **values)
