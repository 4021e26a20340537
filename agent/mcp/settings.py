from pydantic import PositiveFloat

from agent.config.section import Section


class McpSettings(Section):
    timeout_seconds: PositiveFloat = 120
    """How long an MCP server may take to start and answer one call, before it is ended."""
    idle_seconds: PositiveFloat = 600
    """How long an unused MCP server is kept running."""
