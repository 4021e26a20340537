"""What a release stored opens, whole, in this version."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agent.engines.scripted import call
from agent.system.home import Home
from gateway.backup.unpacking import restore
from gateway.simulator import bakery
from tests.support.api import open_api
from tests.support.lived_in import ANSWER, ORDER

ARCHIVES = sorted(Path(__file__).with_name("fixtures").glob("homes/*.tar.gz"))
UNPLUGGED = {"phones": None, "telegram": None}


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name.removesuffix(".tar.gz"))
def released(request, tmp_path):
    home = Home(tmp_path / "released")
    restore(request.param, home, None)
    return home.create()


def tables_of(home):
    with closing(sqlite3.connect(home.database)) as database:
        return sorted(database.execute("SELECT name, sql FROM sqlite_schema"))


async def test_everything_is_still_there(released):
    async with open_api(released, UNPLUGGED) as api:

        async def shown(path):
            status, body = await api.call("GET", path)
            assert status == 200
            return str(body)

        chats = (await api.call("GET", "/api/whatsapp/chats"))[1]["chats"]
        histories = str([await shown(f"/api/whatsapp/chats/{chat['id']}") for chat in chats])
        assert all(thread.texts[-1].partition("'")[0] in histories for thread in bakery.THREADS)
        assert "4.50 euros" in histories and "be formal" in histories
        assert "wedding cake" in await shown("/api/whatsapp/cards")
        assert "Mill Lane" in await shown("/api/whatsapp/facts")
        assert "Wish me luck" in await shown("/api/routines")
        assert "local:test" in await shown("/api/usage")

        [conversation] = (await api.call("GET", "/api/conversations"))[1]["conversations"]
        api.engine.follow([call("list_tasks"), "Here."])
        _, result = await api.chat("What is left?", conversation=conversation["id"])
        assert "Book the oven's service" in result["trace"][0]["result"]
        history = [message.text for message in api.engine.requests[0].messages]
        assert ORDER in history and ANSWER in history
        assert bakery.OWNER in api.engine.requests[0].system


async def test_its_tables_become_those_of_a_new_home(released, home):
    """This fails if a released migration is edited, where a new one should have been added."""
    for each in (released, home):
        async with open_api(each, UNPLUGGED):
            pass
    assert tables_of(released) == tables_of(home)
