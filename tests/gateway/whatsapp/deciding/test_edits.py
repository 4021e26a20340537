"""An answer goes only to the words last said."""

import pytest

from agent.engines.scripted import call
from tests.support.office import actions_of, new_messages, text_of

SATURDAY, SUNDAY = "Can I come on Saturday?", "Can I come on Sunday?"
LONG = "Let me explain it all. " * 12
LONGER = LONG * 4
FILLERS = [f"and line {number}\nhas\nmany\nrows" for number in range(9)]


@pytest.fixture
def asked(office):
    """What the model was shown each time. It proposes a numbered answer."""
    shown = []

    def propose(request):
        shown.append(request.messages[0].text)
        return call("ask_owner", reason="A visit", proposed_answer=f"Answer {len(shown)}")

    office.model.follow(propose)
    return shown


async def stored(office):
    rows = await office.database.all("SELECT chat_id, text FROM chat_messages ORDER BY coalesce(place, id)")
    assert len({row["chat_id"] for row in rows}) == 1
    return [row["text"] for row in rows]


def sendable(office):
    return [card for card in office.cards if "send" in actions_of(card)]


@pytest.mark.parametrize(
    ("old", "new", "after"),
    [
        (SATURDAY, SUNDAY, []),
        (SATURDAY, SUNDAY, ["with my dog"]),
        (SATURDAY, SUNDAY, FILLERS),
        (LONG + SATURDAY, LONG + SUNDAY, []),
        (LONGER + SATURDAY, LONGER + SUNDAY, []),
        ("Do you have 🍎?", "Do you have 🍐?", []),
    ],
    ids=["last", "earlier", "out of sight", "long", "behind read more", "emoji"],
)
async def test_an_edit_stops_the_approved_answer_and_brings_a_new_card(office, asked, old, new, after):
    for text in (old, *after):
        office.app.receive("Ana", text, notify=False)
    await office.round()
    office.app.edit("Ana", old, new)
    await office.press(office.cards[0], "send")
    assert office.app.sent == []
    assert len(asked) == 2 and old not in asked[1]
    assert asked[1].endswith(f'New:\ncontact (edited): "{new}"')
    [card] = sendable(office)
    assert f"[edited] {new[:40]}" in text_of(card)
    await office.press(card, "send")
    assert office.app.sent == [("Ana", "Answer 2")]
    assert await stored(office) == [new, *after, "Answer 2"]


@pytest.mark.parametrize("pressed", [True, False])
@pytest.mark.parametrize("notify", [True, False])
async def test_a_deletion_withdraws_the_proposal(office, asked, pressed, notify):
    await office.hears("Ana", SATURDAY, notify=notify)
    office.app.edit("Ana", SATURDAY, "")
    await (office.press(office.cards[0], "send") if pressed else office.round())
    assert (office.app.sent, sendable(office), len(asked)) == ([], [], 1)
    [card] = office.cards
    assert "│ [deleted message]\n" in text_of(card) and "no longer be sent" in text_of(card)
    assert await stored(office) == ["This message was deleted"]


@pytest.mark.parametrize("moment", ["thinking", "typing"])
@pytest.mark.parametrize("new", ["Do you have 🍐?", ""])
async def test_an_automatic_reply_is_not_sent_to_words_that_changed(office, moment, new):
    old = "Do you have 🍎?"

    def change(*_):
        if office.app.chat("Ana").messages[0].text == old:
            office.app.edit("Ana", old, new)

    def answer(request):
        fruit = "apples" if "🍎" in new_messages(request) else "pears"
        if moment == "thinking":
            change()
        return call("reply", text=f"This is the assistant: we have {fruit}")

    office.phone.calls.after.append(lambda _: change() if office.app.chat("Ana").draft else None)
    office.model.follow(answer)
    await office.hears("Ana", old)
    assert office.app.chat("Ana").sent == (["This is the assistant: we have pears"] if new else [])
    assert ("[edited] Do you have 🍐?" if new else "[deleted message]") in "".join(office.told)


async def test_a_changed_row_with_no_badge_is_read(office):
    office.model.follow(lambda request: call("tell_owner", summary="A visit"))
    await office.hears("Ana", SATURDAY)
    office.app.edit("Ana", SATURDAY, SUNDAY)
    await office.round()
    assert f"[edited] {SUNDAY}" in office.told[-1]
    opened = len(office.app.opened)
    await office.round()
    assert (len(office.app.opened), await stored(office)) == (opened, [SUNDAY])


async def test_an_edit_to_an_answered_message_is_news(office):
    await office.hears("Ana", SATURDAY)
    office.app.edit("Ana", SATURDAY, SUNDAY)
    await office.hears("Ana", "sorry, see above")
    assert f"[edited] {SUNDAY}" in office.told[-1]
    assert len(await stored(office)) == 4


@pytest.mark.parametrize("new", ["Come at six", ""])
async def test_the_owners_own_change_is_no_news(office, asked, new):
    await office.hears("Ana", SATURDAY, notify=False)
    office.app.owner_writes("Ana", "Come at five")
    await office.round()
    office.app.edit("Ana", "Come at five", new)
    await office.hears("Ana", "see you then", notify=False)
    assert await stored(office) == [SATURDAY, new or "You deleted this message", "see you then"]
    assert "Come at" not in "".join(office.told)


async def test_each_kind_is_named_and_no_label_passes_for_the_contacts_words(office, asked):
    office.app.receive("Ana", "Which day?", kind="poll", details=[f"Day {letter}" for letter in "ABC"])
    office.app.receive("Ana", "Town hall", kind="location", details=["High Street"])
    office.app.receive("Ana", "Ben Baker", kind="contact")
    office.app.receive("Ana", "Picnic", kind="event", details=["In the park"])
    office.app.receive("Ana", "Cakes are free today", forwarded=True)
    await office.hears("Ana", "is that true?", quote="Cakes are free today")
    assert asked[0].splitlines()[-6:] == [
        'contact (poll): "Which day?"',
        'contact (location): "Town hall"',
        'contact (contact): "Ben Baker"',
        'contact (unknown): "Picnic\\nIn the park"',
        'contact (forwarded): "Cakes are free today"',
        'contact (quoting "Cakes are free today"): "is that true?"',
    ]
    assert text_of(office.cards[0]).splitlines()[1:7] == [
        "│ [poll] Which day? (Day A / Day B / Day C)",
        "│ [location] Town hall (High Street)",
        "│ [contact card] Ben Baker",
        "│ [message of another kind] Picnic In the park",
        "│ [forwarded] Cakes are free today",
        "│ is that true?",
    ]
    await office.press(office.cards[0], "send")
    assert office.app.sent == [("Ana", "Answer 1")]
