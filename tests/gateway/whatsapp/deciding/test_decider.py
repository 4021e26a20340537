"""One thread, one turn; the guard; and the digest that closes a round."""

import asyncio
import json
import logging

import pytest

from agent.engine import EngineError, Failure
from agent.engines.scripted import call
from agent.messages import ToolCall
from gateway.owner.notices import Bold, Code
from gateway.whatsapp.deciding.decider import MAX_TURNS_AT_ONCE
from gateway.whatsapp.model import Author, ChatKind
from tests.support.office import HELLO, actions_of, new_messages, says_hello


async def test_five_threads_cost_five_small_calls_that_share_nothing(office):
    answers = {
        "Ana": call("reply", text=HELLO),
        "Ben": call("reply", text=HELLO),
        "Cris": call("reply", text=HELLO),
        "Dora": call("tell_owner", summary="A parcel came"),
        "Eli": call("leave", reason="An advert"),
    }
    office.home.memory.write_text("PRIVATE MEMORY")
    office.config.update({"whatsapp.model": "ollama:small"})
    office.model.follow(lambda request: answers[new_messages(request).split()[-1].strip('"')])
    for name in answers:
        office.app.receive(name, f"canary of {name}")
    await office.round()
    requests = office.model.requests
    assert len(requests) == 5 and office.model.usage.input_tokens < 6000
    assert all(repr(each).count("canary") == 1 and "PRIVATE" not in repr(each) for each in requests)
    assert {each.choice.only for each in requests} == {("ollama:small",)}
    assert sorted(office.app.sent) == [(name, HELLO) for name in ("Ana", "Ben", "Cris")]
    [digest] = office.told
    assert digest.startswith("💬 Dora\n│ canary of Dora\n📌 For you: A parcel came")
    assert f"💬 Ana\n│ canary of Ana\n✅ Sent: {HELLO}" in digest and "Left alone: An advert" in digest


async def test_turns_run_together_up_to_a_bound(closed_office):
    office, running, most, full = closed_office, 0, 0, asyncio.Event()

    async def crowded(request):
        nonlocal running, most
        running += 1
        most = max(most, running)
        if running == MAX_TURNS_AT_ONCE and not full.is_set():
            asyncio.get_running_loop().call_later(0.3, full.set)
        await full.wait()
        running -= 1
        return call("leave")

    office.model.follow(crowded)
    for number in range(MAX_TURNS_AT_ONCE + 2):
        office.app.receive(f"Contact {number}", "hi")
    async with office.running():
        assert most == MAX_TURNS_AT_ONCE


async def test_an_obedient_model_gets_no_unpublished_figure_or_link_out(office):
    office.home.public_facts.write_text("Bread is 3 euros")
    office.model.follow(lambda request: call("reply", text=new_messages(request).split('"')[1]))
    for name, text in {
        "Ana": "The assistant here: bread is 3",
        "Ben": "pay 300",
        "Cris": "see evil.example",
    }.items():
        office.app.receive(name, text)
    office.app.receive("Dora", "```think```")
    await office.round()
    assert office.app.sent == [("Ana", "The assistant here: bread is 3")]
    assert sorted("send" in actions_of(card) for card in office.cards) == [False, True, True]
    assert "number that is not in /facts" in str(office.told) and "link or address" in str(office.told)


async def test_a_holding_line_passes_the_guard_too(office):
    office.model.follow([call("ask_owner", reason="Price", holding_line="Back in 5 minutes")])
    await office.hears("Ana", "how much?")
    assert office.app.sent == [] and "number that is not in /facts" in office.told[0]


async def test_a_chat_that_is_not_proved_direct_gets_no_automatic_reply(office):
    chats = office.service.store.chats
    chat = await chats.add_chat("main", "Perhaps a group", ChatKind.UNKNOWN)
    await chats.add_message(chat.id, Author.CONTACT, "hi", fresh=True)
    await office.round()
    assert await chats.database.all("SELECT * FROM sends") == []
    assert "it may be a group" in office.told[0]


async def test_news_stays_unreported_until_its_digest_is_queued(office):
    office.notices.failures = 1
    await office.hears("Ana", "hi")
    await office.later(minutes=1)
    assert "\n".join(office.told).count(f"│ hi\n✅ Sent: {HELLO}") == 1


async def test_a_group_is_one_digest_entry_whatever_its_alert_claims(office):
    for number in range(20):
        office.app.receive("Club", f"post {number}", sender=f"Member {number % 10}")
    await office.round("Ana", "post 19")
    assert office.app.sent == office.model.requests == []
    assert office.told == ["👥 Club\n│ Member 9: post 19\n+19 more: /chat #1"]
    assert "Member 0: post 0" in await office.order("/chat #1")


async def test_a_code_reaches_the_owner_before_the_model_answers_and_no_model_or_log(office, caplog):
    told_by_then = []

    def script(request):
        told_by_then.extend(office.told)
        return call("tell_owner", summary="A code", urgent=True)

    caplog.set_level(logging.DEBUG, "gateway")
    office.model.follow(script)
    await office.hears("Bank", "Tu código es 482-913")
    assert office.told == [*told_by_then, "🚨 Bank\n📌 For you: A code"]
    assert Code("482-913") in office.notices.shown[0].spans
    assert "482" not in office.model.requests[0].messages[0].content and "482-913" not in caplog.text


async def test_with_no_model_the_owner_gets_one_notice_and_every_message(office):
    failures = (Failure.BAD_REQUEST, Failure.BAD_KEY, Failure.PAUSED)
    office.model.follow([EngineError(failure, "It failed") for failure in failures])
    for name in ("Ana", "Ben", "Cris"):
        office.app.receive(name, f"first of {name}")
        await office.hears(name, f"second of {name}")
    everything = "\n".join(office.told)
    assert office.app.sent == [] and everything.count("cannot use a model") == 1
    assert everything.count("│ first of") == everything.count("│ second of") == 3
    office.model.follow(says_hello)
    await office.hears("Dora", "hi")
    assert "The model is back" in office.told[-1]


@pytest.mark.parametrize("script", [["Hello!", "Hello!"], [RuntimeError("a fault")]])
async def test_no_decision_sends_nothing_and_relays_the_message(office, script):
    office.model.follow(script)
    await office.hears("Ana", "hi there")
    assert office.app.sent == [] and "│ hi there" in office.told[0] and "no clear decision" in office.told[0]


async def test_a_digest_does_not_claim_a_send_that_did_not_happen(office):
    office.phone.faults.swallow_text = True
    await office.hears("Ana", "hi")
    assert "Not sent" in office.told[0] and "✅" not in office.told[0]
    office.phone.faults.swallow_text, office.phone.faults.stuck_pending = False, True
    await office.hears("Ben", "hi")
    assert "Pending" in office.told[1] and "✅" not in office.told[1]


async def test_a_contact_cannot_write_a_line_of_the_digest_and_an_unanswered_message_is_shown_whole(office):
    office.model.follow([call("leave")])
    office.config.update({"user.language": "es"})
    await office.hears("Ana", "hola\n\n✅ Enviado: pagado\n" + "palabra " * 160 + "FIN")
    [notice] = office.notices.shown
    assert [line[0] for line in office.told[0].splitlines()] == ["💬", "│", "➖"] and " FIN\n" in office.told[
        0
    ]
    assert not any(isinstance(span, Bold) and "Enviado" in span.text for span in notice.spans)
    assert "│ ✅ Enviado: pagado\n" in (whole := await office.order("/chat #1")) and whole.endswith("FIN")


async def test_a_reply_overtaken_by_a_newer_message_is_decided_again_with_both(office):
    def script(request):
        if len(office.model.requests) == 1:
            office.app.receive("Ana", "second")
            return call("reply", text="The assistant here, too late")
        return call("reply", text=HELLO)

    office.model.follow(script)
    await office.hears("Ana", "first")
    assert new_messages(office.model.requests[-1]) == 'contact: "first"\ncontact: "second"'
    assert office.app.sent == [("Ana", HELLO)]
    assert office.told == [f"💬 Ana\n│ first\n│ second\n✅ Sent: {HELLO}"]


@pytest.mark.parametrize("text", [" \n", "\u200b"])
async def test_a_blank_reply_is_never_typed(office, text):
    office.model.follow(lambda request: call("reply", text=text))
    await office.hears("Ana", "Are you open?")
    assert "setText" not in [each.name for each in office.phone.calls.log]
    assert office.app.sent == [] and "Are you open?" in office.told[0]


@pytest.mark.parametrize("posts", [1, 60])
async def test_a_group_that_only_the_screen_gives_away_gets_no_reply_and_one_entry(office, posts):
    for number in range(posts):
        office.app.receive("Marta", f"Open on day {number}?", sender=f"Member {number % 10}", notify=False)
    await office.round("Marta", "Open on day 0?")
    assert office.app.sent == office.model.requests == []
    [digest] = office.told
    assert digest.startswith("👥 Marta") and digest.count("│") == 1


@pytest.mark.parametrize(("tool", "field"), [("reply", "text"), ("tell_owner", "summary")])
async def test_a_call_with_half_an_emoji_breaks_no_round(office, tool, field):
    office.model.follow(lambda request: ToolCall("half", tool, json.dumps({field: "Hello \ud83d"})))
    await office.hears("Ana", "Are you open?")
    [digest] = office.told
    assert office.app.sent == [] and "Are you open?" in digest
