import pytest

from agent.engines.scripted import call
from agent.system.errors import DeskhandError
from gateway.simulator.clock import VirtualClock
from gateway.simulator.phone import VirtualPhone
from tests.support.office import HELLO, asks_owner
from tests.support.world import running_world

DAY = 24 * 3600


async def test_in_draft_mode_nothing_leaves_without_a_press(office):
    await office.order("/mode draft")
    await office.hears("Ana", "hi")
    office.model.follow(asks_owner)
    await office.hears("Ben", "how much?")
    assert office.app.sent == []
    await office.press(office.cards[0], "send")
    assert office.app.sent == [("Ana", HELLO)]


async def test_watch_mode_relays_notifications_once_and_never_takes_the_screen(closed_office):
    closed_office.config.update({"whatsapp.mode": "watch"})
    async with closed_office.running() as office:
        await office.hears("Ana", "hi")
        await office.later(minutes=30)
        office.app.receive("Ana", "hi")
        await office.round()
        assert office.told == ["🔔 Ana (not opened)\n│ hi"] * 2
        assert office.phone.inputs == office.app.opened == office.model.requests == []


async def test_a_chats_own_mode_beats_the_overall_one(office):
    for order in ("/mode draft", "/mode ana ruiz auto", "/mode Ben watch", "/mode +34600112233 never"):
        await office.order(order)
    office.app.add_chat("Muted", muted=True)
    for name in ("Ana Ruiz", "Ben", "+34 600 11 22 33", "Muted"):
        await office.hears(name, f"hi from {name}")
    assert {chat.title for chat in office.app.opened} == {"Ana Ruiz"}
    assert office.app.sent == [("Ana Ruiz", HELLO)]
    assert office.told[1:] == ["🔔 Ben (not opened)\n│ hi from Ben"]


async def test_a_note_reaches_only_its_chats_turn(office):
    await office.order("/note Ana: be formal")
    for name in ("Ana", "Ben"):
        await office.hears(name, "hi")
    assert ["be formal" in repr(request) for request in office.model.requests] == [True, False]


async def test_a_name_that_fits_two_chats_is_refused(office):
    office.app.receive("Ana Ruiz", "hi")
    await office.hears("Ana Gil", "hi")
    with pytest.raises(DeskhandError, match="Which one"):
        await office.order("/mode Ana never")


async def test_a_pause_stops_a_reply_that_is_being_thought_of_and_resume_catches_up(office):
    async def pausing(request):
        office.config.update({"whatsapp.paused": True})
        return call("reply", text=HELLO)

    office.model.follow(pausing)
    await office.hears("Ana", "hi")
    await office.hears("Ben", "hi")
    assert office.app.sent == [] and office.app.chat("Ben").unread == 1
    office.model.follow([call("reply", text=HELLO)])
    await office.order("/resume")
    assert office.app.sent == [("Ben", HELLO)]


async def test_a_pause_withdraws_a_queued_reply(office):
    def unplugging(request):
        office.phone.link = "absent"
        return call("reply", text=HELLO)

    office.model.follow(unplugging)
    await office.hears("Ana", "hi")
    await office.order("/pause")
    office.phone.link = "device"
    await office.order("/resume")
    assert office.app.sent == [] and "Not sent" in str(office.told)


@pytest.mark.slow
async def test_three_hundred_old_chats_stay_closed_and_make_one_message(closed_office):
    office = closed_office
    for number in range(300):
        office.app.receive(f"Old {number}", "hello?", ago=2 * 3600 + number * 1800, notify=number < 20)
    async with office.running():
        await office.later(hours=24)
        assert office.app.opened == office.model.requests == []
        assert len(office.told) == 1 and "did not open: 300" in office.told[0]
        await office.hears("Old 7", "still there?")
        assert office.app.sent == [("Old 7", HELLO)]
        assert (await office.order("/backlog")).count("🗂") == 299


async def test_released_backlog_is_answered_only_if_under_a_day_old(closed_office):
    office = closed_office
    office.app.receive("Last week", "hello?", ago=7 * DAY, notify=False)
    office.app.receive("This morning", "hello?", ago=3 * 3600, notify=False)
    office.app.receive("Just now", "hello?", ago=600, notify=False)
    for _ in range(2):
        async with office.running():
            assert office.app.sent == [("Just now", HELLO)] and len(office.told) == 1
        await office.clock.jump(120)
    async with office.running():
        await office.order("/backlog open")
        assert office.app.sent[1:] == [("This morning", HELLO)]
        assert "over a day old" in office.told[-1]


async def test_quiet_hours_keep_the_owners_zone_and_let_only_codes_through(office):
    office.config.update(
        {"user.timezone": "America/Argentina/Buenos_Aires", "whatsapp.quiet_hours": "22:00-08:00"}
    )
    office.model.follow(
        lambda request: call("leave") if "[code]" in request.messages[0].text else call("reply", text=HELLO)
    )
    taps = len(office.phone.inputs)
    await office.hears("Ana", "hi")
    await office.hears("Bank", "Your code is 482913")
    assert len(office.phone.inputs) == taps and office.told == ["🔑 Bank\n│ Your code is 482913\n482913"]
    await office.later(hours=1)
    assert office.app.sent == [("Ana", HELLO)] and office.told[1:] == [f"💬 Ana\n│ hi\n✅ Sent: {HELLO}"]


async def test_auto_for_one_name_does_not_free_its_namesakes_from_draft(office):
    for order in ("/mode draft", "/mode Ana auto"):
        await office.order(order)
    await office.hears("Ana", "hi")
    office.app.receive(office.app.add_chat("Ana"), "hello from another")
    await office.round()
    assert office.app.sent == [("Ana", HELLO)] and len(office.cards) == 1


@pytest.mark.parametrize(("hours", "is_quiet"), [("09:00-11:00", True), ("22:00-08:00", False)])
async def test_quiet_hours_are_shown_while_they_are_in_force(home, hours, is_quiet):
    settings = {"whatsapp.quiet_hours": hours, "user.timezone": "UTC"}
    async with running_world(home, phone=VirtualPhone(VirtualClock()), settings=settings) as world:
        for order, words in (("/mode", "All chats"), ("/status", "phones: "), ("/resume", "Resumed")):
            world.telegram.owner.write(order)
            assert (hours in (await world.telegram.owner.wait_for(words)).text) == is_quiet


@pytest.mark.parametrize(
    "end", ["until 05/01/2027", "until tomorrow", "hasta el viernes", "until 2027-02-30"]
)
async def test_a_new_fact_whose_end_cannot_be_read_is_refused(office, end):
    office.home.public_facts.write_text("Sale [until stocks last]")
    for verb in ("add", "set"):
        with pytest.raises(DeskhandError, match="YYYY-MM-DD"):
            await office.order(f"/facts {verb} [{end}] We close at 15:00.")
    await office.order("/facts add [until 2027-01-05 15:00] Closed.")
    assert (
        office.home.public_facts.read_text() == "Sale [until stocks last]\n[until 2027-01-05 15:00] Closed.\n"
    )
