"""Times the search of past conversations over 100,000 generated messages."""

import asyncio
from statistics import median

from agent.store.database import Database
from agent.store.search import index_new_messages, search_messages
from benchmarks.rig.desk import scratch_home
from benchmarks.rig.figures import heading, ms, percentile, row, seconds_for
from benchmarks.rig.prose import VOCABULARY, Prose

MESSAGES = 100_000
QUERIES = 200

_INSERT = """
INSERT INTO messages (conversation, turn, role, text, body, outside, at)
VALUES ('c', 1, 'user', ?, '', 0, 0)"""


async def measure(script, prose):
    with scratch_home() as home:
        async with Database.open(home.database) as database:
            await database.run("INSERT INTO conversations VALUES ('c', 'cli', 0, NULL, '', 0, 0)")
            await database.run_many(_INSERT, [[prose.sentence(25)] for _ in range(MESSAGES)])
            cells = [ms(await seconds_for(index_new_messages(database)))]
            for length in (2, 12):
                times = []
                for _ in range(QUERIES):
                    await database.run(_INSERT, [prose.sentence(25)])
                    times.append(await seconds_for(search_messages(database, prose.sentence(length))))
                cells.append(f"{ms(median(times))}, {ms(percentile(times, 95))}")
            row(script, *cells)


async def main():
    heading("Script", "Indexing them all", "2 words: median, p95", "12 words: median, p95")
    await measure("Latin", Prose([f"wörd{number}" for number in range(VOCABULARY)]))
    pairs = [chr(0x4E00 + n % 3001) + chr(0x4E00 + n % 2999) for n in range(VOCABULARY)]
    await measure("Chinese", Prose(pairs, separator=""))


if __name__ == "__main__":
    asyncio.run(main())
