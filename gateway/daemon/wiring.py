"""The one place where the core and the gateway are put together.

WhatsApp and the phone are joined in `_start_whatsapp`, which runs only once they are used.
"""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from socket import socket
from typing import TYPE_CHECKING, Any

from aiohttp.web import RouteDef

from agent.assistant import Assistant
from agent.calls import CallRunner
from agent.config.file import ConfigFile
from agent.engine import Engine, Origin
from agent.engines.router import Router
from agent.feed import Feed
from agent.identity import Identity
from agent.jobs.dispatch.agent_runner import AgentRunner
from agent.jobs.dispatch.dispatcher import Dispatcher
from agent.jobs.dispatch.forwarding import Forwarder
from agent.jobs.handoffs import Handoffs
from agent.jobs.peers import Peers
from agent.jobs.runner import JobRunner
from agent.jobs.runtimes import Runtimes
from agent.jobs.store import JobStore
from agent.jobs.wakeups import Wakeups
from agent.loop import Loop
from agent.mcp.service import Mcp
from agent.memory.service import Memory
from agent.plan.inner_turns import LoopFactory
from agent.projects.registry import Projects
from agent.routines.store import RoutineStore
from agent.store.conversations import Conversations
from agent.store.database import Database
from agent.system.background import Background, background_tasks
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.tasks.board import TaskBoard
from agent.team.comments import Comments
from agent.team.rooms import Rooms
from agent.team.tools import TeamTools
from agent.tool import Tool, tools_of
from agent.tools.files import FileTools
from agent.tools.folders import FolderTools
from agent.tools.owner import IdentityTools, OwnerTools
from agent.tools.sessions import SessionTools
from agent.tools.shell import ShellTools
from agent.tools.subagent import SubagentTools
from agent.tools.tasks import TaskTools
from agent.transcription.transcriber import Transcriber
from agent.web.service import Web
from gateway.api.alerts import Alerts
from gateway.api.asking import AnswerRoutes
from gateway.api.chat import ChatRoutes
from gateway.api.conversations import ConversationRoutes
from gateway.api.dispatch import DispatchRoutes
from gateway.api.jobs import JobRoutes
from gateway.api.listener import address_of, open_port, serving
from gateway.api.media import MediaRoutes
from gateway.api.metrics import Metrics
from gateway.api.rooms import RoomRoutes
from gateway.api.routines import RoutineRoutes
from gateway.api.settings import SettingsRoutes
from gateway.api.status import DoctorRoutes, StatusRoutes
from gateway.api.streams import Streams
from gateway.api.usage import UsageRoutes
from gateway.client.lock import claim
from gateway.client.tokens import Tokens
from gateway.daemon.broken_files import BrokenFiles
from gateway.daemon.on_demand import WhatsAppLoader, unloaded_health, unloaded_tools
from gateway.daemon.storage import StorageWatch
from gateway.owner.job_reports import JobReports
from gateway.owner.lists import Lists
from gateway.owner.notices import Command, Notice
from gateway.owner.plans import PLAN_TOPIC, PlanNotices, Plans
from gateway.owner.questions import OpenQuestions
from gateway.owner.routines import Routines
from gateway.privacy.retention import Retention
from gateway.settings import GatewayConfig, open_config
from gateway.telegram.service import Telegram
from gateway.web.console import Console
from gateway.web.sessions import Sessions

if TYPE_CHECKING:
    from gateway.daemon.health import HealthReports


class Daemon:
    """Every part, joined to those that it needs. Nothing runs until `start`."""

    url = ""
    bridge_url: str | None = None

    def __init__(
        self,
        home: Home,
        config: GatewayConfig,
        database: Database,
        clock: Clock,
        engine: Engine | None,
    ) -> None:
        self.home, self.config, self.database, self.clock = home, config, database, clock
        self.started_at = clock.now()
        self.identity = ConfigFile(home.identity, Identity)
        self.tokens = Tokens(home)
        self.sessions = Sessions(database, clock, self.tokens, lambda: config().server.public_url)
        self.feed = Feed()
        self.projects = Projects(home)
        self.conversations = Conversations(database, clock)
        self.router = Router(home, config, clock, self._notify)
        self.engine = engine or self.router
        self.loop = Loop(self.engine, home, config)
        self.memory = Memory(home, database, clock, config, self.engine)
        self.board = TaskBoard(database, clock)
        # Jobs and some tools start turns of their own, so they are built after the assistant.
        self.assistant = Assistant(
            lambda turn: self.jobs.dispatcher.work(turn),
            lambda: self.catalog,
            self.memory,
            home,
            config,
            self.identity,
            self.projects,
            self.conversations,
            self.feed,
            clock,
        )
        self.web = Web(home, clock, lambda: config().web)
        self.mcp = Mcp(home, clock, lambda: config().mcp)
        self.questions = OpenQuestions(clock)
        self.telegram = Telegram(home, database, clock, config, self.questions)
        self.transcriber = Transcriber(
            lambda: config().transcription, lambda: config().engines, clock, self.router.meter
        )
        self.loader = WhatsAppLoader(self._start_whatsapp, config, database)
        self.retention = Retention(home, database, clock, config, self.telegram.notices)
        self.broken_files = BrokenFiles(home, config, self.projects, self.telegram.notices)
        notices, owner = self.telegram.notices, self.telegram.owner
        routine_store = RoutineStore(database, clock, config, self.projects)
        self.routines = Routines(
            database, clock, config, routine_store, self.projects, self.assistant, notices, owner
        )
        self.runtimes = Runtimes(config, clock)
        self.peers = Peers(self.projects, self.identity, self.runtimes)
        plan_notices = PlanNotices(config, notices)
        self.jobs: JobRunner = self._job_runner(plan_notices)
        self.plans = Plans(self.jobs, self.assistant, config, plan_notices, owner)
        notices.on_response(PLAN_TOPIC, self.plans.respond)
        self.lists = Lists(home, config, self.projects, routine_store, self.board, self.memory, notices)
        self.comments = Comments(self.board, self.jobs.handoffs, self.peers, self.projects)
        self.rooms = Rooms(database, self.assistant, self.conversations, self.peers)
        self.catalog: dict[str, Tool] = self._tools()
        self.storage = StorageWatch(
            database, self.telegram, lambda: config().user.language, self._wake_phones, clock
        )

    async def migrate(self) -> None:
        """Bring all tables up to date. The core's were migrated when the database was opened."""
        for part in (self.board, self.jobs.store, self.routines.store, self.telegram, self.sessions):
            await part.migrate()

    async def start(self, stack: AsyncExitStack) -> None:
        """Start the parts. Closing the stack stops them in the opposite order."""
        stack.push_async_callback(self.router.close)
        transcribe_owner = partial(self.transcriber.transcribe, origin=Origin("telegram", watched=True))
        for running in (
            self.memory.running(),
            self.web.running(),
            self.mcp.running(),
            # Telegram delivers the notices of all the parts below, so it must stop after them.
            self.telegram.running(self.assistant, self._commands, transcribe_owner),
            self.loader.running(),
            self.storage.running(),
            self.broken_files.running(),
            self.jobs.running(),
            self.plans.running(),
            self.retention.running(),
            self.routines.running(),
        ):
            await stack.enter_async_context(running)

    async def serve(
        self, stack: AsyncExitStack, port: socket, bridge_port: socket | None, more_routes: Sequence[RouteDef]
    ) -> None:
        media = MediaRoutes(self.home.media)
        alerts = Alerts(self._store_alert, lambda: self.config().phones, self.clock)
        streams = Streams(self.questions, media)
        chat = ChatRoutes(self.assistant, self.projects, alerts, streams)
        status = StatusRoutes(self.health, self.feed)
        routes = [
            *status.routes(),
            *Metrics(self.health, self.home, self.database, self.clock).routes(),
            *chat.routes(),
            *AnswerRoutes(self.questions).routes(),
            *media.routes(),
            *ConversationRoutes(self.conversations, self.assistant, self.jobs).routes(),
            *JobRoutes(
                self.jobs,
                self.assistant,
                self.projects,
                self.peers,
                self.runtimes,
                self.comments,
                self.telegram.owner,
                streams,
            ).routes(),
            *DispatchRoutes(self.jobs, self.projects, chat).routes(),
            *RoomRoutes(self.rooms, self.projects, streams).routes(),
            *RoutineRoutes(self.routines.store, self.routines.scheduler).routes(),
            *UsageRoutes(self.home, self.config, self.clock).routes(),
            *SettingsRoutes(self.config, self.identity, self.catalog).routes(),
            *Console(self.config, self.identity, self.projects, self._count_waiting, self.questions).routes(),
            *self.sessions.routes(),
            *more_routes,
            *self.loader.routes(),
        ]
        self.url = await stack.enter_async_context(
            serving(
                port,
                routes,
                self.tokens,
                self.clock,
                self.sessions.is_signed_in,
                self.loader.follow_settings,
                lambda: self.config().user.language,
            )
        )
        if bridge_port:
            self.bridge_url = await stack.enter_async_context(
                serving(bridge_port, alerts.routes(), self.tokens, self.clock)
            )
        stack.callback(status.end_feeds)
        stack.callback(chat.abort_all)
        stack.callback(lambda: self._tool_routes.abort_all() if self.loader.is_loaded else None)
        stack.callback(self.jobs.store.prepare_to_stop)

    async def health(self) -> dict[str, Any]:
        return {"url": self.url, "bridge_url": self.bridge_url, **await self._health_reports().health()}

    async def _start_whatsapp(self, stack: AsyncExitStack) -> list[RouteDef]:
        """Join and start all that needs WhatsApp or a phone, and return its routes."""
        from gateway.api.bookings import BookingRoutes
        from gateway.api.first_messages import FirstMessageRoutes
        from gateway.api.inbox import InboxRoutes
        from gateway.api.shop import ShopRoutes
        from gateway.api.whatsapp_chats import WhatsAppChatRoutes
        from gateway.api.whatsapp_tools import WhatsAppToolRoutes
        from gateway.phone.phones import Phones
        from gateway.phone.tools.service import PhoneSkill
        from gateway.staff.desk import attach_staff
        from gateway.staff.tools import StaffTools
        from gateway.whatsapp.desk import OwnersDesk
        from gateway.whatsapp.service import WhatsApp

        home, database, clock, config = self.home, self.database, self.clock, self.config
        notices = self.telegram.notices
        self.phones = phones = await stack.enter_async_context(Phones.open(database, clock))
        self.whatsapp = whatsapp = WhatsApp(
            home=home,
            database=database,
            clock=clock,
            config=config,
            identity=self.identity,
            phones=phones,
            loop=self.loop,
            notices=notices,
            transcriber=self.transcriber,
        )
        await whatsapp.modes.migrate()
        people = attach_staff(whatsapp, self.telegram, config)
        self._staff_command = people.command()
        self.desk = OwnersDesk(whatsapp, home, notices, lambda: config().has_bot)
        self.desk.add_tools(tools_of(StaffTools(people)))
        phone = PhoneSkill(home, lambda: config().phones, phones, whatsapp.wake)
        for running in (
            whatsapp.running(),
            self.desk.running(),
            whatsapp.business.running(whatsapp.follow_up),
            whatsapp.voice_notes.running(),
            phone.running(),
        ):
            await stack.enter_async_context(running)
        self.catalog.update(phone.tools | self.desk.tools)
        self._tool_routes = WhatsAppToolRoutes(
            self.desk.shared_tools, CallRunner(home, config), self.telegram.owner
        )
        return [
            *DoctorRoutes(home, phones, whatsapp).routes(),
            *self._tool_routes.routes(),
            *InboxRoutes(whatsapp, self.desk.queue).routes(),
            *WhatsAppChatRoutes(whatsapp, home).routes(),
            *FirstMessageRoutes(whatsapp).routes(),
            *ShopRoutes(whatsapp).routes(),
            *BookingRoutes(whatsapp).routes(),
        ]

    async def _commands(self) -> list[Command]:
        await self.loader.load()
        return [
            *self._health_reports().commands(),
            *self.desk.commands(),
            self._staff_command,
            *self.plans.commands(),
            *self.lists.commands(),
        ]

    def _health_reports(self) -> "HealthReports":
        from gateway.daemon.health import HealthReports

        checks = {
            "telegram": self.telegram.health,
            "whatsapp": self._whatsapp_health,
            "memory": self.memory.health,
            "team": self.jobs.health,
            "routines": self.routines.health,
            "web": self.web.health,
            "mcp": self.mcp.health,
            "storage": self.storage.health,
            "config": self.broken_files.health,
        }
        return HealthReports(
            self.home, self.config, self.clock, self.router, self.database, checks, self.started_at
        )

    async def _whatsapp_health(self) -> dict[str, Any]:
        is_used = await self.loader.load_if_used()
        return await self.whatsapp.health() if is_used else unloaded_health(self.config())

    async def _count_waiting(self) -> int:
        if not await self.loader.load_if_used():
            return 0
        return len(await self.whatsapp.waiting.all()) + len(await self.whatsapp.waiting.held())

    async def _store_alert(
        self, phone: str | None, body: bytes, content_type: str, query: Mapping[str, str]
    ) -> None:
        await self.loader.load()
        await self.whatsapp.alert(phone, body, content_type, query)

    def _job_runner(self, plan_notices: PlanNotices) -> JobRunner:
        assistant, owner, database, config, clock = (
            self.assistant,
            self.telegram.owner,
            self.database,
            self.config,
            self.clock,
        )
        store, background = JobStore(database, clock, self.feed), Background()
        report = JobReports(database, config, self.peers, self.telegram.notices).report
        wakeups = Wakeups(
            store, assistant, self.loop, self.conversations, self.board, self.peers, owner, report
        )
        handoffs = Handoffs(store, assistant, self.runtimes, wakeups, owner, config, clock, background)
        dispatcher = Dispatcher(
            assistant,
            AgentRunner(LoopFactory(self.engine, self.home, config), self.loop.run, store, self.feed, clock),
            Forwarder(assistant, self.projects, store, database),
            handoffs,
            database,
            owner,
            background,
            plan_notices.report,
            self.routines.follow_plan,
        )
        return JobRunner(store, handoffs, dispatcher, background)

    def _tools(self) -> dict[str, Tool]:
        home, clock = self.home, self.clock
        tools = tools_of(
            FileTools(home),
            FolderTools(home, clock),
            ShellTools(home, clock),
            TaskTools(self.board, self.projects),
            OwnerTools(home, self.config, self._tell_owner),
            IdentityTools(self.identity),
            SessionTools(self.database, self.config),
            SubagentTools(self.loop),
        )
        for part in (self.memory, self.routines, self.web, self.mcp):
            tools |= part.tools
        team = TeamTools(
            self.jobs.handoffs, self.jobs.store, self.peers, self.runtimes, self.comments, self.projects
        )
        return tools | tools_of(team) | unloaded_tools()

    def _wake_phones(self) -> None:
        for phone in self.config().phones if self.loader.is_loaded else ():
            self.whatsapp.wake(phone)

    async def _notify(self, key: str, line: str) -> None:
        await self.telegram.notices.post(Notice((line,), key))

    async def _tell_owner(self, text: str) -> None:
        telegram = self.config().telegram
        if not (telegram.token and telegram.owner_id):
            raise DeskhandError("Not sent: Telegram has no bot token or no paired owner")
        await self.telegram.notices.post(Notice((text,)))


async def _warm_up(router: Router) -> None:
    # Loading an SDK slows the event loop, so first answer the clients that waited for the start.
    await asyncio.sleep(0.1)
    await router.warm_up()


@asynccontextmanager
async def running_daemon(
    home: Home,
    clock: Clock | None = None,
    engine: Engine | None = None,
    config: GatewayConfig | None = None,
    more_routes: Sequence[RouteDef] = (),
) -> AsyncIterator[Daemon]:
    """Run the daemon while the context is open. If an engine is given, it replaces the model router."""
    async with AsyncExitStack() as stack:
        # Do the steps that can fail first, before anything touches the phone or the bot.
        announce = stack.enter_context(claim(home.create()))
        config = config or open_config(home)
        server, bridge = config().server, config().bridge.address
        port = stack.enter_context(open_port(server.host, server.port, "server.port"))
        bridge_port = stack.enter_context(open_port(*bridge, "bridge.listen")) if bridge else None
        database = await stack.enter_async_context(Database.open(home.database))
        await database.check()
        clock = clock or Clock()

        daemon = Daemon(home, config, database, clock, engine)
        await daemon.migrate()
        await daemon.start(stack)
        await daemon.serve(stack, port, bridge_port, more_routes)
        announce(address_of(port))
        stack.callback(announce, None)
        if engine is None:
            await stack.enter_async_context(background_tasks(_warm_up(daemon.router)))
        yield daemon
