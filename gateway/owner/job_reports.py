"""Tells the owner how a background job ended."""

from collections.abc import Callable, Sequence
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


class JobReports:
    def __init__(
        self, database: Database, config: Callable[[], NoticeSettings], peers: Peers, notices: Notices
    ) -> None:
        self._database = database
        self._config = config
        self._peers = peers
        self._notices = notices

    async def report(self, job: Job, text: str, files: Sequence[FileShared]) -> str:
        """Code writes the heading, so that a model cannot present a failed job as done."""
        config = self._config()
        heading = _ENDINGS[job.status](config.user.language, who=self._peers.shown(job.recipient), id=job.id)
        # Otherwise old results would all arrive on the day that a bot is set up.
        if config.has_bot:
            sign = "" if job.status == "done" else "⚠️ "
            for notice in (
                Notice((sign, Bold(heading), f"\n{text}".rstrip()), f"job:{job.id}"),
                *(file_notice(file, f"job:{job.id}:{file.path}") for file in files),
            ):
                await self._database.retry_while_disk_full(partial(self._notices.post, notice))
        return "\n".join([heading, text, *(file.path for file in files)]).strip()
