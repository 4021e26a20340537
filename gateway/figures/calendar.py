"""Dates and times of day."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from gateway.figures.model import Figure, FigureKind
from gateway.figures.units import UNIT, any_of

_MONTH_NAMES = """january,jan,enero,ene,janeiro february,feb,febrero,fevereiro,fev march,mar,marzo,marco
april,apr,abril,abr may,mayo,maio june,jun,junio,junho july,jul,julio,julho august,aug,agosto
september,sep,sept,septiembre,setiembre,setembro october,oct,octubre,outubro november,nov,noviembre,novembro
december,dec,diciembre,dic,dezembro"""
_MONTHS = {name: at for at, same in enumerate(_MONTH_NAMES.split(), 1) for name in same.split(",")}
_MONTH = any_of(_MONTHS)
_DAY = r"(?<![\d:.])(?:3[01]|[12]\d|0?[1-9])(?![\d]|[:.]\d)(?:st|nd|rd|th|o\b|°)?"
_TO = r"(?: ?- ?| (?:to|until|till|til|through|a|al|as|a las?|hasta(?: las?| el)?|ate(?: as| o)?|ao) )"
_DAYS = rf"{_DAY}(?:(?:{_TO}|, | (?:and|y|e|&) )(?:the |el |dia )?{_DAY}){{0,5}}"
_YEAR = r"(?:,? (?:de )?(?P<year>20\d\d)\b)?"
_NAMED_DATES = [
    re.compile(rf"(?P<days>{_DAYS}) ?(?:of |de )?(?P<month>{_MONTH}){_YEAR}"),
    re.compile(rf"(?P<month>{_MONTH})\.? (?:the )?(?P<days>{_DAYS})(?! ?(?:[ap]\.?m\b|{UNIT})){_YEAR}"),
]
_DATE_IN_DIGITS = re.compile(
    r"(?<![\d/.-])(?:(20\d\d)-(\d\d)-(\d\d)|(\d\d?)([.-])(\d\d?)\5(20\d\d)"
    r"|(\d\d?)/(\d\d?)(?:/((?:20)?\d\d))?)(?![\d/])"
)
_DAY_ALONE = re.compile(r"(?<!\d)(\d\d?)(?:st|nd|rd|th)\b|\bdia (\d\d?)\b(?![:.,/]\d)")


def dates_in(text: str) -> Iterator[Figure]:
    """Some may overlap, and the first is then the right one. Month 0 is a month that was not named."""
    for pattern in _NAMED_DATES:
        for found in pattern.finditer(text):
            days = list(re.finditer(r"\d+", found["days"]))
            edges = [found.start(), *(found.start("days") + day.start() for day in days[1:]), found.end()]
            for day, start, end in zip(days, edges, edges[1:], strict=False):
                yield _date([(_MONTHS[found["month"]], int(day[0]))], found["year"], start, end)
    for found in _DATE_IN_DIGITS.finditer(text):
        if found[1]:
            yield _date([(int(found[2]), int(found[3]))], found[1], *found.span())
            continue
        one, other = int(found[4] or found[8]), int(found[6] or found[9])
        if readings := [(m, d) for m, d in ((one, other), (other, one)) if 0 < m <= 12 and 0 < d <= 31]:
            yield _date(readings, found[7] or found[10], *found.span())
    for found in _DAY_ALONE.finditer(text):
        day_alone = int(found[1] or found[2])
        yield replace(_date([(0, day_alone)], None, *found.span()), number=Decimal(day_alone))


def _date(readings: list[tuple[int, int]], year: str | None, start: int, end: int) -> Figure:
    return Figure(FigureKind.DATE, frozenset(readings), start, end, frozenset([year[-2:]] if year else []))


_NOON = 12 * 60
_CLOCK = re.compile(
    r"\b(?P<noon>(?:12 )?(?:noon|midday|mediodia|meio[ -]dia))\b"
    r"|\b(?P<midnight>midnight|medianoche|meia[ -]noite)\b"
    r"|(?:(?P<past>half past|half|quarter past|quarter to) )?"
    r"(?<![\da-z])(?<!\d[.,:])(?P<hour>2[0-4]|[01]?\d)"
    r"(?:(?P<mark>[:.h])(?P<minute>[0-5]\d)(?::00)?)?(?!\d|[.,:]\d)"
    r"(?P<word> ?(?:h|hs|hrs?|horas?|o'clock|en punto)\b|(?<=h\d\d)min\b)?"
    r"(?: (?P<part>y media|e meia|y cuarto|menos cuarto|[ye] (?:15|30|45)\b(?! ?h)))?"
    r"(?:(?P<am> ?a\.? ?m\b| (?:in the morning|(?:de|por) la (?:manana|madrugada)|da (?:manha|madrugada)))"
    r"|(?P<pm> ?p\.? ?m\b| (?:in the (?:afternoon|evening)|at night|tonight|this (?:afternoon|evening)"
    r"|(?:de|por) la (?:tarde|noche)|del mediodia|da (?:tarde|noite))))?"
)
_PARTS = {"half past": 30, "half": 30, "quarter past": 15, "quarter to": -15, "y media": 30, "e meia": 30}
_PARTS |= {"y cuarto": 15, "menos cuarto": -15}
_RANGE = re.compile(rf"\.?{_TO}")
_BETWEEN = re.compile(r"\b(?:between|entre)(?: las?| as)? $")
_AND = re.compile(r"\.? (?:and|y|e)(?: las?| as)? ")
_AT = re.compile(r"\b(?:at|until|till|til|by|from|before|after|around|las|la|as|das) $")
_SURELY_AT = re.compile(r"\b(?:las|as|das|(?:open|close)s? at) $")
_LASTS = re.compile(
    r"\b(?:in|within|takes?|lasts?|for|en|em|con|com|dura\w*|tarda\w*|leva\w*|demora\w*|menos|unas|umas) $"
)
_NOTICE = re.compile(r"'? (?:de ante|de anti|antes|before|ahead|in advance|notice|of notice)")
_COUNTED = re.compile(rf" ?(?:{UNIT}|(?:working|business) )|[a-z]")
_ENDS = re.compile(r"\b(?:until|till|til|hasta|ate|clos(?:es?|ing)|cerramos|cierra|fecha(?:mos)?)\b")
_STARTS = re.compile(r"\b(?:open(?:s|ing)?|abr(?:imos|e|en|em))(?: [a-z]+){0,2} (?:at|from|a las?|as) $")
_CLOSED = re.compile(r"\b(?:clos|cerra|cierr|fecha|break|pausa|descans)")


def times_in(text: str) -> Iterator[Figure]:
    """In minutes into the day. A range shows whether it is a.m. or p.m.: 9 to 5 ends at 17:00."""
    clocks = list(_CLOCK.finditer(text))
    at = 0
    while at < len(clocks):
        if at + 1 < len(clocks) and _is_range(clocks[at], clocks[at + 1]):
            yield from _range(clocks[at], clocks[at + 1])
            at += 1
        elif _is_time(clocks[at]):
            before = _before(clocks[at])
            is_end = _ENDS.search(re.split(r"[,;]|\d|\b(?:and|y|e)\b", before)[-1])
            role = "start" if _STARTS.search(before) else "end" if is_end else ""
            yield _time(clocks[at], _readings(clocks[at]), role)
        at += 1


def _before(clock: re.Match[str]) -> str:
    return clock.string[max(clock.start() - 40, 0) : clock.start()]


def _is_marked(clock: re.Match[str]) -> bool:
    named = any(clock[part] for part in ("noon", "midnight", "past", "am", "pm"))
    return named or clock["mark"] in (":", "h") or "clock" in (clock["word"] or "")


def _is_time(clock: re.Match[str]) -> bool:
    before = _before(clock)
    if _is_marked(clock):
        return True
    if clock["word"]:
        lasts = _LASTS.search(before) or _NOTICE.match(clock.string, clock.end())
        return not lasts and bool(_AT.search(before) or (clock["word"] == "h" and int(clock["hour"]) > 5))
    return bool(_AT.search(before)) and not _COUNTED.match(clock.string, clock.end())


def _is_range(first: re.Match[str], last: re.Match[str]) -> bool:
    text, before = first.string, _before(first)
    if not (_AND if _BETWEEN.search(before) else _RANGE).fullmatch(text, first.end(), last.start()):
        return False
    if _is_marked(first) or _is_marked(last):
        return True
    if last["word"]:
        lasts = _LASTS.search(before) or _NOTICE.match(text, last.end())
        return not lasts and int(first["hour"]) > 5
    is_part_of_more = re.match(r"-\d", text[last.end() : last.end() + 2]) or re.search(r"\d-$", before)
    return not is_part_of_more and not _COUNTED.match(text, last.end())


def _readings(clock: re.Match[str]) -> list[int]:
    if not clock["hour"]:
        return [_NOON if clock["noon"] else 0]
    hour, part = int(clock["hour"]), clock["past"] or clock["part"]
    minutes = int(clock["minute"] or 0) + (_PARTS.get(part) or int(part[2:]) if part else 0)
    early = hour % 12 * 60 + minutes
    if hour > 12:
        return [hour % 24 * 60 + minutes]
    if clock["pm"]:
        is_after_midnight = re.search("night|noche|noite", clock["pm"]) and (hour == 12 or hour < 5)
        return [early if is_after_midnight else early + _NOON]
    if clock["am"] or clock["hour"].startswith("0"):
        return [early]
    if hour > 6 and "h" in (clock["mark"], clock["word"]):
        return [hour * 60 + minutes]
    # The likelier reading comes first.
    return [early, early + _NOON] if 6 <= hour < 12 else [early + _NOON, early]


def _range(first: re.Match[str], last: re.Match[str]) -> Iterator[Figure]:
    starts, ends = _readings(first), _readings(last)
    start = starts[0]
    if last["pm"] or last["am"]:
        start = min(starts, key=lambda each: (ends[0] - each - 1) % (2 * _NOON))
    elif int(last["hour"] or 0) > 12 and first["mark"]:
        start = min(starts) if first["hour"] != "12" else start
    end = min(ends, key=lambda each: (each - start - 1) % (2 * _NOON))
    # The end of the morning's hours is the start of "closed for lunch".
    is_break = _CLOSED.search(re.split(r"[,;.]", _before(first))[-1])
    is_sure = _is_marked(first) or _is_marked(last) or last["word"]
    for clock, minutes, role in ((first, start, "start"), (last, end, "end")):
        time = _time(clock, [minutes], "" if is_break else role)
        yield replace(time, number=None) if is_sure else time


def _time(clock: re.Match[str], readings: list[int], role: str) -> Figure:
    is_bare = re.fullmatch(r"[\d.]+", clock[0]) and not _SURELY_AT.search(_before(clock))
    number = Decimal(clock[0]) if is_bare else None
    roles = frozenset([role] if role else [])
    return Figure(FigureKind.TIME, frozenset(readings), clock.start(), clock.end(), roles, number)
