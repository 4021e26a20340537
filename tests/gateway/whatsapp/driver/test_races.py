"""Unlucky moments that random schedules once found, each set up exactly."""

import asyncio

import pytest

from gateway.whatsapp.media.camera import BubbleCamera


async def break_off_inside_a_chat(bench):
    assert await bench.crash_in_round(lambda call: call.name == "click")
    bench.phone.force_stop(bench.app.package)


async def test_a_round_stops_when_it_is_cancelled_during_a_screenshot_of_a_phone_that_has_gone(bench):
    def cancel_and_unplug():
        running.cancel()
        bench.phone.link = "offline"

    bench.camera = lambda app: BubbleCamera(app, bench.ledger)
    bench.app.receive("Ana", "", kind="photo")
    bench.at("takeScreenshot", cancel_and_unplug)
    running = asyncio.create_task(bench.round())
    await asyncio.wait([running])
    assert running.cancelled()


@pytest.mark.parametrize("kinds", [[], ["photo"]])
async def test_a_namesake_that_opens_in_its_place_does_not_count_as_reading_a_chat(bench, kinds):
    namesake = bench.app.add_chat("Cy 🌷")
    for kind in kinds:
        bench.app.receive(namesake, kind=kind, read=True)
    await bench.clean_round()
    bench.app.receive("Cy 🎂", "from the cake")
    await break_off_inside_a_chat(bench)
    bench.at("click", lambda: bench.phone.owner_opens(namesake), after=True)
    await bench.clean_round()
    assert await bench.heard("Cy 🎂") == ["from the cake"]
