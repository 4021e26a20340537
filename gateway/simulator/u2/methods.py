"""The RPC methods of the uiautomator2 server, under their own names."""

import asyncio
import base64
import math
from contextlib import suppress
from itertools import pairwise

from gateway.simulator.android import touch
from gateway.simulator.faults import Unsupported
from gateway.simulator.phone import U2Process, VirtualPhone
from gateway.simulator.screens.conversation import ConversationScreen
from gateway.simulator.screens.picture import screenshot
from gateway.simulator.screens.view import HEIGHT, WIDTH, ViewNode, to_xml
from gateway.simulator.u2.selector import BITS, Selector, describe, select

STEP_SECONDS, POLL_SECONDS = 0.005, 0.1
# How long calls take on a paced phone. The counts come from the real server, and the two times are estimates.
FRAME_SECONDS, SEARCH_SECONDS = 1 / 60, 0.01
SEARCHES_FOR_INFO = 16
# Android takes a finger's speed from this much of its latest movement.
SPEED_WINDOW_SECONDS = 0.1


class NotFound(Exception):
    pass


class U2Methods:
    def __init__(self, phone: VirtualPhone) -> None:
        self._phone = phone

    async def _spend(self, seconds: float) -> None:
        if self._phone.latency.call:
            await self._phone.clock.sleep(seconds)

    async def _search(self, times: int = 1) -> None:
        self._phone.calls.searches += times
        await self._spend(times * SEARCH_SECONDS)

    def _all(self, selector: Selector) -> list[ViewNode]:
        # With an instance the server uses Android's older interface, which sees only the active window.
        return select(self._phone.display.read()[: 1 if "instance" in selector else None], selector)

    async def _first(self, selector: Selector, searches: int = 2) -> ViewNode:
        """The server looks once to choose an interface, unless there is an instance, and then again."""
        await self._search(1 if "instance" in selector else searches)
        if found := self._all(selector):
            return found[0]
        raise NotFound(selector)

    async def _wait(self, selector: Selector, milliseconds: int, *, present: bool) -> bool:
        clock = self._phone.clock
        deadline = clock.now() + milliseconds / 1000
        while True:
            free_retry = milliseconds > 0 and self._phone.display.counting_reads
            if bool(self._all(selector)) == present:
                return True
            if not free_retry:
                if (left := deadline - clock.now()) <= 0:
                    return False
                await clock.sleep(min(POLL_SECONDS, left))

    async def _drag(self, points: list[touch.Point], steps: int) -> bool:
        """Each segment has one move fewer than it has steps, and each move waits for the app's next frame."""
        moves = max(1, steps - 1)
        await self._spend(FRAME_SECONDS * moves * (len(points) - 1))
        lengths = [math.dist(*segment) for segment in pairwise(points)]
        rests = next((count for count, length in enumerate(reversed(lengths)) if length), len(lengths))
        # The finger must rest long enough to stop the list even on the quickest phone.
        has_stopped = rests == len(lengths) or rests * moves * STEP_SECONDS >= SPEED_WINDOW_SECONDS
        if rests:
            self._hold(points[0][1] - points[-1][1])
        speed = 0 if has_stopped else lengths[-1 - rests] / (max(1, steps) * STEP_SECONDS)
        touch.swipe(self._phone, points[0], points[-1], speed)
        return True

    def _hold(self, upwards: float) -> None:
        """On a slow phone, any rest of the finger may count as a long press."""
        screen = self._phone.screen
        if isinstance(screen, ConversationScreen) and screen.chat.group:
            screen.draw()
            if upwards - touch.TOUCH_SLOP > screen.distance_to_end:
                self._phone.errors.append(f"a voice chat was started in {screen.chat.title}")

    async def deviceInfo(self) -> dict[str, object]:
        windows = self._phone.display.read()
        return {
            "currentPackageName": windows[0].package if windows else None,
            "displayWidth": WIDTH,
            "displayHeight": HEIGHT,
            "displayRotation": 0,
            "displaySizeDpX": 411,
            "displaySizeDpY": 914,
            "naturalOrientation": True,
            "productName": "virtual",
            "screenOn": self._phone.screen_on,
            "sdkInt": 34,
        }

    async def dumpWindowHierarchy(
        self, compressed: bool, max_depth: int = 50, active_only: bool = False
    ) -> str:
        if compressed or max_depth < 30:
            raise Unsupported("compressed and shallow dumps are not drawn")
        return to_xml(self._phone.display.read()[: 1 if active_only else None])

    async def takeScreenshot(self, scale: float, quality: int) -> str:
        windows = self._phone.lit_windows()
        return base64.b64encode(await asyncio.to_thread(screenshot, windows, "JPEG")).decode()

    async def exist(self, selector: Selector) -> bool:
        return bool(self._all(selector))

    async def count(self, selector: Selector) -> int:
        return len(self._all(selector))

    async def waitForExists(self, selector: Selector, milliseconds: int) -> bool:
        return await self._wait(selector, milliseconds, present=True)

    async def waitUntilGone(self, selector: Selector, milliseconds: int) -> bool:
        return await self._wait(selector, milliseconds, present=False)

    async def objInfo(self, selector: Selector) -> dict[str, object]:
        return describe(await self._first(selector, searches=1))

    async def objInfoOfAllInstances(self, selector: Selector) -> list[dict[str, object]]:
        """The real server finds these in a way that does not give their ids."""
        found = self._all(selector)
        await self._search(1 + SEARCHES_FOR_INFO * len(found))
        return [describe(node) | {"resourceName": None} for node in found]

    async def getText(self, selector: Selector) -> str | None:
        return (await self._first(selector)).text or ("" if "instance" in selector else None)

    async def setText(self, selector: Selector, text: str) -> bool:
        """Taps the field first, unless there is an instance. It succeeds even if the text is not taken."""
        return await self._fill(selector, text, taps="instance" not in selector)

    async def clearTextField(self, selector: Selector) -> None:
        await self._fill(selector, "", taps=False)

    async def _fill(self, selector: Selector, text: str, *, taps: bool) -> bool:
        seen = await self._first(selector)
        if taps:
            touch.tap(self._phone, *seen.centre)
        # Android counts an accessibility action as user activity.
        self._phone.last_activity = self._phone.clock.now()
        if (field := touch.focused_field(self._phone)) and field.resource_id == seen.resource_id:
            touch.replace_text(self._phone, field, text)
        return True

    async def click(self, target: Selector | float, y: float = 0) -> bool:
        point = (await self._first(target)).centre if isinstance(target, dict) else (target, y)
        touch.tap(self._phone, *point)
        return True

    @property
    def _process(self) -> U2Process:
        assert self._phone.u2
        return self._phone.u2

    async def registerClickUiObjectWatcher(
        self, name: str, conditions: list[Selector], target: Selector
    ) -> None:
        self._process.watchers[name] = (conditions, target)

    async def removeWatcher(self, name: str) -> None:
        self._process.watchers.pop(name, None)

    async def resetWatcherTriggers(self) -> None:
        self._process.triggered.clear()

    async def hasWatcherTriggered(self, name: str) -> bool:
        return name in self._process.triggered

    async def runWatchers(self) -> None:
        """Each selector is a search of its own, through the older interface. The server logs any error."""

        async def find(selector: Selector) -> ViewNode:
            return await self._first(selector | {"instance": 0, "mask": selector["mask"] | BITS["instance"]})

        process = self._process
        for name, (conditions, target) in process.watchers.items():
            with suppress(NotFound):
                for condition in conditions:
                    await find(condition)
                process.triggered.add(name)
                touch.tap(self._phone, *(await find(target)).centre)

    async def swipe(self, x1: float, y1: float, x2: float, y2: float, steps: int) -> bool:
        return await self._drag([(x1, y1), (x2, y2)], steps)

    async def swipePoints(self, coordinates: list[float], steps_a_segment: int) -> bool:
        return await self._drag(list(zip(coordinates[::2], coordinates[1::2], strict=True)), steps_a_segment)

    async def pressKey(self, key: str) -> bool:
        touch.press(self._phone, {"delete": "DEL"}.get(key, key.upper()))
        return True

    async def pressKeyCode(self, code: int) -> bool:
        touch.press(self._phone, code)
        return True

    async def wakeUp(self) -> None:
        touch.press(self._phone, "WAKEUP")

    async def sleep(self) -> None:
        touch.press(self._phone, "SLEEP")

    async def isScreenOn(self) -> bool:
        return self._phone.screen_on

    async def getClipboard(self) -> str | None:
        return self._phone.clipboard

    async def setClipboard(self, label: str | None, text: str) -> None:
        self._phone.clipboard = text

    async def pasteClipboard(self) -> None:
        touch.type_text(self._phone, self._phone.clipboard or "")
