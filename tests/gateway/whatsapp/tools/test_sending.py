import pytest

from agent.engines.scripted import call
from agent.owner import Consent

LATE = "I'm ten minutes late"


async def test_tell_ana_from_telegram_shows_who_and_what_and_sends_on_the_press(errands):
    await errands.hears("Ana", "Where are you?")
    errands.plan(call("whatsapp_send", to="ana", text=LATE), lambda result: f"Outcome: {result}")
    errands.chat.write("tell Ana I'm ten minutes late")
    card = await errands.chat.wait_for(lambda shown: shown.buttons, seconds=60)

    assert "“Ana”" in card.text and LATE in card.text
    assert (card.buttons, errands.app.sent) == (["Yes", "No"], [])
    await errands.chat.press(card, "Yes")
    assert "Sent" in (await errands.chat.wait_for("Outcome: ", seconds=60)).text
    assert errands.app.sent == [("Ana", LATE)]


async def test_less_than_one_exact_name_needs_the_owner_and_an_id_settles_it(errands):
    first, second = errands.app.add_chat("Ana"), errands.app.add_chat("Ana")
    for chat, text in ((first, "the baker"), (second, "the plumber"), ("José Ruiz", "hola"), ("Bo 🌸", "hi")):
        await errands.hears(chat, text)

    errands.daemon.config.update({"super_agent.permission_mode": "total"})
    errands.owner.consent = Consent.NO
    for name, offered in (("jose", "José Ruiz"), ("Bo 🚲", "Bo 🌸")):
        assert (await errands.call("whatsapp_send", to=name, text=LATE)).is_error
        assert offered in errands.owner.approvals[-1].summary
    [unsent] = await errands.calls(call("whatsapp_send", to="Ana", text=LATE), channel="routine")
    assert unsent.is_error and "Ask the owner" in unsent.result and "#2" in unsent.result
    assert errands.app.sent == []

    assert "Sent" in await errands.result("whatsapp_send", to="#2", text=LATE)
    assert (first.sent, second.sent) == ([], [LATE])


async def test_each_outcome_is_told_as_it_is(errands):
    await errands.hears("Ana", "hi")
    errands.phone.faults.swallow_text = True
    failed = await errands.call("whatsapp_send", to="Ana", text="one")
    errands.phone.faults.swallow_text = False
    nobody = await errands.call("whatsapp_send", to="Zed", text="two")
    errands.owner.consent = Consent.NO
    refused = await errands.call("whatsapp_send", to="Ana", text="three")
    assert all(each.is_error for each in (failed, nobody, refused))
    assert "Not sent" in failed.result and "Not sent" in nobody.result and errands.app.sent == []

    errands.owner.consent, errands.phone.faults.stuck_pending = Consent.ONCE, True
    assert "Pending" in await errands.result("whatsapp_send", to="Ana", text="four")


async def test_a_link_lost_at_the_tap_is_unconfirmed_and_never_sent_twice(errands):
    await errands.hears("Ana", "hi")

    def vanish(_):
        if errands.app.sent:
            errands.phone.calls.after.remove(vanish)
            errands.phone.link = "offline"

    errands.phone.calls.after.append(vanish)
    for _ in range(2):
        assert "Unconfirmed" in await errands.result("whatsapp_send", to="Ana", text=LATE)
    errands.phone.link = "device"
    await errands.round()
    await errands.chat.wait_for(f"Sent: {LATE}", seconds=60)
    assert errands.app.sent == [("Ana", LATE)]


async def test_the_same_order_while_the_phone_is_away_is_one_message_and_the_owner_hears_later(errands):
    await errands.hears("Ana", "hi")
    errands.phone.link = "offline"
    number = f"+{errands.app.chat('Ana').number}"
    results = [await errands.result("whatsapp_send", to=to, text=LATE) for to in ("Ana", "ANA", "#1", number)]
    assert all("NOT sent yet" in each and "cannot reach" in each for each in results)
    assert len(errands.owner.approvals) == 1

    errands.phone.link = "device"
    await errands.round()
    await errands.chat.wait_for(f"Sent: {LATE}", seconds=60)
    assert errands.app.sent == [("Ana", LATE)]


async def test_an_order_that_waited_too_long_expires_and_the_owner_hears(errands):
    errands.phone.link = "offline"
    await errands.call("whatsapp_send", to="Ana", text=LATE)
    await errands.clock.jump(6 * 3600)
    await errands.chat.wait_for(lambda shown: "Not sent" in shown.text and LATE in shown.text, seconds=60)


async def test_numbers_need_their_country_and_unwatched_work_a_prior_chat(errands):
    errands.daemon.config.update({"super_agent.permission_mode": "total"})
    await errands.hears("Ana", "hi")
    stranger = errands.app.add_chat("+34 600 111 222", jid="34600111222@s.whatsapp.net")
    assert "country code" in await errands.result("whatsapp_send", to="600 111 222", text=LATE)

    targets = ("+34600111222", "Someone Saved", f"+{errands.app.chat('Ana').number}")
    *refused, known = await errands.calls(
        *(call("whatsapp_send", to=to, text=LATE) for to in targets), channel="routine"
    )
    assert all("only to chats that exist" in each.result for each in refused)
    assert not known.is_error and errands.app.sent == [("Ana", LATE)]

    await errands.call("whatsapp_send", to="0034 600 111 222", text=LATE)
    assert stranger.sent == [LATE]


async def test_equal_sends_in_one_step_go_once_however_the_chat_is_named(errands):
    await errands.hears("Ana", "hi")
    step = [
        call("whatsapp_send", to=to, text=text)
        for to, text in (("Ana", LATE), ("Ana", "Sorry"), ("Ana", LATE), ("#1", f"{LATE} "))
    ]
    results = await errands.calls(step)
    assert ["second time" in each.result for each in results] == [False, False, True, True]
    assert (errands.app.sent, len(errands.owner.approvals)) == ([("Ana", LATE), ("Ana", "Sorry")], 2)


async def test_an_agents_markdown_is_rewritten_before_it_is_approved(errands):
    await errands.hears("Ana", "Where are you?")
    await errands.result("whatsapp_send", to="Ana", text="**Ten** minutes")
    assert errands.app.sent == [("Ana", "*Ten* minutes")] and "**" not in repr(
        errands.owner.approvals[0].summary
    )


@pytest.mark.parametrize(
    ("setting", "value", "why"),
    [("quiet_hours", "00:00-23:59", "during quiet hours"), ("paused", True, None)],
)
async def test_a_dictated_message_answers_only_what_the_owner_was_shown(errands, setting, value, why):
    whatsapp = errands.daemon.whatsapp
    errands.daemon.config.update({f"whatsapp.{setting}": value})
    await errands.hears("Ana", "Do you have rye?")
    for text in ("I'm late", "Ten more minutes"):
        assert "Sent" in await errands.result("whatsapp_send", to="Ana", text=text)
    errands.daemon.config.update({f"whatsapp.{setting}": None})
    await errands.round()
    await errands.daemon.telegram.notices.flushed()
    told = "".join(each.text for each in errands.chat.received)
    assert "Do you have rye?" in told and "watch mode" not in told
    assert [each.title for each in await whatsapp.waiting.all()] == (["Ana"] if why else [])
    if why:
        assert why in told
        await errands.result("whatsapp_send", to="Ana", text="Yes, we have rye")
        assert await whatsapp.waiting.all() == []


async def test_a_dictated_message_does_not_close_the_card_of_a_question_that_it_found(errands):
    errands.on_thread = call("ask_owner", reason="Stock", proposed_answer="Yes")
    errands.app.receive("Ana", "Do you have rye?", notify=False)
    await errands.result("whatsapp_send", to="Ana", text="I'm late")
    await errands.round()
    assert [each.state for each in await errands.daemon.whatsapp.waiting.all()] == ["card"]
