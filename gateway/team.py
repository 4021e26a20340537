"""The team of agents as the daemon runs it, with background results sent to the owner."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from agent.assistant import Assistant
from agent.events import FileShared
from agent.feed import Feed
from agent.identity import Identity
from agent.jobs.handoffs import Handoffs
from agent.jobs.peers import Peers
from agent.jobs.runtimes import Runtimes
from agent.jobs.store import Job, JobStore
from agent.jobs.wakeups import Wakeups
from agent.language import Phrase
from agent.loop import Loop
from agent.owner import Owner
from agent.projects.registry import Projects
from agent.store.conversations import Conversations
from agent.store.database import Database
from agent.system.clock import Clock
from agent.tasks.board import TaskBoard
from agent.team.comments import Comments
from agent.team.rooms import Rooms
from agent.team.tools import TeamTools
from agent.tool import tools_of
from gateway.notices import Bold, Notice, Notices, file_notice
from gateway.settings import Settings

_ENDINGS = {
    "done": Phrase(
        "{who} answered (job {id})", "{who} respondió (trabajo {id})", "{who} respondeu (trabalho {id})"
    ),
    "failed": Phrase("{who} failed (job {id})", "{who} falló (trabajo {id})", "{who} falhou (trabalho {id})"),
    "timed_out": Phrase(
        "{who} ran out of time (job {id})",
        "A {who} se le acabó el tiempo (trabajo {id})",
        "O tempo de {who} acabou (trabalho {id})",
    ),
    "cancelled": Phrase(
        "{who} was stopped (job {id})",
        "Se detuvo a {who} (trabajo {id})",
        "O trabalho {id} de {who} foi parado",
    ),
    "lost": Phrase(
        "A restart cut {who} off (job {id})",
        "Un reinicio interrumpió a {who} (trabajo {id})",
        "Um reinício interrompeu {who} (trabalho {id})",
    ),
}


class Team:
    def __init__(
        self,
        database: Database,
        clock: Clock,
        config: Callable[[], Settings],
        identity: Callable[[], Identity],
        projects: Projects,
        conversations: Conversations,
        feed: Feed,
        assistant: Assistant,
        loop: Loop,
        notices: Notices,
        owner: Owner,
    ) -> None:
        self.assistant, self.projects, self.owner = assistant, projects, owner
        self.jobs = JobStore(database, clock, feed)
        self.runtimes = Runtimes(config, clock)
        self.peers = Peers(projects, identity, self.runtimes)
        board = TaskBoard(database, clock)
        wakeups = Wakeups(self.jobs, assistant, loop, conversations, board, self.peers, owner, self._report)
        self.handoffs = Handoffs(self.jobs, assistant, self.runtimes, wakeups, owner, config, clock)
        self.comments = Comments(board, self.handoffs, self.peers, projects)
        self.rooms = Rooms(database, assistant, conversations, self.peers)
        self.tools = tools_of(
            TeamTools(self.handoffs, self.jobs, self.peers, self.runtimes, self.comments, projects)
        )
        self._config = config
        self._database = database
        self._notices = notices

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self.handoffs.resume()
        try:
            yield
        finally:
            await self.handoffs.stop()

    async def health(self) -> dict[str, Any]:
        return {"ok": True, "detail": f"jobs running: {len(await self.jobs.matching('running'))}"}

    async def _report(self, job: Job, text: str, files: Sequence[FileShared]) -> str:
        """Code writes the heading, so that no model can pass a failed job off as done."""
        config = self._config()
        heading = _ENDINGS[job.status](config.user.language, who=self.peers.shown(job.recipient), id=job.id)
        # Otherwise old results would all arrive on the day that a bot is set up.
        if config.telegram.token:
            sign = "" if job.status == "done" else "⚠️ "
            for notice in (
                Notice((sign, Bold(heading), f"\n{text}".rstrip()), f"job:{job.id}"),
                *(file_notice(file, f"job:{job.id}:{file.path}") for file in files),
            ):
                await self._database.patiently(partial(self._notices.post, notice))
        return "\n".join([heading, text, *(file.path for file in files)]).strip()
