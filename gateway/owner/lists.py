"""/routines, /tasks and /memory: paged lists with a button for each item. No model is involved."""

import hashlib
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

from agent.language import Language, Text, translate
from agent.memory.notebook import MemoryNote, Notebook, notebooks_for
from agent.memory.service import Memory
from agent.projects.registry import Projects
from agent.routines.records import Routine
from agent.routines.schedule import local
from agent.routines.store import RoutineStore
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.system.text import brief
from agent.tasks.board import Task, TaskBoard
from gateway.owner.notices import Bold, Button, Command, Notice, Notices, NoticeSettings, Press, Reply, Topic

PAGE_ITEMS = 8
_TOPIC = "list"
_BUTTONS_A_ROW = 2
_NOTE_CHARS = 300

_ROUTINES = Text("Reminders and routines")
_TASKS = Text("Open tasks")
_MEMORY = Text("What I remember")
_TASK_STATES = {"doing": Text("in progress"), "blocked": Text("blocked")}


@dataclass(frozen=True)
class _Item:
    identity: object
    """Changes whenever the button would no longer do what the owner saw beside it."""
    text: str
    verb: str
    act: Callable[[], Awaitable[str]]
    """Returns a line that says what was done."""
    outside_text: bool = False

    @property
    def key(self) -> str:
        return hashlib.sha256(repr(self.identity).encode()).hexdigest()[:16]


@dataclass
class Lists:
    home: Home
    config: Callable[[], NoticeSettings]
    projects: Projects
    routines: RoutineStore
    board: TaskBoard
    memory: Memory
    notices: Notices

    def __post_init__(self) -> None:
        self._lists: dict[str, tuple[Text, Callable[[], Awaitable[list[_Item]]]]] = {
            "routines": (_ROUTINES, self._routines),
            "tasks": (_TASKS, self._tasks),
            "memory": (_MEMORY, self._notes),
        }
        self.notices.on_response(_TOPIC, self._respond)

    def commands(self) -> list[Command]:
        return [Command(name, title, partial(self._open, name)) for name, (title, _) in self._lists.items()]

    @property
    def _language(self) -> Language:
        return self.config().user.language

    async def _open(self, name: str, words: str) -> Notice:
        if words:
            raise DeskhandError(
                translate(self._language, "Send /{name} alone, or write your request without it.", name=name)
            )
        id = f"{name}:{secrets.token_hex(8)}"
        return replace(await self._page(name, 0), key=f"{_TOPIC}:{id}", topic=Topic(_TOPIC, id))

    async def _respond(self, response: Press | Reply) -> str | None:
        if isinstance(response, Reply):
            return translate(self._language, "Use the list's buttons, or write to me without replying to it.")
        name = response.topic.id.partition(":")[0]
        page, _, key = response.action.partition(" ")
        news = ""
        if key:
            item = next((each for each in await self._lists[name][1]() if each.key == key), None)
            gone = translate(self._language, "That item has changed, so I did nothing.")
            news = await item.act() if item else gone
        await self.notices.revise(f"{_TOPIC}:{response.topic.id}", await self._page(name, int(page), news))
        return None

    async def _page(self, name: str, page: int, news: str = "") -> Notice:
        title, listed = self._lists[name]
        items, language = await listed(), self._language
        pages = max(1, ceil(len(items) / PAGE_ITEMS))
        page = min(page, pages - 1)
        shown = list(enumerate(items, 1))[page * PAGE_ITEMS : (page + 1) * PAGE_ITEMS]
        lines = [f"{number}. {item.text}" for number, item in shown] or [translate(language, "Nothing yet.")]
        actions = [Button(f"{item.verb} {number}", f"{page} {item.key}") for number, item in shown]
        rows = [tuple(actions[at : at + _BUTTONS_A_ROW]) for at in range(0, len(actions), _BUTTONS_A_ROW)]
        turns = (("◀", page - 1), ("▶", page + 1))
        rows.append(tuple(Button(sign, str(to)) for sign, to in turns if 0 <= to < pages))
        return Notice(
            (
                Bold(title(language)),
                f" ({page + 1}/{pages})" * (pages > 1) + "\n" + "\n".join(lines) + (news and f"\n\n{news}"),
            ),
            buttons=tuple(filter(None, rows)),
            outside_text=bool(news) or any(item.outside_text for _, item in shown),
        )

    async def _routines(self) -> list[_Item]:
        # In a fixed order, so that a routine keeps its number when it is paused.
        routines = sorted(await self.routines.all(), key=lambda routine: routine.id)
        return [self._routine_item(routine) for routine in routines if not routine.is_over]

    def _routine_item(self, routine: Routine) -> _Item:
        language, zone = self._language, self.routines.zone_of(routine)
        facts = [translate(language, "paused")]
        if routine.next_at:
            facts = [translate(language, "next: {time}", time=f"{local(routine.next_at, zone)} {zone}")]
        facts += [translate(language, "repeats")] * routine.repeats
        facts += [translate(language, "⚠️ its last run failed")] * routine.failing
        return _Item(
            (routine.id, routine.created_at, routine.name, routine.enabled),
            f"{routine.name} ({', '.join(facts)})\n{brief(routine.prompt, 120)}",
            translate(language, "Pause") if routine.enabled else translate(language, "Resume"),
            partial(self._switch, routine),
            bool(routine.outside),
        )

    async def _switch(self, routine: Routine) -> str:
        await self.routines.enable(routine, not routine.enabled)
        if routine.enabled:
            return translate(self._language, "Paused: {name}", name=routine.name)
        return translate(self._language, "Resumed: {name}", name=routine.name)

    async def _tasks(self) -> list[_Item]:
        names = {project.id: project.name for project in self.projects.all() if project.id}
        return [
            self._task_item(task, names.get(task.project)) for task in await self.board.matching(None, "open")
        ]

    def _task_item(self, task: Task, project: str | None) -> _Item:
        language, state = self._language, _TASK_STATES.get(task.state)
        due = task.due and translate(language, "due {day}", day=task.due)
        facts = ", ".join(filter(None, (project, state(language) if state else None, due)))
        text = f"{task.title} ({facts})" if facts else task.title
        verb = translate(language, "Done")
        return _Item((task.id, task.title), text, verb, partial(self._finish, task), bool(task.outside))

    async def _finish(self, task: Task) -> str:
        await self.board.change(task.id, state="done")
        return translate(self._language, "Done: {title}", title=task.title)

    async def _notes(self) -> list[_Item]:
        books = {"": Notebook(self.home.memory)}
        for project in self.projects.all():
            if project.id:
                books[f"{project.name} · "] = notebooks_for(self.home, project.id, None)["project"]
        verb = translate(self._language, "Forget")
        return [
            _Item(
                (book.path, note.shown),
                place + brief(note.shown, _NOTE_CHARS),
                verb,
                partial(self._forget, book, note),
            )
            for place, book in books.items()
            for note in book.notes()
        ]

    async def _forget(self, book: Notebook, note: MemoryNote) -> str:
        await self.memory.retriever.note_index.replace(book, note, None)
        # The note is repeated, so that the owner can give it back after a wrong tap.
        return translate(self._language, "Forgotten: {note}", note=brief(note.shown, 1000))
