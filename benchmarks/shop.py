"""Picks rows and passages from a generated list of over 5,000 rows and 200 pages.

The questions are model-labelled: each names the one row that it asks for, and // parts its messages.
The held-out ones were written before the first run, and the search was not changed to suit them.
"""

import asyncio
import csv
import time
from itertools import product
from pathlib import Path
from statistics import median

from agent.store.database import Database
from agent.system.clock import Clock
from benchmarks.rig.desk import scratch_home
from benchmarks.rig.figures import heading, ms, percentile, row
from benchmarks.rig.prose import Prose
from gateway.settings import Settings
from gateway.shop.service import Shop

BRANDS = ("Valverde", "Monteluz", "Kirana", "Brisol", "Zafiro", "El Trébol")
PAGES = 200
WORDS_ON_A_PAGE = 400


def table(name):
    with Path(__file__).with_name(name).open(encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="\t"))


def price_list():
    lines = ["Name;Category;Price"]
    for section, name, kinds, sizes in table("shop_products.tsv")[1:]:
        for kind, brand, size in product(kinds.split(","), BRANDS, sizes.split(",")):
            lines.append(f"{name} {kind} {brand} {size};{section};{len(lines) * 37 % 9000 / 100 + 1:.2f}")
    return "\n".join(lines)


def document(prices):
    """It uses the list's words, so that every question also finds passages."""
    known = list(dict.fromkeys(word for word in prices.split() if word.isalpha()))
    prose = Prose(known + Prose().words[:10_000])
    return "\n".join(prose.sentence(20) + "." for _ in range(PAGES * WORDS_ON_A_PAGE // 20))


async def measure(catalog, title, questions):
    names = {item.name for item in catalog.items.values()}
    times, cpu, sizes, right = [], [], [], 0
    for question, name in questions:
        assert name in names, name
        began, used = time.perf_counter(), time.process_time()
        picked = await catalog.pick(question.split(" // "))
        times.append(time.perf_counter() - began)
        cpu.append(time.process_time() - used)
        sizes.append(len(picked.text.encode()))
        right += name in [item.name for item in picked.items]
    timing = [f"{ms(median(each))}, {ms(percentile(each, 95))}, {ms(max(each))}" for each in (times, cpu)]
    row(title, f"{right} of {len(questions)}", *timing, f"{max(sizes):,}")


async def main():
    prices, settings = price_list(), Settings()
    with scratch_home() as home:
        async with Database.open(home.database) as database:
            shop = Shop(database, Clock(), lambda: settings)
            await shop.migrate()
            began = time.perf_counter()
            for name, text in (("prices.csv", prices), ("manual.txt", document(prices))):
                await shop.confirm((await shop.prepare(name, text.encode())).id)
            catalog = await shop.catalog()
            taken = ms(time.perf_counter() - began)
            print(
                f"{len(catalog.items):,} rows and {len(catalog.passages):,} passages, published in {taken}\n"
            )
            heading("Questions", "Right row shown", "Median, p95, longest", "CPU time", "Most bytes")
            await measure(catalog, "Tuning", table("shop_questions.tsv"))
            await measure(catalog, "Held out", table("shop_questions_held_out.tsv"))


if __name__ == "__main__":
    asyncio.run(main())
