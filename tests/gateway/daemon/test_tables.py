from tests.support.api import open_api


async def test_every_foreign_key_has_an_index(home):
    """Without one, deleting a row reads the whole of the table that refers to it."""
    async with open_api(home) as api:
        database = api.daemon.database
        keys = await database.all(
            """SELECT name, key."from" FROM sqlite_master, pragma_foreign_key_list(name) AS key
               WHERE type = 'table'"""
        )
        plans = [await database.one(f"EXPLAIN QUERY PLAN SELECT 1 FROM {t} WHERE {c} = 1") for t, c in keys]
    assert plans
    assert [plan["detail"] for plan in plans if not plan["detail"].startswith("SEARCH")] == []
