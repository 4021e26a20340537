"""Which days each time of a sentence is given for, in English, Spanish and Portuguese.

"Monday to Friday 9-18, 10-14 on Saturdays, closed Sunday" is first reduced to one letter for each part:
"DTT,TTD,CD". D is a day, T a time, O and C a word for open or closed, N a denial, and w any other word.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import reduce
from itertools import pairwise
from operator import or_

from agent.store.words import folded
from gateway.figures.model import Figure, FigureKind, Scanned, Value
from gateway.figures.units import any_of

_SPELLINGS = (
    "monday mon mo lunes lun lu segunda seg",
    "tuesday tues tue tu martes mar ma terca ter",
    "wednesday weds wed we miercoles mier mie mi quarta qua",
    "thursday thurs thur thu th jueves jue ju quinta qui",
    "friday fri fr viernes vie vi sexta sex",
    "saturday sat sa sabado sab",
    "sunday sun su domingo dom",
)
WEEKDAYS = {name: day for day, names in enumerate(_SPELLINGS) for name in names.split()}
DAY_RANGES = {
    r"[- ]feiras?\b": "",
    r"\b(every ?day|daily|todos l?os dias|todo dia|diariamente)\b": "mon-sun",
    r"\b(weekdays|entre semana|dias (uteis|de semana|habiles|laborables))\b": "mon-fri",
    r"\b(weekends?|(fin|fines|fim|fins|finais) de semana)\b": "sat-sun",
}
"""Each pattern, and the range of days that it stands for."""
TO = r"\s*(?:-|(?:to|through|thru|until|till|hasta|ate|a|al|as|ao)\b(?: (?:las?|el|as|o)\b)?)\s*"

_ANY_NAME = rf"(?:{'|'.join(sorted(WEEKDAYS, key=len, reverse=True))})(?=s?\b)"
_FULL_NAME = rf"(?:{'|'.join(name for name in WEEKDAYS if len(name) > 4)})(?=s?\b)"
# "Sun", "mar" and "ter" are also everyday words, so they count only beside a figure or a mark.
_SHORT_NAME = (
    any_of(name for name in WEEKDAYS if len(name) > 2) + r"(?= ?(?:$|[\d:,.&/]|and |[ye] |clos|cerr|fech))"
)
_SUFFIX = r"s?(?:[- ]feiras?)?\b"
_AHEAD = (
    r"today|tonight|this (?:morning|afternoon|evening)|hoy|hoje|esta (?:manana|tarde|noche|noite)",
    r"tomorrow|amanha|(?<!la )(?<!las )manana",
    r"day after tomorrow|pasado manana|depois de amanha",
)
_PARTS = {
    "range": rf"(?P<first>{_ANY_NAME}){_SUFFIX}\.?{TO}(?P<last>{_ANY_NAME}){_SUFFIX}",
    "name": rf"(?P<day>{_FULL_NAME}|{_SHORT_NAME}){_SUFFIX}",
    "phrase": "|".join(pattern for pattern, days in DAY_RANGES.items() if days),
    "ahead": "|".join(_AHEAD),
    "X": r"except|but not|excepto|exceto|salvo|menos",
    "C": r"clos(?:ed?|es|ing)|shut|(?:cerra|cierr|descans)\w+|fecha(?:d[oa]s?|mos|m)?"
    r"|(?:not|\w+n't|no|nao) (?:be |se |esta\w* )?(?:open|abr|abiert|abert|funcion|atend)\w*",
    "O": r"open\w*|hours|horarios?|abr(?:imos|e|en|em|o)|abi?ert[oa]s?|(?:funciona|atende)\w*",
    "N": r"not|\w+n't|nao|never|nunca|no(?= (?!sab|dom|fi[mn]|dia))",
    "B": r"but|pero|mas|while",
    "A": r"and|or|y|e|ou",
    "skip": r"on|the|from|at|to|until|till|we|re|are"
    r"|el|l[ao]s?|de|del|desde|hasta|d[ao]s?|n[ao]s?|a|[ao]s|aos?|o|ate",
    "w": r"[^\W\d]+",
}
_PART = re.compile(
    r"\b(?:" + "|".join(f"(?P<{name}>{words})\\b" for name, words in _PARTS.items()) + ")|[,;&/(|)]"
)
_MARKS = {"B": ";", "A": "&", "/": "&", "(": ",", ")": ",", "|": ";", "skip": ""}
# An exception, days and then their times, or times and then their days. "Mon 9-18 Sat 9-14" needs no comma.
_CLAUSE = re.compile(r"(?:X[D+]*|[^,;&XDT]*(?:[D+]+[^,;&XD]*|T[^,;&XD]*[D+]*[^,;&XDT]*)?)[,;&]*")
_A_YEAR = 366

Day = date | int
"""One date, or a weekday of any week. Monday is 0."""


@dataclass(frozen=True)
class Days:
    weekdays: frozenset[int] = frozenset()
    dates: frozenset[Value] = frozenset()
    """Each is (month, day), as in a date's `Figure`."""
    ahead: frozenset[int] = frozenset()
    """0 is today, and 1 is tomorrow."""

    def __bool__(self) -> bool:
        return bool(self.weekdays or self.dates or self.ahead)

    def __or__(self, other: "Days") -> "Days":
        return Days(self.weekdays | other.weekdays, self.dates | other.dates, self.ahead | other.ahead)

    def includes(self, day: Day, today: date) -> bool:
        if isinstance(day, int):
            return day in self.weekdays
        is_dated = not self.dates.isdisjoint([(day.month, day.day), (0, day.day)])
        return is_dated or day.weekday() in self.weekdays or (day - today).days in self.ahead

    def each(self, today: date) -> list[Day]:
        """A single weekday is the next such day. Several are those of any week."""
        coming = [today + timedelta(days) for days in range(_A_YEAR if self.dates else 7)]
        soonest: dict[Value, date] = {(m, day.day): day for day in reversed(coming) for m in (0, day.month)}
        found: list[Day] = [coming[days] for days in self.ahead]
        found += [soonest[each] for each in self.dates if each in soonest]
        if len(self.weekdays) == 1:
            return found + [day for day in coming[:7] if day.weekday() in self.weekdays]
        return [*found, *self.weekdays]


NO_DAYS = Days()


@dataclass
class Clause:
    days: Days = NO_DAYS
    times: list[Figure] = field(default_factory=list)
    kinds: str = ""

    @property
    def is_closure(self) -> bool:
        return bool(self.days) and not self.times and bool(re.search("[CX]", self.kinds))

    @property
    def gives_hours(self) -> bool:
        """It is about opening and closing, and not about breakfast or a class."""
        return bool(re.search("[OC]", self.kinds)) or "w" not in self.kinds


def clauses_in(sentences: Iterable[Scanned], *, one_subject: bool = False) -> Iterator[list[Clause]]:
    """Each sentence's clauses. One with times has the days that they are given for, if the text says.

    With `one_subject`, as in a reply, any day that one sentence names holds for the next sentence too.
    """
    heading = NO_DAYS
    for sentence in sentences:
        clauses = _clauses(*_parts(sentence))
        has_days = any(clause.days for clause in clauses)
        _share_days(clauses, NO_DAYS if has_days else heading)
        yield clauses
        kinds = "".join(clause.kinds for clause in clauses)
        # "Saturday:" and "We open on Sunday!" are about the times that follow.
        if has_days or "w" in kinds:
            is_heading = not re.search("[TCXN]", kinds) and (one_subject or "O" in kinds or "w" not in kinds)
            heading = _all(clause.days for clause in clauses) if is_heading else NO_DAYS


def days_in(sentences: Iterable[Scanned]) -> Days:
    return _all(part for sentence in sentences for part in _parts(sentence)[1] if isinstance(part, Days))


def counts_from_today(text: str) -> bool:
    """Whether it has a word such as "tomorrow", which means another day when it is read later."""
    return bool(re.search(rf"\b(?:{_PARTS['ahead']}|yesterday|ayer|ontem)\b", folded(text)))


def weekdays_from(first: int, last: int) -> frozenset[int]:
    return frozenset((first + step) % 7 for step in range((last - first) % 7 + 1))


def _all(days: Iterable[Days]) -> Days:
    return reduce(or_, days, NO_DAYS)


def _parts(sentence: Scanned) -> tuple[str, list[Days | Figure | None]]:
    """A letter for each part, and the parts."""
    found: list[tuple[int, str, Days | Figure | None]] = []
    letters = list(sentence.text)
    dates = [figure for figure in sentence.figures if figure.kind is FigureKind.DATE]
    # "From 1 to 15 August" is a season, and its hours are not those of two days.
    is_season = any(re.search(rf"(?<=\w){TO}$", sentence.before(figure)[-12:]) for figure in dates[1:])
    for figure in sentence.figures:
        letters[figure.start : figure.end] = "0" * (figure.end - figure.start)
        if figure.kind is FigureKind.TIME:
            found.append((figure.start, "T", figure))
            if re.search(rf"(?:{_AHEAD[0]})$", sentence.text[figure.start : figure.end]):
                found.append((figure.end - 1, "D", Days(ahead=frozenset([0]))))
        elif figure.kind is FigureKind.DATE and not is_season:
            found.append((figure.start, "D", Days(dates=figure.values)))
    for part in _PART.finditer("".join(letters)):
        if days := _days(part):
            found.append((part.start(), "D", days))
        elif kind := _MARKS.get(part.lastgroup or part[0], part.lastgroup or part[0]):
            found.append((part.start(), kind, None))
    found.sort(key=lambda each: each[0])
    return "".join(kind for _, kind, _ in found), [part for *_, part in found]


def _days(part: re.Match[str]) -> Days:
    if part["phrase"]:
        first, last = next(to for words, to in DAY_RANGES.items() if re.fullmatch(words, part[0])).split("-")
    elif part["ahead"]:
        return Days(ahead=frozenset(at for at, words in enumerate(_AHEAD) if re.fullmatch(words, part[0])))
    elif not (first := part["first"] or part["day"]):
        return NO_DAYS
    else:
        last = part["last"] or first
    return Days(weekdays_from(WEEKDAYS[first], WEEKDAYS[last]))


def _clauses(kinds: str, parts: list[Days | Figure | None]) -> list[Clause]:
    kinds = re.sub(r"D(?:[,&]*D)+", _as_one_list, kinds)
    clauses = []
    for found in _CLAUSE.finditer(kinds):
        own = parts[found.start() : found.end()]
        days = _all(part for part in own if isinstance(part, Days))
        if days.dates and len(days.weekdays) == 1:
            # "Sunday 10 January" is not every Sunday.
            days = replace(days, weekdays=frozenset())
        if found[0]:
            clauses.append(Clause(days, [part for part in own if isinstance(part, Figure)], found[0]))
    return clauses


def _as_one_list(days: re.Match[str]) -> str:
    """Join a list of days with "+". In "9-18 Friday, Saturday and Sunday 9-14" there are two lists."""
    joined = re.sub("[,&]", "+", days[0])
    before, after = days.string[max(days.start() - 12, 0) : days.start()], days.string[days.end() :][:12]
    cut = days[0].rfind("," if "," in days[0] else "&")
    # "We close on Saturday and Sunday at 14:00" is one clause.
    ends_a_clause = re.search("[TCX][wO]*$" if "," in days[0] else "T[wO]*$", before)
    is_two = cut > 0 and ends_a_clause and re.match("[wO]*[TC]", after)
    return f"{joined[:cut]},{joined[cut + 1 :]}" if is_two else joined


def _share_days(clauses: list[Clause], days: Days) -> None:
    """Give days to the times that have none in their own clause."""
    waiting: list[Clause] = []
    for before, clause in pairwise([Clause(), *clauses]):
        if clause.times and not clause.days:
            clause.days = days
            waiting += [] if days else [clause]
        elif clause.times:
            days_follow = clause.kinds.index("T") < clause.kinds.index("D")
            # "9-13 and 16-20 on Saturdays"
            for each in waiting if days_follow else ():
                each.days = clause.days if re.search("T&$", each.kinds) else NO_DAYS
            days, waiting = NO_DAYS if days_follow else clause.days, []
        elif clause.days and not re.search("[CXN]", clause.kinds):
            # "9-18, Monday to Friday"
            for each in waiting:
                each.days = clause.days
            days, waiting = NO_DAYS if waiting else clause.days, []
        elif "X" in clause.kinds:
            # "Daily 9-18, except Sunday 10-14", but "daily except Sunday, 9-18"
            days = clause.days if before.times else days
        elif clause.days:
            days = NO_DAYS
    excepted = _all(clause.days for clause in clauses if "X" in clause.kinds).weekdays
    for clause in clauses:
        if clause.days.weekdays > excepted:
            clause.days = replace(clause.days, weekdays=clause.days.weekdays - excepted)
