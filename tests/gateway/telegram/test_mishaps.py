import asyncio

from agent.engines.base import EngineError, Failure
from gateway.notices import Notice
from tests.support.api import until


async def test_five_minutes_of_conflict_are_red_in_health_and_told_once(console):
    console.server.conflict = True
    await console.reaches("conflict")
    for _ in range(10):
        polls = console.server.calls["getUpdates"]
        while console.server.calls["getUpdates"] == polls:
            await console.clock.advance(30)
            await asyncio.sleep(0.02)
        assert not (await console.telegram.health())["ok"]
    console.server.conflict = False
    await console.clock.advance(60)
    await console.passing_time(console.reaches("connected"))
    assert (await console.telegram.health())["ok"]
    assert sum("Another program" in text for text in console.texts) == 1


async def test_an_edit_waits_as_long_as_a_429_asks_whatever_is_posted_meanwhile(console):
    await console.notices.post(Notice(("One",), key="progress"))
    await console.notices.flushed()
    console.server.fail_next("editMessageText", 429, retry_after=40)
    await console.notices.revise("progress", Notice(("Two",)))
    await until(lambda: console.server.calls["editMessageText"])
    await console.passing_time(console.reaches("rate_limited"))
    refused_at = console.clock.now()
    await console.notices.post(Notice(("Later",)))
    await console.passing_time(console.notices.flushed())
    assert console.clock.now() - refused_at >= 30
    assert console.texts == ["Two", "Later"]


async def test_a_conversation_that_always_overflows_is_left_by_commands_that_need_no_model(console):
    def answer(request):
        is_poisoned = any("Huge" in message.text for message in request.messages)
        return EngineError(Failure.OVERFLOW, "Too long for the model") if is_poisoned else "Fine"

    console.model.follow(answer)
    for text in ("Huge", "Huge again"):
        console.chat.write(text)
        await console.chat.wait_for("Too long")
    asked = len(console.model.requests)
    for command in ("/stop", "/new"):
        console.chat.write(command)
        await console.chat.wait_for()
    assert len(console.model.requests) == asked
    console.chat.write("Hello")
    await console.chat.wait_for("Fine")
    assert len(console.model.requests) == asked + 1
