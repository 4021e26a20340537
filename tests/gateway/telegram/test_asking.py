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
