"""Chooses the notes and past exchanges that go with a new message."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from agent.channels import Channel
from agent.config.settings import CoreSettings
from agent.engine import CHARS_PER_TOKEN
from agent.memory.exchanges import Exchange, exchanges_of, latest_exchanges, messages_about
from agent.memory.note_index import NoteIndex, Notes
from agent.memory.notebook import Notebook, notebooks_for
from agent.memory.semantic import SemanticSearch
from agent.memory.stems import stems_of
from agent.messages import Message, UserMessage
from agent.prompt import Recalled
from agent.store.conversations import Conversation
from agent.store.database import Database
from agent.store.search import MAX_QUERY_CHARS, excerpt, index_afresh, index_new_messages
from agent.system.clock import HOUR, Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.system.text import brief, ends

_BUSY_SEARCHES = 20
_STEMS = 24
_NOTES = 8
_NOTES_SHARE = 2 / 3
_EXCERPT_CHARS = 240
_THREADS = 3
_THREAD_SECONDS = 2 * HOUR
_THREAD_CHARS = 160


@dataclass(frozen=True)
class Found:
    """Search results, best first."""

    notes: list[str] = field(default_factory=list)
    exchanges: list[str] = field(default_factory=list)


class Retriever:
    def __init__(
        self, home: Home, database: Database, clock: Clock, settings: Callable[[], CoreSettings]
    ) -> None:
        self.note_index = NoteIndex(home, database)
        self.semantic = SemanticSearch(home, database, clock, settings)
        self._home = home
        self._database = database
        self._clock = clock
        self._settings = settings
        self._second = self._searches = 0

    async def recall(
        self, text: str, channel: Channel, conversation: Conversation, history: list[Message]
    ) -> Recalled:
        """Find what the history lacks, within the budget. Forgotten notes are removed from the history."""
        note_files = await self._note_files(conversation)
        if self.note_index.forgotten:
            history[:] = map(self._without_forgotten, history)
        held = {
            line.removeprefix("- ")
            for message in history
            if isinstance(message, UserMessage)
            for line in message.context.split("\n")
        }
        threads = await self._recent_exchanges(channel, conversation)
        lately = [_line(each, each.channel, lambda said: brief(said, _THREAD_CHARS)) for each in threads]
        room = self._room
        found = await self.search(text, conversation) if room else Found()
        notes = found.notes
        if sum(each.chars for each in note_files) <= room * _NOTES_SHARE:
            # A small memory is included whole, so that recall does not depend on the question's wording.
            notes = list(dict.fromkeys([*notes, *(t for each in note_files for t in each.texts.values())]))
        notes = _fitting([note for note in notes if note not in held], room)
        shown = {line.partition("] ")[2] for line in (*held, *lately)}
        earlier = [line for line in found.exchanges if line.partition("] ")[2] not in shown]
        return Recalled(
            notes,
            _fitting(earlier, room - sum(map(_cost, notes))),
            [line for line in lately if line not in held],
            [each.problem for each in note_files if each.problem],
        )

    async def search(self, text: str, conversation: Conversation) -> Found:
        """By words and, with an embedding model, by meaning."""
        note_files = await self._note_files(conversation)
        # In a long message, the question comes before or after whatever was pasted.
        query = ends(text, MAX_QUERY_CHARS, " ")
        stems = stems_of(query)
        stems = stems if len(stems) <= _STEMS else stems[: _STEMS // 2] + stems[-_STEMS // 2 :]
        if stems and self._should_index():
            await index_new_messages(self._database)
        near = await self.semantic.near(query, (id for each in note_files for id in each.texts))
        scores = {id: score for each in note_files for id, score in each.scores(stems).items()}
        by_words = sorted(scores, key=lambda id: (scores[id], id), reverse=True)[:_NOTES]
        notes = [
            each.texts[id] for id in _fused(by_words, near.notes) for each in note_files if id in each.texts
        ]
        ids = _fused(await messages_about(self._database, stems, conversation), near.messages)
        lines: dict[str, str] = {}
        for each in await exchanges_of(self._database, ids, conversation):
            # More than fits is kept, because the conversation may hold some of these already.
            if sum(map(_cost, lines.values())) > 2 * self._room:
                break
            if self._is_recallable(each) and each.asked != text:
                day = datetime.fromtimestamp(each.at, self._settings().user.zone).date()
                line = _line(each, f"{day} {each.channel}", lambda said: excerpt(said, query, _EXCERPT_CHARS))
                lines.setdefault(line.partition("] ")[2], line)
        return Found(list(dict.fromkeys(notes))[:_NOTES], list(lines.values()))

    async def reindex(self) -> None:
        await index_afresh(self._database)
        if problem := (await self.note_index.notes(Notebook(self._home.memory))).problem:
            raise DeskhandError(problem)
        await self._database.run("DELETE FROM memory_vectors")
        await self.semantic.catch_up()

    @property
    def _room(self) -> int:
        return self._settings().memory.budget_tokens * CHARS_PER_TOKEN

    def _should_index(self) -> bool:
        """Indexing writes to the disk. When searches come very fast, only some of them index."""
        second = int(self._clock.now())
        self._second, self._searches = second, self._searches + 1 if second == self._second else 1
        return self._searches < _BUSY_SEARCHES or self._searches % _BUSY_SEARCHES == 0

    async def _note_files(self, conversation: Conversation) -> list[Notes]:
        notebooks = notebooks_for(self._home, conversation.project, conversation.agent)
        return [await self.note_index.notes(notebook) for notebook in notebooks.values()]

    async def _recent_exchanges(self, channel: Channel, conversation: Conversation) -> list[Exchange]:
        if conversation.agent or not channel.watched:
            return []
        since = self._clock.now() - _THREAD_SECONDS
        latest = await latest_exchanges(self._database, conversation, channel.name, since, _THREADS)
        return list(filter(self._is_recallable, latest))

    def _is_recallable(self, exchange: Exchange) -> bool:
        said = f"{exchange.asked or ''}\n{exchange.answered or ''}"
        return not self.note_index.forgotten.is_repeated_in(said, exchange.context or "")

    def _without_forgotten(self, message: Message) -> Message:
        if not isinstance(message, UserMessage):
            return message
        forgotten = self.note_index.forgotten
        kept = (
            line
            for line in message.context.split("\n")
            if not forgotten.is_listed(line)
            and not (line.startswith("- [") and forgotten.is_repeated_in(line.partition("] ")[2]))
        )
        return replace(message, context="\n".join(kept))


def _line(exchange: Exchange, label: str, shorten: Callable[[str], str]) -> str:
    return f"[{label}] {shorten(exchange.asked or '')} -> {shorten(exchange.answered or '')}"


def _fused(*rankings: Sequence[int]) -> list[int]:
    """Merge by reciprocal rank fusion. Word and vector scores cannot be compared, but ranks can."""
    scores: defaultdict[int, float] = defaultdict(float)
    for ranking in rankings:
        for place, id in enumerate(ranking):
            scores[id] += 1 / (place + 2)
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _cost(line: str) -> int:
    return len(f"\n- {line}")


def _fitting(lines: list[str], room: int) -> list[str]:
    kept = []
    for line in lines:
        if _cost(line) <= room:
            kept.append(line)
            room -= _cost(line)
    return kept
