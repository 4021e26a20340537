"""How often the turn that answers a LoCoMo question is recalled, with no model and the default budget.

python -m benchmarks.locomo FOLDER [NUMBER ...]

FOLDER holds 26.json to 50.json, from data/locomo10.zip of github.com/snap-research/locomo. The ranking was
tuned on 48, 49 and 50 only. Each session is stored as a conversation, two turns to an exchange, with no names
or photo captions. Every question with one turn as its evidence is asked. That turn counts when it is shown
whole, or 200 characters of it in a row. In the second column each question is stored once it was asked, as
it is in real use.
"""

import asyncio
import json
import sys
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import count, takewhile, zip_longest
from pathlib import Path
from typing import Any

from agent.channels import CHANNELS
from agent.config.file import ConfigFile
from agent.config.settings import CoreSettings
from agent.memory.retriever import Retriever
from agent.store.database import Database
from agent.store.search import index_new_messages
from agent.system.clock import Clock
from benchmarks.memory import ASKING, store
from benchmarks.rig.desk import scratch_home
from benchmarks.rig.figures import heading, row

TUNING = ("48", "49", "50")
ENOUGH_CHARS = 200


def is_shown(said: str, lines: Sequence[str]) -> bool:
    said, shown = " ".join(said.split()), "\n".join(lines)
    return any(said[at : at + ENOUGH_CHARS] in shown for at in range(max(0, len(said) - ENOUGH_CHARS) + 1))


async def store_sessions(database: Database, sample: dict[str, Any]) -> dict[str, str]:
    """Return each turn's text by its id."""
    turns = {}
    for name in takewhile(sample.get, (f"session_{number}" for number in count(1))):
        turns |= {turn["dia_id"]: turn["text"] for turn in sample[name]}
        texts = [turn["text"] for turn in sample[name]]
        when = datetime.strptime(sample[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        await store(
            database, list(zip_longest(texts[::2], texts[1::2], fillvalue="")), name, when.timestamp()
        )
    return turns


async def score(sample: dict[str, Any], *, keep_questions: bool) -> Counter[str]:
    tally: Counter[str] = Counter()
    with scratch_home() as home:
        async with Database.open(home.database) as database:
            turns = await store_sessions(database, sample)
            retriever = Retriever(home, database, Clock(), ConfigFile(home.config, CoreSettings))
            for number, item in enumerate(sample["qa"]):
                if len(item["evidence"]) != 1 or item["evidence"][0] not in turns:
                    continue
                await index_new_messages(database)
                recalled = await retriever.recall(item["question"], CHANNELS["cli"], ASKING, [])
                tally.update(asked=1, found=is_shown(turns[item["evidence"][0]], recalled.exchanges))
                if keep_questions:
                    await store(database, [(item["question"], "I do not know.")], f"question_{number}")
    return tally


async def main(folder: str, *numbers: str) -> None:
    heading("Conversations", "Recalled", "With past questions stored")
    files = [path for path in sorted(Path(folder).glob("*.json")) if not numbers or path.stem in numbers]
    for title, is_tuning in (("Tuning", True), ("Held out", False)):
        if chosen := [path for path in files if (path.stem in TUNING) == is_tuning]:
            cells = []
            for keep_questions in (False, True):
                tally: Counter[str] = Counter()
                for path in chosen:
                    tally += await score(json.loads(path.read_bytes()), keep_questions=keep_questions)
                cells.append(f"{tally['found'] / tally['asked']:.1%} ({tally['found']} of {tally['asked']})")
            row(f"{title}: {', '.join(path.stem for path in chosen)}", *cells)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
