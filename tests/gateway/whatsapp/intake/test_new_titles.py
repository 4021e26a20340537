"""A new title may be a renamed `never` chat's, so its words wait until the chat list has been seen."""

import re

import pytest

from gateway.phone.notifications import tag_of
from gateway.simulator.faults import LinkDropped
from gateway.whatsapp.intake.entries import NotifiedChat, NotifiedEntry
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


async def test_a_held_chat_that_was_left_open_is_read_when_the_owner_frees_it(office_with_doctor):
    office = office_with_doctor
    office.app.receive(office.app.rename("Doctor", "Lee"), SECRET)
    chat = office.app.rename("Ana", "Anna")
    office.phone.owner_opens(chat)
    await office.clock.jump(200)
    for text in ("First thing", "Second thing"):
        office.app.receive(chat, text)
        await office.clock.jump(100)
    await office.round()
    await office.round()
    assert "thing" not in "".join(office.told)
    await office.order(re.search(r"🙈 Anna\n.*\n.*\n.*: (/mode .+)", "\n".join(office.told))[1])
    await office.round()
    assert all(text in "".join(office.told) for text in ("First thing", "Second thing"))


async def test_a_round_that_breaks_off_in_its_search_relays_no_words(office_with_doctor):
    office = office_with_doctor

    async def unplug(call):
        if call.name == "setText":
            office.phone.link = "offline"
            raise LinkDropped

    office.phone.calls.before.append(unplug)
    office.app.rename("Doctor", "Lee")
    await office.hears("Lee", SECRET)
    assert office.phone.link == "offline"
    assert "Lee" in "".join(office.told) and SECRET not in "".join(office.told)


async def test_a_second_new_title_opens_when_the_owner_says_that_it_is_another_chat(office_with_doctor):
    office = office_with_doctor
    office.app.receive(office.app.rename("Doctor", "Lee"), SECRET)
    office.app.rename("Ana", "Anna")
    await office.hears("Anna", "Are you open?")
    ids = dict(re.findall(r"🙈 (\w+)\n.*\n.*/mode (#\d+) never", "\n".join(office.told)))
    await office.order(f"/mode {ids['Lee']} never")
    await office.order(f"/mode {ids['Anna']} default")
    await office.round()
    assert [title for title, _ in office.app.sent] == ["Anna"] and SECRET not in "".join(office.told)


async def test_a_never_chat_that_only_the_link_has_heard_stays_closed_after_a_rename(office):
    await office.service.store.rules.put(ChatRule("Doctor", Mode.NEVER))
    office.app.receive("Doctor", SECRET, notify=False)
    tag = tag_of(office.app.rename("Doctor", "Lee").jid)
    record = NotifiedChat(
        key=tag, title="Doctor", is_direct=True, entries=(NotifiedEntry(SECRET),), source="link"
    )
    await office.service._work["main"].listener.hear_chat(record)
    await office.round()
    assert office.app.opened == [] and SECRET not in "".join(office.told)
