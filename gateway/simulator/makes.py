"""How the makes of phone differ. `stock` does nothing that makes it hard to drive.

The header forms come from real dumps, and the PIN pads' ids from other people's scripts. The times are
plausible, and were not measured.
"""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Make:
    manufacturer: str
    android: int
    sdk: int
    launcher: str
    header_suffix: str = ""
    """What follows the uid in a notification's header."""
    pin_pad: str = "keyguard_pin_view"
    pin_field: str | None = "pinEntry"
    """None if the pad has no field that shows the typed digits."""
    loses_early_dismiss: bool = False
    """The first request to unlock after a wake is ignored."""
    lights_up: bool = False
    """A notification wakes a dark screen."""
    screen_timeout_seconds: float | None = None
    keyboard_delay_seconds: float = 0
    """How long the keyboard takes to rise after a tap on a field."""
    banner_seconds: float = 0
    """How long another app's notification covers the top of the screen."""


MAKES = {
    "stock": Make(
        manufacturer="Deskhand", android=14, sdk=34, launcher="com.google.android.apps.nexuslauncher"
    ),
    "samsung": Make(
        manufacturer="samsung",
        android=14,
        sdk=34,
        launcher="com.sec.android.app.launcher",
        screen_timeout_seconds=30,
        keyboard_delay_seconds=0.4,
        banner_seconds=5,
    ),
    "xiaomi": Make(
        manufacturer="Xiaomi",
        android=15,
        sdk=35,
        launcher="com.miui.home",
        header_suffix=" bbbc=0",
        loses_early_dismiss=True,
        lights_up=True,
        screen_timeout_seconds=15,
        keyboard_delay_seconds=0.2,
        banner_seconds=5,
    ),
    "pixel": Make(
        manufacturer="Google",
        android=16,
        sdk=36,
        launcher="com.google.android.apps.nexuslauncher",
        pin_pad="pin_pad_grid",
        pin_field=None,
        screen_timeout_seconds=30,
        banner_seconds=5,
    ),
}
