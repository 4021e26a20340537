"""The link in a schedule: whether the phone has one, how its app behaves, and when it drops."""

import asyncio
import random
from contextlib import asynccontextmanager

from agent.system.background import background_tasks
from gateway.settings import open_config
from gateway.simulator.kdeconnect import KdeConnect
from gateway.simulator.kdeconnect_shade import Habits
from gateway.simulator.stand_ins import PHONE_NAME
from tests.support.link import pair

_TICK_SECONDS = 0.01
_QUIET_TICKS = 4


class Link:
    """It has dice of its own, so that a seed without a link does what it would do anyway."""

    def __init__(self, seed, phone, truth, note):
        self.dice = dice = random.Random(f"link {seed}")
        self.kind = dice.choices([None, "beside adb", "alone"], weights=(5, 4, 2))[0]
        self.app = None
        self._phone, self._truth, self._note = phone, truth, note
        self._habits = Habits(
            old_app=dice.random() < 0.1,
            reposts_reply=dice.random() < 0.85,
            labels_reply=dice.random() < 0.5,
            owner_as_title=dice.random() < 0.3,
            reply_clears_badge=dice.random() < 0.7,
            reposts_others=dice.random() < 0.7,
            loses_replies=dice.random() < 0.05,
        )

    @asynccontextmanager
    async def paired(self, home, is_dead, step):
        """A dead daemon's packets do nothing. A reply is a step, so a crash can come just after it."""
        if not self.kind:
            yield
            return
        self._note(f"LINK {self.kind}, {self._habits}")
        async with KdeConnect(self._phone, habits=self._habits) as self.app:
            pair(home, self.app, PHONE_NAME, adb=self.kind == "beside adb")
            reply, list_all = self.app.shade.reply, self.app.shade.list_all
            # For each handle that a listing gave, how many changes had been made by then.
            changes, listed = self._truth.changes, {}

            def list_and_note():
                before = set(self.app.shade._handles)
                list_all()
                listed.update(dict.fromkeys(set(self.app.shade._handles) - before, len(changes)))

            def reply_unless_dead(handle, text):
                if not is_dead():
                    self._note(f"LINK REPLY {text[:24]!r}")
                    reply(handle, text)
                    for change in changes[listed.get(handle, len(changes)) :]:
                        change.crossed += (text,)
                    step()
                    if self.dice.random() < 0.1:
                        self.drop()

            self.app.shade.reply, self.app.shade.list_all = reply_unless_dead, list_and_note
            yield

    @asynccontextmanager
    async def timed(self, daemon, progress):
        """Time passes whenever the link waits for something that does not come."""
        self._daemon, self._progress = daemon, progress
        async with background_tasks(*([self._pass_time()] if self.kind else [])):
            yield

    async def _pass_time(self):
        while True:
            await self._until_quiet()
            is_waiting = not all(each.is_set() for each in self._daemon.whatsapp.link.idle_events(PHONE_NAME))
            if (is_waiting or self._is_connecting()) and not (
                self._is_in_round() or self._phone.clock.stopped
            ):
                await self._phone.clock.jump(2)

    def _is_in_round(self):
        """A round that lost the phone has left its server running there."""
        work = self._daemon.whatsapp._work.get(PHONE_NAME)
        return self._phone.u2 and not (work and work.request.idle.is_set())

    def _is_connecting(self):
        return self.app._is_reachable and not self.app.is_connected

    async def _until_quiet(self):
        quiet, before = 0, None
        while quiet < _QUIET_TICKS:
            await asyncio.sleep(_TICK_SECONDS)
            now = self._progress(), len(self.app.received), self._daemon.database._lock.locked()
            quiet, before = quiet + 1 if now == before and not now[2] else 0, now

    async def settled(self, world):
        """Packets on their way are no work that the daemon knows of."""
        await world.settled()
        while self.kind:
            before = self._progress()
            await self._until_quiet()
            await world.settled()
            if self._progress() == before and not self._is_connecting():
                return

    def drop(self):
        self._note("LINK DROPPED")
        self.app.drop_link()

    def begin_episode(self):
        """Return whether the screen is out of reach."""
        if not self.kind:
            return False
        self.app.set_reachable(is_reachable := self.dice.random() < 0.85)
        if not is_reachable:
            self._note("LINK is away")
        if is_locked := self.dice.random() < 0.6:
            self._note("LOCKED")
            self._phone.lock()
        return is_locked or self.kind == "alone"

    def end_episode(self):
        if self.kind:
            self._phone.remove_lock()

    def calm_down(self, home):
        """The oracle asks for every message, even those that raised no notification. So adb comes too."""
        if self.kind:
            self.app.set_reachable(True)
            open_config(home).update({("phones", PHONE_NAME, "adb"): True})
