import asyncio

import pytest

from agent.engines.scripted import call
from agent.system.errors import DeskhandError
from agent.turn import Ending


def tool_names(core):
    return {tool.name for tool in core.last_request.tools}


def add_skill(root, name, text):
    (root / name).mkdir(parents=True)
    (root / name / "SKILL.md").write_bytes(text.encode())


async def test_the_prefix_is_stable_and_the_clock_is_in_the_new_message(core):
    core.config.update({"user.timezone": "America/Argentina/Buenos_Aires"})
    await core.run(["One."], conversation="c")
    core.clock.skipped += 600
    await core.run(["Two."], conversation="c")
    first, second = core.engine.requests
    assert (first.system, first.tools, first.messages[0]) == (second.system, second.tools, second.messages[0])
    assert "Buenos_Aires" in second.messages[-1].context
    assert second.messages[-1].context != first.messages[-1].context
    assert "super-agent" not in first.system.lower()


async def test_a_new_identity_applies_at_once(core):
    core.identity.update({"agent_name": "Ada", "owner_name": "Sam"})
    await core.run(["Hi."])
    assert "You are Ada" in core.last_request.system
    assert "Sam" in core.last_request.system


async def test_other_channels_threads_are_shown_unless_they_hold_outside_text(core):
    await core.run(["Noted."], text="the gate code is blue", channel="telegram")
    await core.run([call("read_file", path="chat"), "They said CANARY."], channel="web")
    await core.run(["Hello."], text="GUEST WORDS", channel="guest")
    assert "blue" not in core.last_request.messages[-1].content
    await core.run(["Blue."], channel="cli")
    context = core.last_request.messages[-1].context
    assert "the gate code is blue" in context
    assert "CANARY" not in context
    assert "GUEST" not in context


async def test_abort_among_parallel_calls_leaves_a_history_that_a_provider_accepts(core, probes):
    calls = [call("read_file", path="a"), call("read_file", path="hangs"), call("write_file", path="b")]
    turn = asyncio.create_task(core.run([calls], text="first", conversation="c"))
    await probes.waiting.wait()
    assert core.assistant.abort("c")
    assert (await turn).ending is Ending.ABORTED
    assert not core.assistant.abort("c")

    for text in ("second", "third"):
        assert (await core.run(["Fine."], text=text, conversation="c")).text == "Fine."
    assert core.last_request.messages[0].text == "first"
    assert "wrote b" not in probes.ran


async def test_turns_in_one_conversation_take_their_turn(core):
    core.engine.delay = 0.01
    echo = lambda request: f"re {request.messages[-1].text}"  # noqa: E731
    await asyncio.gather(*(core.run(echo, text=text, conversation="c") for text in "ab"))
    assert [item.message.text for item in await core.conversations.messages("c")] == [
        "a",
        "re a",
        "b",
        "re b",
    ]


async def test_a_long_conversation_keeps_a_bounded_context_and_its_whole_record(core):
    for number in range(12):
        await core.run(["Read."], text=f"{number} " + "x" * 40_000, conversation="c")
    assert sum(len(message.text) for message in core.last_request.messages) < 250_000
    assert len(await core.conversations.messages("c")) == 24


async def test_a_guest_cannot_join_the_owners_conversation(core):
    await core.run(["Hi."], conversation="c")
    with pytest.raises(DeskhandError, match="belongs to"):
        await core.run(["Hi."], conversation="c", channel="guest")


@pytest.mark.parametrize(
    ("text", "complaint"), [(" \n", "empty"), ("x" * 1_000_001, "limit")], ids=["empty", "huge"]
)
async def test_an_unusable_message_is_refused(core, text, complaint):
    with pytest.raises(DeskhandError, match=complaint):
        await core.run([], text=text)


async def test_a_skill_widens_the_core_set_for_the_rest_of_the_conversation(core):
    await core.run(["Hi."], channel="telegram", conversation="c")
    assert "run_shell" not in tool_names(core)
    await core.run([call("load_skill", name="files"), "Ready."], channel="telegram", conversation="c")
    await core.run(["Still."], channel="telegram", conversation="c")
    assert "run_shell" in tool_names(core)


async def test_an_agents_tool_list_cannot_be_widened_by_a_skill_it_was_not_given(core, home):
    (home.workspace / "agents.yaml").write_text(
        "agents:\n  scout:\n    tools: [read_file]\n    model: groq:x\n"
    )
    await core.run([call("load_skill", name="files"), "No."], agent="scout")
    assert tool_names(core) == {"read_file"}
    assert core.last_request.choice.preferred == "groq:x"


@pytest.mark.parametrize(
    "text",
    [
        "---\nname: café\ndescription: Brew it.\n---\nGrind first.\n",
        "\ufeff--- \r\nname: café \r\ndescription: >\r\n  Brew\r\n  it.\r\n---\r\n\r\nGrind first.",
        "\n---\ndescription: 'Brew it.'\nallowed-tools: [read_file]\n---\nGrind first.\n",
    ],
)
async def test_an_owners_skill_reads_the_same_however_it_was_saved(core, home, text):
    add_skill(home.skills, "café", text)
    outcome = await core.run([call("load_skill", name="café"), "Done."])
    assert "- café: Brew it.\n" in core.last_request.system
    assert outcome.trace[0].result == "Grind first."


async def test_a_broken_skill_names_its_line_and_leaves_the_rest(core, home, caplog):
    add_skill(home.workspace / "skills", "bad", "---\nname: bad\ndescription: a: b\n---\n")
    await core.run(["Hi."])
    assert "SKILL.md, line 3" in caplog.text
    assert "- files:" in core.last_request.system


async def test_an_order_that_got_no_answer_is_not_left_standing(core):
    with pytest.raises(DeskhandError):
        await core.run([], text="Delete the drafts", conversation="c")
    await core.run([call("finish", summary="Hi.")], text="Hello", channel="code", conversation="c")
    assert "Do not take it up" in core.last_request.messages[-1].content
    for _ in range(2):
        await core.run(["Hi."], text="Hello", conversation="c")
        assert "Do not take it up" not in core.last_request.messages[-1].content
