"""Listening never waits for deciding, and the owner is shown whole what nobody else has judged."""

import asyncio

import pytest

from agent.engines.scripted import call
from gateway.simulator.adb.server import AdbServer
from gateway.simulator.phone import LAUNCHER, VirtualPhone
from gateway.whatsapp.deciding.decider import MAX_TURNS_AT_ONCE
from tests.support.office import HELLO, JumpingClock, Office, asks_owner, new_messages

CODE = "Your code is 482913"
CALL_SECONDS = 0.2


class SteppedClock(JumpingClock):
    """It moves only when the test moves it, or the driver sleeps."""

    def __init__(self):
        super().__init__()
        self.waiting = set()

    async def sleep(self, seconds):
        await self.jump(seconds)

    async def wait(self, event, seconds):
        self.waiting.add(task := asyncio.current_task())
        try:
            return await super().wait(event, seconds)
        finally:
            self.waiting.remove(task)

    @property
    def has_worker_and_listener_waiting(self):
        return {"Worker.run", "Listener.run"} <= {task.get_coro().__qualname__ for task in self.waiting}


@pytest.fixture
async def office(home, database):
    phone = VirtualPhone(SteppedClock())
    async with AdbServer(phone) as adb, Office(home, database, phone, adb.address).running() as office:
        yield office
    assert phone.errors == []


class Model:
    """It hangs on "slow" until it is released, and takes "leak" as urgent."""

    def __init__(self, office):
        self.hung, self.release = 0, asyncio.Event()
        office.model.follow(self.answer)
        office.config.update({"whatsapp.settle_seconds": None, "whatsapp.mode": None})

    async def answer(self, request):
        if "slow" in new_messages(request):
            self.hung += 1
            await self.release.wait()
        if "leak" in new_messages(request):
            return call("tell_owner", summary="Gas", urgent=True)
        return asks_owner(request) if "price" in new_messages(request) else call("reply", text=HELLO)


async def seconds_until(office, condition):
    """Time passes whenever the phone and the database are quiet, so a busy machine does not count."""
    began = office.clock.now()
    async with asyncio.timeout(40):
        while not condition() and office.clock.now() - began < 60:
            await asyncio.sleep(0.002)
            waiting = office.clock.has_worker_and_listener_waiting
            if waiting and not office.database._lock.locked() and not condition():
                await office.clock.jump(0.5)
    return office.clock.now() - began


def codes(office):
    return [text for text in office.told if text.startswith("🔑")]


async def arrives(office, title, text, bridge):
    office.app.receive(title, text)
    if bridge:
        await office.alert(title, text)


@pytest.mark.parametrize("bridge", [True, False])
@pytest.mark.parametrize("phone", ["locked", "free", "still in WhatsApp"])
async def test_a_code_arrives_within_ten_seconds_while_a_model_call_hangs(office, phone, bridge):
    model = Model(office)
    await arrives(office, "Ana", "a slow one", bridge)
    assert await seconds_until(office, lambda: model.hung) < 30
    if phone == "still in WhatsApp":
        office.app.receive("Bank", CODE, notify=False)
    else:
        assert await seconds_until(office, lambda: office.phone.foreground == LAUNCHER) <= 15
        if phone == "locked":
            office.phone.lock(pin="1234")
        await arrives(office, "Bank", CODE, bridge)
    assert await seconds_until(office, lambda: codes(office)) <= 10
    office.config.update({"whatsapp.settle_seconds": 0})
    model.release.set()
    office.phone.unlock()
    for _ in range(2):
        await office.later(minutes=2)
    assert len(codes(office)) == 1 and "".join(office.told).count(CODE) <= 2
    assert office.app.chat("Bank").unread == 0 and any("Ana" in text for text in office.told)


async def test_a_code_does_not_wait_for_its_own_chats_hung_call(office):
    model = Model(office)
    office.app.receive("Ana", "a slow one")
    assert await seconds_until(office, lambda: model.hung) < 30
    office.app.receive("Ana", CODE, notify=False)
    assert await seconds_until(office, lambda: codes(office)) <= 10


async def test_other_chats_are_answered_while_a_call_hangs_and_its_reply_goes_when_it_ends(office):
    model = Model(office)
    office.config.update({"whatsapp.mode": "auto"})
    office.app.receive("Ana", "a slow one")
    assert await seconds_until(office, lambda: office.app.opened and office.phone.foreground == LAUNCHER) < 30
    office.app.receive("Ben", "hi")
    assert await seconds_until(office, lambda: office.told) <= 10
    assert office.app.sent == [("Ben", HELLO)]
    model.release.set()
    await office.service.idle()
    assert office.app.sent[1:] == [("Ana", HELLO)] and "Ana" in office.told[1] and model.hung == 1


@pytest.mark.parametrize(("text", "icon"), [("There is a gas leak", "🚨"), ("What price?", "❓")])
@pytest.mark.slow
async def test_urgent_news_and_cards_do_not_wait_for_the_end_of_a_long_round(office, text, icon):
    Model(office)
    office.config.update({"whatsapp.settle_seconds": 0})
    for number in range(8):
        office.app.receive(f"Club {number}", "hello", sender="Lu", ago=60)
    office.app.receive("Ana", text)
    office.phone.calls.before.append(lambda _: office.clock.jump(CALL_SECONDS))
    await office.alert()
    assert await seconds_until(office, lambda: office.told) <= 10
    assert office.told[0].startswith(f"{icon} Ana") and any(chat.unread for chat in office.app.chats)
    await office.service.idle()
    assert "".join(office.told).count(text) == 1


async def use_up_digests(office):
    for number in range(10):
        await office.hears("Ben", f"message {number}")
    assert len(office.told) == 10
    office.notices.shown.clear()


async def test_after_the_burst_a_split_code_goes_at_once_and_a_call_for_help_within_five_minutes(office):
    office.phone.lock(pin="1234")
    await office.order("/mode watch")
    await use_up_digests(office)
    await office.hears("Bank", "Your code is:")
    await office.hears("Bank", "482913")
    assert office.told == codes(office) and "482913" in office.told[0]
    await office.hears("Ana", "Dad is in hospital, call me NOW")
    await office.later(minutes=4.5)
    assert len(office.told) == 2 and "call me NOW" in office.told[1]


async def test_a_code_is_known_by_words_that_an_earlier_round_read(office):
    await office.hears("Bank", "Your code is:")
    office.phone.lock(pin="1234")
    await office.hears("Bank", "482913")
    assert len(codes(office)) == 1


async def test_after_the_burst_a_voice_note_waits_five_minutes_at_most_and_chatter_is_merged(office):
    while await office.service.store.counters.book_digest("main", 3600, needs_owner=True):
        pass
    for name in ("Ana", "Ben"):
        await office.hears(name, "", kind="voice", seconds=5)
    assert len(office.told) == 1
    await office.later(minutes=4.5)
    assert "Ben" in office.told[1]
    await office.hears("Club", "hello", sender="Lu")
    await office.later(minutes=10)
    assert len(office.told) == 2


@pytest.mark.parametrize("bridge", [True, False])
async def test_a_never_chats_code_is_not_passed_on(office, bridge):
    await office.order("/mode Bank never")
    await arrives(office, "Bank", CODE, bridge)
    await office.later(minutes=1)
    assert office.told == []


async def test_a_relayed_chat_is_shown_from_its_first_message_and_the_models_word_follows(office):
    office.phone.lock(pin="1234")
    for name in ("Ben", "Cris", "Dora"):
        office.app.receive(name, f"from {name} " + "and so on " * 50, kind="photo")
    lines = ["There is a gas leak", *(f"line {number}" for number in range(6))]
    for line in lines:
        office.app.receive("Ana", line)
    await office.round()
    assert all(line in office.told[0] for line in lines) and office.told[0].count("and so on") == 150
    Model(office)
    office.phone.unlock()
    await office.later(minutes=1)
    assert "🚨 Ana\n📌 For you: Gas" in "\n".join(office.told)


async def test_each_of_45_relayed_chats_is_named_at_once_and_shown_whole_once(office):
    office.phone.link = "absent"
    office.config.update({"whatsapp.settle_seconds": 10})
    texts = {f"Contact {number}.": f"words {number} " + "and so on " * 30 + "end" for number in range(45)}
    for title, text in texts.items():
        await office.alert(title, text)
    for _ in range(2):
        await office.later(minutes=1)
    assert all(title in office.told[0] for title in texts)
    assert ["".join(office.told).count(text) for text in texts.values()] == [1] * 45


async def test_messages_left_to_the_owner_are_shown_whole_from_the_first(office):
    office.model.follow(lambda request: "I make no call.")
    texts = [f"line {number} " + "and so on " * 12 + "end" for number in range(12)]
    for text in texts:
        office.app.receive("Ana", text)
    await office.round()
    assert all(text in office.told[0] for text in texts)


async def test_a_code_goes_once_though_its_alert_was_cut_short(office):
    office.app.receive("Bank", f"{CODE}. Tell it to nobody", notify=False)
    await office.round("Bank", f"{CODE}. Tell…")
    await office.round("Bank", f"{CODE}. Tell it to nobody")
    assert len(codes(office)) == 1 and "Tell it to nobody" in office.told[-1]


async def test_hung_calls_give_up_their_slots(office):
    model = Model(office)
    for number in range(MAX_TURNS_AT_ONCE):
        office.app.receive(f"Contact {number}", "a slow one")
    assert await seconds_until(office, lambda: model.hung == MAX_TURNS_AT_ONCE) < 30
    office.app.receive("Ana", "There is a gas leak", notify=False)
    assert await seconds_until(office, lambda: office.told) <= 10
    assert office.told[0].startswith("🚨 Ana")


async def test_a_long_round_reports_what_is_left_to_the_owner_before_it_ends(office):
    for number in range(8):
        office.app.receive(f"Club {number}", "hello", sender="Lu", ago=60)
    office.app.receive("Ana", "", kind="voice", seconds=5)
    office.phone.calls.before.append(lambda call: call.name == "click" and office.clock.jump(15))
    await office.round()
    assert "voice note" in office.told[0] and "Club" not in office.told[0] and "Club" in office.told[-1]
