"""The screens that are Android's: bars, launcher, keyboard, lock screen and any other app."""

from collections.abc import Callable
from functools import partial

from gateway.simulator.makes import Make
from gateway.simulator.screens.view import (
    HEIGHT,
    KEYBOARD_TOP,
    NAVIGATION_BAR_TOP,
    SCREEN,
    STATUS_BAR_BOTTOM,
    ViewNode,
    activity_window,
    band,
    label,
    nest,
)


def status_bar(time: str) -> ViewNode:
    return nest(
        "FrameLayout FrameLayout#status_bar",
        band(0, STATUS_BAR_BOTTOM),
        label("clock", (45, 30, 190, 100), time, time),
        ViewNode("ImageView", "wifi_signal", (870, 45, 920, 87), desc="Wifi signal full."),
        ViewNode("LinearLayout", "battery", (966, 45, 1035, 87), desc="Battery 77 percent."),
    )


def navigation_bar(press: Callable[[str], None]) -> ViewNode:
    """Its `back` has the same short id as a conversation's: only the package tells them apart."""
    buttons = (
        ViewNode(
            "ImageView",
            key.lower(),
            (left, NAVIGATION_BAR_TOP, left + 240, HEIGHT),
            desc=key.title(),
            tap=partial(press, key),
        )
        for key, left in (("HOME", 420), ("BACK", 720))
    )
    return nest("FrameLayout FrameLayout#navigation_bar_frame", band(NAVIGATION_BAR_TOP, HEIGHT), *buttons)


def keyboard() -> ViewNode:
    return ViewNode("FrameLayout", "keyboard_holder", band(KEYBOARD_TOP, NAVIGATION_BAR_TOP), opaque=True)


def launcher(icons: dict[str, Callable[[], object]]) -> ViewNode:
    apps = (
        ViewNode(
            "TextView",
            "icon",
            (60 + 250 * place, 1700, 280 + 250 * place, 1950),
            text=name,
            desc=name,
            tap=start,
        )
        for place, (name, start) in enumerate(icons.items())
    )
    return activity_window(
        nest("FrameLayout#launcher ScrollView#workspace", band(0, NAVIGATION_BAR_TOP), *apps)
    )


def other_app(package: str) -> ViewNode:
    return activity_window(label("title", (45, 172, 1035, 233), package.rpartition(".")[2].title()))


def dark() -> ViewNode:
    return ViewNode("FrameLayout", "", SCREEN, opaque=True)


def lock_screen(time: str) -> ViewNode:
    return nest(
        "FrameLayout ViewGroup#keyguard_root_view",
        SCREEN,
        nest(
            "FrameLayout#keyguard_status_view LinearLayout#keyguard_clock_container",
            band(270, 770),
            label("clock_view", (250, 280, 830, 600), time),
        ),
        nest("LinearLayout#keyguard_indication_area TextView#keyguard_indication_text", band(2100, 2170)),
    )


def pin_pad(make: Make, typed: str, press: Callable[[str], None]) -> ViewNode:
    keys = []
    for place, key in enumerate(["1", "2", "3", "4", "5", "6", "7", "8", "9", "DEL", "0", "ENTER"]):
        left, top = 135 + 270 * (place % 3), 1200 + 240 * (place // 3)
        name = {"DEL": "delete_button", "ENTER": "key_enter"}.get(key, f"key{key}")
        keys.append(
            ViewNode(
                "ViewGroup",
                name,
                (left, top, left + 270, top + 240),
                desc=key.title(),
                tap=partial(press, key),
            )
        )
    if make.pin_field:
        keys.insert(
            0,
            ViewNode("EditText", make.pin_field, (270, 1000, 810, 1150), text="•" * len(typed), focused=True),
        )
    return nest(
        f"FrameLayout FrameLayout#keyguard_security_container LinearLayout#{make.pin_pad}",
        SCREEN,
        *keys,
    )
