"""Changes one agent in agents.yaml. Only the lines of the keys that change are written again."""

import codecs
import io
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import LiteralScalarString

from agent.projects.agents import Agent, Roster, check_agent_name
from agent.projects.agents_file import MAX_BYTES, parse_roster
from agent.system.errors import DeskhandError
from agent.system.files import read_owner_file, replace_file

Value = str | bool | list[str]


def add_agent(path: Path, name: str, values: Mapping[str, Value]) -> Agent:
    text, roster = _open(path)
    if taken := roster.spelling_of(check_agent_name(name)):
        raise DeskhandError(f"There is already an agent {taken}. Change it with: deskhand agent set {taken}")
    return _save(text, roster, name, values or {"model": "inherit"})


def change_agent(path: Path, name: str, values: Mapping[str, Value]) -> Agent:
    text, roster = _open(path)
    # A broken agent may be changed, since the change may fix it.
    return _save(text, roster, roster.spelling_of(name) or roster.agent(name).name, values)


def _open(path: Path) -> tuple[str, Roster]:
    text = read_owner_file(path, MAX_BYTES)
    roster = parse_roster(text, path)
    if roster.unreadable:
        raise DeskhandError(roster.unreadable)
    return text, roster


def _save(text: str, before: Roster, name: str, values: Mapping[str, Value]) -> Agent:
    path = before.path
    by_hand = DeskhandError(f"{path} is laid out so that {name} cannot be changed alone: edit it by hand")
    try:
        for key, value in values.items():
            text = _with_value(text, ["agents", name, key], _styled(value))
    except (YAMLError, KeyError, ValueError):
        raise by_hand from None
    after = parse_roster(text, path)
    if after.unreadable or any(
        after.agents.get(other) != agent for other, agent in before.agents.items() if other != name
    ):
        raise by_hand
    agent = after.agent(name)
    old = path.read_bytes() if path.exists() else b""
    text = text.replace("\n", "\r\n") if b"\r\n" in old else text
    data = text.encode("utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8")
    if len(data) > MAX_BYTES:
        raise DeskhandError(f"{path} would be larger than the limit of {MAX_BYTES:,} bytes")
    replace_file(path.resolve(), data)
    return agent


def _styled(value: Value) -> Any:
    if isinstance(value, list):
        names = CommentedSeq(value)
        names.fa.set_flow_style()
        return names
    if isinstance(value, str) and "\n" in value.strip() and "".join(value.split("\n")).isprintable():
        return LiteralScalarString(value.strip() + "\n")
    return value.strip() if isinstance(value, str) else value


def _yaml(indent: int = 2) -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, MAX_BYTES
    yaml.indent(mapping=indent)
    return yaml


def _dumped(data: object, indent: int) -> str:
    stream = io.StringIO()
    _yaml(indent).dump(data, stream)
    return stream.getvalue()


def _is_block(value: object) -> bool:
    return isinstance(value, CommentedMap) and bool(value) and not value.fa.flow_style()


def _own_keys(mapping: CommentedMap) -> dict[str, Any]:
    return {str(key): key for key, _ in mapping.non_merged_items()}


def _with_value(text: str, keys: list[str], value: Any) -> str:
    holder = _yaml().load(text)
    lines = text.removesuffix("\n").split("\n") if text else []
    start = end = len(lines)
    column, step, kept = 0, 2, None
    if holder is not None and not _is_block(holder):
        return _dumped(_merged(holder, keys, value), step)
    while holder is not None:
        own = _own_keys(holder)
        key = own.get(keys[0], list(own.values())[-1])
        outer, (start, column) = column, holder.lc.key(key)
        step = column - outer or step
        end = _entry_end(lines, start, column, holder[key])
        if keys[0] not in own:
            start = end
        elif len(keys) > 1 and _is_block(holder[key]):
            holder, keys = holder[key], keys[1:]
            continue
        else:
            kept = holder[key]
        break
    entry = _dumped(_merged(CommentedMap({keys[0]: kept}), keys, value), step)
    written = textwrap.indent(entry, " " * column).removesuffix("\n").split("\n")
    if start < end:
        written = _with_comments(written, lines[start:end], kept)
    return "\n".join([*lines[:start], *written, *lines[end:], ""])


def _merged(mapping: Any, keys: list[str], value: Any) -> Any:
    mapping = CommentedMap() if mapping is None else mapping
    if not isinstance(mapping, CommentedMap):
        raise ValueError("not a mapping")
    inner = _merged(mapping.get(keys[0]), keys[1:], value) if keys[1:] else value
    # Clear it first. Otherwise the library reuses the old YAML style, which may not fit the new text.
    mapping[keys[0]] = None
    mapping[keys[0]] = inner
    return mapping


def _entry_end(lines: list[str], start: int, column: int, value: object) -> int:
    """The line after a key's value. The comments that follow it belong to what comes next."""
    end = start + 1
    for number in range(start + 1, len(lines)):
        content = lines[number].lstrip()
        depth = len(lines[number]) - len(content)
        if not content or (content.startswith("#") and depth <= column):
            continue
        if depth < column or (depth == column and not (isinstance(value, list) and content[0] in "-]")):
            break
        end = number + 1
    return end


def _with_comments(written: list[str], replaced: list[str], old: object) -> list[str]:
    """Keep the comments of the replaced lines: the first line's at its end, the others above it."""
    above = []
    margin = written[0].removesuffix(written[0].lstrip())
    for number, line in enumerate(replaced):
        # A # starts a comment unless the value holds it.
        starts = [at for at, mark in enumerate(line) if mark == "#" and line[at - 1 : at] in ("", " ", "\t")]
        at = next((at for at in starts if line[at:].rstrip("\"' ]") not in str(old)), None)
        if at is not None and number == 0:
            written[0] += line[len(line[:at].rstrip()) :]
        elif at is not None:
            above.append(margin + line[at:])
    return above + written
