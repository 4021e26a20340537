"""Checks of the models and of Telegram. They never fetch the bot's updates, which the daemon needs."""

import asyncio
import logging
import time
from contextlib import aclosing
from typing import Any

from agent.config.model_id import parse_model_id
from agent.engine import EngineError, Failure, ModelChoice, Origin, Request
from agent.engines.router import Router
from agent.engines.routes import models_named_in
from agent.language import Sentence
from agent.messages import UserMessage
from agent.system.clock import Clock
from agent.system.home import Home
from gateway.doctor.findings import Finding
from gateway.doctor.remedies import CHECK_TELEGRAMS_NETWORK, FOR_MODELS, FOR_TELEGRAM
from gateway.settings import Settings
from gateway.telegram.failure import TelegramFailure
from gateway.telegram.settings import TelegramSettings

# The router logs each failure, which a command with no log would print beside the finding.
logging.getLogger("agent.engines").addHandler(logging.NullHandler())

# A local model may have to be loaded first.
_ANSWER_SECONDS = 120
MODEL_REMEDIES = {failure: Sentence(remedy) for failure, remedy in FOR_MODELS.items()}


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
        return Finding(
            "model",
            "warn",
            Sentence("The mock model decides nothing"),
            Sentence("Run `deskhand setup model`."),
        )
    router, started = Router(home, lambda: settings, Clock(), stay_quiet), time.monotonic()
    question = [UserMessage("Say OK.")]
    request = Request(Origin("cli", watched=True), "Be brief.", question, choice=ModelChoice(only=(model,)))
    try:
        await asyncio.wait_for(router.complete(request), _ANSWER_SECONDS)
    except TimeoutError:
        silent = Sentence("{model} gave no answer in {seconds} s", model=model, seconds=_ANSWER_SECONDS)
        return Finding("model", "fail", silent, MODEL_REMEDIES[Failure.UNAVAILABLE])
    except EngineError as error:
        remedy = MODEL_REMEDIES.get(error.failure, MODEL_REMEDIES[Failure.NOT_CONFIGURED])
        return Finding("model", "fail", str(error), remedy)
    finally:
        await router.close()
    return Finding(
        "model",
        "ok",
        Sentence("{model} answered in {seconds:.1f} s", model=model, seconds=time.monotonic() - started),
    )


def findings_in_report(parts: dict[str, Any]) -> list[Finding]:
    """The problems in the daemon's report. Telegram's have a check of their own."""
    return [
        Finding(name, "warn", part["detail"], part.get("remedy", ""))
        for name, part in parts.items()
        if not part["ok"] and name != "telegram"
    ]


async def bot_username(settings: TelegramSettings) -> str:
    from gateway.telegram.bot import Bot

    async with aclosing(Bot(settings)) as bot:
        return await bot.username()


async def check_telegram(settings: TelegramSettings, health: dict[str, Any] | None) -> Finding:
    """`health` is the daemon's report on Telegram. Only it shows a second poller or a blocked bot."""
    if not settings.token:
        return Finding(
            "telegram", "fail", Sentence("No bot is set up"), Sentence("Run `deskhand setup telegram`.")
        )
    try:
        username = await bot_username(settings)
    except TelegramFailure as failure:
        return Finding(
            "telegram",
            "fail",
            str(failure),
            Sentence(FOR_TELEGRAM.get(failure.trouble, CHECK_TELEGRAMS_NETWORK)),
        )
    if not settings.owner_id:
        return Finding(
            "telegram",
            "fail",
            Sentence("@{username} has no owner yet", username=username),
            Sentence("Run `deskhand setup telegram`."),
        )
    if health and not health["ok"] and health["state"] not in ("no_token", "unpaired"):
        return Finding("telegram", "fail", health["detail"], health["remedy"])
    return Finding(
        "telegram",
        "ok",
        Sentence("@{username}, owned by user {owner_id}", username=username, owner_id=settings.owner_id),
    )
