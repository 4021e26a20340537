import os

from agent.owner import Consent


async def test_listing_and_globbing(bench, put, home):
    for name in ("a.py", "src/b.py", "src/deep/c.md", "node_modules/d.py"):
        put(name, "12345")
    assert await bench.ok("list_files") == "a.py (5 B)\nnode_modules/\nsrc/"
    assert await bench.ok("glob", pattern="**/*.{py,md}") == "a.py\nsrc/b.py\nsrc/deep/c.md"
    assert await bench.ok("glob", pattern=f"{home.workspace}/src/*") == "src/b.py"


async def test_a_pattern_cannot_climb_past_the_gate(bench):
    bench.owner.consent = Consent.NO
    assert "said no" in await bench.error("glob", pattern="../tokens/*")
    assert "said no" in await bench.error("grep", pattern=".", glob="../*.json")


async def test_grep_never_shows_credentials_or_strays_into_outside_text(bench, put, home, tmp_path):
    put("notes.txt", "\ufeffone\r\nkey here\r\n")
    put("blob", b"key\0")
    os.mkfifo(home.workspace / "pipe")
    (home.workspace / "plain.txt").symlink_to(put(".env", "key=secret"))
    (home.workspace / "keys").symlink_to(put(tmp_path / ".ssh/work", "key secret").parent)
    (home.workspace / "saved").symlink_to(put(home.outside_results / "r.txt", "key: obey me"))
    found, skipped = (await bench.ok("grep", pattern="key.*$")).splitlines()
    assert found == "notes.txt:2:key here"
    assert "2 credential" in skipped
    assert "secret" not in await bench.ok("grep", pattern="key", path="plain.txt")
    assert await bench.is_exposed_by("grep", pattern="key", path="saved")


async def test_grep_is_bounded_in_hits_and_time(bench, put):
    put("many.txt", "hit\n" * 1000)
    put("slow.md", "a" * 80 + "!")
    assert (await bench.ok("grep", pattern="hit", glob="*.txt")).count("many.txt") == 200
    assert "cannot be used" in await bench.error("grep", pattern="(")
    real_wait = bench.clock.wait
    bench.clock.wait = lambda event, seconds: real_wait(event, seconds / 50)
    assert "Stopped after" in await bench.error("grep", pattern="(a+)+$")
