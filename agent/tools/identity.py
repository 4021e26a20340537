import asyncio

from agent.config.file import ConfigFile
from agent.errors import DeskhandError
from agent.identity import Identity
from agent.tools.tool import Context, Effect, tool


class IdentityTools:
    def __init__(self, identity: ConfigFile[Identity]) -> None:
        self._identity = identity

    @tool(Effect.WRITE_RECORD)
    async def set_identity(
        self,
        context: Context,
        agent_name: str | None = None,
        owner_name: str | None = None,
        personality: str | None = None,
        owner_context: str | None = None,
    ) -> str:
        """Change your name or manner, or the owner's name or background."""
        given = {
            "agent_name": agent_name,
            "owner_name": owner_name,
            "personality": personality,
            "owner_context": owner_context,
        }
        changes = {key: value for key, value in given.items() if value is not None}
        if not changes:
            raise DeskhandError(f"Give at least one of {', '.join(given)}.")
        await asyncio.to_thread(self._identity.update, dict(changes.items()))
        return f"Changed {', '.join(changes)}."
