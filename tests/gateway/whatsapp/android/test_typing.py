"""The owner opens another chat after our last check, and our typing hides their touch."""

import pytest

from gateway.phone.failure import FailureCode


@pytest.fixture(autouse=True)
def quick_screen(bench):
    bench.phone.faults.stale_reads = 0


@pytest.mark.parametrize("title", ["Bo", "Cy 🌷"])
async def test_text_that_lands_in_another_chat_is_not_sent_there_and_is_reported(bench, title):
    other, meant = bench.app.add_chat(title), bench.app.add_chat("Cy 🎂")
    await bench.outbox.queue_for_recipient("main", "Cy 🎂", "private", key="order")
    bench.once(
        lambda call: call.name == "setText" and bench.app.open_chat, lambda: bench.phone.owner_opens(other)
    )
    report = await bench.round()
    assert (report.failure.trouble, report.left_typed) == (FailureCode.TAKEN_OVER, ("Cy 🎂", "private"))
    assert (await bench.clean_round()).left_typed is None
    assert (other.sent, meant.sent) == ([], ["private"])


@pytest.mark.parametrize("history", [[], ["open?"], ["earlier", "one", "open?"]])
async def test_text_that_lands_in_a_namesakes_chat_is_taken_back(bench, history):
    meant, namesake = bench.app.add_chat("Ana"), bench.app.add_chat("Ana")
    for text in history:
        bench.app.receive(namesake, text, read=True)
    for text in "one", "open?":
        bench.app.receive(meant, text)
    bench.at("setText", lambda: bench.phone.owner_opens(namesake))
    await bench.round()
    assert (namesake.sent, namesake.draft) == ([], "")
    assert await bench.outcomes() == (["sent"] if meant.sent else ["ambiguous"])


@pytest.mark.parametrize("title", ["Bo", "Ana"])
@pytest.mark.parametrize("moment", ["setText", "clearTextField"])
async def test_the_draft_in_the_other_chat_is_left_as_it_was(bench, moment, title):
    bench.app.receive("Ana", "open?")
    other = bench.app.add_chat(title)
    other.draft = "Message me later"
    bench.at("setText", lambda: bench.app.receive("Ana", "never mind"))
    bench.at(moment, lambda: bench.phone.owner_opens(other))
    await bench.round()
    assert (other.draft, bench.app.sent) == ("Message me later", [])


@pytest.mark.parametrize("stale_reads", [0, 2])
@pytest.mark.parametrize("title", ["Bo", "Ana"])
async def test_a_draft_that_comes_under_the_tap_on_send_is_not_sent(bench, title, stale_reads):
    bench.phone.faults.stale_reads = stale_reads
    meant, other = bench.app.add_chat("Ana"), bench.app.add_chat(title)
    bench.app.receive(meant, "open?")
    other.draft = "half a thought"
    bench.once(lambda call: call.name == "click" and meant.draft, lambda: bench.phone.owner_opens(other))
    await bench.round()
    assert (bench.app.sent, other.draft) == ([], "half a thought")
    bench.clock.skip(61)
    await bench.round()
    assert (meant.sent, other.sent) == (["re: open?"], [])


async def test_our_text_is_deleted_from_a_chat_that_is_no_longer_recognised(bench):
    meant = bench.app.add_chat("Ana")
    bench.app.receive(bench.app.add_chat("Ana"), "hello", read=True)
    message = bench.app.receive(meant, "open?", notify=False)
    assert await bench.crash_in_round(lambda call: call.name == "setText" and meant.draft)
    bench.app.edit(meant, message, "closed?")
    bench.phone.force_stop(bench.app.package)
    await bench.round()
    assert meant.draft == ""
