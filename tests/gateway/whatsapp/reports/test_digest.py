"""A message counts as told only when the owner was shown all of it."""

import pytest

from agent.engines.scripted import call


async def test_messages_that_no_model_judged_are_shown_whole_however_long(office):
    texts = [f"{word} " * 800 + "end" for word in ("one", "two", "six", "ten")]
    for text in texts:
        office.app.receive("Ana", text)
    await office.round()
    assert office.model.requests == [] and all(text in office.told[0] for text in texts)


async def test_messages_that_were_left_alone_are_shown_whole_in_a_long_digest(office):
    office.model.follow(lambda request: call("leave"))
    texts = [f"{word} " * 100 + "end" for word in ("one", "two", "six", "ten")]
    for text in texts:
        office.app.receive("Ana", text)
    await office.round()
    assert all(text in office.told[0] for text in texts)


@pytest.mark.parametrize("mode", ["draft", "auto"])
async def test_messages_that_a_notification_had_no_room_for_are_shown_once_the_chat_is_read(office, mode):
    office.config.update({"whatsapp.mode": mode})
    office.phone.lock(pin="1234")
    texts = ["Please come. " * 100 + "There is a gas leak", *(f"line {x}" for x in "abcdefghi")]
    for text in texts:
        office.app.receive("Ana", text)
    await office.round()
    assert "gas leak" not in "".join(office.told)
    office.phone.unlock()
    await office.later(minutes=2)
    assert all(text in "".join(office.told) for text in texts)


async def test_a_message_that_was_relayed_cut_short_is_shown_whole_once_it_is_answered(office):
    text = "A nice cake. " * 100 + "NUT ALLERGY"
    office.phone.link = "absent"
    office.app.receive("Ana", text, notify=False)
    await office.round("Ana", text[:1024])
    assert "A nice cake" in office.told[0] and "ALLERGY" not in office.told[0]
    office.phone.link = "device"
    await office.later(minutes=2)
    assert office.app.sent and text in office.told[-1]
