"""Why a calendar cannot be used. No cause holds an address, a password or anything from an event's title."""

from agent.errors import DeskhandError
from agent.language import Language, Phrase

_CAUSES = {
    "no_file": Phrase(
        "the file is missing or cannot be opened",
        "el archivo no existe o no se puede abrir",
        "o arquivo não existe ou não abre",
    ),
    "address": Phrase(
        "the address is not a valid https, http or webcal address",
        "la dirección no es una dirección https, http o webcal válida",
        "o endereço não é um endereço https, http ou webcal válido",
    ),
    "unreachable": Phrase("its server does not answer", "su servidor no responde", "o servidor não responde"),
    "certificate": Phrase(
        "its server's certificate is not trusted",
        "el certificado de su servidor no es de confianza",
        "o certificado do servidor não é confiável",
    ),
    "login": Phrase(
        "its server refused access: check the user name and password",
        "su servidor negó el acceso: revisa el usuario y la contraseña",
        "o servidor negou o acesso: confira o usuário e a senha",
    ),
    "status": Phrase(
        "its server answered with status {detail}",
        "su servidor respondió con el estado {detail}",
        "o servidor respondeu com o status {detail}",
    ),
    "too_large": Phrase(
        "it is larger than the limit of {detail}",
        "supera el límite de {detail}",
        "passa do limite de {detail}",
    ),
    "too_much": Phrase(
        "it has too many events, or a rule that repeats without end",
        "tiene demasiados eventos o una regla que se repite sin fin",
        "tem eventos demais ou uma regra que se repete sem fim",
    ),
    "not_calendar": Phrase(
        "it is not in the iCalendar format (.ics)",
        "no está en formato iCalendar (.ics)",
        "não está no formato iCalendar (.ics)",
    ),
    "cut": Phrase("it is cut short or damaged", "está incompleto o dañado", "está incompleto ou danificado"),
    "event": Phrase(
        "an event has a missing or broken {detail}",
        "un evento tiene {detail} ausente o dañado",
        "um evento tem {detail} ausente ou danificado",
    ),
    "rule": Phrase(
        "an event repeats by a rule that is not supported ({detail})",
        "un evento se repite con una regla no admitida ({detail})",
        "um evento se repete com uma regra não aceita ({detail})",
    ),
    "zone": Phrase(
        "it uses an unknown time zone, {detail}",
        "usa una zona horaria desconocida, {detail}",
        "usa um fuso horário desconhecido, {detail}",
    ),
    "stale": Phrase(
        "it has not been read in the last half hour",
        "no se ha leído en la última media hora",
        "não foi lido na última meia hora",
    ),
}


class CalendarProblem(DeskhandError):
    def __init__(self, cause: str, detail: object = "") -> None:
        self.code = f"{cause} {detail}".strip()
        """What is stored, for `explain` to put in the owner's language."""
        super().__init__(f"The calendar cannot be read: {explain(self.code, 'en')}")


def explain(code: str, language: Language) -> str:
    cause, _, detail = code.partition(" ")
    return _CAUSES[cause](language, detail=detail)
