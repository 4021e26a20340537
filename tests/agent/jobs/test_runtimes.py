import asyncio
import json
import os
from pathlib import Path

import pytest

from agent.engines.scripted import call
from agent.system.errors import DeskhandError
from tests.support.api import until
from tests.support.team import send

AWKWARD = "-x $(touch made); `touch made` 'é' \"{prompt}\"\nsecond line"
CLAUDE = [
    {"type": "system", "subtype": "init"},
    {"type": "assistant", "message": {"content": [{"type": "tool_use", "name": "Edit", "input": {}}]}},
    {"type": "result", "is_error": False, "result": "Fixed.", "permission_denials": [{"tool_name": "Bash"}]},
]
CODEX = [
    {"type": "item.started", "item": {"type": "command_execution", "command": "ls"}},
    {"type": "item.completed", "item": {"type": "agent_message", "text": "Fixed."}},
    {"type": "turn.completed"},
]


@pytest.fixture
def install(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}:/usr/bin:/bin")

    def write(name, script="", events=()):
        printed = "".join(f"echo '{json.dumps(event)}'\n" for event in events)
        (folder / name).write_text(f"#!/bin/sh\n{printed}{script}\n")
        (folder / name).chmod(0o700)

    return write


def run(runtime, prompt="Fix it", **options):
    return call("call_runtime", runtime=runtime, prompt=prompt, **options)


@pytest.mark.parametrize(
    ("name", "events", "key", "shown", "answer"),
    [
        (
            "claude",
            CLAUDE,
            "CLAUDE_CODE_OAUTH_TOKEN",
            ["→ Edit {}"],
            "Fixed.\n\n[Its own permissions refused: Bash]",
        ),
        ("codex", CODEX, "CODEX_API_KEY", ["→ ls", "Fixed."], "Fixed."),
    ],
)
async def test_a_built_in_runtime(crew, home, install, monkeypatch, name, events, key, shown, answer):
    for secret in ("CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY", "ANTHROPIC_API_KEY", "TELEGRAM_TOKEN"):
        monkeypatch.setenv(secret, "hush")
    install(name, "cat > prompt; env | grep hush > keys", events)
    heard = []
    outcome = await crew.ask(run(name, AWKWARD), listener=heard.append)
    assert outcome.trace[0].result == answer
    assert [event.text for event in heard if event.type == "runtime_output"] == shown
    assert (home.workspace / "prompt").read_text() == AWKWARD
    assert (home.workspace / "keys").read_text() == f"{key}=hush\n"
    assert AWKWARD in crew.owner.approvals[0].summary


async def test_a_template_gets_the_prompt_as_one_argument_and_its_job_wakes_the_sender(crew, home, install):
    install("mine", 'printf "%s:%s" "$#" "$2"')
    crew.daemon.config.update(
        {
            "runtimes.mine.command": ["mine", "--do", "{prompt}"],
            "super_agent.permission_mode": "permiso",
            "super_agent.allowed_tools": ["send_to_agent"],
        }
    )
    await crew.ask(send("mine", AWKWARD, background=True))
    [job] = await crew.settled()
    assert (job.kind, job.result) == ("runtime", f"2: {AWKWARD}")
    assert crew.owner.approvals and not (home.workspace / "made").exists()
    assert job.result in crew.requests("me", "a2a")[0].messages[-1].text
    with pytest.raises(DeskhandError, match="whole argument"):
        crew.daemon.config.update({"runtimes.mine.command": ["sh", "-c", "mine {prompt}"]})


async def test_failures_are_named(crew, install):
    install("codex", events=[{"type": "turn.failed", "error": {"message": "No plan left"}}])
    install("broken", "echo oops >&2; exit 3")
    crew.daemon.config.update({"runtimes.broken.command": ["broken"], "runtimes.gone.command": ["gone"]})
    outcome = await crew.ask(run("codex"), run("broken"), run("gone"), run("zed"))
    complaints = ["No plan left", "code 3. oops", "not installed", "no runtime"]
    for words, step in zip(complaints, outcome.trace, strict=True):
        assert step.is_error and words in step.result


@pytest.mark.parametrize(
    ("name", "event", "shown"),
    [
        (
            "claude",
            {"type": "system", "subtype": "api_retry", "attempt": 1, "max_retries": 10, "error_status": 401},
            "Retry 1 of 10",
        ),
        ("codex", {"type": "error", "message": "Reconnecting... 1/5 (status 401 Unauthorized)"}, "1/5"),
    ],
)
async def test_retries_are_shown_and_a_bad_key_fails_fast(crew, install, name, event, shown):
    install(name, "sleep 600", [event] * 3)
    heard = []
    [step] = (await crew.ask(run(name), listener=heard.append)).trace
    assert step.is_error and "was rejected: run `" in step.result
    assert shown in next(each.text for each in heard if each.type == "runtime_output")


def is_alive(pid):
    try:
        os.kill(pid, 0)
        # In a container, nothing may be there to reap it.
        return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


async def test_output_streams_and_an_abort_ends_the_whole_group(crew, install):
    install("codex", "sleep 600 & echo $!; wait")
    heard = []
    turn = asyncio.create_task(crew.ask(run("codex"), listener=heard.append, conversation="c"))
    await until(lambda: heard and heard[-1].type == "runtime_output")
    child = int(heard[-1].text)
    os.kill(child, 0)
    crew.daemon.assistant.abort("c")
    await turn
    await until(lambda: not is_alive(child))
    assert [job.status for job in await crew.settled()] == ["cancelled"]
