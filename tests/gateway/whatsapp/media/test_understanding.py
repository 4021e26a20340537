"""Voice notes and photos as the model's input, and the acknowledgements that go in place of an answer."""

import pytest

from agent.engine import EngineError, Failure
from agent.engines.attachments import load
from agent.engines.scripted import call
from gateway.whatsapp.deciding.attachments import TRANSCRIPT_WAIT_SECONDS
from tests.support.office import HELLO, says_hello
from tests.support.speech_server import speech_server

FACTS = "We open on Saturday at 9:00.\n"
OPENS = "We open on Saturday at 9:00."
PASSED_ON = "I am passing this chat on to a person"


@pytest.fixture
async def speech(office):
    config = office.config
    office.home.public_facts.write_text(FACTS)
    async with speech_server() as server:
        config.update({**server.config, "whatsapp.understand_media": True})
        async with office.service.voice_notes.running():
            yield server


async def speaks(office, speech, words, answer):
    speech.says = lambda audio: words
    office.model.follow(lambda request: answer)
    office.app.receive("Ana", kind="voice", seconds=7)
    await office.round()


async def shows(office, answer):
    office.config.update({"whatsapp.understand_media": True})
    office.model.follow(answer if callable(answer) else lambda request: answer)
    office.app.receive("Ana", kind="photo")
    await office.round()


def said(office):
    return [text.partition("\n\n🤖")[0] for _, text in office.app.sent]


async def waiting(office):
    return [each.title for each in await office.service.modes.waiting.all()]


async def test_with_the_setting_off_the_contact_is_told_once_in_their_language(office):
    office.model.follow(lambda request: call("reply", text="¡Hola! Soy el asistente."))
    await office.hears("Ana", "Hola, buenas tardes, ¿qué tal?")
    for kind in ("voice", "photo"):
        office.app.receive("Ana", kind=kind, seconds=7)
        await office.round()
    assert said(office)[1:] == ["Paso esta conversación a una persona, que le responderá por aquí."]
    assert len(office.model.requests) == 1 and await waiting(office) == ["Ana"]


@pytest.mark.parametrize("setting", [{"whatsapp.mode": "draft"}, {"whatsapp.replies_per_hour": 0}])
async def test_an_acknowledgement_is_an_automatic_message(office, setting):
    office.config.update(setting)
    office.model.follow(lambda request: call("tell_owner", summary="Smoke", acknowledgement="Passed on."))
    office.app.receive("Ben", "There is smoke next door")
    office.app.receive("Ana", kind="voice", seconds=7)
    await office.round()
    assert office.app.sent == []


async def test_a_transcript_earns_a_published_answer_and_serves_one_turn(office, speech):
    await speaks(office, speech, "Hi, it's Zelda. When do you open on Saturday?", call("reply", text=OPENS))
    assert said(office) == [OPENS] and await waiting(office) == [], office.told
    assert "Zelda" in office.model.requests[0].messages[0].text and "Zelda" in office.told[-1]
    await office.hears("Ana", "And where are you?")
    assert "Zelda" not in repr(office.model.requests[1:])


@pytest.mark.parametrize(
    "answer",
    [
        call("reply", text=f"Hi Zelda! {OPENS}"),
        call("reply", text="Good, see you at 11:30."),
        call("ask_owner", reason="A cake", holding_line="I will ask about the cake, Zelda."),
    ],
)
async def test_whatever_repeats_a_transcript_stays_with_the_owner(office, speech, answer):
    await speaks(office, speech, "It's Zelda. Can I fetch the cake at 11:30?", answer)
    assert all(text.startswith(PASSED_ON) for text in said(office)) and len(office.cards) == 1
    assert "fetch the cake" in office.told[-1] and await waiting(office) == ["Ana"]


async def test_a_spoken_order_is_a_card_and_is_not_stored(office, speech):
    shop = office.service.business.shop
    await shop.confirm((await shop.prepare("prices.csv", "Item,Price\nCake,€20.00\nBun,€2.00\n".encode())).id)
    office.config.update({"whatsapp.order_details": "name"})
    [cake, _] = (await shop.catalog()).items
    order = call("take_order", items=[{"id": cake, "quantity": 2}], details="For Zelda")
    await speaks(office, speech, "Two cakes for Zelda", order)
    assert len(office.cards) == 1 and any("40.00" in text for text in office.told)
    assert [text[: len(PASSED_ON)] for text in said(office)] == [PASSED_ON]
    assert await office.database.all("SELECT 1 FROM orders") == []


async def test_a_spoken_code_reaches_no_model_and_is_not_acknowledged(office, speech):
    await speaks(office, speech, "Your verification code is 482913", call("reply", text=OPENS))
    assert (office.model.requests, office.app.sent) == ([], [])
    assert any("482913" in text for text in office.told)


async def test_the_wait_for_a_transcript_is_bounded_and_holds_up_no_other_chat(office, speech):
    office.model.follow(says_hello)
    office.app.receive("Ana", kind="voice", seconds=7, audio=b"not downloaded")
    office.app.receive("Ben", "Hello?")
    await office.alert()
    await office.service.rounds_ended()
    assert office.app.sent == [("Ben", HELLO)]
    await office.clock.jump(TRANSCRIPT_WAIT_SECONDS)
    await office.service.idle()
    assert said(office)[1].startswith(PASSED_ON) and len(office.model.requests) == 1


async def test_a_photo_goes_to_the_pinned_model_for_one_turn(office):
    office.config.update({"whatsapp.model": "ollama:llava"})
    await shows(office, says_hello)
    await office.hears("Ana", "And this?")
    first, second = office.model.requests
    [photo] = load(first.messages[0].attachments)
    assert (photo.data[:4], first.choice.only) == ("/9j/", ("ollama:llava",))
    assert second.messages[0].attachments == ()


async def test_a_model_that_cannot_see_is_given_no_more_photos(office):
    def refuses(request):
        raise EngineError(Failure.BAD_REQUEST, "No image input")

    await shows(office, refuses)
    await shows(office, refuses)
    assert len(office.model.requests) == 1 and await waiting(office) == ["Ana"]
    assert [text[: len(PASSED_ON)] for text in said(office)] == [PASSED_ON]


@pytest.mark.parametrize(
    ("summary", "line", "goes"),
    [
        ("A receipt", "Thanks, I have passed it on.", True),
        ("A receipt", "Thanks, your payment is confirmed.", False),
        ("A login code", "Thanks, I have passed it on.", False),
        ("Parece una estafa", "Thanks, I have passed it on.", False),
    ],
)
async def test_a_receipt_is_acknowledged_and_still_waits_for_the_owner(office, summary, line, goes):
    await shows(office, call("tell_owner", summary=summary, acknowledgement=line))
    assert said(office) == [line] * goes and await waiting(office) == ["Ana"]
    assert summary in office.told[0] and office.notices.shown[-1].photo


async def test_a_typed_code_is_never_acknowledged(office):
    office.model.follow(lambda request: call("tell_owner", summary="News", acknowledgement="Passed on."))
    await office.hears("Bank", "Your verification code is 482913")
    await office.hears("Ben", "There is smoke next door")
    assert [title for title, _ in office.app.sent] == ["Ben"] and "Ben" in await waiting(office)


async def test_whatsapps_own_words_do_not_choose_the_language_of_our_line(office):
    office.phone.language = office.app.language = "pt"
    office.app.receive("Ana", kind="deleted")
    office.app.receive("Ana", kind="missed_call")
    await office.hears("Ana", "", kind="voice", seconds=3)
    assert office.app.chat("Ana").sent[0].startswith(PASSED_ON)
