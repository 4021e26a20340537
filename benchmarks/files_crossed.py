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
from agent.store.database import Database
from agent.system.home import Home
from gateway.simulator.adb.server import AdbServer
from gateway.simulator.phone import VirtualPhone
from tests.support.office import JumpingClock, Office

PACKAGE = Path(gateway.whatsapp.__file__).parent


async def profile_one_message(home: Home) -> cProfile.Profile:
    phone = VirtualPhone(JumpingClock(pace=1))
    async with (
        Database.open(home.database) as database,
        AdbServer(phone) as adb,
        Office(home, database, phone, adb.address).running() as office,
    ):

        async def answer(contact: str) -> None:
            phone.whatsapp.receive(contact, "Are you open today?")
            await phone.clock.jump(6)
            # Asking the service whether it is idle would count as crossing its file.
            async with asyncio.timeout(60):
                while contact not in str(office.told):
                    await asyncio.sleep(0.1)
            await asyncio.sleep(1)

        # The first message makes Python import modules, so it is not measured.
        await answer("Ben")
        with cProfile.Profile() as profile:
            await answer("Ana")
        if len(office.app.sent) != 2:
            sys.exit("The message was not answered")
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
