"""Tasks as text, the same for the model and the terminal."""

from collections.abc import Sequence

from agent.projects.registry import Projects
from agent.tasks.board import Comment, Task


def listing(tasks: Sequence[Task], projects: Projects) -> str:
    names = {project.id: project.name for project in projects.all()}
    lines = (
        f"#{task.id} [{task.state}] {task.title} "
        f"({names.get(task.project, 'a removed project')}{f', due {task.due}' if task.due else ''})"
        for task in tasks
    )
    return "\n".join(lines) or "No tasks."


def in_full(task: Task, comments: Sequence[Comment], projects: Projects) -> str:
    thread = (f"- {comment.author}: {comment.text}" for comment in comments)
    return "\n".join(filter(None, (listing([task], projects), task.details, *thread)))


def repeats_outside_text(*written: Task | Comment) -> bool:
    return any(each.outside for each in written)
