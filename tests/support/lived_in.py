"""Lives a morning in a new home and backs it up, as the record of what a release stores.

python -m tests.support.lived_in tests/fixtures/homes/VERSION.tar.gz
"""

import asyncio
import io
import shutil
import sys
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

from PIL import Image

from agent.engines.scripted import call
from agent.system.home import Home
from gateway.backup.packing import pack
from gateway.link.identity import identity_path
from gateway.simulator import bakery
from gateway.simulator.clock import VirtualClock
from gateway.simulator.phone import VirtualPhone
from gateway.simulator.stand_ins import PHONE_NAME
from tests.support.booking import ics
from tests.support.link import linked_world
from tests.support.speech_server import speech_server

ORDER, ANSWER = "The oven is serviced in March", "Noted, and on the list."
CUSTOMER, NUMBER = "Zuleika Quorn", "447911123456"
WORD = "xylophone"
"""It is in all that the customer writes, and in all that is written to them or about them."""

_SETTINGS = {
    "super_agent.permission_mode": "total",
    "super_agent.judge.continue_unfinished": False,
    "user.timezone": "UTC",
    "whatsapp.currency": bakery.CURRENCY,
    "telegram.staff.501": {"name": "Maria", "phones": [PHONE_NAME]},
}
_CALLS = [
    call("remember", fact="The oven is serviced in March."),
    call("create_task", title="Book the oven's service"),
    call("load_skill", name="routines"),
    call("add_routine", name="New year", schedule="0 9 1 1 *", prompt="Wish me luck"),
]
_SHEET = f"Phone,Name,Status\n+{NUMBER},{CUSTOMER},{WORD} polished\n+447911654321,Bo,baking\n"
_CUSTOMER_WRITES = {
    f"Two croissants for the {WORD} club": call(
        "take_order", items=[{"id": "p1", "quantity": 2}], details=f"name: {CUSTOMER}, {WORD} club"
    ),
    f"A tasting on Tuesday at 5, after {WORD} class": call(
        "book", service="Tasting", start="2027-01-05T17:00"
    ),
    f"May I bring my {WORD}?": call("reply", text=f"Marta's assistant here: a {WORD} is welcome."),
    f"Could you bake a {WORD}?": call(
        "ask_owner", reason=f"A {WORD}", proposed_answer=f"One {WORD}, yes", answer_if_no=f"No {WORD}"
    ),
}


def _decide(request):
    new = request.messages[0].text.rpartition("New:\n")[2]
    known = [choice for text, choice in _CUSTOMER_WRITES.items() if text in new]
    return known[-1] if known else call("leave") if WORD[:3] in new else bakery.decide(request)


async def _set_up_business(world):
    business, photo = world.daemon.whatsapp.business, io.BytesIO()
    Image.new("RGB", (8, 8)).save(photo, "PNG")
    for name, data in (
        ("prices.csv", bakery.PRICE_LIST.encode()),
        ("allergens.md", b"The buns have nuts."),
        ("shop.png", photo.getvalue()),
    ):
        await business.shop.confirm((await business.shop.prepare(name, data)).id)
    customers = business.shop.customers
    await customers.replace(await customers.read(_SHEET.encode(), "Phone", ["Name", "Status"]))
    diary = await business.bookings.diary()
    await diary.change_setup(lambda setup: setup.with_hours("mon-fri 9-18").with_service("Tasting", 30))
    calendar = world.home.workspace / "work.ics"
    calendar.write_text(ics("DTSTART:20270105T100000Z DTEND:20270105T110000Z"))
    await business.bookings.calendars.add(diary, str(calendar))


async def owner_asks(world, words, *calls, answer):
    world.model.follow([*calls, answer])
    world.telegram.owner.write(words)
    await world.telegram.owner.wait_for(answer)
    await world.settled()
    world.model.follow(_decide)


async def _serve_customer(world):
    app, owner = world.app, world.telegram.owner
    order, booking, by_link, question = _CUSTOMER_WRITES
    app.add_chat(CUSTOMER, jid=f"{NUMBER}@s.whatsapp.net")

    async def until_sent(words):
        await world.after_a_while(lambda: any(words in text for text in app.chat(CUSTOMER).sent))
        await world.settled()

    async def until_told(words):
        await world.after_a_while(lambda: any(words in text for text in world.told))
        await world.settled()

    app.receive(CUSTOMER, order)
    await until_sent("not confirmed yet")
    await owner.press(await owner.wait_for("Order #1"), "Accept")
    await until_sent("is confirmed")
    app.receive(CUSTOMER, booking)
    await until_sent("Booked")

    world.phone.lock()
    app.receive(CUSTOMER, by_link)
    await until_sent("is welcome")
    assert world.replies
    world.phone.remove_lock()
    await world.phone.clock.advance(70)

    app.receive(CUSTOMER, kind="voice", seconds=2)
    app.receive(CUSTOMER, f"My {WORD}", kind="photo")
    await world.round()
    await until_told(f"I play the {WORD}")
    app.receive(CUSTOMER, question)
    await until_told(f"No {WORD}")
    await owner_asks(
        world,
        "Plan tomorrow",
        call("load_skill", name="whatsapp-send"),
        call("whatsapp_send", to=CUSTOMER, text=f"Bring the {WORD}", at="2027-01-05T09:00"),
        answer="It is planned.",
    )
    await (await world.daemon.whatsapp.business.bookings.diary()).owner_add(
        "Tasting", "2027-01-06T12:00", CUSTOMER
    )
    owner.write(f"/note {CUSTOMER}: plays the {WORD}")
    await owner.wait_for(f"plays the {WORD}")
    await world.settled()


@asynccontextmanager
async def lived_in(home):
    """The world at the end of the morning, with its daemon still running."""
    home.public_facts.write_text(bakery.PUBLIC_FACTS)
    home.identity.write_text(f'{{"owner_name": "{bakery.OWNER}"}}\n')
    phone = VirtualPhone(VirtualClock(pace=1))
    bakery.add_history(phone.whatsapp)
    async with (
        speech_server() as speech,
        linked_world(home, _decide, adb=True, phone=phone, settings=_SETTINGS | speech.config) as world,
    ):
        speech.says = f"I play the {WORD}"
        phone.remove_lock()
        world.telegram.chat(501, "Maria").write("/start")
        async with world.running():
            bakery.deliver_messages(world.app)
            await world.round()
            await owner_asks(world, ORDER, *_CALLS, answer=ANSWER)
            world.telegram.owner.write("/note Sam Okafor: be formal")
            await world.telegram.owner.wait_for("be formal")
            await _set_up_business(world)
            await _serve_customer(world)
            yield world


async def _live_in(home):
    async with lived_in(home):
        pass
    shutil.rmtree(home.tokens)
    identity_path(home).unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        new_home = Home(Path(folder)).create()
        asyncio.run(_live_in(new_home))
        pack(new_home, Path(sys.argv[1]))
