"""The stand-in refuses what Telegram refuses, as the real library sees it."""

import asyncio

import pytest
from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup, MessageEntity, error

from gateway.simulator.clock import VirtualClock
from gateway.simulator.telegram.server import OWNER_ID, TelegramStandIn


@pytest.fixture
async def world():
    clock = VirtualClock()
    async with TelegramStandIn.serve(clock) as server, Bot(server.token, base_url=server.base_url) as bot:
        yield server, bot, clock


async def test_limits(world):
    server, bot, _ = world
    sent = await bot.send_message(OWNER_ID, "😀" * 2048)
    button = InlineKeyboardMarkup([[InlineKeyboardButton("Go", callback_data="ñ" * 33)]])
    for words, request in [
        ("too long", bot.send_message(OWNER_ID, "😀" * 2048 + "x")),
        ("empty", bot.send_message(OWNER_ID, " \n")),
        ("middle", bot.send_message(OWNER_ID, "😀", entities=[MessageEntity("bold", 0, 1)])),
        ("after the end", bot.send_message(OWNER_ID, "a", entities=[MessageEntity("bold", 0, 2)])),
        ("(?i)url", bot.send_message(OWNER_ID, "a", entities=[MessageEntity("text_link", 0, 1, url="/a")])),
        ("(?i)button_data", bot.send_message(OWNER_ID, "a", reply_markup=button)),
        ("caption is too long", bot.send_document(OWNER_ID, b"a", caption="x" * 1025)),
        ("not modified", bot.edit_message_text(sent.text, OWNER_ID, sent.id)),
        ("not found", bot.send_message(2, "a")),
    ]:
        with pytest.raises(error.BadRequest, match=words):
            await request
    with pytest.raises(error.EndPointNotFound):
        await bot.do_api_request("sendNonsense")
    assert len(server.owner.received) == 1


@pytest.mark.filterwarnings("ignore::telegram.warnings.PTBDeprecationWarning")
async def test_after_a_burst_a_chat_takes_one_message_a_second(world):
    _, bot, clock = world
    for _ in range(20):
        await bot.send_message(OWNER_ID, "a")
    for _ in range(2):
        with pytest.raises(error.RetryAfter):
            await bot.send_message(OWNER_ID, "a")
        await clock.advance(1)
        await bot.send_message(OWNER_ID, "a")


async def test_updates_repeat_until_confirmed_and_a_second_poller_ends_the_first(world):
    server, bot, _ = world
    server.owner.write("Hi")
    [update] = await bot.get_updates()
    assert await bot.get_updates() == (update,)
    waiting = asyncio.create_task(bot.get_updates(update.update_id + 1, timeout=30))
    await server.until(lambda: not server.unconfirmed)
    async with Bot(server.token, base_url=server.base_url) as rival:
        assert await rival.get_updates() == ()
    with pytest.raises(error.Conflict):
        await waiting
