"""What follows a background job: its sender is woken once, and the owner hears how it went."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from agent.assistant import Assistant, TurnRequest
from agent.channels import CHANNELS
from agent.events import FileShared
from agent.jobs.peers import Peers, agent_named
from agent.jobs.store import Job, JobStore, outcome_text, shortened, wake_up
from agent.loop import Loop
from agent.messages import AssistantMessage
from agent.owner import Owner
from agent.store.conversations import Authorship, Conversations
from agent.system.errors import DeskhandError
from agent.tasks.board import MAX_TEXT_CHARS, TaskBoard
from agent.turn import Outcome, Taint, Turn

log = logging.getLogger(__name__)

Report = Callable[[Job, str, Sequence[FileShared]], Awaitable[str]]
"""Tells the owner how the job ended, and returns that text. Repeated calls send nothing new."""


@dataclass(frozen=True)
class Wakeups:
    jobs: JobStore
    assistant: Assistant
    loop: Loop
    conversations: Conversations
    board: TaskBoard
    peers: Peers
    owner: Owner
    report: Report

    async def settle(self, job: Job) -> None:
        taint = Taint(job.outside)
        if job.status == "paused":
            # Only the owner can resume it, and its plan has already asked them.
            await self._file_where_asked(job, job.result, taint)
            return
        note = await self._wake(job, taint) if job.owed == "wake" else Outcome()
        if job.is_reported:
            files = [*(FileShared(**file) for file in job.state.get("files", ())), *note.files]
            told = await self.report(job, note.text or shortened(job.result), files)
            await self._file_where_asked(job, told, taint)
        if task := job.state.get("task"):
            author = self.peers.shown(job.recipient)
            await self.board.comment(task, author, outcome_text(job)[:MAX_TEXT_CHARS], job.outside)
        await self.jobs.owe(job.id, None)

    async def _wake(self, job: Job, taint: Taint) -> Outcome:
        async def once(turn: Turn) -> None:
            # From here on the turn may act, so a restart must not run it again.
            await self.jobs.owe(job.id, "report")
            await self.loop.run(turn)

        request = TurnRequest(
            wake_up(job),
            CHANNELS["a2a"],
            job.conversation,
            job.project,
            agent_named(job.sender),
            owner=self.owner,
            delegation=replace(job.delegation, depth=job.depth, job=job.id),
            taint=taint,
            authorship=Authorship(is_note=True),
            work=once,
        )
        try:
            return (await self.assistant.answer(request)).outcome
        except DeskhandError as error:
            log.warning("The sender of job %d could not be woken. %s", job.id, error)
            return Outcome()

    async def _file_where_asked(self, job: Job, told: str, taint: Taint) -> None:
        """Add the result to the conversation that started the job, so the owner finds it without a bot."""
        asked_in = await self.conversations.find(job.delegation.asked_in or "")
        if asked_in is None:
            return
        request = TurnRequest(
            f"Job {job.id}, in the background, is {job.status}.",
            CHANNELS[asked_in.channel],
            asked_in.id,
            taint=taint,
            authorship=Authorship(job.sender),
            internal=True,
        )
        try:
            await self.assistant.file(request, AssistantMessage(told))
        except DeskhandError as error:
            log.warning("The result of job %d could not be filed. %s", job.id, error)
