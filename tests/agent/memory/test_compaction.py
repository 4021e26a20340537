import asyncio

import pytest

from agent.engine import EngineError, Failure
from agent.engines.scripted import call


class Talk:
    """One long conversation. A summary repeats the capitalised words that it was given."""

    def __init__(self, core):
        self.core, self.summaries, self.broken = core, 0, False
        self.may_summarise = asyncio.Event()
        self.may_summarise.set()
        self.left_running = set()
        core.config.update({"memory.compact_at_tokens": 1000})

    async def model(self, request):
        if not request.messages[0].text.startswith("<conversation>"):
            self.seen = request
            return self.steps.pop(0)
        self.summaries += 1
        await self.may_summarise.wait()
        if self.broken:
            return EngineError(Failure.UNAVAILABLE, "down")
        return "Gist: " + " ".join(word for word in request.messages[0].text.split() if word.isupper())

    async def say(self, text, *calls, size=1500):
        self.steps = [*calls, "x" * size]
        running = asyncio.all_tasks()
        await self.core.run(self.model, text=text, channel="telegram", conversation="c")
        self.left_running |= asyncio.all_tasks() - running
        if self.may_summarise.is_set():
            await self.settle()
        return " ".join(message.text for message in self.seen.messages)

    async def settle(self):
        await asyncio.gather(*self.left_running)


@pytest.fixture
def talk(core):
    return Talk(core)


async def test_the_goal_and_loaded_skills_outlast_several_summaries(core, talk):
    await talk.say("GOAL", call("load_skill", name="files"))
    for _ in range(10):
        seen = await talk.say("more")
    assert talk.summaries > 1
    assert "Gist:" in seen
    assert "GOAL" in talk.seen.messages[0].text
    assert len(seen) < 6000
    assert "run_shell" in {tool.name for tool in talk.seen.tools}
    assert len(await core.conversations.messages("c")) == 24


async def test_no_answer_waits_for_a_summary_and_no_turn_is_lost_to_one(core, talk):
    talk.may_summarise.clear()
    for text in ("ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX"):
        await talk.say(text)
    talk.may_summarise.set()
    await talk.settle()
    seen = await talk.say("SEVEN")
    assert "Gist:" in seen
    assert [word for word in seen.split() if word.isupper() and len(word) > 1] == (
        ["ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN"]
    )


async def test_a_summary_of_marked_turns_keeps_the_mark_and_leaves_with_it(core, home, talk):
    await talk.say("GOAL")
    await talk.say("CANARY", call("read_file", path="chat"))
    for _ in range(4):
        seen = await talk.say("more")
    assert any("Gist:" in each.text and "CANARY" in each.text for each in talk.seen.messages)
    await talk.say("keep", call("remember", fact="First"))
    assert not home.memory.exists()

    core.clock.skipped += 3601
    seen = await talk.say("keep", call("remember", fact="Second"))
    assert "GOAL" in seen
    assert "CANARY" not in seen
    assert home.memory.read_text() == "- Second\n"


async def test_a_failed_summary_loses_nothing_and_is_not_tried_on_every_turn(talk):
    talk.broken = True
    for number in range(6):
        seen = await talk.say(f"turn{number}")
    assert "turn0" in seen
    assert talk.summaries == 1
