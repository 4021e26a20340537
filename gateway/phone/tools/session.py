"""The assistant's use of one phone. It keeps the phone between steps, until it is idle or out of time."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from gateway.phone.device import Device
from gateway.phone.dump import Bounds, UnreadableDump, dotted
from gateway.phone.failure import FailureCode, PhoneFailure
from gateway.phone.session import ScreenSession, borrow
from gateway.phone.tools.outline import Outline, TrueWords, outline_of

log = logging.getLogger(__name__)

IDLE_SECONDS = 30.0
LONGEST_HOLD_SECONDS = 90.0
"""After this, a round that waits for the phone goes before the next step."""
TASK_SECONDS = 600.0
"""A step that comes later than this starts a new task, from whatever the phone shows."""

_PAUSES = (0, 0, 0, 0.1, 0.1, 0.2, 0.4, 0.6)
_HOME_INTENT = "am start -a android.intent.action.MAIN -c android.intent.category.HOME"
_HAS_EMOJI = "(?s).*[\U00010000-\U0010ffff].*"


class Session:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.shown: Outline | None = None
        """The screen that the model saw last."""
        self.first_number = 1
        """Numbering continues from screen to screen, so that an old number matches no control."""
        self._interrupted = False
        """The phone has been given back, and so sent Home, since that screen."""
        self._step = asyncio.Lock()
        self._held = AsyncExitStack()
        self._borrowed: ScreenSession | None = None
        self._taken_at = self._used_at = -math.inf
        self._watcher: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def step(self) -> AsyncIterator[ScreenSession]:
        clock = self.device.clock
        async with self._step:
            if clock.steady() - self._taken_at >= LONGEST_HOLD_SECONDS:
                await self.give_back()
            try:
                yield self._borrowed or await self._take()
            except BaseException:
                await self.give_back()
                raise
            finally:
                self._used_at = clock.steady()

    @property
    def app_to_return_to(self) -> str | None:
        is_same_task = self.device.clock.steady() - self._used_at < TASK_SECONDS
        return self.shown.app if self.shown and self._interrupted and is_same_task else None

    async def leave(self) -> None:
        """Give the phone back, and do not come back to this app."""
        await self.give_back()
        self._interrupted = False

    def show(self, screen: Outline) -> str:
        if self.shown and self.shown != screen:
            self.first_number += len(self.shown.controls)
        self.shown, self._interrupted = screen, False
        return screen.text(self.first_number)

    async def look(
        self, screen_session: ScreenSession, *, unlike: Outline | None = None, launching: bool = False
    ) -> Outline:
        """Wait until the screen stops changing.

        If an earlier screen is given, wait briefly for a different one.
        """
        screen, xml = None, ""
        for pause in _PAUSES:
            if pause:
                await screen_session.clock.sleep(pause)
            earlier, xml = xml, await screen_session.dump(checking_for_owner=not launching)
            if launching:
                # A launch is stamped as activity when it finishes, not when it is asked for.
                screen_session.claim_activity()
            with suppress(UnreadableDump):
                screen = outline_of(xml, await self._true_words(xml)) if xml != earlier else screen
                if screen and xml == earlier and screen != unlike:
                    break
        if screen is None:
            raise PhoneFailure(FailureCode.UNREADABLE, "The screen cannot be read")
        return screen

    async def give_back(self) -> None:
        if self._borrowed:
            self._borrowed, self._interrupted = None, True
        try:
            await self._held.aclose()
        except PhoneFailure as failure:
            log.warning("The phone could not be put back as it was: %s", failure)

    async def close(self) -> None:
        async with self._step:
            if self._watcher:
                self._watcher.cancel()
            await self.give_back()

    async def _take(self) -> ScreenSession:
        device = self.device
        await self._held.enter_async_context(device.lock)
        read_at = device.clock.now()
        state = await device.state()
        hidden = state.awake is False or state.keyguard_showing
        if hidden and not state.in_call and (not state.device_locked or device.pin.is_set):
            # A chat left open behind the dark screen would lose its badge on waking.
            await device.shell(_HOME_INTENT)
        self._borrowed = await self._held.enter_async_context(borrow(device, state, read_at))
        self._taken_at = device.clock.steady()
        if hidden:
            await self.look(self._borrowed, launching=True)
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._give_back_when_idle())
        return self._borrowed

    async def _give_back_when_idle(self) -> None:
        clock = self.device.clock
        while True:
            async with self._step:
                left = self._used_at + IDLE_SECONDS - clock.steady()
                if left <= 0 or not self._borrowed:
                    return await self.give_back()
            await clock.sleep(left)

    async def _true_words(self, xml: str) -> TrueWords:
        from gateway.phone.transport import selector

        words = {}
        for condition, key in (("textMatches", "text"), ("descriptionMatches", "contentDescription")):
            nodes = (
                await self.device.call("objInfoOfAllInstances", selector(**{condition: _HAS_EMOJI}))
                if ".." in xml
                else ()
            )
            for node in filter(None, nodes or ()):
                for box in (node["bounds"], node["visibleBounds"]):
                    words[Bounds(**box), dotted(node[key] or "")] = node[key] or ""
        return words
