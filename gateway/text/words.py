"""Comparing messages by their words, in English, Spanish and Portuguese. Case and accents do not count."""

import re

from agent.store.words import folded

_STEM_LENGTH = 6

SMALL_WORDS = frozenset(
    """a an the and or but if so as at by for from in into of on to with about than that this these those it
    its i me my we us our you your he him his she her they them their is are was were be been am do does did
    has have had will would can could should may might must not no s t d m ll re ve don doesn there here what
    when where who how which why very just also too any some all please
    el la los las un una unos unas y o pero si de del al en con por para que este esta esto ese esa eso lo le
    les se te nos mi mis tu tus su sus yo ella usted es son era ser estar estoy ha han he hay muy ya mas como
    cuando donde cual favor
    os um uma e ou mas do da dos das na nas em com pelo pela ao aos isso esse essa ele ela eu voce meu minha
    seu sua lhe sao foi estou tem nao muito ja mais quando onde qual pra""".split()  # noqa: SIM905
)


def words_in(text: str) -> list[str]:
    return re.findall(r"\d+(?:[.,:]\d+)*|[^\W\d_]+", folded(text))


def stem_of(word: str) -> str:
    """Rough, but enough for "pays" to meet "paying", and "tacaña" to meet "tacaño"."""
    if word[0].isdigit():
        return re.sub(r"\D", "", word)
    return re.sub(r"(?<=\w\w)(?:[aeo]s?|ing|ed|ly|(?<=\w{3})s)$", "", word)[:_STEM_LENGTH]


def stems_in(text: str) -> list[str]:
    """Those of the words that carry meaning, in order."""
    return [stem_of(word) for word in words_in(text) if word not in SMALL_WORDS]
