"""Real rounds on the virtual phone, with a desk that answers by rule and needs no model."""

import asyncio
import sqlite3
from contextlib import AsyncExitStack, asynccontextmanager, closing

from agent.store.database import Database
from gateway.phone.phones import Phones
from gateway.phone.settings import PhoneSettings
from gateway.simulator.adb.server import AdbServer
from gateway.simulator.clock import VirtualClock
from gateway.simulator.faults import LinkDropped
from gateway.simulator.phone import LAUNCHER, VirtualPhone
from gateway.whatsapp.android.round import Rounds
from gateway.whatsapp.android.screens.ids import DEFAULT_IDS
from gateway.whatsapp.deciding.tasks import DecisionTasks
from gateway.whatsapp.model import Author, ChatKind, OrderedBy
from gateway.whatsapp.store.chats import MIGRATIONS, Chats
from gateway.whatsapp.store.outbox import Outbox
from tests.support.migrated import copy_tables


class HurriedClock(VirtualClock):
    """Stands still, except that a sleep passes at once."""

    async def sleep(self, seconds):
        self.skip(seconds)
        await asyncio.sleep(0)

    def skip(self, seconds):
        self._origin += seconds


class Bench:
    """A phone and the daemon's side of it. A direct chat's question gets the answer `re: QUESTION`."""

    def __init__(self, path, phone, adb):
        self.path, self.phone, self.adb = path, phone, adb
        self.app, self.clock = phone.whatsapp, phone.clock
        self.settings = PhoneSettings(adb_server=adb.address, package=self.app.package)
        self.ids = DEFAULT_IDS
        self.considered = []
        self.unopened = []
        self.closed_titles = set()
        self.awaited_titles = set()
        self.before_deciding = None
        self._process = AsyncExitStack()

    async def start(self):
        await copy_tables(self.path, ("whatsapp", "phone"))
        self.database = await self._process.enter_async_context(Database.open(self.path))
        await self.database.run("PRAGMA synchronous = OFF")
        await self.database.migrate("whatsapp", MIGRATIONS)
        self.phones = await self._process.enter_async_context(Phones.open(self.database, self.clock))
        self.chats, self.outbox = Chats(self.database, self.clock), Outbox(self.database, self.clock)
        tasks = DecisionTasks(self.chats, self.outbox, self.consider, self.clock)
        self.rounds = Rounds("main", self.phones, self.chats, self.outbox, tasks, self, self.clock)

    async def stop(self):
        await self.rounds.tasks.abandon()
        await self._process.aclose()

    async def round(self):
        """Like the worker, it runs another for the reply of a decision that outlived the first."""
        report, tasks = await self.rounds.run(self.settings, self.ids), self.rounds.tasks
        await tasks.idle.wait()
        tasks.raise_failure()
        if not (report.failure or report.more) and await self.outbox.unfinished("main"):
            return await self.round()
        return report

    async def clean_round(self):
        report = await self.round()
        assert (report.failure, report.more) == (None, False), report
        self.assert_put_back()
        return report

    def assert_put_back(self):
        assert (self.phone.foreground, self.phone.u2) == (LAUNCHER, None), "the phone was not put back"

    async def crash_in_round(self, when, *, after=True):
        """Run a round until a call meets the condition, then restart from what was on disk at that moment."""
        with closing(sqlite3.connect(":memory:")) as on_disk:

            def die(call):
                if self.phone.link == "device" and when(call):
                    with closing(sqlite3.connect(self.path)) as live:
                        live.backup(on_disk)
                    self.phone.link = "offline"
                    raise LinkDropped

            hooks = self.phone.calls.after if after else self.phone.calls.before
            hooks.append(die)
            await self.round()
            hooks.remove(die)
            if self.phone.link == "device":
                return False
            await self.stop()
            with closing(sqlite3.connect(self.path)) as live:
                on_disk.backup(live)
        self.phone.link = "device"
        self.clock.skip(61)
        await self.start()
        return True

    def once(self, when, action, *, after=False):
        """Act at the first device call that meets the condition."""
        hooks = self.phone.calls.after if after else self.phone.calls.before

        def hook(call):
            if hook in hooks and when(call):
                hooks.remove(hook)
                return action()
            return None

        hooks.append(hook)

    def at(self, method, action, *, after=False):
        self.once(lambda call: call.name == method, action, after=after)

    async def heard(self, title=None):
        """The contacts' messages that are on record as news, in order."""
        rows = await self.database.all(
            """SELECT title, text FROM chat_messages JOIN chats ON chats.id = chat_id
               WHERE fresh AND author = 'contact' ORDER BY chat_messages.id"""
        )
        return [row["text"] for row in rows if title in (None, row["title"])]

    async def outcomes(self):
        rows = await self.database.all("SELECT state, obstacle FROM sends ORDER BY id")
        return [row["obstacle"] or row["state"] for row in rows]

    async def chat(self, title):
        [chat] = await self.chats.chats_titled("main", title)
        return chat

    async def may_open(self, row, notification):
        return row.title not in self.closed_titles

    async def awaits_owner(self, row):
        return row.title in self.awaited_titles

    async def report_lost_badge(self, row):
        pass

    async def report_unopened(self, title, cause, *, has_badge):
        self.unopened.append((title, cause, has_badge))

    async def note_read_only(self, chat, notice, *, had_box):
        pass

    async def waiting_unread(self):
        return []

    async def to_look_at(self):
        return []

    def camera(self, app):
        return None

    async def consider(self, chat):
        news = await self.chats.undecided(chat.id)
        [last] = await self.chats.recent(chat.id, 1)
        self.considered.append((chat.title, [message.text for message in news]))
        if self.before_deciding:
            await self.before_deciding(chat)
        async with self.database.transaction():
            await self.chats.mark_decided(chat.id, news[-1].id)
            if (
                chat.kind is ChatKind.DIRECT
                and news[-1].author is Author.CONTACT
                and news[-1].text.endswith("?")
            ):
                await self.outbox.queue(
                    chat,
                    f"re: {news[-1].text}",
                    key=str(news[-1].id),
                    ordered_by=OrderedBy.ASSISTANT,
                    after_message=last.id,
                )


@asynccontextmanager
async def open_bench(path, **phone_options):
    phone = VirtualPhone(HurriedClock(), **phone_options)
    async with AdbServer(phone) as adb:
        bench = Bench(path, phone, adb)
        await bench.start()
        try:
            yield bench
        finally:
            await bench.stop()
    assert phone.errors == []


def add_read_chats(app, count):
    for number in range(count):
        app.receive(f"Friend {number}", f"old news {number}", ago=7200 + number, read=True)


async def failures(trials):
    """What each failing trial raised. They run side by side, since each mostly waits on its sockets."""
    outcomes = await asyncio.gather(*trials.values(), return_exceptions=True)
    return {name: repr(error) for name, error in zip(trials, outcomes, strict=True) if error}
