"""identity.json: who the assistant is, and whose."""

from pydantic import Field

from agent.config.section import Section

ASSISTANT = "super_agent"
"""The assistant's fixed name in jobs and shared conversations. The owner sees `agent_name`."""


class Identity(Section):
    agent_name: str = Field("Deskhand", min_length=1, max_length=60)
    """What the assistant is called."""
    owner_name: str = Field("", max_length=60)
    """What the owner is called. Contacts may be told."""
    personality: str = Field("", max_length=500)
    """How the assistant talks to the owner."""
    owner_context: str = Field("", max_length=1000)
    """What the assistant should always know of the owner. Contacts' turns never see it."""
