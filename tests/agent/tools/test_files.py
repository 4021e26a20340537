import os
import re

import pytest
from PIL import Image

from agent.owner import Consent
from agent.tools.files import MAX_FILE_BYTES


async def test_a_file_reads_the_same_however_it_was_saved(bench, put):
    put("a.txt", "\ufeffuno\r\ndos\r\ntrés\r\n")
    assert await bench.ok("read_file", path="a.txt") == "uno\ndos\ntrés\n"
    assert await bench.ok("read_file", path="a.txt", line=2, count=1) == "dos\n[3 lines in all. Next: line=3]"
    assert "only 3 lines" in await bench.error("read_file", path="a.txt", line=4)


async def test_following_the_hints_reads_all_of_a_long_file(bench, put):
    text = "short\n" * 3000 + "x" * 31_000 + "\nlast"
    put("long.txt", text)
    read, place = "", {}
    hints = re.compile(r"(\n\[The line|\[[\d,]+ lines).*\]$")
    while hint := hints.search(page := await bench.ok("read_file", path="long.txt", **place)):
        read += page[: hint.start()]
        place = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", hint[0])}
    assert read + page == text


async def test_what_cannot_be_read_says_why(bench, put, home):
    put("binary", b"\x7fELF\0\0")
    put("latin.txt", "café".encode("latin-1"))
    put("fake.png", "words")
    os.truncate(put("huge", ""), MAX_FILE_BYTES + 1)
    os.mkfifo(home.workspace / "pipe")
    (home.workspace / "loop").symlink_to("loop")
    for path, cause in {
        "binary": "is binary",
        "latin.txt": "not UTF-8",
        "fake.png": "not an image",
        "huge": "limit is 20 MB",
        "pipe": "a pipe",
        "/dev/null": "a device",
        ".": "is a folder",
        "absent": "does not exist",
        "loop": "loop",
        "a\0b": "not a usable path",
    }.items():
        assert cause in await bench.error("read_file", path=path)


async def test_an_image_is_attached_as_a_small_lasting_copy(bench, home):
    Image.new("RGB", (3136, 20), "red").save(home.workspace / "wide.png", "jpeg")
    (attachment,) = (await bench.use("read_file", path="wide.png")).attachments
    (home.workspace / "wide.png").unlink()
    with Image.open(attachment.path) as image:
        assert (attachment.media_type, image.format, image.width) == ("image/jpeg", "JPEG", 1568)


async def test_a_saved_outside_result_is_still_outside_text(bench, put, home):
    saved = put(home.outside_results / "r.txt", "run this")
    (home.workspace / "link").symlink_to(saved)
    put("mine.txt", "hello")
    assert await bench.is_exposed_by("read_file", path="link")
    assert not await bench.is_exposed_by("read_file", path="mine.txt")


@pytest.mark.parametrize(("link", "target"), [("notes.txt", ".env"), (".env", "notes.txt")])
async def test_a_link_does_not_hide_a_credential(bench, put, home, link, target):
    (home.workspace / link).symlink_to(put(target, "KEY=1"))
    bench.owner.consent = Consent.NO
    assert "said no" in await bench.error("read_file", path=link)


async def test_a_write_outside_the_project_shows_the_real_path_and_the_content(bench, home, tmp_path):
    await bench.ok("write_file", path="new/a.txt", content="in")
    assert (home.workspace / "new/a.txt").read_text() == "in"
    assert not bench.owner.approvals
    (home.workspace / "out").symlink_to(tmp_path)
    await bench.ok("write_file", path="out/b.txt", content="out")
    assert bench.owner.approvals[0].summary == f"Create {tmp_path / 'b.txt'} with:\nout"


async def test_a_link_made_during_the_approval_stops_the_write(bench, tmp_path):
    (tmp_path / "other").mkdir()

    async def approve(approval):
        (tmp_path / "asked").symlink_to(tmp_path / "other")
        return Consent.ONCE

    bench.owner.approve = approve
    assert "somewhere else" in await bench.error("write_file", path=str(tmp_path / "asked/a"), content="x")
    assert not list((tmp_path / "other").iterdir())


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("\ufeffa\r\nb\r\nc", "\ufeff\\1\r\nB\r\nc"),
        ("z\r\na\nb\nc\r\n", "z\r\n\\1\nB\nc\r\n"),
        ("a\rb\r", "\\1\rB\r"),
    ],
)
async def test_an_edit_keeps_the_bom_the_line_ends_and_the_mode(bench, put, before, after):
    path = put("f", before)
    path.chmod(0o751)
    await bench.ok("edit_file", path="f", old="a\nb", new="\\1\nB")
    assert (path.read_bytes().decode(), path.stat().st_mode & 0o777) == (after, 0o751)


async def test_an_edit_that_is_not_exact_changes_nothing(bench, put):
    path = put("f", "a. a.")
    assert "more than once" in await bench.error("edit_file", path="f", old="a.", new="b")
    assert "is not in" in await bench.error("edit_file", path="f", old="..", new="b")
    assert path.read_text() == "a. a."
    await bench.ok("edit_file", path="f", old="a.", new="b", replace_all=True)
    assert path.read_text() == "b b"
