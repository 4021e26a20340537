"""Turns every failure into a JSON response {error} with a fitting status."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from agent.engine import EngineError, Failure
from agent.gate import Refused
from agent.language import Language, Sentence, in_language
from agent.store.failure import StorageFailure
from agent.system.errors import DeskhandError

log = logging.getLogger(__name__)

_ENGINE_STATUS = {
    Failure.NOT_CONFIGURED: 503,
    Failure.UNKNOWN_MODEL: 400,
    Failure.OVERFLOW: 413,
    Failure.RATE_LIMITED: 429,
    Failure.SPENT: 429,
    Failure.PAUSED: 429,
}


class ApiError(DeskhandError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@contextmanager
def or_not_found() -> Iterator[None]:
    """Wrap the look-up of the thing that the URL names, so that a failure becomes a 404."""
    try:
        yield
    except DeskhandError as error:
        raise ApiError(404, str(error)) from None


def as_api_error(error: Exception) -> ApiError:
    match error:
        case ApiError():
            return error
        case EngineError():
            return ApiError(_ENGINE_STATUS.get(error.failure, 502), str(error))
        case Refused():
            return ApiError(403, str(error))
        case StorageFailure():
            return ApiError(503, str(error))
        case DeskhandError():
            return ApiError(400, str(error))
        case web.HTTPException():
            return ApiError(error.status, error.reason)
    log.error("A request failed", exc_info=error)
    return ApiError(
        500, Sentence("Deskhand failed with {kind}: see `deskhand daemon logs`", kind=type(error).__name__)
    )


def errors_as_json(language: Callable[[], Language]) -> Middleware:
    @web.middleware
    async def answer(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except web.HTTPRedirection:
            raise
        except Exception as error:
            failure = as_api_error(error)
            # A Basic challenge would make a browser keep the token, and send it for any page that asked.
            headers = {"WWW-Authenticate": "Bearer"} if failure.status == 401 else {}
            if isinstance(error, web.HTTPMethodNotAllowed):
                headers["Allow"] = error.headers["Allow"]
            message = in_language(language(), error if isinstance(error, DeskhandError) else failure)
            return web.json_response({"error": message}, status=failure.status, headers=headers)

    return answer
