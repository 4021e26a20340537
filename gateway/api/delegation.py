"""Requests that can come from a program which a turn started, and must stay within that turn's limits."""

from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from agent.jobs.handoffs import check_depth
from agent.turn import Delegation
from gateway.api.bodies import Body
from gateway.api.errors import ApiError


class DelegatedBody(Body):
    mandate: str | None = None
    """What the program found in DESKHAND_MANDATE. It can only narrow."""

    def given(self) -> Delegation:
        try:
            return TypeAdapter(Delegation).validate_json(self.mandate) if self.mandate else Delegation()
        except ValidationError:
            raise ApiError(400, "mandate must be DESKHAND_MANDATE as it was given") from None

    def for_a_turn(self) -> Delegation:
        """A turn that another one orders opens no job, but counts as a hand-off."""
        given = self.given()
        check_depth(given)
        return replace(given.handed_on(), depth=given.depth + bool(self.mandate))
