"""With no bridge, or a silent one, messages are still heard."""

import re
import socket

import pytest

from gateway.simulator.faults import LinkDropped
from gateway.simulator.phone import VirtualPhone
from tests.support.office import HELLO, JumpingClock, says_hello
from tests.support.world import running_world


async def rounds(office):
    return (await office.service.health())["phones"]["main"]["rounds"]


async def moments_later(office, seconds=5):
    await office.later(minutes=seconds / 60)


async def test_a_message_is_answered_with_no_alert(office):
    office.app.receive("Ana", "hi")
    await moments_later(office)
    assert office.app.sent == [("Ana", HELLO)] and len(office.told) == 1
    await moments_later(office)
    assert await rounds(office) == 2


async def test_idle_looks_only_read_and_cost_one_call_each(office):
    office.phone.sleep()
    await moments_later(office)
    office.phone.calls.log.clear()
    office.phone.inputs.clear()
    for _ in range(10):
        await moments_later(office)
    calls = list(office.phone.calls.log)
    assert 10 <= len(calls) <= 20 and all(
        re.match(r"dumpsys [a-z .-]+ \| grep [^;]+; echo X4", call.name) for call in calls
    )
    assert (office.phone.screen_on, office.phone.inputs, office.model.requests, office.told) == (
        False,
        [],
        [],
        [],
    )


async def test_a_reaction_another_app_and_a_never_chat_start_nothing(office):
    await office.hears("Ana", "hi")
    await office.hears("Ben", "hi")
    await office.order("/mode Ben never")
    before = await rounds(office)
    office.app.react("Ana", "👍")
    office.app.receive("Ben", "and now?")
    office.phone.other_notifications.append(("com.android.chrome", "Ana", "hello"))
    await moments_later(office)
    assert await rounds(office) == before


async def test_a_notification_that_stays_starts_one_round(office):
    office.app.receive("Ana", "hi")
    office.phone.lock()
    await moments_later(office)
    before = await rounds(office)
    for _ in range(5):
        await office.later(minutes=1)
    assert await rounds(office) == before
    office.app.receive("Ana", "hi")
    await moments_later(office)
    assert await rounds(office) == before + 1


async def test_the_sweep_finds_what_raised_no_notification(office):
    office.app.receive("Ana", "hi", notify=False)
    await office.later(minutes=29)
    assert office.app.sent == []
    await office.later(minutes=2)
    assert office.app.sent == [("Ana", HELLO)]


@pytest.mark.parametrize(
    "reason", ["quiet", "locked", "call", "in use", "film", "low battery", "carried and locked"]
)
async def test_the_sweep_leaves_the_phone_alone(office, reason):
    phone = office.phone
    if reason == "quiet":
        office.config.update({"whatsapp.quiet_hours": "10:05-20:00"})
    if reason == "carried and locked":
        office.config.update({"phones.main.pin": "739104"})
    await office.later(minutes=10)
    await office.later(minutes=29)
    phone.inputs.clear()
    before = await rounds(office)
    phone.in_call = reason == "call"
    phone.charging = reason not in ("low battery", "carried and locked")
    phone.battery_percent = 20 if reason == "low battery" else 90
    if "locked" in reason:
        phone.lock()
    if reason == "film":
        phone.owner_uses()
    if reason == "in use":
        phone.last_activity = office.clock.now() + 170
    await office.later(minutes=3)
    assert (await rounds(office), phone.inputs, office.told) == (before, [], [])


async def test_whatsapp_left_in_front_is_swept_soon(office):
    await office.later(minutes=2)
    office.phone.owner_uses("com.whatsapp")
    office.app.receive("Ana", "hi")
    await office.later(minutes=1.5)
    assert office.app.sent == []
    await office.later(minutes=1.5)
    assert office.app.sent == [("Ana", HELLO)]


async def test_a_bridge_that_stops_gets_one_warning_and_one_line_when_it_returns(office):
    office.config.update({"whatsapp.merge_minutes": 0})
    await office.round()
    for name in ("Ana", "Ben", "Cris", "Dora"):
        await office.later(minutes=2)
        office.app.receive(name, "👍")
        await moments_later(office)
    await office.later(minutes=2)
    [warning] = [text for text in office.told if "bridge app" in text]
    assert "battery settings" in warning and (await office.service.health())["ok"]
    await office.round()
    assert "sending alerts again" in office.told[-1]


@pytest.mark.parametrize("used_to_post", [True, False])
async def test_a_sweep_that_finds_chats_piled_up_warns_only_if_there_was_a_bridge(office, used_to_post):
    if used_to_post:
        await office.round()
    for name in ("Ana", "Ben", "Cris"):
        office.app.receive(name, "👍", notify=False)
    await office.later(minutes=31)
    await office.later(minutes=2)
    assert "Cris" in office.told[0]
    assert sum("stopped sending alerts" in text for text in office.told) == used_to_post


async def test_an_idle_phone_that_goes_quiet_is_told_once_and_a_blip_never(office):
    def drop(_):
        office.phone.calls.before.clear()
        raise LinkDropped

    office.phone.calls.before.append(drop)
    for _ in range(3):
        await office.later(minutes=1)
    assert office.told == []
    office.phone.link = "absent"
    for _ in range(4):
        await office.later(minutes=1)
    [notice] = office.told
    assert "cannot reach the phone" in notice
    office.phone.link = "device"
    await office.later(minutes=1)
    assert office.told[1:] == ["🟢 The phone is back."]


async def test_a_hidden_content_alert_still_runs_a_round(office):
    office.app.receive("Ana", "hi", notify=False)
    await office.round("WhatsApp", "Sensitive notification content hidden")
    assert office.app.sent == [("Ana", HELLO)] and "Sensitive" not in office.told[0]


@pytest.mark.parametrize(("host", "is_reversed"), [("127.0.0.1", True), ("192.0.2.1", False)])
async def test_adb_reverse_is_put_back_after_the_cable_is(closed_office, host, is_reversed):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        closed_office.config.update({"bridge.listen": f"{host}:{port}"})
        async with closed_office.running() as office:
            for _ in range(2):
                await office.later(minutes=1)
                await office.later(minutes=1)
                targets = {remote: local for remote, (local, _) in office.phone.reverses.items()}
                assert targets == ({f"tcp:{port}": f"tcp:{port}"} if is_reversed else {})
                office.phone.drop_link()


async def test_the_health_says_in_words_why_a_round_waits(office):
    office.phone.lock()
    await office.hears("Ana", "hi")
    [trouble] = (await office.service.health())["troubles"]
    assert "The phone is locked" in trouble["detail"]


async def test_with_no_phone_the_log_and_the_health_say_what_to_run(closed_office, caplog):
    closed_office.config.update({"phones": None})
    async with closed_office.running() as office:
        [trouble] = (await office.service.health())["troubles"]
        assert "deskhand phone add" in trouble["detail"] and "deskhand phone add" in caplog.text
        assert office.phone.calls.count == 0


async def test_a_paused_spend_breaker_still_reads_and_relays(home):
    limit = {"super_agent.spend_breaker.calls_per_hour": 1}
    async with running_world(
        home, says_hello, phone=VirtualPhone(JumpingClock(pace=4)), settings=limit
    ) as world:
        for name in ("Ana", "Ben", "Cris"):
            world.app.receive(name, f"a word from {name}")
            await world.round()
    told = "\n".join(world.told)
    assert world.app.sent == [("Ana", HELLO)] and len(world.model.requests) == 1
    assert told.count("hourly limit") == told.count("a word from Ben") == told.count("a word from Cris") == 1
    assert world.app.chat("Cris").unread == 0
