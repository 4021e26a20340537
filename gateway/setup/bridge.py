"""The optional bridge: a port for alerts, a recipe for the phone, and a test."""

import asyncio
import socket
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress

from agent.language import Text
from agent.store.database import Database
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.api.alerts import CHAT_PATH
from gateway.api.listener import open_port
from gateway.client.daemon import Client
from gateway.client.process import stop_daemon
from gateway.client.tokens import ONLY_PHONE, Tokens
from gateway.privacy.copies import has_whatsapp_tables
from gateway.settings import open_config
from gateway.setup.dialogue import Dialogue
from gateway.whatsapp.store.phones import PhoneCounters
from gateway.whatsapp.worker.states import NO_PHONE

_OFFER = Text("""\
Most people skip this. A bridge is an app on the phone, such as Tasker or MacroDroid. It tells Deskhand \
of new messages even when the usual connection is down. It uses plain HTTP, so use it only on a \
network that you trust.""")
_BEFORE_RECIPE = Text("Have the app make this HTTP request on each WhatsApp notification:")
_RECIPE = """\
  POST {url}
  Authorization: Bearer {token}
  Content-Type: application/json
  Tasker's body:      {{"app": "%evtprm1", "title": "%evtprm2", "text": "%evtprm3"}}
  MacroDroid's body:  {{"title": "{{not_title}}", "text": "{{notification}}"}}"""
_AFTER_RECIPE = Text("Exempt the app from battery optimisation, then run the action once as a test.")


def offer_bridge(dialogue: Dialogue, home: Home, may_restart: bool) -> None:
    """Restart only a daemon that setup started. Any other may be managed by systemd or Docker."""
    config = open_config(home)
    before = config().bridge.listen
    dialogue.say(_OFFER)
    question = Text("Show the bridge's recipe again?") if before else Text("Set up a bridge?")
    if not dialogue.confirm("bridge", question, "bridge_listen" in dialogue.flags):
        return
    dialogue.insist(lambda: _choose_port(dialogue, home, before))
    if config().bridge.listen != before and may_restart:
        stop_daemon(home)
    url = Client.started(home).call("GET", "/api/health")["bridge_url"]
    host, port = config().bridge.address or ("", 0)
    if not url or (config().bridge.listen != before and not may_restart):
        dialogue.say(
            Text("To open that port, restart Deskhand now: its service, or `deskhand daemon restart`.")
        )
    port = port or int((url or ":0").rpartition(":")[2])
    tokens, phone = Tokens(home), dialogue.flags.get("phone_name") or next(iter(config().phones), ONLY_PHONE)
    address = f"http://{_as_the_phone_sees(host)}:{port}{CHAT_PATH.format(project=0)}"
    since = time.time()
    for part in (_BEFORE_RECIPE, _RECIPE.format(url=address, token=tokens.bridge(phone)), _AFTER_RECIPE):
        dialogue.say(part)
    phones = list(config().phones) or [NO_PHONE]
    waiting = Text("Waiting for an alert…")
    if dialogue.wait_for(waiting, lambda: asyncio.run(last_alert_at(home, phones)) >= since):
        dialogue.done(Text("An alert arrived"))
    else:
        dialogue.say(Text("No alert yet. To test it again: deskhand setup bridge"))


def _choose_port(dialogue: Dialogue, home: Home, before: str) -> None:
    config = open_config(home)
    listen = dialogue.ask("bridge_listen", Text("Listen on"), before or "0.0.0.0:7431")
    config.update({"bridge.listen": listen})
    if listen != before and (address := config().bridge.address):
        try:
            open_port(*address, "the address").close()
        except DeskhandError:
            # A port that cannot be opened would keep the daemon from starting.
            config.update({"bridge.listen": before or None})
            raise


def _as_the_phone_sees(host: str) -> str:
    if host not in ("0.0.0.0", "::"):
        return f"[{host}]" if ":" in host else host
    with suppress(OSError, IndexError):
        return subprocess.run(["hostname", "-I"], capture_output=True, text=True).stdout.split()[0]
    return socket.gethostname()


async def last_alert_at(home: Home, phones: Iterable[str]) -> float:
    async with Database.open(home.database) as database:
        if not await has_whatsapp_tables(database):
            return 0
        counters = PhoneCounters(database, Clock())
        return max([await counters.last_alert_at(phone) or 0 for phone in phones])
