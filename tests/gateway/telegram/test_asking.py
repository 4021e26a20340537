import asyncio
from copy import deepcopy

import pytest

from agent.engines.scripted import call
from agent.owner import Approval, Consent, Question, Unanswered
from agent.tool import Effect, tool, tools_of
from agent.turn import Context


async def approval_of(console, summary, *later):
    console.model.follow([call("create_task", title=summary), *later, "Finished"])
    console.chat.write("Do it")
    return await console.chat.wait_for(lambda shown: shown.buttons)


async def test_an_approval_shows_exactly_what_runs_and_a_double_press_acts_once(console):
    summary = "echo *a* `b`\nrm \u202etxt.exe\r"
    card = await approval_of(console, summary)
    assert card.styled("pre") == ["echo *a* `b`\nrm \\u202etxt.exe\\r"]
    assert card.buttons == ["Once", "For this turn", "No"]
    stale = deepcopy(card)
    console.chat.tap(stale, "Once")
    assert await console.chat.press(stale, "No") == "This changed nothing. You answered: Once"
    await console.chat.wait_for("Finished")
    assert console.tools.ran == [summary]
    assert card.text.endswith("You answered: Once") and not card.buttons


@pytest.mark.parametrize(("label", "ran"), [("For this turn", ["a", "b"]), ("No", [])])
async def test_each_choice_reaches_the_gate(console, label, ran):
    card = await approval_of(console, "a", *([call("create_task", title="b")] if ran else []))
    await console.chat.press(card, label)
    await console.chat.wait_for("Finished")
    assert console.tools.ran == ran


async def test_words_never_approve(console):
    card = await approval_of(console, "rm")
    console.chat.write("yes")
    await console.chat.wait_for("Which message")
    console.chat.write("yes", reply_to=card)
    await console.chat.wait_for("needs one of its buttons")
    assert console.tools.ran == []


@pytest.mark.parametrize("ending", ["ran out", "stopped", "restart"])
async def test_a_late_press_says_why_it_did_nothing(console, ending):
    card = await approval_of(console, "rm")
    stale = deepcopy(card)
    await console.notices.flushed()
    if ending == "ran out":
        await console.clock.advance(30 * 60)
    elif ending == "stopped":
        console.chat.write("/stop")
    else:
        await console.restart()
    await console.server.until(lambda: not card.buttons)
    assert "changed nothing" in await console.chat.press(stale, "Once")
    assert ending.replace("restart", "stopped") in card.text and console.tools.ran == []


async def test_unwatched_work_asks_and_a_huge_summary_comes_whole_as_a_file(console):
    approval = Approval("write_file", "x" * 50_000, "credentials", (Consent.ONCE, Consent.NO))
    asking = asyncio.create_task(console.telegram.owner.approve(approval))
    card = await console.chat.wait_for("credentials")
    assert card.file.content.decode() == approval.summary and card.buttons == ["Once", "No"]
    await console.chat.press(card, "No")
    assert await asking is Consent.NO
    console.config.update({"telegram.owner_id": None})
    with pytest.raises(Unanswered, match="not paired"):
        await console.telegram.owner.approve(approval)


async def test_the_chats_questions_take_a_button_or_the_next_message(console):
    class Asking:
        @tool(Effect.STEER)
        async def ask_questions(self, context: Context) -> str:
            """Ask."""
            questions = [Question("Day?", ("Monday", "Friday, " + "late " * 9)), Question("Where?")]
            return "|".join(await context.turn.owner.ask(questions))

    console.catalog |= tools_of(Asking())
    console.model.follow([call("ask_questions"), "Booked"])
    console.chat.write("Book it")
    await console.chat.press(await console.chat.wait_for("2. Friday"), "2")
    await console.chat.wait_for("Where?")
    console.chat.write("At home")
    await console.chat.wait_for("Booked")
    assert console.model.requests[-1].messages[-1].text == "Friday, " + "late " * 9 + "|At home"


async def test_a_question_from_elsewhere_takes_only_a_swipe_reply(console):
    asking = asyncio.create_task(console.telegram.owner.ask([Question("Where?")]))
    question = await console.chat.wait_for("Where?")
    console.model.follow(["Hello"])
    console.chat.write("Something else")
    await console.chat.wait_for("Hello")
    console.chat.write("At home", reply_to=question)
    assert await asking == ["At home"]


@pytest.mark.parametrize("later", [True, False])
async def test_a_new_conversation_is_offered_only_where_it_ends_the_asking(console, later):
    console.config.update(
        {"super_agent.permission_mode": "permiso", "super_agent.allowed_tools": ["create_task"]}
    )
    console.model.follow(["Read"] if later else [call("create_task", title="a")])
    console.chat.write("Buy gold", forwarded=True)
    if not later:
        card = await console.chat.wait_for(lambda shown: shown.buttons)
        assert card.buttons == ["Once", "For this turn", "No"]
        return
    await console.chat.wait_for("Read")
    card = await approval_of(console, "a")
    assert "The text came with the message" in card.text and "Buy gold" in card.text
    await console.chat.press(card, "Start a new conversation")
    await console.chat.wait_for("Stopped")
    assert console.tools.ran == [] and "send your request again" in card.text and not card.buttons

    console.model.follow([call("create_task", title="b"), "Made"])
    console.chat.write("Do it")
    await console.chat.wait_for("Made")
    assert console.tools.ran == ["b"]


async def test_an_approval_that_would_be_asked_anyway_offers_no_new_conversation(console):
    console.model.follow(["Read"])
    console.chat.write("Buy gold", forwarded=True)
    await console.chat.wait_for("Read")
    assert (await approval_of(console, "a")).buttons == ["Once", "For this turn", "No"]
