import asyncio
from dataclasses import replace

import pytest

from agent.config.file import ConfigFile
from agent.engine import EngineError, Failure
from agent.engines.scripted import call
from agent.owner import Consent
from agent.routines.records import RoutineDraft
from agent.routines.scheduler import AT_ONCE
from agent.routines.store import RoutineStore
from agent.system.errors import DeskhandError
from agent.tool import tools_of
from agent.tools.owner import OwnerTools
from gateway.owner.routines import Routines
from gateway.settings import Settings
from gateway.simulator.clock import VirtualClock
from tests.agent.probes import Probes
from tests.support.core import Core, ScriptedOwner
from tests.support.team import never

HOUR, DAY = 3600, 86400


class Desk(Core):
    """It is Monday, 10:00 UTC."""

    def __init__(self, home, database):
        super().__init__(home, database, VirtualClock())
        config = ConfigFile(home.config, Settings)
        self.told, self.owner = [], ScriptedOwner()
        store = RoutineStore(database, self.clock, config, self.projects)
        self.routines = Routines(
            database, self.clock, config, store, self.projects, self.assistant, self, self.owner
        )
        self.store = self.routines.store
        self.catalog |= tools_of(Probes()) | self.routines.tools

    async def post(self, notice):
        self.told.append("".join(getattr(span, "text", span) for span in notice.spans))

    async def add(self, schedule, kind="super_agent", prompt="Report", name="job", timezone=None):
        draft = RoutineDraft(name, kind, schedule, prompt, 0, None, None, timezone, False)
        return await self.store.add(self.store.checked(draft))

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.001)

    async def resting(self):
        await self.until(lambda: self.clock.next_due is not None and not self.store.changed.is_set())

    async def later(self, seconds, finish=True):
        await self.resting()
        await self.clock.advance(seconds)
        for _ in range(2):
            self.store.changed.set()
            await self.resting()
            for _, run in await self.store.unfinished() if finish else ():
                await self.routines.scheduler.wait_for(run.id, 60)

    async def states(self):
        return [run.state for run in reversed(await self.store.history(await self.store.named("job")))]

    async def order(self, *calls, **order):
        script = [call("load_skill", name="routines"), *calls, "Done."]
        return (await self.run(script, **order)).trace[-1]


@pytest.fixture
async def stopped(home, database, monkeypatch):
    monkeypatch.setenv("DESKHAND_TELEGRAM__TOKEN", "123456:" + "a" * 35)
    desk = Desk(home, database)
    await desk.store.migrate()
    desk.config.update({"user.timezone": "UTC", "super_agent.judge.continue_unfinished": False})
    return desk


@pytest.fixture
async def desk(stopped):
    async with stopped.routines.running():
        yield stopped


async def test_a_reminder_counts_from_now_however_old_the_conversation(desk):
    await desk.run(["Hi."], conversation="c")
    await desk.later(3 * HOUR)
    reminder = call("add_routine", name="Tea", schedule="once:30m", prompt="Make tea", kind="telegram")
    assert "13:30" in (await desk.order(reminder, conversation="c")).result
    await desk.later(1799)
    assert desk.told == []
    await desk.later(1)
    assert desk.told == ["⏰ Tea\nMake tea"]
    await desk.later(DAY)
    assert len(desk.told) == 1
    assert not (await desk.order(reminder)).is_error


async def test_cron_follows_the_owners_zone_unless_it_has_its_own(desk):
    await desk.add("0 11 * * *", "telegram", name="follows")
    await desk.add("0 11 * * *", "telegram", name="fixed", timezone="UTC")
    desk.config.update({"user.timezone": "America/Argentina/Buenos_Aires"})
    await desk.later(60)
    await desk.later(HOUR)
    assert desk.told == ["⏰ fixed\nReport"]
    await desk.later(3 * HOUR)
    assert desk.told[1:] == ["⏰ follows\nReport"]
    with pytest.raises(DeskhandError, match="Unknown time zone 'Mars'"):
        await desk.add("@daily", timezone="Mars")


async def test_after_downtime_it_runs_once_and_says_that_it_is_late(stopped):
    async with stopped.routines.running():
        await stopped.add("every:1h", "telegram")
    await stopped.clock.advance(3 * DAY + 60)
    async with stopped.routines.running():
        await stopped.later(60)
        assert stopped.told == ["⏰ job\nReport\n(due at 2027-01-04 11:00)"]
        await stopped.later(HOUR - 120)
        assert len(stopped.told) == 2


async def test_a_run_never_overlaps_itself_and_one_cut_short_is_reported_not_repeated(stopped):
    stopped.engine.follow(never)
    async with stopped.routines.running():
        routine = await stopped.add("once:1m")
        await stopped.later(60, finish=False)
        await stopped.until(lambda: stopped.engine.requests)
        with pytest.raises(DeskhandError, match="running already"):
            await stopped.routines.scheduler.run_now(routine)
    for _ in range(2):
        async with stopped.routines.running():
            await stopped.later(HOUR)
    assert await stopped.states() == ["interrupted"]
    assert len(stopped.engine.requests) == 1
    assert ["not repeating" in line for line in stopped.told] == [True]


async def test_moments_that_come_during_a_run_are_skipped(desk):
    may_end = asyncio.Event()

    async def slow(request):
        await may_end.wait()
        return "Done."

    desk.engine.follow(slow)
    await desk.add("every:1m")
    for _ in range(3):
        await desk.later(60, finish=False)
    may_end.set()
    await desk.later(1)
    assert await desk.states() == ["ok"]


async def test_a_failure_is_told_once_until_it_has_worked_again(desk):
    down = EngineError(Failure.UNAVAILABLE, "The model is down")
    desk.engine.follow([down, down, "Fine.", "NOTHING", down])
    await desk.add("every:1m")
    for _ in range(5):
        await desk.later(60)
    assert await desk.states() == ["failed", "failed", "ok", "ok", "failed"]
    failed = "It failed: The model is down"
    assert [line.split("\n")[1] for line in desk.told] == [failed, "Fine.", failed]
    assert not (await desk.routines.health())["ok"]


@pytest.mark.slow
async def test_a_routine_that_keeps_failing_says_so_daily_and_whenever_it_is_run_by_hand(desk):
    down = EngineError(Failure.UNAVAILABLE, "The model is down")
    desk.engine.follow([down, "NOTHING", *[down] * 8])
    routine = await desk.add("every:6h")
    told = []
    for _ in range(9):
        await desk.later(6 * HOUR)
        told.append(len(desk.told))
    assert told == [1, 1, 1, 1, 2, 2, 2, 2, 3]
    await desk.routines.scheduler.wait_for((await desk.routines.scheduler.run_now(routine)).id, 60)
    assert ["The model is down" in line for line in desk.told] == [True] * 4


async def test_a_restart_during_a_run_does_not_hide_the_failure_that_follows(stopped):
    stopped.engine.follow(never)
    async with stopped.routines.running():
        await stopped.add("every:1m")
        await stopped.later(60, finish=False)
    stopped.engine.follow([EngineError(Failure.UNAVAILABLE, "The model is down")])
    async with stopped.routines.running():
        await stopped.later(60)
    assert "Deskhand stopped" in stopped.told[0] and "The model is down" in stopped.told[1]


async def test_a_file_is_delivered_although_the_model_then_fails(desk):
    desk.config.update({"file_delivery.kinds.document": True})
    desk.home.media.mkdir(exist_ok=True)
    (sales := desk.home.media / "sales.csv").write_text("bun,3")
    desk.catalog |= tools_of(OwnerTools(desk.home, desk.config, None))
    down = EngineError(Failure.UNAVAILABLE, "The model is down")
    desk.engine.follow([call("send_file", path=str(sales), caption="Sales"), down])
    await desk.add("every:1m")
    await desk.later(60)
    assert "The model is down" in desk.told[0] and desk.told[1:] == ["Sales"]


async def test_a_command_is_approved_when_scheduled_and_runs_without_our_secrets(desk):
    command = 'echo "in $(basename "$PWD")$DESKHAND_TELEGRAM__TOKEN"'
    add = call("add_routine", name="job", schedule="every:1m", prompt=command, kind="shell")
    assert "approval" in (await desk.order(add)).result
    await desk.order(add, owner=desk.owner)
    assert command in desk.owner.approvals[0].summary
    await desk.later(60)
    assert desk.told == ["⏰ job\nin workspace"]
    assert not (await desk.order(call("change_routine", name="JOB", action="disable"))).is_error
    for action in ("enable", "run"):
        assert "approval" in (await desk.order(call("change_routine", name="job", action=action))).result


async def test_a_routine_made_with_outside_text_carries_the_mark(desk):
    add = call("add_routine", name="job", schedule="every:1m", prompt="Tidy up")
    await desk.order(call("read_file", path="chat"), add, owner=ScriptedOwner())
    desk.engine.follow([call("write_file", path="a"), "Done."])
    await desk.later(60)
    assert [approval.reason for approval in desk.owner.approvals] == ["outside_text"]
    assert desk.owner.approvals[0].summary == "For the routine job:\na"
    change = call("change_routine", name="job", action="remove")
    assert "approval" in (await desk.order(call("list_routines"), change)).result


async def test_an_agent_schedules_only_itself(desk, home):
    (home.workspace / "agents.yaml").write_text("agents:\n  scout:\n    tools: []\n    skills: [routines]\n")
    await desk.order(call("add_routine", name="job", schedule="every:1m", prompt="Look"), agent="scout")
    desk.engine.follow(["Seen."])
    await desk.later(60)
    assert (desk.last_request.origin.agent, desk.last_request.origin.watched) == ("scout", False)


async def test_many_turns_queue_and_never_hold_up_a_reminder(desk):
    desk.engine.follow(never)
    for number in range(AT_ONCE + 5):
        await desk.add("once:1m", name=f"turn {number}")
    await desk.add("once:2m", "telegram")
    await desk.later(120, finish=False)
    assert desk.told == ["⏰ job\nReport"]
    assert len(await desk.store.unfinished()) == AT_ONCE


async def test_allowing_reminders_for_a_turn_does_not_allow_a_command(desk):
    desk.config.update({"super_agent.permission_mode": "permiso"})
    owner = ScriptedOwner(Consent.THIS_TURN)
    await desk.order(
        call("read_file", path="chat"),
        call("add_routine", name="tea", schedule="once:30m", prompt="Tea", kind="telegram"),
        call("add_routine", name="job", schedule="every:1m", prompt="touch it", kind="shell"),
        owner=owner,
    )
    _reading, reminder, command = owner.approvals
    assert "10:30, UTC)" in reminder.summary and "touch it" in command.summary

    desk.config.update({"super_agent": {"permission_mode": "permiso", "allowed_tools": ["change_routine"]}})
    assert "approval" in (await desk.order(call("change_routine", name="job", action="run"))).result


@pytest.mark.parametrize("action", ["run", "enable"])
async def test_an_agent_without_a_shell_sets_no_shell_routine_going(desk, home, action):
    (home.workspace / "agents.yaml").write_text("agents:\n  scout:\n    tools: [change_routine]\n")
    routine = await desk.store.enable(await desk.add("every:1h", "shell", "true"), False)
    change = call("change_routine", name="job", action=action)
    assert "without run_shell" in (await desk.order(change, agent="scout", owner=ScriptedOwner())).result
    assert not (await desk.store.named("job")).enabled and not await desk.store.history(routine)


@pytest.mark.parametrize("falls_back", [True, False])
async def test_a_routines_model_has_its_own_fallback_switch(desk, falls_back):
    draft = RoutineDraft("job", "super_agent", "every:1h", "Report", 0, None, "ollama:qwen3", None, False)
    with pytest.raises(DeskhandError, match="needs --model"):
        desk.store.checked(replace(draft, model=None, model_fallback=False))
    await desk.store.add(desk.store.checked(replace(draft, model_fallback=falls_back)))
    await desk.later(HOUR)
    choice = desk.engine.requests[0].choice
    assert (choice.preferred, choice.fallback) == ("ollama:qwen3", falls_back)
