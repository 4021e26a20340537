"""One seeded stretch of life for the whole daemon, with everything going wrong, and then the oracle.

To see what a seed does: python -m tests.support.schedules.schedule SEED
"""

import asyncio
import random
import re
import sqlite3
import sys
import tempfile
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path

from aiohttp import web_app

from agent.engines.scripted import ScriptedEngine
from agent.system.home import Home
from gateway.daemon.wiring import running_daemon
from gateway.settings import open_config
from gateway.simulator.chats import BUSINESS, WHATSAPP
from gateway.simulator.clock import MONDAY_MORNING, VirtualClock
from gateway.simulator.faults import LinkDropped, ServerError
from gateway.simulator.makes import MAKES
from gateway.simulator.phone import VirtualPhone
from gateway.simulator.stand_ins import PHONE_NAME, stand_ins
from gateway.whatsapp.deciding.tasks import LONGEST_WAIT_SECONDS
from gateway.whatsapp.model import ChatRule, Mode
from gateway.whatsapp.store.phones import DIGESTS_IN_RESERVE
from tests.support.schedules import oracle, waiting
from tests.support.schedules.link import Link
from tests.support.schedules.people import NEVER, TAG, Contacts, Model, Owner, Truth
from tests.support.world import World

_WRITE = re.compile(r"\s*(COMMIT|INSERT|UPDATE|DELETE|REPLACE)")
_MAX_CALLS = 4000
# How often the owner acts just as we type, which chance alone would hardly ever bring about.
_TYPING_RACES = 0.05


class JumpingClock(VirtualClock):
    """A short sleep passes at once, and a jump does not stop for those who wait."""

    phone_is_waiting = stopped = False

    async def sleep(self, seconds):
        if seconds > 5 or self.stopped:
            await super().sleep(seconds)
        else:
            await self.jump(seconds)

    async def wait(self, event, seconds):
        if seconds != LONGEST_WAIT_SECONDS:
            return await super().wait(event, seconds)
        self.phone_is_waiting = True
        try:
            return await super().wait(event, seconds)
        finally:
            self.phone_is_waiting = False

    async def jump(self, seconds):
        await self._move_to(self.now() + seconds)


class Schedule:
    """A step is a device call or a write to the database. `crash_at` replaces the random crashes."""

    def __init__(self, seed, *, crash_at=None):
        self.seed, self.story, self.steps, self.crashes = seed, [], 0, 0
        self._dice = dice = random.Random(seed)
        self._clock = JumpingClock(MONDAY_MORNING + dice.randrange(60))
        self.phone = phone = VirtualPhone(
            self._clock,
            language=dice.choice(["en", "es", "pt"]),
            packages=(dice.choice([WHATSAPP, BUSINESS]),),
            make=dice.choice(list(MAKES)),
        )
        phone.faults.stale_reads = dice.choice([0, 0, 0, 1, 2])
        phone.faults.no_jid_route = dice.random() < 0.5
        phone.faults.u2_outlives_stream = dice.random() < 0.5
        phone.calls.before.append(self._before_call)
        phone.calls.after.append(self._after_call)
        self.truth = Truth()
        self._contacts = Contacts(phone.whatsapp, dice, self.truth, self.story.append)
        self._owner = Owner(phone, self._contacts.chats, dice, self.truth, self.story.append)
        self._link = Link(seed, phone, self.truth, self.story.append)
        self._alerts, self._thoughts, self._events = [], [], {}
        if dice.random() < 0.7:
            phone.whatsapp.on_notification.append(lambda *shown: self._alerts.append(shown))
        self._episodes, self._calls = dice.choice([1, 2, 2, 3]), 0
        self._crash_at, self._draws_crashes = crash_at, crash_at is None
        self._on_disk, self._typing_races = None, _TYPING_RACES

    async def run(self, home):
        """The faults that the oracle finds."""
        async with stand_ins(self.phone) as outside:
            merge_minutes = self._dice.choice([0, 40])
            settings = {"whatsapp.settle_seconds": 0, "whatsapp.merge_minutes": merge_minutes}
            open_config(home).update(outside.settings | settings)
            model = ScriptedEngine(Model(self.seed, self.truth, self.story.append, self._think).decide)
            self._world = World(home, self.phone, outside.adb, outside.telegram, model)
            step = partial(self._step, asyncio.get_running_loop())
            async with self._link.paired(home, lambda: self._on_disk, step):
                while (faults := await self._live()) is None:
                    await self._lie_dead()
        # It would keep a thousand daemons alive, with their phones.
        web_app._cached_build_middleware.cache_clear()
        return faults + self.phone.errors

    # The daemon's lives

    async def _live(self):
        self._died = asyncio.Event()
        async with self._daemon():
            play, death = asyncio.create_task(self._play()), asyncio.create_task(self._died.wait())
            try:
                await asyncio.wait([play, death], return_when=asyncio.FIRST_COMPLETED)
                return None if self._on_disk else play.result()
            finally:
                play.cancel()
                death.cancel()

    @asynccontextmanager
    async def _daemon(self):
        world, loop = self._world, asyncio.get_running_loop()
        async with running_daemon(world.home, self._clock, world.model) as world.daemon:
            connection = world.daemon.database._connection
            # What a crash leaves is copied from the file, so nothing depends on its reaching the disk.
            await world.daemon.database.run("PRAGMA synchronous = OFF")
            if not self.crashes:
                await world.daemon.whatsapp.store.rules.put(ChatRule(NEVER, Mode.NEVER))

            def before_statement(sql):
                if (write := _WRITE.match(sql)) and (write[1] == "COMMIT" or not connection.in_transaction):
                    self._step(loop)

            await connection.set_trace_callback(before_statement)
            async with self._link.timed(world.daemon, lambda: (self.steps, len(self.story))):
                yield

    def _step(self, loop):
        """After a crash, nothing that the daemon does reaches the disk, the phone or Telegram."""
        self.steps += 1
        if self._crash_at is not None and self.steps >= self._crash_at and not self._on_disk:
            self._crash_at, self._on_disk = None, sqlite3.connect(":memory:", check_same_thread=False)
            self._world.telegram._down = self._clock.stopped = True
            with closing(sqlite3.connect(self._world.home.database)) as live:
                live.backup(self._on_disk)
            self.story.append("CRASH")
            loop.call_soon_threadsafe(self._died.set)

    async def _lie_dead(self):
        self.phone.drop_link()
        with closing(self._on_disk), closing(sqlite3.connect(self._world.home.database)) as live:
            self._on_disk.backup(live)
        self._on_disk, self._world.telegram.down, self._clock.stopped = None, False, False
        self.crashes += 1
        await self._interval()
        if self._draws_crashes and self._dice.random() < 0.2:
            self._crash_at = self.steps + self._dice.randrange(1, 40)

    # What happens

    async def _play(self):
        dice = self._dice
        await self._settled()
        while self._episodes:
            self._episodes -= 1
            await self._interval()
            has_no_screen = self._link.begin_episode()
            for _ in range(dice.choice([1, 2, 4])):
                self._contacts.write()
            events = [self._contacts.write] * dice.choice([0, 1, 2, 4])
            events += [self._contacts.change] * dice.choice([0, 0, 1, 2])
            events += [each for each in self._mishaps() if dice.random() < 0.2]
            self._events = {self._calls + dice.randrange(1, 45): event for event in events}
            if dice.random() < 0.5 and (step := dice.randrange(1, 90)) and self._draws_crashes:
                self._crash_at = self.steps + step
            if has_no_screen:
                await self._play_without_screen()
            await self._round()
            if dice.random() < 0.3:
                self._contacts.change()
            if dice.random() < 0.6:
                await self._use_telegram()
                await self._settled()
        self._crash_at, self._events, self._typing_races = None, {}, 0
        return await self._judge()

    async def _play_without_screen(self):
        """No device call brings the events about, so they come while the link is at work."""
        events, self._events, link = self._events, {}, self._link
        for _, event in sorted(events.items()):
            await asyncio.sleep(link.dice.choice([0, 0.002, 0.01, 0.05]))
            if event in (LinkDropped, ServerError):
                link.drop()
            elif work := event():
                await work
        await self._settled()

    async def _settled(self):
        await self._link.settled(self._world)

    def _mishaps(self):
        return self._owner.act, self._use_telegram, LinkDropped, ServerError, self._unplug

    async def _interval(self):
        """Time passes between rounds, or while the daemon is down."""
        dice, phone = self._dice, self.phone
        self._unlock()
        self._owner.put_phone_down()
        contacts = self._contacts
        chances = {contacts.write: 0.3, contacts.change: 0.2, self._rename: 0.15}
        for event, chance in (chances | {self._owner.act: 0.15, phone.sleep: 0.15}).items():
            if dice.random() < chance:
                event()
        self._owner.put_phone_down()
        if dice.random() < 0.15:
            self.story.append("Android ends WhatsApp")
            phone.force_stop(phone.whatsapp.package)
        phone.link = "device"
        # Nobody is woken yet, so that no round races with what comes next.
        self._clock._origin += dice.choice([2, 65, 65, 700])

    def _unlock(self):
        was_locked = self.phone.locked
        self._link.end_episode()
        if was_locked:
            self._owner.see_after_unlocking()

    def _rename(self):
        with closing(sqlite3.connect(self._world.home.database)) as database:
            known = database.execute("SELECT 1 FROM chat_rules WHERE mode = 'never' AND chat_id").fetchone()
        self._contacts.rename(is_never_known=bool(known))

    async def _round(self):
        self.story.append("ROUND")
        chat, message = self._alerts[-1] if self._alerts else (None, None)
        self._alerts.clear()
        carried = (chat.title, message.text) if chat and message.text and not chat.group else ()
        await self._world.round(*carried)
        await self._settled()

    def _unplug(self):
        self.story.append("UNPLUGGED")
        self.phone.link = "offline"

    async def _use_telegram(self):
        """Press a card's button, once or twice, answer it in other words, or order a message by name."""
        dice, telegram, whatsapp = self._dice, self._world.telegram, self._world.daemon.whatsapp
        await self._flushed()
        cards = [shown for shown in telegram.owner.received if "Skip" in shown.buttons]
        if self._on_disk:
            return
        if not cards:
            if dice.random() < 0.4:
                title = dice.choice(self._contacts.chats).title
                named = [chat for chat in self._contacts.chats if chat.title == title]
                text = self.truth.answer("by order", named if len(named) == 1 else [])
                self.story.append(f"ORDER {text} to {title}")
                await whatsapp.store.outbox.queue_for_recipient(PHONE_NAME, title, text, key=text)
                whatsapp.wake(PHONE_NAME)
            return
        card, count = dice.choice(cards), len(telegram.owner.received)
        if (tag := TAG.search(card.text)) and dice.random() < 0.3:
            telegram.owner.write(
                self.truth.answer("in my words", [self.truth.chat_of[tag[0]]]), reply_to=card
            )
            await telegram.until(lambda: self._on_disk or len(telegram.owner.received) > count)
            card = telegram.owner.received[-1]
        if card.buttons:
            label = "Send" if "Send" in card.buttons and dice.random() < 0.8 else dice.choice(card.buttons)
            self.story.append(f"PRESS {label} on {card.text[:30]!r}")
            if label == "Send" and "Look at the chat" in card.text:
                self.truth.warnings_overruled.append((card.text, list(self.truth.changes)))
            if label == "Skip":
                title = self.truth.first_title(card.text.partition("\n")[0].partition(" ")[2])
                self.truth.skipped |= {
                    each for each in self._contacts.chats if self.truth.first_title(each.title) == title
                }
            presses = [telegram.owner.tap(card, label) for _ in range(dice.choice([1, 2]))]
            await telegram.until(lambda: self._on_disk or presses[-1].toast is not None)

    async def _flushed(self):
        while not self._on_disk and await self._world.daemon.telegram.notices.queued():
            await asyncio.sleep(0.002)

    async def _judge(self):
        world = self._world
        self.story.append("CALM")
        self._unlock()
        self._link.calm_down(world.home)
        self._owner.put_phone_down()
        self.phone.link = "device"
        self._clock._origin += 65
        await world.round()
        await self._settled()
        await self._answer_rename_questions()
        # Long enough for a digest that waits to be merged. The link's many digests can use up the reserve.
        self._clock._origin += (41 + 40 * DIGESTS_IN_RESERVE * bool(self._link.kind)) * 60
        await self._clock.jump(0)
        await self._settled()
        self.story += world.told
        return await oracle.faults(self.truth, world, world.settled) + await waiting.faults(self.truth, world)

    async def _answer_rename_questions(self):
        """A new name that may be the `never` chat's is held closed until the owner says which it is."""
        world, owner = self._world, self._world.telegram.owner
        for text in list(world.told):
            asked = re.match(r"🙈 (.+)\n.*\n.*: (/mode \S+ never)\n.*: (/mode \S+ default)", text)
            if asked:
                count = len(owner.received)
                owner.write(asked[2 if self.truth.first_title(asked[1]) == NEVER else 3])
                await world.telegram.until(lambda count=count: len(owner.received) > count)
                await world.settled()

    # The phone and the model

    async def _before_call(self, device_call):
        if self._on_disk:
            raise LinkDropped
        if not works_screen(device_call):
            return
        self._calls += 1
        assert self._calls < _MAX_CALLS, "the rounds never end"
        await self._let_decisions_catch_up()
        self._clock._origin += 0.3
        self._owner.watch()
        event = self._events.pop(self._calls, None)
        if device_call.name == "setText" and not event and self._dice.random() < self._typing_races:
            event = self._owner.act
        if event in (LinkDropped, ServerError):
            self.story.append(f"{event.__name__} at {device_call.name}")
            self.phone.calls.fail(device_call.number, event, after=True)
            if self._dice.random() < 0.5:
                raise event
        elif event == self._owner.act:
            self._let_owner_act(device_call)
        elif event == self._contacts.write:
            event(before_look=device_call.name == "dumpWindowHierarchy")
        elif event and (work := event()):
            await work
        self._owner.watch()
        self._step(asyncio.get_running_loop())
        if self._on_disk or self.phone.link != "device":
            raise LinkDropped

    def _let_owner_act(self, device_call):
        app, lags = self.phone.whatsapp, self.phone.faults.stale_reads > 0
        ours = app.open_chat
        # While its screen lags, the virtual phone finds a box on the old screen and fills the new one's.
        self._owner.act(may_open_chat=not (lags and device_call.name == "clearTextField"))
        theirs = app.open_chat
        if device_call.name == "setText" and ours and theirs and (lags or not theirs.draft):
            breaks = {LinkDropped, ServerError, self._unplug}.intersection(self._events.values())
            is_seen = self._crash_at is None and not breaks
            self.truth.raced.append((theirs, device_call.params[1], is_seen))

    def _after_call(self, device_call):
        is_look = device_call.name == "dumpWindowHierarchy"
        self.truth.note_call(self.phone.whatsapp, is_look=is_look, stale_reads=self.phone.faults.stale_reads)
        if works_screen(device_call):
            chat, inputs = self.phone.whatsapp.open_chat, self.phone.inputs
            touch = "" if device_call.name.startswith(("dump", "obj")) or not inputs else inputs[-1]
            where = f"{chat.title} {chat.jid[8:12]}" if chat else type(self.phone.screen).__name__
            detail = touch and f"{touch.target} {touch.detail[:24]!r}"
            self.story.append(f"  {self._calls} {device_call.name[:12]} {detail} -> {where}")

    async def _let_decisions_catch_up(self):
        """So that a seed gives the same order of events on a busy machine as on an idle one."""
        database, calm_turns = self._world.daemon.database, 0
        while calm_turns < 8:
            for due, answered in self._thoughts:
                if due <= self._calls and not answered.done():
                    answered.set_result(None)
            calm_turns += 1
            if database._lock.locked():
                async with database._lock:
                    calm_turns = 0
            await asyncio.sleep(0)

    async def _think(self, calls):
        """The model answers after this many device calls, or once the phone has nothing more to do."""
        answered = asyncio.get_running_loop().create_future()
        self._thoughts.append((self._calls + calls, answered))
        for _ in range(100):
            if answered.done() or self._clock.phone_is_waiting or not self.phone.u2:
                return
            await asyncio.wait([answered], timeout=0.005)


def works_screen(device_call):
    name = device_call.name
    return name != "ping" if device_call.kind == "rpc" else name.startswith("am ") or "input keyevent" in name


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        schedule = Schedule(int(sys.argv[1]))
        found = asyncio.run(schedule.run(Home(Path(folder)).create()))
        print(*schedule.story, *found, sep="\n")
