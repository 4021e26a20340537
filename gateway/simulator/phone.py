"""The virtual phone: its power, its lock, what is in front, and what its owner does with it."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal
from zoneinfo import ZoneInfo

from agent.language import Language
from agent.system.clock import Clock
from gateway.simulator.calls import Calls
from gateway.simulator.chats import WHATSAPP, AppChat, InstalledWhatsApp
from gateway.simulator.display import Display
from gateway.simulator.faults import Faults, Latency
from gateway.simulator.makes import MAKES, Make
from gateway.simulator.screens import system
from gateway.simulator.screens.chat_list import ChatListScreen
from gateway.simulator.screens.conversation import ConversationScreen
from gateway.simulator.screens.obstacles import Blocked, InDialog, banner
from gateway.simulator.screens.task import AppTask, Screen
from gateway.simulator.screens.view import ViewNode, to_xml
from gateway.simulator.storage import PhoneStorage

LAUNCHER = MAKES["stock"].launcher
SYSTEM_UI = "com.android.systemui"
BROWSER = "com.android.chrome"
KEYBOARD = "com.google.android.inputmethod.latin"
IDLE_AT_START, UPTIME_AT_START = 600, 200_000
LOCK_SCREEN_SECONDS = 10
WAKE_TO_TOUCH_SECONDS = 0.3

LinkState = Literal["device", "offline", "unauthorized", "absent"]
Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Dial = Callable[[str], Awaitable[Stream]]


@dataclass(frozen=True)
class Input:
    """Something injected over adb, and the id or key that received it."""

    action: Literal["tap", "key", "text", "swipe"]
    target: str
    package: str
    detail: str = ""


@dataclass(eq=False)
class U2Process:
    port: int
    pid: int
    watchers: dict[str, tuple[list[dict[str, Any]], dict[str, Any]]] = field(default_factory=dict)
    """For each name, the selectors that must match and the one to tap."""
    triggered: set[str] = field(default_factory=set)
    streams: set[asyncio.StreamWriter] = field(default_factory=set)


class VirtualPhone:
    def __init__(
        self,
        clock: Clock | None = None,
        *,
        serial: str = "virtual",
        language: Language = "en",
        packages: tuple[str, ...] = (WHATSAPP,),
        latency: Latency | None = None,
        timezone: str = "UTC",
        make: str | Make = "stock",
    ) -> None:
        self.make = MAKES[make] if isinstance(make, str) else make
        self.clock = clock or Clock()
        self.serial = serial
        self.language = language
        self.zone = ZoneInfo(timezone)
        self.latency = latency or Latency()
        self.faults = Faults()
        self.calls = Calls(self.clock, self.latency)
        self.inputs: list[Input] = []
        self.errors: list[str] = []

        self.storage = PhoneStorage()
        self.display = Display(self.clock, self.latency, self.faults, self.windows, self.notice_what_is_seen)
        self.display.keyboard_delay = self.make.keyboard_delay_seconds
        self._banner_until = 0.0
        self.apps = {
            name: InstalledWhatsApp(name, self.clock, language, self.zone, self.storage) for name in packages
        }
        self.whatsapp = self.apps[packages[0]]
        self.tasks = {name: AppTask(app, self.display, self.faults) for name, app in self.apps.items()}
        self.foreground = self.make.launcher
        self.in_call = False
        self.charging, self.battery_percent = True, 77
        self.clipboard: str | None = None
        self.ime = f"{KEYBOARD}/com.android.inputmethod.latin.LatinIME"
        self.auto_rotate = False
        self.other_notifications = [("android", "USB debugging connected", "Tap to turn off USB debugging")]
        """The package, title and text of each notification that is not WhatsApp's."""

        self.screen_on = True
        self.has_lock = self.locked = False
        self.pin: str | None = None
        self.pin_typed: str | None = None  # None while the PIN pad is hidden
        self.pin_attempts: list[str] = []
        self.trusted = False
        """Extend Unlock (Smart Lock) is in force: the lock screen shows, and opens without the PIN."""
        self.sim_locked = False
        """The pad on the lock screen is the SIM card's, and looks like the phone's own."""
        self.booted_at = self.clock.now() - UPTIME_AT_START
        self.last_activity = self.woke_at = self.slept_at = self.clock.now() - IDLE_AT_START
        self._loses_dismiss = False
        self.calls.before.append(lambda _: self.check_timeout())
        for app in self.apps.values():
            app.on_notification.append(lambda *_: self.light_up())

        self.u2: U2Process | None = None
        self.streams: set[asyncio.StreamWriter] = set()
        self.reverses: dict[str, tuple[str, Dial]] = {}
        self._link: LinkState = "device"
        self._pids = itertools.count(20_000)

    # The adb link

    @property
    def link(self) -> LinkState:
        return self._link

    @link.setter
    def link(self, link: LinkState) -> None:
        self._link = link
        if link != "device":
            self.drop_link()

    def drop_link(self) -> None:
        self.reverses.clear()
        for stream in list(self.streams):
            stream.close()
        if not self.faults.u2_outlives_stream:
            self.stop_u2()

    async def dial(self, port: int) -> Stream:
        """Connect to the phone's own port, as an app behind `adb reverse` does."""
        if f"tcp:{port}" not in self.reverses:
            raise ConnectionRefusedError(f"nothing listens on the phone's port {port}")
        target, dial = self.reverses[f"tcp:{port}"]
        return await dial(target)

    def start_u2(self, port: int) -> U2Process:
        self.u2 = U2Process(port, next(self._pids))
        return self.u2

    def stop_u2(self) -> None:
        if self.u2:
            for stream in list(self.u2.streams):
                stream.close()
        self.u2 = None

    # Power and lock

    @property
    def screen_timeout(self) -> float | None:
        """How long the screen stays lit after a touch or a key. Dumps and launches do not count."""
        if self.make.screen_timeout_seconds and self.locked:
            return LOCK_SCREEN_SECONDS
        return self.make.screen_timeout_seconds

    def check_timeout(self) -> None:
        """The phone has no timer of its own, so this runs whenever something looks at it."""
        timeout = self.screen_timeout
        if self.screen_on and timeout and self.clock.now() >= (due := self.last_activity + timeout):
            self.sleep()
            self.slept_at = due

    def wake(self) -> None:
        """Android stamps every wake as user activity, whatever caused it."""
        self.check_timeout()
        if not self.screen_on:
            with self.display.change():
                self.screen_on, self._loses_dismiss = True, self.make.loses_early_dismiss
                self.woke_at = self.last_activity = self.clock.now()

    def light_up(self) -> None:
        """A notification has come. Some makes show it on the lock screen."""
        self.check_timeout()
        if self.make.lights_up and not self.screen_on:
            self.locked = True
            self.wake()

    def plug_in(self) -> None:
        self.charging = True
        self.wake()

    def sleep(self) -> None:
        if self.screen_on:
            with self.display.change():
                self.screen_on, self.locked, self.pin_typed = False, self.has_lock, None
                self.slept_at = self.clock.now()

    def discount_suspension(self, seconds: float) -> None:
        """The processor was suspended for the last so many seconds, which Android's uptime leaves out."""
        self.booted_at += seconds
        self.last_activity += seconds
        self.woke_at += seconds
        self.slept_at += seconds

    def lock(self, pin: str | None = "739104") -> None:
        """Set up a lock screen, and lock the phone. With no PIN, a swipe unlocks it."""
        with self.display.change():
            self.has_lock, self.locked, self.pin, self.pin_typed = True, True, pin, None

    def unlock(self) -> None:
        with self.display.change():
            self.locked, self.pin_typed = False, None

    def remove_lock(self) -> None:
        self.has_lock, self.pin = False, None
        self.unlock()

    def dismiss_keyguard(self) -> None:
        is_lost, self._loses_dismiss = self._loses_dismiss, False
        if self.locked and self.screen_on and not is_lost:
            self.ask_to_unlock()

    def ask_to_unlock(self) -> None:
        if self.pin is None or self.trusted:
            self.unlock()
        elif self.pin_typed is None:
            with self.display.change():
                self.pin_typed = ""

    # Apps

    def bring_forward(self, package: str, *, fresh: bool = False) -> None:
        """Start an app, or resume it where it was left."""
        with self.display.change():
            self.foreground = package
            if (task := self.tasks.get(package)) and (fresh or not task.stack):
                task.stack[:] = [ChatListScreen(task)]

    def open_chat(self, package: str, chat: AppChat) -> None:
        with self.display.change():
            self.bring_forward(package)
            task = self.tasks[package]
            task.stack[1:] = [ConversationScreen(task, chat)]

    def show_banner(self) -> None:
        """Another app's notification covers the top of the screen, on the makes that show one."""
        self._banner_until = self.clock.now() + self.make.banner_seconds

    def _open_banner(self) -> None:
        self._banner_until = 0.0
        self.bring_forward(BROWSER)

    def force_stop(self, package: str) -> None:
        with self.display.change():
            if task := self.tasks.get(package):
                task.stack.clear()
            if self.foreground == package:
                self.foreground = self.make.launcher

    def press(self, key: str) -> None:
        """A key by its Android name, without KEYCODE_."""
        if key == "SLEEP" or (key == "POWER" and self.screen_on):
            self.sleep()
        elif key in ("WAKEUP", "POWER"):
            self.wake()
        elif self.screen_on and self.locked:
            self._press_while_locked(key)
        elif self.screen_on and key == "HOME":
            self.bring_forward(self.make.launcher)
        elif self.screen_on and key == "BACK":
            self._back()

    def _back(self) -> None:
        screen = self.screen
        if self.display.keyboard:
            self.display.show_keyboard(False)
        elif screen and not isinstance(screen, Blocked):
            screen.back()
        else:
            self.bring_forward(self.make.launcher)

    def _press_while_locked(self, key: str) -> None:
        if self.pin_typed is None:
            if key in ("MENU", "ENTER", "SPACE"):
                self.ask_to_unlock()
        elif key == "ENTER":
            attempt, self.pin_typed = self.pin_typed, ""
            self.pin_attempts.append(attempt)
            if attempt == self.pin:
                self.unlock()
        elif key == "BACK":
            self.pin_typed = None
        elif key == "DEL":
            self.pin_typed = self.pin_typed[:-1]
        elif key.isdigit():
            self.pin_typed += key

    # The owner

    def owner_touches(self) -> None:
        self.last_activity = self.clock.now()
        # A finger always comes after the wake, even while a test's clock stands still.
        self.woke_at = min(self.woke_at, self.last_activity - WAKE_TO_TOUCH_SECONDS)

    def owner_uses(self, package: str = BROWSER) -> None:
        with self.display.change():
            self.wake()
            self.unlock()
            self.bring_forward(package)
        self.owner_touches()

    def owner_opens(self, chat: AppChat | str, package: str | None = None) -> None:
        package = package or self.whatsapp.package
        with self.display.change():
            self.owner_uses(package)
            self.open_chat(package, self.apps[package].chat(chat))

    def owner_leaves(self) -> None:
        self.owner_uses(self.make.launcher)

    # What is on the screen

    @property
    def screen(self) -> Screen | None:
        """WhatsApp's topmost screen, if it is the app in front."""
        task = self.tasks.get(self.foreground)
        if not task or not task.stack:
            return None
        if task.app.blocker:
            return Blocked(task, task.app.blocker)
        return InDialog(task, task.app.dialog) if task.app.dialog else task.stack[-1]

    @property
    def package_in_sight(self) -> str:
        return self.foreground if self.screen_on and not self.locked else SYSTEM_UI

    def notice_what_is_seen(self) -> None:
        """Tell each WhatsApp whether it is visible. A visible chat is marked as read."""
        if self.foreground in self.tasks and not self.screen:
            self.foreground = self.make.launcher
        for package, app in self.apps.items():
            app.in_foreground = package == self.package_in_sight
            chat = self.screen.resume() if app.in_foreground and self.screen else None
            if chat and chat is not app.open_chat:
                app.opened.append(chat)
            app.open_chat = chat

    def windows(self) -> list[ViewNode]:
        """The current screen's windows, from back to front."""
        time = f"{self.whatsapp.moment():%H:%M}"
        layers = [(self.package_in_sight, self._main_window(time))]
        if self.display.keyboard:
            layers.append((KEYBOARD, system.keyboard()))
        if self.screen_on:
            layers += [(SYSTEM_UI, system.status_bar(time)), (SYSTEM_UI, system.navigation_bar(self.press))]
        for package, window in layers:
            window.place(package, self.faults.renamed_ids if package in self.apps else {})
        windows = [window for _, window in layers]
        if self.screen_on and not self.locked and self.clock.now() < self._banner_until:
            windows.append(banner(self._open_banner))
            windows[-1].place(SYSTEM_UI, {})
            windows[0].hide_within(windows[-1].box)
        return windows

    def lit_windows(self) -> list[ViewNode]:
        """What a screenshot would show."""
        return self.windows() if self.screen_on else []

    def _main_window(self, time: str) -> ViewNode:
        if self.locked:
            return (
                system.lock_screen(time)
                if self.pin_typed is None
                else system.pin_pad(self.make, self.pin_typed, self.press)
            )
        if not self.screen_on:
            return system.dark()
        if screen := self.screen:
            return screen.draw()
        if self.foreground == self.make.launcher:
            return system.launcher(
                {app.name: partial(self.bring_forward, name) for name, app in self.apps.items()}
            )
        return system.other_app(self.foreground)

    def dump(self) -> str:
        return to_xml(self.windows())

    def state(self) -> dict[str, Any]:
        self.check_timeout()
        chats = [
            {
                "title": chat.title,
                "unread": chat.unread,
                "draft": chat.draft,
                "messages": [
                    {"direction": message.direction, "text": message.text} for message in chat.messages
                ],
            }
            for chat in self.whatsapp.listed() + self.whatsapp.listed(archived=True)
        ]
        return {
            "foreground": self.foreground,
            "chats": chats,
            "screen_on": self.screen_on,
            "locked": self.locked,
            "offline": self.link != "device",
            "automation_running": self.u2 is not None,
            "round_trips": self.calls.count,
            "screen_changes": self.display.changes,
            "errors": self.errors,
        }
