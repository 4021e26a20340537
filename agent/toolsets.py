"""Which tools a turn starts with, and how a skill adds to them."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from difflib import get_close_matches

from agent.channels import Channel, ToolSet
from agent.messages import Message
from agent.projects.agents import Agent
from agent.skills import Skill
from agent.system.errors import DeskhandError
from agent.tool import Effect, Output, Tool, tool, tools_of
from agent.transcript import skill_loads
from agent.turn import Context, Delegation

# Each tool here costs tokens on every call. A tool in neither list is loaded through its skill.
CORE = ("read_file", "search_sessions", "create_task", "list_tasks", "send_file", "ask_questions", "remember")
FULL = (
    *CORE,
    *("write_file", "edit_file", "list_files", "glob", "grep", "run_shell", "run_subagent"),
    *("get_task", "update_task", "complete_task", "comment_task", "set_identity"),
    *("call_agent", "send_to_agent", "check_jobs", "call_runtime"),
)
# The assistant starts with these too, once a phone is set up.
WITH_A_PHONE = (
    *("whatsapp_send", "whatsapp_waiting", "whatsapp_chats", "whatsapp_read", "whatsapp_draft"),
    *("whatsapp_set", "whatsapp_withdraw", "desk_list", "change_facts", "set_price", "publish_file"),
    "whatsapp_card",
)


def suits(found: Tool, channel: Channel) -> bool:
    if found.name == "ask_questions" and not channel.takes_questions:
        return False
    return channel.reaches_owner or found.effect is not Effect.TELL_OWNER


class Toolbox:
    """The tools and skills that one turn can reach."""

    def __init__(
        self,
        catalog: Mapping[str, Tool],
        skills: Mapping[str, Skill],
        channel: Channel,
        agent: Agent | None,
        delegation: Delegation,
    ) -> None:
        if agent:
            _check_names(agent, "tool", agent.tools, [*catalog, *tools_of(self)])
            _check_names(agent, "skill", agent.skills, skills)
        self._catalog = {name: found for name, found in catalog.items() if delegation.allows(name)}
        self._channel = channel
        self._names = agent.tools if agent else None
        self._skills_may_widen = self._names is None or (agent is not None and agent.skills is not None)
        chosen = agent.skills if agent else None
        self._is_assistant = agent is None
        self._loadable = {
            name: skill
            for name, skill in skills.items()
            if (name in chosen if chosen is not None else self._skills_may_widen or not skill.tools)
            and (not skill.tools or any(map(delegation.allows, skill.tools)))
        }
        self.skills = {
            name: skill for name, skill in self._loadable.items() if not self._needs_setup(skill.tools)
        }
        """The skills that the prompt lists."""
        self.delegation = delegation
        """The given delegation, narrowed to the tools that the agent's own list and skills allow."""
        if self._names is not None:
            reach = {*self._names, *(name for skill in self._loadable.values() for name in skill.tools)}
            self.delegation = replace(delegation, tools=sorted(filter(delegation.allows, reach)))

    def starting_tools(self, history: Iterable[Message]) -> dict[str, Tool]:
        """The channel's or the agent's set, and what the skills loaded earlier in the history brought."""
        channel_set: tuple[str, ...] = FULL if self._channel.tools is ToolSet.FULL else CORE
        if self._channel.name != "telegram":  # On Telegram the answer itself is the message.
            channel_set = (*channel_set, "send_telegram")
        if self._is_assistant:
            channel_set = (*channel_set, *(name for name in WITH_A_PHONE if not self._needs_setup([name])))
        tools = self._named(channel_set if self._names is None else self._names, self._channel)
        own = tools_of(self)
        if self._loadable:
            tools["load_skill"] = own["load_skill"]
        if self._channel.ends_by_tool:
            tools["finish"] = own["finish"]
        for call, _ in skill_loads(history):
            if skill := self._loadable.get(json.loads(call.arguments)["name"]):
                tools |= self._named(skill.tools, self._channel)
        return tools

    def _needs_setup(self, names: Iterable[str]) -> bool:
        known = [self._catalog[name] for name in names if name in self._catalog]
        return bool(known) and all(found.missing_setup for found in known)

    def _named(self, names: Iterable[str], channel: Channel) -> dict[str, Tool]:
        known = (self._catalog[name] for name in names if name in self._catalog)
        return {found.name: found for found in known if suits(found, channel)}

    @tool(Effect.STEER)
    async def load_skill(self, context: Context, name: str) -> str:
        """Get a skill's instructions and tools."""
        skill = self._loadable.get(name)
        if skill is None:
            raise DeskhandError(f"There is no skill {name!r}. There are: {', '.join(self.skills)}.")
        added = self._named(skill.tools, context.turn.channel)
        context.turn.tools |= added
        parts = [skill.instructions, *_not_set_up(added.values())]
        if any(path.name != "SKILL.md" for path in skill.folder.iterdir()):
            parts.append(f"Its files are in {skill.folder}")
        return "\n\n".join(parts)

    @tool(Effect.STEER)
    async def finish(self, context: Context, summary: str) -> Output:
        """End the turn, once the work is done and checked or cannot go on. The summary is your answer."""
        return Output(summary, ends_turn=True)


def _not_set_up(tools: Iterable[Tool]) -> list[str]:
    """So that the model can tell the owner what to set up."""
    names: dict[str, list[str]] = {}
    for each in tools:
        if problem := each.missing_setup:
            names.setdefault(problem, []).append(each.name)
    return [f"Not available: {', '.join(missing)}. {problem}" for problem, missing in names.items()]


def _check_names(agent: Agent, kind: str, names: Iterable[str] | None, known: Collection[str]) -> None:
    for name in names or ():
        if name not in known:
            close = get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(sorted(known))}"
            raise DeskhandError(f"The agent {agent.name} lists the {kind} {name!r}, which is unknown. {hint}")
