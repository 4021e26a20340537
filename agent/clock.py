"""The one source of time, passed in so that a test can run a day in seconds."""

import asyncio
import time


class Clock:
    def now(self) -> float:
        """Seconds since the epoch."""
        return time.time()

    async def wait(self, event: asyncio.Event, seconds: float) -> bool:
        """Wait until the event is set or the time has passed. Say whether it was set."""
        try:
            async with asyncio.timeout(seconds):
                await event.wait()
        except TimeoutError:
            return False
        return True

    async def sleep(self, seconds: float) -> None:
        await self.wait(asyncio.Event(), seconds)
