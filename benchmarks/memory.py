"""What the retriever adds to a turn with 100,000 stored messages, and how often it finds the right thing.

python -m benchmarks.memory [BASE_URL MODEL [MESSAGES]]

With an OpenAI-compatible embeddings server, recall is hybrid. The questions are model-labelled. The ranking
was tuned on the first set, and never on the held-out one. The other messages are generated, and hold the
questions' own words as noise.
"""

import asyncio
import csv
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median

from agent.channels import CHANNELS
from agent.config.file import ConfigFile
from agent.config.settings import CoreSettings
from agent.memory.retriever import Retriever
from agent.memory.stems import stems_of
from agent.prompt import Recalled
from agent.store.conversations import Conversation
from agent.store.database import Database
from agent.store.words import indexed_words
from agent.system.clock import Clock
from benchmarks.rig.desk import scratch_home
from benchmarks.rig.figures import heading, ms, percentile, row
from benchmarks.rig.prose import Prose

OTHER_NOTES = 1000
ASKING = Conversation("new", "cli", 0, None, "", 0, 0)
SETS = {"Tuning set": "memory_questions.tsv", "Held-out set": "memory_questions_held_out.tsv"}


def questions_in(name: str) -> list[dict[str, str]]:
    with Path(__file__).with_name(name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


class Noise(Prose):
    """The questions' words have ranks from 100 to 5,000."""

    def __init__(self, questions: list[dict[str, str]]) -> None:
        super().__init__()
        self.questions = questions
        real = sorted(set(indexed_words(" ".join(f"{q['said']} {q['asked']}" for q in questions)).split()))
        telling = [word for word in real if stems_of(word) and word.isalpha()]
        for rank, word in zip(self.chance.sample(range(100, 5000), len(telling)), telling, strict=True):
            self.words[rank] = word
        common = [word for word in real if not stems_of(word)][:100]
        self.words[: len(common)] = common

    def exchange(self) -> tuple[str, str]:
        return self.sentence(self.chance.randint(4, 26)), self.sentence(self.chance.randint(4, 66))


async def store(
    database: Database, exchanges: list[tuple[str, str]], conversation: str = "old", at: float = 0
) -> None:
    await database.run(
        "INSERT OR IGNORE INTO conversations VALUES (?, 'telegram', 0, NULL, '', 0, 0)", [conversation]
    )
    [(last,)] = await database.all(
        "SELECT coalesce(max(turn), 0) FROM messages WHERE conversation = ?", [conversation]
    )
    await database.run_many(
        "INSERT INTO messages (conversation, turn, role, text, body, outside, in_context, at)"
        " VALUES (?, ?, ?, ?, '{}', 0, 0, ?)",
        [
            (conversation, turn, role, text, at)
            for turn, exchange in enumerate(exchanges, last + 1)
            for role, text in zip(("user", "assistant"), exchange, strict=True)
        ],
    )


async def measure(title: str, retriever: Retriever, database: Database, noise: Noise, kind: str) -> None:
    times: list[float] = []
    cpu_times: list[float] = []

    async def recall(text: str) -> Recalled:
        await store(database, [noise.exchange()])
        start, cpu_start = time.perf_counter(), time.process_time()
        recalled = await retriever.recall(text, CHANNELS["cli"], ASKING, [])
        times.append(time.perf_counter() - start)
        cpu_times.append(time.process_time() - cpu_start)
        return recalled

    found: Counter[str] = Counter()
    for question in noise.questions:
        lines = getattr(await recall(question["asked"]), kind)
        found[question["language"]] += any(question["said"] in line for line in lines)
    asked = len(times)
    for _ in range(100):
        await recall(noise.sentence(40))
    by_language = ", ".join(f"{code} {count}" for code, count in found.items())
    parts = (times[:asked], times[asked:], cpu_times[:asked], cpu_times[asked:])
    spreads = (f"{ms(median(part))}, {ms(percentile(part, 95))}" for part in parts)
    row(title, f"{found.total()} of {asked} ({by_language})", *spreads)


async def run_set(name: str, noise: Noise, base_url: str, model: str, messages: str) -> None:
    with scratch_home() as home:
        config = ConfigFile(home.config, CoreSettings)
        if base_url:
            config.update({"engines.local.base_url": base_url, "memory.embeddings": f"local:{model}"})
        async with Database.open(home.database) as database:
            exchanges = [noise.exchange() for _ in range(int(messages) // 2)]
            exchanges += [(question["said"], "OK.") for question in noise.questions]
            noise.chance.shuffle(exchanges)
            await store(database, exchanges)
            retriever = Retriever(home, database, Clock(), config)
            await retriever.reindex()
            await measure(
                f"{name}: an exchange, among {int(messages):,} messages",
                retriever,
                database,
                noise,
                "exchanges",
            )

            notes = [q["said"] for q in noise.questions] + [noise.sentence(12) for _ in range(OTHER_NOTES)]
            noise.chance.shuffle(notes)
            home.memory.write_text("".join(f"- {note}\n" for note in notes), encoding="utf-8")
            await retriever.search("", ASKING)
            await retriever.semantic.catch_up()
            await measure(f"{name}: a note, among {len(notes):,}", retriever, database, noise, "notes")
            await retriever.semantic.close()


async def main(base_url: str = "", model: str = "", messages: str = "100000") -> None:
    spreads = ("A question: median, p95", "40 words: median, p95")
    heading("The answer is in", "Recalled", *spreads, *(f"{each} (CPU)" for each in spreads))
    for title, name in SETS.items():
        await run_set(title, Noise(questions_in(name)), base_url, model, messages)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
