"""The doctor against the simulator: on a terminal by itself, and through a running daemon."""

import asyncio
import json

import pytest
from click.testing import CliRunner

from agent.store.database import Database
from gateway.cli.commands.doctor import command
from gateway.doctor.screens import IN_CHAT, IN_SEARCH, ON_CHAT_LIST, missing_roles
from gateway.settings import open_config
from gateway.simulator.clock import VirtualClock
from gateway.simulator.phone import VirtualPhone
from gateway.whatsapp.android.screens.ids import DEFAULT_IDS
from tests.support.terminal import on_terminal
from tests.support.world import running_world, surroundings


def say_ok(request):
    return "OK"


def lived_in(clock=None):
    phone = VirtualPhone(clock)
    phone.whatsapp.owner_writes("Ben", "See you", ago=900)
    phone.whatsapp.receive("Ana", "Are you open?", notify=False)
    return phone


async def doctor(*flags):
    """Its exit status, and its findings by check."""
    done = await asyncio.to_thread(CliRunner().invoke, command, ["--json", *flags], catch_exceptions=False)
    checks = json.loads(done.stdout)["checks"]
    assert all(each["remedy"] for each in checks if each["status"] in ("warn", "fail"))
    return done.exit_code, {each["check"]: each for each in checks}


def watching(home, phone):
    return running_world(home, say_ok, phone=phone, settings={"whatsapp.mode": "watch"})


@pytest.mark.slow
async def test_on_a_terminal_it_asks_for_a_busy_phone_and_names_renamed_ids(home):
    phone = lived_in()
    phone.faults.renamed_ids = {"entry": "composer"}
    async with surroundings(home, say_ok, phone=phone) as world:
        open_config(home).update({"telegram.token": "123:wrong-token"})
        phone.owner_touches()
        with on_terminal("doctor") as terminal:
            await terminal.expect("rejects the bot's token")
            await terminal.expect("@BotFather")
            await terminal.expect("used in the last minute")
            assert phone.inputs == []
            terminal.type("\n")
            await terminal.expect("Ids not found: compose_box (entry)")
            await terminal.expect("whatsapp-ids.json")
            await terminal.expect("2 to fix")
            assert await terminal.finished() == 1
            assert "wrong-token" not in terminal.screen
        assert [chat.title for chat in world.app.opened] == ["Ben"]
        assert (world.app.chat("Ana").unread, world.app.sent, phone.u2) == (1, [], None)
        assert phone.foreground != "com.whatsapp"


async def test_on_a_terminal_an_unauthorised_phone_gets_its_remedy(home):
    async with surroundings(home) as world:
        open_config(home).update({"super_agent.model": "mock", "telegram": None})
        world.phone.link = "unauthorized"
        with on_terminal("doctor") as terminal:
            await terminal.expect('tick "Always allow"')
            assert await terminal.finished() == 1


async def test_alone_it_sends_only_when_asked_and_only_to_the_owner(home):
    phone = lived_in()
    async with surroundings(home, say_ok, phone=phone) as world:
        status, found = await doctor("--send-test")
        assert (status, found["chat"]["status"], found["send test"]["status"]) == (1, "ok", "fail")
        world.app.owner_writes("Marta (You)", "milk")
        status, found = await doctor()
        assert (status, world.app.sent) == (0, [])
        assert [check for check, each in found.items() if each["status"] not in ("ok", "skip")] == ["daemon"]
        assert "send_button" in found["not checked"]["detail"]
        assert "row_badge" not in found["not checked"]["detail"]
        status, found = await doctor("--send-test")
        [(chat, text)] = world.app.sent
        assert (status, chat, text in found["send test"]["detail"]) == (0, "Marta (You)", True)
        assert "send_button" not in found["not checked"]["detail"]
        assert world.telegram.calls["getUpdates"] == 0


async def test_the_owners_chat_is_found_far_down_the_list(home):
    phone = lived_in(VirtualClock(pace=50))
    phone.whatsapp.owner_writes("Marta (You)", "milk", ago=9000)
    for number in range(25):
        phone.whatsapp.receive(f"Customer {number}", "Hello?", notify=False)
    async with watching(home, phone) as world:
        status, found = await doctor("--now")
        assert (status, found["chat"]["status"]) == (0, "ok")
        status, found = await doctor("--send-test", "--now")
        assert (status, [chat for chat, _ in world.app.sent]) == (0, ["Marta (You)"])
        assert {chat.title for chat in world.app.opened} <= {"Ben", "Marta (You)"}


async def test_a_phone_that_refuses_taps_or_the_pin_gets_its_own_remedy(home):
    phone = lived_in(VirtualClock(pace=20))
    async with surroundings(home, say_ok, phone=phone):
        phone.faults.refuses_input = True
        phone.sleep()
        _, found = await doctor("--now")
        assert "USB debugging (Security settings)" in found["automation"]["detail"]
        assert "that switch" in found["automation"]["remedy"]
        phone.faults.refuses_input = False
        phone.lock("1234")
        phone.last_activity -= 600
        open_config(home).update({"phones.main.pin": "4321"})
        _, found = await doctor("--now")
        assert (found["lock"]["status"], phone.pin_attempts) == ("fail", ["4321"])


async def test_a_stranger_named_like_the_owners_chat_gets_no_test(home):
    phone = lived_in()
    phone.whatsapp.receive("Eve (You)", "hello", read=True)
    async with surroundings(home, say_ok, phone=phone) as world:
        status, found = await doctor("--send-test")
        assert (status, found["send test"]["status"], world.app.sent) == (1, "fail", [])


@pytest.mark.parametrize("screen_on", [True, False])
async def test_a_chat_left_open_is_not_marked_read(home, screen_on):
    phone = lived_in()
    phone.owner_opens("Ben")
    phone.owner_leaves() if screen_on else phone.sleep()
    phone.whatsapp.receive("Ben", "One more thing")
    assert phone.whatsapp.chat("Ben").unread == 1
    async with surroundings(home, say_ok, phone=phone) as world:
        _, found = await doctor("--now")
        assert (found["chat list"]["status"], world.app.chat("Ben").unread) == ("ok", 1)


async def test_with_a_daemon_it_waits_its_turn_at_the_phone(home):
    phone = lived_in()
    phone.whatsapp.version = "2.31.1.5"
    async with watching(home, phone) as world:
        link = await world.daemon.phones.device("main", world.daemon.config().phones["main"])
        asked = asyncio.Event()
        phone.calls.after.append(lambda call: "persist.sys.locale" in call.name and asked.set())
        async with link.lock:
            checking = asyncio.create_task(doctor())
            await asked.wait()
            await asyncio.sleep(0.1)
            assert phone.u2 is None
        status, found = await checking
        assert (status, found["daemon"]["status"], found["chat"]["status"]) == (0, "ok", "ok")
        assert "2.31.1.5 is untested" in found["whatsapp"]["detail"]


@pytest.mark.parametrize(
    ("old", "check", "role"),
    [
        ("conversations_row_contact_name", "chat list", "row_title"),
        ("conversations_row_message_count", "chat list", "row_badge"),
        ("search_input", "search", "search_input"),
        ("toolbar", "search", "toolbar"),
        ("conversation_contact_name", "chat", "title"),
        ("message_text", "chat", "message_text"),
        ("send", "send test", "send_button"),
    ],
)
@pytest.mark.slow
async def test_a_renamed_id_is_named_and_the_owners_own_mends_it(home, old, check, role):
    phone = lived_in(VirtualClock(pace=50))
    phone.whatsapp.owner_writes("Marta (You)", "milk")
    phone.whatsapp.receive("Ana", "Hello?")
    phone.faults.renamed_ids = {old: "new_id"}
    async with watching(home, phone) as world:
        status, found = await doctor("--send-test", "--now")
        assert (status, role in found[check]["detail"]) == (1, True), found
        assert world.app.chat("Ana").unread == 2
        (home.root / "whatsapp-ids.json").write_text(json.dumps({role: "new_id"}))
        status, found = await doctor("--send-test", "--now")
        assert (status, found["send test"]["status"]) == (0, "ok"), found


async def test_a_locked_phone_is_not_touched(home):
    phone = lived_in()
    phone.lock(pin="1234")
    async with surroundings(home, say_ok, phone=phone):
        status, found = await doctor("--now")
    assert (status, found["lock"]["status"], phone.inputs) == (1, "fail", [])


async def test_broken_files_are_findings(home):
    home.database.write_text("not a database" * 100)
    home.database.chmod(0o644)
    home.config.write_text("{")
    status, found = await doctor()
    assert status == 1
    assert {check: each["status"] for check, each in found.items()} == dict.fromkeys(
        ["config", "file modes", "database"], "fail"
    )


async def test_damage_to_the_list_of_tables_is_a_finding(home):
    async with Database.open(home.database):
        pass
    home.database.write_bytes(home.database.read_bytes().replace(b"CREATE TABLE", b"CREATE TA\xffLE"))
    status, found = await doctor()
    assert status == 1 and "it is damaged" in found["database"]["detail"]


def test_real_screens_have_the_ids_that_it_looks_for(captures):
    checked, lacking = 0, {}
    for label in (captures / "screens").glob("*.json"):
        known = json.loads(label.read_text())
        roles = {"chatlist": ON_CHAT_LIST, "conversation": IN_CHAT, "search": IN_SEARCH}.get(known["screen"])
        if roles and (known.get("rows") or known.get("messages")):
            checked += 1
            xml = label.with_suffix(".xml").read_text()
            # The doctor opens a chat at its end, where no time is cut off.
            if not any(each["time"] for each in known.get("messages", ())):
                roles = [role for role in roles if role != "time"]
            if missing := missing_roles(xml, known["package"], DEFAULT_IDS, roles):
                lacking[label.stem] = missing
    assert (checked > 10, lacking) == (True, {})
