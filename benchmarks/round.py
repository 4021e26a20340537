"""What one round costs, against the least that the phone and the model allow.

Run from the repository: python -m benchmarks.round [THREADS...]
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

from agent.engines.scripted import call
from agent.files import write_private
from agent.home import Home
from gateway.simulator import bakery
from tests.support.world import running_world

CALL, SCREEN, MODEL = 0.1, 0.3, 2.0
QUESTION, THANKS = "Are you open on Sunday?", "Thanks, see you soon"

# The floor counts only the actions and the screen changes that follow them. Looking and checking are free.
# Read the state, start the server, launch WhatsApp, go home.
OVERHEAD = 4 * CALL + SCREEN
# Open a chat and leave it.
VISIT = 2 * (CALL + SCREEN)
# Type and send.
SENDING = 2 * CALL + SCREEN


def floor(threads: int, replies: int) -> float:
    """The model thinks while the phone reads on. Every reply but one needs a second visit to its chat."""
    return OVERHEAD + max((threads + replies - 1) * VISIT, VISIT + MODEL) + replies * SENDING


def decide(request):
    if QUESTION in request.messages[-1].content:
        return call("reply", text="Marta's assistant here: yes, from 8:00 to 14:00.")
    return call("leave", reason="It needs no answer.")


async def measure(home: Home, threads: int) -> str:
    write_private(home.public_facts, bakery.PUBLIC_FACTS)
    async with running_world(home, decide) as world:
        # An earlier round, so that neither loading libraries nor the first full scan is measured.
        bakery.add_history(world.app)
        world.app.receive("Earlier customer", THANKS)
        await world.round()

        phone, model = world.phone, world.model
        phone.latency.call, phone.latency.screen, model.delay = CALL, SCREEN, MODEL
        asking = [number % 5 in (0, 2, 4) for number in range(threads)]
        for number, asks in enumerate(asking):
            world.app.receive(f"Customer {number}", QUESTION if asks else THANKS)

        def counters():
            return len(model.requests), model.usage.input_tokens, phone.calls.count, time.monotonic()

        before = counters()
        await world.round()
        calls, tokens, trips, seconds = (now - then for now, then in zip(counters(), before, strict=True))
        replies = len(world.app.sent)
        if replies != sum(asking) or any(chat.unread for chat in world.app.chats):
            sys.exit(f"The round left work undone: {replies} of {sum(asking)} replies. {world.told[-1:]}")
    least = floor(threads, replies)
    cells = (
        threads,
        replies,
        calls,
        f"{tokens:,}",
        f"{trips:,}",
        f"{seconds:.1f} s",
        f"{least:.1f} s",
        f"{seconds / least:.2f}",
    )
    return f"| {' | '.join(map(str, cells))} |"


async def main(sizes: list[int]) -> None:
    print(
        f"{CALL} s a device call, {SCREEN} s a screen change, {MODEL} s a model call; tokens are estimated.\n"
    )
    print(
        "| Threads | Replies | Model calls | Input tokens | Device round trips | Wall time | Floor | Ratio |"
    )
    print("|---:" * 8 + "|")
    for threads in sizes:
        with tempfile.TemporaryDirectory() as folder:
            print(await measure(Home(Path(folder)).create(), threads), flush=True)


if __name__ == "__main__":
    asyncio.run(main([int(size) for size in sys.argv[1:]] or [1, 5, 50]))
