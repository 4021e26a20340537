from typing import Literal

from agent.memory.notebook import Notebook, find_note, notebooks_for
from agent.memory.retriever import Retriever
from agent.store.conversations import Conversation
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.tool import Effect, Intent, tool
from agent.turn import Context


class MemoryTools:
    def __init__(self, home: Home, retriever: Retriever) -> None:
        self._home = home
        self._retriever = retriever

    async def _to_remember(self, context: Context, fact: str, scope: str | None) -> Intent:
        return Intent(f"Remember{' for this project' * bool(scope)}: {fact}")

    @tool(Effect.WRITE_RECORD, _to_remember)
    async def remember(self, context: Context, fact: str, scope: Literal["project"] | None = None) -> str:
        """Keep one lasting fact, in a sentence that stands alone."""
        notebooks = self._notebooks(context)
        notebook = notebooks.get(scope or "own", notebooks["own"])
        # Index before and after the change, so that a note is seen even if it is removed at once.
        await self._retriever.note_index.notes(notebook)
        is_new = notebook.add(fact)
        await self._retriever.note_index.notes(notebook)
        return "Remembered." if is_new else "Already remembered."

    async def _to_change(self, context: Context, note: str, fact: str | None = None) -> Intent:
        notebook, found = find_note(list(self._notebooks(context).values()), note)
        summary = f"Forget: {found.shown}" if fact is None else f"Change: {found.shown}\nTo: {fact}"
        return Intent(summary, subject=(notebook, found))

    @tool(Effect.WRITE_RECORD, _to_change)
    async def correct_memory(self, context: Context, note: str, fact: str) -> str:
        """Replace a note.

        Args:
            note: Its words, or enough of them to tell it from the others.
            fact: The whole new note.
        """
        await self._replace(context, fact)
        return "Corrected."

    @tool(Effect.WRITE_RECORD, _to_change)
    async def forget_memory(self, context: Context, note: str) -> str:
        """Remove a note.

        Args:
            note: Its words, or enough of them to tell it from the others.
        """
        await self._replace(context, None)
        return "Forgotten."

    @tool(Effect.READ)
    async def search_memory(self, context: Context, query: str = "") -> str:
        """Find notes by their words. With no query, list them all."""
        shelves = [await self._retriever.note_index.notes(book) for book in self._notebooks(context).values()]
        if problem := next((each.problem for each in shelves if each.problem), None):
            raise DeskhandError(problem)
        notes = [text for each in shelves for text in each.texts.values()]
        if query.strip():
            origin = context.turn.origin
            asking = Conversation("", origin.channel, origin.project, origin.agent, "", 0, 0)
            notes = (await self._retriever.search(query, asking)).notes
        return "\n".join(f"- {note}" for note in notes) or "No notes."

    def _notebooks(self, context: Context) -> dict[str, Notebook]:
        return notebooks_for(self._home, context.turn.origin.project, context.turn.origin.agent)

    async def _replace(self, context: Context, fact: str | None) -> None:
        notebook, note = context.intent.subject
        await self._retriever.note_index.replace(notebook, note, fact)
