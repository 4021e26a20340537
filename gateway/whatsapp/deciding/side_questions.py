"""Whether new messages leave a waiting card's proposal as good as it was.

The model is told to ask the owner again when they do not. This is the check on a model that forgets to.
"""

import re
from collections.abc import Sequence

from agent.store.words import folded
from gateway.whatsapp.deciding.words import stems_in
from gateway.whatsapp.records import Message

_CHANGES_SOMETHING = re.compile(
    r"\d|n['’]t\b|[❌🚫👎]|\b(?:"
    r"actually|instead|rather|cancel\w*|chang\w+|resched\w+|postpon\w+|mov(?:e|ed|ing)|switch|forget"
    r"|ignore|scratch|never ?mind|nvm|no|not|nope|cannot|cant|wont|dont|sorry|oops|wait|meant?|wrong"
    r"|mistake|make (?:it|that)|add|more|less|fewer|another|other|else(?:where)?|already|later|earlier"
    r"|better|prefer|off|stop|only|sick|mejor|cambi\w+|anul\w+|olvid\w+|deja\w*|perdon\w*|disculp\w+"
    r"|espera|realidad|vez|lugar de|otr[oa]s?|ya|mas|menos|tarde|temprano|prefier\w+|equivo\w+|sean"
    r"|seremos|somos|anad\w+|agreg\w+|aplaz\w+|pasarl[oa]|nao|melhor|mud\w+|troc\w+|remarc\w+|desmarc\w+"
    r"|desist\w+|esquec\w+|deixa|desculp\w+|verdade|alias|inves|outr[oa]s?|ja|mais|cedo|prefir\w+|errei"
    r"|adia\w*|acrescent\w+|(?:mon|tues|wednes|thurs|fri|satur|sun|to)days?|mon|tue|wed|thu|fri|sat|sun"
    r"|tomorrow|tonight|week\w*|month|noon|morning|afternoon|evening|lunes|martes|miercoles|jueves|viernes"
    r"|sabado|domingo|hoy|manana|noche|semana|finde|mes|segunda|terca|quarta|quinta|sexta|hoje|amanha"
    r"|manha|noite|two|three|four|five|six|seven|eight|nine|ten|dos|tres|cuatro|cinco|seis|siete|ocho"
    r"|nueve|diez|dois|duas|quatro|sete|oito|nove|dez"
    r")\b"
)
# Greetings that hold a time of day, and politeness that holds a "no".
_PLEASANTRY = re.compile(
    r"\b(?:good (?:morning|afternoon|evening)|buenas (?:tardes|noches)|boa (?:tarde|noite)"
    r"|no (?:problem|worries|rush|hurry|hay (?:problema|prisa)))\b"
)
_ANY_QUESTION = frozenset(
    stems_in("hi hello thanks much like want need hola gracias cuanto quiero puedo ola oi quanto quero posso")
)


def are_beside(new: Sequence[Message], card_words: str) -> bool:
    """False at any sign of a change, a day, an amount or the card's own subject. In doubt it is false."""
    subject = set(stems_in(card_words)) - _ANY_QUESTION
    return all(
        message.kind == "text"
        and not (message.quoted or message.marks)
        and not _CHANGES_SOMETHING.search(_PLEASANTRY.sub("", folded(message.text)))
        and subject.isdisjoint(stems_in(message.text))
        for message in new
    )
