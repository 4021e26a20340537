"""The base class of a settings section, and one-line messages for settings that fail validation."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ConfigDict
from pydantic_core import ErrorDetails


class Section(BaseModel):
    """A part of config.json. The string under a field is its meaning in the reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        str_strip_whitespace=True,
        hide_input_in_errors=True,
        allow_inf_nan=False,
        defer_build=True,
    )


Key = Sequence[str | int]


def describe_problem(problem: ErrorDetails, schema: type[BaseModel]) -> str:
    """Never quotes the value, which may be a secret."""
    key = problem["loc"]
    if problem["type"] == "extra_forbidden":
        return unknown_key(key, keys_under(schema, key[:-1]))
    if problem["type"] == "model_type":
        return f"{_dotted(key)} must be a section with the keys {', '.join(keys_under(schema, key))}"
    if problem["type"] == "bool_parsing":
        return f"{_dotted(key)} must be true or false"
    complaint = problem["msg"].removeprefix("Value error, ").replace("Input should", "must", 1)
    separator = " " if complaint.startswith("must") else ": "
    return f"{_dotted(key)}{separator}{complaint}" if key else complaint


def unknown_key(key: Key, allowed: Sequence[str]) -> str:
    hint = "".join(f" (did you mean {name}?)" for name in get_close_matches(str(key[-1]), allowed, n=1))
    return f"{_dotted(key)} is not a known key{hint}; allowed there: {', '.join(allowed) or 'none'}"


def keys_under(schema: Any, key: Key) -> list[str]:
    for part in key:
        if get_origin(schema) is dict:
            schema = get_args(schema)[1]
        elif get_origin(schema) in (tuple, list):
            schema = get_args(schema)[0]
        elif field := getattr(schema, "model_fields", {}).get(part):
            options = (field.annotation, *get_args(field.annotation))
            is_container = get_origin(field.annotation) in (dict, tuple, list)
            sections = [option for option in options if hasattr(option, "model_fields")]
            schema = sections[0] if sections and not is_container else field.annotation
    return list(getattr(schema, "model_fields", ()))


def _dotted(key: Key) -> str:
    return ".".join(map(str, key))
