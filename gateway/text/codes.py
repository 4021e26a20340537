"""Finding one-time codes, by the words that stand near them and the messages that came before."""

import re
from collections.abc import Iterator, Sequence

from gateway.text.marks import clean

MASK = "[code]"

_REACH = 120
"""Characters on each side of a possible code. Nothing further off is read, so time is linear."""
_LABEL_REACH = 40
_MESSAGES_ANNOUNCED = 5
"""For how many messages "I'll send you the code" makes a number a code."""
_MESSAGES_HINTED = 2


def _any_of(words: str, after: str = "") -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W\d_])(?:{words})(?![^\W\d_]){after}", re.IGNORECASE)


_SECRET = (
    r"otp|2fa|mfa|(?-i:m?TAN)|pass(?:code|word|wort)|contrase[nñ]a|senha|mot de passe|şifre\w{0,4}"
    r"|one[ -]time (?:code|pin|key)|(?:de )?(?:un solo uso|uso [uú]nico)"
    r"|(?:verification|security|authentication|activation|login|sign-in|access) (?:code|number|key|pin)"
    r"|(?:temporary|recovery|backup|secret) (?:key|number|pin)|(?:2|two)[ -](?:factor|step)|(?:dos"
    r"|dois) (?:pas|fa)\w+"
    r"|(?:expires?|valid|good|caduca|vence|expira|v[aá]lid[oa]) (?:in|for|en|por|em|durante) \d\d? ?min\w*"
    r"|(?:confirm|verif|prove|comprob)\w* (?:that |que )?(?:it['’]?s you|it is you|eres t[uú]|sos vos"
    r"|[eé] voc[eê])"
    r"|(?:c[oó]digo|n[uú]mero|clave|[lc][lh]ave) de "
    r"(?:verifica|seguridad|seguran|acces|acess|autentica|a[ct]+iva)\w*"
    r"|(?:best[aä]tigungs|sicherheits|verifizierungs|anmelde|einmal|verificatie)code"
    r"|(?:to|for|finish) (?:(?:log|sign)(?:ging|ing)?[ -]?(?:in(?:to)?|on)|authenticate|authori[sz]e)"
    r"|para (?:iniciar (?:a )?ses\w+|(?:fazer (?:o )?)?login|logar|acceder|acessar|autenticar|autorizar)"
    r"|(?:verify|confirm|activate|reset|unlock|access|recover|verificar?|confirmar|validar|ac?tivar|recuperar"
    r"|(?:entrar|ingresar) (?:a|en|na|em)) (?:your|tu|su|(?:[ao] )?(?:sua|seu)) (?:\w+ )?"
    r"(?:account|identity|phone|number|e-?mail|login|cuenta|identidade?|n[uú]mero|tel[eé]fon[eo]|correo"
    r"|conta)"
    r"|(?:[4-8]|four|six)[ -]digit number|(?:n[uú]mero de|los|os) (?:[4-8]|seis) d[ií]gitos"
    r"|(?:(?:log|sign)[ -]?(?:in|on)|inici[ae]r? (?:a )?ses\w+|(?:fa[cç]a|fazer) (?:o )?login|connectez-vous"
    r"|acce(?:de|di)|acesse|anmelden|masuk) (?:\w+ ){0,3}(?:with|using|con|com|usando|avec|mit|dengan)"
    r"(?= (?:\w+ ){0,2}\w{0,4}\d)"
    r"|do[gğ]rulama|verifikasi|weryfikac\w+|xác (?:minh|thực|nhận)|mật khẩu|kata sandi|has[lł]o|wachtwoord"
    r"|(?:do not|don['’]?t|never) share|(?:no|nunca) l[oa] compartas?|n[aã]o (?:[oa] )?compartilhe"
)
_COURIER = r"(?:rider|driver|courier|repartidor|conductor|entregador|motorista|motoboy)"
# People often do not say "code". They say where it came from, or what to do with it.
_CODE_BY_ITS_USE = (
    r"verification|verificaci[oó]n|verifica[cç][aã]o|pwd?|combination|combinaci[oó]n|combina[cç][aã]o"
    r"|(?:sms|text|e-?mail|correo|(?:message|mensaje|mensagem) (?:from the|del|do) ban\w+)(?: \w+){0,3}? "
    r"(?:says|said|reads|dice|pone|diz)"
    r"|(?:the|those|los|esos|os|esses) (?:(?:[4-8]|four|six|cuatro|quatro|seis) (?:numbers|n[uú]meros)"
    r"|(?:\w+ )?(?:digits|d[ií]gitos))"
    r"|us[ae](?= \d{6})"
    r"|(?:asking|asks|pide|pidiendo|pede|pedindo) (?:for )?(?:an?|un|um) (?:number|n[uú]mero)"
    r"|(?:enter|type(?: in)?|key in|ingres[aeá]|introdu\w+|digit[ae]|teclea|insira)(?= \d{3,}[ -]?\d)"
    rf"|(?:give|tell|show|d[ai]le|informe|diga|passe)(?= \d{{4,6}} (?:to|al|ao|para) (?:\w+ )?{_COURIER})"
    rf"|{_COURIER}(?: \w+){{0,3}} (?:ask|pedir|pid)\w*(?: \w+){{0,2}} n[uú]m\w+"
)
_SURE_WORD = _any_of(_SECRET)
_CODE_WORD = re.compile(
    _any_of(rf"{_SECRET}|codes?|c[oó]d(?:igos?)?|codice|pin|nip|i?token|clave|mã").pattern
    + "|"
    + _any_of(_CODE_BY_ITS_USE).pattern
    + "|"
    + _any_of(
        r"k[oó]d(?:e|u|un|unuz|um|en|em|ja|nya)?|\w{3,14}(?:skod|skode|koodi\w{0,3})|codul|msimbo"
    ).pattern
    + r"|(?:use|us[ae]|utili[sz][ae]|informe|pon) \S{4,9} (?:to|para) "
    r"(?:verif|confirm|valid|continu|entrar|ingresar|complet|conclu|finish|final|liber|ap+ro[bv]|ac?tiv"
    r"|regist)"
    r"|код|пароль|رمز|كود|کد|קוד|कोड|ओटीपी|验证码|驗證碼|コード|認証|인증|รหัส"
    r"|[校检檢][验驗][码碼]|[动動][态態][码碼]|密[码碼]|코드|暗証|κωδικ|کوڈ|কোড|ওটিপি|குறியீ|కోడ్|ኮድ",
    re.IGNORECASE,
)
_OTHER_KINDS_OF_CODE = _any_of(
    r"(?:zip|post(?:al)?|area|country|bar|qr|product|item|discount|promo(?:tional)?|coupon|voucher"
    r"|referral|dress|tracking|order|booking|reservation|flight|error|sort|swift|tax"
    r"|colou?r|source|customer|part|paint|fault|student|employee|course|hs|customs|building"
    r"|gift card)[ -]codes?"
    r"|codes? on the (?:label|box|tag|pack\w*)|token of|pin(?= (?:the|this|that) mess)"
    r"|clave interbancaria|(?:send|share)(?: me| you)? a pin"
    r"|c(?:[oó]d(?:igo|\.)?|ode) (?:postal|promo\w*|qr|pix|civil|penal|(?:de|del|do|da) (?:(?:la|mi|tu"
    r"|su|meu|seu) )?"
    r"(?:[aá]rea|pa[ií]s|barras|produc?to|art[ií]\w+|desc[uo]\w+|cup[oó][nm]|rastre\w+|seguimiento|env[ií]o"
    r"|pedido|reserva|vuelo|voo|error?|cliente|colou?r|cor|fa[ct]+ura|pieza|pe[cç]a|repuesto|plato"
    r"|prato|etiqueta"
    r"|pintura|tinta|estudiante|alumn[oa]|alun[oa]|emplead[oa]|funcion[aá]ri[oa]|curso|defesa"
    r"|vestimenta|falla|falha))"
    r"|(?:la )?clave es(?= [a-z]+[aei]r\b)|senha(?= (?:\d+ )?(?:na|da) fila)"
    r"|(?:drop(?:ped)?|location|map|rolling) (?:a |the )?pin|(?:palabra|punto|fecha|pieza) clave|clave de[l ]"
)
_OFFER = re.compile(
    r"\d ?%|" + _any_of("discount|coupon|promo|checkout|oferta|descuento|desconto|cup[oó][nm]").pattern,
    re.IGNORECASE,
)

# In "the dress with code 4521" the code is the name of a product.
_CODE_AS_NAME = _any_of(
    r"(?<!your )(?<!my )(?<!tu )(?<!su )(?<!mi )(?<![sm]eu )(?<!use )(?:codes?|c[oó]d(?:igos?)?)",
    after=r"\.? (?:n[oº°]\.? ?|#)?(?=[\w-]{0,6}\d)",
)
_SHOPPING = _any_of(
    r"want|buy|take|need|necesito|preciso|(?:i['’]d|would) like|do you have|stock|size|price|how much"
    r"|item|product|catalog\w*|menu"
    r"|quiero|quisiera|quer[oií]a?|gostaria|compr\w+|tien(?:es?|en)|ten[eé]i?s|t[eê]m|hay|talla|tamanho"
    r"|estoque"
    r"|precio|pre[cç]o|cu[aá]nto|quanto|art[ií]culo|produc?to|cat[aá]logo|card[aá]pio|unidades?|disponible"
    r"|dispon[ií]vel|available|\d+ (?:of|del?|do)"
    r"|(?:the|that|this|el|la|los|las|ese|esa|os?|as?|ess[ae]) (?:\w+ ){1,3}(?:with|con|com|de|do)"
    r"(?= (?:\w+ )?c[oó]d)"
)
_ACCESS = _any_of(
    r"sms|sent|text(?:ed)?|receiv\w+|got|lleg\w+|cheg\w+|rec[ie]b\w+|mand(?:aron|aram|ei|é)|enviad[oa]"
    r"|verif\w+"
    r"|confirm\w*|valid(?:at|ar|e)\w*|expir\w+|enter|entrar|ingres\w+|digit\w+|account|cuenta|conta"
    r"|ban[kc]o?|whatsapp"
    r"|app|open|unlock|abr[aei]r?|door|gate|puerta|porta|port[aã]o|alarme?|payment|pago|pagamento|transfer\w*"
)
# Most codes have six digits, and few other numbers do. So for those a hint is enough.
_SIX_DIGITS = re.compile(r"(?!\d{3}[ –-]?\d00)\d{3}[ –-]?\d{3}")
_HINT = _any_of(
    rf"{_ACCESS.pattern}|messages?|texts|mensajes?|mensage[mn]s?|digits|d[ií]gitos|forward|reenv[ií]\w+"
    r"|encaminh\w+|opens|abre|registration|key|chave|llave|celular|m[oó]vil|c[ao]me through"
)

_OTHER_NUMBERS = (
    r"order|invoice|receipt|tracking|parcel|ticket|case|booking|reservation|ref(?:erence)?|flight|room"
    r"|model|sku"
    r"|zip|postcode|cep|c\.?p|pedido|orden|fa[ct]+ura|folio|recibo|nota(?: fiscal)?|boleto|protocolo|gu[ií]a"
    r"|rastre[ia]\w*|seguimiento|reserva|refer[eê]ncia|vuelo|voo|habitaci[oó]n|quarto|modelo|error?"
    r"|price|total|costs?|paid|pay|precio|pre[cç]o|valor|cuesta|custa|pagu[eé]i?|how much|cu[aá]nto|quanto"
    r"|id|job|quote|compro[bv]ante|operaci[oó]n|presupuesto|or[cç]amento|member\w*|socio|matr[ií]cula"
    r"|dni|serial|call|phone|tel|tel[eé]fon[eo]|ll[aá]ma(?:me)?|lig(?:ue|a)|ending|ends"
    r"|termina(?:d[ao])?|final|year|año|ano"
)
_OTHER_NUMBER = _any_of(_OTHER_NUMBERS)
_LABEL = _any_of(
    rf"{_OTHER_NUMBERS}|since|desde"
    r"|(?:for|about|until|at|por|hasta|até|deposit\w*)(?= \d{3,4}[05]$)"
    r"|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)(?:[a-z]{0,6}(?= 20))"
    r"|(?:in|en|em|de|of|until|hasta|até)(?= (?:19|20)\d\d$)",
    after=r"(?:[ .]{1,2}(?:n[oº°]|nr|number|n[uú]mero|id|me|us|on|at|in|al|en|em|para))*\.?"
    r"(?P<verb> (?:is|was|es|era|fue|é|foi)|:)?[ #]*\w*$",
)
_MONEY_BEFORE = re.compile(r"(?:[$€£¥₹#]|\b(?:usd|eur|gbp|brl|mxn|ars|cop|inr|rs\.?)) ?$", re.IGNORECASE)
_UNIT_AFTER = re.compile(
    r" ?(?:[€%]|[$£](?!\d)|(?:usd|eur|gbp|brl|mxn|ars|cop|euros?|d[oó]ll?ar(?:e?s)?|pesos|reais"
    r"|soles|pounds|bucks|k?g|[kcm]m|ml|units|unidades|pieces|points|pu?o?ntos|people|pe[rs]so\w+|hrs"
    r"|hours|horas"
    r"|(?:\w+ )?(?:street|st|avenue|ave|road|drive|lane))\b)",
    re.IGNORECASE,
)
_NO_CODE = re.compile(
    r"\d+(?:am|pm|h|hs|hrs|h\d\d|st|nd|rd|th|k?g|km|[cm]m|ml|[gm]b|min|mins|x\d+|usd|eur)|covid-?19"
    r"|(?:19|20)\d\d[–-](?:19|20)\d\d|[0-3]\d-[01]\d-[23]\d|[0-2]\d[03]0[–-][0-2]\d[03]0",
    re.IGNORECASE,
)
_VOUCHER = re.compile(r"(?=[A-Z]*[AEIOU])[A-Z]{5,}(?:\d[05]|20\d\d)")
"""A word and a round number, such as SUMMER25."""
_FAULT = re.compile(r"[A-Z]\d{3,4}")
_SHOWS_FAULT = _any_of(r"show\w*|throw\w*|display\w*|flash\w*|marca|muestra|sale|acus\w+|mostra|aparece")
_SENTENCE_END = re.compile(r"[.!?。](?:\s|$)|\n")
_HANDED_OVER = re.compile(
    r"(?:^|[:,]|\b(?:it['’]?s|is|was|here|go|try|ok|yes|yeah|sorry|s[ií]m?|es|era|fue|é|foi|aqu[ií]|va"
    r"|est[aá]|segue|lleg[oó]"
    r"|chegou))[\s*_\"'“(]*$",
    re.IGNORECASE,
)
_NAMED_BEFORE = _any_of(r"code|c[oó]digo|otp", after=r"(?:(?: is| es| é):?|:)\s*[*_]?$")
_NAMED_AFTER = re.compile(r"[*_]? (?:is your|es [ts]u|é (?:o )?seu) ")

_POSSIBLE_CODE = re.compile(
    r"(?<![A-Za-z0-9/@.=-])(?:"
    r"(?P<mixed>(?=[A-Z-]{0,8}[0-9])(?=[0-9-]{0,8}[A-Z])[A-Z0-9]{3,5}-[A-Z0-9]{3,5}"
    r"|(?=[A-Za-z]{0,9}[0-9])(?=[0-9]{0,9}[A-Za-z])(?!(?i:code|pin|otp)[0-9])[A-Za-z0-9]{4,10})"
    r"|(?P<letters>[A-Z]{3,4}-[A-Z]{3,4}|[A-Z]{5,8})"
    r")(?![A-Za-z0-9@/]|[.-][A-Za-z0-9])"
    r"|(?<!\d)(?<!\d[.,:/-])(?<!\d )(?<!\+)"
    r"(?:\d{3,4}[ –-]\d{3,4}(?! \d{2})|\d{4,8}|\d\d(?:[ -]\d\d){2}(?! \d)|\d(?:[ -]\d){3,7})"
    r"(?!\d|[.,:/-]\d)"
    r"|(?<=\d )\d{5,8}(?!\d)"
)


def codes_in(texts: Sequence[str]) -> list[list[str]]:
    """The codes in each of a chat's messages, which are given in order, whoever wrote them."""
    texts = [clean(text) for text in texts]
    names_a_code = [_names_a_code(text) for text in texts]
    found: list[list[str]] = []
    announced_through = -1
    for index, text in enumerate(texts):
        is_explained_next = any(names_a_code[index + 1 : index + 2]) and _POSSIBLE_CODE.fullmatch(text)
        announced = index <= announced_through or bool(is_explained_next)
        is_hinted = _hints_at_a_code(texts[max(index - _MESSAGES_HINTED, 0) : index + 1])
        is_likely = announced or names_a_code[index]
        codes = _codes(text, announced, is_hinted) if is_likely or is_hinted else ()
        found.append([code for code in codes if is_likely or _SIX_DIGITS.fullmatch(code)])
        if found[-1]:
            # A correction may follow.
            announced_through = index + 1
        elif names_a_code[index]:
            announced_through = index + _MESSAGES_ANNOUNCED
        elif "?" in text and (_OTHER_NUMBER.search(text) or _OTHER_KINDS_OF_CODE.search(text)):
            announced_through = -1
    return found


def masked(texts: Sequence[str]) -> list[str]:
    """The messages without their codes, wherever among them a code is repeated."""
    codes = {_bare(code) for found in codes_in(texts) for code in found}
    return [
        _POSSIBLE_CODE.sub(lambda found: MASK if _bare(found[0]) in codes else found[0], clean(text))
        for text in texts
    ]


def _hints_at_a_code(texts: Sequence[str]) -> bool:
    """Whether the last text has six digits, and the texts speak of a message or of access, not an order."""
    if not _SIX_DIGITS.search(texts[-1]):
        return False
    joined = "\n".join(texts)
    return bool(_HINT.search(joined)) and not (
        _OTHER_NUMBER.search(joined) or _OTHER_KINDS_OF_CODE.search(joined)
    )


def _codes(text: str, announced: bool, is_hinted: bool) -> Iterator[str]:
    for found in _POSSIBLE_CODE.finditer(text):
        before = text[max(found.start() - _REACH, 0) : found.start()]
        after = text[found.end() : found.end() + _REACH]
        if found["letters"]:
            # Any word in capitals looks like this, so it has to be called a code outright.
            is_named = _NAMED_BEFORE.search(before) or _NAMED_AFTER.match(after)
            if not is_named or (before + after).isupper():
                continue
        is_code = (is_hinted and _SIX_DIGITS.fullmatch(found[0])) or _is_code(
            before, found[0], after, announced
        )
        if is_code and not _is_another_number(before, found[0], after):
            yield found[0]


def _is_another_number(before: str, word: str, after: str) -> bool:
    """A price, an amount, a date, or the number of something else, as in "order no. 48291"."""
    if _NO_CODE.fullmatch(word) or _MONEY_BEFORE.search(before[-5:]) or _UNIT_AFTER.match(after):
        return True
    is_voucher_or_fault = _VOUCHER.fullmatch(word) or (
        _FAULT.fullmatch(word) and _SHOWS_FAULT.search(before) and not _ACCESS.search(before)
    )
    if is_voucher_or_fault and not _SURE_WORD.search(before + after):
        return True
    start = before[-_LABEL_REACH:]
    is_named = any(name.end() == len(start) for name in _CODE_AS_NAME.finditer(start + word))
    if is_named and _is_shopping(before + word + after):
        return True
    near = _OTHER_KINDS_OF_CODE.sub("reference", before)[-_LABEL_REACH:]
    if not (label := _LABEL.search(near + re.sub(r"\W", "", word))):
        return False
    # In "the code for your order is 4821", the order is not what is numbered.
    clause = _SENTENCE_END.split(before)[-1].rpartition(",")[2]
    return not (label["verb"] and _names_a_code(clause))


def _is_code(before: str, word: str, after: str, announced: bool) -> bool:
    start, end = _SENTENCE_END.split(before)[-1], _SENTENCE_END.split(after)[0]
    if _names_a_code(start + word + end):
        return True
    stands_out = _HANDED_OVER.search(start) or re.fullmatch(r"\d{6}", _bare(word))
    return bool(stands_out) and (announced or _names_a_code(before + word + after))


def _names_a_code(text: str) -> bool:
    text = _OTHER_KINDS_OF_CODE.sub("", text)
    if _CODE_AS_NAME.search(text) and _is_shopping(text):
        text = _CODE_AS_NAME.sub("", text)
    return bool((_SURE_WORD if _OFFER.search(text) else _CODE_WORD).search(text))


def _is_shopping(text: str) -> bool:
    return bool(_SHOPPING.search(text)) and not (_ACCESS.search(text) or _SURE_WORD.search(text))


def _bare(code: str) -> str:
    return re.sub(r"[ –-]", "", code).upper()
