"""Plans on Telegram: the owner is told when one pauses, and can resume or cancel it."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from agent.assistant import Assistant, TurnRequest
from agent.jobs.dispatch.record import Dispatch
from agent.jobs.runner import JobRunner
from agent.jobs.store import Job
from agent.language import Text, translate
from agent.owner import Owner
from agent.plan.listing import step_list
from agent.plan.result import Result
from agent.system.errors import DeskhandError
from agent.system.text import brief
from gateway.owner.notices import (
    Bold,
    Button,
    Command,
    Notice,
    Notices,
    NoticeSettings,
    Press,
    Reply,
    Topic,
    file_notice,
)

PLAN_TOPIC = "plan"

_ABOUT = Text("Plan a task step by step, or list paused plans")
_USAGE = Text("Write /plan and a task to have it planned and checked step by step. Paused plans: {count}.")
_REPLY = Text("Reply to this message to resume it with an answer.")


class PlanNotices:
    """What the owner is told when a plan pauses or ends."""

    def __init__(self, config: Callable[[], NoticeSettings], notices: Notices) -> None:
        self._config = config
        self._notices = notices

    async def report(self, job: Job, result: Result) -> None:
        is_paused = result.status == "paused"
        await self.post(self.pause_notice(job) if is_paused else self.outcome_notice(job, result.text))

    def pause_notice(self, job: Job) -> Notice:
        language, pause = self._config().user.language, _pause_of(job)
        plan = Dispatch.of(job).plan
        steps = step_list(plan.summary()) if plan else ""
        about = "\n".join(filter(None, (brief(job.message, 200), steps)))
        body = f" · {job.recipient}\n{about}\n\n{job.result}\n\n{_REPLY(language)}"
        buttons = (
            Button(translate(language, "Resume"), "resume"),
            Button(translate(language, "Cancel"), "cancel"),
        )
        title = Bold(translate(language, "Plan {id} is paused", id=job.id))
        return Notice(("⏸ ", title, body), f"{PLAN_TOPIC}:{pause}", Topic(PLAN_TOPIC, pause), (buttons,))

    def outcome_notice(self, job: Job, text: str) -> Notice:
        return Notice(
            (
                Bold(translate(self._config().user.language, "Plan {id}", id=job.id)),
                f" · {job.recipient}\n{text}",
            )
        )

    async def post(self, notice: Notice) -> None:
        if self._config().has_bot:
            await self._notices.post(notice)


@dataclass(frozen=True)
class Plans:
    """The /plan command, and the owner's answers to a paused plan."""

    jobs: JobRunner
    assistant: Assistant
    config: Callable[[], NoticeSettings]
    notices: PlanNotices
    owner: Owner

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Start this after the job runner, so that the owner hears of the plans that a restart paused."""
        for job in await self._paused():
            await self.notices.post(self.notices.pause_notice(job))
        yield

    def commands(self) -> list[Command]:
        return [Command("plan", _ABOUT, self._list)]

    async def _paused(self) -> list[Job]:
        return [job for job in await self.jobs.store.matching("paused") if job.is_resumable]

    async def _list(self, _: str) -> Notice:
        paused = await self._paused()
        for job in reversed(paused[:10]):
            await self.notices.post(replace(self.notices.pause_notice(job), key=None))
        return Notice((_USAGE(self.config().user.language, count=len(paused)),))

    async def respond(self, response: Press | Reply) -> str:
        language = self.config().user.language
        job = await self.jobs.dispatcher.find(int(response.topic.id.partition(":")[0]))
        # An old button must not answer a later question.
        if not job.is_resumable or _pause_of(job) != response.topic.id:
            return translate(language, "That plan is no longer waiting for this answer.")
        if isinstance(response, Press) and response.action == "cancel":
            await self.jobs.cancel(job)
            return translate(language, "Cancelled.")
        request = self.jobs.dispatcher.resumption(job, response.text if isinstance(response, Reply) else "")
        self.jobs.background.start(self._resume(job, replace(request, owner=self.owner, watched=True)))
        return translate(language, "Resuming.")

    async def _resume(self, job: Job, request: TurnRequest) -> None:
        answers = Dispatch.of(job).answers
        handoff = await self.jobs.store.get(answers) if answers else None
        try:
            outcome = (await self.assistant.answer(request)).outcome
        except DeskhandError as error:
            await self.notices.post(self.notices.outcome_notice(job, str(error)))
            return
        # The result comes with the hand-off's own report.
        if handoff and handoff.status == "paused" and handoff.is_reported:
            return
        if outcome.text and outcome.result and outcome.result["_status"] != "paused":
            await self.notices.post(self.notices.outcome_notice(job, outcome.text))
        for file in outcome.files:
            await self.notices.post(file_notice(file))


def _pause_of(job: Job) -> str:
    return f"{job.id}:{Dispatch.of(job).resumes}"
