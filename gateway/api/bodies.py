"""Reading a request's body, and the numbers in its address, within their limits."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, TypeVar

from aiohttp import web
from pydantic import AfterValidator, BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from agent.config.section import unknown_key
from agent.jobs.handoffs import check_depth
from agent.turn import Delegation
from gateway.api.errors import ApiError

MAX_BODY_BYTES = 4_000_000
_ARRIVAL_SECONDS = 30


class Body(BaseModel):
    """An unknown key is an error: with a mistyped `channel`, an alert would otherwise start a turn."""

    model_config = ConfigDict(extra="forbid", alias_generator=to_camel, allow_inf_nan=False, defer_build=True)


Schema = TypeVar("Schema", bound=Body)


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


Text = Annotated[str, AfterValidator(_not_blank)]


async def body_of(request: web.Request, schema: type[Schema]) -> Schema:
    return parse_body(await read_body(request), schema)


async def read_body(request: web.Request, limit: int = MAX_BODY_BYTES) -> bytes:
    """Read as much of the body as arrives intact, but at most one byte more than the limit."""
    body = bytearray()
    with suppress(TimeoutError, web.RequestPayloadError):
        async with asyncio.timeout(_ARRIVAL_SECONDS):
            while len(body) <= limit and (chunk := await request.content.read(limit + 1 - len(body))):
                body += chunk
    return bytes(body)


def parse_body(body: bytes, schema: type[Schema]) -> Schema:
    """pydantic's parser also bounds nesting, at 200 levels."""
    if len(body) > MAX_BODY_BYTES:
        raise ApiError(413, f"The body is larger than the limit of {MAX_BODY_BYTES:,} bytes")
    try:
        return schema.model_validate_json(body.removeprefix(b"\xef\xbb\xbf").strip() or b"{}")
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
    if not problem["loc"]:
        raise ApiError(400, f"The body must be one JSON object ({problem['msg']})")
    if problem["type"] == "extra_forbidden" and len(problem["loc"]) == 1:
        raise ApiError(400, unknown_key(problem["loc"], [to_camel(name) for name in schema.model_fields]))
    complaint = problem["msg"].removeprefix("Value error, ")
    raise ApiError(400, f"{'.'.join(map(str, problem['loc']))}: {complaint}")


def whole_number(text: str, digits: int = 18) -> int | None:
    """Return None unless the text is a number of at most this many digits. Any 18 digits fit in SQLite."""
    return int(text) if text.isdecimal() and len(text) <= digits else None


class DelegatedBody(Body):
    mandate: str | None = None
    """The value of DESKHAND_MANDATE that the program was given. It can only reduce what is allowed."""

    def given(self) -> Delegation:
        try:
            return TypeAdapter(Delegation).validate_json(self.mandate) if self.mandate else Delegation()
        except ValidationError:
            raise ApiError(400, "mandate must be DESKHAND_MANDATE as it was given") from None

    def for_a_turn(self) -> Delegation:
        """A turn that another turn starts has no job, but it counts towards the limit on hand-off depth."""
        given = self.given()
        check_depth(given)
        return replace(given.handed_on(), depth=given.depth + bool(self.mandate))
