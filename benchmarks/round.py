"""What one round costs, against the least that the phone and the model allow.

Run from the repository: python -m benchmarks.round [THREADS...] [large]
"""

import asyncio
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from agent.engines.scripted import call
from agent.system.files import write_private
from agent.system.home import Home
from gateway.simulator import bakery
from gateway.whatsapp.deciding.thread_turn import MAX_NEW_MESSAGES
from tests.support.rounds import add_read_chats
from tests.support.world import World, surroundings

CALL, SCREEN, MODEL = 0.1, 0.3, 2.0
QUESTION, THANKS = "Are you open on Sunday?", "Thanks, see you soon"

# The floor is the least that keeps the promises on a phone where every call costs CALL, looks included.
# A touch is a call, and the screen changes after it. The look that reads the new screen is timed to end just
# as the change does, and the check for the owner's hand runs beside it, so neither adds anything.
STEP = CALL + SCREEN
# Read the lock and the notifications; start the automation server; hear it answer; launch WhatsApp and read
# the list; stop the server and press Home.
OVERHEAD = 3 * CALL + STEP + CALL
# Tap the row and read the chat; leave and read the row, which alone shows a message that landed meanwhile.
VISIT = 2 * STEP
# Type, and read the box back once Send has appeared; tap Send and read the bubble back.
SENDING = 2 * STEP
# Reading a list or a chat further: a drag of a quarter of a second, and a look.
PAGE = CALL + 0.25 + CALL


def floor(threads: int, replies: int) -> float:
    """The model thinks while the phone reads on, so a reply costs a second visit, or else the wait for it."""
    staying = threads * VISIT + replies * MODEL
    returning = max((threads + replies) * VISIT, VISIT + MODEL + replies * STEP)
    return OVERHEAD + min(staying, returning) + replies * SENDING


def decide(request):
    if QUESTION in request.messages[-1].content:
        return call("reply", text="Marta's assistant here: yes, from 8:00 to 14:00.")
    return call("leave", reason="It needs no answer.")


@dataclass(frozen=True)
class Case:
    name: str
    threads: int
    read_chats: int = 0
    unread_in_one: int = 1
    after_restart: bool = False
    """The first round of a daemon scans the whole list."""


LARGE = [
    Case("5, among 500 chats", 5, read_chats=500),
    Case("5, and a full scan of 500 chats", 5, read_chats=500, after_restart=True),
    Case("1, with 200 unread", 1, unread_in_one=200),
]


def cases(names: list[str]) -> list[Case]:
    return [case for name in names for case in (LARGE if name == "large" else [Case(name, int(name))])]


async def measure(home: Home, case: Case) -> str:
    write_private(home.public_facts, bakery.PUBLIC_FACTS)
    async with surroundings(home, decide, settings={"whatsapp.settle_seconds": 0}) as world:
        bakery.add_history(world.app)
        add_read_chats(world.app, case.read_chats)
        async with world.running():
            # An earlier round, so that neither loading libraries nor the first full scan is measured.
            world.app.receive("Earlier customer", THANKS)
            await world.round()
            if not case.after_restart:
                before = prepare(world, case)
                await world.round()
                return row(world, case, before)
        before = prepare(world, case)
        async with world.running():
            await world.settled()
            return row(world, case, before)


def counters(world: World) -> tuple[float, ...]:
    return (
        len(world.model.requests),
        world.model.usage.input_tokens,
        world.phone.calls.count,
        time.monotonic(),
    )


def prepare(world: World, case: Case) -> tuple[float, ...]:
    world.phone.latency.call, world.phone.latency.screen, world.model.delay = CALL, SCREEN, MODEL
    for number in range(case.unread_in_one - 1):
        world.app.receive("Customer 0", f"One more thing, number {number}")
    for number in range(case.threads):
        world.app.receive(f"Customer {number}", QUESTION if number % 5 in (0, 2, 4) else THANKS)
    return counters(world)


def check_done(world: World, case: Case) -> int:
    """Return the number of replies."""
    replies = len(world.app.sent)
    # So many messages go to the owner without a model being asked.
    wanted = (
        0 if case.unread_in_one > MAX_NEW_MESSAGES else sum(n % 5 in (0, 2, 4) for n in range(case.threads))
    )
    if replies != wanted or any(chat.unread for chat in world.app.chats):
        sys.exit(f"The round left work undone: {replies} of {wanted} replies. {world.told[-1:]}")
    return replies


def row(world: World, case: Case, before: tuple[float, ...]) -> str:
    calls, tokens, trips, seconds = (now - then for now, then in zip(counters(world), before, strict=True))
    replies = check_done(world, case)
    # A drag can move a screenful, less one row to join by: 8 chats, or 19 short messages.
    pages = case.read_chats // 8 * case.after_restart + case.unread_in_one // 19
    least = floor(case.threads, replies) + pages * PAGE
    figures = f"{tokens:,}", f"{trips:,}", f"{seconds:.1f} s", f"{least:.1f} s", f"{seconds / least:.2f}"
    return f"| {' | '.join(map(str, (case.name, replies, calls, *figures)))} |"


async def main(names: list[str]) -> None:
    print(
        f"{CALL} s a device call, {SCREEN} s a screen change, {MODEL} s a model call; tokens are estimated.\n"
    )
    print(
        "| Threads | Replies | Model calls | Input tokens | Device round trips | Wall time | Floor | Ratio |"
    )
    print("|---:" * 8 + "|")
    for case in cases(names):
        with tempfile.TemporaryDirectory() as folder:
            print(await measure(Home(Path(folder)).create(), case), flush=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:] or ["1", "5", "50"]))
