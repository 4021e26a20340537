import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from agent.system.errors import DeskhandError
from gateway.cli.main import deskhand
from gateway.settings import open_config
from tests.support.booking import ics


@pytest.fixture
def run(home, capsys):
    open_config(home).update({"user.timezone": "America/Sao_Paulo"})

    def run(*arguments):
        deskhand.main(["booking", *arguments], standalone_mode=False)
        shown = capsys.readouterr().out
        return json.loads(shown) if "--json" in arguments else shown

    return run


def test_set_up_and_book_with_no_daemon_and_no_phone(run):
    day = (datetime.now(UTC) + timedelta(days=3)).date()
    assert run("hours", "todos os dias 9h-18h") == "Hours: mon-sun 09:00-18:00\n"
    run("service", "add", "Corte", "--minutes", "45")
    run("add", "corte", f"{day}T10:00", "--name", "Ana")
    with pytest.raises(DeskhandError, match="--anyway"):
        run("move", "1", f"{day}T20:00")
    run("move", "1", f"{day}T20:00", "--anyway")
    [booking] = run("list", "--json")
    assert (booking["start"], booking["end"]) == (f"{day}T20:00:00-03:00", f"{day}T20:45:00-03:00")
    run("cancel", "1")
    assert run("list", "--json") == []
    assert run("slots", "Corte", "--on", str(day)).startswith(f"{day}T09:00\n")
    run("close", str(day))
    assert run("slots", "Corte", "--on", str(day), "--json") == []
    assert run("show", "--json")["closed"] == [str(day)]


def test_busy_reads_any_dates_and_leaves_out_the_last(run, tmp_path):
    (path := tmp_path / "old.ics").write_text(ics("DTSTART:20190304T130000Z DURATION:PT1H RRULE:FREQ=WEEKLY"))
    run("calendar", "add", str(path))
    assert run("busy", "--from", "2019-03-04", "--to", "2019-03-11", "--json") == [
        {"start": "2019-03-04T10:00:00-03:00", "end": "2019-03-04T11:00:00-03:00", "source": "calendar 1"}
    ]
    run("calendar", "remove", "1")
    path.write_text("nothing")
    with pytest.raises(DeskhandError, match="iCalendar"):
        run("calendar", "add", str(path))
    assert run("calendar", "list") == "No calendars.\n"


def test_calendar_libraries_load_only_when_one_is_read():
    code = "import sys, gateway.booking.service; assert not {'icalendar', 'aiohttp'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
