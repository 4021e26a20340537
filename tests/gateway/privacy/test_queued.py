"""Retention for what waits for Telegram, and spreadsheets' formulas in an export."""

import csv
import io
import os

import pytest

from agent.system.clock import DAY, HOUR
from gateway.owner.notices import Notice
from gateway.whatsapp.commands.export import write_csv
from tests.support.api import open_api


async def test_notices_that_waited_too_long_go_and_the_owner_is_told_once(home):
    async with open_api(home, {"whatsapp.keep_days": 1}) as api:
        daemon, notices = api.daemon, api.daemon.telegram.notices
        saved = home.outside_results / "undelivered-1.txt"
        saved.parent.mkdir(parents=True)
        saved.write_text("old words")
        os.utime(saved, (api.clock.now(),) * 2)
        await notices.post(Notice(("The disk is full",), outside_text=False))
        for day in range(4):
            await notices.post(Notice((f"code-of-day-{day}",), f"day-{day}"))
            api.clock._origin += 20 * HOUR
            await daemon.retention.sweep()
        await notices.post(Notice(("code-of-day-0",), "day-0"))

        rows = await daemon.database.all("SELECT body FROM telegram_notices WHERE body IS NOT NULL")
        queued = " ".join(body for (body,) in rows)
        assert [f"code-of-day-{day}" in queued for day in range(4)] == [False, False, False, True]
        assert (queued.count("so I deleted them"), queued.count("The disk is full")) == (1, 1)
        assert not saved.exists()
        assert not any(b"code-of-day-0" in path.read_bytes() for path in home.root.glob("deskhand.db*"))

        api.clock._origin += DAY
        daemon.config.update({"whatsapp.keep_days": 0})
        await daemon.retention.sweep()
        assert await notices.queued() == len(rows)


async def exported(text):
    async def records():
        yield {"chat": "Ana", "text": text, "after": "end"}

    await write_csv(records(), file := io.StringIO(newline=""))
    return file.getvalue()


@pytest.mark.parametrize("separator", ",;\t| ")
async def test_no_cell_is_a_formula_under_any_separator(separator):
    for before in ("", "hola;", "a,", "a\t", "a|", "a ", "a\n", "a\r", 'a;"', "a; ", ";;"):
        for formula in ("=1+1", "+SUM(A1)", "-cmd|x", "@SUM(A1)"):
            text = io.StringIO(await exported(f"{before}{formula};"), newline="")
            cells = [cell.lstrip('" ') for row in csv.reader(text, delimiter=separator) for cell in row]
            assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]


async def test_everyday_text_is_exported_as_written():
    text = "2 + 2 = 4, right? Call +34 600 - or write to ana@example.org; thanks @ben"
    assert text in await exported(text)
