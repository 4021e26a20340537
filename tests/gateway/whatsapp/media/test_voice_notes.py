import pytest

from gateway.simulator.phone import VirtualPhone
from gateway.simulator.silence import silent_voice_note
from tests.support.office import JumpingClock
from tests.support.speech_server import speech_server

DOUBT = "cannot be sure which audio file"


@pytest.fixture
async def speech(office):
    async with speech_server() as server:
        office.config.update(server.config)
        yield server


async def listen(office):
    await office.service.voice_notes.listen()


async def speaks(office, chat, seconds, **details):
    office.app.receive(chat, kind="voice", seconds=seconds, **details)
    await office.round()


def never_downloaded(office, chat, seconds, **details):
    """Its bubble says one length, and the only file for it has quite another."""
    office.app.receive(chat, kind="voice", seconds=seconds, audio=silent_voice_note(seconds + 20), **details)


async def test_with_no_transcriber_a_note_is_named_and_nothing_is_pulled_or_answered(office):
    await speaks(office, "Ana", 7)
    calls = office.phone.calls.count
    await listen(office)
    [digest] = office.told
    assert "Ana" in digest and "[voice note, 0:07]" in digest
    assert office.phone.calls.count == calls and not office.model.requests
    assert [text[:12] for _, text in office.app.sent] == ["I am passing"]


@pytest.mark.parametrize("phone", [VirtualPhone(JumpingClock(pace=1), packages=("com.whatsapp.w4b",))])
async def test_each_note_gets_its_own_words_on_business_and_no_model_sees_them(office, speech):
    office.config.update({"user.timezone": "UTC"})
    speech.says = {silent_voice_note(7): "Two loaves", silent_voice_note(12): "One cake"}.get
    office.app.receive("Ana", kind="voice", seconds=7)
    await speaks(office, "Ben", 12)
    changes = office.phone.display.changes
    await listen(office)
    await listen(office)
    _, transcripts = office.told
    by_name = {paragraph.split()[1]: paragraph for paragraph in transcripts.split("\n\n")}
    assert by_name["Ana"].endswith("(0:07)\nMachine transcript, may be wrong:\n│ Two loaves")
    assert by_name["Ben"].endswith("│ One cake")
    assert office.phone.display.changes == changes and "loaves" not in repr(office.app.sent)
    assert ["language" in request for request in speech.heard] == [False, False]
    await office.hears("Ana", "Did you hear that?")
    assert "loaves" not in office.model.requests[0].messages[0].text


async def test_two_like_files_are_nobodys(office, speech):
    office.app.receive(office.app.add_chat("Ben", archived=True), kind="voice", seconds=7)
    await speaks(office, "Ana", 7)
    await listen(office)
    assert DOUBT in office.told[-1] and not speech.heard


@pytest.mark.parametrize("rival", ["read", "muted", "notified", "late"])
async def test_a_lone_file_that_another_note_could_claim_is_not_taken(office, speech, rival):
    never_downloaded(office, "Ana", 7)
    if rival == "notified":
        await office.round()
    ben = office.app.add_chat("Ben", muted=rival == "muted")
    note = office.app.receive(ben, kind="voice", seconds=7)
    note.at -= 1200 if rival == "late" else 0
    if rival != "notified":
        await office.round()
    await listen(office)
    assert f"(0:07)\nNot transcribed: I {DOUBT}" in office.told[-1] and "🎤 Ana" in office.told[-1]
    assert not speech.heard


async def test_a_missing_file_is_waited_for_and_an_earlier_one_is_not_taken_for_it(office, speech):
    office.app.receive(office.app.add_chat("Ben", archived=True), kind="voice", seconds=7, ago=600)
    never_downloaded(office, "Ana", 7)
    await office.round()
    await listen(office)
    assert len(office.told) == 1
    await office.later(minutes=4)
    await listen(office)
    assert "no file on the phone matches" in office.told[-1] and not speech.heard


async def test_pinned_out_group_and_overlong_notes_stay_on_the_phone(office, speech):
    office.config.update({"whatsapp.model": "ollama:llama3.2"})
    await speaks(office, "Ana", 7)
    await listen(office)
    assert len(office.told) == 1
    await office.later(hours=2)
    office.config.update({"whatsapp.model": ""})
    office.app.receive("Club", kind="voice", seconds=9, sender="Lu")
    await speaks(office, "Ben", 601, audio=silent_voice_note(1))
    await listen(office)
    assert "over 10 minutes" in office.told[-1] and "Club" not in office.told[-1] and not speech.heard


async def test_in_quiet_hours_only_a_spoken_code_goes(office, speech):
    speech.says = {silent_voice_note(7): "The code is 482913", silent_voice_note(12): "One cake"}.get
    office.app.receive("Ana", kind="voice", seconds=7)
    await speaks(office, "Ben", 12)
    office.config.update({"whatsapp.quiet_hours": "00:00-23:59"})
    await listen(office)
    _, code = office.told
    assert code.startswith("🔑 Ana") and "\n482913\n" in code and "Machine transcript" in code
    office.config.update({"whatsapp.quiet_hours": ""})
    await office.later(minutes=1)
    assert "One cake" in office.told[-1] and "482913" not in office.told[-1]


@pytest.mark.parametrize(("hours_old", "found"), [(0, True), (24, False)])
async def test_an_accounts_own_folder_is_read_and_yesterdays_file_is_not_taken(
    office, speech, hours_old, found
):
    never_downloaded(office, "Ana", 7)
    folder = "/sdcard/Android/media/com.whatsapp/WhatsApp/accounts/1001/Media/WhatsApp Voice Notes/202701"
    office.phone.storage.write(
        f"{folder}/PTT.opus", silent_voice_note(7), office.clock.now() - hours_old * 3600
    )
    await office.round()
    await listen(office)
    assert (speech.says if found else DOUBT) in office.told[-1]


async def test_a_note_waits_for_a_phone_that_is_away(office, speech):
    await speaks(office, "Ana", 7)
    office.phone.link = "offline"
    await listen(office)
    office.phone.link = "device"
    await listen(office)
    assert speech.says in office.told[-1]
