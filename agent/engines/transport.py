"""JSON to and from a provider, through its official SDK.

The SDK brings authentication, versions, proxies, pooling and event streams. Its typed layer is skipped: it
costs several milliseconds a call on a long history, and drops the fields that compatible providers add.
"""

import asyncio
import importlib
import json
import logging
import ssl
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from typing import Any, TypeVar

from pydantic_core import PydanticSerializationError, to_json

from agent.config.providers import Endpoint
from agent.engine import EngineError, Failure
from agent.engines.failures import ErrorResponse, Unreachable

log = logging.getLogger(__name__)

Json = dict[str, Any]

_Event = TypeVar("_Event")
_CONNECT_SECONDS = 5


class Transport:
    def __init__(self, endpoint: Endpoint) -> None:
        """Slow, since it imports the SDK: call it in a thread."""
        import aiohttp
        import httpx2

        self.endpoint = endpoint
        self._http = httpx2
        self._broken_link = (TimeoutError, httpx2.RequestError, aiohttp.ClientError)
        self._proxy_failure = (aiohttp.ClientProxyConnectionError, aiohttp.ClientHttpProxyError)
        is_anthropic = endpoint.api == "messages"
        self._sdk = importlib.import_module("anthropic" if is_anthropic else "openai")
        self._event_stream = _noting_the_end(self._sdk.AsyncStream)[object]
        # At debug level the SDKs log whole requests.
        logging.getLogger(self._sdk.__name__).setLevel(logging.INFO)
        try:
            # It uses less CPU per call than the default client, but it refuses a password in the address.
            address = httpx2.URL(endpoint.base_url)
            http_client = self._sdk.DefaultAioHttpClient(
                auth=(address.username, address.password) if address.userinfo else None
            )
        except (OSError, ValueError, httpx2.InvalidURL):
            suspects = f"engines.{endpoint.provider}.base_url, SSL_CERT_FILE and the proxy variables"
            raise EngineError(
                Failure.NOT_CONFIGURED, f"Cannot call {endpoint.provider}: check {suspects}"
            ) from None
        self._client = (self._sdk.AsyncAnthropic if is_anthropic else self._sdk.AsyncOpenAI)(
            # Without a key, the SDK would read its provider's key from the environment and send it here.
            api_key=endpoint.key or "none",
            base_url=address.copy_with(username="", password=""),
            max_retries=0,
            http_client=http_client,
            timeout=httpx2.Timeout(endpoint.settings.timeout_seconds, connect=_CONNECT_SECONDS),
        )

    async def get(self, path: str, model: str) -> Any:
        with self._translated(model):
            return await self._client.get(path, cast_to=object)

    async def post(self, path: str, body: Json) -> Json:
        with self._translated(body["model"]):
            # Some providers keep a stalled request alive with blank lines, which defeats a read timeout.
            async with asyncio.timeout(self.endpoint.settings.timeout_seconds):
                answer = await self._client.post(path, cast_to=object, content=_encoded(body))
        return self.checked(_storable(answer), body["model"])

    async def stream_events(self, path: str, body: Json, on_event: Callable[[Json], None]) -> bool:
        """Return whether the server marked the end with [DONE]."""
        with self._translated(body["model"]):
            content = _encoded(body | {"stream": True})
            stream = await self._client.post(
                path, cast_to=object, content=content, stream=True, stream_cls=self._event_stream
            )
            async with stream, self._unless_stalled() as progressed:
                # Some servers answer a request for a stream with one JSON object, often an error.
                is_json = "json" in stream.response.headers.get("content-type", "")
                if is_json and (whole := await stream.response.aread()).lstrip().startswith(b"{"):
                    on_event(self.checked(_storable(json.loads(whole)), body["model"]))
                    return True
                async for event in stream:
                    if event.get("type") != "keepalive":
                        progressed()
                    on_event(self.checked(_storable(event), body["model"]))
            return bool(stream.marked_done)

    async def stream_lines(self, path: str, body: Json, on_line: Callable[[Json], None]) -> None:
        with self._translated(body["model"]):
            content = _encoded(body | {"stream": True})
            response = await self._client.post(
                path, cast_to=self._http.Response, content=content, stream=True
            )
            try:
                async with self._unless_stalled() as progressed:
                    async for line in response.aiter_lines():
                        if line.strip():
                            progressed()
                            on_line(self.checked(_storable(json.loads(line)), body["model"]))
            finally:
                await response.aclose()

    def checked(self, answer: Json, model: str) -> Json:
        """Raise the error that an answer carries in spite of its status 200."""
        if answer.get("error") or answer.get("object") == "error":
            raise self._refused(ErrorResponse.read(200, answer), model)
        return answer

    async def close(self) -> None:
        await self._client.close()

    @asynccontextmanager
    async def _unless_stalled(self) -> AsyncIterator[Callable[[], None]]:
        """Pings and comments keep a stalled stream open, so only real content resets the timeout."""
        seconds, loop = self.endpoint.settings.timeout_seconds, asyncio.get_running_loop()
        async with asyncio.timeout(seconds) as limit:
            yield lambda: limit.reschedule(loop.time() + seconds)

    @contextmanager
    def _translated(self, model: str) -> Iterator[None]:
        provider, host = self.endpoint.provider, self.endpoint.host
        try:
            yield
        except (self._sdk.APIConnectionError, *self._broken_link) as error:
            if _comes_from(error, TimeoutError):
                remedy = f"check it, or raise engines.{provider}.timeout_seconds"
                raise EngineError(Failure.UNAVAILABLE, f"{provider} at {host} timed out: {remedy}") from None
            if _comes_from(error, ssl.SSLCertVerificationError):
                remedy = (
                    "its certificate is not trusted. Check the date, or name its authority in SSL_CERT_FILE"
                )
            elif _comes_from(error, self._proxy_failure):
                remedy = "check the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY"
            else:
                remedy = f"check the connection and engines.{provider}.base_url"
            message = f"Cannot reach {provider} at {host}: {remedy}"
            raise Unreachable(Failure.UNAVAILABLE, message, retry_after=0) from None
        except self._sdk.APIStatusError as error:
            refusal = ErrorResponse.read(
                error.status_code, error.body, error.response.headers.get("retry-after")
            )
            raise self._refused(refusal, model) from None
        except self._sdk.APIError as error:
            raise self._refused(ErrorResponse.read(200, error.body), model) from None

    def _refused(self, refusal: ErrorResponse, model: str) -> EngineError:
        key = self.endpoint.key
        log.debug(
            "%s said: %.500r",
            self.endpoint.host,
            refusal.wording.replace(key, "…") if key else refusal.wording,
        )
        return refusal.as_error(self.endpoint, model)


def _noting_the_end(sdk_stream: Any) -> Any:
    """The SDK hides [DONE]. Where a server gives no finish reason, only that shows an answer to be whole."""

    class EventStream(sdk_stream[_Event]):  # type: ignore[misc]
        marked_done = False

        async def _iter_events(self) -> AsyncIterator[Any]:
            async with aclosing(super()._iter_events()) as events:
                async for event in events:
                    self.marked_done |= event.data.startswith("[DONE]")
                    yield event

    return EventStream


def _comes_from(error: BaseException | None, kind: type | tuple[type, ...]) -> bool:
    """Checks the error's causes, because the SDKs report every lost connection as a timeout."""
    return error is not None and (isinstance(error, kind) or _comes_from(error.__cause__, kind))


def _storable(answer: Json) -> Any:
    """Replace lone surrogates (half an emoji). JSON allows them, but stores and messengers do not."""
    return json.loads(_encoded(answer))


def _encoded(body: Json) -> bytes:
    try:
        return to_json(body)  # Several times as fast as json, on a history that is sent again at each step.
    except PydanticSerializationError:  # A lone surrogate, as a file's name can hold.
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")
