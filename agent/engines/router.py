"""The engine that the loop gets: it picks a model, retries, falls back, and keeps to the spend limits."""

import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agent.config.model_id import ModelId
from agent.config.providers import Endpoint, endpoint_of
from agent.config.settings import CoreSettings
from agent.engine import Completion, EngineError, Failure, ModelChoice, Request, TextSink
from agent.engines.attachments import attachments_in, leave_out
from agent.engines.availability import Availability
from agent.engines.connections import Connections
from agent.engines.failures import OverPlanLimit
from agent.engines.routes import ASSISTANTS_TURN, Route, route_for
from agent.spend.breaker import Notify
from agent.spend.meter import Meter
from agent.system.clock import Clock
from agent.system.home import Home

log = logging.getLogger(__name__)

_RATE_LIMIT_WAITS = (1, 3)
_ONE_MORE_TRY = (0.5,)
_LONGEST_WAIT_SECONDS = 20

Failures = dict[ModelId, EngineError]


class Router:
    def __init__(
        self, home: Home, settings: Callable[[], CoreSettings], clock: Clock, notify: Notify
    ) -> None:
        self._settings = settings
        self._clock = clock
        self._connections = Connections()
        self._availability = Availability(self._connections, clock)
        self.meter = Meter(home, settings, clock, notify)

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        route = route_for(request, self._settings().super_agent)
        stream = _RetryStream(on_text) if on_text else None
        failures: Failures = {}
        seconds, started = request.choice.seconds, self._clock.now()
        async for model, endpoint in self._candidates(route, failures):
            began = self._clock.now()
            try:
                asking = self._ask_with_retries(model, endpoint, request, stream, model == route.models[-1])
                if seconds and any(other not in failures for other in route.models if other != model):
                    asking = self._within((started + seconds - began) / 2, model, asking)
                completion = await asking
            except OverPlanLimit as error:
                failures[model] = error
            except EngineError as error:
                if error.failure in (Failure.PAUSED, Failure.OVERFLOW):
                    raise
                await self._learn_from(error, model, endpoint, self._clock.now() - began)
                failures[model] = error
                if error.failure is Failure.SPENT and not route.passes_spent:
                    raise
            else:
                notes = [
                    f"{model.plain} stood in. {why}" for other, why in failures.items() if other != model
                ]
                return replace(completion, notes=(*completion.notes, *notes[:1]))
        return await self._without_attachments(request, stream, failures)

    async def warm_up(self) -> None:
        """Load the first model's SDK and the prices, so that the first turn does not wait for them."""
        with suppress(EngineError):
            model = route_for(ASSISTANTS_TURN, self._settings().super_agent).models[0]
            endpoint = endpoint_of(model.provider, self._settings().engines)
            await self._connections.prepare(endpoint)
            await self.meter.recorder.load_prices(endpoint)

    async def health(self, only: tuple[str, ...] = ()) -> dict[str, Any]:
        """The state of the assistant's models, or of the given ones. It makes only free requests.

        A fallback is checked only if the models before it fail, so an unused provider gets no traffic.
        """
        try:
            request = replace(ASSISTANTS_TURN, choice=ModelChoice(only=only))
            route = route_for(request, self._settings().super_agent)
        except EngineError as error:
            return {"ok": False, "problem": str(error), "failure": error.failure}
        problems: dict[str, EngineError | None] = {}
        active = None
        for model in route.models:
            problems[model.plain] = problem = await self._problem(model, check=active is None)
            active = active or (None if problem else model.plain)
        first, paused = next(iter(problems.values())), await self.meter.breaker.pauses_in_force()
        return {
            "ok": not first and not paused,
            "active": active,
            "problem": str(first) if first else None,
            "failure": first.failure if first else None,
            "models": {model: str(problem or "ok") for model, problem in problems.items()},
            "paused": paused,
        }

    async def check(self, model: ModelId) -> EngineError | None:
        """Why the model cannot be used right now, found out with a free request."""
        timeout_ms = self._settings().super_agent.model_fallback.health_timeout_ms
        try:
            return await self._connections.check(self._endpoint(model), model, timeout_ms)
        except EngineError as error:
            return error

    async def close(self) -> None:
        await self._availability.close()
        await self._connections.close()

    async def _candidates(self, route: Route, failures: Failures) -> AsyncIterator[tuple[ModelId, Endpoint]]:
        """The route's models. Those that seem down come last but are kept, as a check can be wrong."""
        timeout_ms = self._settings().super_agent.model_fallback.health_timeout_ms
        failing = []
        for model in route.models:
            try:
                endpoint = self._endpoint(model)
            except EngineError as error:
                if error.failure is Failure.SPENT and not route.passes_spent:
                    raise
                failures[model] = error
                continue
            is_last = model == route.models[-1]
            if not is_last and (
                reason_to_skip := await self._availability.reason_to_skip(endpoint, model, timeout_ms)
            ):
                failures[model] = reason_to_skip
                failing.append((model, endpoint))
            else:
                yield model, endpoint
        for candidate in failing:
            yield candidate

    async def _within(
        self, seconds: float, model: ModelId, asking: Coroutine[Any, Any, Completion]
    ) -> Completion:
        try:
            return await self._clock.within(seconds, asking)
        except TimeoutError:
            raise EngineError(
                Failure.UNAVAILABLE, f"{model.plain} gave no answer in {seconds:.0f} seconds"
            ) from None

    async def _ask_with_retries(
        self,
        model: ModelId,
        endpoint: Endpoint,
        request: Request,
        stream: "_RetryStream | None",
        is_last: bool,
    ) -> Completion:
        """Retry errors that have a retry_after. Retry an outage only if it is new and no model is left."""
        is_news = self._availability.last_failure(endpoint, model) is None
        waits = {
            Failure.RATE_LIMITED: iter(_RATE_LIMIT_WAITS),
            Failure.UNAVAILABLE: iter(_ONE_MORE_TRY if is_last and is_news else ()),
            Failure.BAD_REQUEST: iter(_ONE_MORE_TRY),
        }
        while True:
            try:
                async with self.meter.counting(request.origin, model, endpoint) as entry:
                    on_text = stream.next_attempt() if stream else None
                    exchange = self._connections.complete(endpoint, model, request, on_text)
                    completion = await (
                        exchange if is_last else self._availability.unless_down(exchange, endpoint, model)
                    )
                    entry.usage = completion.usage
                self._availability.answered(endpoint, model)
                return completion
            except EngineError as error:
                wait = next(waits[error.failure], None) if error.failure in waits else None
                if wait is None or error.retry_after is None or error.retry_after > _LONGEST_WAIT_SECONDS:
                    raise
                await self._clock.sleep(error.retry_after or wait)

    async def _learn_from(
        self, error: EngineError, model: ModelId, endpoint: Endpoint, wasted: float
    ) -> None:
        log.warning("%s", error)
        if error.failure is Failure.SPENT:
            await self.meter.cool_down(model, endpoint)
        elif error.failure is not Failure.BAD_REQUEST:
            self._availability.failed(endpoint, model, error, wasted)

    async def _without_attachments(
        self, request: Request, stream: "_RetryStream | None", failures: Failures
    ) -> Completion:
        """The last attempt. Without it, one photo would break a text-only model's conversation forever."""
        refusals = [error for error in failures.values() if error.failure is Failure.BAD_REQUEST]
        if refusals and attachments_in(request.messages):
            if request.choice.needs_attachments:
                raise refusals[0]
            bare = replace(request, messages=leave_out(request.messages, lambda _: True))
            completion = await self.complete(bare, stream.next_attempt() if stream else None)
            note = f"{completion.model} did not take the attachments, and answered without them."
            return replace(completion, notes=(*completion.notes, note))
        errors = list(failures.values())
        # After an overflow the loop shortens the conversation, which a small plan may then take.
        is_too_long = any(error.failure is Failure.OVERFLOW for error in errors)
        failure = Failure.OVERFLOW if is_too_long else errors[0].failure
        raise EngineError(failure, ". ".join(dict.fromkeys(map(str, errors))))

    def _endpoint(self, model: ModelId) -> Endpoint:
        """Raises EngineError if the model is not set up, or is cooling down."""
        endpoint = endpoint_of(model.provider, self._settings().engines)
        self.meter.refuse_if_spent(model, endpoint)
        return endpoint

    async def _problem(self, model: ModelId, check: bool) -> EngineError | None:
        try:
            endpoint = self._endpoint(model)
            if check:
                return await self._availability.problem(endpoint, model)
        except EngineError as error:
            return error
        return self._availability.last_failure(endpoint, model)


class _RetryStream:
    """Streamed text cannot be taken back, so a retried answer starts in a new paragraph."""

    def __init__(self, on_text: TextSink) -> None:
        self._on_text = on_text
        self._spoken = False

    def next_attempt(self) -> TextSink:
        if self._spoken:
            self._on_text("\n\n")
        self._spoken = False
        return self._say

    def _say(self, text: str) -> None:
        self._spoken = True
        self._on_text(text)
