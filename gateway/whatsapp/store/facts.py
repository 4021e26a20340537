"""public.md: what any contact may be told. A line may have an end: `[until 2027-01-02] We close at 15:00`"""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from agent.language import Sentence
from agent.system.errors import DeskhandError
from agent.system.files import read_owner_file, write_private
from agent.system.home import Home

# The whole file is sent to the model with every thread.
MAX_FACTS_BYTES = 64_000
_TEMPORARY = "Temporary, ending on"

_END_MARK = re.compile(r"\s*\[(?:until|hasta|até) +([^\]]*)\](?!\()\s*", re.IGNORECASE)
_END = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2})?")


@dataclass(frozen=True)
class Fact:
    text: str
    until: str = ""
    """The last day, or a day and a time, on the owner's clock."""

    @classmethod
    def of(cls, line: str) -> "Fact":
        mark = _END_MARK.search(line)
        if not mark or not re.match(r"[0-9]{1,4}[-/.][0-9]+[-/.][0-9]", mark[1]):
            return cls(line)
        return cls(f"{line[: mark.start()]} {line[mark.end() :]}".strip(), mark[1].strip())

    @property
    def line(self) -> str:
        return f"[until {self.until}] {self.text}" if self.until else self.text

    def holds_at(self, now: datetime) -> bool:
        """A fact whose end date cannot be read does not hold, since it may have ended."""
        if not self.until:
            return True
        start, has_time = _moment_in(self.until), ":" in self.until
        return start is not None and now.replace(tzinfo=None) - timedelta(days=0 if has_time else 1) < start


def _moment_in(until: str) -> datetime | None:
    with suppress(ValueError):
        if _END.fullmatch(until):
            return datetime.fromisoformat(until)
    return None


def check_end(line: str) -> None:
    """With an end that cannot be read, a fact would be told for ever, or never."""
    for mark in _END_MARK.finditer(line):
        if not _moment_in(mark[1].strip()):
            raise DeskhandError(
                Sentence(
                    "Not saved: I cannot read {end} as an end. Write [until YYYY-MM-DD] or "
                    "[until YYYY-MM-DD HH:MM]. For other words, use round brackets.",
                    end=mark[0].strip(),
                )
            )


def read_facts(home: Home) -> str:
    """The file as the owner edits it, with any facts that have ended."""
    return read_owner_file(home.public_facts, MAX_FACTS_BYTES).strip()


def facts_at(home: Home, now: datetime) -> str:
    """What a model and the guard are given. `now` is in the owner's zone."""
    lines, temporary = list[str](), defaultdict[str, list[str]](list)
    for fact in map(Fact.of, read_facts(home).splitlines()):
        if fact.holds_at(now):
            (temporary[fact.until] if fact.until else lines).append(fact.text)
    for until, texts in sorted(temporary.items()):
        day = f"{datetime.fromisoformat(until):%A} {until[:10]}"
        lines += ["", f"{_TEMPORARY} {day}. Where it differs from the above, this is right:", *texts]
    return "\n".join(lines).strip()


def last_day_in(line: str) -> date | None:
    """The day on which the facts below this line end, if it is one of the headings that `facts_at` adds."""
    with suppress(ValueError):
        if found := re.match(rf"{_TEMPORARY} \w+ (\S+)\.", line):
            return date.fromisoformat(found[1])
    return None


def write_facts(home: Home, text: str) -> None:
    text = f"{text.strip()}\n".lstrip()
    if len(text.encode()) > MAX_FACTS_BYTES:
        raise DeskhandError(
            Sentence("{path} may hold at most {limit:,} bytes", path=home.public_facts, limit=MAX_FACTS_BYTES)
        )
    # Lines that the owner put in the file by hand must not block other changes.
    for line in filter(_END_MARK.search, text.splitlines()):
        if line.strip() not in map(str.strip, read_facts(home).splitlines()):
            check_end(line)
    write_private(home.public_facts, text)


def add_fact(home: Home, fact: str) -> None:
    facts = read_facts(home)
    if f"\n{fact}\n" not in f"\n{facts}\n":
        write_facts(home, f"{facts}\n{fact}")
