"""Using the owner's screen. We take it only when it is free, and give it back as we found it."""

import asyncio
import base64
import logging
import math
import re
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from gateway.phone.device import LAUNCHER_INTENT, Device
from gateway.phone.failure import CALL_THREW, FailureCode, PhoneFailure, check_input_allowed
from gateway.phone.state import PhoneState

log = logging.getLogger(__name__)
Point = tuple[int, int]

IDLE_SECONDS = 60.0
# Android may stamp one of our own touches a moment after the call that made it has returned.
_STAMP_DELAY = 0.25
# A check this recent is not repeated. The owner needs longer than this to reach another screen.
_RECENT_CHECK = 0.2
_ACTIVITY_COMMAND = "dumpsys power | grep -i time"
_DEEPEST_NODE = 50
# A step of a gesture lasts 5 ms, and also waits for the app to take it, so few are used.
_FLING_STEPS = 6
_DRAG_STEPS = 4
# A list ignores the move in which it notices a drag. So the first moves, over this many pixels, are small.
_FIRST_STRETCH = 64
# Android works out a finger's speed from its last 100 ms. This many rests fill that time.
_RESTS = 7
_DISMISS = "wm dismiss-keyguard"
_DISMISS_PAUSES = (0, 0.3, 0.6, 1.2)
# Android counts this key as activity, and no app does anything with it.
_KEYCODE_UNKNOWN = 0
# The shortest that Android offers. It is assumed where the phone does not say.
_SHORTEST_TIMEOUT = 15.0
# A launch is stamped as activity when it finishes, so a check soon after it would take that for the owner.
_SETTLING_SECONDS = 2.0


class ScreenSession:
    """One use of the screen. Every touch goes through here, and none is made after the owner takes over."""

    def __init__(self, device: Device) -> None:
        self.clock = device.clock
        self.taken_over = False
        self.resumed_app = False
        """The app that was last started came back where it was left."""
        self.device = device
        """Others may use it for work that does not touch the screen."""
        self._midnight: float | None = None
        self._checked_at = 0.0
        # A check made during one of our own touches would take it for the owner's.
        self._turn = asyncio.Lock()
        self._keep_lit_at: float | None = None
        """When the screen next needs a key to stay lit. None while it is not being kept lit."""

    def yield_to_owner(self) -> PhoneFailure:
        self.taken_over = True
        return PhoneFailure(FailureCode.TAKEN_OVER, "The owner took the phone")

    async def check_for_owner(self) -> PhoneState:
        """Raise if the owner has touched the phone.

        Android keeps only the time of the last touch, so call this just before we touch the screen.
        """
        async with self._turn:
            asked_at = self.clock.now()
            state = await self.device.state(_ACTIVITY_COMMAND)
            if _owner_active(self.device, state, asked_at):
                raise self.yield_to_owner()
            self._checked_at = asked_at
            if self._keep_lit_at is not None:
                await self._put_off_timeout(state)
            return state

    @asynccontextmanager
    async def kept_lit(self, recent: PhoneState) -> AsyncIterator[None]:
        """Keep the screen on. Android does not count dumps and launches as activity.

        We press a harmless key. That changes no setting, so a crash leaves nothing to restore.
        """
        self._keep_lit_at = self.clock.steady() + _spare_seconds(recent)
        keeper = asyncio.create_task(self._check_when_due())
        try:
            if (
                _spare_seconds(recent) <= 0
                and recent.idle_seconds
                and self.seconds_since_touch > _SETTLING_SECONDS
            ):
                await self.check_for_owner()
            yield
        finally:
            self._keep_lit_at = None
            try:
                # A key that is on its way must be counted as ours first.
                async with self._turn:
                    pass
            finally:
                keeper.cancel()

    async def _check_when_due(self) -> None:
        """Keep the screen on while nothing else looks at the phone, as when a model is deciding."""
        while self._keep_lit_at is not None and not self.taken_over:
            await self.clock.wait(asyncio.Event(), max(self._keep_lit_at - self.clock.steady(), 1))
            if self._keep_lit_at is not None and self.seconds_since_touch > _SETTLING_SECONDS:
                # The work itself meets the same failure at its next call, and reports it.
                with suppress(PhoneFailure):
                    await self.check_for_owner()

    async def _put_off_timeout(self, state: PhoneState) -> None:
        spare = _spare_seconds(state)
        if spare <= 0:
            spare = _spare_seconds(replace(state, idle_seconds=0))
            # After its timeout, the screen is either dark already or kept on by something else.
            if (state.idle_seconds or 0) < (state.timeout_seconds or math.inf):
                await self._touch_in_turn(self.device.call, "pressKeyCode", _KEYCODE_UNKNOWN)
        if self._keep_lit_at is not None:
            self._keep_lit_at = self.clock.steady() + spare

    async def renew_check(self) -> None:
        """Check for the owner again, unless the last check was only a moment ago."""
        if abs(self.clock.now() - self._checked_at) > _RECENT_CHECK:
            await self.check_for_owner()

    @property
    def seconds_since_touch(self) -> float:
        return abs(self.clock.now() - self.device.touched_at)

    def claim_activity(self) -> None:
        """Count all activity so far as ours."""
        self.device.touched_at = self.clock.now()

    async def dump(self, *, checking_for_owner: bool) -> str:
        calls: list[Awaitable[Any]] = [self.device.call("dumpWindowHierarchy", False, _DEEPEST_NODE)]
        if checking_for_owner:
            calls.append(self.check_for_owner())
        results = await asyncio.gather(*calls, return_exceptions=True)
        for result in reversed(results):
            if isinstance(result, PhoneFailure) and result.reason == CALL_THREW:
                # Some screens make every dump throw. That costs the one screen, and not the round.
                raise PhoneFailure(FailureCode.UNREADABLE, result.detail, CALL_THREW) from result
            if isinstance(result, BaseException):
                raise result
        return str(results[0] or "")

    async def true_text(self, resource_id: str, instance: int) -> str | None:
        """One node's text, with the emoji that a dump turns into dots. It costs one search of the screen."""
        text = await self.device.call("getText", _selector(resourceId=resource_id, instance=instance))
        return None if text is None else str(text)

    async def last_midnight(self) -> float:
        """When the day began by the phone's own clock, to within a minute."""
        if self._midnight is None:
            shown = re.search(r"(\d\d):(\d\d)", await self.device.read("date '+%H:%M'"))
            self._midnight = self.clock.now() - (int(shown[1]) * 3600 + int(shown[2]) * 60 if shown else 0)
        return self._midnight

    async def activity_in_front(self) -> str:
        return await self.device.activity_in_front()

    async def start_app(self, package: str, *, afresh: bool = False) -> None:
        """Start an app as its icon does. It opens where it was left, or with `afresh` on its first screen."""
        intent = [*LAUNCHER_INTENT.split(), *(["--activity-clear-task"] if afresh else [])]
        # Twice, because an update may have renamed the activity since it was looked up.
        for _ in range(2):
            activity = await self.device.launcher_activity(package)
            if activity and await self.start_activity(*intent, "-n", activity):
                return
            self.device.forget_launcher(package)
        raise PhoneFailure(FailureCode.APP_MISSING, f"{package} is not installed on the phone")

    async def start_activity(self, *arguments: str) -> bool:
        output = await self._touch(self.device.shell, shlex.join(["am", "start", *arguments]))
        self.resumed_app = "Activity not started" in output
        # `am` exits with 0 on many Android versions even when nothing was started.
        return not any(
            line.startswith(("Error", "Exception", "Security", "java.")) for line in output.splitlines()
        )

    async def tap(self, point: Point) -> None:
        await self._touch(self.device.call, "click", *point)

    async def tap_described(self, description: str, instance: int) -> None:
        """Tap a node by its description. The phone finds it, so the tap cannot land on something else."""
        await self._touch(self.device.call, "click", _selector(description=description, instance=instance))

    async def tap_id(self, resource_id: str) -> bool:
        """Tap a node wherever it is now. False, with no tap, if it is gone or covered."""
        return await self._touch(self.device.call, "click", _selector(resourceId=resource_id)) is not None

    async def tap_id_if(self, resource_id: str, field_ids: Collection[str], shows: str) -> None:
        """Tap a node wherever it is now, but only if a field still shows what it did in a dump."""
        field = _with_ids(field_ids, **_showing(shows))
        await self._touch(self.device.click_if, _selector(resourceId=resource_id), field)

    async def press(self, key: str) -> None:
        await self._touch(self.device.call, "pressKey", key)

    async def press_code(self, code: int) -> None:
        await self._touch(self.device.call, "pressKeyCode", code)

    async def state(self) -> PhoneState:
        return await self.device.state()

    async def screenshot(self) -> str:
        """The screen as a JPEG in base64. Empty if the phone gives none."""
        return str(await self.device.call("takeScreenshot", 1, 90) or "")

    async def add_screenshot(self, failure: BaseException) -> None:
        """Add a screenshot to a failure, so that the owner can see what was in the way."""
        if isinstance(failure, PhoneFailure) and failure.trouble in (
            FailureCode.BLOCKED,
            FailureCode.UNREADABLE,
        ):
            with suppress(PhoneFailure):
                failure.screenshot = base64.b64decode(await self.screenshot())

    async def back(self) -> None:
        await self.press("back")

    async def fling(self, start: Point, end: Point) -> None:
        await self._touch(self.device.call, "swipe", *start, *end, _FLING_STEPS)

    async def drag(self, start: Point, end: Point) -> None:
        """The finger rests before it lifts, so that the list moves this far and no further."""
        share = _FIRST_STRETCH / max(math.dist(start, end), 2 * _FIRST_STRETCH)
        near = [round(one + (other - one) * share) for one, other in zip(start, end, strict=True)]
        await self._touch(self.device.call, "swipePoints", [*start, *near, *end, *end * _RESTS], _DRAG_STEPS)

    async def set_text(self, resource_ids: Collection[str], text: str, *, if_shows: str = "") -> bool:
        """Fill a field, but only if it still shows `if_shows`. Returns False if there is no such field.

        An empty field shows its placeholder.
        """
        # Given an instance, the server does not tap the field first, so no keyboard rises.
        return await self._fill(_with_ids(resource_ids, instance=0, **_showing(if_shows)), text) is not None

    async def fill_focused(self, text: str) -> None:
        await self._fill(_selector(focused=True), text)

    async def _fill(self, field: dict[str, Any], text: str) -> object:
        """Fill a field through accessibility, which leaves the keyboard setting and the clipboard alone."""
        if text:
            return await self._touch(self.device.call, "setText", field, text)
        await self._touch(self.device.call, "clearTextField", field)
        # The server answers the same whether or not it found the field.
        return True

    async def delete_characters(self, count: int) -> None:
        check_input_allowed(await self._touch(self.device.shell, "input keyevent" + " KEYCODE_DEL" * count))

    async def wake(self, state: PhoneState) -> None:
        # A lit lock screen goes dark within seconds, and the key does no harm if it has not.
        commands = ["input keyevent KEYCODE_WAKEUP"] if state.awake is False or state.keyguard_showing else []
        if state.awake and state.keyguard_showing:
            # The wake key does not put off a lit screen's timeout, which could come before the first digit.
            commands.append(f"input keyevent {_KEYCODE_UNKNOWN}")
        if commands:
            # A dark screen may have locked since its state was read.
            commands.append(_DISMISS)
            check_input_allowed(await self._touch(self.device.shell, "; ".join(commands)))
        if state.keyguard_showing and not state.needs_pin:
            await self._await_unlocked()

    async def dismiss_lock_screen(self) -> None:
        await self._touch(self.device.shell, _DISMISS)

    async def _await_unlocked(self) -> None:
        """A request to unlock that comes just after the wake can be lost."""
        for pause in _DISMISS_PAUSES:
            await self.clock.sleep(pause)
            state = await self.state()
            self.claim_activity()
            if not state.keyguard_showing or state.needs_pin:
                return
            if pause:
                await self.dismiss_lock_screen()

    async def give_back(self, found: PhoneState) -> None:
        with suppress(PhoneFailure):
            await self.renew_check()
        if self.taken_over:
            await self.device.pin.note_given_back()
            await self.device.stop_server()
            return
        # A phone that was locked is left dark. If we woke it again at once, many would not ask for the PIN.
        sleeps = found.awake is False or found.locked or self.device.pin.opened
        keys = ["HOME", "SLEEP"] if sleeps else ["HOME"]
        commands = [f"input keyevent KEYCODE_{key}" for key in keys]
        try:
            await self._touch(self.device.stop_server, *commands)
        except PhoneFailure:
            # These keys do no harm if pressed twice, and WhatsApp raises no alerts while it is in front.
            await self._touch(self.device.stop_server, *commands)
        await self.device.pin.note_given_back()

    async def _touch(self, call: Any, *arguments: Any) -> Any:
        async with self._turn:
            return await self._touch_in_turn(call, *arguments)

    async def _touch_in_turn(self, call: Any, *arguments: Any) -> Any:
        if self.taken_over:
            raise self.yield_to_owner()
        try:
            return await call(*arguments)
        finally:
            self.claim_activity()


@asynccontextmanager
async def borrow(
    device: Device,
    state: PhoneState,
    read_at: float,
    before_waking: Callable[[], Awaitable[None]] | None = None,
) -> AsyncIterator[ScreenSession]:
    """Take the screen of a phone that was in `state` at `read_at`. The caller holds the device's lock."""
    await device.stop_server()
    await device.recall_touch()
    unlocks = await device.pin.may_unlock(state)
    refuse_unless_free(device, state, read_at)
    session = ScreenSession(device)
    try:
        await device.start_server()
        # Starting takes long enough for the owner to have picked the phone up.
        recent = await session.check_for_owner()
        if (recent.wake_stamp, recent.sleep_stamp) != (state.wake_stamp, state.sleep_stamp):
            # The screen has timed out or lit up since then.
            read_at, state = device.clock.now(), await device.state()
            unlocks = await device.pin.may_unlock(state)
            refuse_unless_free(device, state, read_at)
    except BaseException:
        with suppress(PhoneFailure):
            await device.stop_server()
        raise
    try:
        if before_waking:
            await before_waking()
        await session.wake(state)
        if unlocks:
            await device.pin.enter(session)
        async with session.kept_lit(recent):
            yield session
    except BaseException as error:
        try:
            await session.add_screenshot(error)
            await session.give_back(state)
        except PhoneFailure as failure:
            log.warning("The phone could not be put back as it was: %s", failure)
        raise
    else:
        await session.give_back(state)
    finally:
        await device.remember_touch()


def refuse_unless_free(device: Device, state: PhoneState, read_at: float) -> None:
    if state.in_call:
        raise PhoneFailure(FailureCode.IN_USE, "The phone is in a call")
    if state.sim_locked and state.keyguard_showing:
        # Its pad can have the same id as the phone's, and three wrong tries block the card.
        raise PhoneFailure(FailureCode.LOCKED, "The SIM card is asking for its own PIN")
    if state.needs_pin and not device.pin.is_set:
        raise PhoneFailure(FailureCode.LOCKED, "The phone is locked")
    if state.idle_seconds is None and state.awake is not False:
        raise PhoneFailure(
            FailureCode.IN_USE, "The screen is on, and the phone does not say when it was last used"
        )
    if _owner_active(device, state, read_at):
        raise PhoneFailure(FailureCode.IN_USE, "The phone was used in the last minute")


def _owner_active(device: Device, state: PhoneState, asked_at: float) -> bool:
    idle = state.idle_seconds
    if idle is None or idle >= IDLE_SECONDS or state.only_woken:
        return False
    # If the clock was set back, our last touch lies in the future, and the activity may be the owner's.
    return asked_at - idle > device.touched_at + _STAMP_DELAY or device.touched_at > device.clock.now()


def _spare_seconds(state: PhoneState) -> float:
    """How long the screen stays on without a touch, less a margin for a slow call."""
    timeout = state.timeout_seconds or _SHORTEST_TIMEOUT
    return timeout - min(timeout / 2, _SHORTEST_TIMEOUT) - (state.idle_seconds or 0)


def _showing(dumped: str) -> dict[str, str]:
    """A selector's condition for this text. A dump has dots for emoji, but the phone has the true text."""
    longest = max(re.split(r"[.\r\n]", dumped), key=len)
    return {"text" if longest == dumped else "textContains": longest} if longest else {}


def _with_ids(resource_ids: Collection[str], **conditions: str | int) -> dict[str, Any]:
    return _selector(resourceIdMatches="|".join(sorted(resource_ids)), **conditions)


def _selector(**conditions: str | int) -> dict[str, Any]:
    from gateway.phone.transport import selector

    return selector(**conditions)
