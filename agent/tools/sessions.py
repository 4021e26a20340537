from collections.abc import Callable
from datetime import datetime

from agent.config.settings import CoreSettings
from agent.store.database import Database
from agent.store.search import Hit, excerpt, messages_around, search_messages
from agent.system.errors import DeskhandError
from agent.tool import Effect, Output, tool
from agent.turn import Context

_EXCERPT_CHARS = 400
_WHOLE_CHARS = 8000
_NEIGHBOURS = 4


class SessionTools:
    def __init__(self, database: Database, settings: Callable[[], CoreSettings]) -> None:
        self._database = database
        self._settings = settings

    @tool(Effect.READ)
    async def search_sessions(self, context: Context, query: str = "", around: int | None = None) -> Output:
        """Search past conversations by words, or read around a hit's #."""
        if around and 0 < around < 2**63:
            hits = await messages_around(self._database, around, _NEIGHBOURS)
        elif query.strip():
            hits = await search_messages(self._database, query, current=context.turn.conversation)
        else:
            raise DeskhandError("Give a query, or a hit's number as around.")
        lines = (self._line(hit, query, _WHOLE_CHARS if hit.id == around else _EXCERPT_CHARS) for hit in hits)
        return Output("\n".join(lines) or "Nothing found.", outside_text=any(hit.outside for hit in hits))

    def _line(self, hit: Hit, query: str, size: int) -> str:
        when = datetime.fromtimestamp(hit.at, self._settings().user.zone)
        return f"#{hit.id} {when:%Y-%m-%d %H:%M} {hit.channel} {hit.role}: {excerpt(hit.text, query, size)}"
