"""The one place where the core and the gateway are put together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from agent.assistant import Assistant
from agent.clock import Clock
from agent.config.file import ConfigFile
from agent.engines.base import Engine
from agent.engines.router import Router
from agent.errors import DeskhandError
from agent.feed import Feed
from agent.home import Home
from agent.identity import Identity
from agent.loop import Loop
from agent.projects.registry import Projects
from agent.store.conversations import Conversations
from agent.store.database import Database
from agent.tools.core import core_tools
from gateway.api.alerts import Alerts
from gateway.api.asking import Asks
from gateway.api.chat import Chat
from gateway.api.conversations import ConversationRoutes
from gateway.api.listener import address_of, open_port, serving
from gateway.api.media import Media
from gateway.api.status import Status
from gateway.api.tokens import Tokens
from gateway.daemon.lock import claim
from gateway.daemon.reports import Reports
from gateway.notices import Notice
from gateway.settings import Settings, open_config
from gateway.telegram.service import Telegram
from gateway.whatsapp.service import WhatsApp


@dataclass(frozen=True)
class Daemon:
    url: str
    bridge_url: str | None
    tokens: Tokens
    config: ConfigFile[Settings]
    database: Database
    feed: Feed
    conversations: Conversations
    assistant: Assistant
    router: Router
    telegram: Telegram
    whatsapp: WhatsApp
    reports: Reports


@asynccontextmanager
async def running_daemon(
    home: Home, clock: Clock | None = None, engine: Engine | None = None
) -> AsyncIterator[Daemon]:
    """Start every part, and stop them in the opposite order. An engine given here replaces the router."""
    clock = clock or Clock()
    async with AsyncExitStack() as stack:
        # Whatever can refuse comes first, before anything has touched the phone or the bot.
        announce = stack.enter_context(claim(home.create()))
        config = open_config(home)
        identity = ConfigFile(home.identity, Identity)
        server, bridge = config().server, config().bridge.address
        port = stack.enter_context(open_port(server.host, server.port, "server.port"))
        bridge_port = stack.enter_context(open_port(*bridge, "bridge.listen")) if bridge else None
        url = f"http://{address_of(port)}"
        bridge_url = f"http://{address_of(bridge_port)}" if bridge_port else None
        database = await stack.enter_async_context(Database.open(home.database))

        telegram = Telegram(home, database, clock, config)

        async def notify(key: str, line: str) -> None:
            await telegram.notices.post(Notice((line,), key))

        async def tell_owner(text: str) -> None:
            if not (config().telegram.token and config().telegram.owner_id):
                raise DeskhandError("Not sent: Telegram has no bot token or no paired owner")
            await telegram.notices.post(Notice((text,)))

        # The core.
        router = Router(home, config, clock, notify)
        stack.push_async_callback(router.close)
        loop = Loop(engine or router, home, config)
        feed, projects, conversations = Feed(), Projects(home), Conversations(database, clock)
        assistant = Assistant(loop, home, config, identity, projects, conversations, feed, clock)
        assistant.catalog |= await core_tools(
            home=home,
            database=database,
            clock=clock,
            settings=config,
            identity=identity,
            projects=projects,
            loop=loop,
            tell_owner=tell_owner,
        )

        # Telegram carries everyone's notices, so it starts first and stops last.
        whatsapp = WhatsApp(
            home=home,
            database=database,
            clock=clock,
            config=config,
            identity=identity,
            loop=loop,
            notices=telegram.notices,
        )
        parts = {"models": router, "telegram": telegram, "whatsapp": whatsapp}
        reports = Reports(home, config, projects, clock, parts, url, bridge_url)
        await stack.enter_async_context(
            telegram.running(assistant, [*reports.commands(), *whatsapp.commands()])
        )
        await stack.enter_async_context(whatsapp.running())

        # HTTP.
        tokens, asks, media = Tokens(home), Asks(clock), Media(home.media)
        alerts = Alerts(whatsapp.alert, lambda: config().phones)
        chat, status = Chat(assistant, projects, alerts, asks, media), Status(reports.health, feed)
        areas = (status, chat, asks, media, ConversationRoutes(conversations, assistant))
        await stack.enter_async_context(serving(port, [r for area in areas for r in area.routes()], tokens))
        if bridge_port:
            await stack.enter_async_context(serving(bridge_port, alerts.routes(), tokens))
        stack.callback(status.end_feeds)
        stack.callback(chat.abort_all)

        if engine is None:
            stack.callback(asyncio.create_task(router.warm_up()).cancel)
        announce(address_of(port))
        stack.callback(announce, None)
        yield Daemon(
            *(url, bridge_url, tokens, config, database, feed),
            *(conversations, assistant, router, telegram, whatsapp, reports),
        )
