"""Plan mode as the daemon runs it, with paused plans put to the owner."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace

from agent.assistant import Assistant, TurnRequest
from agent.engine import Engine
from agent.feed import Feed
from agent.jobs.dispatch.agent_runner import AgentRunner
from agent.jobs.dispatch.dispatcher import Dispatcher
from agent.jobs.dispatch.forwarding import Forwarder
from agent.jobs.dispatch.record import Dispatch
from agent.jobs.handoffs import Handoffs
from agent.jobs.store import Job, JobStore
from agent.language import Phrase
from agent.owner import Owner
from agent.plan.phases import LoopFactory
from agent.plan.result import Result
from agent.projects.registry import Projects
from agent.store.database import Database
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.system.text import brief
from gateway.notices import Bold, Button, Command, Notice, Notices, Press, Reply, Topic, file_notice
from gateway.settings import Settings

_KIND = "plan"

_ABOUT = Phrase(
    "Plan a task step by step, or list paused plans",
    "Planificar una tarea por pasos, o ver los planes en pausa",
    "Planejar uma tarefa por etapas, ou ver os planos em pausa",
)
_USAGE = Phrase(
    "Write /plan and a task to have it planned and checked step by step. Paused plans: {count}.",
    "Escribe /plan y una tarea para planificarla y revisarla paso a paso. Planes en pausa: {count}.",
    "Escreva /plan e uma tarefa para planejá-la e conferi-la passo a passo. Planos em pausa: {count}.",
)
_PAUSED = Phrase("Plan {id} is paused", "El plan {id} está en pausa", "O plano {id} está em pausa")
_REPLY = Phrase(
    "Reply to this message to resume it with an answer.",
    "Responde a este mensaje para reanudarlo con una respuesta.",
    "Responda a esta mensagem para retomá-lo com uma resposta.",
)
_TITLE = Phrase("Plan {id}", "Plan {id}", "Plano {id}")
_RESUME = Phrase("Resume", "Reanudar", "Retomar")
_CANCEL = Phrase("Cancel", "Cancelar", "Cancelar")
_RESUMING = Phrase("Resuming.", "Reanudando.", "Retomando.")
_CANCELLED = Phrase("Cancelled.", "Cancelado.", "Cancelado.")
_MOVED_ON = Phrase("That pause is over.", "Esa pausa ya terminó.", "Essa pausa já terminou.")


class Plans:
    def __init__(
        self,
        *,
        home: Home,
        database: Database,
        clock: Clock,
        config: Callable[[], Settings],
        engine: Engine,
        projects: Projects,
        assistant: Assistant,
        jobs: JobStore,
        handoffs: Handoffs,
        feed: Feed,
        notices: Notices,
        owner: Owner,
    ) -> None:
        answering = AgentRunner(LoopFactory(engine, home, config), assistant.work, jobs, feed, clock)
        passing = Forwarder(assistant, projects, jobs, database)
        self.dispatcher = Dispatcher(assistant, answering, passing, handoffs, database, owner, self._report)
        assistant.work = self.dispatcher.work
        notices.on_response(_KIND, self._respond)
        self._config = config
        self._assistant = assistant
        self._notices = notices
        self._owner = owner

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """After the jobs are recovered, so that the owner hears of the plans that a restart paused."""
        async with self.dispatcher.running():
            for job in await self._paused():
                await self._post(self._pause_notice(job))
            yield

    def commands(self) -> list[Command]:
        return [Command("plan", _ABOUT, self._list)]

    async def _paused(self) -> list[Job]:
        return [job for job in await self.dispatcher.jobs.matching("paused") if job.kind == "dispatch"]

    async def _list(self, _: str) -> Notice:
        paused = await self._paused()
        for job in reversed(paused[:10]):
            await self._post(replace(self._pause_notice(job), key=None))
        return Notice((_USAGE(self._config().user.language, count=len(paused)),))

    async def _report(self, job: Job, result: Result) -> None:
        is_paused = result.status == "paused"
        await self._post(self._pause_notice(job) if is_paused else self._outcome_notice(job, result.text))

    def _pause_notice(self, job: Job) -> Notice:
        language, pause = self._config().user.language, _pause_of(job)
        body = f" · {job.recipient}\n{brief(job.message, 200)}\n\n{job.result}\n\n{_REPLY(language)}"
        buttons = (Button(_RESUME(language), "resume"), Button(_CANCEL(language), "cancel"))
        title = Bold(_PAUSED(language, id=job.id))
        return Notice(("⏸ ", title, body), f"{_KIND}:{pause}", Topic(_KIND, pause), (buttons,))

    def _outcome_notice(self, job: Job, text: str) -> Notice:
        return Notice((Bold(_TITLE(self._config().user.language, id=job.id)), f" · {job.recipient}\n{text}"))

    async def _post(self, notice: Notice) -> None:
        if self._config().telegram.token:
            await self._notices.post(notice)

    async def _respond(self, response: Press | Reply) -> str:
        language = self._config().user.language
        job = await self.dispatcher.find(int(response.topic.id.partition(":")[0]))
        # An old button must not answer a later question.
        if job.status != "paused" or _pause_of(job) != response.topic.id:
            return _MOVED_ON(language)
        if isinstance(response, Press) and response.action == "cancel":
            await self.dispatcher.cancel(job)
            return _CANCELLED(language)
        order = self.dispatcher.resumption(job, response.text if isinstance(response, Reply) else "")
        self.dispatcher.background.start(self._resume(job, replace(order, owner=self._owner, watched=True)))
        return _RESUMING(language)

    async def _resume(self, job: Job, order: TurnRequest) -> None:
        answers = Dispatch.of(job).answers
        handoff = await self.dispatcher.jobs.get(answers) if answers else None
        try:
            outcome = (await self._assistant.answer(order)).outcome
        except DeskhandError as error:
            await self._post(self._outcome_notice(job, str(error)))
            return
        # The result comes with the hand-off's own report.
        if handoff and handoff.status == "paused" and handoff.is_reported:
            return
        if outcome.text and outcome.result and outcome.result["_status"] != "paused":
            await self._post(self._outcome_notice(job, outcome.text))
        for file in outcome.files:
            await self._post(file_notice(file))


def _pause_of(job: Job) -> str:
    return f"{job.id}:{Dispatch.of(job).resumes}"
