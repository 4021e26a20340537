"""Runs every check in order and prints the findings. If a daemon is running, it checks the phones."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import click

from agent.language import Language, Sentence, translate
from agent.store.database import Database
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.client.daemon import Client
from gateway.client.lock import claim
from gateway.client.terminal import printable
from gateway.doctor.findings import Finding
from gateway.doctor.link import BADGE, LOCKED, badge_finding, link_finding, locked_finding, probe_link
from gateway.doctor.local import check_config, check_database, check_modes
from gateway.doctor.phone import NEEDS_THE_OWNER, Examination, examine_phone
from gateway.doctor.services import check_model, check_telegram, findings_in_report, models_in
from gateway.phone.phones import Phones
from gateway.phone.settings import phone_named
from gateway.settings import open_config
from gateway.whatsapp.deciding.modes import Modes
from gateway.whatsapp.store.store import WhatsAppStore

HandOver = Callable[[Finding], bool]
"""Asks the owner to unlock the phone and put it down, and says whether they did."""

_DAEMON_REMEDY = Sentence("See `deskhand daemon logs`, and restart it.")

_MARKS = {"ok": ("✓", "green"), "skip": ("-", None), "warn": ("!", "yellow"), "fail": ("✗", "red")}


def check_everything(
    home: Home,
    *,
    send_test: bool = False,
    number: str = "",
    now: bool = False,
    hand_over: HandOver | None = None,
) -> Iterator[Finding]:
    files = [check_config(home), check_modes(home), check_database(home)]
    yield from files
    if files[0].status == "fail":
        return
    settings = open_config(home)()
    daemon, parts = _check_daemon(home)
    yield daemon
    yield from findings_in_report(parts)
    if not models_in(settings):
        yield Finding("model", "fail", Sentence("No model is set"), Sentence("Run `deskhand setup model`."))
    for model in models_in(settings):
        yield asyncio.run(check_model(home, settings, model))
    yield asyncio.run(check_telegram(settings.telegram, parts.get("telegram")))
    if not settings.phones:
        yield Finding(
            "phone", "fail", Sentence("No phone is set up"), Sentence("Run `deskhand setup phone`.")
        )
    if "fail" in (files[2].status, daemon.status):
        return
    for name, phone in settings.phones.items():
        if phone.link:
            yield replace(_check_link(home, name, parts), phone=name)
        if not phone.adb:
            continue
        examination = Examination(name, send_test, now, number=number)
        findings = _examine(home, examination)
        while hand_over and findings[-1].check in NEEDS_THE_OWNER and hand_over(findings[-1]):
            findings = _examine(home, replace(examination, now=True))
        yield from (replace(each, phone=name) for each in findings)


def _check_daemon(home: Home) -> tuple[Finding, dict[str, Any]]:
    if not (client := Client.running(home)):
        return Finding(
            "daemon", "warn", Sentence("Not running"), Sentence("deskhand service install (or: daemon start)")
        ), {}
    try:
        health = client.call("GET", "/api/health")
    except DeskhandError as error:
        return Finding("daemon", "fail", str(error), _DAEMON_REMEDY), {}
    parts = health["parts"]
    return Finding(
        "daemon", "ok", Sentence("Version {version} on {url}", version=health["version"], url=health["url"])
    ), parts


def _check_link(home: Home, phone: str, parts: dict[str, Any]) -> Finding:
    if parts:
        link = parts["whatsapp"].get("phones", {}).get(phone, {}).get("link")
        starting = Finding(
            "link", "warn", Sentence("The daemon has not started it yet"), Sentence("Run this again.")
        )
        return link_finding(**link) if link else starting
    try:
        with claim(home):
            return asyncio.run(probe_link(home, phone))
    except DeskhandError as error:
        return Finding("link", "fail", str(error), _DAEMON_REMEDY)


def check_link_reply(home: Home, chat: str, phone: str | None, *, asking: bool) -> list[Finding]:
    """The live check. The owner is asked what the phone cannot tell us."""
    linked = [name for name, each in open_config(home)().phones.items() if each.link]
    if not linked:
        raise DeskhandError(Sentence("No phone has a link. Run: deskhand phone link"))
    phone, language = phone_named(linked, phone), language_of(home)
    if not (client := Client.running(home)):
        raise DeskhandError(Sentence("This test needs the daemon. Run: deskhand daemon start"))
    if asking:
        question = translate(
            language, "Lock the phone. Is it locked, and may I send a test to {chat}?", chat=chat
        )
        click.confirm(printable(question), abort=True)
    answer = client.call("POST", "/api/doctor", {"phone": phone, "linkTest": chat})
    findings = {each["check"]: Finding(**each) for each in answer}
    if asking and BADGE in findings:
        if findings[LOCKED].status == "skip":
            findings[LOCKED] = locked_finding(True)
        question = translate(
            language, "Unlock the phone, and look at WhatsApp's chat list. Is that chat still unread?"
        )
        findings[BADGE] = badge_finding(not click.confirm(question))
    return [replace(each, phone=phone) for each in findings.values()]


def _examine(home: Home, examination: Examination) -> list[Finding]:
    try:
        if client := Client.running(home):
            body = {
                "phone": examination.phone,
                "sendTest": examination.send_test,
                "now": examination.now,
                "number": examination.number,
            }
            return [Finding(**each) for each in client.call("POST", "/api/doctor", body)]
        # Locking the home stops a daemon from starting a round during the checks.
        with claim(home):
            return asyncio.run(_examine_alone(home, examination))
    except DeskhandError as error:
        return [Finding("phone", "fail", str(error), _DAEMON_REMEDY)]


async def _examine_alone(home: Home, examination: Examination) -> list[Finding]:
    clock = Clock()
    async with Database.open(home.database) as database, Phones.open(database, clock) as phones:
        store, config = WhatsAppStore(database, clock), open_config(home)
        await Modes(store, clock, config).migrate()
        return await examine_phone(examination, config().phones[examination.phone], home, phones, store)


def run_checkup(home: Home, *, asking: bool, now: bool = False) -> bool:
    """Whether nothing is broken."""
    language = language_of(home)
    hand_over = partial(ask_for_phone, language) if asking else None
    return is_well(show(check_everything(home, now=now, hand_over=hand_over), language))


def language_of(home: Home) -> Language:
    """The checks must run with broken settings too."""
    try:
        return open_config(home)().user.language
    except DeskhandError:
        return "en"


def is_well(findings: Iterable[Finding]) -> bool:
    return all(each.status != "fail" for each in findings)


def show(findings: Iterable[Finding], language: Language) -> list[Finding]:
    """Print each as it comes, and return them all."""
    shown, phone = [], None
    for finding in (each.said(language) for each in findings):
        if finding.phone != phone:
            phone = finding.phone
            click.secho("\n" + printable(translate(language, "Phone {name}", name=phone)), bold=True)
        mark, colour = _MARKS[finding.status]
        click.echo(f"{click.style(mark, fg=colour)} {finding.check:<14}{printable(finding.detail)}")
        if finding.remedy:
            click.echo(f"{'':<16}→ {printable(finding.remedy)}")
        shown.append(finding)
    statuses = [each.status for each in shown]
    if failed := statuses.count("fail"):
        verdict = translate(language, "{count} to fix. See the lines marked ✗", count=failed)
    elif "warn" in statuses:
        verdict = translate(language, "Nothing is broken. Have a look at the lines marked !")
    else:
        verdict = translate(language, "All is well.")
    click.echo(f"\n{verdict}")
    return shown


def ask_for_phone(language: Language, finding: Finding) -> bool:
    question = translate(language, "Unlock it and put it down. Ready?")
    return click.confirm(f"{printable(finding.said(language).detail)}. {question}", default=True)
