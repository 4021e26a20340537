"""Files, addresses, and CalDAV against a real Radicale server."""

import asyncio
import base64
import re
import socket
import subprocess
import sys

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from agent.system.errors import DeskhandError
from gateway.booking.calendars.store import STALE_SECONDS
from gateway.booking.records import BookingRefused, RefusalReason
from tests.support.booking import ics, open_salon

FIVE = "2027-01-05T17:00"
AT_FIVE = "DTSTART:20270105T160000Z DTEND:20270105T163000Z"
LOGIN = "owner:s3cret-word"


class Radicale:
    def __init__(self, folder):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.folder, self.root = folder, f"http://127.0.0.1:{self.port}/"
        self.url = f"{self.root}owner/work/"
        (folder / "users").write_text(LOGIN)

    async def start(self, rights="RrWw"):
        (self.folder / "rights").write_text(f"[all]\nuser: .+\ncollection: .*\npermissions: {rights}\n")
        options = f"""--config= --server-hosts=127.0.0.1:{self.port} --auth-type=htpasswd --auth-delay=0
            --auth-htpasswd-filename={self.folder}/users --auth-htpasswd-encryption=plain
            --storage-filesystem-folder={self.folder}/collections --rights-type=from_file
            --rights-file={self.folder}/rights"""
        self.process = subprocess.Popen([sys.executable, "-m", "radicale", *options.split()])
        while self.process.poll() is None:
            try:
                return await self.call("OPTIONS", "")
            except aiohttp.ClientConnectionError:
                await asyncio.sleep(0.05)
        raise AssertionError("Radicale did not start")

    def stop(self):
        self.process.kill()
        self.process.wait()

    async def call(self, method, name, body=None):
        headers = {"Authorization": f"Basic {base64.b64encode(LOGIN.encode()).decode()}"}
        async with aiohttp.request(method, self.url + name, headers=headers, data=body) as response:
            response.raise_for_status()
            return await response.text()

    async def events(self):
        """Each event's file name and start."""
        found = re.findall(r"(?s)UID:(\S+).*?DTSTART:(\S+)", await self.call("GET", ""))
        return {f"{uid}.ics": start for uid, start in found}


@pytest.fixture
async def radicale(tmp_path):
    server = Radicale(tmp_path)
    try:
        await server.start()
        await server.call("MKCALENDAR", "")
        yield server
    finally:
        server.stop()


@pytest.fixture
async def salon(database):
    return await open_salon(database)


async def test_a_file_blocks_time_and_offers_nothing_while_it_is_broken_or_stale(salon, tmp_path, home):
    (path := tmp_path / "work.ics").write_text(ics(AT_FIVE))
    await salon.bookings.calendars.add(salon.diary, str(path))
    assert (await salon.starts())[-2:] == ["16:30", "17:30"]
    assert not any(b"Private" in file.read_bytes() for file in home.root.glob("deskhand.db*"))
    hold = await salon.diary.hold("ana", "Cut", "2027-01-05T10:00")

    path.rename(tmp_path / "away")
    [line] = await salon.news()
    assert "the file is missing" in line
    assert (await salon.starts(), await salon.news()) == ([], [])
    assert "not known" in await salon.diary.prompt("ana")
    with pytest.raises(BookingRefused) as raised:
        await salon.diary.confirm("ana", hold.id)
    assert raised.value.reason is RefusalReason.NO_CALENDAR

    (tmp_path / "away").rename(path)
    assert await salon.news() == ["✅ I can read calendar 1 again."]
    assert await salon.starts()
    salon.clock.time += STALE_SECONDS + 1
    assert (await salon.starts(), await salon.starts()) == ([], [])
    [line] = await salon.bookings.take_news("es")
    assert "última media hora" in line


async def test_an_address_is_read_when_due_and_never_shown(salon, caplog):
    caplog.set_level("DEBUG", "gateway")
    answers = [web.Response(text=ics(AT_FIVE)), web.Response(text=ics(AT_FIVE)), web.Response(status=500)]
    answers.append(web.Response(body=b" " * 20_000_001))

    async def serve(request):
        return answers.pop(0)

    app = web.Application()
    app.router.add_get("/private-token/basic.ics", serve)
    async with Server(app, access_log=None) as server:
        address = str(server.make_url("/private-token/basic.ics"))
        calendar = await salon.bookings.calendars.add(salon.diary, address)
        await salon.bookings.sync()
        assert "17:00" not in await salon.starts() and len(answers) == 2
        salon.clock.time += 300
        await salon.bookings.sync()
        [line] = await salon.bookings.take_news("en")
        assert "status 500" in line
        with pytest.raises(DeskhandError, match="limit of 20 MB"):
            await salon.bookings.calendars.add(salon.diary, address)
    with pytest.raises(DeskhandError, match="does not answer") as raised:
        await salon.bookings.calendars.add(salon.diary, address.replace("http", "webcal"))
    assert "private-token" not in f"{line} {raised.value} {calendar} {caplog.text}"


@pytest.mark.slow
async def test_bookings_are_created_moved_and_cancelled_once_across_an_outage_and_a_crash(
    salon, radicale, database
):
    with pytest.raises(DeskhandError, match="check the user name"):
        await salon.bookings.calendars.add(salon.diary, radicale.url, "owner:wrong")
    calendar = await salon.bookings.calendars.add(salon.diary, radicale.root, LOGIN)
    assert calendar.source.address == radicale.url
    await salon.diary.hold("cy", "Cut", "2027-01-06T10:00")
    booking = await salon.diary.book("ana", "Cut", FIVE, "Ana;\nEND:VEVENT")
    assert await salon.news() == []
    [name] = await radicale.events()
    # As if the process had died after the server took the event.
    await database.run("UPDATE bookings SET copied_to = NULL, copied_version = NULL, copy_seen = NULL")
    assert await salon.news() == await salon.news() == []
    assert await radicale.events() == {name: "20270105T160000Z"}
    busy = await salon.bookings.calendars.busy(
        salon.diary, booking.start.date(), booking.start.date().replace(day=6)
    )
    assert [each["source"] for each in busy] == [f"booking {booking.id}"]

    text = await radicale.call("GET", name)
    await radicale.call("PUT", name, text.replace("SUMMARY", "DESCRIPTION:Paid\r\nSUMMARY"))
    radicale.stop()
    await salon.diary.move("ana", booking.id, "2027-01-05T17:15")
    other = await salon.diary.book("bo", "Cut", "2027-01-05T10:00")
    [line] = await salon.news()
    assert "does not answer" in line
    assert (await salon.news(), await salon.starts()) == ([], [])
    await radicale.start(rights="Rr")
    readable, unwritable = await salon.news()
    assert "can read" in readable and "cannot write" in unwritable
    assert await salon.news() == []
    radicale.stop()
    await radicale.start()
    assert await salon.news() == []
    assert sorted((await radicale.events()).values()) == ["20270105T090000Z", "20270105T161500Z"]
    assert "DESCRIPTION:Paid" in await radicale.call("GET", name)

    await salon.diary.cancel("bo", other.id)
    assert "10:00" in await salon.starts()
    assert await salon.news() == []
    assert await radicale.events() == {name: "20270105T161500Z"}


@pytest.mark.slow
async def test_the_owner_hears_once_of_what_they_add_move_or_delete_there(salon, radicale):
    await salon.bookings.calendars.add(salon.diary, radicale.url, LOGIN)
    synced = asyncio.Queue()
    async with salon.bookings.running(lambda: synced.put(None)):
        await synced.get()
        booking = await salon.diary.book("ana", "Cut", FIVE, "Ana")
        await synced.get()
    [name] = await radicale.events()

    async def only_line():
        [line] = await salon.news()
        assert await salon.news() == []
        assert "#1 Cut, Ana" in line and "Private" not in line
        return line

    async def move_there(old, new):
        await radicale.call("PUT", name, (await radicale.call("GET", name)).replace(old, new))

    await radicale.call("PUT", "own.ics", ics("DTSTART:20270105T150000Z DTEND:20270105T161500Z"))
    assert "overlaps" in await only_line()
    assert "16:00" not in await salon.starts()
    await radicale.call("DELETE", "own.ics")

    await move_there("20270105T16", "20270105T10")
    assert "to Tuesday 5 January at 11:00" in await only_line()
    assert {"11:00", "16:00", "17:00"} & set(await salon.starts()) == {"16:00"}
    await salon.diary.owner_move(booking.id, "2027-01-05T11:00")
    assert await salon.news() == []

    await move_there("20270105T10", "20270106T10")
    await salon.diary.move("ana", booking.id, FIVE)
    assert "had it on Wednesday 6 January" in await only_line()

    await move_there("20270105T16", "20270605T16")
    assert "to Saturday 5 June" in await only_line()
    await move_there("20270605T16", "20270105T16")
    assert await salon.news() == []

    await radicale.call("DELETE", name)
    assert "deleted" in await only_line()
    assert "17:00" not in await salon.starts()
    assert await radicale.events() == {}


async def test_a_calendar_that_used_up_the_parsers_time_is_not_tried_every_minute(database, tmp_path):
    salon, path = await open_salon(database), tmp_path / "work.ics"
    path.write_text(ics(AT_FIVE))
    calendar = await salon.bookings.calendars.add(salon.diary, str(path))
    await salon.diary.calendars.set_problem(calendar.id, "too_much")
    for seconds, problem in ((120, "too_much"), (900, "")):
        salon.clock.time += seconds
        await salon.bookings.sync()
        assert (await salon.diary.calendars.all())[0].problem == problem
