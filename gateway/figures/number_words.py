"""Turning numbers in English, Spanish and Portuguese words into digits.

The three languages are read at once, because a reply may mix them and is often too short to tell.
"""

import re
from decimal import Decimal

from gateway.figures.units import CENTS, CURRENCY, CURRENCY_SIGN, PERCENT, any_of

_BELOW_THIRTY = """zero,cero one,un,uno,una,um,uma two,dos,dois,duas three,tres four,cuatro,quatro five,cinco
six,seis seven,siete,sete eight,ocho,oito nine,nueve,nove ten,diez,dez eleven,once,onze twelve,doce,doze
thirteen,trece,treze fourteen,catorce,catorze,quatorze fifteen,quince,quinze
sixteen,dieciseis,dezesseis,dezasseis seventeen,diecisiete,dezessete,dezassete eighteen,dieciocho,dezoito
nineteen,diecinueve,dezenove,dezanove twenty,veinte,vinte veintiun,veintiuno,veintiuna veintidos veintitres
veinticuatro veinticinco veintiseis veintisiete veintiocho veintinueve"""
_TENS = """thirty,treinta,trinta forty,fourty,cuarenta,quarenta fifty,cincuenta,cinquenta
sixty,sesenta,sessenta seventy,setenta eighty,ochenta,oitenta ninety,noventa"""
_HUNDREDS = """doscient,duzent trescient,trezent cuatrocient,quatrocent quinient,quinhent seiscient,seiscent
setecient,setecent ochocient,oitocent novecient,novecent"""


def _counted(words: str, first: int, step: int) -> dict[str, int]:
    return {word: first + at * step for at, same in enumerate(words.split()) for word in same.split(",")}


_VALUES = (
    _counted(_BELOW_THIRTY, 0, 1)
    | _counted(_TENS, 30, 10)
    | _counted("cien,ciento,cem,cento", 100, 0)
    | {stem + end: value for stem, value in _counted(_HUNDREDS, 200, 100).items() for end in ("os", "as")}
)
_SCALES = (
    _counted("dozen,docena,docenas,duzia,duzias", 12, 0)
    | {"hundred": 100}
    | _counted("thousand,mil", 1000, 0)
    | _counted("million,millon,millones,milhao,milhoes", 10**6, 0)
)
_WORD = any_of([*_VALUES, *_SCALES])
_RUN = re.compile(
    rf"(?:(?<![\d.,])(\d{{1,3}}(?:[.,]\d\d?)?) ?(?={any_of(_SCALES)}))?"
    rf"\b({_WORD}(?:(?:[ -]| (?:and|y|e) |(?<=thousand), ){_WORD}){{0,20}})"
)
_PHRASES = [
    (re.compile(pattern), digits)
    for pattern, digits in {
        r"\b(?:half a|half|media|meia)[ -](?:dozen|docena|duzia)\b": "6",
        r"\b(?:an?|one|una|uma) (?:hour and a half|hora y media|hora e meia)\b": "90 min",
        r"\b(?:half an hour|half[ -]hour|media hora|meia hora)\b": "30 min",
        r"\b(?:half a|medio|meio) (?=kilo|quilo|kg|lit)": "0.5 ",
        r"\b(?:half[ -](?:the )?(?:price|off)|mitad de(?:l)? precio|metade do preco)\b": "50%",
        r"\b(?<!per )(?<!\d )(?:an?) (?=(?:euro|dollar|buck|quid)\b)": "1 ",
        r"\b(in|within|takes?|about) an? (?=(?:hour|day|week|month|year)\b)": r"\1 1 ",
        r"\ba (?=hundred|thousand|million|dozen)": "",
        r"\b(?:a )?fiver\b": "5 quid",
        r"\b(?:a )?tenner\b": "10 quid",
        r"\ba grand\b(?! [a-z])": "1000",
        r"\bpor ?(?:cien|ciento|cento)\b(?! (?:[ye] |euro|peso|dolar|rea|mil|gram))": "%",
        r"\b(?:mil|un millon de) (?=gracias|disculpas|desculpas|perdones)|\bthanks a million": "",
        r"\b(?:two|three|dos|dois|duas|tres) (?=(?:options|ways|kinds|types|sizes|things|questions|opciones"
        r"|formas|tipos|tamanos|cosas|opcoes|tamanhos|coisas)\b)": "",
    }.items()
]
_MEASURED = re.compile(
    rf" ?(?:{CURRENCY}(?! ?\d)(?<!sol)(?<!real)|real\b(?! [a-z])|{CENTS}|{PERCENT}|[ap]\.?m\b|o'clock"
    r"|(?:hour|hora|week|semana|month|mes|year|ano|kilo|quilo|kg|litre|liter|litro)s?\b"
    r"|(?:day|dia)(?:'s| (?:de|antes|habil|util|before|in|notice)\b|[.,]))"
)
_ANNOUNCED = re.compile(
    rf"(?:{CURRENCY_SIGN} ?|\b{CURRENCY}(?<!sol)(?<!real) "
    r"|\b(?:a|hasta|desde|de) las? |\b(?:at|until|till) )$"
)
_PRICED = re.compile(
    r"\b(?:costs?|is|are|cuestan?|custam?|valen?|son|sao|es|é|sai por) (?:just |only |solo |so )?$"
)
_ENDS_CLAUSE = re.compile(r" ?(?:$|[.,;!?]|each|cada|y media|y cuarto|de la )")
_MARKERS = {
    "en": re.compile(r"\b(?:the|you|your|we|is|it|and|to|i|will|at|of|for|have|she|he|again)\b"),
    "es": re.compile(r"\b(?:el|la|los|las|y|es|son|en|con|del|un|una|hay|tenemos|cuestan?|gracias|hola)\b"),
    "pt": re.compile(r"\b(?:os|o|e|é|do|da|das|em|com|um|uma|voce|nao|sao|temos|nossos?|depende|pelo|ola)\b"),
}


def with_digits(text: str) -> str:
    """`text` is in small letters with no accents. "four euros fifty" becomes "4 euros 50"."""
    for phrase, digits in _PHRASES:
        text = phrase.sub(digits, text)
    marks = {language: len(marker.findall(text)) for language, marker in _MARKERS.items()}
    # Each of these is also an article, or an everyday word of another language.
    doubtful = {"one", "un", "uno", "una", "um", "uma"}
    doubtful |= {"once"} if marks["es"] <= marks["en"] else set()
    doubtful |= {"dos"} if marks["pt"] > marks["es"] else set()
    doubtful |= {"ten"} if marks["es"] > marks["en"] else set()

    def replaced(run: re.Match[str]) -> str:
        if doubtful.issuperset(run[0].split()) and not _counts_something(run):
            return run[0]
        return _digits(run[1], re.findall(r"[a-z]+", run[2]))

    return _RUN.sub(replaced, text)


def _counts_something(run: re.Match[str]) -> bool:
    before = run.string[max(run.start() - 16, 0) : run.start()]
    if _MEASURED.match(run.string, run.end()):
        return True
    if run[0] == "once" and not before.endswith("las ") and not _PRICED.search(before):
        return False
    is_announced = _ANNOUNCED.search(before) or _PRICED.search(before)
    return bool(is_announced and _ENDS_CLAUSE.match(run.string, run.end()))


def _digits(start: str | None, words: list[str]) -> str:
    """A word that cannot continue a number starts the next one, as in "nine and six"."""
    parts: list[str] = []
    total, group, room, joint = Decimal(0), Decimal((start or "0").replace(",", ".")), 0, ""
    is_open = bool(start)
    for word in words:
        if word in _SCALES:
            room = _SCALES[word]
            group = (group or Decimal(1)) * room
            if room >= 1000:
                total, group = total + group, Decimal(0)
        elif word in _VALUES:
            value = _VALUES[word]
            if is_open and not 0 < value < room:
                parts += [f"{(total + group).normalize():f}", joint]
                total = group = Decimal(0)
            group += value
            room = 100 if value >= 100 else 10 if value >= 20 and value % 10 == 0 else 0
        is_open, joint = True, word if word in ("and", "y", "e") else ""
    parts.append(f"{(total + group).normalize():f}")
    if len(parts) == 3 and not parts[1] and len(parts[2]) == 2:
        # "Four fifty" is a price, and "eight thirty" a time.
        return f"{parts[0]}.{parts[2]}"
    return " ".join(filter(None, parts))
