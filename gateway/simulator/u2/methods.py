"""The RPC methods of the uiautomator2 server, under their own names."""

import asyncio
import base64
import math

from gateway.simulator.android import touch
from gateway.simulator.faults import Unsupported
from gateway.simulator.phone import VirtualPhone
from gateway.simulator.screens.picture import screenshot
from gateway.simulator.screens.view import HEIGHT, WIDTH, Node, to_xml
from gateway.simulator.u2.selector import Selector, describe, select

STEP_SECONDS, POLL_SECONDS = 0.005, 0.1


class NotFound(Exception):
    pass


class Methods:
    def __init__(self, phone: VirtualPhone) -> None:
        self._phone = phone

    def _all(self, selector: Selector) -> list[Node]:
        return select(self._phone.display.read(), selector)

    def _first(self, selector: Selector) -> Node:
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
        if self._phone.latency.call:
            await self._phone.clock.sleep(STEP_SECONDS * steps * (len(points) - 1))
        touch.swipe(
            self._phone, points[0], points[-1], math.dist(*points[-2:]) / (max(1, steps) * STEP_SECONDS)
        )
        return True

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
        return describe(self._first(selector))

    async def objInfoOfAllInstances(self, selector: Selector) -> list[dict[str, object]]:
        """The real server finds these in a way that does not give their ids."""
        return [describe(node) | {"resourceName": None} for node in self._all(selector)]

    async def getText(self, selector: Selector) -> str | None:
        return self._first(selector).text or None

    async def setText(self, selector: Selector, text: str) -> bool:
        """Taps the field first, and reports success whether or not the text was taken."""
        seen = self._first(selector)
        touch.tap(self._phone, *seen.centre)
        if (field := touch.focused_field(self._phone)) and field.resource_id == seen.resource_id:
            touch.replace_text(self._phone, field, text)
        return True

    async def clearTextField(self, selector: Selector) -> None:
        await self.setText(selector, "")

    async def click(self, target: Selector | float, y: float = 0) -> bool:
        point = self._first(target).centre if isinstance(target, dict) else (target, y)
        touch.tap(self._phone, *point)
        return True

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
