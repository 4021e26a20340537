"""A mode, a note and a history belong to one chat: through a rename, and never to a namesake."""

import re

import pytest

from agent.system.errors import DeskhandError
from gateway.whatsapp.store.dictated import Dictated, DictatedMessages
from tests.support.office import HELLO, actions_of

SECRET = "your results came back, and your code is 482913"


async def everything_kept(office):
    tables = await office.database.all("SELECT name FROM sqlite_master WHERE type = 'table'")
    rows = [tuple(row) for (name,) in tables for row in await office.database.all(f"SELECT * FROM {name}")]
    return repr((rows, office.told, office.model.requests))


async def old_chat(office, title, **details):
    """One that is in the list, and has never raised a notification."""
    chat = office.app.add_chat(title, **details)
    office.app.receive(chat, f"an old remark, number {len(office.app.chats)}", read=True)
    await office.round()
    return chat


async def writes(office, chat, text, **details):
    office.app.receive(chat, text, **details)
    await office.round()


def notes_shown(office):
    return ["be formal" in repr(request) for request in office.model.requests]


@pytest.mark.parametrize("title", ["Doctor", "+34 600 11 22 33", "Doctor 🌷"])
@pytest.mark.parametrize("known_by", ["jid", "row"])
async def test_a_never_chat_stays_never_through_a_rename(office, title, known_by):
    chat = await old_chat(office, title)
    await office.order(f"/mode {title} never")
    if known_by == "jid":
        await writes(office, chat, "hello")
    office.app.rename(chat, "Laura")
    if known_by == "row":
        await office.round()
    await office.hears("Laura", SECRET)
    await office.hears("Ben", "hi")
    assert office.app.sent == [("Ben", HELLO)] and chat not in office.app.opened
    assert SECRET not in await everything_kept(office)
    assert (await office.order("/mode")).count("never (") == 1 and "Laura: never" in await office.order(
        "/mode"
    )


async def test_a_number_that_is_saved_as_a_contact_is_known_by_its_jid(office):
    await office.order("/mode +34600112233 never")
    await writes(office, office.app.add_chat("Mum", jid="34600112233@s.whatsapp.net"), SECRET)
    assert office.app.opened == [] and SECRET not in await everything_kept(office)


@pytest.mark.parametrize(("answer", "sent"), [("never", []), ("default", [("Laura", HELLO)])])
async def test_a_title_that_may_be_a_vanished_never_chat_waits_for_the_owner(office, answer, sent):
    chat = await old_chat(office, "Doctor")
    await office.order("/mode Doctor never")
    office.app.rename(chat, "Laura")
    await writes(office, chat, SECRET)
    await office.round()
    [notice] = office.told
    assert notice.startswith("🙈 Laura") and SECRET not in await everything_kept(office)
    await office.order(re.search(rf"/mode #\d+ {answer}", notice)[0])
    assert office.app.sent == sent


async def test_a_new_customer_is_answered_while_the_never_chat_is_further_down(office):
    await old_chat(office, "Doctor")
    await office.order("/mode Doctor never")
    for number in range(14):
        office.app.receive(f"Friend {number}", f"bye {number}", read=True)
    await office.round()
    await writes(office, "Ben", "hi", notify=False)
    assert office.app.sent == [("Ben", HELLO)] and len(office.told) == 1


async def test_an_archived_never_chat_holds_up_no_customer(office):
    chat = await old_chat(office, "Doctor")
    await office.order("/mode Doctor never")
    await writes(office, chat, "hello")
    chat.archived = True
    await office.hears("Ben", "hi")
    assert office.app.sent == [("Ben", HELLO)]


@pytest.mark.parametrize("notify", [True, False])
async def test_history_and_note_follow_a_rename(office, notify):
    await office.hears("Ana", "hi")
    await office.order("/note Ana: be formal")
    office.app.rename(office.app.chat("Ana"), "Ana Ruiz")
    await writes(office, "Ana Ruiz", "are you open?", notify=notify)
    assert notes_shown(office) == [False, True]
    assert [row["title"] for row in await office.database.all("SELECT title FROM chats")] == ["Ana Ruiz"]


NAMESAKES = [("Sofía 🌷", "Sofía 🎂"), ("Ana", "ANA"), ("Ana", "~ Ana"), ("Ana", "Ana")]


@pytest.mark.parametrize(("title", "namesake"), NAMESAKES)
@pytest.mark.slow
async def test_a_namesake_gets_neither_the_note_nor_the_mode(office, title, namesake):
    chat = office.app.add_chat(title)
    await writes(office, chat, "hi")
    await office.order(f"/note {title}: be formal")
    await office.order(f"/mode {title} draft")
    await writes(office, office.app.add_chat(namesake), "hello")
    await writes(office, chat, "are you open?")
    assert notes_shown(office) == [False, False, True]
    assert office.app.sent == [(title, HELLO), (namesake, HELLO)] and len(office.cards) == 1


@pytest.mark.parametrize(("title", "namesake"), NAMESAKES)
async def test_a_never_chats_namesake_is_answered(office, title, namesake):
    chat = await old_chat(office, title)
    await office.order(f"/mode {title} never")
    await writes(office, chat, SECRET)
    await writes(office, office.app.add_chat(namesake), "hello")
    assert office.app.sent == [(namesake, HELLO)] and chat not in office.app.opened
    assert SECRET not in await everything_kept(office)


async def test_chats_that_cannot_be_told_apart_share_the_stricter_mode_and_no_note(office):
    chats = [await old_chat(office, "Ana") for _ in range(2)]
    await office.order("/note Ana: be formal")
    await office.order("/mode Ana draft")
    for number, chat in enumerate(chats):
        await writes(office, chat, f"question {number}")
    assert notes_shown(office) == [False, False] and len(office.cards) == 2


async def test_several_matches_are_listed_and_chosen_by_id(office):
    await office.hears("Ana Ruiz", "hi")
    await old_chat(office, "Ana Gil")
    with pytest.raises(DeskhandError, match=r"“Ana Gil” \(#2\)"):
        await office.order("/mode Ana never")
    assert "Ana Gil: never" in await office.order("/mode #2 never")
    assert await office.order("/note #1: be formal") == "Ana Ruiz: be formal"
    with pytest.raises(DeskhandError, match="no chat #9"):
        await office.order("/mode #9 never")


async def test_writing_to_a_never_chat_keeps_none_of_its_words(office):
    chat = await old_chat(office, "Doctor")
    await office.order("/mode Doctor never")
    for number in range(2):
        await writes(office, chat, f"{SECRET} {number}")
        await office.service.store.outbox.queue_for_recipient(
            "main", "Doctor", f"Late {number}", key=str(number)
        )
        await office.round()
    assert office.app.sent == [("Doctor", "Late 0"), ("Doctor", "Late 1")]
    assert SECRET not in await everything_kept(office) + await office.order("/chat Doctor")
    assert len(await office.database.all("SELECT 1 FROM chats")) == 1


@pytest.mark.parametrize(
    "title", ["Bob @ Family", "Family: Bob", "Bob (Family)", "Family (3 messages)", "Bob in Family", "family"]
)
@pytest.mark.slow
async def test_a_bridges_own_title_for_a_never_chat_is_not_relayed(office, title):
    await old_chat(office, "Family", group=True)
    await old_chat(office, "Family Dental")
    await office.order("/mode Family never")
    office.phone.link = "absent"
    await office.round(title, SECRET)
    await office.round("Family Dental", "see you at ten")
    assert SECRET not in await everything_kept(office) and "see you at ten" in str(office.told)


async def test_a_pause_relays_a_namesake_but_not_a_renamed_never_chat(office):
    chat = await old_chat(office, "Ana")
    await office.order("/mode Ana never")
    await writes(office, chat, "hello")
    await office.order("/pause")
    office.app.rename(chat, "Laura")
    await office.hears("Laura", SECRET)
    await writes(office, "LAURA", "are you open?")
    assert SECRET not in await everything_kept(office) and "are you open?" in str(office.told)


async def pad_the_list(office, count):
    """Push the chats that exist off the first page."""
    for number in range(count):
        office.app.receive(f"Friend {number}", f"bye {number}", read=True)
    await office.round()


async def test_a_note_goes_to_neither_chat_when_another_takes_its_title(office):
    chat = await old_chat(office, "Ana")
    await office.order("/note Ana: be formal")
    await pad_the_list(office, 14)
    office.app.rename(chat, "Ana Ruiz")
    await writes(office, office.app.add_chat("Ana"), "hello, I am new")
    # A chat may be decided twice: from its notification, and again when the screen shows whose it is.
    assert set(notes_shown(office)) == {False}
    await office.press(office.cards[0], "same")
    await writes(office, chat, "are you open?")
    hers = len(notes_shown(office))
    assert notes_shown(office)[-1]
    await writes(office, "Ana", "and tomorrow?")
    assert set(notes_shown(office)[hers:]) == {False}
    assert [title for title, _ in office.app.sent] == ["Ana", "Ana Ruiz", "Ana"]


@pytest.mark.parametrize(("answer", "is_kept"), [("same", True), ("other", False)])
async def test_a_title_that_may_be_an_unopened_draft_chat_gets_drafts_until_the_owner_says(
    office, answer, is_kept
):
    chat = await old_chat(office, "Boss")
    await office.order("/mode Boss draft")
    await office.order("/note Boss: be formal")
    office.app.rename(chat, "Mr Gil")
    await writes(office, chat, "hi")
    assert office.app.sent == []
    [question] = [each for each in office.cards if "same" in actions_of(each)]
    await office.press(question, answer)
    await writes(office, chat, "are you open?")
    assert notes_shown(office) == [False, is_kept] and bool(office.app.sent) != is_kept


async def test_a_title_that_may_be_an_auto_chat_is_not_opened_in_watch_mode(office):
    chat = await old_chat(office, "Ana")
    await office.order("/mode Ana auto")
    await office.order("/mode watch")
    office.app.chats.remove(chat)
    await writes(office, "Ben", "hi")
    assert office.app.opened == []


@pytest.mark.parametrize("successor", ["writes", "was read", "is renamed", "swaps names", "comes later"])
async def test_a_never_chat_stays_never_when_another_takes_its_title(office, successor):
    other = await old_chat(office, "Laura" if successor == "swaps names" else "Clinic")
    chat = await old_chat(office, "Doctor")
    await office.order("/mode Doctor never")
    office.app.rename(chat, "Laura")
    if successor in ("is renamed", "swaps names"):
        office.app.rename(other, "Doctor")
    else:
        if successor != "writes":
            office.app.receive(chat, SECRET)
        if successor == "comes later":
            await office.round()
        office.app.receive(office.app.add_chat("Doctor"), "welcome", read=successor == "was read")
    await office.round()
    await writes(office, chat, SECRET)
    assert chat not in office.app.opened and SECRET not in await everything_kept(office)


@pytest.mark.parametrize("phone", ["locked", "absent"])
async def test_a_new_title_is_relayed_without_its_words_while_it_may_be_a_never_chat(office, phone):
    await old_chat(office, "Ben")
    chat = await old_chat(office, "Doctor")
    await office.order("/mode Doctor never")
    if phone == "locked":
        office.phone.lock(pin="1234")
    else:
        await writes(office, chat, "hello")
        office.phone.link = "absent"
    office.app.rename(chat, "Laura")
    await office.hears("Laura", SECRET)
    await office.hears("Ben", "are you open?")
    await office.later(minutes=2)
    assert "482913" not in await everything_kept(office) and "are you open?" in str(office.told)
    assert str(office.told).count("Laura") == 1


async def test_a_title_that_a_jid_has_cleared_is_relayed_from_a_bridge(office):
    chat = await old_chat(office, "Doctor")
    await office.order("/mode Doctor never")
    await writes(office, chat, "hello")
    office.phone.lock(pin="1234")
    await office.hears("Ben", "are you open?")
    office.phone.link = "absent"
    await office.hears("Ben", "and tomorrow?")
    assert "are you open?" in str(office.told) and "and tomorrow?" in str(office.told)


@pytest.mark.parametrize("others", [0, 14])
@pytest.mark.parametrize("fate", ["archived", "deleted earlier", "writes too"])
@pytest.mark.slow
async def test_new_customers_do_not_wait_for_a_never_chat_without_a_jid(office, fate, others):
    chat = await old_chat(office, "Ex")
    await office.order("/mode Ex never")
    await pad_the_list(office, others)
    if fate == "archived":
        chat.archived = True
    elif fate == "writes too":
        office.app.receive(chat, SECRET)
    else:
        office.app.chats.remove(chat)
        await office.later(hours=25)
    office.app.receive("Ben", "hi")
    await writes(office, "Cris", "hello", notify=False)
    assert sorted(office.app.sent) == [("Ben", HELLO), ("Cris", HELLO)] and chat not in office.app.opened


@pytest.mark.parametrize(("answer", "sent"), [("same", []), ("other", [("Ben", HELLO)])])
async def test_a_held_chat_is_pending_gets_one_reminder_and_is_settled_with_a_tap(office, answer, sent):
    chat = await old_chat(office, "Ex")
    await office.order("/mode Ex never")
    office.app.chats.remove(chat)
    await writes(office, "Ben", "hi")
    assert len(office.cards) == 1 and "🙈 Ben" in await office.order("/pending")
    for _ in range(2):
        await office.later(hours=3)
    first, reminder = office.cards
    await office.press(reminder, answer)
    assert await office.press(first, "other") == "That has been settled already."
    assert office.app.sent == sent and "Ben" not in await office.order("/pending")
    assert ("Ben: never" in await office.order("/mode")) == (answer == "same")


async def test_a_scheduled_message_stays_when_its_chat_turns_out_to_be_a_renamed_one(office):
    chat = await old_chat(office, "Ex")
    await office.order("/mode Ex never")
    office.app.chats.remove(chat)
    await writes(office, "Ben", "hi")
    [held] = await office.service.store.chats.chats_titled("main", "Ben")
    later = Dictated("main", held.id, "Ben", "Call me", due_at=office.clock.now() + 3600)
    await DictatedMessages(office.database).put(later)
    await office.press(office.cards[0], "same")
    query = "SELECT title, text FROM dictated JOIN chats ON chats.id = chat_id"
    assert [tuple(row) for row in await office.database.all(query)] == [("Ben", "Call me")]
