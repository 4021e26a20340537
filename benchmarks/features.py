"""Each feature through the interface that users call, on a small home and on ten times a busy owner's.

python -m benchmarks.features [WORD...]     only the rows that have one of these words
"""

import asyncio
import os
import sys
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from statistics import median

from mcp import Client, StdioServerParameters

from benchmarks.rig.desk import running_desk, scratch_home
from benchmarks.rig.figures import heading, ms, row, seconds_for
from benchmarks.rig.past import LONG_CONVERSATION, Past, fill, price_list
from benchmarks.rig.prose import Prose
from gateway.settings import open_config
from tests.support.daemon_process import COMMAND

SMALL = Past(
    chats=10,
    threads=50,
    waiting=5,
    turns=50,
    routines=5,
    tasks=5,
    notes=10,
    calls=100,
    items=40,
    orders=50,
    bookings=50,
)
LARGE = Past(
    chats=500,
    threads=50_000,
    waiting=200,
    turns=50_000,
    routines=1000,
    tasks=1000,
    notes=1000,
    calls=150_000,
    items=5000,
    orders=10_000,
    bookings=10_000,
)
RUNS, STEPS = 3, 200
TELEGRAM_PAUSE_SECONDS = 1.5

TELEGRAM = (
    "Say hello",
    "/status",
    "/pending",
    "/chat Contact 7",
    "/usage",
    "/queue",
    "/orders",
    "/published",
)
COMMANDS = (
    "--help",
    "exec Hello",
    "daemon status",
    "config get user.language",
    "whatsapp pending",
    "whatsapp history",
    "whatsapp export",
    "whatsapp orders",
    "whatsapp catalog",
    "booking list",
    "booking slots Cut",
    "routine list",
    "task list",
    "memory search birthday",
    "usage",
)
API = ("/api/health", "/metrics", "/api/conversations", f"/api/conversations/{LONG_CONVERSATION}?turns=50")
WEB = (
    "/console/overview",
    "/api/whatsapp/waiting",
    "/api/whatsapp/queue",
    "/api/whatsapp/cards",
    "/api/whatsapp/rounds",
    "/api/whatsapp/chats",
    "/api/whatsapp/chats/7",
    "/console/shop?q=7",
    "/console/orders",
    "/console/orders.csv",
    "/console/bookings",
    "/api/routines",
    "/api/usage",
)
MCP = {
    "whatsapp_waiting": {},
    "whatsapp_chats": {},
    "whatsapp_read": {"chat": "Contact 7"},
    "whatsapp_search": {"query": "unsaid"},
}


def features(desk, mcp, prices):
    """Each as its title and what does it once."""
    prose, newcomers = Prose(), count()

    async def on_telegram(text):
        owner, before = desk.telegram.owner, len(desk.telegram.owner.received)
        owner.write(text)
        await desk.telegram.until(lambda: len(owner.received) > before)

    async def over_mcp(tool, arguments):
        result = await mcp.call_tool(tool, arguments)
        assert not result.is_error, result

    async def publish_in_console():
        url, headers = f"{desk.daemon.url}/console/shop/files?name={prices.name}", desk.daemon.headers
        async with desk.http.post(url, data=prices.read_bytes(), headers=headers) as response:
            preview = await response.json()
        await desk.request("POST", f"/console/shop/previews/{preview['id']}/publish")
        await desk.request("GET", "/console/shop")

    async def change_price():
        [item, *_] = (await desk.request("GET", "/console/shop"))["items"]
        await desk.request("PATCH", f"/console/shop/items/{item['id']}", {"price": f"{next(newcomers) + 1}"})
        await desk.request("GET", "/console/shop")

    async def book_and_cancel():
        wanted = {"service": "Cut", "start": f"{datetime.now(UTC) + timedelta(days=40):%Y-%m-%d}T10:00"}
        booking = await desk.request("POST", "/console/bookings", wanted)
        await desk.request("DELETE", f"/console/bookings/{booking['id']}")

    async def dismiss():
        [entry, *_] = (await desk.request("GET", "/api/whatsapp/waiting"))["waiting"]
        await desk.request("POST", f"/api/whatsapp/waiting/{entry['id']}/dismiss")

    async def from_start_to_answer():
        await desk.restart()
        await desk.turn()

    yield "Alert: to the end of its round", lambda: desk.round(f"Newcomer {next(newcomers)}", "Are you open?")
    yield "API: a turn", lambda: desk.turn(prose.sentence(15))
    yield "API: a turn in a long conversation", partial(desk.turn, conversation=LONG_CONVERSATION)
    yield f"API: a {STEPS}-step turn", partial(desk.long_turn, STEPS)
    yield from ((f"API: `{path}`", partial(desk.request, "GET", path)) for path in API)
    yield from ((f"Web: `{path}`", partial(desk.request, "GET", path)) for path in WEB)
    yield "Web: publish the price list, and list it", publish_in_console
    yield "Web: change a price, and list it", change_price
    yield "Web: add a booking and cancel it", book_and_cancel
    yield from ((f"MCP: `{tool}`", partial(over_mcp, tool, given)) for tool, given in MCP.items())
    yield from ((f"CLI: `{line}`", partial(desk.command, *line.split())) for line in COMMANDS)
    yield "CLI: `whatsapp publish`", partial(desk.command, "whatsapp", "publish", prices, "--yes")
    yield from ((f"Telegram: `{text}`", partial(on_telegram, text)) for text in TELEGRAM)
    yield "Web: list who is waiting, and dismiss one", dismiss
    yield "Daemon: restart, to the first answer", from_start_to_answer


async def timed(desk, title, do):
    """One run warms up."""
    times = []
    for _ in range(RUNS + 1):
        # The bot keeps to Telegram's rate, so an answer would otherwise wait for the one before.
        while title.startswith("Telegram") and await is_still_talking(desk.telegram.owner):
            pass
        times.append(await seconds_for(do()))
    return ms(median(times[1:]))


async def is_still_talking(chat):
    before = len(chat.received)
    await asyncio.sleep(TELEGRAM_PAUSE_SECONDS)
    return len(chat.received) > before


async def measure(past, words):
    async with AsyncExitStack() as stack:
        home = stack.enter_context(scratch_home())
        open_config(home).update({"whatsapp.keep_days": 365})
        desk = await stack.enter_async_context(running_desk(home, phone=True, bot=True))
        await asyncio.to_thread(desk.daemon.stop)
        await fill(home, past)
        (prices := home.root.parent / "prices.csv").write_text(price_list(past))
        await desk.command("whatsapp", "publish", prices, "--yes")
        desk.write_files(STEPS)
        await desk.start()
        await desk.rested()
        server = StdioServerParameters(
            command=COMMAND[0], args=[*COMMAND[1:], "mcp", "serve"], env=os.environ
        )
        mcp = await stack.enter_async_context(Client(server))
        chosen = [each for each in features(desk, mcp, prices) if any(word in each[0] for word in words)]
        return {title: await timed(desk, title, do) for title, do in chosen}


async def main(words):
    small, large = await measure(SMALL, words), await measure(LARGE, words)
    heading("Feature", "Small", "Large")
    for title in small:
        row(title, small[title], large[title])


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:] or [""]))
