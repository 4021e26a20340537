"""A round makes no visit and takes no look that it could do without."""

import asyncio

from agent.engines.scripted import call
from tests.support.office import HELLO, new_messages


async def test_a_question_is_read_when_its_reply_is_ready_and_answered_after_one_look(office):
    chat_opened = asyncio.Event()

    async def decide(request):
        if "?" not in new_messages(request):
            return call("leave", reason="It needs no answer.")
        await chat_opened.wait()
        return call("reply", text=HELLO)

    async def let_the_model_finish(_):
        if office.app.opened and not chat_opened.is_set():
            chat_opened.set()
            while not await office.service.store.outbox.unfinished("main"):
                await asyncio.sleep(0.01)

    office.model.follow(decide)
    office.phone.calls.after.append(let_the_model_finish)
    office.app.receive("Ben", "See you on Monday")
    await office.hears("Ana", "Are you open?")

    assert [chat.title for chat in office.app.opened] == ["Ben", "Ana"]
    assert office.app.sent == [("Ana", HELLO)]
    calls = [each.name for each in office.phone.calls.log if each.kind == "rpc"]
    typed = calls.index("setText")
    assert calls[typed - 2 : typed + 3] == [
        "click",
        "dumpWindowHierarchy",
        "setText",
        "dumpWindowHierarchy",
        "click",
    ]
