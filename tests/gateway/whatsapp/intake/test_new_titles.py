"""A new title may be a renamed `never` chat's, so its words wait until the chat list has been seen."""

import pytest

from gateway.whatsapp.model import ChatRule, Mode

SECRET = "Your results are in"


@pytest.fixture
async def office_with_doctor(office):
    for title in ("Doctor", "Ana"):
        office.app.receive(title, f"Old news from {title}", read=True, ago=90_000)
    await office.service.store.rules.put(ChatRule("Doctor", Mode.NEVER))
    await office.round()
    return office


@pytest.mark.parametrize("renamed", ["Doctor", "Ana"])
async def test_a_renamed_chat_that_was_left_open_is_read_only_if_it_is_not_never(office_with_doctor, renamed):
    office = office_with_doctor
    chat = office.app.rename(renamed, "Lee")
    office.phone.owner_opens(chat)
    office.app.owner_writes(chat, "Any news?")
    await office.clock.jump(200)
    office.app.receive(chat, SECRET)
    await office.round()
    assert "Lee" in "".join(office.told)
    assert (SECRET in "".join(office.told)) == (renamed == "Ana")
