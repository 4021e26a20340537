"""Why a calendar cannot be used. No cause holds an address, a password or anything from an event's title."""

from agent.language import Language, Sentence, Text
from agent.system.errors import DeskhandError

_CAUSES = {
    "no_file": Text("the file is missing or cannot be opened"),
    "address": Text("the address is not a valid https, http or webcal address"),
    "unreachable": Text("its server does not answer"),
    "certificate": Text("its server's certificate is not trusted"),
    "login": Text("its server refused access: check the user name and password"),
    "status": Text("its server answered with status {detail}"),
    "too_large": Text("it is larger than the limit of {detail}"),
    "too_much": Text("it has too many events, or a rule that repeats without end"),
    "not_calendar": Text("it is not in the iCalendar format (.ics)"),
    "cut": Text("it is cut short or damaged"),
    "event": Text("an event has a missing or broken {detail}"),
    "rule": Text("an event repeats by a rule that is not supported ({detail})"),
    "zone": Text("it uses an unknown time zone, {detail}"),
    "stale": Text("it has not been read in the last half hour"),
}


class CalendarProblem(DeskhandError):
    def __init__(self, cause: str, detail: object = "") -> None:
        self.code = f"{cause} {detail}".strip()
        """What is stored, for `explain` to put in the owner's language."""
        why = Sentence(_CAUSES[cause], detail=detail)
        super().__init__(Sentence("The calendar cannot be read: {why}", why=why))


def explain(code: str, language: Language) -> str:
    cause, _, detail = code.partition(" ")
    return _CAUSES[cause](language, detail=detail)
