"""Wires the real daemon to the simulator's stand-ins and plays the bakery scenario."""

import asyncio
import os
import signal
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import click
from tzlocal import get_localzone_name

from agent.config.file import ConfigFile
from agent.config.model_id import parse_model_id
from agent.engine import Engine
from agent.engines.scripted import Script, ScriptedEngine
from agent.identity import Identity
from agent.system.errors import DeskhandError
from agent.system.files import write_private
from agent.system.home import Home
from gateway.cli.commands.web import tunnel_hint
from gateway.cli.local import open_router, open_settings
from gateway.client.terminal import remark
from gateway.daemon.wiring import Daemon, running_daemon
from gateway.link.identity import LinkIdentity
from gateway.settings import open_config
from gateway.simulator import bakery
from gateway.simulator.bakery import improvise
from gateway.simulator.demo_page.routes import PAGE, DemoRoutes
from gateway.simulator.faults import Latency
from gateway.simulator.kdeconnect import KdeConnect
from gateway.simulator.narrator import Narrator
from gateway.simulator.phone import VirtualPhone
from gateway.simulator.stand_ins import PHONE_NAME, StandIns, post_alert, stand_ins
from gateway.whatsapp.store.phones import EVERYDAY

# Slow enough to follow, and quicker than a real phone or model.
PHONE_LATENCY = Latency(call=0.015, screen=0.05)
SCRIPT_SECONDS = 0.4
_LINK_SECONDS = 30


async def run_demo(model: str | None, web: bool = False) -> None:
    with tempfile.TemporaryDirectory(prefix="deskhand-demo-") as folder:
        home = Home(Path(folder)).create()
        async with _engine(home, model, improvise if web else bakery.decide) as engine:
            await (_stay_open if web else _play)(home, engine, model)


@asynccontextmanager
async def _engine(home: Home, model: str | None, script: Script) -> AsyncIterator[Engine]:
    """The script, or a router that has the owner's keys and bills the temporary home."""
    if not model:
        yield ScriptedEngine(script, delay=SCRIPT_SECONDS)
        return
    parse_model_id(model)
    owners = open_settings()()
    on_this_model = owners.super_agent.model_copy(update={"model": model, "self_model": ""})
    settings = owners.model_copy(update={"super_agent": on_this_model})
    async with open_router(home, lambda: settings) as router:
        yield router


@asynccontextmanager
async def _bakery(home: Home, model: str | None) -> AsyncIterator[StandIns]:
    # These override config.json, and could point the demo at the owner's real phone or bot.
    for name in [name for name in os.environ if name.upper().startswith("DESKHAND_")]:
        del os.environ[name]
    phone = VirtualPhone(latency=PHONE_LATENCY, timezone=get_localzone_name() or "UTC")
    bakery.add_history(phone.whatsapp)
    write_private(home.public_facts, bakery.PUBLIC_FACTS)
    ConfigFile(home.identity, Identity).update({"owner_name": bakery.OWNER})

    async with stand_ins(phone) as outside:
        open_config(home).update(
            {**outside.settings, "whatsapp.settle_seconds": 0.2, "whatsapp.model": model}
        )
        open_config(home).update({"whatsapp.currency": bakery.CURRENCY})
        yield outside


async def _publish_prices(daemon: Daemon) -> None:
    shop = daemon.whatsapp.business.shop
    await shop.confirm((await shop.prepare("prices.csv", bakery.PRICE_LIST.encode())).id)


@asynccontextmanager
async def staged_daemon(home: Home, engine: Engine, model: str | None) -> AsyncIterator[Daemon]:
    """A daemon that also serves the demo's page, with the customers' first messages on their way."""
    async with _bakery(home, model) as outside:
        open_config(home).update({"super_agent.model": model or "mock", "whatsapp.merge_minutes": 0})
        stage = DemoRoutes(outside)
        async with running_daemon(home, engine=engine, more_routes=stage.routes()) as daemon:
            stage.post_alert = partial(post_alert, daemon.url, daemon.tokens.bridge(PHONE_NAME))
            await daemon.whatsapp.idle()
            await _publish_prices(daemon)
            bakery.deliver_messages(outside.phone.whatsapp, bakery.DEMO_THREADS)
            await stage.post_alert(bakery.ORDER.title, bakery.ORDER.texts[-1])
            yield daemon


async def _stay_open(home: Home, engine: Engine, model: str | None) -> None:
    stopped = asyncio.Event()
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(each, stopped.set)
    async with staged_daemon(home, engine, model) as daemon:
        click.echo(f"{daemon.url}{PAGE}{daemon.sessions.new_link()}")
        remark("Open that link, which works once. Ctrl-C ends the demo and deletes all that it stored.")
        remark(tunnel_hint(daemon.url))
        await stopped.wait()


async def _play(home: Home, engine: Engine, model: str | None) -> None:
    async with _bakery(home, model) as outside:
        phone = outside.phone
        narrator = Narrator(phone, engine)
        _introduce(narrator, model)
        async with running_daemon(home, engine=narrator) as daemon:
            await daemon.whatsapp.idle()
            await _publish_prices(daemon)
            bakery.deliver_messages(phone.whatsapp, bakery.IN_THE_ROUND)
            narrator.unread_chats()
            narrator.round_begins()
            last = bakery.ORDER
            status = await post_alert(
                daemon.url, daemon.tokens.bridge(PHONE_NAME), last.title, last.texts[-1]
            )
            narrator.event("bridge", f"posts an alert to {daemon.url}: HTTP {status}")
            await daemon.whatsapp.idle()
            await _answer_while_locked(daemon, phone, narrator)
            await daemon.telegram.notices.flushed()
            narrator.replies()
            narrator.telegram(outside.telegram.owner.received)
            narrator.totals(scripted=not model)
            health = await daemon.whatsapp.health()
            troubles = [each for each in health["troubles"] if each["subject"] not in EVERYDAY]
    if narrator.failure:
        raise DeskhandError(f"The model failed: {narrator.failure}")
    if troubles:
        raise DeskhandError(f"The round did not finish: {troubles[0]['subject']} ({troubles[0]['detail']})")


async def _answer_while_locked(daemon: Daemon, phone: VirtualPhone, narrator: Narrator) -> None:
    """The link is paired only now, so that the round before it shows what the screen does alone."""
    whatsapp, thread = daemon.whatsapp, bakery.WHILE_LOCKED
    phone.lock()
    async with KdeConnect(phone) as app:
        own = LinkIdentity.load_or_create(daemon.home, daemon.clock.now())
        daemon.config.update({("phones", PHONE_NAME, "link"): app.pair_with(own.device_id, own.certificate)})
        await whatsapp.follow_links()
        async with asyncio.timeout(_LINK_SECONDS):
            while not app.received:
                await asyncio.sleep(0.02)
            narrator.locked_scene_begins()
            bakery.deliver_messages(phone.whatsapp, (thread,))
            while not await whatsapp.store.chats.chats_titled(PHONE_NAME, thread.title):
                await asyncio.sleep(0.02)
        await whatsapp.idle()
        narrator.locked_scene_ends()


def _introduce(narrator: Narrator, model: str | None) -> None:
    narrator.heading(f"Deskhand minds {bakery.OWNER}'s bakery")
    decisions = f"Decisions come from {model}."
    if not model:
        decisions = "No model is called: decisions come from a script. For a real one, add --model ID."
    narrator.paragraph(
        f"The daemon is real; the phone and Telegram's server are stand-ins.\n{decisions}", "  "
    )
    narrator.heading("What it may tell customers (public.md)")
    narrator.paragraph(bakery.PUBLIC_FACTS.strip(), "  ")
    narrator.heading("Its price list (prices.csv)")
    narrator.paragraph(" · ".join(bakery.PRICE_LIST.replace(",", " ").splitlines()[1:]), "  ")
