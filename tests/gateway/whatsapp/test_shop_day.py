"""A shop's day, from 09:00 to 21:00: every message is accounted for, and the owner is not flooded."""

import random
import re

import pytest

from agent.engines.scripted import call
from gateway.whatsapp.store.phones import DIGESTS_IN_A_BURST
from tests.support.office import HELLO, actions_of, asks_owner, new_messages, text_of

HOURS = 12
WEIGHTS = {"are you open": 12, "how much": 2, "I have paid": 1, "big sale": 3}


def shopkeeper(request):
    text = new_messages(request)
    if "how much" in text:
        return asks_owner(request)
    if "I have paid" in text:
        return call("tell_owner", summary="A payment", urgent=True)
    return call("reply", text=HELLO) if "are you open" in text else call("leave")


@pytest.mark.parametrize(
    ("chats", "messages"),
    [(4, 12), pytest.param(80, 400, marks=[pytest.mark.soak, pytest.mark.timeout(900)])],
)
@pytest.mark.slow
async def test_a_shop_day(office, chats, messages):
    chance = random.Random(4)
    office.model.follow(shopkeeper)
    names = [f"Customer {number}" for number in range(chats)] * (messages // chats)
    chance.shuffle(names)
    written = {}
    for number, name in enumerate(names):
        written[text := f"{chance.choices([*WEIGHTS], [*WEIGHTS.values()])[0]} m{number}."] = name
        await office.hears(name, text)
        await office.later(minutes=HOURS * 60 / messages)
        if number % 10 == 0:
            for card in office.cards:
                await office.press(card, "send" if "send" in actions_of(card) else "skip")
    await office.later(hours=1)

    everything = "\n".join(office.told)
    for command in set(re.findall(r"/chat #\d+", everything)):
        everything += await office.order(command)
    assert [text for text in written if text not in everything] == []
    assert sorted(set(re.findall(r"m\d+\.", "".join(map(new_messages, office.model.requests))))) == sorted(
        text.split()[-1] for text in written
    )
    assert all(chat.unread == 0 for chat in office.app.listed())
    replies = [text for _, text in office.app.sent if text == HELLO]
    assert "\n".join(office.told).count(f"✅ Sent: {HELLO}") == len(replies) >= messages / 2
    digests = [text_of(notice) for notice in office.notices.shown if notice.topic.kind != "whatsapp-card"]
    routine = [text for text in digests if "🚨" not in text]
    cards = len(office.told) - len(digests)
    print(f"{len(routine)} routine digests, {len(digests) - len(routine)} urgent, {cards} cards")
    assert DIGESTS_IN_A_BURST <= len(routine) <= 30
    assert max(map(len, digests)) < 4096
