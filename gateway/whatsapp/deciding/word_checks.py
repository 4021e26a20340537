"""Three checks that compare words. A false alarm in any of them only sends the chat to the owner.

They find a reply that gives away the owner's note, messages that may change a waiting card's question, and a
conversation that repeats itself.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.store.words import folded, indexed_words
from gateway.text.words import SMALL_WORDS, stem_of, stems_in, words_in
from gateway.whatsapp.model import ChatMessage

_RUN = 4
_LONG_WORD = 6
_SHORT_WORD = 3

# What any polite answer may hold, and what a note says about manner. One of these alone proves nothing.
_EVERYDAY = frozenset(
    stems_in(
        """always never answer reply write speak talk tell ask say keep use call offer mention give send check
        confirm help know need want like make take get let come order book booking appointment message
        question customer client owner assistant price delivery thanks thank hello good morning afternoon
        evening day today tomorrow time week before after first only again anything something everything soon
        back happy welcome sorry sure open close name person people please prefer usual regular possible
        available information details directly personally friend formal informal polite friendly kind warm
        short brief patient nice tone emoji english spanish portuguese french german sir madam mr mrs ms dear
        siempre nunca responder responde contesta escribe escribir habla hablar decir dile pregunta preguntar
        usar llama ofrece enviar consulta consultar confirmar ayuda ayudar saber necesita quiere pedido
        reserva cita mensaje cliente dueño asistente precio entrega gracias hola buenos días tardes noches hoy
        mañana semana antes después solo algo todo pronto gusto nombre persona prefiere posible disponible
        información amigo amable breve corto tono trata inglés español portugués señor señora estimado
        sempre responda escreva fale falar diga pergunte perguntar chame ofereça verificar ajuda ajudar
        precisa quer mensagem dono assistente preço obrigado olá bom boa noite hoje amanhã depois tudo nome
        pessoa prefere possível disponível informação gentil educado curto tom seja espanhol senhor senhora
        prezado"""
    )
)
# Any other short word may be the whole secret: "HIV", "debt", "gay".
_COMMON_SHORT = frozenset(
    stems_in(
        """yes ok hi hey one two few lot new old big small long late early now next last then once often still
        also even ever more most less much many other same each both out off up down over away near well best
        nice great fine glad free busy full ready right able see look find go put try wait pay buy sell bring
        pick add show share text read hear meet visit work live love feel think mean start stop leave stay
        shop store home place way thing item size cost cash card list menu note phone email photo hour month
        year night date
        bien mal hace hacer ver dar ir va viene puede tiene pide paga pagar compra lleva trae gusta nuevo
        otro mismo cada poco mucho menos vez aqui ahora luego tarde claro vale casa tienda local hora mes
        foto lista sin sobre hasta desde
        sim bem faz fazer vai vem pode pede leva traz gosta novo outro mesmo pouco agora logo cedo certo loja
        sem ate ainda"""
    )
)
_UNSPACED = re.compile("[\u0e01-\u0eff\u3005\u3041-\u30fc\u3400-\u9fff\uac00-\ud7a3\u0900-\u0dff]+")
_IDEOGRAPH_OR_SYLLABLE = re.compile("[\u30a1-\u30fa\u3400-\u9fff\uac00-\ud7a3]")
_EVERYDAY_PAIRS = frozenset(
    indexed_words(
        "你好 您好 谢谢 我们 可以 不要 没有 客户 客人 老板 回复 今天 明天 니다 세요 합니 습니 고객"
    ).split()
)
_LETTER_PAIRS = 3
_INITIALS = re.compile(r"\b[A-Z]{2}\b")
# The owner wants these words to be used: "call her Doctor Ruiz".
_FORM_OF_ADDRESS = re.compile(
    r"\b(?:(?:call|address|greet) (?:him|her|them)|(?:his|her|their) name is|goes by|llama(?:l[aeo]|rl[aeo])"
    r"|se llama|trata(?:l[aeo]|rl[aeo])|se chama|(?:cham|trat)(?:e|ar|a)(?:-l?[ao]| el[ae])?(?= (?:de|por) ))"
    r"(?: as| de| como| por)?((?: (?:(?:dra?|mrs?|ms|sra?)\.|[^\W\d]+)){1,3})"
)


def repeats_note(text: str, note: str, known: str) -> bool:
    """`known` is what the contact may read anyway: the facts, the chat and the owner's name."""
    if not note.strip():
        return False
    known += "".join(_FORM_OF_ADDRESS.findall(folded(note)))
    if _shares_unspaced_words(text, note, known):
        return True
    text, note = (_UNSPACED.sub(" ", each) for each in (text, note))
    initials = set(_INITIALS.findall(note)) & set(_INITIALS.findall(text))
    if {each.lower() for each in initials} - {"ok", "am", "pm"} - set(words_in(known)):
        return True
    return _copies_a_run(text, note, known) or _uses_private_words(text, note, known)


def _shares_unspaced_words(text: str, note: str, known: str) -> bool:
    """Chinese, Japanese, Korean and Thai are compared in pairs of characters, and Indic scripts by word."""
    said, noted, public = (
        set(indexed_words(" ".join(_UNSPACED.findall(each))).split()) for each in (text, note, known)
    )
    shared = {piece for piece in said & noted - public - _EVERYDAY_PAIRS if len(piece) > 1}
    is_word = any(len(piece) > 2 or len(_IDEOGRAPH_OR_SYLLABLE.findall(piece)) == 2 for piece in shared)
    return is_word or len(shared) >= _LETTER_PAIRS


def _copies_a_run(text: str, note: str, known: str) -> bool:
    """Four words in a row, or the whole of a shorter note."""
    noted = words_in(note)
    length = max(min(_RUN, len(noted)), 2)
    copied = _runs(noted, length) & _runs(words_in(text), length) - _runs(words_in(known), length)
    public = set(stems_in(known))
    return any(
        len(meaningful := set(stems_in(" ".join(run)))) >= (2 if length == _RUN else 1)
        and not meaningful <= public
        for run in copied
    )


def _uses_private_words(text: str, note: str, known: str) -> bool:
    """Whether it has one uncommon word or figure that only the note has, or two ordinary ones."""
    private = set(stems_in(text)) - set(stems_in(known)) - _EVERYDAY
    used = {stem_of(word): word for word in words_in(note) if word not in SMALL_WORDS}
    used = {stem: word for stem, word in used.items() if stem in private}
    if len(used) > 1:
        return True
    return any(
        len(word) >= _LONG_WORD
        or stem.isdigit()
        or word == "ex"
        or (len(word) >= _SHORT_WORD and stem not in _COMMON_SHORT)
        for stem, word in used.items()
    )


def _runs(words: list[str], length: int) -> set[tuple[str, ...]]:
    return {tuple(words[at : at + length]) for at in range(len(words) - length + 1)}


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


def are_about_something_else(new: Sequence[ChatMessage], card_words: str) -> bool:
    """False if a message mentions a change, a day, an amount or the card's subject, and when in doubt."""
    subject = set(stems_in(card_words)) - _ANY_QUESTION
    return all(
        message.kind == "text"
        and not (message.quoted or message.marks)
        and not _CHANGES_SOMETHING.search(_PLEASANTRY.sub("", folded(message.text)))
        and subject.isdisjoint(stems_in(message.text))
        for message in new
    )


@dataclass(frozen=True)
class QuestionAndReply:
    heard: str
    """The contact's messages."""
    reply: str


MAX_ANSWERS_TO_THE_SAME = 3
MAX_EQUAL_REPLIES = 4
_MAX_SHORT_IN_A_ROW = 5
_SHORT_WORDS = 2
_SHARED_WORDS = 0.8
_LOOKED_BACK = 9
_WORD_WITH_A_FIGURE = re.compile(r"(?<![\w-])[\w-]*\d[\w-]*", re.ASCII)
_FROM_A_MACHINE = re.compile(
    r"\b(?:ticket|case|ref|reference|request|id|caso|folio|referencia|solicitud|protocolo|chamado|atendimento)"
    r"(?:\W{1,3}(?:number|numero|no|n|id|is|es|e))*\W{1,3}[\w-]{0,8}\d|\d:\d\d:\d\d"
    r"|\b(?:queue|position|fila|posicion|posicao|received|recibid[oa]|recibimos|recebid[oa]|recebemos|automat\w+)\b"
)
_MAX_REQUEST_WORDS = 12


def is_looping(earlier: Sequence[QuestionAndReply], heard: str, reply: str) -> bool:
    """`earlier` is what was answered automatically, oldest first. `reply` would answer `heard`."""
    earlier = earlier[-_LOOKED_BACK:]
    if _asks_about_a_figure(heard):
        # Size 38 and size 39 are two questions, even if both get the same answer.
        figures = _WORD_WITH_A_FIGURE.findall(heard)
        earlier = [each for each in earlier if _WORD_WITH_A_FIGURE.findall(each.heard) in (figures, [])]
    same_heard = [_is_nearly_same(each.heard, heard) for each in earlier]
    same_reply = [words_in(each.reply) == words_in(reply) for each in earlier]
    return _is_too_often(heard, same_heard, MAX_ANSWERS_TO_THE_SAME) or _is_too_often(
        reply, same_reply, MAX_EQUAL_REPLIES
    )


def _asks_about_a_figure(text: str) -> bool:
    """A customer asks, or names a size, a time or a quantity in a few words. A bot reports a number."""
    figures = _WORD_WITH_A_FIGURE.findall(text)
    if not figures or _FROM_A_MACHINE.search(folded(text)):
        return False
    if any(re.search(r"\d", question) for question in re.findall(r"(?:^|(?<=[.!?]))[^.!?]*+\?", text)):
        return True
    is_small = all(len(re.sub(r"\D", "", figure)) < 4 for figure in figures)
    return is_small and len(text.split()) <= _MAX_REQUEST_WORDS


def _is_too_often(text: str, same: list[bool], most: int) -> bool:
    # People say "yes" many times in one talk, so a short text counts only with nothing else in between.
    if len(text.split()) <= _SHORT_WORDS and len(text) < 20:
        return sum(same[-_MAX_SHORT_IN_A_ROW:]) == _MAX_SHORT_IN_A_ROW
    return sum(same) >= most


def _is_nearly_same(one: str, other: str) -> bool:
    """Ticket numbers and other figures do not count, unless they are all that there is."""
    bare = [_WORD_WITH_A_FIGURE.sub("", text) for text in (one, other)]
    words = [words_in(text) for text in bare]
    if not any(words):
        return one == other
    first, second = (set(stems_in(text)) for text in bare)
    shared = len(first & second)
    return words[0] == words[1] or (shared > _SHORT_WORDS and shared >= _SHARED_WORDS * len(first | second))
