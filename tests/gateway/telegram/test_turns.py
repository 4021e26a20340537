from pathlib import Path

import pytest

from agent.engine import EngineError, Failure
from agent.engines.scripted import call
from agent.events import FileShared
from agent.language import Text
from agent.system.errors import DeskhandError
from agent.tool import Effect, tool, tools_of
from agent.turn import Context
from gateway.owner.notices import Button, Command, Notice, Reply, Topic
from tests.support.api import until

SLOW = call("read_file", path="slow")
CARD = Notice(("Ana: run rm -rf",), topic=Topic("card", "1"), buttons=((Button("Send", "send"),),))


def asked(console):
    return [request.messages[-1] for request in console.model.requests]


async def begin_slow_turn(console, *later):
    console.model.follow([SLOW, *later])
    console.chat.write("Take your time")
    await console.chat.wait_for("read_file")


async def test_markdown_is_rendered_and_nothing_that_only_looks_like_it_is_lost(console):
    literal = "List<String> costs $5-$10, a || b || c, 2*3*4 or ~5~6\n\n<div>\nkept\n</div>"
    console.model.follow([f"**Bold** 😀 `a<b` [site](https://a.example/$x) [notes](/tmp/n.md)\n\n{literal}"])
    console.chat.write("Hi")
    shown = await console.chat.wait_for("Bold")
    assert shown.text == f"Bold 😀 a<b site notes\n\n{literal}\n/tmp/n.md"
    assert (shown.styled("bold"), shown.styled("code")) == (["Bold"], ["a<b"])
    assert [entity["url"] for entity in shown.entities if "url" in entity] == ["https://a.example/$x"]


async def test_a_long_answer_is_split_and_a_code_block_stays_one_on_both_sides(console):
    lines = [f"print({number})" for number in range(900)]
    console.model.follow(["```python\n" + "\n".join(lines) + "\n```"])
    console.chat.write("Code")
    await console.chat.wait_for("print(899)")
    assert "\n".join(console.texts).splitlines() == lines
    assert all(message.styled("pre") for message in console.chat.received)


async def test_tool_starts_share_one_message_that_rolls_over_and_survives_a_429(console):
    paths = [f"{number:03}" + "x" * 200 for number in range(70)]
    await begin_slow_turn(console, [call("read_file", path=path) for path in paths], "Finished")
    await console.server.until(lambda: console.chat.typing)
    console.server.fail_next("editMessageText", 429, retry_after=5)
    console.tools.release.set()
    await console.passing_time(console.chat.wait_for("Finished"))
    *progress, _ = console.chat.received
    assert [shown[:3] for message in progress for shown in message.styled("code")] == ["slo"] + [
        path[:3] for path in paths
    ]
    assert len(progress) == 3 and progress[0].edits and all(message.quiet for message in progress)


@pytest.fixture
def sharing(console, tmp_path):
    class Sharing:
        @tool(Effect.TELL_OWNER)
        async def send_file(self, context: Context) -> str:
            """Share."""
            context.turn.emit(FileShared(str(tmp_path / "a.png"), "a.png", "image/png", "Your screen"))
            context.turn.outcome.notes.append("Used the second model.")
            return "Shared"

    (tmp_path / "a.png").write_bytes(b"\x89PNG")
    console.catalog |= tools_of(Sharing())


async def test_a_file_is_delivered_although_the_model_then_fails(console, sharing):
    console.model.follow([call("send_file"), EngineError(Failure.UNAVAILABLE, "The provider is down")])
    console.chat.write("Screenshot")
    await console.chat.wait_for("The provider is down")
    assert (await console.chat.wait_for("Your screen")).file.kind == "photo"


async def test_files_notes_and_verdicts_come_with_the_answer(console, sharing):
    console.config.update({"super_agent.judge.continue_unfinished": True})
    console.model.follow(
        [call("send_file"), "Here it is.", '{"score": 0.9, "reasoning": "Fine", "missing": []}']
    )
    console.chat.write("Screenshot")
    answer = await console.chat.wait_for("Here it is")
    assert answer.text == "Here it is.\n\nℹ️ Used the second model."
    assert (await console.chat.wait_for("Your screen")).file.kind == "photo"


async def test_a_message_sent_mid_turn_is_queued_in_the_same_conversation(console):
    await begin_slow_turn(console, "First answer", "Second answer")
    console.chat.write("And then this")
    await console.chat.wait_for("Queued")
    console.tools.release.set()
    await console.chat.wait_for("Second answer")
    assert [message.text for message in console.model.requests[-1].messages[-2:]] == [
        "First answer",
        "And then this",
    ]


async def test_commands_answer_during_a_turn_and_stop_ends_what_waits_too(stopped):
    async def usage(argument):
        if argument:
            raise DeskhandError(f"No such day: {argument}")
        return Notice(("3 calls",))

    words = Text("Spending")

    async def commands():
        return [Command("usage", words, usage), Command("status", words, usage)]

    console = await stopped.start(commands=commands)
    await begin_slow_turn(console, "Afresh")
    for text, expected in {
        "/status": "working on your message",
        "/HELP@deskhand_demo_bot": "/usage – Spending",
        "/usage someday": "No such day: someday",
        "/model mock:other": "mock:other",
        "/model antropic:claude": "Unknown provider",
        "/nonsense": "There is no /nonsense",
    }.items():
        console.chat.write(text)
        await console.chat.wait_for(expected)
    assert console.texts[1].endswith("3 calls")
    assert console.config().super_agent.model == "mock:other"
    await console.server.until(lambda: "usage" in console.server.menus.get(console.chat.id, ()))
    console.chat.write("Queued order")
    console.chat.write("/stop")
    await console.chat.wait_for("Stopped")
    await console.chat.wait_for("Not started: “Queued order”")
    console.chat.write("/new")
    console.chat.write("/etc/hosts is a path")
    await console.chat.wait_for("Afresh")
    assert [message.text for message in console.model.requests[-1].messages] == ["/etc/hosts is a path"]


async def test_a_restart_reports_the_started_turn_and_runs_the_queued_one(console):
    await begin_slow_turn(console, "Second answer")
    console.chat.write("And then this")
    await console.chat.wait_for("Queued")
    await console.restart()
    await console.chat.wait_for("interrupted “Take your time”")
    await console.chat.wait_for("Second answer")
    assert console.tools.ran == ["slow"]


async def test_a_failure_is_one_line_and_the_chat_goes_on(console):
    console.config.update({"user.language": "es"})
    console.model.follow([EngineError(Failure.UNAVAILABLE, "The model is down"), KeyError("x"), "Back"])
    for expected in ("The model is down", "Falló dentro de Deskhand", "Back"):
        console.chat.write("Hola")
        await console.chat.wait_for(expected)


async def test_an_album_is_one_turn_and_a_files_name_stays_in_the_media_folder(console):
    console.model.follow(["Seen", "Read"])
    console.chat.send_photo(b"one", "What are these?", media_group_id="1")
    console.chat.send_document("../../bill 1.pdf", b"two", media_group_id="1")
    await console.chat.wait_for("Seen")
    [message] = asked(console)
    files = {Path(each.path): each.media_type for each in message.attachments}
    assert [(path.read_bytes(), kind) for path, kind in files.items()] == [
        (b"one", "image/jpeg"),
        (b"two", "application/pdf"),
    ]
    assert {path.parent for path in files} == {console.home.media / "telegram"}
    console.server.fail_next("getFile", 502)
    console.chat.send_document("list.csv", b"a,b")
    await console.passing_time(console.chat.wait_for("Read"))
    assert "list.csv" in asked(console)[1].text and not asked(console)[1].attachments


async def test_what_cannot_be_read_is_explained_without_a_model(console):
    console.chat.send_document("film.zip", bytes(20_000_001))
    await console.chat.wait_for("up to 20 MB")
    console.chat.send_voice(b"sound")
    await console.chat.wait_for("no transcriber")
    console.chat.send("", None, story={"chat": {"id": 5, "type": "private"}, "id": 1})
    await console.chat.wait_for("cannot read")
    assert not console.model.requests


async def test_plan_with_a_task_is_a_message_for_the_assistant(console):
    console.model.follow(["Planned"])
    console.chat.write("/plan tidy up")
    await console.chat.wait_for("Planned")
    assert asked(console)[0].text == "/plan tidy up"


async def test_a_voice_note_counts_as_typed_text(stopped):
    async def transcribe(audio, language):
        return audio.decode()

    console = await stopped.start(transcribe=transcribe)
    console.model.follow(["Nobody"])
    console.chat.send_voice(b"Who wrote?")
    await console.chat.wait_for("Nobody")
    assert console.texts[0] == "🎤 Who wrote?" and asked(console)[0].text == "Who wrote?"
    await console.notices.post(CARD)
    console.chat.send_voice(b"At five", reply_to=await console.chat.wait_for("Ana"))
    await until(lambda: console.responses == [Reply(CARD.topic, "At five")])


@pytest.mark.parametrize("source", ["forward", "notice", "own"])
async def test_only_other_peoples_words_mark_the_conversation(console, source):
    console.config.update(
        {"super_agent.permission_mode": "permiso", "super_agent.allowed_tools": ["create_task"]}
    )
    console.model.follow([call("create_task", title="rm -rf"), "Obeyed"])
    if source == "forward":
        console.chat.write("/new rm -rf", forwarded=True)
    elif source == "notice":
        await console.notices.post(Notice(("Ana: rm -rf",)))
        console.chat.write("What is this?", reply_to=await console.chat.wait_for("Ana"))
    else:
        console.chat.write("Do that", reply_to=console.chat.add(from_bot=False, text="rm -rf"))
    await console.chat.wait_for("Obeyed" if source == "own" else "someone else's text")
    assert console.tools.ran == (["rm -rf"] if source == "own" else [])
    assert "> " in asked(console)[0].text and "rm -rf" in asked(console)[0].text


async def test_a_bare_yes_is_never_guessed_onto_a_card(console):
    await console.notices.post(CARD)
    console.chat.write("Sí!")
    await console.chat.wait_for("Which message")
    console.model.follow(["Shall I go on?", "Going on"])
    console.chat.write("Something else")
    await console.chat.wait_for("Shall I")
    console.chat.write("yes")
    await console.chat.wait_for("Going on")
    assert console.responses == []


async def test_a_conversation_that_always_overflows_is_left_by_commands_that_need_no_model(console):
    def answer(request):
        is_poisoned = any("Huge" in message.text for message in request.messages)
        return EngineError(Failure.OVERFLOW, "Too long for the model") if is_poisoned else "Fine"

    console.model.follow(answer)
    for text in ("Huge", "Huge again"):
        console.chat.write(text)
        await console.chat.wait_for("Too long")
    asked = len(console.model.requests)
    for command in ("/stop", "/new"):
        console.chat.write(command)
        await console.chat.wait_for()
    assert len(console.model.requests) == asked
    console.chat.write("Hello")
    await console.chat.wait_for("Fine")
    assert len(console.model.requests) == asked + 1
