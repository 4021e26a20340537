"""One phone's worker: a loop of named states that says when a round or a sweep runs."""

import logging
from enum import Enum, auto

from agent.system.clock import Clock
from gateway.whatsapp.deciding.tasks import MAX_SETTLING_TIMES
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.worker.phone_work import PhoneWork

log = logging.getLogger(__name__)

NO_PHONE = ""
"""The name under which alerts are relayed while no phone is set up."""

TICK_SECONDS = 15.0
"""How often the worker checks for work that has come due, or that another process has stored."""


class State(Enum):
    RESTING = auto()
    CHECKING = auto()
    """Finding out whether there is anything to do."""
    SETTLING = auto()
    """A round is wanted, and starts once alerts have stopped for a moment."""
    WORKING = auto()
    SWEEPING = auto()
    """In a round that nobody asked for, to find messages that raised no notification."""
    STOPPED = auto()
    """The phone is no longer in the settings."""


class Worker:
    """Each state has a method, which returns the next state."""

    def __init__(self, work: PhoneWork, clock: Clock, config: SettingsFile) -> None:
        self.work = work
        self._request = work.request
        self._clock = clock
        self._config = config
        self._tick_at = 0.0

    async def run(self) -> None:
        steps = {
            State.RESTING: self._rest,
            State.CHECKING: self._check,
            State.SETTLING: self._settle,
            State.WORKING: self._work,
            State.SWEEPING: self._sweep,
        }
        state = State.CHECKING
        async with self.work.running():
            while state is not State.STOPPED:
                try:
                    state = await steps[state]()
                except Exception as error:
                    log.exception("The WhatsApp worker failed")
                    state, self._tick_at = State.RESTING, self._clock.steady() + TICK_SECONDS
                    await self.work.recover(error)

    async def _rest(self) -> State:
        if not self._request.made.is_set() and (left := self._seconds_to_next_check()) > 0:
            self._request.idle.set()
            await self._clock.wait(self._request.made, min(left, TICK_SECONDS))
            self._request.idle.clear()
        return State.CHECKING if self.work.phone in (self._config().phones or [NO_PHONE]) else State.STOPPED

    async def _check(self) -> State:
        self.work.tasks.raise_failure()
        if self._request.made.is_set():
            return State.SETTLING
        if self._seconds_to_next_check() > 0:
            return State.RESTING
        self._tick_at = self._clock.steady() + TICK_SECONDS
        if await self.work.is_round_due():
            return State.WORKING
        if await self.work.is_sweep_due():
            return State.SWEEPING
        await self.work.do_upkeep()
        return State.RESTING

    async def _settle(self) -> State:
        request, seconds = self._request, self._config().whatsapp.settle_seconds
        latest = self._clock.steady() + seconds * MAX_SETTLING_TIMES
        request.made.clear()
        while not request.at_once and (left := min(seconds, latest - self._clock.steady())) > 0:
            if not await self._clock.wait(request.made, left):
                break
            request.made.clear()
        return State.WORKING

    async def _work(self) -> State:
        await self.work.run_and_report()
        return State.RESTING

    async def _sweep(self) -> State:
        await self.work.sweep()
        return State.RESTING

    def _seconds_to_next_check(self) -> float:
        return min(self._tick_at, self.work.retries.due_at) - self._clock.steady()
