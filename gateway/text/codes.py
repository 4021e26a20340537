"""Finding one-time codes, by the words that stand near their digits."""

import re
from collections.abc import Sequence

from gateway.text.marks import clean

MASK = "[code]"

_REACH = 80
_CODE_WORD = re.compile(
    r"(?<![^\W\d_])(?:codes?|c[oó]d(?:igos?)?|codice|kod[eu]?|pin|otp|2fa|m?tan|token|clave|contraseña|senha"
    r"|pass(?:code|word|wort)|mot de passe|v[eé]rifi\w{1,8}|şifre\w{0,4}|mã"
    r"|(?:best[aä]tigungs|sicherheits|verifizierungs|anmelde|einmal|verificatie)code)(?![^\W\d_])"
    r"|код|пароль|رمز|كود|کد|קוד|कोड|ओटीपी|验证码|驗證碼|コード|認証|인증|รหัส",
    re.IGNORECASE,
)
_OTHER_KINDS_OF_CODE = re.compile(
    r"\b(?:zip|post(?:al)?|area|bar|product|discount|promo|dress)[ -]code"
    r"|\bc(?:[oó]digo|ode) (?:postal|de (?:área|barras|produc?to|descuento|desconto))",
    re.IGNORECASE,
)
_DIGITS = re.compile(
    r"(?<!\d)(?<!\d[.,:/-])(?<!\d )(?<!\+)"
    r"(?:\d{3,4}[ –-]\d{3,4}(?! \d{2})|\d{4,8}|\d\d(?:[ -]\d\d){2}(?! \d)|\d(?:[ -]\d){3,7})"
    r"(?!\d|[.,:/-]\d)"
    r"|(?<=\d )\d{5,8}(?!\d)"
)


def codes_in(texts: Sequence[str]) -> list[list[str]]:
    """The codes in each of a chat's messages. Bare digits count if a message beside them names a code."""
    texts = [clean(text) for text in texts]
    return [
        [text]
        if _DIGITS.fullmatch(text) and any(map(_names_a_code, texts[max(index - 1, 0) : index + 2]))
        else [
            found[0]
            for found in _DIGITS.finditer(text)
            if _names_a_code(text[max(found.start() - _REACH, 0) : found.end() + _REACH])
        ]
        for index, text in enumerate(texts)
    ]


def masked(texts: Sequence[str]) -> list[str]:
    """The messages without their codes, wherever among them a code is repeated."""
    codes = {code for found in codes_in(texts) for code in found}
    return [_DIGITS.sub(lambda found: MASK if found[0] in codes else found[0], clean(text)) for text in texts]


def _names_a_code(text: str) -> bool:
    return bool(_CODE_WORD.search(_OTHER_KINDS_OF_CODE.sub("", text)))
