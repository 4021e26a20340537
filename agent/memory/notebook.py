"""One memory file. The owner edits it too, so a change touches only the lines of its own note."""

import re
from dataclasses import dataclass
from pathlib import Path

from agent.store.words import folded
from agent.system.errors import DeskhandError
from agent.system.files import MAX_OWNER_FILE_BYTES, read_owner_file, version_of, write_private
from agent.system.home import Home
from agent.system.text import storable

MAX_NOTE_CHARS = 1000

_HEADING = re.compile(r"\s*#{1,6}\s+(.*)")
_BULLET = re.compile(r"\s*(?:[-*+]\s+|[•–—]\s*|-(?=[^\W\d])|\d{1,3}[.)]\s+)")
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_HIDDEN = "\0"
_SHOWN_MATCHES = 5


@dataclass(frozen=True)
class MemoryNote:
    text: str
    heading: str
    lines: range

    @property
    def shown(self) -> str:
        return f"{self.heading}: {self.text}" if self.heading else self.text


def notes_in(source: str) -> list[MemoryNote]:
    """A note is a line, bulleted or not, with the indented lines that continue it."""
    notes: list[tuple[list[str], str, int]] = []
    heading, continuable = "", False
    for number, line in enumerate(_without_comments(source).replace(_HIDDEN, "").split("\n")):
        bullet = _BULLET.match(line)
        if title := _HEADING.match(line):
            heading, continuable = _one_line(title[1]).strip("#: "), False
            heading = "" if folded(heading) in ("memory", "memoria") else heading
        elif not any(map(str.isalnum, line)):
            continuable = False
        elif continuable and not bullet and line[0].isspace():
            notes[-1][0].append(line)
        else:
            notes.append(([line[bullet.end() if bullet else 0 :]], heading, number))
            continuable = bool(bullet)
    return [
        MemoryNote(_one_line(" ".join(lines)), under, range(first, first + len(lines)))
        for lines, under, first in notes
    ]


@dataclass(frozen=True)
class Notebook:
    path: Path

    def notes(self) -> list[MemoryNote]:
        return notes_in(read_owner_file(self.path))

    def add(self, text: str) -> bool:
        """Add the note. Return whether it was new."""
        text, version = _checked(text), self._version
        source = read_owner_file(self.path)
        if any(folded(note.text) == folded(text) for note in notes_in(source)):
            return False
        addition = "\n" * (source[-1:] not in ("", "\n")) + f"- {text}\n"
        if notes_in(source + addition)[-1].heading:
            # Start a new section, because the owner's last heading is about something else.
            addition = addition.replace("- ", "\n# Memory\n\n- ", 1)
        self._write(source + addition, version)
        return True

    def replace(self, note: MemoryNote, text: str | None) -> None:
        """Replace the note with the text. Without a text, remove the note."""
        version = self._version
        source = read_owner_file(self.path)
        same = [each for each in notes_in(source) if each.shown == note.shown]
        if not same:
            raise DeskhandError(f"That note is no longer in {self.path}")
        lines, visible = source.split("\n"), _without_comments(source).split("\n")
        for each in reversed(same):
            place, new = slice(each.lines.start, each.lines.stop), ""
            if text is not None and each is same[0]:
                bullet = _BULLET.match(visible[place.start].replace(_HIDDEN, ""))
                # The model sees a note with its heading, so its correction often includes the heading too.
                new = (bullet[0] if bullet else "- ") + _checked(text.removeprefix(f"{each.heading}: "))
            before, after = _comments_around("\n".join(lines[place]), "\n".join(visible[place]))
            rest = " ".join(filter(None, [before, new, after]))
            lines[place] = [rest] if rest else []
        self._write("\n".join(lines), version)

    @property
    def _version(self) -> object:
        return version_of(self.path)

    def _write(self, source: str, version: object) -> None:
        if len(source.encode()) > MAX_OWNER_FILE_BYTES:
            raise DeskhandError(f"{self.path} is full ({MAX_OWNER_FILE_BYTES:,} bytes): remove some notes")
        if version != self._version:
            raise DeskhandError(f"{self.path} was being edited just now. Nothing was changed: try again")
        write_private(self.path, source)


def notebooks_for(home: Home, project: int, agent: str | None) -> dict[str, Notebook]:
    """The notebooks that a turn reads, by scope, its own first. An agent never reads the owner's."""
    folder = home.root / "memory" / f"project-{project}"
    own = folder / "agents" / f"{agent.casefold()}.md" if agent else home.memory
    return {"own": Notebook(own)} | ({"project": Notebook(folder / "memory.md")} if project else {})


def find_note(notebooks: list[Notebook], words: str) -> tuple[Notebook, MemoryNote]:
    """Find the one note that equals these words or, failing that, contains them."""
    wanted = folded(_one_line(words)).removeprefix("- ").rstrip(".")
    holding = {
        (book, note.shown): (book, note)
        for book in notebooks
        for note in book.notes()
        if wanted and wanted in folded(note.shown)
    }.values()
    exact = [
        (book, note)
        for book, note in holding
        if wanted in (folded(note.text).rstrip("."), folded(note.shown).rstrip("."))
    ]
    found = exact or list(holding)
    if not found:
        raise DeskhandError(f"No note says {words[:200]!r}. Search for it, then quote it")
    if len({note.shown for _, note in found}) > 1:
        some = "; ".join(repr(note.shown[:200]) for _, note in found[:_SHOWN_MATCHES])
        raise DeskhandError(f"{len(found)} notes say that. Quote one of them: {some}")
    return found[0]


def _without_comments(source: str) -> str:
    """Mask comments character by character, so that positions still match the source."""
    return _COMMENT.sub(lambda comment: re.sub(".", _HIDDEN, comment[0]), source)


def _comments_around(written: str, visible: str) -> tuple[str, str]:
    """The comments before a note, and the rest. Deleting half of a comment would expose its text."""
    pieces = [written[found.start() : found.end()] for found in re.finditer(f"{_HIDDEN}+", visible)]
    before = pieces.pop(0) if visible.startswith(_HIDDEN) else ""
    return before, " ".join(pieces)


def _checked(text: str) -> str:
    read = notes_in(f"- {_one_line(text).removeprefix('- ')}")
    if not read or "<!--" in text:
        raise DeskhandError("A note needs words, and cannot hold <!--")
    if len(read[0].text) > MAX_NOTE_CHARS:
        raise DeskhandError(f"A note holds one fact, in up to {MAX_NOTE_CHARS:,} characters")
    return read[0].text


def _one_line(text: str) -> str:
    return " ".join(storable(text).split())
