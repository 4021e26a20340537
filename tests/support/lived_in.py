"""Lives a morning in a new home and backs it up, as the record of what a release stores.

python -m tests.support.lived_in tests/fixtures/homes/VERSION.tar.gz
"""

import asyncio
import shutil
import sys
import tempfile
from pathlib import Path

from agent.engines.scripted import call
from agent.system.home import Home
from gateway.backup.packing import pack
from gateway.simulator import bakery
from gateway.simulator.clock import VirtualClock
from gateway.simulator.phone import VirtualPhone
from tests.support.world import running_world

ORDER, ANSWER = "The oven is serviced in March", "Noted, and on the list."
_SETTINGS = {"super_agent.permission_mode": "total", "super_agent.judge.continue_unfinished": False}
_CALLS = [
    call("remember", fact="The oven is serviced in March."),
    call("create_task", title="Book the oven's service"),
    call("load_skill", name="routines"),
    call("add_routine", name="New year", schedule="0 9 1 1 *", prompt="Wish me luck"),
]


async def live_in(home):
    home.public_facts.write_text(bakery.PUBLIC_FACTS)
    home.identity.write_text(f'{{"owner_name": "{bakery.OWNER}"}}\n')
    phone = VirtualPhone(VirtualClock(pace=1))
    bakery.add_history(phone.whatsapp)
    async with running_world(home, bakery.decide, phone=phone, settings=_SETTINGS) as world:
        bakery.deliver_messages(world.app)
        await world.round()
        world.model.follow([*_CALLS, ANSWER])
        world.telegram.owner.write(ORDER)
        await world.telegram.owner.wait_for(ANSWER)
        world.telegram.owner.write("/note Sam Okafor: be formal")
        await world.telegram.owner.wait_for("Sam Okafor")
        await world.settled()
    shutil.rmtree(home.tokens)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        lived_in = Home(Path(folder)).create()
        asyncio.run(live_in(lived_in))
        pack(lived_in, Path(sys.argv[1]))
