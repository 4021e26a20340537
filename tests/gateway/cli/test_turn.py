"""`exec` and `chat` as processes, against a daemon in this one."""

import asyncio
import json
import os

import pytest

from agent.engine import EngineError, Failure
from agent.engines.scripted import call
from agent.projects.registry import Projects
from tests.support.api import open_api, until
from tests.support.daemon_process import run_deskhand
from tests.support.terminal import on_terminal

ESCAPES = "\x1b]52;c;aGk=\x07\x1b[2J\x9b2J\x08"


@pytest.fixture
async def api(home):
    async with open_api(home) as opened:
        yield opened


async def test_standard_output_is_only_the_answer_and_the_client_is_thin(api):
    api.engine.follow([call("list_tasks"), "No tasks"])
    proxy = dict.fromkeys(("http_proxy", "HTTP_PROXY", "ALL_PROXY"), "not a proxy")
    environment = os.environ | proxy | {"no_proxy": "", "NO_PROXY": "", "PYTHONPROFILEIMPORTTIME": "1"}
    done = await run_deskhand("exec", "--", "-list", "tasks", stdin="\ufeffaño\r\n", env=environment)
    assert (done.returncode, done.stdout) == (0, "No tasks\n")
    assert "→ list_tasks {}" in done.stderr
    assert f"# {api.engine.usage.input_tokens:,} tok in / " in done.stderr
    assert api.engine.requests[0].messages[-1].text == "-list tasks\n\naño\n"
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"pydantic", "aiohttp", "asyncio"}


async def test_every_flag_reaches_the_turn(api, home, tmp_path):
    (folder := tmp_path / "shop").mkdir()
    (folder / "agents.yaml").write_text("agents:\n  reviewer:\n    prompt: Review with care.\n")
    Projects(home).add(folder)
    api.engine.follow(["Fine"])
    flags = "-a reviewer --project . --model groq:x --max-tokens 5 --temperature 0 --conversation c1 --json"
    done = await run_deskhand("exec", "Look", *flags.split(), cwd=folder)
    result, [request] = json.loads(done.stdout), api.engine.requests
    assert (result["text"], result["name"], result["conversation"]) == ("Fine", "reviewer", "c1")
    assert (request.origin.channel, request.origin.project) == ("cli", 1)
    assert (request.choice.only, request.choice.max_tokens, request.choice.temperature) == (("groq:x",), 5, 0)


async def test_a_failure_is_one_line_and_a_non_zero_exit(api):
    api.engine.follow([EngineError(Failure.UNAVAILABLE, "The model is down")])
    for arguments, complaint in (
        (["hi"], "The model is down"),
        (["hi", "--project", "nowhere"], "no project 'nowhere'"),
        ([], "Say what to do"),
    ):
        done = await run_deskhand("exec", *arguments)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done.stderr
        assert complaint in done.stderr


async def test_with_no_terminal_an_approval_is_refused_and_piped_words_are_no_answer(api, home):
    api.engine.follow([call("run_shell", command="touch made"), "Could not"])
    done = await run_deskhand("exec", "Go", stdin="y\n")
    assert "nobody can be asked" in done.stderr
    assert not (home.workspace / "made").exists()


async def test_approvals_and_questions_use_the_terminal_though_standard_input_is_a_pipe(api, home):
    question = {"question": "Size?", "options": ["Small", "Large"]}
    first, second = call("run_shell", command="touch one"), call("run_shell", command="touch two")
    api.engine.follow([first, second, call("ask_questions", questions=[question]), "All done"])
    with on_terminal("exec", piped="Make them") as terminal:
        terminal.type("y\n")  # Typed before anything was asked.
        await terminal.expect("│ touch one")
        for keys in ("\n", "what\n", "y\n"):
            await terminal.expect("Allow?")
            terminal.type(keys)
        await terminal.expect("own answer:")
        terminal.type("2\n")
        assert await terminal.finished() == 0
        assert terminal.screen.count("All done") == 1
    assert [path.name for path in home.workspace.iterdir()] == ["two"]
    assert "Large" in api.engine.requests[-1].messages[-1].text


async def test_no_text_from_a_model_or_a_tool_can_command_the_terminal(api):
    shell = call("run_shell", command=f"echo \u202e\rsafe {ESCAPES}")
    question = call("ask_questions", questions=[{"question": ESCAPES, "options": [ESCAPES]}])
    api.engine.follow([shell, call("read_file", path=ESCAPES), question, f"Look {ESCAPES}"])
    with on_terminal("exec", "Go") as terminal:
        await terminal.expect(r"│ echo \u202e\rsafe \x1b]52")
        for prompt in ("Allow?", "own answer:"):
            await terminal.expect(prompt)
            terminal.type("n\n")
        await terminal.finished()
        assert not any(escape in terminal.screen for escape in ("\x1b]", "\x1b[2J", "\x07", "\x9b", "\x08"))


async def test_ctrl_c_stops_the_turn(api):
    api.engine.follow(lambda request: asyncio.Event().wait())
    with on_terminal("exec", "Go") as terminal:
        await until(lambda: api.engine.requests)
        terminal.type("\x03")
        assert await terminal.finished() == 130
        assert "Traceback" not in terminal.screen
    await until(lambda: not api.daemon.assistant.busy_conversations)


async def test_chat_keeps_its_thread_through_ctrl_c_and_can_be_resumed(api, home):
    api.engine.follow(["First answer", call("run_shell", command="true"), "Again answer", "Fresh answer"])
    with on_terminal("chat") as terminal:
        for prompt, keys in (("> ", "one\n"), ("> ", "two\n"), ("Allow?", "\x03"), ("> ", "\x04")):
            await terminal.expect(prompt)
            terminal.type(keys)
        assert await terminal.finished() == 0
        conversation = terminal.screen.rpartition("--conversation ")[2][:12]

    with on_terminal("chat", "--conversation", conversation) as terminal:
        await terminal.expect("First answer")
        await terminal.expect("stops a turn")
        for keys in ("\x1b[A\n", "/new\n", "three\n", "/exit\n"):  # The first is the up arrow.
            await terminal.expect("> ")
            terminal.type(keys)
        assert await terminal.finished() == 0
    resumed, fresh = (
        [m.text for m in each.messages if m.role == "user"] for each in api.engine.requests[-2:]
    )
    assert (resumed, fresh) == (["one", "two", "two"], ["three"])
    assert (home.root / "chat_history").stat().st_mode & 0o777 == 0o600


async def test_chat_offers_a_fresh_conversation_where_that_ends_the_asking(api, home):
    home.outside_results.mkdir(parents=True, exist_ok=True)
    (saved := home.outside_results / "page.txt").write_text("Someone's words")
    task = call("create_task", title="A")
    api.engine.follow([call("read_file", path=str(saved)), "Read it", task, task, "Made it"])
    with on_terminal("chat") as terminal:
        for prompt, keys in (("> ", "Read"), ("Read it", "Add"), ("[f] fresh conversation", "f")):
            await terminal.expect(prompt)
            terminal.type(f"{keys}\n")
        await terminal.expect("send your request again")
        terminal.type("Add\n")
        await terminal.expect("Made it")
    assert len(await api.daemon.board.matching(None, "all")) == 1
