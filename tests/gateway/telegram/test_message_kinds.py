"""Whatever the owner sends reaches the model whole, or gets an answer that says why not."""

import asyncio
import importlib.util
import inspect

import pytest
import telegram

from agent.engine import EngineError, Failure
from agent.engines.scripted import call
from agent.messages import AssistantMessage
from gateway.owner.notices import Button, Notice, Reply, Topic
from gateway.simulator.telegram.chat import BotFile
from tests.support.api import until

PLACE = {"latitude": 40.4168, "longitude": -3.7038}
CHANNEL = {"id": -100, "type": "channel", "title": "Flour News", "username": "flour"}
FROM_CHANNEL = {"type": "channel", "date": 1_800_000_000, "chat": CHANNEL, "message_id": 7}
STORY = {"chat": CHANNEL, "id": 1}
LINK = {"type": "text_link", "offset": 3, "length": 4, "url": "https://a.example/x"}
# The library cannot parse this poll, which lacks fields that it requires.
POLL = {"id": "1", "question": "Lunch?", "options": [{"text": "Soup", "voter_count": 2}]}
CHECKLIST = {"title": "Shop", "tasks": [{"id": 1, "text": "Eggs"}, {"id": 2, "text": "Salt"}]}


def paragraph(text):
    return {"type": "paragraph", "text": text}


RICH = [
    {"type": "heading", "size": 2, "text": "Order"},
    paragraph(
        ["See ", {"type": "url", "text": {"type": "bold", "text": "this"}, "url": "https://a.example"}]
    ),
    {"type": "list", "items": [{"label": "1.", "has_checkbox": True, "blocks": [paragraph("Rye")]}]},
    {"type": "table", "cells": [[{"text": "Loaf"}, {}, {"text": "4"}]], "caption": "Prices"},
    {
        "type": "details",
        "summary": "More",
        "blocks": [{"type": "mathematical_expression", "expression": "x^2"}],
    },
    {"type": "not_invented_yet", "text": "New", "credit": "Ana"},
]
RICH_TEXT = "## Order\nSee this (https://a.example)\n1. [ ] Rye\nLoaf |  | 4\nPrices\nMore\nx^2\nNew\nAna"

READ = [
    ("", {"location": PLACE}, ["40.4168", "-3.7038"]),
    (
        "",
        {"location": PLACE, "venue": {"location": PLACE, "title": "Sol", "address": "Mayor 1"}},
        ["Mayor 1"],
    ),
    (
        "",
        {"contact": {"first_name": "Inés", "phone_number": "+34600", "vcard": "ORG:Mill"}},
        ["Inés", "Mill"],
    ),
    ("", {"poll": POLL}, ["Lunch?", "Soup"]),
    ("", {"checklist": CHECKLIST}, ["Shop", "Eggs", "Salt"]),
    ("", {"dice": {"emoji": "🎲", "value": 5}}, ["🎲", "5"]),
    ("", {"sticker": {"file_id": "s", "emoji": "👍"}}, ["[sticker] 👍"]),
    ("", {"rich_message": {"blocks": RICH}}, [RICH_TEXT]),
    ("😀 here now", {"entities": [LINK]}, ["😀 here (https://a.example/x) now"]),
    ("Mon Tue", {"entities": [{"type": "strikethrough", "offset": 0, "length": 3}]}, ["~~Mon~~ Tue"]),
    ("Look", {"link_preview_options": {"url": "https://b.example"}}, ["Look", "https://b.example"]),
    ("Up 5%", {"forward_origin": FROM_CHANNEL}, ["> From Flour News @flour, 2027-01-15", "> Up 5%"]),
    (
        "True?",
        {"external_reply": {"origin": FROM_CHANNEL}, "quote": {"text": "Up"}},
        ["Flour", "> Up", "True?"],
    ),
    ("Far?", {"external_reply": {"origin": FROM_CHANNEL, "location": PLACE}}, ["40.4168", "Far?"]),
    ("Nice", {"reply_to_story": STORY}, ["a story", "Nice"]),
    (
        "Done",
        {"reply_to_message": {"message_id": 1, "checklist": CHECKLIST}, "reply_to_checklist_task_id": 2},
        ["[about this entry] Salt", "Done"],
    ),
    ("Half \ud83d pair", {}, ["Half ? pair"]),
    ("/tmp is full", {}, ["/tmp is full"]),
]


async def heard(console):
    """What the model is given for the messages that were just sent."""
    console.model.follow(["Heard"])
    await console.chat.wait_for("Heard")
    return console.model.requests[-1].messages[-1]


async def test_each_kind_of_content_reaches_the_model(console):
    for text, fields, expected in READ:
        console.chat.send(text, None, **fields)
        given = (await console.passing_time(heard(console))).text
        assert [each for each in expected if each not in given] == [], given


async def test_no_field_of_a_message_is_met_with_silence(console):
    """Whatever it holds. So each field is sent with a value that is of no use."""
    fields = set(inspect.signature(telegram.Message).parameters) - {"chat", "from_user", "api_kwargs"}
    console.model.follow(lambda request: "Heard")
    for field in sorted(fields - {"text", "forward_origin", "via_bot", "media_group_id"}):
        console.chat.send("", None, **{field: {"new": 1}})
        await console.clock.advance(2)
        await console.chat.wait_for()
    assert not any("failed inside" in text for text in console.texts)


async def test_what_cannot_be_read_is_named_and_costs_only_itself(console):
    console.chat.send("", None, story=STORY)
    console.chat.send("", None, pinned_message={"message_id": 1})
    console.chat.send("", None, photo=[{"width": 1}])
    console.chat.write("Still there?")
    assert (await console.passing_time(heard(console))).text == "Still there?"
    assert [text.split("(")[1].split(")")[0] for text in console.texts[:3]] == [
        "story",
        "pinned message",
        "damaged",
    ]
    await console.settled()


async def test_an_edit_is_answered_and_a_moving_location_is_not(console):
    message = console.chat.add(from_bot=False, text="At five")
    console.chat.edit(console.chat.add(from_bot=False, text=""), "", location=PLACE)
    console.chat.edit(message, "At six")
    await console.chat.wait_for("do not follow edits")
    await console.settled()
    assert len(console.texts) == 1 and not console.model.requests


async def test_a_batch_of_forwards_keeps_its_order_and_every_item(console):
    console.chat.write("Sum these up")
    console.chat.write("First", forwarded=True)
    console.chat.send("", None, forwarded=True, location=PLACE)
    console.chat.send("", None, forwarded=True, story=STORY)
    console.chat.send_voice(b"sound", forwarded=True)
    console.chat.send("", None, forwarded=True, photo=[{"width": 1}])
    console.chat.write("Last", forwarded=True)
    given = (await console.passing_time(heard(console))).text
    places = [given.index(each) for each in ("Sum these up", "First", "40.4168", "could not be read", "Last")]
    assert places == sorted(places) and len(console.model.requests) == 1
    assert "(story)" in console.texts[0] and "no transcriber" in console.texts[1]


async def test_a_paste_that_telegram_split_is_one_turn_however_it_arrives(console):
    parts = ["a" * 4096, "b" * 3000, "/etc is the end"]
    console.model.follow(["Heard"])
    for part in parts:
        console.chat.write(part)
        await asyncio.sleep(0.1)
    await console.chat.wait_for("Heard")
    [request] = console.model.requests
    assert request.messages[-1].text == f"{parts[0]}{parts[1]}\n{parts[2]}"


async def test_a_split_text_is_whole_as_a_reply_and_as_a_command(console):
    topic = Topic("card", "1")
    await console.notices.post(Notice(("Card",), topic=topic, buttons=((Button("Send", "send"),),)))
    console.chat.write("a" * 4096, reply_to=await console.chat.wait_for("Card"))
    console.chat.write("end")
    await until(lambda: console.responses == [Reply(topic, "a" * 4096 + "end")])
    console.chat.write("/new " + "a" * 4091)
    console.chat.write("end")
    await console.chat.wait_for("/new takes no words")
    assert not console.model.requests


async def test_files_come_from_video_notes_rich_text_and_quoted_messages(stopped):
    async def transcribe(audio, language):
        return audio.decode()

    console = await stopped.start(transcribe=transcribe)
    console.chat.send("", BotFile("video_note", "note.mp4", b"Who wrote?"))
    assert (await heard(console)).text == "Who wrote?"
    photo = console.chat.add(from_bot=False, text="", file=BotFile("photo", "photo.jpg", b"picture"))
    console.chat.write("What is this?", reply_to=photo)
    assert len((await console.passing_time(heard(console))).attachments) == 1
    block = {"type": "photo", "caption": {"text": "Our oven"}} | photo.file.as_json()
    console.chat.send("", None, rich_message={"blocks": [{"type": "collage", "blocks": [block]}]})
    given = await console.passing_time(heard(console))
    assert "Our oven" in given.text and len(given.attachments) == 1


@pytest.mark.parametrize(("scheme", "advice"), [("socks5", "socksio"), ("socks4", "socks5://")])
async def test_a_proxy_that_cannot_be_used_is_named_in_health(stopped, monkeypatch, scheme, advice):
    if advice == "socksio" and importlib.util.find_spec("socksio"):
        pytest.skip("SOCKS works where socksio is installed")
    for name in ("NO_PROXY", "no_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://sam:secret@{stopped.server.base_url.split('/')[2]}")
    console = await stopped.start()
    await console.reaches("unreachable")
    detail = (await console.telegram.health())["detail"]
    assert "ALL_PROXY" in detail and advice in detail and "secret" not in detail


async def test_paths_and_code_arrive_as_written(console):
    written = (
        r"pkg/__init__.py, __name__ == __main__, a/_b_/c, src/**/*.py, *.md and *.txt, a**2 + b**2, "
        r"C:\Users\_sam\.config, \\server\share, \d+\.\d+, ?a=1&copy;=2, handlers[0](event), "
        r"~/a ~/b~, f(*args, **kwargs)"
    )
    console.model.follow([f"{written}\n\n**pkg/__init__.py** _soft._ ~~gone~~ snake\\_case `__all__`"])
    console.chat.write("Hi")
    shown = await console.chat.wait_for("pkg")
    assert shown.text == f"{written}\n\npkg/__init__.py soft. gone snake_case __all__"
    assert [shown.styled(style) for style in ("bold", "italic")] == [["pkg/__init__.py"], ["soft."]]


@pytest.mark.parametrize("last", ["Done.", EngineError(Failure.UNAVAILABLE, "The model is down")])
async def test_an_answer_beside_a_tool_call_arrives(console, last):
    steps = [("Let me read a.txt first.", "a"), ("The total is 42.", "b")]
    console.model.follow([*(AssistantMessage(text, (call("read_file", path=p),)) for text, p in steps), last])
    console.chat.write("Total?")
    shown = await console.chat.wait_for("The total is 42.")
    assert shown.text == "The total is 42." + "\n\nDone." * (last == "Done.")
