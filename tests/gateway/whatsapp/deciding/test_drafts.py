import pytest

from agent.engine import EngineError, Failure
from agent.engines.scripted import call
from gateway.whatsapp.deciding.drafts import without_introduction
from tests.support.office import actions_of, text_of

ASK = call("ask_owner", reason="A price", proposed_answer="It is 40 euros")


@pytest.fixture
async def office(office):
    office.config.update({"whatsapp.mode": "draft"})
    return office


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("Hi, I'm Sam's assistant. We open at 9.", "Hi. We open at 9."),
        ("Hey! I’m Nova, Sam’s assistant, how can I help?", "Hey! How can I help?"),
        ("¡Hola! Soy el asistente de Sam y abrimos a las 9.", "¡Hola! Abrimos a las 9."),
        ("Olá, sou a assistente do Sam! Tudo bem?", "Olá! Tudo bem?"),
        ("This is Ana's assistant manager speaking.", "This is Ana's assistant manager speaking."),
    ],
)
def test_a_draft_loses_the_assistants_introduction(written, kept):
    assert without_introduction(written) == kept


async def test_a_draft_comes_just_after_the_owner_wrote_with_their_style_and_only_this_chats_words(office):
    await office.order("/style short, no emoji")
    office.model.follow(lambda request: call("reply", text="Hey! I'm Sam's assistant."))
    await office.hears("Ana", "hello")
    office.app.owner_writes("Ana", "heyyy lovely")
    await office.hears("Ana", "hey!")
    await office.hears("Ben", "hey!")
    *_, ana, ben = office.model.requests
    assert ana.system == ben.system and "short, no emoji" in ana.system
    assert "heyyy lovely" in ana.messages[0].context and "heyyy" not in repr(ben)
    assert "say that you are the owner's assistant" not in ben.messages[0].context
    await office.press(office.cards[0], "send")
    assert office.app.sent == [("Ana", "Hey!")]


async def test_words_in_the_owners_voice_wait_for_a_press_though_auto_is_chosen_meanwhile(office):
    def model(request):
        office.config.update({"whatsapp.mode": "auto"})
        return call("reply", text="Hey, good to hear from you!")

    office.model.follow(model)
    await office.hears("Ana", "hey!")
    assert office.app.sent == [] and "send" in actions_of(office.cards[0])


async def test_a_card_gets_a_draft_even_if_the_model_first_gave_none(office):
    office.model.follow([call("ask_owner", reason="Plans"), "Let me check!"])
    await office.hears("Ana", "dinner?")
    assert "Let me check!" in text_of(office.cards[0])


@pytest.mark.parametrize(("action", "sent"), [("other", "Just 40 euros!"), ("send", "make it friendlier")])
async def test_a_swipe_offers_the_exact_words_and_a_redraft(office, action, sent):
    office.model.follow([ASK, ASK, "Just 40 euros!"])
    await office.hears("Ben", "my secret plan?")
    await office.hears("Ana", "how much?")
    await office.swipe(office.cards[1], "make it friendlier")
    card, asked = office.cards[1], repr(office.model.requests[-1])
    assert len(office.model.requests) == 3 and "It is 40 euros" in asked and "secret" not in asked
    assert "make it friendlier" in text_of(card) and "Just 40 euros!" in text_of(card)
    assert office.app.sent == []
    for pressed in (action, "other", "send"):
        await office.press(card, pressed)
    assert office.app.sent == [("Ana", sent)]


async def test_with_the_model_down_a_swipe_offers_the_words_alone(office):
    office.model.follow([ASK, EngineError(Failure.PAUSED, "down")])
    await office.hears("Ana", "how much?")
    await office.swipe(office.cards[0], "35")
    assert actions_of(office.cards[0]) == ["send", "edit", "skip", "claim"] and office.app.sent == []


async def test_a_yes_or_no_question_offers_both_answers_until_they_write_again(office):
    both = call("ask_owner", reason="Plans", proposed_answer="Yes, I can", answer_if_no="Sorry, I cannot")
    office.model.follow([both, both, call("leave")])
    await office.hears("Ana", "can you come?")
    await office.hears("Ben", "can you come?")
    ana, ben = office.cards
    await office.hears("Ben", "actually, Tuesday instead")
    await office.press(ana, "other")
    await office.press(ben, "other")
    assert office.app.sent == [("Ana", "Sorry, I cannot")]
