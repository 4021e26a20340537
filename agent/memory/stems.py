"""Reduces a text to word stems, so that different forms of a word compare equal."""

from agent.store.words import indexed_words

STEM_CHARS = 5
"""The message index has a prefix table of this length."""

_ENGLISH = """
about after again all also am an and any are as at be been before but by can could did do does don for from
get give go going got had has have he hello her here hi him his how if in into is it its just know let like
ll me much my need no not now of ok okay on or our out owner please re remind say she should so some tell
than thank thanks that the their them then there these they this to told up us ve want was we were what when
where which who why will with would yes you your
"""
_SPANISH = """
al algo como con cual cuales cuando cuanta cuantas cuanto cuantos de del dije dime donde el ella en era eres
es esa ese eso esta estan este esto estoy favor fue gracias ha hace hay hola la las le les lo los mas mi mis
muy nos para pero por puede puedes puedo que quien quiero se ser si sin sobre son soy su sus te tengo tiene
tu tus un una unas uno unos ya yo
"""
_PORTUGUESE = """
ao aos com da das disse dos ela ele em essa esse estou eu foi isso isto meu meus minha minhas mais muito na
nao nas obrigada obrigado oi ola onde os ou pela pelo pode posso pra quais qual quando quanta quantas quanto
quantos quem quero sao sem seu sim sou sua tem tenho um uma voce
"""
_COMMON = frozenset(f"{_ENGLISH} {_SPANISH} {_PORTUGUESE}".split())


def stems_of(text: str) -> list[str]:
    """Each once, in the text's order."""
    words = (word for word in indexed_words(text).split() if word not in _COMMON)
    return list(dict.fromkeys(_stem(word) for word in words if len(word) > 1 or not word.isascii()))


def _stem(word: str) -> str:
    if not word.isalpha():
        return word
    return (word.removesuffix("s") if len(word) > 3 else word)[:STEM_CHARS]


def phrase_for(stem: str) -> str:
    """The full-text query that finds the words with this stem."""
    return f'"{stem}"*' if len(stem) == STEM_CHARS and stem.isalpha() else f'"{stem}" OR "{stem}s"'
