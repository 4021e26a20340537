"""A notification in an unknown form costs only itself."""

from tests.support.office import HELLO


async def test_an_unknown_header_is_told_once_and_its_chat_is_still_answered(office):
    office.phone.faults.odd_headers.add(office.app.chat("Ana").jid)
    for name in ("Ana", "Ben", "Ana"):
        office.app.receive(name, f"hi {len(office.app.sent)}")
        await office.later(minutes=0.1)
    assert office.app.sent == [("Ana", HELLO), ("Ben", HELLO), ("Ana", HELLO)]
    assert "\n".join(office.told).count("1 of 1 notification headers have an unknown form") == 1


async def test_on_a_locked_phone_the_others_are_relayed_and_one_round_is_tried(office):
    office.phone.faults.odd_headers.add(office.app.chat("Ana").jid)
    office.phone.lock()
    office.app.receive("Ana", "from Ana")
    office.app.receive("Ben", "from Ben")
    await office.later(minutes=1)
    told = "\n".join(office.told)
    assert "from Ben" in told and "from Ana" not in told and told.count("I cannot read some") == 1
    assert (await office.service.health())["phones"]["main"]["rounds"] == 2
