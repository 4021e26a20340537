import asyncio
import re

import pytest

from agent.engines.scripted import call
from gateway.phone.tools.session import IDLE_SECONDS, LONGEST_HOLD_SECONDS, TASK_SECONDS
from gateway.simulator.clock import VirtualClock
from gateway.simulator.phone import BROWSER, LAUNCHER, VirtualPhone
from gateway.simulator.screens.view import ViewNode, activity_window, band, label
from tests.support.api import until
from tests.support.errands import running_errands


class PhoneWithNotes(VirtualPhone):
    """Its browser shows a small app: a heading, a field, a list and three buttons."""

    heading, typed, focused, scrolled, saved = "Shopping 🥖", "", False, 0, 0
    sharing = False

    @property
    def package_in_sight(self):
        return "com.android.intentresolver" if self.sharing else super().package_in_sight

    def _main_window(self, time):
        if self.foreground != BROWSER or not self.screen_on:
            return super()._main_window(time)

        def setter(name, value=None):
            return lambda given=None: setattr(self, name, value or given)

        buttons = {
            "Save": setter("saved", self.saved + 1),
            "Share": setter("sharing", True),
            "Message Ana": lambda: self.open_chat(self.whatsapp.package, self.whatsapp.chat("Ana")),
        }
        return activity_window(
            label("title", band(200, 300), self.heading),
            ViewNode(
                "EditText",
                "note",
                band(300, 400),
                text=self.typed,
                focused=self.focused,
                tap=setter("focused", True),
                edit=setter("typed"),
            ),
            ViewNode(
                "ListView",
                "notes",
                band(400, 1800),
                label("row", band(400, 500), f"Row {self.scrolled > 0}"),
                scroll=setter("scrolled"),
            ),
            *(
                ViewNode("Button", "", band(1800 + 100 * place, 1900 + 100 * place), text=text, tap=tap)
                for place, (text, tap) in enumerate(buttons.items())
            ),
            label("count", band(2100, 2200), f"Saved {self.saved}"),
        )


@pytest.fixture
async def errands(home):
    async with running_errands(home, "phone", PhoneWithNotes(VirtualClock(pace=1))) as running:
        yield running


def number(screen, words):
    return int(re.search(rf"^(\d+) .*{re.escape(words)}", screen, re.MULTILINE)[1])


async def test_send_me_a_screenshot_from_telegram_wakes_the_phone_and_puts_it_back(errands):
    errands.phone.sleep()
    errands.plan(call("phone_screenshot"), lambda saved: call("send_file", path=saved.removeprefix("Saved ")))
    errands.chat.write("Send me a screenshot of my phone")
    await errands.chat.press(await errands.chat.wait_for(lambda shown: shown.buttons, seconds=60), "Once")
    picture = (await errands.chat.wait_for(lambda shown: shown.file, seconds=60)).file

    assert picture.content.startswith(b"\x89PNG")
    await errands.clock.advance(IDLE_SECONDS)
    await until(lambda: errands.phone.u2 is None and not errands.phone.screen_on)


async def test_each_action_gives_the_next_screen_even_after_the_phone_was_given_back(errands):
    phone, note = errands.phone, "pão; $(reboot) 🧈"
    phone.faults.stale_reads = 2
    opened, typed, swiped = await errands.calls(
        call("phone_open", app="Chrome"),
        lambda screen: call("phone_type", number=number(screen, "(field)"), text=note),
        call("phone_swipe", way="up"),
    )
    assert "- Shopping 🥖" in opened.result and note in typed.result and "Row True" in swiped.result
    assert (phone.typed, phone.clipboard) == (note, None)
    assert errands.owner.approvals[1].summary == f"Type into “<note>” in {BROWSER}:\n{note}"

    await errands.clock.advance(IDLE_SECONDS)
    await until(lambda: phone.u2 is None and phone.foreground == LAUNCHER)
    assert "Saved 1" in await errands.result("phone_tap", number=number(swiped.result, "Save"))
    assert f"App: {LAUNCHER}" in await errands.result("phone_key", key="home")


async def test_a_later_errand_starts_from_what_the_phone_shows(errands):
    await errands.call("phone_open", app="chrome")
    await errands.clock.advance(TASK_SECONDS)
    await until(lambda: errands.phone.foreground == LAUNCHER)
    assert f"App: {LAUNCHER}" in await errands.result("phone_screen")


async def test_a_number_from_a_stale_screen_taps_nothing(errands):
    save = number(await errands.result("phone_open", app="chrome"), "Save")
    errands.phone.heading = "Delete everything?"
    changed = await errands.call("phone_tap", number=save)
    assert changed.is_error and "Delete everything?" in changed.result
    assert "no control" in await errands.result("phone_tap", number=save)

    save = number(changed.result, "Save")
    once, twice = await errands.calls([call("phone_tap", number=save), call("phone_tap", number=save)])
    assert (once.is_error, twice.is_error, errands.phone.saved) == (False, True, 1)


async def test_a_round_gets_the_phone_though_the_steps_never_stop(errands):
    await errands.call("phone_open", app="chrome")
    errands.app.receive("Ana", "hello?")
    waiting = asyncio.create_task(errands.round())
    for _ in range(int(LONGEST_HOLD_SECONDS // 20) + 1):
        assert errands.app.opened == []
        await errands.clock.advance(20)
        assert "Shopping" in await errands.result("phone_screen")
    assert errands.app.chat("Ana").unread == 0
    await errands.clock.advance(IDLE_SECONDS)
    await waiting


async def test_whatsapp_cannot_be_worked_and_a_badge_lost_by_accident_is_recorded(errands):
    errands.app.receive("Ana", "unread so far")
    home_screen = await errands.result("phone_screen")
    for name, arguments in (
        ("phone_open", {"app": "com.whatsapp"}),
        ("phone_tap", {"number": number(home_screen, "WhatsApp")}),
    ):
        assert "whatsapp-send" in await errands.result(name, **arguments)
    assert "No app" in await errands.result("phone_open", app="whats")
    app = await errands.result("phone_open", app="chrome")
    assert "whatsapp-send" in await errands.result(
        "phone_type", number=number(app, "(field)"), text="wa.me/1"
    )

    assert "share sheet" in await errands.result("phone_tap", number=number(app, "Share"))
    assert "Not done" in await errands.result("phone_tap", number=number(app, "Save"))
    errands.phone.sharing = False
    assert (errands.phone.saved, errands.app.opened) == (0, [])

    landed = await errands.result("phone_tap", number=number(app, "Message Ana"))
    assert "WhatsApp was in front" in landed and "unread so far" not in landed
    await errands.chat.wait_for("unread so far", seconds=60)
    assert errands.app.sent == []
    assert f"App: {LAUNCHER}" in await errands.result("phone_screen")


async def test_waking_the_phone_does_not_read_a_chat_left_open(errands):
    errands.phone.open_chat(errands.app.package, errands.app.chat("Ana"))
    errands.phone.sleep()
    errands.app.receive("Ana", "still unread")
    assert f"App: {LAUNCHER}" in await errands.result("phone_screen")
    assert errands.app.chat("Ana").unread == 1


async def test_a_phone_in_use_or_locked_is_only_read(errands):
    phone = errands.phone
    await errands.clock.advance(5)
    phone.owner_uses()
    phone.other_notifications.append(("com.example.bank", "Bank", "Your code is 482913"))
    errands.app.receive("Ana", "for the other tools")
    phone.inputs.clear()
    screen, battery, notifications, picture = await errands.calls(
        *map(call, ("phone_screen", "phone_battery", "phone_notifications", "phone_screenshot"))
    )
    assert "used in the last minute" in screen.result and not picture.is_error
    assert battery.result == "77%, charging"
    assert notifications.result.splitlines()[-2:] == [
        'com.example.bank "Bank": "Your code is [code]"',
        "WhatsApp: 1. The whatsapp-send skill reads those.",
    ]
    phone.lock()
    assert "locked" in await errands.result("phone_open", app="chrome")
    assert (phone.inputs, phone.u2) == ([], None)
    await errands.round()


async def test_an_approval_says_what_will_happen_and_none_is_asked_for_what_cannot(errands):
    await errands.calls(
        call("phone_screenshot"), call("phone_open", app="WhatsApp"), call("phone_open", app="chrome")
    )
    summaries = [approval.summary for approval in errands.owner.approvals]
    assert summaries == ["Take a screenshot of the phone", f"Open {BROWSER} on the phone"]


async def test_a_chat_left_open_behind_a_pin_keeps_its_badge(errands):
    phone = errands.phone
    errands.daemon.config.update({"phones.main.pin": "1234", "whatsapp.mode": "watch"})
    errands.app.receive("Ana", "earlier", read=True)
    phone.open_chat(errands.app.package, errands.app.chat("Ana"))
    phone.lock(pin="1234")
    await errands.clock.advance(120)
    errands.app.receive("Ana", "unread behind the lock")
    assert "Shopping" in await errands.result("phone_open", app="chrome")
    assert errands.app.chat("Ana").unread == 1
