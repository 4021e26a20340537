"""Input injected over adb. Android counts it as user activity, just as it does a finger."""

import math
from collections.abc import Callable

from gateway.simulator.faults import Unsupported
from gateway.simulator.phone import Input, VirtualPhone
from gateway.simulator.screens.view import ViewNode

Point = tuple[float, float]

KEY_CODES = {3: "HOME", 4: "BACK", 26: "POWER", 62: "SPACE", 66: "ENTER", 67: "DEL", 82: "MENU", 223: "SLEEP"}
KEY_CODES |= {0: "UNKNOWN", 224: "WAKEUP"} | {7 + digit: str(digit) for digit in range(10)}
TOUCH_SLOP, SLOWEST_FLING, FASTEST_FLING, UNLOCK_SWIPE = 21, 131, 21_000, 300
REFUSAL = "java.lang.SecurityException: Injecting to another application requires INJECT_EVENTS permission"


def tap(phone: VirtualPhone, x: float, y: float) -> None:
    node = _touch(phone, (x, y), lambda node: node.tap)
    phone.inputs.append(Input("tap", node.name if node else "", phone.package_in_sight, f"{x:.0f},{y:.0f}"))
    if node and node.tap:
        node.tap()


def swipe(phone: VirtualPhone, start: Point, end: Point, speed: float) -> None:
    """A drag that lifts off at `speed`, in pixels a second."""
    if math.dist(start, end) < TOUCH_SLOP:
        tap(phone, *start)
        return
    node = _touch(phone, start, lambda node: node.scroll)
    upwards = start[1] - end[1]
    phone.inputs.append(Input("swipe", node.name if node else "", phone.package_in_sight, f"{upwards:.0f}"))
    if phone.screen_on and phone.locked and upwards > UNLOCK_SWIPE:
        phone.ask_to_unlock()
    elif node and node.scroll and abs(upwards) > TOUCH_SLOP:
        distance = int(math.copysign(abs(upwards) - TOUCH_SLOP + _fling(speed), upwards))
        if speed < SLOWEST_FLING:
            node.scroll(distance)
        else:
            with phone.display.change(new_screen=False):
                node.scroll(distance)


def press(phone: VirtualPhone, key: str | int) -> None:
    name = KEY_CODES.get(key) if isinstance(key, int) else key.removeprefix("KEYCODE_")
    if name is None or name not in KEY_CODES.values():
        raise Unsupported(f"unknown key {key}")
    phone.inputs.append(Input("key", name, phone.package_in_sight))
    # Android keeps the wake key from the apps, so it is not user activity while the screen is on.
    if phone.screen_on and name != "WAKEUP":
        phone.last_activity = phone.clock.now()
    field = focused_field(phone) if name in ("ENTER", "DEL") else None
    if field and field.edit:
        field.edit(field.content + "\n" if name == "ENTER" else field.content[:-1])
    else:
        phone.press(name)


def type_text(phone: VirtualPhone, text: str) -> None:
    """Add text at the end of whatever has the focus."""
    phone.last_activity = phone.clock.now()
    if phone.locked:
        phone.inputs.append(Input("text", "pinEntry", phone.package_in_sight, text))
        for key in text:
            phone.press(key)
    elif field := focused_field(phone):
        replace_text(phone, field, field.content + text)


def replace_text(phone: VirtualPhone, field: ViewNode, text: str) -> None:
    phone.inputs.append(Input("text", field.name, phone.package_in_sight, text))
    if field.edit:
        field.edit(text)


def focused_field(phone: VirtualPhone) -> ViewNode | None:
    return next((node for node in phone.windows()[0].walk() if node.focused and node.edit), None)


def _touch(phone: VirtualPhone, point: Point, wanted: Callable[[ViewNode], object]) -> ViewNode | None:
    """A touch goes to the current screen, even if the last dump showed an older one."""
    if not phone.screen_on:
        return None
    phone.last_activity = phone.clock.now()
    return next(filter(None, (window.under(*point, wanted) for window in reversed(phone.windows()))), None)


def _fling(speed: float) -> float:
    """How far a list moves after a fling: OverScroller's spline, at 420 dpi with the default friction."""
    if speed < SLOWEST_FLING:
        return 0
    friction = 0.015 * 9.80665 * 39.37 * 420 * 0.84
    deceleration = math.log(0.78) / math.log(0.9)
    return friction * math.pow(0.35 * min(speed, FASTEST_FLING) / friction, deceleration / (deceleration - 1))
