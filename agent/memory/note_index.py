"""An index of the notes in every memory file. It also keeps removed notes from being recalled."""

import asyncio
import logging
import math
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from agent.memory.notebook import MAX_NOTE_CHARS, MemoryNote, Notebook
from agent.memory.stems import stems_of
from agent.store.database import Database
from agent.system.errors import DeskhandError
from agent.system.files import version_of
from agent.system.home import Home

log = logging.getLogger(__name__)


class Notes:
    """One file's notes at one moment, by id."""

    def __init__(self, texts: dict[int, str], version: object, problem: str | None = None) -> None:
        self.texts = texts
        self.version = version
        self.problem = problem
        self.chars = sum(map(len, texts.values()))
        self._by_stem: defaultdict[str, list[int]] = defaultdict(list)
        for id, text in texts.items():
            for stem in stems_of(text):
                self._by_stem[stem].append(id)

    def scores(self, stems: Iterable[str]) -> dict[int, float]:
        """Score the notes. A rare word counts for more than a common one."""
        scores: defaultdict[int, float] = defaultdict(float)
        for stem in stems:
            ids = self._by_stem.get(stem, ())
            weight = math.log(1 + len(self.texts) / (len(ids) or 1))
            for id in ids:
                scores[id] += weight
        return scores


class NoteIndex:
    def __init__(self, home: Home, database: Database) -> None:
        self.forgotten = Forgotten({})
        self.changed = asyncio.Event()
        self._home = home
        self._database = database
        self._read: dict[Path, Notes] = {}
        self._reading = asyncio.Lock()

    @property
    def problems(self) -> list[str]:
        return [notes.problem for notes in self._read.values() if notes.problem]

    async def replace(self, notebook: Notebook, note: MemoryNote, text: str | None) -> None:
        """Change or remove a note. It is indexed before and after, so that recall knows what is gone."""
        await self.notes(notebook)
        notebook.replace(note, text)
        await self.notes(notebook)

    async def notes(self, notebook: Notebook) -> Notes:
        if not self._is_current(notebook.path):
            async with self._reading:
                if not self._is_current(notebook.path):
                    self._read[notebook.path] = await self._load(notebook)
                    self.changed.set()
        return self._read[notebook.path]

    def _is_current(self, path: Path) -> bool:
        return path in self._read and self._read[path].version == version_of(path)

    async def _load(self, notebook: Notebook) -> Notes:
        version, problem = version_of(notebook.path), None
        file = notebook.path.relative_to(self._home.root).as_posix()
        texts: dict[int, str] = {}
        try:
            written = await asyncio.to_thread(notebook.notes)
        except DeskhandError as error:
            problem = str(error)
            log.warning("A memory file was left out. %s", error)
        else:
            texts = await self._record(file, [part for note in written for part in _parts(note.shown)])
        rows = await self._database.all(
            "SELECT text, successor FROM forgotten_notes WHERE text NOT IN (SELECT text FROM notes)"
        )
        self.forgotten = await asyncio.to_thread(Forgotten, {row[0]: row[1] for row in rows})
        return await asyncio.to_thread(Notes, texts, version, problem)

    async def _record(self, file: str, written: list[str]) -> dict[int, str]:
        known = await self._ids(file)
        present = dict.fromkeys(written)
        added = [text for text in present if text not in known]
        removed = [text for text in known if text not in present]
        if added or removed:
            successors = await asyncio.to_thread(successors_of, removed, added)
            async with self._database.transaction():
                run = self._database.run_many
                await run("DELETE FROM notes WHERE id = ?", [[known[text]] for text in removed])
                await run("REPLACE INTO forgotten_notes VALUES (?, ?)", successors.items())
                await run("DELETE FROM forgotten_notes WHERE text = ?", [[text] for text in added])
                await run(
                    "INSERT OR IGNORE INTO notes (file, text) VALUES (?, ?)", [[file, t] for t in added]
                )
                known = await self._ids(file)
        return {known[text]: text for text in present}

    async def _ids(self, file: str) -> dict[str, int]:
        rows = await self._database.all("SELECT text, id FROM notes WHERE file = ?", [file])
        return {row["text"]: row["id"] for row in rows}


def _parts(text: str) -> list[str]:
    """Split a long note into pieces, so that each can fit in a turn's budget."""
    return textwrap.wrap(text, MAX_NOTE_CHARS) if len(text) > MAX_NOTE_CHARS else [text]


_FIGURE_CHARS = 3


class Forgotten:
    def __init__(self, successors: Mapping[str, str]) -> None:
        """`successors` maps each removed note to its replacement. Words in both are not forgotten."""
        self._lines = {f"- {text}" for text in successors}
        self._sizes: dict[str, int] = {}
        self._gone: dict[str, set[str]] = {}
        self._by_stem: defaultdict[str, list[str]] = defaultdict(list)
        for text, successor in successors.items():
            stems = stems_of(text)
            self._sizes[text], self._gone[text] = len(stems), set(stems) - set(stems_of(successor))
            for stem in stems:
                self._by_stem[stem].append(text)

    def __bool__(self) -> bool:
        return bool(self._lines)

    def is_listed(self, line: str) -> bool:
        """Whether this line of a message's context is a removed note."""
        return line in self._lines

    def is_repeated_in(self, text: str, context: str = "") -> bool:
        """Whether the text repeats a removed note: two words, a number, or one word that was recalled."""
        if not self:
            return False
        stems, given = set(stems_of(text)), context.split("\n")
        shared = Counter(note for stem in stems for note in self._by_stem.get(stem, ()))
        return any(
            count >= min(2, self._sizes[note]) or any(map(_is_figure, telling)) or f"- {note}" in given
            for note, count in shared.items()
            if (telling := self._gone[note] & stems)
        )


def successors_of(removed: list[str], added: list[str]) -> dict[str, str]:
    """For each removed note, the added one that shares most of its words, if that is half of them."""
    by_stem = defaultdict(list)
    for text in added:
        for stem in stems_of(text):
            by_stem[stem].append(text)
    successors = {}
    for text in removed:
        stems = stems_of(text)
        # Rare words select the candidates. This avoids quadratic time when a whole file is rewritten.
        rarest = sorted((by_stem[stem] for stem in stems if stem in by_stem), key=len)[:3]
        candidates = dict.fromkeys(other for others in rarest for other in others[:10])
        shared = {other: len(set(stems) & set(stems_of(other))) for other in candidates}
        best = max(shared, key=shared.__getitem__, default="")
        successors[text] = best if 2 * shared.get(best, 0) >= len(stems) else ""
    return successors


def _is_figure(stem: str) -> bool:
    return len(stem) >= _FIGURE_CHARS and any(map(str.isdigit, stem))
