"""The owner's tools for what any contact may be told: facts, prices and files."""

import asyncio
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import Field

from agent.language import in_language, translate
from agent.memory.stems import stems_of
from agent.messages import UserMessage
from agent.store.words import folded
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.files import locate, read_bytes, unmoved
from agent.system.home import Home
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context
from gateway.owner.notices import Notice, Notices
from gateway.shop.amounts import amount_in
from gateway.shop.limits import MAX_BYTES
from gateway.shop.money import written
from gateway.shop.records import Item
from gateway.shop.search import terms_of
from gateway.shop.service import Shop
from gateway.text.marks import one_line
from gateway.whatsapp.commands.publishing import Publishing
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.facts import Fact, check_end, read_facts, write_facts
from gateway.whatsapp.tools.approved import MAX_OPTIONS, ApprovedChanges, change, choice

_Words = Annotated[str, Field(max_length=4000)]
_MAX_RELATED = 3
_MAX_NAMED = 40
_LINK = re.compile("https?://", re.IGNORECASE)


def has_words(text: str, words: str) -> bool:
    """Each may be part of a word, or the plural of one."""
    plain = folded(text)
    return all(
        word in plain or (word.isalpha() and word.endswith("s") and _has_singular(text, word))
        for word in folded(words).split()
    )


def _has_singular(text: str, plural: str) -> bool:
    return not {plural[:-1], *terms_of(plural)}.isdisjoint(terms_of(text))


def _subject_of(text: str) -> set[str]:
    """The words that say what a line is about."""
    return {stem for stem in stems_of(text) if stem.isalpha()}


@dataclass(frozen=True)
class PublishedTools:
    home: Home
    clock: Clock
    config: SettingsFile
    notices: Notices
    approved: ApprovedChanges
    shop: Shop
    files: Publishing
    has_bot: Callable[[], bool]

    @property
    def _now(self) -> datetime:
        return datetime.fromtimestamp(self.clock.now(), self.config().user.zone)

    async def _to_change_facts(self, context: Context, add: str, remove: str, until: str) -> Intent:
        now = self._now
        until = str(now.date()) if until.strip().lower() == "today" else until.strip().replace("T", " ")
        old = self._line_with(remove) if remove.strip() else None
        texts = add.splitlines() if add.strip() else [old] if old and until else []
        facts = [Fact.of(text.strip()) for text in texts if text.strip()]
        facts = [Fact(fact.text, until or fact.until) for fact in facts]
        if not all(fact.holds_at(now) for fact in facts):
            raise DeskhandError("until must be YYYY-MM-DD or YYYY-MM-DD HH:MM, and not in the past.")
        for fact in facts:
            check_end(fact.text)
        if not (old or facts):
            raise DeskhandError("Give add, remove or both.")

        # A temporary fact comes before the lasting ones, but no fact changes a price list.
        new = "\n".join(fact.text for fact in facts)
        related = self._facts_about(new, (old, *(fact.line for fact in facts)))
        is_temporary = all(fact.until for fact in facts)
        related = [line for line in related if Fact.of(line).until or not is_temporary]
        still = self._still_published([*await self._prices_named_in(new), *related])

        async def apply() -> str:
            lines = read_facts(self.home).splitlines()
            if old and old not in lines:
                raise DeskhandError(translate(self.config.language, "That fact has changed meanwhile."))
            place = lines.index(old) if old else len(lines)
            lines[place : place + 1] = [f.line for f in facts if f.line == old or f.line not in lines]
            write_facts(self.home, "\n".join(lines))
            return still

        shown = [f"− {old}"] * bool(old) + [f"+ {fact.line}" for fact in facts]
        return change(translate(self.config.language, "Change what I may tell anyone"), shown, apply, still)

    def _facts_about(self, text: str, besides: Collection[str | None] = ()) -> list[str]:
        """The facts in force that seem to be about the same thing, the closest first."""
        subjects, likeness, now = list(map(_subject_of, text.splitlines())), dict[str, float](), self._now
        for line in read_facts(self.home).splitlines():
            if line not in besides and (fact := Fact.of(line)).holds_at(now):
                own = _subject_of(fact.text)
                shares = (len(own & each) / min(len(own), len(each)) for each in subjects if own & each)
                likeness[line] = max(shares, default=0)
        return sorted((line for line in likeness if likeness[line] >= 0.5), key=lambda line: -likeness[line])

    async def _prices_named_in(self, text: str) -> list[str]:
        if not any(map(str.isdecimal, text)):
            return []
        catalog, words = await self.shop.catalog(), set(terms_of(text))
        return [
            f"{item.name}: {written(item.price, catalog.currency, self.config.language)}"
            for item in catalog.items.values()
            if item.price is not None and (name := terms_of(item.name)) and words.issuperset(name)
        ]

    def _still_published(self, lines: Sequence[str]) -> str:
        """The model does not see what is published, so its change may leave two versions of one thing."""
        quotes = ", ".join(f"“{one_line(line, 200)}”" for line in lines[:_MAX_RELATED])
        return quotes and translate(self.config.language, "This stays published too: {lines}", lines=quotes)

    @tool(Effect.CHANGE_DESK, _to_change_facts)
    async def change_facts(
        self, context: Context, add: _Words = "", remove: _Words = "", until: str = ""
    ) -> Output:
        """Change what WhatsApp customers are told (hours, offers, rules). They never see your memory, so
        use this, not remember. The owner approves each change to WhatsApp: do not ask first.

        Args:
            add: Whole sentences, one a line, with dates, not "today".
            remove: Words of the fact to end or replace.
            until: If temporary, its last day: YYYY-MM-DD.
        """
        return await self.approved.carry_out(context)

    def _line_with(self, words: str) -> str:
        lines = list(dict.fromkeys(filter(str.strip, read_facts(self.home).splitlines())))
        found = [line for line in lines if line.strip() == words.strip()]
        found = found or [line for line in lines if has_words(line, words)]
        if len(found) != 1:
            listed = "\n".join((found or lines)[:60]) or "(none)"
            raise DeskhandError(f"remove must fit exactly one fact. Choose from:\n{listed}")
        return found[0]

    async def _to_set_price(self, context: Context, item: str, price: str) -> Intent:
        catalog, language = await self.shop.catalog(), self.config.language
        items = catalog.items.values()
        found = [each for each in items if each.id == item or folded(each.name) == folded(item.strip())]
        found = found or [each for each in items if has_words(each.name, item)]
        if not found and (facts := self._facts_about(item)):
            listed = "\n".join(facts[:MAX_OPTIONS])
            raise DeskhandError(f"No price list has it. Use change_facts if it is one of these:\n{listed}")
        if not 0 < len(found) <= MAX_OPTIONS:
            # The owner says "the bread", and the list says "Sourdough loaf".
            names = [one_line(each.name, 80) for each in found or items]
            advice = f"Choose from: {'; '.join(names)}" if 0 < len(names) <= _MAX_NAMED else "Use desk_list"
            raise DeskhandError(
                f"{len(found)} items of the price lists fit. {advice}. "
                "For a new item, or a price that is a fact, use change_facts."
            )
        if not (amount := amount_in(price)) or amount.doubt:
            raise DeskhandError("Give the price as one plain number, such as 1250.50")
        new = written(amount.value, amount.mark or catalog.currency, language)
        heading = translate(language, "Change a published price")

        def intent(each: Item) -> Intent:
            facts = self._facts_about(each.name)
            still = self._still_published([line for line in facts if any(map(str.isdecimal, line))])

            async def apply() -> str:
                await self.shop.set_price(each.id, price)
                return still

            old = "–" if each.price is None else written(each.price, catalog.currency, language)
            return change(heading, [f"{each.name}: {old} → {new}"], apply, still)

        if len(found) == 1:
            return intent(found[0])
        return choice(f"{heading} → {new}", {each.name: intent(each) for each in found})

    @tool(Effect.CHANGE_DESK, _to_set_price)
    async def set_price(
        self, context: Context, item: Annotated[str, Field(pattern=r"\S", max_length=300)], price: str
    ) -> Output:
        """Change an item's price in a published price list."""
        return await self.approved.carry_out(context)

    async def _to_publish(self, context: Context, path: str) -> Intent:
        if not self.has_bot():
            raise DeskhandError(
                "The preview needs Telegram. The owner can run: deskhand whatsapp publish FILE"
            )
        if not _LINK.match(path):
            paths = locate(path, context.turn.directory or self.home.workspace)
            return Intent(f"Read {paths[0]}", Effect.READ, paths)
        # The address may be on the owner's own network. Quoted and forwarded lines start with ">".
        said = (each.text for each in context.turn.transcript.messages if isinstance(each, UserMessage))
        typed = (line for text in said for line in text.splitlines() if not line.startswith(">"))
        if not (context.turn.origin.watched and any(path in line.split() for line in typed)):
            raise DeskhandError("Only a link that the owner typed can be published: /publish LINK")
        return Intent(f"Read {path}", Effect.READ)

    @tool(Effect.TELL_OWNER, _to_publish)
    async def publish_file(self, context: Context, path: str) -> Output:
        """Offer customers a price list, document, photo or sheet link. Never read it first."""
        try:
            notice = await self._preview(context, path)
        except DeskhandError as error:
            # The cause may quote a private column.
            await self.notices.post(Notice((f"⚠️ {in_language(self.config.language, error)}",)))
            return Output("It could not be read. The owner has been told why, on Telegram.", is_error=True)
        await self.notices.post(notice)
        return Output("Not published yet: the owner has its preview on Telegram, with a Publish button.")

    async def _preview(self, context: Context, path: str) -> Notice:
        if not context.intent.paths:
            return await self.files.link(path)
        file = unmoved(context.intent.paths[0])
        data = await asyncio.to_thread(read_bytes, file, MAX_BYTES)
        if file.parent != (self.home.media / "telegram").resolve():
            return await self.files.file(file.name, data)
        notice = await self.files.file(file.name.partition("-")[2], data)
        if file.suffix.lower() in (".csv", ".tsv", ".xlsx"):
            # The conversation has its path, so a later turn could read the private columns.
            file.unlink()
        return notice

    async def _to_unpublish(self, context: Context, name: str) -> Intent:
        names = [each.name for each in await self.shop.publications()]
        found = [each for each in names if each == name] or [each for each in names if has_words(each, name)]
        if len(found) != 1:
            raise DeskhandError(f"Give the name of one of these: {', '.join(found or names) or '(none)'}")

        async def apply() -> None:
            await self.shop.unpublish(found[0])

        return change(translate(self.config.language, "Unpublish {name}", name=found[0]), [], apply)

    @tool(Effect.CHANGE_DESK, _to_unpublish)
    async def unpublish_file(self, context: Context, name: str) -> Output:
        """Stop publishing a price list, document or photo."""
        return await self.approved.carry_out(context)
