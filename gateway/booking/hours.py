"""Opening hours as people type them, in English, Spanish or Portuguese. Nothing doubtful is guessed."""

import re
from dataclasses import dataclass, field
from itertools import groupby

from agent.language import Sentence
from agent.store.words import folded
from agent.system.errors import DeskhandError
from gateway.booking.times import Interval, merged, overlap, without
from gateway.figures.days import DAY_RANGES, TO, WEEKDAYS, weekdays_from

Week = tuple[tuple[Interval, ...], ...]
"""From Monday, each day's open times in minutes after midnight. An end may lie in the next day."""

MAX_CHARACTERS = 1000
DAY_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")

_NOON, _MIDNIGHT = 12 * 60, 24 * 60
_EXAMPLE = Sentence('"mon-fri 09:00-13:00 15:00-19:00, sat 09:00-13:00"')
_REWRITES = {
    r"[\u2010-\u2015\u2212]": "-",
    r"(?<![a-z])([ap])\.? ?m\b\.?": r"\1m",
    **DAY_RANGES,
    r"\b(12 ?)?(noon|mediodia|meio[- ]dia)\b": "12pm",
    r"\b(12 ?)?(midnight|medianoche|meia[- ]noite)\b": "12am",
    r"\bd[ea] (la )?(tarde|noche|noite)\b": "pm",
    r"\bd[ea] (la )?(manana|manha)\b": "am",
}
_DAY = rf"({'|'.join(WEEKDAYS)})s?\b\.?"
_TIME = r"(\d{1,2})(?:[:.h](\d\d))?(?!\d) ?(?:(am|pm)\b|(?:horas|hrs|hs|h)\b)?"
_DAY_RANGE = re.compile(rf"{_DAY}(?:{TO}{_DAY})?")
_TIME_RANGE = re.compile(rf"{_TIME}{TO}{_TIME}")
_CLOSED = re.compile(r"(closed|cerrados?|fechados?|except|excepto|exceto|menos|salvo)\b")
_BREAK = re.compile(r"(lunch|break|almuerzo|comida|descanso|siesta|pausa|almoco|intervalo)\b")
_FILLER = re.compile(
    r"[\s,;:.()&/+]+|-(?= ?\d)|(and|from|on|open|with|for|an?|y|e|de|desde|del|das|da|las?|los|el|aos?|as"
    r"|con|com|para|por|abierto|aberto)\b"
)


@dataclass
class _Group:
    """Some days, and what was said of them."""

    days: set[int] = field(default_factory=set)
    times: list[Interval] = field(default_factory=list)
    breaks: list[Interval] = field(default_factory=list)


def parse_hours(text: str) -> Week:
    if len(text) > MAX_CHARACTERS:
        raise DeskhandError(
            Sentence("The hours are longer than the limit of {limit:,} characters", limit=MAX_CHARACTERS)
        )
    groups, closed = _groups(*_tokens(text))
    *earlier, last = groups
    for group in earlier:
        if not group.breaks and any(overlap(one, other) for one in last.breaks for other in group.times):
            raise DeskhandError(
                Sentence("It is not clear which days have the break. Write each day's open times")
            )
    week: list[list[Interval]] = [[] for _ in DAY_NAMES]
    for group in groups:
        if group.days <= closed:
            raise DeskhandError(
                Sentence("{day} is given as both open and closed", day=DAY_NAMES[min(group.days)])
            )
        opens, closes = min(group.times)[0], max(group.times)[1]
        if not all(opens < start and end < closes for start, end in group.breaks):
            raise DeskhandError(Sentence("A break must lie between opening and closing"))
        for day in group.days - closed:
            if any(overlap(one, other) for one in week[day] for other in group.times):
                raise DeskhandError(
                    Sentence("{day} is given two different hours. Name each day once", day=DAY_NAMES[day])
                )
            week[day] += without(group.times, group.breaks)
    return tuple(tuple(merged(day)) for day in week)


def hours_text(week: Week) -> str:
    parts = []
    for times, run in groupby(zip(DAY_NAMES, week, strict=True), key=lambda each: each[1]):
        first, *rest = (name for name, _ in run)
        if times:
            ranges = " ".join(f"{_clock(start)}-{_clock(end)}" for start, end in times)
            parts.append(f"{first}-{rest[-1]} {ranges}" if rest else f"{first} {ranges}")
    return ", ".join(parts)


def _clock(minute: int) -> str:
    hour, minute = divmod(minute - _MIDNIGHT if minute > _MIDNIGHT else minute, 60)
    return f"{hour:02}:{minute:02}"


def _tokens(text: str) -> tuple[str, list[re.Match[str]]]:
    """A letter for each part (Days, Times, Closed or Break), and the parts."""
    text = folded(text)
    for words, replacement in _REWRITES.items():
        text = re.sub(words, replacement, text)
    patterns = {"D": _DAY_RANGE, "T": _TIME_RANGE, "C": _CLOSED, "B": _BREAK, "": _FILLER}
    kinds, parts, at = "", [], 0
    while at < len(text):
        for kind, pattern in patterns.items():
            # Between two days that are no range, as in "mon-wed a fri", "a" cannot be passed over.
            if (found := pattern.match(text, at)) and (kind or not re.match(rf"a {_DAY}", text[at:])):
                kinds, at = kinds + kind, found.end()
                parts += [found] if kind else []
                break
        else:
            raise DeskhandError(
                Sentence(
                    "I cannot read {text!r} in the hours. Write them like {example}",
                    text=text[at : at + 20],
                    example=_EXAMPLE,
                )
            )
    return kinds, parts


def _groups(kinds: str, parts: list[re.Match[str]]) -> tuple[list[_Group], set[int]]:
    shape = r"T+D+(?:[CB]+T)*" if kinds.startswith("T") else r"D+T+(?:[CB]+T)*"
    # "sun closed" or "closed sun". In "closed sun, mon 9-13" and "sat, sun closed mon", either may be meant.
    clause = re.compile(rf"({shape})|D+C(?=D+T|$)|CD+$")
    groups: list[_Group] = []
    closed: set[int] = set()
    at = 0
    while at < len(kinds) or not groups:
        if not (found := clause.match(kinds, at)):
            raise DeskhandError(
                Sentence("Give the days and then their hours, such as {example}", example=_EXAMPLE)
            )
        group = _Group()
        for index in range(at, at := found.end()):
            if kinds[index] == "D":
                group.days |= _days(parts[index])
            elif kinds[index] == "T":
                is_break = kinds[index - 1 : index] in ("B", "C")
                (group.breaks if is_break else group.times).append(_times(parts[index]))
        if found[1]:
            groups.append(group)
        else:
            closed |= group.days
    return groups, closed


def _days(found: re.Match[str]) -> frozenset[int]:
    first, last = WEEKDAYS[found[1]], WEEKDAYS[found[2] or found[1]]
    if found[2] and first == last:
        raise DeskhandError(
            Sentence("{text!r} may be one day or all seven. Write mon-sun for every day", text=found[0])
        )
    return weekdays_from(first, last)


def _times(found: re.Match[str]) -> Interval:
    start, end = _minute(*found.group(1, 2, 3)), _minute(*found.group(4, 5, 6))
    is_start_sure = bool(found[3]) or found[1][0] == "0" or start >= 13 * 60
    is_end_sure = bool(found[6]) or found[4][0] == "0" or start >= 13 * 60
    is_early = start < 7 * 60 and found[6] != "am"
    if not is_start_sure and found[6] == "pm" and start + _NOON < end and start < 6 * 60:
        start += _NOON  # 2-6pm
    elif not is_start_sure and ((is_early and end <= 13 * 60) or (found[6] == "pm" and start + _NOON < end)):
        raise _unclear(found)  # 3-7, or 8-10pm
    elif end <= start:
        is_overnight = start > _NOON or end == 0 or (found[3] and found[6])
        if not (is_end_sure and is_overnight) or end == start or (end > 8 * 60 and not found[6]):
            raise _unclear(found)  # 9-5, or 18:00-09:00
        end += _MIDNIGHT
    if start >= _MIDNIGHT:
        raise _unclear(found)
    return start, end


def _unclear(found: re.Match[str]) -> DeskhandError:
    return DeskhandError(
        Sentence("{text!r} is not clear. Write it as 09:00-17:00, or as 9am-5pm", text=found[0].strip())
    )


def _minute(hours: str, minutes: str | None, half: str | None) -> int:
    hour, minute = int(hours), int(minutes or 0)
    if minute > 59 or hour * 60 + minute > _MIDNIGHT or (half and not 1 <= hour <= 12):
        raise DeskhandError(
            Sentence(
                "{hours}:{minute:02}{half} is not a time of day", hours=hours, minute=minute, half=half or ""
            )
        )
    return (hour % 12 + 12 * (half == "pm") if half else hour) * 60 + minute
