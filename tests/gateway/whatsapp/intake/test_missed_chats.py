"""A notified message whose chat the scan does not find is relayed, once."""

import pytest

NOT_FOUND = "could not find this in the chat list"


async def rounds(office):
    return (await office.service.health())["phones"]["main"]["rounds"]


@pytest.mark.parametrize("bridge", [True, False])
@pytest.mark.parametrize("hidden", ["chat", "badge"])
async def test_a_chat_that_the_list_does_not_give_away_is_relayed_once(office, hidden, bridge):
    office.app.receive("Ana", "are you there?", kind="photo")
    if hidden == "chat":
        office.app.chat("Ana").archived = True
    else:
        office.app.chat("Ana").unread = 0
    await (office.round("Ana", "📷 are you there?") if bridge else office.later(minutes=0.1))
    [digest] = office.told
    assert "Ana" in digest and digest.count("are you there?") == 1 and NOT_FOUND in digest
    before = await rounds(office)
    for _ in range(3):
        await office.later(minutes=1)
    assert await rounds(office) == before
    await office.round()
    await office.later(minutes=31)
    assert (office.told, office.app.sent) == ([digest], [])


async def test_what_was_relayed_from_a_locked_phone_is_not_relayed_again(office):
    office.app.receive("Ana", "are you there?")
    office.app.chat("Ana").archived = True
    office.phone.lock()
    await office.round()
    office.phone.unlock()
    await office.later(minutes=2)
    await office.later(minutes=31)
    assert "\n".join(office.told).count("are you there?") == 1


async def test_what_was_read_muted_or_only_a_reaction_is_not_called_missed(office):
    await office.hears("Ben", "hi")
    office.app.react("Ben", "👍")
    office.app.receive("Ana", kind="voice", seconds=4)
    office.app.receive("Club", "@you look", sender="Cris")
    office.app.chat("Club").muted = True
    await office.round()
    await office.later(minutes=31)
    told = "\n".join(office.told)
    assert "Ana" in told and "Club" not in told and NOT_FOUND not in told


async def test_a_hidden_chat_whose_notification_cannot_be_read_is_reported_once(office):
    office.phone.faults.always_redacts = True
    await office.order("/mode Doctor never")
    for title in "Ana", "Ben", "Doctor":
        office.app.receive(title, "are you there?")
    await office.round()
    assert NOT_FOUND not in "\n".join(office.told)
    await office.later(minutes=1)
    office.app.receive("Cris", "are you there?")
    office.app.chat("Cris").archived = True
    await office.later(minutes=0.1)
    assert "Someone" in office.told[-1] and "cannot be read" in office.told[-1]
    await office.round()
    await office.later(minutes=61)
    assert "\n".join(office.told).count(NOT_FOUND) == 1


@pytest.mark.parametrize("hindrance", ["lock", "watch"])
async def test_a_notification_that_cannot_be_read_is_relayed_when_no_chat_can_be_opened(office, hindrance):
    office.phone.faults.always_redacts = True
    if hindrance == "lock":
        office.phone.lock()
    else:
        await office.order("/mode watch")
    office.app.receive("Ana", "are you there?")
    for minutes in 0.1, 1, 61:
        await office.later(minutes=minutes)
    [digest] = office.told
    assert "cannot be read" in digest and NOT_FOUND not in digest


async def test_chats_whose_names_differ_only_by_emoji_are_relayed_apart(office):
    office.phone.lock()
    office.app.receive("Cy 🎂", "from the cake", kind="photo")
    office.app.receive("Cy 🌷", "from the tulip", kind="photo")
    await office.round()
    [digest] = office.told
    assert "Cy 🎂 (not opened)\n│ 📷 from the cake" in digest
    assert "Cy 🌷 (not opened)\n│ 📷 from the tulip" in digest
