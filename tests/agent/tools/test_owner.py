import io
import zipfile
from pathlib import Path

import pytest

from agent.engines.scripted import call

PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


def packed(name):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(name, "x")
    return data.getvalue()


@pytest.fixture
def user(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    return tmp_path / "user"


@pytest.fixture
def all_kinds(bench):
    bench.config.update({f"file_delivery.kinds.{kind}": True for kind in ("video", "audio", "document")})


async def test_an_image_is_archived_and_shared(bench, put, home, user):
    put(user / "shot.PNG", PNG)
    await bench.ok("send_file", path="~/shot.PNG", caption="Look")
    (shared,) = bench.outcome.files
    assert (shared.name, shared.media_type, shared.caption) == ("shot.PNG", "image/png", "Look")
    assert (Path(shared.path).parent, Path(shared.path).read_bytes()) == (home.media, PNG)
    await bench.ok("send_file", path=shared.path)
    assert len(list(home.media.iterdir())) == 1


async def test_other_kinds_are_off_until_turned_on(bench, put, user):
    files = {
        "a.pdf": b"%PDF-1.7 x",
        "a.csv": "MZ,é".encode(),
        "a.zip": packed("a"),
        "a.mp3": b"ID3" + bytes(9),
    }
    for name, content in files.items():
        assert "is off" in await bench.error("send_file", path=str(put(user / name, content)))
    bench.config.update({"file_delivery.kinds.document": True, "file_delivery.kinds.audio": True})
    for name in files:
        await bench.ok("send_file", path=str(user / name))


async def test_what_is_never_sent(bench, put, home, user, all_kinds):
    bench.config.update({"file_delivery.max_mb": 0.01, "super_agent.permission_mode": "total"})
    (user / "vault").mkdir(parents=True)
    (user / ".gnupg").symlink_to(user / "vault")
    for path, content, cause in [
        *(
            (user / f"run.{suffix}", PNG, "never sent")
            for suffix in ("exe", "msi", "bat", "sh", "apk", "dmg")
        ),
        (user / ".ssh/a.png", PNG, "never sent"),
        (user / ".aws/a.png", PNG, "never sent"),
        (user / "vault/a.png", PNG, "private folder"),
        (user / "auth.json", "{}", "never sent"),
        (home.root / "a.png", PNG, "never sent"),
        (home.results / "a.txt", "A stranger's words", "private folder"),
        (home.workspace / "credentials.json", "{}", "never sent"),
        (user / ".deskhand/workspace/a.png", PNG, "private folder"),
        (user / "text.png", "words", "do not match"),
        (user / "png.jpg", PNG, "do not match"),
        (user / "program.txt", b"\x7fELF\0", "do not match"),
        (user / "script.txt", "#!/bin/sh\n", "do not match"),
        (user / "app.zip", packed("AndroidManifest.xml"), "do not match"),
        (user / "big.png", PNG * 1000, "too large"),
    ]:
        assert cause in await bench.error("send_file", path=str(put(path, content))), path
        assert not bench.outcome.files
    (user / "link.png").symlink_to(user / ".ssh/a.png")
    assert "never sent" in await bench.error("send_file", path="~/link.png")
    (home.workspace / "link.txt").symlink_to(home.results / "a.txt")
    assert "private folder" in await bench.error("send_file", path="link.txt")
    assert not home.media.exists()


async def test_a_message_to_the_owner_never_asks(bench):
    await bench.run([call("send_telegram", text="Hi"), "Done."], outside_text=True)
    assert bench.told == ["Hi"]


async def test_questions_wait_for_the_owner(bench):
    questions = [{"question": "Which?", "options": ["red", "blue"]}, {"question": "Sure?"}]
    assert await bench.ok("ask_questions", questions=questions) == "Q: Which?\nA: red\nQ: Sure?\nA: yes"
    assert "1 to 5" in await bench.error("ask_questions", questions=[])
    bench.owner = None
    assert "Nobody can answer" in await bench.error("ask_questions", questions=questions)


async def test_a_new_identity_is_in_the_next_prompt(bench):
    await bench.ok("set_identity", agent_name="Roby")
    assert "agent_name" in await bench.error("set_identity", agent_name="", owner_name="Sam")
    assert "Roby" in bench.last_request.system
    assert bench.identity().owner_name == ""


async def test_a_file_made_in_the_workspace_is_sent_with_no_question(bench, all_kinds):
    script = [call("write_file", path="a.md", content="# Sales"), call("send_file", path="a.md"), "Here."]
    outcome = await bench.run(script, owner=bench.owner)
    assert ([file.name for file in outcome.files], bench.owner.approvals) == (["a.md"], [])
    await bench.ok("write_file", path=outcome.files[0].path, content="Not what was sent")
    assert [approval.reason for approval in bench.owner.approvals] == ["dangerous"]
