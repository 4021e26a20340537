"""Whichever call fails, and wherever the process dies, nothing is lost, doubled or left behind."""

import asyncio
import random

import pytest

from gateway.phone.failure import FailureCode
from gateway.simulator.faults import LinkDropped, ServerError
from tests.support.rounds import add_read_chats, failures, open_bench


def two_messages(bench):
    bench.app.receive("Ana", "answered long ago?", read=True, ago=600)
    bench.app.receive("Ana", "hello")
    bench.app.receive("Ana", "open?")


async def assert_finishes_properly(bench):
    await bench.clean_round()
    assert await bench.heard() == ["hello", "open?"]
    assert (bench.app.sent, await bench.outcomes()) == ([("Ana", "re: open?")], ["sent"])
    assert bench.app.chat("Ana").draft == ""


async def at_every_call(tmp_path, trial):
    async with open_bench(tmp_path / "undisturbed.db") as bench:
        two_messages(bench)
        await bench.clean_round()
        calls = bench.phone.calls.count

    async def one(number):
        async with open_bench(tmp_path / f"{number}.db") as bench:
            bench.phone.faults.u2_outlives_stream = True
            two_messages(bench)
            await trial(bench, number)

    assert await failures({number: one(number) for number in range(1, calls + 1)}) == {}


@pytest.mark.parametrize(("mishap", "after"), [(LinkDropped, False), (ServerError, True)])
@pytest.mark.slow
async def test_a_failure_at_any_call_leaves_the_phone_tidy_and_the_next_round_finishes(
    tmp_path, mishap, after
):
    async def trial(bench, number):
        bench.phone.calls.fail(number, mishap, after=after)
        await bench.round()
        bench.assert_put_back()
        assert bench.app.chat("Ana").draft == ""
        await assert_finishes_properly(bench)

    await at_every_call(tmp_path, trial)


@pytest.mark.slow
async def test_a_crash_after_any_call_is_made_good_by_the_next_start(tmp_path):
    async def trial(bench, number):
        await bench.crash_in_round(lambda call: call.number >= number)
        await assert_finishes_properly(bench)

    await at_every_call(tmp_path, trial)


async def test_a_crash_just_before_send_is_tapped_still_sends_once(bench):
    two_messages(bench)
    assert await bench.crash_in_round(
        lambda call: call.name == "click" and bench.app.chat("Ana").draft, after=False
    )
    assert await bench.outcomes() == ["unknown"]
    await assert_finishes_properly(bench)


async def test_a_send_whose_bubble_cannot_be_found_is_never_repeated(bench):
    two_messages(bench)
    assert await bench.crash_in_round(lambda call: bench.app.sent)
    bench.app.chat("Ana").messages.pop()
    await bench.clean_round()
    assert (len(bench.app.sent), await bench.outcomes()) == (1, ["unknown"])


@pytest.mark.parametrize(("met_before", "later"), [(True, []), (False, []), (True, ["with a new badge"])])
@pytest.mark.slow
async def test_a_crash_after_the_wrong_chat_opened_loses_neither(bench, met_before, later):
    add_read_chats(bench.app, 3)
    if met_before:
        await bench.clean_round()
    bench.app.receive("Ana", "from Ana")
    bench.at("click", lambda: bench.app.receive("Bo", "from Bo"))
    assert await bench.crash_in_round(lambda call: call.name == "click")
    bench.phone.force_stop(bench.app.package)
    for text in later:
        bench.app.receive("Bo", text)
    await bench.clean_round()
    assert sorted(await bench.heard()) == ["from Ana", "from Bo", *later]


async def test_a_chat_whose_divider_is_gone_is_read_back_by_its_badge(bench):
    texts = [f"new {number}" for number in range(25)]
    bench.app.receive("Ana", "old", read=True)
    for text in texts:
        bench.app.receive("Ana", text)
    assert await bench.crash_in_round(lambda call: call.name == "click")
    bench.phone.force_stop(bench.app.package)
    bench.app.receive("Ana", "after the crash")
    await bench.clean_round()
    assert await bench.heard() == [*texts, "after the crash"]


async def test_decisions_finish_when_the_phone_goes_away(bench):
    async def unplug(chat):
        bench.phone.link = "absent"
        await asyncio.sleep(0.05)

    bench.before_deciding = unplug
    bench.app.receive("Ana", "open?")
    assert (await bench.round()).failure.trouble is FailureCode.UNREACHABLE
    assert await bench.outcomes() == ["queued"]


async def test_a_decision_that_raises_is_reported_and_tried_again_without_the_phone(bench):
    async def fail(chat):
        raise RuntimeError("the desk broke")

    bench.before_deciding = fail
    bench.app.receive("Ana", "open?")
    with pytest.raises(RuntimeError, match="the desk broke"):
        await bench.round()
    bench.assert_put_back()

    bench.before_deciding, bench.phone.link = None, "absent"
    await bench.round()
    assert await bench.outcomes() == ["queued"]


async def random_day(path, seed):
    """Arrivals at random calls, equal names, dropped links and crashes."""
    dice = random.Random(seed)
    async with open_bench(path) as bench:
        bench.phone.faults.stale_reads = dice.choice([0, 0, 1, 2])
        add_read_chats(bench.app, dice.choice([0, 12]))
        chats = [bench.app.add_chat(title) for title in ("Ana", "Ana", "Bo", "Cy 🎂")]
        written = []

        def arrive(call=None):
            if call is None or (len(written) < 9 and dice.random() < 0.06):
                number = dice.randrange(len(chats))
                written.append(f"chat {number} message {len(written)}{dice.choice('?.')}")
                bench.app.receive(chats[number], written[-1], notify=dice.random() < 0.7)

        if knew_the_list := seed % 2:
            await bench.clean_round()
        bench.phone.calls.before.append(arrive)
        for _ in range(3):
            arrive()
            fateful = bench.phone.calls.count + dice.randrange(1, 50)
            if dice.random() < 0.5:
                await bench.crash_in_round(lambda call, fateful=fateful: call.number >= fateful)
            else:
                bench.phone.calls.fail(
                    fateful, dice.choice([LinkDropped, ServerError]), after=dice.random() < 0.5
                )
                await bench.round()
            if dice.random() < 0.3:
                bench.phone.force_stop(bench.app.package)
        bench.phone.calls.before.clear()
        bench.phone.calls.after.clear()
        await bench.round()
        await bench.clean_round()

        heard = await bench.heard()
        # Until a scan has seen the list, a chat without a badge may be the one that a broken round opened.
        doubted = [] if knew_the_list else [text for text in heard if text.startswith("old news")]
        assert sorted(heard) == sorted([*written, *set(doubted)])
        assert {title for title, _ in bench.app.sent} <= {chat.title for chat in chats}
        for number, chat in enumerate(chats):
            assert all(text.startswith(f"re: chat {number} ") for text in chat.sent)
            assert (len(set(chat.sent)), chat.draft) == (len(chat.sent), "")
        claimed = await bench.database.all("SELECT text FROM sends WHERE state = 'sent'")
        assert sorted(row["text"] for row in claimed) == sorted(text for _, text in bench.app.sent)


@pytest.mark.parametrize(
    "seeds",
    [[*range(6), 412], *(pytest.param(range(n, n + 25), marks=pytest.mark.soak) for n in range(25, 525, 25))],
)
@pytest.mark.slow
async def test_random_arrivals_failures_and_crashes(tmp_path, seeds):
    assert await failures({seed: random_day(tmp_path / f"{seed}.db", seed) for seed in seeds}) == {}
