"""A chat that is to stay closed can still come up, under a tap that was meant for another."""

from agent.engines.scripted import call
from gateway.whatsapp.model import ChatRule, Mode
from tests.support.world import running_world


async def test_a_mistapped_chat_reaches_no_model_and_its_lost_badge_is_owned_up_to(home):
    async with running_world(home, lambda request: call("leave")) as world:
        app, muted = world.app, world.app.add_chat("Neighbour", muted=True)
        await world.daemon.whatsapp.store.rules.put(ChatRule("Doctor", Mode.NEVER))
        app.receive(muted, "an old remark", read=True)
        await world.round()
        intruders = []

        def slip_under_the_tap(device_call):
            if device_call.name == "click" and not app.open_chat and intruders:
                app.receive(*intruders.pop())

        world.phone.calls.before.append(slip_under_the_tap)
        for intruder in (muted, "lend me the ladder?"), ("Doctor", "your results"):
            intruders.append(intruder)
            app.receive("Ana", "hello")
            await world.round()

    told = "\n".join(world.told)
    assert [chat.title for chat in app.opened] == ["Neighbour", "Ana", "Doctor", "Ana"]
    assert "🙈 Doctor" in told
    assert "your results" not in told
    assert "lend me the ladder?" in told
    assert "by accident" in told
    assert ["hello" in request.messages[-1].content for request in world.model.requests] == [True, True]


async def test_a_never_chat_that_whatsapp_comes_back_in_is_not_read_out(home):
    async with running_world(home, lambda request: call("leave")) as world:
        app, phone = world.app, world.phone
        await world.daemon.whatsapp.store.rules.put(ChatRule("Doctor", Mode.NEVER))
        phone.open_chat(app.package, app.chat("Doctor"))
        phone.press("HOME")
        app.receive("Doctor", "your results")
        await world.round()

    [notice] = world.told
    assert notice.startswith("🙈 Doctor") and "your results" not in notice
    assert not world.model.requests


async def test_the_owner_hears_of_text_that_was_typed_as_they_opened_another_chat(home):
    async with running_world(home, lambda request: call("reply", text="The assistant here: yes")) as world:
        other = world.app.add_chat("Bo")
        world.phone.calls.before.append(
            lambda call: world.phone.owner_opens(other) if call.name == "setText" else None
        )
        world.app.receive("Ana", "open?")
        await world.round()

    assert (other.draft, world.app.sent) == ("The assistant here: yes", [])
    assert world.told[0].startswith("✍️ Ana") and world.told[0].endswith(other.draft)
