"""Who is owed an answer, judged from the phone and the model's choices, against every surface's list."""

import json
import re
from itertools import pairwise

import aiohttp

from gateway.client.tokens import Tokens
from gateway.owner.notices import plain_text
from tests.support.schedules.people import TAG

_BY_HAND = "typed by hand"
_MAY_BE_GREETING = "it looks as if you answered"
_BY_A_PERSON = (_BY_HAND, "proposal", "in my words", "by order")
_HEADING = re.compile(r"^[🔔✋❓🙋⏳] (.+) · [\d :-]+$", re.MULTILINE)


async def faults(truth, world):
    headers = {"Authorization": f"Bearer {Tokens(world.home).owner()}"}
    async with aiohttp.ClientSession(world.daemon.url, headers=headers) as http:
        entries = (await (await http.get("/api/whatsapp/waiting")).json())["waiting"]
        badge = (await (await http.get("/console/overview")).json())["waiting"]
        called = await http.post("/api/whatsapp/tools", json={"name": "whatsapp_waiting"})
        by_tool = re.findall(
            r"“(.+?)”[^“]*?: since ", json.loads((await called.text()).splitlines()[-1])["text"]
        )
    whatsapp, titles = world.daemon.whatsapp, [entry["chat"]["title"] for entry in entries]
    pending = next(each for each in whatsapp.commands() if each.name == "pending")
    pages = [
        plain_text((await pending.run(str(page + 1))).spans) for page in range(-(-len(titles) // 6) or 1)
    ]
    surfaces = {
        "/pending": _HEADING.findall("\n".join(pages)) == titles,
        "the terminal": _HEADING.findall(plain_text((await pending.run("all")).spans)) == titles,
        "the tool": by_tool == titles,
        "the badge": badge == len(titles),
        "/status": (await whatsapp.health())["pending"] == len(titles),
    }
    return [
        *(f"waiting: {name} differs from {titles}" for name, agrees in surfaces.items() if not agrees),
        *_missing(truth, world.app.chats, entries),
        *(fault for entry in entries for fault in _needless(truth, world.app.chats, entry, world.told)),
    ]


def _tags(entry):
    return [tag for message in entry["messages"] for tag in TAG.findall(message["text"])]


def _missing(truth, chats, entries):
    """The phone does not show what Deskhand could not see: a message that the owner read, or skipped."""
    for chat in chats:
        said = [each for each in chat.messages if each.direction == "in" or _is_answer(each)]
        if chat.group or truth.is_never(chat) or not said or (chat, last := said[-1]) not in truth.written:
            continue
        tag = next(iter(TAG.findall(last.text)), None)
        is_excused = (
            last in truth.seen_by_owner or last.kind in ("deleted", "sticker") or chat in truth.skipped
        )
        # Without a tag the model leaves a text alone, and an edit moves what it answers.
        is_settled = truth.choices.get(tag) == "leave" or (not tag and last.text)
        if is_excused or is_settled or any(change.chat is chat for change in truth.changes):
            continue
        if not any(tag in _tags(each) if tag else each["chat"]["title"] == chat.title for each in entries):
            yield f"waiting: {chat.title} is not listed for {tag or last.kind}"


def _needless(truth, chats, entry, told):
    title = entry["chat"]["title"]
    if all(chat.group or truth.is_never(chat) for chat in chats if chat.title == title):
        yield f"waiting: {title} is listed, and is a group, a never chat or no chat"
    for tag in _tags(entry):
        chat = truth.chat_of[tag]
        places = [place for place, each in enumerate(chat.messages) if tag in each.text]
        if not places or any(change.chat is chat for change in truth.changes):
            continue
        later = [each.text for each in chat.messages[places[-1] :] if _is_answer(each)]
        answered = {each for text in later for each in truth.answers.get(text.split("\n")[0], ())}
        is_repeated = len(places) > 1
        if any(_MAY_BE_GREETING in text for text in told) and _is_answered_at_once(chat, places[-1]):
            continue
        if any(text.startswith(_BY_HAND) for text in later):
            yield f"waiting: {title} is listed for {tag}, which was answered on the phone"
        elif not (entry["card"] or is_repeated) and chat.messages[places[0]].kind == "text":
            named = {tag for each in chat.messages if each.kind != "text" for tag in TAG.findall(each.text)}
            is_beside_attachment = named.intersection(_tags(entry)) or any(
                not TAG.search(each["text"]) for each in entry["messages"]
            )
            if tag in answered or (truth.choices.get(tag) == "leave" and not is_beside_attachment):
                yield f"waiting: {title} is listed for {tag}, which needs no answer"


def _is_answered_at_once(chat, place):
    """Within a minute, an answer looks the same as WhatsApp Business's greeting. The owner is told so."""
    pairs = [(said, then) for said, then in pairwise(chat.messages[place:]) if then.text.startswith(_BY_HAND)]
    return bool(pairs) and all(then.at // 60 - said.at // 60 <= 1 for said, then in pairs[-1:])


def _is_answer(message):
    return message.direction == "out" and message.text.startswith(("answer", *_BY_A_PERSON))
