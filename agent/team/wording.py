"""Jobs as text for a model."""

from agent.team.jobs import Job
from agent.text import brief, ends

_RECAP_CHARS = 2000
_RESULT_CHARS = 16_000

_NO_ANSWER = {
    "failed": "failed",
    "timed_out": "ran past its time and was cut off",
    "cancelled": "was stopped on purpose, so do not start it again",
    "lost": "was lost to a restart and cannot be recovered",
}


def addressed(sender: str, recipient: str, message: str) -> str:
    return f"[{sender} to {recipient}] {message}"


def fate(job: Job) -> str:
    """Of a job that has ended or paused."""
    if job.status == "done":
        return job.result
    if job.status == "paused":
        return f"{job.result}\nJob {job.id} waits for the owner. You will be woken when it ends."
    return (
        f"Job {job.id} for {job.recipient} gave no answer: it {_NO_ANSWER[job.status]}. "
        f"It may be half done. Do not report it as done.\n{job.result}"
    ).strip()


def shortened(result: str) -> str:
    return ends(result, _RESULT_CHARS, "\n[…]\n")


def wake_up(job: Job) -> str:
    read_by = "goes to your owner, so give them the result in it" if job.mandate.asked_in else "is only filed"
    return (
        f"{addressed(job.recipient, job.sender, shortened(fate(job)))}\n\n"
        f"That ends job {job.id}, in which you asked: {brief(job.message, _RECAP_CHARS)}\n"
        f"{job.recipient} is waiting for nothing, so do not answer it. Act on this if you need to. "
        f"What you write now is your own note, which {read_by}."
    )


def job_line(job: Job, now: float, doing: str = "") -> str:
    minutes, seconds = divmod(round((job.ended_at or now) - job.started_at), 60)
    line = f"Job {job.id}, {job.sender} to {job.recipient}: {job.status}, {minutes} min {seconds} s."
    return f"{line} Asked: {brief(job.message, 200)}" + (f"\nLatest step: {doing}" if doing else "")
