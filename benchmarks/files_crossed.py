"""Which files of gateway/whatsapp run code for one plain message, from its notification to its digest.

A newcomer has to open each of them to follow a message. Run: python -m benchmarks.files_crossed [-v]
"""

import asyncio
import cProfile
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import gateway.whatsapp
from agent.engines.scripted import call
from agent.system.home import Home
from tests.support.world import surroundings

PACKAGE = Path(gateway.whatsapp.__file__).parent


async def profile_one_message(home: Home) -> cProfile.Profile:
    def reply(request):
        return call("reply", text="Yes, we are open.")

    async with surroundings(home, reply, settings={"whatsapp.settle_seconds": 0}) as world, world.running():
        # The first round imports modules and scans the whole chat list, so it is not measured.
        world.app.receive("Earlier customer", "Are you open?")
        await world.round()
        with cProfile.Profile() as profile:
            world.app.receive("Ana", "Are you open today?")
            await world.round()
        if len(world.app.sent) != 2 or "Ana" not in world.told[-1]:
            sys.exit("The message was not answered and reported")
    return profile


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        profile = asyncio.run(profile_one_message(Home(Path(folder)).create()))
    functions = defaultdict(set)
    for code in (entry.code for entry in profile.getstats() if not isinstance(entry.code, str)):
        if Path(code.co_filename).is_relative_to(PACKAGE):
            functions[Path(code.co_filename).relative_to(PACKAGE)].add(code.co_name)
    for path, names in sorted(functions.items()):
        print(path, *sorted(names) if "-v" in sys.argv else ())
    print(f"{len(functions)} files")


if __name__ == "__main__":
    main()
