"""The archive for a bug report: useful, and with nothing personal in it."""

import json
import tarfile
import zipfile
from xml.sax.saxutils import quoteattr

import pytest
from click.testing import CliRunner

from agent.system.clock import DAY
from agent.system.errors import DeskhandError
from gateway.cli.main import deskhand
from gateway.doctor.findings import Finding
from gateway.doctor.report import write_report
from gateway.phone.failure import FailureCode, PhoneFailure
from gateway.phone.recording import DUMP, MAX_CALLS, MAX_SCREENS, SHELL, note_fault, recorded
from gateway.phone.settings import PhoneSettings
from gateway.phone.transport import selector
from gateway.settings import open_config
from gateway.simulator.clock import VirtualClock
from gateway.simulator.faults import ServerError
from gateway.simulator.phone import VirtualPhone
from gateway.whatsapp.android.failed_round import (
    FAILED_ROUNDS,
    drop_failed_rounds,
    failed_round_path,
    read_failed_round,
)
from gateway.whatsapp.android.round import run_recorded
from gateway.whatsapp.android.screens.ids import DEFAULT_IDS
from gateway.whatsapp.android.screens.read import read_screen
from gateway.whatsapp.model import RoundReport
from tests.gateway.doctor.test_doctor import doctor, say_ok
from tests.support.rounds import open_bench
from tests.support.world import surroundings

NAMES = ["Zoë Quirós", "Дмитрий", "王小明", "فاطمة", "प्रिया", "Yusuf 🦊"]
NUMBER, PIN, SERIAL = "34699887766", "739284", "R58QZ7WKV"
WORDS = [*" ".join(NAMES).split(), "Quir", NUMBER, "99887", "٠٥٥١٢", "🎂", "marzipan"]
TEXT = " ".join(WORDS)
APP = '<hierarchy><node package="com.whatsapp" bounds="[0,0][9,9]" text="{}"/></hierarchy>'
PAD = APP.replace("com.whatsapp", "com.android.systemui")


def contents(path):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name).decode() for name in archive.namelist()}
    with tarfile.open(path) as archive:
        assert not any(each.uname or each.uid for each in archive)
        return {each.name: archive.extractfile(each).read().decode() for each in archive}


def leaks(files, *more):
    everything = "\n".join([*files, *files.values()]).casefold()
    spellings = {form for word in (*WORDS, *more) for form in (word, json.dumps(word)[1:-1])}
    return [word for word in spellings if word.casefold() in everything]


async def answering(answer):
    if isinstance(answer, Exception):
        raise answer
    return answer


class ScriptedRounds:
    """Makes these calls, each a name, arguments and an answer. A failure among them is one chat's."""

    def __init__(self, steps, failure):
        self.steps, self.failure = steps, failure

    async def run(self, settings, ids):
        for step in self.steps:
            if isinstance(step, Exception):
                note_fault(step)
            else:
                await recorded(step[0], step[1], answering(step[2]))
        return RoundReport(self.failure)


async def stored_after(home, steps, failure=None, clock=None):
    await run_recorded(ScriptedRounds(steps, failure), PhoneSettings(), home, "main", clock or VirtualClock())
    return read_failed_round(failed_round_path(home, "main"))


def unreadable():
    return PhoneFailure(FailureCode.UNREADABLE, TEXT, TEXT)


async def test_a_real_failed_round_is_in_the_archive_and_nobodys_words_are(home, tmp_path):
    phone = VirtualPhone(VirtualClock(pace=20), serial=SERIAL)
    settings = {"phones.main.pin": PIN, "whatsapp.mode": "auto", "whatsapp.settle_seconds": 0}
    async with surroundings(home, say_ok, phone=phone, settings=settings) as world:
        async with world.running():
            assert not list(home.root.glob(FAILED_ROUNDS))
            for name in NAMES:
                world.app.receive(name, TEXT)
            phone.lock(PIN)
            phone.last_activity -= 600

            def fail_in_a_chat(call):
                if len(world.app.opened) > 1 and call.name == "click":
                    raise ServerError

            phone.calls.before.append(fail_in_a_chat)
            await world.round()
            phone.calls.before.clear()
            assert phone.pin_attempts[0] == PIN
            await doctor("--now", "--report", str(tmp_path / "running.zip"))
            config = open_config(home)()
            secrets = [
                config.telegram.token.get_secret_value(),
                str(config.telegram.owner_id),
                world.adb.address,
            ]
        await doctor("--now", "--report", str(tmp_path / "stopped.tar.gz"))
    private = [*secrets, PIN, SERIAL, str(home.root), "127.0.0.1", home.root.parent.name, "pressKeyCode"]
    assert leaks({"stored": failed_round_path(home, "main").read_text()}, *private) == []
    for path in (tmp_path / "running.zip", tmp_path / "stopped.tar.gz"):
        files = contents(path)
        assert (leaks(files, *private), path.stat().st_mode & 0o777) == ([], 0o600)
        summary = json.loads(files["deskhand-report/report.json"])
        [entry] = summary["phones"]
        assert "Virtual Phone, Android 14" in entry["device"] and world.app.version in entry["whatsapp"]
        assert {"uiautomator2", "adbutils"} <= set(summary["versions"]["libraries"])
        failed = json.loads(files[f"deskhand-report/{entry['failed_round']}"])
        assert "automation_failed" in failed["failures"][-1]["codes"]
        assert any(call["call"] == "click" and "error" in call for call in failed["calls"])
    kinds = set()
    for screen in failed["screens"]:
        (tmp_path / "screen.xml").write_text(files[f"deskhand-report/phone-1/{screen['file']}"])
        read = CliRunner().invoke(deskhand, ["phone", "inspect", str(tmp_path / "screen.xml"), "--json"])
        kinds.add(json.loads(read.stdout)["screen"])
    assert {"chatlist", "conversation"} <= kinds


async def test_a_round_in_which_one_chat_did_not_open_is_kept(home):
    async with open_bench(home.database) as bench:
        for name in NAMES[:3]:
            bench.app.receive(name, f"{TEXT}?")
        bench.phone.tasks[bench.app.package].surprises[bench.app.chat(NAMES[0])] = "dialog"
        report = await run_recorded(bench.rounds, bench.settings, home, "main", bench.clock)
        assert (report.failure, len(bench.app.sent)) == (None, 2)
    stored = read_failed_round(failed_round_path(home, "main"))
    assert stored["failures"][0]["codes"] == ["unreadable", "dialog"]
    assert "dialog" in [read_screen(each["xml"]).screen for each in stored["screens"]]
    assert leaks({"stored": json.dumps(stored)}) == []


async def test_personal_text_planted_in_every_place_is_replaced(home, tmp_path):
    planted = quoteattr(TEXT)
    known = [name for role in vars(DEFAULT_IDS).values() for name in role if name.isascii()]
    nodes = "".join(
        f'<node package="com.whatsapp" class="android.widget.ImageView" resource-id="com.whatsapp:id/{name}" '
        f'bounds="[0,0][9,9]" text={planted} content-desc={planted} hint={planted} novel={planted}/>'
        for name in known
    )
    odd = " ".join(f"{name}={planted}" for name in ("package", "class", "resource-id", "bounds", "index"))
    chosen = selector(text=TEXT, description=TEXT, textStartsWith=TEXT, resourceId=TEXT, instance=2)
    steps = [
        (DUMP, (False, 50), f"{TEXT}<hierarchy><!-- {TEXT} -->{nodes}<node {odd}>{TEXT}</node></hierarchy>"),
        (DUMP, (False, 50), APP.format(TEXT)),
        ("setText", (chosen, TEXT), True),
        ("click", (selector(resourceId="com.whatsapp:id/send"),), True),
        ("getText", (chosen,), TEXT),
        ("objInfoOfAllInstances", (chosen,), [{"text": TEXT}]),
        ("pressKey", (TEXT,), True),
        ("aNewCall", (int(NUMBER), [TEXT]), {TEXT: TEXT}),
        (SHELL, (f"am start -d https://wa.me/{NUMBER}?text={TEXT} -p com.whatsapp",), TEXT),
        (SHELL, (f"am start -n com.whatsapp/.Conversation -e jid {NUMBER}@s.whatsapp.net",), TEXT),
        (DUMP, (False, 50), f"<hierarchy><node text={planted}"),
    ]
    failure = unreadable()
    failure.screenshot, failure.__cause__ = TEXT.encode(), OSError(TEXT)
    await stored_after(home, steps, failure)
    findings = [Finding("config", "fail", TEXT, TEXT), Finding("adb", "ok", TEXT, TEXT, phone=NAMES[0])]
    write_report(home, findings, tmp_path / "report.tgz")
    files = contents(tmp_path / "report.tgz")
    assert leaks(files) == []
    kept = files["deskhand-report/phone-2/failed-round.json"]
    for useful in (
        "com.whatsapp:id/send",
        ".Conversation -e jid [replaced]",
        "OSError",
        "broken or cut short",
    ):
        assert useful in kept


@pytest.mark.parametrize(
    "press", [lambda key: ("pressKeyCode", (7 + key,)), lambda key: ("click", (key, key))]
)
async def test_neither_a_pins_digits_nor_its_length_is_kept(home, press):
    async def trace_of(pin):
        steps = [(DUMP, (), PAD.format(""))]
        for count, digit in enumerate(pin, 1):
            steps += [(*press(int(digit)), True), (DUMP, (), PAD.format("•" * count)), (SHELL, ("wm",), "")]
        steps += [(DUMP, (), APP.format("")), ("click", (40, 50), True)]
        stored = await stored_after(home, steps, unreadable())
        return [(each["number"], each["call"], each["arguments"]) for each in stored["calls"]], stored[
            "screens"
        ]

    calls, screens = await trace_of("1234")
    assert (calls, screens) == await trace_of("98765432")
    assert calls[1:] == [(2, "unlocking", []), (3, DUMP, []), (4, "click", [40, 50])]


async def test_the_record_is_bounded_and_keeps_the_screen_of_a_chat_that_failed_early(home):
    later = [(DUMP, (), APP.format("a" * number)) for number in range(MAX_CALLS + 50)]
    assert await stored_after(home, later) is None
    stored = await stored_after(home, [(DUMP, (), APP.format("7-7")), unreadable(), *later])
    assert (len(stored["calls"]), len(stored["screens"])) == (MAX_CALLS + 1, MAX_SCREENS + 1)
    assert 'text="1-1"' in stored["screens"][0]["xml"]


async def test_a_busy_phone_does_not_push_out_a_real_fault_and_old_records_go(home):
    clock, steps = VirtualClock(), [(DUMP, (), APP)]
    fault = await stored_after(home, steps, unreadable(), clock)
    assert await stored_after(home, steps, PhoneFailure(FailureCode.IN_USE, ""), clock) == fault
    assert await stored_after(home, [], PhoneFailure(FailureCode.PIN_FAILED, ""), clock) == fault
    drop_failed_rounds(home, before=clock.now() - DAY)
    assert failed_round_path(home, "main").exists()
    drop_failed_rounds(home, before=clock.now() + DAY)
    assert not failed_round_path(home, "main").exists()


async def test_it_works_with_no_phone_and_no_failed_round_and_overwrites_nothing(home, tmp_path):
    phone, target = VirtualPhone(serial=SERIAL), tmp_path / "report.zip"
    async with surroundings(home, say_ok, phone=phone):
        phone.link = "offline"
        status, _ = await doctor("--report", str(target))
    files = contents(target)
    [entry] = json.loads(files["deskhand-report/report.json"])["phones"]
    assert (status, entry["device"], entry["failed_round"], leaks(files, SERIAL)) == (1, "unknown", None, [])
    assert entry["checks"] == [{"check": "adb", "status": "fail", "detail": "unreachable"}]
    with pytest.raises(DeskhandError, match="already exists"):
        await doctor("--report", str(target))
