"""Reads agents.yaml. Each agent is built by itself, so that a fault in one leaves the others working."""

import warnings
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from agent.config.section import describe_problem, unknown_key
from agent.projects.agents import Agent, Roster, check_agent_name
from agent.system.errors import DeskhandError
from agent.system.files import read_owner_file

MAX_BYTES = 256_000
MAX_VALUES = 20_000
"""Counted with aliases expanded, because aliases let a small file describe a huge one."""

# A file may also have a name and a description of its own.
_AGENT_KEYS = Agent.model_fields.keys() - {"name", "description"}
_INDENTATION = "Indent each agent's name by two spaces under `agents:`, and its keys by four"


class _Fault(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(f"line {line + 1}: {message}")


def read_roster(path: Path) -> Roster:
    if not path.is_file():
        return Roster(path, unreadable=f"{path} is not a regular file")
    try:
        return parse_roster(read_owner_file(path, MAX_BYTES), path)
    except DeskhandError as error:
        return Roster(path, unreadable=str(error))


def parse_roster(text: str, path: Path) -> Roster:
    try:
        entries = _agent_entries(_compose(text))
    except _Fault as fault:
        return Roster(path, unreadable=f"{path}, {fault}")
    agents: dict[str, Agent] = {}
    broken: dict[str, str] = {}
    spellings: dict[str, str] = {}
    known = {key.value.casefold() for key, _ in entries}
    for key, body in entries:
        name = spellings.get(key.value.casefold(), key.value)
        try:
            if name.casefold() in spellings:
                agents.pop(name, None)
                raise _Fault(key.start_mark.line, f"the agent {name} is defined twice")
            spellings[name.casefold()] = name
            agents[name] = _agent(key, body, known)
        except _Fault as fault:
            broken[name] = f"{path}, {fault}"
    for key, _ in entries:
        if key.value in agents and (silent := _never_passing_to(agents[key.value], agents)):
            why = f"{key.value}.wait_for names {silent[0]}, whose can_call does not name {key.value}"
            broken[key.value] = f"{path}, {_Fault(key.start_mark.line, why)}"
    return Roster(path, {name: agent for name, agent in agents.items() if name not in broken}, broken)


def _never_passing_to(waiting: Agent, agents: dict[str, Agent]) -> list[str]:
    if not (awaited := {name.casefold() for name in waiting.wait_for}):
        return []
    return [
        name
        for name, agent in agents.items()
        if name.casefold() in awaited
        and waiting.name.casefold() not in (rule.agent.casefold() for rule in agent.can_call)
    ]


def _compose(text: str) -> Node | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            root: Node | None = YAML(typ="safe", pure=True).compose(text)
    except YAMLError as error:
        raise _not_yaml(error, text.count("\n", 0, getattr(error, "position", 0))) from None
    except RecursionError:
        raise _Fault(0, "the file is nested too deeply") from None
    waiting, count = [root] if root else [], 0
    while waiting:
        node = waiting.pop()
        if isinstance(node, ScalarNode):
            continue
        inner = (
            [part for pair in node.value for part in pair] if isinstance(node, MappingNode) else node.value
        )
        count += len(inner)
        if count > MAX_VALUES:
            raise _Fault(node.start_mark.line, f"more than {MAX_VALUES:,} values, with aliases written out")
        waiting += inner
    return root


def _not_yaml(error: Exception, line: int) -> _Fault:
    mark, began = getattr(error, "problem_mark", None), getattr(error, "context_mark", None)
    problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
    if "'\\t'" in problem:
        problem = "a tab: indent with spaces"
    if began and mark and began.line != mark.line:
        problem += f", in what starts on line {began.line + 1}"
    return _Fault(mark.line if mark else line, f"not valid YAML ({' '.join(problem.split())[:200]})")


def _entries(node: Node | None, expected: str) -> list[tuple[Node, Node]]:
    if node is None or str(node.tag).endswith(":null"):
        return []
    if not isinstance(node, MappingNode) or not all(isinstance(key, ScalarNode) for key, _ in node.value):
        raise _Fault(node.start_mark.line, expected)
    return list(node.value)


def _agent_entries(root: Node | None) -> list[tuple[Node, Node]]:
    """Other top-level keys may stand beside `agents`, to hold anchors."""
    top = _entries(root, "the file must start with `agents:`")
    found = [(key, value) for key, value in top if key.value == "agents"]
    if len(found) > 1:
        raise _Fault(found[1][0].start_mark.line, "`agents:` appears twice")
    entries = _entries(found[0][1], "`agents` must hold each agent under its name") if found else []
    # Otherwise a line that lost its indentation would be ignored, or taken for an agent, without an error.
    for key, value in top:
        if key.value == "agents" or value.anchor:
            continue
        if not entries or not isinstance(value, ScalarNode) or not value.value or key.value in _AGENT_KEYS:
            hint = _INDENTATION if found else "The file must start with `agents:`"
            raise _Fault(key.start_mark.line, f"{unknown_key([key.value], ['agents']).rstrip('.')}. {hint}")
    for key, value in entries:
        if key.value in _AGENT_KEYS and value.value and not isinstance(value, MappingNode):
            raise _Fault(key.start_mark.line, f"{key.value} is not under an agent. {_INDENTATION}")
    return entries


def _agent(key: Node, body: Node, known: set[str]) -> Agent:
    name, line = key.value, key.start_mark.line
    entries = _entries(body, f"{name} must hold keys such as prompt and model")
    lines = {inner.value: inner.start_mark.line for inner, _ in entries}
    try:
        data: dict[Any, Any] = YAML(typ="safe", pure=True).constructor.construct_document(body) or {}
        given = {str(field): value for field, value in data.items() if value is not None}
        agent = Agent.model_validate(given | {"name": check_agent_name(name)})
    except ValidationError as error:
        problem = error.errors()[0]
        line = lines.get(problem["loc"][0], line) if problem["loc"] else line
        raise _Fault(line, f"{name}.{describe_problem(problem, Agent)}") from None
    except DeskhandError as error:
        raise _Fault(line, str(error)) from None
    except (YAMLError, ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        # The library raises built-in errors for a value that does not fit its YAML tag.
        raise _not_yaml(error, line) from None
    for field, others in {
        "can_call": [rule.agent for rule in agent.can_call],
        "wait_for": agent.wait_for,
    }.items():
        if missing := [other for other in others if other.casefold() not in known]:
            raise _Fault(
                lines.get(field, line), f"{name}.{field} names {missing[0]}, which is not in this file"
            )
    return agent
