import asyncio
import json

import aiohttp
import pytest
from click.testing import CliRunner

from agent.engines.scripted import call
from agent.system.errors import DeskhandError
from gateway.cli.commands.whatsapp import command
from gateway.owner.notices import Press
from gateway.whatsapp.store.dictated import Dictated
from tests.support.errands import running_errands
from tests.support.office import actions_of, asks_owner, text_of


async def waiting(office):
    return {entry.title: entry.state for entry in await office.service.waiting.all()}


async def pending(office, typed=""):
    notice = await next(each for each in office.service.commands() if each.name == "pending").run(typed)
    await office.notices.post(notice)
    return len(office.notices.shown) - 1


async def tap(office, place, verb, index=0):
    notice = office.notices.shown[place]
    return await office.press(notice, [each for each in actions_of(notice) if each.startswith(verb)][index])


def no_call(request):
    return "Yes, until six"


async def test_only_an_answer_or_a_message_that_needs_none_keeps_a_chat_off_the_list(office):
    await office.hears("Answered", "are you open?")
    for title, choice in {
        "Left": lambda request: call("leave"),
        "Told": lambda request: call("tell_owner", summary="Smoke"),
        "Held": asks_owner,
        "Undecided": no_call,
    }.items():
        office.model.follow(choice)
        await office.hears(title, "something happened")
        await office.later(minutes=1)
    await office.hears("Emoji", "👍")
    await office.hears("Undecided", "👍")
    assert list((await waiting(office)).items()) == [
        ("Told", "unanswered"),
        ("Held", "card"),
        ("Undecided", "unanswered"),
    ]


@pytest.mark.parametrize("cause", ["locked", "/pause", "/mode Ana watch"])
async def test_someone_who_was_only_notified_waits_until_dismissed_and_returns_by_writing(office, cause):
    await office.hears("Ana", "hello")
    await office.later(minutes=2)
    office.model.follow(no_call)
    office.phone.lock(pin="1234") if cause == "locked" else await office.order(cause)
    await office.hears("Ana", "are you open?")
    place = await pending(office)
    assert "are you open?" in office.told[place]
    await tap(office, place, "dismiss")
    assert "Nobody" in office.told[place]
    office.phone.unlock()
    await office.order("/resume")
    await office.later(minutes=5)
    assert await waiting(office) == {}
    await office.hears("Ana", "hello?")
    assert list(await waiting(office)) == ["Ana"]


async def test_someone_who_writes_just_after_the_owner_waits_until_the_owner_writes_again(office):
    await office.hears("Ana", "hello")
    office.app.owner_writes("Ana", "See you at six")
    await office.hears("Ana", "where?")
    assert await waiting(office) == {"Ana": "unanswered"}
    office.app.owner_writes("Ana", "At home")
    await office.round()
    assert await waiting(office) == {}


async def test_a_text_beside_an_attachment_waits_if_its_reply_did_not_go(office):
    office.app.receive("Ana", kind="location")
    office.app.chat("Ana").draft = "half a thought"
    await office.hears("Ana", "are you open?")
    [entry] = await office.service.waiting.all()
    assert [each.kind for each in entry.messages] == ["location", "text"]


async def test_a_message_that_is_found_late_above_the_owners_answer_does_not_wait(office):
    office.model.follow(lambda _: call("tell_owner", summary="News"))
    office.phone.lock()
    office.app.receive("Ana", "hello")
    office.app.receive("Ana", "with no notification", notify=False)
    await office.hears("Ana", "are you open?")
    office.app.owner_writes(office.app.chat("Ana"), "Yes")
    office.phone.remove_lock()
    await office.later(minutes=2)
    await office.round()
    assert "with no notification" in "".join(office.told)
    assert await waiting(office) == {}


async def test_a_dismissal_does_not_cover_what_came_after_the_list_was_shown(office):
    office.model.follow(no_call)
    await office.hears("Ana", "are you open?")
    place = await pending(office)
    await office.hears("Ana", "it is urgent")
    await tap(office, place, "dismiss")
    [entry] = await office.service.waiting.all()
    assert [each.text for each in entry.written] == ["it is urgent"]


async def test_groups_and_chats_that_become_never_or_muted_are_left_out(office):
    office.model.follow(no_call)
    office.app.add_chat("Family", group=True)
    await office.hears("Family", "who is coming?", sender="Bob")
    for title in ("Ana", "Ben", "Cleo"):
        await office.hears(title, "are you open?")
    await office.order("/mode Ana never")
    office.app.chat("Ben").muted = True
    await office.round()
    assert list(await waiting(office)) == ["Cleo"]


async def test_an_entry_is_answered_or_drafted_from_the_list_and_stays_until_the_answer_arrives(office):
    office.model.follow(no_call)
    for title in ("Ana", "Ben"):
        await office.hears(title, "are you open?")
        await office.later(minutes=1)
    place = await pending(office)
    old = office.notices.shown[place]
    await tap(office, place, "draft", 1)
    assert "Yes, until six" in office.told[-1] and office.app.sent == []
    await office.press(office.notices.shown[-1], "send")
    await tap(office, place, "answer")
    await office.swipe(office.notices.shown[-1], "No")
    office.phone.faults.swallow_text = True
    await office.press(office.notices.shown[-1], "send")
    assert office.app.chat("Ben").sent == ["Yes, until six"] and list(await waiting(office)) == ["Ana"]
    assert "no longer waiting" in await office.respond(Press(old.topic, actions_of(old)[-1]))


async def test_a_long_list_has_pages(office):
    office.model.follow(no_call)
    for number in range(8):
        office.app.receive(f"Guest {number}", "are you open?")
    await office.round()
    place = await pending(office)
    first = office.told[place]
    await tap(office, place, "page")
    second = text_of(office.notices.shown[place])
    assert "Waiting: 8. Page 1 of 2" in first and "Page 2 of 2" in second
    assert all((first + second).count(f"Guest {number}") == 1 for number in range(8))


async def test_the_api_lists_drafts_answers_and_dismisses(home):
    async with running_errands(home) as errands:
        errands.on_thread = "Yes, until six"
        await errands.hears("Ana", "are you open?")
        headers = {"Authorization": f"Bearer {errands.daemon.tokens.owner()}"}
        async with aiohttp.ClientSession(errands.daemon.url, headers=headers) as http:
            [entry] = (await (await http.get("/api/whatsapp/waiting")).json())["waiting"]
            path = f"/api/whatsapp/waiting/{entry['id']}"
            assert (await (await http.post(f"{path}/draft")).json())["proposal"] == "Yes, until six"
            assert (await (await http.post(f"{path}/answer", json={"text": "No"})).json())["owners_words"]
            assert (await http.post("/api/whatsapp/waiting/Ana/dismiss")).status == 400
            assert [(await http.post(f"{path}/dismiss")).status for _ in range(2)] == [200, 409]
            assert (await (await http.get("/api/whatsapp/cards")).json())["cards"] == []


async def test_json_the_api_and_the_badge_agree_and_hold_the_messages_that_did_not_go(home):
    async with running_errands(home) as errands:
        errands.on_thread, queue = call("ask_owner", reason="Yours"), errands.daemon.desk.queue
        await errands.hears("Ana", "are you open?")
        for text, due_in in (("Too late", -7200), ("Also late", -7200), ("Tomorrow", 86400)):
            await queue.add(Dictated("main", 1, "Ana", text, due_at=errands.clock.now() + due_in))
        await queue.follow()
        errands.daemon.config.update({"whatsapp.paused": True})
        await errands.hears("Ben", "hello?")
        headers = {"Authorization": f"Bearer {errands.daemon.tokens.owner()}"}
        async with aiohttp.ClientSession(errands.daemon.url, headers=headers) as http:
            printed = await asyncio.to_thread(CliRunner().invoke, command, ["pending", "--json"])
            served = await (await http.get("/api/whatsapp/waiting")).json()
            for listed in (json.loads(printed.output), served):
                states = [(each["chat"]["title"], each["state"]) for each in listed["waiting"]]
                assert states == [("Ana", "card"), ("Ben", "unopened")]
                assert [each["text"] for each in listed["held"]] == ["Too late", "Also late"]
            assert (await (await http.get("/console/overview")).json())["waiting"] == 4

            presses = ("L1/send", "L1/send", "L2/withdraw", "L3/send", "X/withdraw")
            statuses = [(await http.post(f"/api/whatsapp/queue/{each}")).status for each in presses]
            assert statuses == [200, 409, 200, 409, 409]
            left = (await (await http.get("/api/whatsapp/queue")).json())["queue"]
            assert [each["text"] for each in left] == ["Too late", "Tomorrow"]
            assert await errands.daemon.whatsapp.waiting.held() == []


async def test_a_groups_digest_shows_the_messages_that_mention_the_owner(office):
    office.home.identity.write_text('{"owner_name": "Sam Lee"}')
    office.app.add_chat("School", group=True)
    for text in ("@Sam can you do the pickup", "@Bob and you?", "same here", "ok", "👍"):
        office.app.receive("School", text, sender="Eve")
    await office.round()
    assert "@Sam can you do the pickup" in office.told[-1] and "+3 more" in office.told[-1]


@pytest.mark.parametrize(
    ("cause", "remedy"),
    [("/pause", "/resume"), ("/mode watch", "/mode"), ("/mode Ana watch", "/mode"), (None, "quiet hours")],
)
async def test_a_new_contact_in_a_closed_chat_is_refused_with_the_cause(office, cause, remedy):
    await office.order(cause or "/pause")
    await office.hears("Ana", "hello")
    if not cause:
        office.config.update({"whatsapp.quiet_hours": "09:00-11:00", "whatsapp.paused": None})
    relayed, place = office.notices.shown[-1], await pending(office)
    for verb in ("answer", "draft"):
        with pytest.raises(DeskhandError, match=remedy):
            await tap(office, place, verb)
    assert remedy in await office.swipe(relayed, "Hi")
