"""Runs each turn that has a plan, yields or forwarding rules as a job, or within its hand-off's job."""

import asyncio
import json
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from agent.assistant import Assistant, TurnRequest
from agent.channels import CHANNELS
from agent.events import Event, TextDelta
from agent.identity import ASSISTANT
from agent.jobs.dispatch.agent_runner import AgentRunner, function_of
from agent.jobs.dispatch.forwarding import Forwarder, answer_for_caller
from agent.jobs.dispatch.record import Dispatch, conversation_of
from agent.jobs.handoffs import UNANSWERED, Handoffs
from agent.jobs.peers import agent_named
from agent.jobs.store import OWNER, Job, JobSpec
from agent.messages import AssistantMessage, UserMessage
from agent.owner import Owner
from agent.plan.inner_turns import inner_channel
from agent.plan.record import CANCELLED, Plan
from agent.plan.result import Result
from agent.projects.agents import Agent
from agent.store.database import Database
from agent.system.background import Background
from agent.system.errors import DeskhandError
from agent.turn import Ending, Outcome, Turn

_ASKS_FOR_A_PLAN = re.compile(r"\s*/plan(?:@\w+)?(?:\s+|$)", re.IGNORECASE)
_RESUMED = "Resumed by the owner. Go on from where the work stopped."

Report = Callable[[Job, Result], Awaitable[None]]
"""Tells the owner that a job paused, or that a job in the background failed."""
AfterPause = Callable[[Job, Outcome], Awaitable[None]]
"""Is told how a paused job ended after it was resumed or cancelled. Its first caller has left by then."""


@dataclass
class Dispatcher:
    assistant: Assistant
    agent_runner: AgentRunner
    forwarder: Forwarder
    handoffs: Handoffs
    database: Database
    owner: Owner
    background: Background
    report: Report
    after_pause: AfterPause

    def __post_init__(self) -> None:
        self._jobs = self.agent_runner.jobs
        self._cancels: defaultdict[int, asyncio.Event] = defaultdict(asyncio.Event)
        self._answering_now: set[int] = set()

    async def work(self, turn: Turn) -> None:
        """Run the turn as a job if it needs a plan, yields or forwarding. Otherwise run the plain loop."""
        agent, text = turn.agent, turn.transcript.messages[-1].text
        asked = _ASKS_FOR_A_PLAN.match(text) if turn.channel.is_owners else None
        if asked and not (text := text[asked.end() :]):
            raise DeskhandError("Say what to plan, as in: /plan compare these three offers")
        if asked or (
            agent and (agent.super_agent.enabled or agent.yields or agent.can_call or function_of(turn))
        ):
            await self._begin(turn.conversation or "", {"message": text}, text, bool(asked), turn)
        else:
            await self.agent_runner.plain_work(turn)

    def request(self, project: int, agent: Agent, input_data: dict[str, Any], session: str) -> TurnRequest:
        text = json.dumps(input_data, ensure_ascii=False)
        conversation = conversation_of(project, session, agent.name)
        work = partial(self._begin, session, input_data, text, False)
        return TurnRequest(text, CHANNELS["api"], conversation, project, agent.name, work=work)

    async def find(self, id: int) -> Job:
        job = await self._jobs.get(id)
        if job is None or (job.kind != "dispatch" and "flow" not in job.state):
            raise DeskhandError(f"There is no plan {id}: see `deskhand plan list`")
        return job

    def resumption(self, job: Job, message: str = "") -> TurnRequest:
        """A request that resumes the job when the assistant answers it. The job keeps its limits."""
        text = message.strip() or _RESUMED
        if not Dispatch.of(job).plan:
            # A restart may have come before the first turn began, so repeat the original message.
            text = f"{job.turn_text}\n\n{text}"
        return replace(self._request_for(job), text=text, work=partial(self._resume, job))

    async def cancel(self, job: Job) -> bool:
        """Cancel the job and return whether it was open. A plan first finishes the calls it has begun."""
        job = await self.find(job.id)
        if job.is_resumable:
            await self._jobs.end_dispatch(job, "cancelled", CANCELLED)
            await self.forwarder.end_flow(Dispatch.of(job).flow)
            await self._report_after_pause(job, Outcome(ending=Ending.ABORTED), job.outside)
        elif job.has_open_dispatch:
            self._cancels[job.id].set()
            if job.id in self._answering_now and not Dispatch.of(job).plan:
                self.assistant.abort(job.conversation)
        return job.has_open_dispatch

    def is_stopping(self, job: Job) -> bool:
        """It has been cancelled, and is finishing the calls that it had begun."""
        return job.id in self._cancels and self._cancels[job.id].is_set()

    def _request_for(self, job: Job) -> TurnRequest:
        dispatch = Dispatch.of(job)
        return TurnRequest(
            job.turn_text,
            CHANNELS[dispatch.channel],
            job.conversation,
            job.project,
            agent_named(job.recipient),
            dispatch.choice,
            delegation=replace(job.turn_delegation, outside=job.outside),
        )

    async def _begin(
        self, session: str, input_data: dict[str, Any], text: str, planned: bool, turn: Turn
    ) -> None:
        agent, request = turn.agent, turn.transcript.messages[-1]
        cause = await self._jobs.get(turn.delegation.job) if turn.delegation.job else None
        is_its_turn = cause and cause.conversation == turn.conversation and cause.status == "running"
        handoff = cause if cause and is_its_turn and "flow" not in cause.state else None
        dispatch = Dispatch(
            session=session,
            input_data=input_data,
            channel=turn.channel.name,
            choice=turn.choice,
            attachments=request.attachments if isinstance(request, UserMessage) else (),
            plan=Plan() if planned or (agent and agent.super_agent.enabled) else None,
            answers=handoff.id if handoff else None,
        )
        if handoff:
            await self._jobs.checkpoint(handoff.id, dispatch.saved(), turn.taint.outside_text)
            await self._run(handoff, dispatch, turn)
            return
        name, conversation = agent.name if agent else ASSISTANT, turn.conversation or ""
        delegation = replace(turn.authority, tools=turn.callers_tools)
        work = JobSpec("dispatch", turn.origin.project, OWNER, name, text, conversation, delegation)
        await self._run(await self._jobs.open(replace(work, state=dispatch.saved())), dispatch, turn)

    async def _resume(self, paused: Job, turn: Turn) -> None:
        # If another resume ran first and the job paused again, this answer is for the old question.
        latest = await self.find(paused.id)
        is_same_pause = latest.is_resumable and Dispatch.of(latest).resumes == Dispatch.of(paused).resumes
        job = await self._jobs.move(paused.id, "running") if is_same_pause else None
        if job is None:
            raise DeskhandError(f"Job {paused.id} has been resumed or cancelled meanwhile")
        dispatch = Dispatch.of(job)
        dispatch.resumes += 1
        if dispatch.plan:
            dispatch.plan.pauses.append(f"The owner answered: {turn.transcript.messages[-1].text}")
        outcome = Outcome(ending=Ending.ABORTED)
        try:
            await self._jobs.checkpoint(job.id, dispatch.saved())
            await self._run(job, dispatch, turn)
            outcome = turn.outcome
        except Exception as error:
            outcome = Outcome(ending=Ending.EMPTY, notes=[str(error)])
            raise
        finally:
            await self._report_after_pause(job, outcome, turn.taint.outside_text)

    async def _report_after_pause(self, job: Job, outcome: Outcome, outside: bool) -> None:
        """Report how a paused job ended, and end its hand-off unless that waits for another job."""
        if not self._jobs.is_stopping:
            await self.after_pause(job, replace(outcome, outside_text=outside))
        if handoff := Dispatch.of(job).answers:
            await self.handoffs.conclude(handoff, outcome, outside)

    async def _run(self, job: Job, dispatch: Dispatch, turn: Turn, is_awaited: bool = False) -> Result:
        async with self._ending_on_failure(job, turn.outcome):
            self._answering_now.add(job.id)
            cancelled = self._cancels[job.id]
            result = await self.agent_runner.answer(job, dispatch, turn, cancelled)
            if cancelled.is_set() and result.status != "cancelled":
                result.status, result.reasons = "cancelled", [CANCELLED]
            result.envelope |= {"_agent": job.recipient, "_session_id": dispatch.session}
            next_jobs = await self._end_and_open_next(job, dispatch, turn, result)
        if result.status == "paused":
            await self.report(await self.find(job.id), result)
        result = await self._pass_on(job, turn, result, next_jobs)
        if not is_awaited and (unmet := await self.forwarder.end_flow(dispatch.flow)):
            result.fall_short(*unmet)
        await _answer_with(result, turn)
        return result

    @asynccontextmanager
    async def _ending_on_failure(self, job: Job, outcome: Outcome) -> AsyncIterator[None]:
        """If the block fails or is cancelled, record that, so that the job is not left running."""
        try:
            yield
        except asyncio.CancelledError:
            # A shutdown is reported as a pause. If it were "cancelled", the caller might start the work
            # again.
            stopped = Result(job.id, "paused" if self._jobs.is_stopping else "cancelled", ["stopped"])
            outcome.result = stopped.as_data()
            if not self._jobs.is_stopping:
                await self._jobs.end_dispatch(job, "cancelled", "stopped")
            raise
        except Exception as error:
            await self._jobs.end_dispatch(job, "failed", str(error) or type(error).__name__)
            raise
        finally:
            self._answering_now.discard(job.id)
            self._cancels.pop(job.id, None)

    async def _end_and_open_next(self, job: Job, dispatch: Dispatch, turn: Turn, result: Result) -> list[Job]:
        """End the job and open the next ones in one transaction, so a crash cannot lose or repeat them."""
        targets = self.forwarder.targets(job, turn.agent, result) if turn.agent and result.is_usable else []
        async with self.database.transaction():
            opened = [await self.forwarder.open_job(job, dispatch, turn, result, each) for each in targets]
            status = UNANSWERED.get(result.status, "done")
            if result.status == "partial":
                await self._jobs.checkpoint(job.id, {"partial": True})
            text = result.why if status == "paused" else result.text
            await self._jobs.end_dispatch(job, status, text, turn.taint.outside_text)
        return list(filter(None, opened))

    async def _pass_on(self, job: Job, turn: Turn, result: Result, next_jobs: list[Job]) -> Result:
        if not (next_jobs and turn.agent):
            return result
        if turn.agent.communication_type == "execute":
            for each in next_jobs:
                self.background.start(self._run_in_background(each))
            result.envelope["_passed_to"] = {
                each.recipient: {"_status": "running", "_job": each.id} for each in next_jobs
            }
            return result
        chain = turn.agent.communication_type == "chain"
        later = await asyncio.gather(
            *(self._run_forwarded(each, turn, chain and len(next_jobs) == 1) for each in next_jobs)
        )
        return answer_for_caller(job.recipient, result, list(zip(next_jobs, later, strict=True)), chain)

    async def _run_in_background(self, job: Job) -> None:
        result = await self._run_forwarded(job, None, streams=False)
        if result.status in ("partial", "errored"):
            await self.report(job, result)

    async def _run_forwarded(self, job: Job, caller: Turn | None, streams: bool) -> Result:
        result = Result(job.id, "cancelled", [CANCELLED])

        async def work(turn: Turn) -> None:
            nonlocal result
            result = await self._run(job, Dispatch.of(job), turn, is_awaited=caller is not None)

        request = replace(self._request_for(job), work=work, owner=self.owner, watched=False)
        if caller:
            request = replace(
                request,
                channel=inner_channel(request.channel, caller.channel),
                owner=caller.owner,
                watched=caller.origin.watched,
                taint=caller.taint,
                listener=partial(_relay, caller),
                stream=streams and caller.stream,
            )
        try:
            async with self._ending_on_failure(job, caller.outcome if caller else Outcome()):
                outcome = (await self.assistant.answer(request)).outcome
        except DeskhandError as error:
            return Result(job.id, "errored", [str(error)])
        if caller:
            caller.outcome.usage += outcome.usage
            caller.outcome.trace += outcome.trace
        return result


def _relay(caller: Turn, event: Event) -> None:
    (caller.emit if isinstance(event, TextDelta) else caller.relay)(event)


async def _answer_with(result: Result, turn: Turn) -> None:
    outcome, last = turn.outcome, turn.transcript.messages[-1]
    outcome.text, outcome.result = result.text, result.as_data()
    outcome.ending = Ending.ANSWERED if result.is_whole or result.status == "paused" else Ending.UNFINISHED
    if not isinstance(last, AssistantMessage):
        await turn.transcript.append(AssistantMessage(result.text))
    elif last.text.strip() != result.text:
        await turn.transcript.append(
            UserMessage("What was delivered?", internal=True), AssistantMessage(result.text)
        )
