"""The tools that hand work to others. The calling turn decides the limits and who waits."""

import shlex
from dataclasses import dataclass, replace

from agent.channels import HandOff
from agent.gate import admit_runtime
from agent.identity import ASSISTANT
from agent.jobs.handoffs import AlreadyRunning, Caller, HandoffRequest, Handoffs
from agent.jobs.peers import Peer, Peers
from agent.jobs.runtimes import Runtimes
from agent.jobs.store import OPEN, JobStore, outcome_text
from agent.projects.registry import Projects
from agent.system.errors import DeskhandError
from agent.team.comments import Comments
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context, Turn

_LISTED_JOBS = 10


@dataclass
class TeamTools:
    handoffs: Handoffs
    jobs: JobStore
    peers: Peers
    runtimes: Runtimes
    comments: Comments
    projects: Projects

    async def _to_agent(
        self, context: Context, agent: str, message: str, project: str, **_: object
    ) -> Intent:
        turn = context.turn
        if project or turn.origin.agent:
            peer = self.peers.find(self.projects.find(project or turn.origin.project), agent)
        else:
            peer = self.peers.anywhere(agent, self.projects.find(turn.origin.project))
        return self._to_hand_on(turn, peer, message)

    async def _to_runtime(
        self, context: Context, runtime: str, prompt: str, project: str, **_: object
    ) -> Intent:
        found = self.projects.find(project or context.turn.origin.project)
        return self._to_hand_on(context.turn, Peer("runtime", self.runtimes.named(runtime), found), prompt)

    def _to_hand_on(self, turn: Turn, peer: Peer, message: str) -> Intent:
        handoff, hands_to = HandoffRequest(_sender(turn), peer, message), (peer.project.id,)
        if peer.kind != "runtime":
            whom = f"{self.peers.shown(peer.name)} ({peer.project.name})"
            return Intent(f"Hand this to {whom}:\n{message}", hands_to=hands_to, subject=handoff)
        admit_runtime(turn.delegation, peer.name)
        command = shlex.join(self.runtimes.installed(peer.name, peer.project.folder).command)
        summary = f"In {peer.project.folder}, run:\n{command}\nwith the prompt:\n{message}"
        return Intent(
            summary,
            Effect.RUN_PROGRAM,
            command=message,
            judged_as="call_runtime",
            hands_to=hands_to,
            subject=handoff,
        )

    @tool(Effect.DELEGATE, _to_agent)
    async def call_agent(
        self, context: Context, agent: str, message: str, project: str = "", followup: bool = False
    ) -> Output:
        """Have a project's agent do some work with its own tools, and wait for its answer."""
        return await self._hand_on(context, False, followup=followup)

    @tool(Effect.DELEGATE, _to_agent)
    async def send_to_agent(
        self,
        context: Context,
        agent: str,
        message: str,
        background: bool = False,
        wake_me: bool = True,
        followup: bool = False,
        project: str = "",
    ) -> Output:
        """Message an agent, the assistant or a runtime, and get the answer.

        Args:
            message: All that they need, and all that you will need to act on the answer.
            background: Return at once. You are woken with the answer, in a new turn.
            wake_me: False if you need no answer.
            followup: A correction to a job that is still running.
        """
        return await self._hand_on(context, background, followup=followup, wake=wake_me)

    @tool(Effect.RUN_PROGRAM, _to_runtime)
    async def call_runtime(
        self,
        context: Context,
        runtime: str,
        prompt: str,
        background: bool = False,
        followup: bool = False,
        project: str = "",
    ) -> Output:
        """Have a coding program (claude-code, codex or one that the owner set up) work in a project."""
        return await self._hand_on(context, background, followup=followup)

    @tool(Effect.READ)
    async def check_jobs(self, context: Context, job_id: int | None = None) -> Output:
        """See how the work that you handed on is going, or one job's result. It disturbs nobody."""
        origin = context.turn.origin
        if job_id is None:
            project = origin.project if origin.agent else None
            jobs = await self.jobs.matching(project=project, sender=origin.agent, limit=_LISTED_JOBS)
            running = await self.jobs.matching(*OPEN, project=project, sender=origin.agent)
            lines = [self.handoffs.progress(job) for job in {job.id: job for job in running + jobs}.values()]
            text = "\n".join(line for line, _ in lines) or "No jobs."
            return Output(text, outside_text=any(outside for _, outside in lines))
        job = await self.jobs.get(job_id)
        if job is None or (origin.agent and (job.project, job.sender) != (origin.project, origin.agent)):
            raise DeskhandError(f"You have no job {job_id}.")
        line, outside = self.handoffs.progress(job)
        return Output(
            f"{line}\n{outcome_text(job)}" if job.status != "running" else line, outside_text=outside
        )

    async def _to_comment(self, context: Context, id: int, text: str) -> Intent:
        peers = await self.comments.mentioned(id, _sender(context.turn), text)
        hands_to = tuple(peer.project.id for peer in peers)
        handing = f", and hand it to {', '.join(peer.name for peer in peers)}" if peers else ""
        return Intent(f"Comment on task #{id}{handing}:\n{text}", hands_to=hands_to, subject=peers)

    @tool(Effect.WRITE_RECORD, _to_comment)
    async def comment_task(self, context: Context, id: int, text: str) -> str:
        """Comment on a task. Writing @agent hands it to that agent."""
        turn, peers = context.turn, context.intent.subject
        turn.outcome.left_running |= bool(peers)
        return await self.comments.add(id, _sender(turn), text, turn.authority, peers)

    async def _hand_on(self, context: Context, background: bool, followup: bool, wake: bool = True) -> Output:
        turn = context.turn
        handoff: HandoffRequest = replace(
            context.intent.subject, delegation=turn.authority, followup=followup, wake=wake
        )
        forced = {HandOff.WAITING: False, HandOff.BACKGROUND: True}.get(turn.channel.hands_off, background)
        try:
            # A turn in the same thread cannot wait: the peer's turn starts only after this one ends.
            if forced or turn.conversation == handoff.thread:
                job = await self.handoffs.leave_running(handoff)
                turn.outcome.left_running = True
                after = "You will be woken with the answer, so do not wait or poll." if wake else ""
                return Output(
                    f"job_id {job.id}: {job.recipient} is working in the background. {after}".strip()
                )
            caller = Caller(turn.owner, turn.origin.watched, turn.relay, turn.taint)
            job = await self.handoffs.wait_for(handoff, caller)
        except AlreadyRunning as running:
            turn.outcome.left_running = True
            line, outside = self.handoffs.progress(running.job)
            # A turn that must wait for the answer gets an error, so that a plan's step can retry.
            unanswered = turn.channel.hands_off is HandOff.WAITING
            return Output(f"{running}\n{line}", is_error=unanswered, outside_text=outside)
        turn.outcome.usage += caller.usage
        turn.outcome.left_running |= job.status == "paused"
        return Output(outcome_text(job), is_error=job.status not in ("done", "paused"))


def _sender(turn: Turn) -> str:
    return turn.origin.agent or ASSISTANT
