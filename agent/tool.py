"""A tool is a typed method. Its signature gives the schema, and its docstring the description.

    class Notes:
        @tool(Effect.READ)
        async def read_note(self, context: Context, title: str) -> str:
            '''Read one note.

            Args:
                title: As list_notes shows it.
            '''

A tool says what it does and never asks for permission: that is the gate's job. It raises DeskhandError
to give the model an error that it can act on.
"""

import inspect
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_type_hints

import docstring_parser
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from agent.engine import ToolSchema
from agent.messages import AttachedFile
from agent.system.errors import DeskhandError

_PORTABLE_KEYWORDS = {"type", "description", "required", "enum", "default", "format", "minimum", "maximum"}


class Effect(Enum):
    STEER = auto()
    """Changes nothing but the turn itself."""
    TELL_OWNER = auto()
    READ = auto()
    OPEN_HOST = auto()
    WRITE_FILE = auto()
    WRITE_RECORD = auto()
    """Tasks, memory, identity, schedules."""
    DELEGATE = auto()
    RUN_PROGRAM = auto()
    SEND_WHATSAPP = auto()
    WORK_PHONE = auto()
    CHANGE_DESK = auto()
    """Changes what contacts get: facts, prices, modes, bookings. The owner is always asked."""


@dataclass(frozen=True)
class Intent:
    """The facts about one call, for the gate to judge and the owner to read."""

    summary: str = ""
    """Exactly what will happen. If empty, the arguments are shown."""
    effect: Effect | None = None
    """Set this if the effect differs from call to call."""
    paths: tuple[Path, ...] = ()
    """Absolute, with links followed."""
    command: str = ""
    host: str = ""
    made_up: bool = False
    """The model invented the address. Neither the owner nor a page gave it."""
    only_reminds: bool = False
    """It only schedules a fixed text for the owner, so outside text is no reason to ask."""
    judged_as: str = ""
    """The name of another tool, if the gate should treat this call as that tool."""
    hands_to: tuple[int, ...] = ()
    """The project of each agent or runtime that it hands work to."""
    subject: Any = None
    """Whatever was looked up to write the summary, so that the tool acts on just what was approved."""
    duplicate_key: tuple[object, ...] = ()
    """A key that is equal for calls that do the same thing, even if their arguments differ."""
    is_guess: bool = False
    """Code had to guess what was meant, so the owner is always asked."""
    may_repeat: bool = False
    """An earlier try made a call like this one, and only the owner can tell whether this one is new."""
    options: Mapping[str, "Intent"] = field(default_factory=dict)
    """What may be meant, by its label. The owner picks one, and that is also the approval."""
    key: str = ""
    """Names the approval, so that the tool can show its outcome there. The summary starts with a heading."""


@dataclass(frozen=True)
class Output:
    text: str
    attachments: tuple[AttachedFile, ...] = ()
    is_error: bool = False
    outside_text: bool = False
    """The text holds words from a contact, a screen or a web page."""
    ends_turn: bool = False


@dataclass(frozen=True)
class Tool:
    name: str
    effect: Effect
    signature: "Signature"
    run: Callable[..., Awaitable[str | Output]]
    intend: Callable[..., Awaitable[Intent]] | None = None
    check_setup: Callable[[], object] | None = None
    """Raises DeskhandError while something that the tool needs is not set up."""

    @property
    def missing_setup(self) -> str | None:
        """What the owner has to set up. Until then, the tool is not offered to the model."""
        try:
            if self.check_setup:
                self.check_setup()
        except DeskhandError as error:
            return str(error)
        return None


_REPEATABLE = (Effect.STEER, Effect.READ, Effect.OPEN_HOST)
# The gate treats these as only opening a host, but they can also submit a form.
_SUBMITTING = ("browser_click", "browser_type")


def changes_something(tool: Tool, intent: Intent) -> bool:
    return (intent.effect or tool.effect) not in _REPEATABLE or tool.name in _SUBMITTING


def as_written(arguments: Mapping[str, Any]) -> str:
    """The same text for equal arguments."""
    return json.dumps(arguments, sort_keys=True, ensure_ascii=False, default=str)


class _LeanSchema(GenerateJsonSchema):
    """Leaves out what tells a model nothing. Every token here is paid for on every call."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        if schema.get("default") in (None, "", (), False):
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)


def _portable(schema: JsonSchemaValue, definitions: dict[str, Any]) -> JsonSchemaValue:
    """With only the keywords that every provider takes. The validator still enforces the rest.

    Gemini and Ollama do not follow $ref, Gemini's schemas have no const or exclusive bounds, and llama.cpp
    turns down the whole request over a pattern with no anchors.
    """
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    kept = {key: value for key, value in schema.items() if key in _PORTABLE_KEYWORDS}
    if "const" in schema:
        kept["enum"] = [schema["const"]]
    if "items" in schema:
        kept["items"] = _portable(schema["items"], definitions)
    if "anyOf" in schema:
        kept["anyOf"] = [_portable(each, definitions) for each in schema["anyOf"]]
    if "properties" in schema:
        kept["properties"] = {
            name: _portable(each, definitions) for name, each in schema["properties"].items()
        }
    return kept


class Signature:
    """A method's schema and validator. Built on first use, to keep start-up short."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    @cached_property
    def _doc(self) -> docstring_parser.Docstring:
        return docstring_parser.parse(self._method.__doc__ or "", docstring_parser.Style.GOOGLE)

    @cached_property
    def _model(self) -> type[BaseModel]:
        hints = get_type_hints(self._method, include_extras=True)
        described = {item.arg_name: " ".join((item.description or "").split()) for item in self._doc.params}
        _self, _context, *parameters = inspect.signature(self._method).parameters.values()
        fields: dict[str, Any] = {
            parameter.name: (
                Annotated[hints[parameter.name], Field(description=described.get(parameter.name))],
                ... if parameter.default is parameter.empty else parameter.default,
            )
            for parameter in parameters
        }
        return create_model(self._method.__name__, __config__=ConfigDict(extra="forbid"), **fields)

    @cached_property
    def schema(self) -> ToolSchema:
        generated = self._model.model_json_schema(schema_generator=_LeanSchema)
        parameters = _portable(generated, generated.get("$defs", {}))
        return ToolSchema(self._method.__name__, " ".join((self._doc.description or "").split()), parameters)

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments as the tool takes them, or a DeskhandError that says what is wrong."""
        # Many models write null for an argument that they mean to leave out.
        optional = {name for name, each in self._model.model_fields.items() if not each.is_required()}
        given = {
            name: value for name, value in arguments.items() if value is not None or name not in optional
        }
        try:
            return dict(self._model.model_validate(given))
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
            raise DeskhandError(f"Bad arguments. {'; '.join(problems)}") from None


Method = TypeVar("Method", bound=Callable[..., Awaitable[str | Output]])


def tool(
    effect: Effect, intend: Callable[..., Awaitable[Intent]] | None = None
) -> Callable[[Method], Method]:
    """Declare a method as a tool. `intend` is a method that takes the same arguments and changes nothing."""

    def declare(method: Method) -> Method:
        method.__dict__["declared"] = Tool(method.__name__, effect, Signature(method), method, intend)
        return method

    return declare


def tools_of(*holders: object) -> dict[str, Tool]:
    """The tools that these objects declare, by name, in the order of their source."""
    return {
        found.name: Tool(
            found.name,
            found.effect,
            found.signature,
            partial(found.run, holder),
            partial(found.intend, holder) if found.intend else None,
        )
        for holder in holders
        for member in vars(type(holder)).values()
        if isinstance(found := getattr(member, "declared", None), Tool)
    }
