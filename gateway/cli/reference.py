"""Every key of config.json, read from the settings themselves."""

import ast
import inspect
import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal, NamedTuple, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from agent.config.section import Section
from gateway.settings import Settings

HEADER = "| Key | Default | Meaning |\n"


class Key(NamedTuple):
    name: str
    default: str
    meaning: str


def keys(section: type[BaseModel] = Settings, prefix: str = "") -> Iterator[Key]:
    meanings = dict(_meanings(section))
    for name, field in section.model_fields.items():
        meaning = meanings.get(name, "")
        kind, inner = get_origin(field.annotation), _section_in(field.annotation)
        if inner:
            marker = ".NAME" if kind is dict else "[]" if kind in (list, tuple) else ""
            if marker and meaning:
                yield Key(f"{prefix}{name}", "", meaning)
            yield from keys(inner, f"{prefix}{name}{marker}.")
            continue
        choices = [str(choice) for choice in get_args(field.annotation) if choice] if kind is Literal else []
        if not all(choice in meaning.split() for choice in choices):
            meaning += f" One of {', '.join(f'`{choice}`' for choice in choices)}."
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        shown = json.dumps(to_jsonable_python(default), ensure_ascii=False)
        yield Key(f"{prefix}{name}", "" if shown in ("null", '""') else f"`{shown}`", meaning.strip())


def table() -> str:
    rows = ((f"`{key.name}`", key.default, key.meaning.replace("|", "\\|")) for key in keys())
    return f"{HEADER}|---|---|---|\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _meanings(section: type[BaseModel]) -> Iterator[tuple[str, str]]:
    """Read the docstring under each field. pydantic could do this, but it would slow down every start."""
    for base in reversed(section.__mro__):
        if issubclass(base, Section):
            [definition] = ast.parse(inspect.getsource(base)).body
            for pair in pairwise(ast.iter_child_nodes(definition)):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        yield name, " ".join(text.split())


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)
