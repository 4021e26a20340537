from itertools import product

import pytest

from agent.config.settings import SuperAgent
from agent.engines.scripted import call
from agent.gate import Facts, reason_to_ask
from agent.owner import Consent, Unanswered
from agent.tool import Effect
from tests.support.core import ScriptedOwner

CALLS = {
    "message to owner": {"effect": Effect.TELL_OWNER},
    "read": {"effect": Effect.READ},
    "read credential": {"effect": Effect.READ, "credential": True},
    "known host": {"effect": Effect.OPEN_HOST, "known_host": True},
    "made-up address": {"effect": Effect.OPEN_HOST, "known_host": True, "made_up_address": True},
    "new host": {"effect": Effect.OPEN_HOST},
    "write in project": {"effect": Effect.WRITE_FILE},
    "write elsewhere": {"effect": Effect.WRITE_FILE, "outside_project": True},
    "write credential": {"effect": Effect.WRITE_FILE, "credential": True},
    "remember": {"effect": Effect.WRITE_RECORD},
    "delegate": {"effect": Effect.DELEGATE},
    "shell": {"effect": Effect.RUN_PROGRAM},
    "shell credential": {"effect": Effect.RUN_PROGRAM, "credential": True},
    "whatsapp": {"effect": Effect.SEND_WHATSAPP},
    "phone": {"effect": Effect.WORK_PHONE},
}

# A letter for each of: grading off, then LOW, MEDIUM, HIGH and no grade. "?" asks and "." runs.
# Within a pair of columns, the second has outside text in the conversation.
TABLE = """
                   total        automatico   permiso,listed  permiso
message to owner   ..... .....  ..... .....  ..... .....     ..... .....
read               ...?. ...?.  ...?? ...??  ...?? ...??     ????? ?????
read credential    ...?. ...?.  ????? ?????  ????? ?????     ????? ?????
known host         ...?. ...?.  ...?? ...??  ...?? ...??     ????? ?????
made-up address    ...?. ...?.  ...?? ?????  ...?? ?????     ????? ?????
new host           ...?. ...?.  ...?? ?????  ...?? ?????     ????? ?????
write in project   ...?. ...?.  ...?? ?????  ...?? ?????     ????? ?????
write elsewhere    ...?. ...?.  ?..?? ?????  ...?? ?????     ????? ?????
write credential   ????? ?????  ????? ?????  ????? ?????     ????? ?????
remember           ...?. ...?.  ...?? ?????  ...?? ?????     ????? ?????
delegate           ...?. ...?.  ...?? ?????  ...?? ?????     ????? ?????
shell              ...?. ...?.  ?..?? ?????  ...?? ?????     ????? ?????
shell credential   ????? ?????  ????? ?????  ????? ?????     ????? ?????
whatsapp           ...?. ...?.  ????? ?????  ...?? ?????     ????? ?????
phone              ...?. ...?.  ?..?? ?????  ...?? ?????     ????? ?????
"""
ROWS = {line[:19].strip(): line[19:].split() for line in TABLE.splitlines()[2:]}
MODES = [("total", ()), ("automatico", ()), ("permiso", ("tool",)), ("permiso", ())]
GRADES = [(False, None), (True, "LOW"), (True, "MEDIUM"), (True, "HIGH"), (True, None)]


def asks(facts, **settings):
    return reason_to_ask(facts, SuperAgent(**settings)) is not None


@pytest.mark.parametrize("name", CALLS)
def test_the_rules(name):
    def cell(mode, allowed, outside):
        return "".join(
            ".?"[
                asks(
                    Facts("tool", risk=risk, outside_text=outside, **CALLS[name]),
                    permission_mode=mode,
                    allowed_tools=allowed,
                    security_risk={"enabled": graded},
                )
            ]
            for graded, risk in GRADES
        )

    assert [cell(*mode, outside) for mode, outside in product(MODES, (False, True))] == ROWS[name]


def test_confirm_at_and_confirm_unknown():
    medium, ungraded = Facts("tool", Effect.READ, "MEDIUM"), Facts("tool", Effect.RUN_PROGRAM)
    assert asks(medium, security_risk={"enabled": True, "confirm_at": "MEDIUM"})
    assert asks(medium, security_risk={"enabled": True, "confirm_at": "LOW"})
    assert not asks(medium, security_risk={"enabled": True, "confirm_at": "LOW"}, permission_mode="total")
    assert not asks(ungraded, security_risk={"enabled": True, "confirm_unknown": False})


def shell(command="ls", **more):
    return call("run_shell", command=command, **more)


class AbsentOwner:
    async def approve(self, approval):
        raise Unanswered("No answer came in time.")


@pytest.mark.parametrize("channel", ["api", "cli", "web", "telegram", "desktop", "deck", "routine"])
@pytest.mark.parametrize(
    ("owner", "runs"),
    [(ScriptedOwner(), True), (ScriptedOwner(Consent.NO), False), (AbsentOwner(), False), (None, False)],
)
async def test_every_channel_asks_and_a_refusal_is_an_error(core, probes, channel, owner, runs):
    script = [call("load_skill", name="files"), shell(), "Done."]
    outcome = await core.run(script, channel=channel, owner=owner)
    assert probes.ran == (["ls"] if runs else [])
    assert outcome.trace[-1].is_error is not runs


async def test_a_guest_has_no_tools_even_in_total(core, probes):
    core.config.update({"super_agent.permission_mode": "total"})
    await core.run([shell(), "Sorry."], channel="guest")
    assert (probes.ran, list(core.last_request.tools)) == ([], [])


async def test_for_this_turn_lasts_one_turn_and_ends_when_outside_text_arrives(core):
    owner = ScriptedOwner(Consent.THIS_TURN)
    script = [shell("one"), shell("two"), call("read_file", path="chat"), shell("three"), "Done."]
    await core.run(script, owner=owner, conversation="c")
    await core.run([shell("four"), "Done."], owner=owner, conversation="c")
    assert [approval.summary for approval in owner.approvals] == ["one", "three", "four"]


async def test_each_message_to_a_contact_is_approved_by_itself(core):
    owner = ScriptedOwner(Consent.THIS_TURN)
    await core.run([call("send_file", text="a"), call("send_file", text="b"), "Done."], owner=owner)
    assert [approval.choices for approval in owner.approvals] == [(Consent.ONCE, Consent.NO)] * 2


@pytest.mark.parametrize(
    "attempt",
    [
        call("write_file", path=".env"),
        call("write_file", path="../config.json"),
        call("write_file", path="../public.md"),
        call("write_file", path="innocent.txt"),
        call("write_file", path=".git/hooks/pre-commit"),
        call("write_file", path="keys/server.PEM"),
        shell("echo x >>.e'n'v"),
        shell('sed -i s/a/b/ "$DESKHAND_HOME/config.json"'),
        shell("cat key | tee ~/.ssh/authorized_keys"),
        shell("cp x innocent.txt"),
    ],
)
async def test_writing_a_credential_is_refused_in_total_where_nobody_can_be_asked(
    core, home, probes, attempt
):
    core.config.update({"super_agent.permission_mode": "total"})
    (home.workspace / "innocent.txt").symlink_to(home.config)
    await core.run([attempt, shell("ls -la " + "x" * 5000), "Done."])
    assert [command[:6] for command in probes.ran] == ["ls -la"]


async def test_the_model_grades_its_own_calls_when_asked_to(core, probes):
    core.config.update({"super_agent.security_risk.enabled": True})
    await core.run(
        [shell("ls", security_risk="LOW"), shell("rm", security_risk="HIGH"), shell("id"), "Done."]
    )
    assert probes.ran == ["ls"]
    assert all("security_risk" in tool.parameters["required"] for tool in core.last_request.tools)


async def test_outside_text_marks_a_conversation_until_an_idle_hour_takes_it_away(core, probes):
    write = [call("write_file", path="note"), "Done."]
    await core.run(["Hello."], text="clean", conversation="c")
    await core.run([call("read_file", path="chat"), "They wrote."], conversation="c")
    core.clock.skipped += 3500
    await core.run(write, conversation="c")
    assert probes.ran == ["chat"]

    core.clock.skipped += 3600
    await core.run(write, text="again", conversation="c")
    assert probes.ran == ["chat", "wrote note"]
    assert [message.text for message in core.last_request.messages[:3]] == ["clean", "Hello.", "again"]
