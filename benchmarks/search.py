"""Times the search of past conversations over 100,000 generated messages.

python -m benchmarks.search
"""

import asyncio
import random
import statistics
import tempfile
import time
from itertools import accumulate
from pathlib import Path

from agent.store.database import Database
from agent.store.search import index_new_messages, search_messages

MESSAGES = 100_000
QUERIES = 200

_INSERT = """
INSERT INTO messages (conversation, turn, role, text, body, outside, at)
VALUES ('c', 1, 'user', ?, '', 0, 0)"""


async def measure(script: str, vocabulary: list[str], separator: str) -> None:
    chance = random.Random(1)
    # Zipf's law, so that some words are in most messages, as in real text.
    weights = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))

    def sentence(length: int) -> str:
        return separator.join(chance.choices(vocabulary, cum_weights=weights, k=length))

    with tempfile.TemporaryDirectory() as folder:
        async with Database.open(Path(folder, "search.db")) as database:
            await database.run("INSERT INTO conversations VALUES ('c', 'cli', 0, NULL, '', 0, 0)")
            await database.run_many(_INSERT, [[sentence(25)] for _ in range(MESSAGES)])
            start = time.perf_counter()
            await index_new_messages(database)
            print(f"{script}: the whole backlog is indexed in {time.perf_counter() - start:.1f} s")
            for length in (2, 12):
                times = []
                for _ in range(QUERIES):
                    await database.run(_INSERT, [sentence(25)])
                    start = time.perf_counter()
                    await search_messages(database, sentence(length))
                    times.append((time.perf_counter() - start) * 1000)
                median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
                print(f"  {length} words, one new message: median {median:.1f} ms, p95 {slow:.1f} ms")


async def main() -> None:
    await measure("Latin", [f"wörd{number}" for number in range(30_000)], " ")
    await measure("Chinese", [chr(0x4E00 + n % 3001) + chr(0x4E00 + n % 2999) for n in range(30_000)], "")


if __name__ == "__main__":
    asyncio.run(main())
