"""/metrics, in Prometheus's text format. The values are read from stored data at each request."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from aiohttp import web

from agent.spend.ledger import calls_on, utc
from agent.store.database import Database
from agent.system.clock import Clock
from agent.system.home import Home
from gateway.privacy.copies import has_whatsapp_tables

Samples = Mapping[tuple[str, ...], float]
"""Values by their labels."""
Family = tuple[str, str, tuple[str, ...], Samples]
"""A name, its meaning, its labels' names, and its samples. A name that ends in _total is a counter's."""


@dataclass(frozen=True)
class Metrics:
    health: Callable[[], Awaitable[dict[str, Any]]]
    home: Home
    database: Database
    clock: Clock

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/metrics", self._scrape)]

    async def _scrape(self, request: web.Request) -> web.Response:
        from gateway.whatsapp.store.outbox import Outbox

        # The health check comes first, because it brings WhatsApp's tables up to date.
        health, outbox = await self.health(), Outbox(self.database, self.clock)
        sends = await outbox.count_by_state() if await has_whatsapp_tables(self.database) else {}
        families: list[Family] = [
            *_of_health(health),
            ("whatsapp_sends", "WhatsApp messages on record, by outcome.", ("phone", "state"), sends),
            *await asyncio.to_thread(_of_usage, self.home, utc(self.clock.now()).date()),
        ]
        body = await asyncio.to_thread(_exposition, families)
        return web.Response(body=body, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})


def _of_health(health: dict[str, Any]) -> list[Family]:
    parts = health["parts"]
    whatsapp = parts["whatsapp"]
    phones = whatsapp.get("phones", {})
    healthy: Samples = {(name,): part["ok"] for name, part in parts.items()}
    rounds = {(name,): phone["rounds"] for name, phone in phones.items()}
    last = {(name,): phone["last_round_at"] for name, phone in phones.items() if phone["last_round_at"]}
    troubles: Samples = {(each["phone"], each["subject"]): 1 for each in whatsapp.get("troubles", ())}
    return [
        ("info", "The version that is running.", ("version",), {(health["version"],): 1}),
        ("healthy", "Whether each part is healthy.", ("part",), healthy),
        ("rounds_total", "Rounds since the daemon started.", ("phone",), rounds),
        ("last_round_timestamp_seconds", "When the last round ended.", ("phone",), last),
        ("phone_trouble", "The problems that block rounds now.", ("phone", "subject"), troubles),
        ("chats_waiting", "Chats that wait for the owner.", (), {(): whatsapp.get("pending", 0)}),
        ("telegram_queued", "Notices not yet delivered.", (), {(): parts["telegram"].get("queued", 0)}),
    ]


def _of_usage(home: Home, day: date) -> list[Family]:
    """Counters that start again each UTC day, which rate() and increase() take as a reset."""
    calls, tokens, seconds, dollars = (defaultdict[tuple[str, ...], float](float) for _ in range(4))
    for call in calls_on(home, day):
        calls[call.model, call.channel, "error" if call.error else "ok"] += 1
        tokens[call.model, "input"] += call.input_tokens
        tokens[call.model, "output"] += call.output_tokens
        seconds[call.model,] += call.duration_ms / 1000
        dollars[call.model,] += call.cost_usd or 0
    return [
        ("model_calls_total", "Model calls today (UTC).", ("model", "channel", "outcome"), calls),
        ("model_tokens_total", "Tokens today (UTC).", ("model", "direction"), tokens),
        ("model_seconds_total", "Time in model calls today (UTC).", ("model",), seconds),
        ("model_cost_usd_total", "US dollars today (UTC), where priced.", ("model",), dollars),
    ]


def _exposition(families: list[Family]) -> bytes:
    from prometheus_client import ProcessCollector, generate_latest
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
    from prometheus_client.registry import Collector

    class Scrape(Collector):
        def collect(self) -> list[Metric]:
            metrics = list(ProcessCollector(registry=None).collect())
            for name, meaning, labels, samples in families:
                kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
                metric = kind(f"deskhand_{name}", meaning, labels=labels)
                for values, value in samples.items():
                    metric.add_metric(values, value)
                metrics.append(metric)
            return metrics

    return generate_latest(Scrape())
