"""One app's stack of screens, which stays after Home is pressed."""

from abc import ABC, abstractmethod
from typing import Literal

from agent.language import Text
from gateway.simulator import words
from gateway.simulator.chats import AppChat, InstalledWhatsApp
from gateway.simulator.display import Display
from gateway.simulator.faults import Faults
from gateway.simulator.screens.view import (
    STATUS_BAR_BOTTOM,
    TOOLBAR_BOTTOM,
    ViewNode,
    activity_window,
    band,
    label,
)

Surprise = Literal["sheet", "dialog", "unknown_screen", "nothing"]
"""What opening a chat brings up: a sheet over it, a dialog or another screen in its place, or nothing."""


class AppTask:
    def __init__(self, app: InstalledWhatsApp, display: Display, faults: Faults) -> None:
        self.app = app
        self.display = display
        self.faults = faults
        self.stack: list[Screen] = []
        self.surprises: dict[AppChat, Surprise] = {}
        self.explains_disappearing = True
        """Until its OK is pressed once, a sheet covers any chat that has disappearing messages."""

    def open(self, screen: "Screen") -> None:
        with self.display.change():
            self.stack.append(screen)
            self.display.keyboard = screen.wants_keyboard

    def close(self) -> None:
        with self.display.change():
            self.stack.pop()


class Screen(ABC):
    activity = "com.whatsapp.HomeActivity"
    wants_keyboard = False

    def __init__(self, task: AppTask) -> None:
        self.task = task
        self.app = task.app

    @abstractmethod
    def draw(self) -> ViewNode: ...

    def resume(self) -> AppChat | None:
        """Called while the screen is visible. Returns the chat that is being read, if any."""
        return None

    def back(self) -> None:
        self.task.close()

    def say(self, phrase: Text, **values: object) -> str:
        return phrase(self.app.language, **values)

    def titled_toolbar(self, title: str) -> ViewNode:
        return ViewNode(
            "ViewGroup",
            "toolbar",
            band(STATUS_BAR_BOTTOM, TOOLBAR_BOTTOM),
            ViewNode("ImageButton", "", (0, 142, 147, 268), desc=self.say(words.BACK), tap=self.task.close),
            label("", (189, 172, 900, 233), title),
            opaque=True,
        )

    def detour(self, title: str) -> None:
        self.task.open(OtherScreen(self.task, title))


class OtherScreen(Screen):
    """A screen that a wrong tap opens: a contact's card, a photo, a menu."""

    activity = "com.whatsapp.chatinfo.ContactInfoActivity"

    def __init__(self, task: AppTask, title: str) -> None:
        super().__init__(task)
        self.title = title

    def draw(self) -> ViewNode:
        return activity_window(self.titled_toolbar(self.title))
