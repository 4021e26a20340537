"""Reduces a text to word stems, so that different forms of a word compare equal."""

import re
from functools import lru_cache

from agent.store.words import indexed_words

STEM_CHARS = 5
"""The message index has a prefix table of this length."""

_ENGLISH = """
about after again all also am an and any are as at be been before but by can could did do does don for from
get give go going got had has have he hello her here hi him his how if in into is it its just know let like
ll me much my need no not now of ok okay on or our out owner please re remind say she should so some tell
than thank thanks that the their them then there these they this to told up us ve want was we were what when
where which who why will with would yes you your
according being doing during kind many mention mentioned said sort those type while whom whose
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

_IRREGULAR_FORMS = """
begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
draw:drew,drawn drink:drank drive:drove eat:ate,eaten feed:fed feel:felt
find:found fly:flew,flown grow:grew,grown hear:heard hold:held keep:kept lend:lent lose:lost
make:made meet:met pay:paid ride:rode run:ran see:saw,seen sell:sold send:sent sing:sang sleep:slept
speak:spoke,spoken spend:spent steal:stole,stolen swim:swam take:took,taken teach:taught think:thought
wear:wore,worn win:won write:wrote,written
"""
_IRREGULAR = {
    base: forms.split(",") for base, forms in (entry.split(":") for entry in _IRREGULAR_FORMS.split())
}
_BASE_OF = {form: base for base, forms in _IRREGULAR.items() for form in forms}
_ENDINGS_IN_PLACE_OF = {"e": ("ing", "ings"), "y": ("ie", "ies", "ied")}
_NOT_VERBS = {"pared", "evening"}
_LIKE_Y = re.compile(r"(.{2,4})ie[sd]?")
"""Movie is treated like city, because their plurals look alike."""
_VERB_ENDING = re.compile(r"(.*[aeiouy].*?)(?:ing|(?<!e)ed)")
_LOST_AN_E = re.compile(r"[^aeiou]*[aeiou][^aeiouwxy]|.*(?:[cuv]|[aeiou][sz]|[dr]g)")
_DOUBLED = re.compile(r"(?<=..([bdgmnprt]))\1$")


def stems_of(text: str) -> list[str]:
    """Each once, in the text's order."""
    words = (word for word in indexed_words(text).split() if word not in _COMMON)
    return list(dict.fromkeys(_stem(word) for word in words if len(word) > 1 or not word.isascii()))


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    """The first letters serve for long words in any language. Short English words need their base form."""
    return _base(word)[:STEM_CHARS] if word.isalpha() else word


def _base(word: str) -> str:
    """Much like the first step of Porter's stemmer: cities is city, baked is bake, and running is run."""
    if like_y := _LIKE_Y.fullmatch(word):
        return like_y[1] + "y"
    if len(word) > 4 and word.endswith(("xes", "shes", "sses")):
        return word[:-2]
    if len(word) > 3 and not word.endswith("ss"):
        word = word.removesuffix("s")
    if word not in _NOT_VERBS and (verb := _VERB_ENDING.fullmatch(word)):
        return verb[1] + "e" if _LOST_AN_E.fullmatch(verb[1]) else _DOUBLED.sub("", verb[1])
    return _BASE_OF.get(word, word)


def phrase_for(stem: str) -> str:
    """The full-text query that finds the words with this stem."""
    if not stem.isalpha():
        return f'"{stem}" OR "{stem}s"'
    spellings = [stem[:-1] + ending for ending in _ENDINGS_IN_PLACE_OF.get(stem[-1], ())]
    spellings += _IRREGULAR.get(stem, ())
    if len(stem) < STEM_CHARS:
        spellings += (stem + ending for ending in ("s", "es", "ed", "d", "ing", "ings"))
        spellings += (stem + stem[-1] + ending for ending in ("ed", "ing"))
    forms = (f'"{form}"' for form in spellings if _stem(form) == stem and form not in _COMMON)
    return " OR ".join([f'"{stem}"' + "*" * (len(stem) == STEM_CHARS), *forms])
