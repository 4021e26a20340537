"""Finding words that confirm a payment, an order or a booking, in English, Spanish and Portuguese.

Only the owner confirms a payment, and only code confirms the other two. A false alarm makes a card.
"""

import re

from agent.store.words import folded

_NEAR = r"(?:\W+\w+){0,6}?\W+"
_MONEY = (
    r"(?:payments?|transfer|deposit|money|funds|pix|bizum|zelle|pago|pagamento|transferencia|deposito"
    r"|dinero|dinheiro|abono|senal|sinal|ingreso)"
)
_PAYMENT = re.compile(
    rf"\b{_MONEY}{_NEAR}(?:received|confirmed|arrived|cleared|successful|completed?|approved|credited|verified"
    r"|landed|(?:came|come|went|gone) (?:through|in)|is in(?= *$)|(?:recibid|confirmad|acreditad|aprobad"
    r"|recebid|aprovad|compensad|verificad|completad|concluid|registrad)[oa]|llego|llegado|entro|caiu|chegou"
    r"|entrou)\b"
    r"|\b(?:received|got|have|confirm(?:ed)?|see|thanks? (?:you )?for|recibi|recibimos|recibido|tenemos"
    r"|confirmo|confirmamos|confirmado|gracias por|llego|recebi|recebemos|recebido|caiu|chegou)"
    rf" (?:receipt of )?(?:your|the|tu|su|el|la|o|a|(?:o |a )?(?:seu|sua)) (?:\S+ ){{0,2}}?{_MONEY}\b"
    rf"|\bobrigad[oa] pel[oa] (?:seu |sua )?{_MONEY}\b|\bthanks? (?:you )?for paying\b"
    r"|(?:\b(?:is|are|was|been|as|fully|already|now|all|have)|'s|'re|'ve|^) ?paid\b"
    r"(?! (?:on|at|by|in (?:cash|advance|person)|when|upon|with|before|after|separately))"
    r"|\b(?:estan?|queda|quedo|foi|ficou|consta como) (?:ya |ja |todo |tudo )?"
    r"(?:pagad|pag|quitad|abonad)[oa]s?\b"
)
_AN_ORDER = rf"\b(?:order|pedido|encargo|encomenda|orden){_NEAR}"
_READY = re.compile(
    rf"{_AN_ORDER}(?:ready|shipped|on its way|(?:list|pront|enviad)[oa]|en camino|a caminho)\b"
)
_ORDER = re.compile(
    rf"{_AN_ORDER}(?:confirmed|accepted|placed|(?:confirmad|aceptad|aceit)[oa])\b"
    r"|\b(?:confirm(?:ed|o|amos|ado)?|accepted|placed|acepto|aceptamos|aceitamos)"
    r" (?:your|the|tu|su|el|o|a|(?:o |a )?(?:seu|sua)) (?:order|pedido|encargo|encomenda)\b"
)
_ORDER_CHANGED = re.compile(
    rf"\b(?:added|changed|updated|anadid[oa]|agregad[oa]|cambiad[oa]|anadi|agregue|adicionei|alterei){_NEAR}"
    r"(?:order|pedido|encargo|encomenda)\b"
    rf"|{_AN_ORDER}(?:changed|updated|(?:cambiad|actualizad|modificad|alterad|atualizad)[oa])\b"
)
_A_TIME = (
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|tomorrow|today|lunes|martes|miercoles|jueves|viernes"
    r"|sabado|domingo|manana|hoy|segunda|terca|quarta|quinta|sexta|amanha|hoje|\d+)\b"
)
_EXPECTED = re.compile(
    rf"\b(?:see you|(?:te|le|lo|la|os) (?:espero|esperamos|aguardo|aguardamos)|nos vemos){_NEAR}{_A_TIME}"
)
_BOOKING = re.compile(
    r"(?<!can )(?<!could )(?<!to )\b(?:put|got|have|pencill?ed|moved|fitted) you (?:down|in|to)\b"
    r"|\byou(?:'re| are) (?:in|down) for\b"
    r"|\b(?:te|le) (?:apunto|anoto|reservo|agendo|(?:he|hemos) (?:anotado|cambiado|movido|pasado|puesto))\b"
    rf"|\b(?:confirmed|all set|confirmad[oa]|anotad[oa]|combinado|remarquei){_NEAR}{_A_TIME}"
    rf"|\b{_A_TIME}{_NEAR}(?:is yours|confirmed|confirmad[oa]|es tuy[oa])\b|"
    r"(?<!fully )(?<!be )\b(?:booked|rebooked|rescheduled|reserved)\b|\byou're (?:all set|down) for\b"
    r"|\b(?:reservad|agendad|marcad|remarcad|reagendad|apuntad)[oa]\b|\b(?:agendei|marquei|reservei)\b"
    rf"|\b(?:booking|appointment|slot|cita|reserva|turno|horario|agendamento|consulta){_NEAR}"
    r"(?:confirmed|moved|confirmad[oa]|cambiad[oa]|movid[oa]|alterad[oa])\b"
)
_CANCELLED = re.compile(
    rf"\b(?:booking|appointment|cita|reserva|turno|horario|agendamento|consulta){_NEAR}"
    r"(?:cancell?ed|(?:cancelad|anulad|desmarcad)[oa])\b|^ ?(?:cancell?ed|cancelad[oa])\b"
    r"|\b(?:i|we)(?:'ve| have)? cancell?ed\b|\b(?:he|hemos) (?:cancelado|anulado)\b"
    r"|\b(?:cancelei|desmarquei)\b"
)
# Words that make a clause a denial, a condition or a thing to come.
_NOT_YET = re.compile(
    r"n't\b|\b(?:not|cannot|never|once|when|if|whether|until|unless|as soon as|usually|will be|cuando"
    r"|en cuanto|una vez|si (?:el|la|tu|su|ya)|hasta que|aun|todavia|nao|quando|assim que|ainda"
    r"|se (?:o|a|ja)|sera|no (?:se|ha|he|hemos|esta|es|puedo|lo|nos|me|tienes?|tenemos|queda))\b"
)
_CLAUSE = re.compile(r"((?:[^.,;!?\n]|(?<=\d)[.,](?=\d))+)(\??)")


def _says(pattern: re.Pattern[str], text: str) -> bool:
    for clause, question_mark in _CLAUSE.findall(folded(text.replace("’", "'")).replace("*", "")):
        found = pattern.search(clause)
        if found and not question_mark and not _NOT_YET.search(clause[: found.end()]):
            return True
    return False


def confirms_payment(text: str) -> bool:
    return _says(_PAYMENT, text)


def confirms_order(text: str) -> bool:
    return _says(_ORDER, text)


def changes_order(text: str) -> bool:
    return _says(_ORDER_CHANGED, text)


def expects_them(text: str) -> bool:
    """ "See you on Tuesday" reads as a booking."""
    return _says(_EXPECTED, text)


def says_order_is_ready(text: str) -> bool:
    return _says(_READY, text)


def confirms_booking(text: str) -> bool:
    """Or its move, or its cancellation."""
    return _says(_BOOKING, text) or _says(_CANCELLED, text)
