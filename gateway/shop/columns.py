"""Choosing a table's name and price columns. If the headers are unclear, the owner is asked."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agent.language import Language
from agent.system.text import brief
from gateway.shop.amounts import amount_in
from gateway.shop.headers import PRICES, Role, role_of, words_of
from gateway.shop.records import Choice, Columns, PreviewQuestion
from gateway.shop.tables import Table
from gateway.shop.wording import Refusal, say

_MAX_CHOICES = 20
# In a table wider than this, which is a shop system's export, a weight is for shipping.
_HAND_MADE_COLUMNS = 15
_SCALED = re.compile(r"\b(cents?|centavos|centimos|thousands|miles|milhares|000s?)\b")


class AnswerNeeded(Exception):
    def __init__(self, question: PreviewQuestion) -> None:
        self.question = question


@dataclass(frozen=True)
class OwnerAnswers:
    """What the owner has answered so far."""

    answers: Mapping[str, str]
    language: Language

    def ask(self, key: str, text: str, choices: Sequence[Choice], safe_choice: int | None = None) -> str:
        if self.answers.get(key) in [choice.value for choice in choices]:
            return self.answers[key]
        raise AnswerNeeded(PreviewQuestion(key, text, tuple(choices), safe_choice))

    def say(self, key: str, **values: object) -> str:
        return say(key, self.language, **values)


@dataclass(frozen=True)
class ChosenColumns:
    names: list[int]
    prices: list[int]
    sale: int | None
    variants: list[int]
    section: int | None
    description: int | None

    @property
    def details(self) -> list[int]:
        return [at for at in (*self.variants, self.section, self.description) if at is not None]

    def described(self, table: Table) -> Columns:
        prices = self.prices if self.sale is None else [self.sale, *self.prices]
        used = {*self.names, *prices, *self.details}
        private = [at for at, values in enumerate(table.values) if values and at not in used]
        return Columns(
            *(tuple(map(table.label, each)) for each in (self.names, prices, self.details, private))
        )


def choose(table: Table, owner: OwnerAnswers) -> ChosenColumns | None:
    """None if the table holds no prices to publish."""
    prices, sale = _prices(table, owner)
    if not prices or not (names := _names(table, prices, owner)):
        return None

    def free(*roles: Role) -> list[int]:
        return [at for at in table.having(*roles) if at not in names and at not in prices]

    # A bare number under "Quantity" may be the stock. Under "Weight (g)" it is the amount sold.
    measures = [
        at
        for at in free(Role.MEASURE)
        if len(table.headers) <= _HAND_MADE_COLUMNS
        and (table.share_of_amounts(at) < 0.5 or re.match("peso|weight|vol|dur", words_of(table.headers[at])))
    ]
    brands = [at for at in free(Role.BRAND) if len(set(table.values[at])) > 1]
    section, description = (next(iter(free(role)), None) for role in (Role.SECTION, Role.DESCRIPTION))
    return ChosenColumns(
        names, prices, sale, sorted(free(Role.VARIANT) + measures + brands), section, description
    )


def choice_of(table: Table, column: int) -> Choice:
    examples = ", ".join(brief(each, 20) for each in list(dict.fromkeys(table.values[column]))[:2])
    return Choice(str(column), f"{brief(table.label(column), 30)}: {examples}")


def _prices(table: Table, owner: OwnerAnswers) -> tuple[list[int], int | None]:
    with_amounts = [at for at, values in enumerate(table.values) if any(map(amount_in, values[:500]))]
    named = [at for at in table.having(*PRICES) if at in with_amounts or table.roles[at] is Role.PRICE]
    plain, sales = table.having(Role.PRICE), table.having(Role.SALE_PRICE)
    is_private = Role.PRIVATE in (role_of(table.sheet), role_of(table.title))
    if not is_private and len(plain) <= 1 and len(sales) <= 1 and named and set(named) == {*plain, *sales}:
        return plain or sales, sales[0] if plain and sales else None
    others = [at for at in with_amounts if table.share_of_amounts(at) >= 0.3 and at not in named]
    marked = [at for at in others if any((a := amount_in(v)) and a.mark for v in table.values[at][:20])]
    possible = named + marked + [at for at in others if at not in marked and table.roles[at] is not Role.CODE]
    scaled = [at for at in possible if _SCALED.search(words_of(table.headers[at]))]
    if scaled and set(named) <= set(scaled):
        raise Refusal("scaled", column=table.label(scaled[0]))
    if not (possible := [at for at in possible if at not in scaled]):
        return [], None
    choices = [choice_of(table, at) for at in possible[:_MAX_CHOICES]]
    # Sizes often have a column each.
    sizes = [at for at in named + marked or possible if table.roles[at] in (*PRICES, Role.UNKNOWN)]
    if len(sizes) > 1 and all(table.headers[at] and at in possible for at in sizes):
        labels = brief(", ".join(map(table.label, sizes)), 200)
        choices.append(Choice(",".join(map(str, sizes)), owner.say("each_column", columns=labels)))
    choices.append(Choice("", owner.say("leave_table")))
    key = f"price:{table.sheet if is_private else ''}:{table.layout}"
    return _numbers(owner.ask(key, _about(table, owner.say("which_price")), choices)), None


def _names(table: Table, prices: list[int], owner: OwnerAnswers) -> list[int]:
    unfit = (Role.PRIVATE, Role.FORMER_PRICE, *PRICES)
    possible = [at for at, role in enumerate(table.roles) if table.values[at] and role not in unfit]
    possible = [at for at in possible if at not in prices]
    texts = [at for at in possible if table.share_of_amounts(at) < 0.5]
    for role in (Role.NAME, Role.DESCRIPTION):
        found = [at for at in texts if table.roles[at] is role]
        # A description is the name only if no column with an unknown header could be.
        has_rival = role is Role.DESCRIPTION and any(table.roles[at] is Role.UNKNOWN for at in texts)
        if len(found) == 1 and not has_rival:
            return found
        if found:
            break
    if len(texts) == 1 and table.roles[texts[0]] is Role.UNKNOWN and texts[0] == possible[0]:
        return texts
    if not possible:
        return []
    choices = [choice_of(table, at) for at in possible[:_MAX_CHOICES]]
    if len(before := [at for at in possible if at < min(prices) and table.roles[at] is not Role.CODE]) > 1:
        labels = brief(", ".join(map(table.label, before)), 200)
        is_needed = len(set(table.values[before[0]])) * 2 < len(table.values[before[0]])
        together = Choice(",".join(map(str, before)), owner.say("together", columns=labels))
        choices = [together, *choices] if is_needed else [*choices, together]
    return _numbers(owner.ask(f"name:{table.layout}", _about(table, owner.say("which_name")), choices))


def _about(table: Table, question: str) -> str:
    return f"{table.sheet}: {question}" if table.sheet else question


def _numbers(answer: str) -> list[int]:
    return [int(each) for each in answer.split(",") if each]
