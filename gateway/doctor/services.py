"""Checks of the models and of Telegram. They never fetch the bot's updates, which the daemon needs."""

import asyncio
import logging
import time
from typing import Any

from agent.config.model_id import parse_model_id
from agent.engine import EngineError, Failure, ModelChoice, Origin, Request
from agent.engines.router import Router
from agent.engines.routes import models_named_in
from agent.messages import UserMessage
from agent.system.clock import Clock
from agent.system.home import Home
from gateway.doctor.findings import Finding
from gateway.settings import Settings
from gateway.telegram.failure import BotError, TelegramFailure
from gateway.telegram.settings import TelegramSettings

# The router logs each failure, which a command with no log would print beside the finding.
logging.getLogger("agent.engines").addHandler(logging.NullHandler())

# A local model may have to be loaded first.
_ANSWER_SECONDS = 120
MODEL_REMEDIES = {
    Failure.NOT_CONFIGURED: "Run `deskhand setup model`.",
    Failure.BAD_KEY: "Copy the key again from the provider's site, for `deskhand setup model`.",
    Failure.UNKNOWN_MODEL: "Check the model's name in the provider's list, for `deskhand setup model`.",
    Failure.SPENT: "Add credit with the provider, or choose another: `deskhand setup model`.",
    Failure.RATE_LIMITED: "Wait a minute, and try again.",
    Failure.UNAVAILABLE: "Check the network, and that the model's server is up.",
}
_TELEGRAM_REMEDIES = {
    BotError.BAD_TOKEN: "Send /token to @BotFather, and give its answer to `deskhand setup telegram`.",
    BotError.CONFLICT: "Stop the other program, or make a new bot for `deskhand setup telegram`.",
    BotError.BLOCKED: "Open the bot's chat in Telegram, and unblock it.",
}
_NETWORK = "Check this machine's network, and telegram.base_url."


def models_in(settings: Settings) -> list[str]:
    named = [*map(str, models_named_in(settings.super_agent)), *settings.whatsapp.model]
    return list(dict.fromkeys(filter(None, [*named, settings.super_agent.judge.model])))


async def check_model(home: Home, settings: Settings, model: str) -> Finding:
    """Make one small real call.

    A provider's list of models does not prove that the name or credit is good.
    """

    async def stay_quiet(key: str, line: str) -> None:
        """The finding says the same."""

    if parse_model_id(model).provider == "mock":
        return Finding("model", "warn", "The mock model decides nothing", "Run `deskhand setup model`.")
    router, started = Router(home, lambda: settings, Clock(), stay_quiet), time.monotonic()
    question = [UserMessage("Say OK.")]
    request = Request(Origin("cli", watched=True), "Be brief.", question, choice=ModelChoice(only=(model,)))
    try:
        await asyncio.wait_for(router.complete(request), _ANSWER_SECONDS)
    except TimeoutError:
        silent = f"{model} gave no answer in {_ANSWER_SECONDS} s"
        return Finding("model", "fail", silent, MODEL_REMEDIES[Failure.UNAVAILABLE])
    except EngineError as error:
        remedy = MODEL_REMEDIES.get(error.failure, MODEL_REMEDIES[Failure.NOT_CONFIGURED])
        return Finding("model", "fail", str(error), remedy)
    finally:
        await router.close()
    return Finding("model", "ok", f"{model} answered in {time.monotonic() - started:.1f} s")


async def bot_username(settings: TelegramSettings) -> str:
    from gateway.telegram.bot import Bot

    bot = Bot(settings)
    try:
        return await bot.username()
    finally:
        await bot.close()


async def check_telegram(settings: TelegramSettings, health: dict[str, Any] | None) -> Finding:
    """`health` is the daemon's report on Telegram. Only it shows a second poller or a blocked bot."""
    if not settings.token:
        return Finding("telegram", "fail", "No bot is set up", "Run `deskhand setup telegram`.")
    try:
        username = await bot_username(settings)
    except TelegramFailure as failure:
        return Finding("telegram", "fail", str(failure), _TELEGRAM_REMEDIES.get(failure.trouble, _NETWORK))
    if not settings.owner_id:
        return Finding("telegram", "fail", f"@{username} has no owner yet", "Run `deskhand setup telegram`.")
    if health and health.get("state") in (BotError.CONFLICT, BotError.BLOCKED):
        return Finding("telegram", "fail", health["detail"], _TELEGRAM_REMEDIES[health["state"]])
    return Finding("telegram", "ok", f"@{username}, owned by user {settings.owner_id}")
