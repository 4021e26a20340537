"""The one health report, behind the console, /status, `daemon status`, metrics and the doctor."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from agent.config.file import ConfigFile
from agent.engine import Failure
from agent.engines.router import Router
from agent.language import Language, Text, translate
from agent.store.database import Database
from agent.system.clock import Clock
from agent.system.home import Home
from gateway.doctor import remedies
from gateway.owner.notices import Bold, Command, Notice, Span
from gateway.privacy.copies import has_whatsapp_tables
from gateway.settings import Settings
from gateway.telegram.failure import BotError
from gateway.whatsapp.reports.wording import describe_incident
from gateway.whatsapp.settings import quiet_hours_in_force
from gateway.whatsapp.store.phones import EVERYDAY, Incident, IncidentKind, Incidents

log = logging.getLogger(__name__)

_STATUS = Text("How everything is")
_USAGE = Text("What the models cost today")
_PAUSED = Text("paused")

# A bot that is not set up yet is no fault, and a rate limit passes by itself.
_NOT_DEAF = ("connected", "connecting", "no_token", "unpaired", BotError.RATE_LIMITED)
_NO_FAULT = (*EVERYDAY, IncidentKind.BRIDGE, IncidentKind.SETUP)

Part = dict[str, Any]
"""In the report, each has `ok`, `detail` and `remedy`."""


@dataclass
class HealthReports:
    home: Home
    config: ConfigFile[Settings]
    clock: Clock
    router: Router
    database: Database
    checks: Mapping[str, Callable[[], Awaitable[Part]]]
    started_at: float

    async def health(self) -> dict[str, Any]:
        """`deaf` means that the owner's messages do not get through, so the bot cannot report the fault."""
        language = self.config().user.language
        checks = {"models": self._models(language)} | {name: check() for name, check in self.checks.items()}
        parts = dict(zip(checks, await asyncio.gather(*map(_checked, checks, checks.values())), strict=True))
        if "troubles" in parts["whatsapp"]:
            explaining = self._explained(parts["whatsapp"], parts["models"]["ok"], language)
            parts["whatsapp"] = await _checked("whatsapp", explaining)
        for name, part in parts.items():
            part["detail"] = part.get("detail") or "ok"
            part.setdefault("remedy", "" if part["ok"] else _remedy(name, part)(language))
        return {
            "ok": all(part["ok"] for part in parts.values()),
            "deaf": parts["telegram"].get("state") not in _NOT_DEAF or not parts["storage"]["ok"],
            "version": _version(),
            "pid": os.getpid(),
            "uptime_seconds": round(self.clock.now() - self.started_at),
            "parts": parts,
        }

    def commands(self) -> list[Command]:
        return [Command("status", _STATUS, self._status), Command("usage", _USAGE, self._usage)]

    async def _models(self, language: Language) -> Part:
        """The assistant's models, and WhatsApp's if it has its own."""
        main, own = await self.router.health(), tuple(self.config().whatsapp.model)
        chains = [main, await self.router.health(own)] if own else [main]
        problems, advice = [], []
        for chain in chains:
            if chain["problem"]:
                problems.append(f"{chain['problem'].rstrip('.')}.")
                advice.append(remedies.FOR_MODELS.get(chain["failure"], remedies.SET_UP_MODEL))
                if active := chain.get("active"):
                    problems[-1] += " " + translate(language, "{model} answers instead.", model=active)
        if paused := main.get("paused", []):
            advice.append(remedies.FOR_MODELS[Failure.PAUSED])
        return main | {
            "ok": not advice,
            "detail": " ".join(dict.fromkeys([*problems, *paused])) or main["active"],
            "remedy": " ".join(each(language) for each in dict.fromkeys(advice)),
        }

    async def _explained(self, whatsapp: Part, models_work: bool, language: Language) -> Part:
        """WhatsApp's part, with its line of text and a remedy for each trouble."""
        incidents = (
            await Incidents(self.database).current() if await has_whatsapp_tables(self.database) else []
        )
        advice = {(each.phone, each.subject): _phone_remedy(each, language) for each in incidents}
        # A round records that no model answered, and only the next message would end that record.
        troubles = [
            each | {"remedy": advice.get((each["phone"], each["subject"]), "")}
            for each in whatsapp["troubles"]
            if not (models_work and each["subject"] == IncidentKind.MODEL)
        ]
        faults = [each for each in troubles if each["subject"] not in _NO_FAULT]
        ok = whatsapp["ok"] or (not faults and len(troubles) < len(whatsapp["troubles"]))
        remedy = " ".join(dict.fromkeys(each["remedy"] for each in faults if each["remedy"]))
        remedy = "" if ok else remedy or remedies.ASK_THE_DOCTOR(language)
        quiet_hours = quiet_hours_in_force(self.config(), self.clock.now())
        whatsapp = whatsapp | {"ok": ok, "troubles": troubles, "remedy": remedy, "quiet_hours": quiet_hours}
        return whatsapp | {"detail": _whatsapp_line(whatsapp, language)}

    async def _status(self, _: str) -> Notice:
        """What Telegram adds below its own lines: WhatsApp's state, and whatever is wrong."""
        parts = (await self.health())["parts"]
        whatsapp = parts.pop("whatsapp")
        spans: list[Span] = ["" if whatsapp["ok"] else "⚠️ ", Bold("WhatsApp"), f": {_with_remedy(whatsapp)}"]
        spans += [f"\n⚠️ {name}: {_with_remedy(part)}" for name, part in parts.items() if not part["ok"]]
        return Notice(tuple(spans))

    async def _usage(self, _: str) -> Notice:
        from agent.spend.status import usage_text

        return Notice((await usage_text(self.home, self.config(), self.clock),))


async def _checked(name: str, check: Awaitable[Part]) -> Part:
    """Return a part even if its check fails: that is when a report is needed most."""
    try:
        return await check
    except Exception as error:
        log.exception("The health of %s could not be read", name)
        detail = f"The check of {name} failed with {type(error).__name__}"
        return {"ok": False, "detail": detail, "state": "failed"}


def _remedy(name: str, part: Part) -> Text:
    if part.get("state") == "failed":
        return remedies.SEE_THE_LOG
    if name == "telegram":
        return remedies.FOR_TELEGRAM.get(part["state"], remedies.CHECK_TELEGRAMS_NETWORK)
    return remedies.FOR_PARTS.get(name, remedies.SEE_THE_LOG)


def _with_remedy(part: Part) -> str:
    return "\n→ ".join(filter(None, (part["detail"], part["remedy"])))


def _phone_remedy(incident: Incident, language: Language) -> str:
    if remedy := remedies.FOR_PHONES.get(incident.code) or remedies.FOR_INCIDENTS.get(incident.subject):
        return remedy(language)
    # The owner's notice says what to do. With no detail, the report shows that notice already.
    return describe_incident(replace(incident, detail=""), language) if incident.detail else ""


def _whatsapp_line(health: dict[str, Any], language: Language) -> str:
    mode = health["mode"]
    if health["paused"]:
        mode += f" ({_PAUSED(language)})"
    elif hours := health["quiet_hours"]:
        mode += translate(language, " (stopped for quiet hours, {hours})", hours=hours)
    phones = ", ".join(health["phones"]) or translate(language, "none")
    troubles = (
        ": ".join(filter(None, (each["phone"], each["detail"].rstrip(".")))) for each in health["troubles"]
    )
    return "; ".join(
        (
            translate(
                language,
                "mode {mode}; phones: {phones}; chats waiting for you: {pending}",
                mode=mode,
                phones=phones,
                pending=health["pending"],
            ),
            *troubles,
        )
    )


@cache
def _version() -> str:
    from importlib.metadata import version

    return version("deskhand")
