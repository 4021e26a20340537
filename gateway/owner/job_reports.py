"""Tells the owner how a background job ended."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from agent.events import FileShared
from agent.jobs.peers import Peers
from agent.jobs.store import Job
from agent.language import Text
from agent.store.database import Database
from gateway.owner.notices import Bold, Notice, Notices, NoticeSettings, file_notice

_ENDINGS = {
    "done": Text("{who} answered (job {id})"),
    "failed": Text("{who} failed (job {id})"),
    "timed_out": Text("{who} ran out of time (job {id})"),
    "cancelled": Text("{who} was stopped (job {id})"),
    "lost": Text("A restart interrupted {who} (job {id})"),
}


@dataclass(frozen=True)
class JobReports:
    database: Database
    config: Callable[[], NoticeSettings]
    peers: Peers
    notices: Notices

    async def report(self, job: Job, text: str, files: Sequence[FileShared]) -> str:
        """Code writes the heading, so that a model cannot present a failed job as done."""
        config = self.config()
        heading = _ENDINGS[job.status](config.user.language, who=self.peers.shown(job.recipient), id=job.id)
        # Otherwise old results would all arrive on the day that a bot is set up.
        if config.has_bot:
            sign = "" if job.status == "done" else "⚠️ "
            for notice in (
                Notice((sign, Bold(heading), f"\n{text}".rstrip()), f"job:{job.id}"),
                *(file_notice(file, f"job:{job.id}:{file.path}") for file in files),
            ):
                await self.database.retry_while_disk_full(partial(self.notices.post, notice))
        return "\n".join([heading, text, *(file.path for file in files)]).strip()
