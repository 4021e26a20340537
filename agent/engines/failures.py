"""What a provider's error means, and what the owner can do about it.

A provider's own wording may quote the key or the prompt, so it is never passed on. Status and code decide;
wording counts only where a provider gives two meanings one code.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

from agent.config.providers import Endpoint
from agent.engine import EngineError, Failure
from agent.engines.quirks import Adjustable, output_tokens_in, quirk_in

_WORDING_CHARS = 2000
_SPENT_CODES = re.compile(
    r"insufficient_quota|credit_balance_exhausted|blocked_api_access|billing_error"
    r"|\w+_(spend|usage)_limit_(exceeded|reached)"
)
_SPENT_WORDING = {
    400: re.compile(r"usage limits|credit balance"),
    403: re.compile(r"Key limit exceeded"),
    429: re.compile(r"\b(TPD|RPD)\b|free-models-per-day"),
}
_OVERFLOW_CODES = {"context_length_exceeded", "exceed_context_size_error", "request_too_large"}
_OVERFLOW_WORDING = re.compile(
    r"prompt (is )?too long|context (length|window|size|limit)|exceeds the maximum number of tokens"
    r"|too large to process|maximum model length|reduce the length of the messages",
    re.I,
)
_GARBLED = re.compile(
    r"tool_use_failed|output_parse_failed|(error parsing|failed to parse) (tool call|input at pos)", re.I
)
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|model_decommissioned|not a valid model|invalid.model|model not exist", re.I
)
# Causes whose status would lead to the wrong advice. A message may name {provider} and {model}.
_KNOWN_CAUSES = (
    (
        r"data policy",
        Failure.NOT_CONFIGURED,
        "Your privacy settings at {provider} allow no provider of {model}: choose another model, "
        "or change them at openrouter.ai/settings/privacy",
    ),
    (
        r"unsupported_country|location is not supported|not (available|supported) in your (region|country)"
        r"|^Request not allowed|check your network settings",
        Failure.UNAVAILABLE,
        "{provider} does not serve this country, region or network: use another provider, or check your VPN",
    ),
    (
        r"more system memory|out of memory|insufficient system resources|unable to allocate"
        r"|resource limitations|process has terminated: signal: killed",
        Failure.UNAVAILABLE,
        "{provider} has too little memory for {model}: close other programs, "
        "or use a smaller model or context",
    ),
    (
        r"no models? loaded",
        Failure.UNKNOWN_MODEL,
        "{provider} has no model loaded: load {model} there",
    ),
    (
        r"--jinja|--enable-auto-tool-choice",
        Failure.BAD_REQUEST,
        "{provider} was started without tool calls: start llama.cpp with --jinja, "
        "or vLLM with --enable-auto-tool-choice and --tool-call-parser",
    ),
    (
        r"must be verified|model_terms_required|model_permission_blocked|SERVICE_DISABLED",
        Failure.NOT_CONFIGURED,
        "Your account may not use {model} yet: allow it on {provider}'s site, or choose another model",
    ),
)
# OpenRouter says these with a 404, and llama.cpp with a 500.
_LACKS_ABILITY = re.compile(r"image input|multimodal|support tool use", re.I)
# Errors in the middle of a stream arrive under status 200.
_STATUS_OF_CODE = {
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "context_length_exceeded": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
}


class NoSuchRoute(EngineError):
    """The server is there, and does not speak this protocol."""


class Unreachable(EngineError):
    """No connection was made. A free check fails in the same way, so it can tell when this is over."""


class OverPlanLimit(EngineError):
    """The request is larger than the plan allows in a minute. Another model may take it as it is."""


@dataclass(frozen=True)
class ErrorResponse:
    """An error response, parsed from any provider's format."""

    status: int
    codes: tuple[str, ...]
    wording: str
    details: str
    parameter: str
    retry_after: float | None

    @classmethod
    def read(cls, status: int, body: Any, retry_after: str | None = None) -> "ErrorResponse":
        error = body[0] if isinstance(body, list) and body else body
        error = error.get("error", error) if isinstance(error, dict) else error
        if not isinstance(error, dict):
            error = {"message": error}
        details = json.dumps(error.get("details"))
        named = [
            *re.findall(r'"(?:error_code|reason)": "(\w+)"', details),
            error.get("code"),
            error.get("type"),
        ]
        codes = tuple(
            code for code in named if isinstance(code, str) and re.fullmatch(r"[A-Za-z_]{1,60}", code)
        )
        if status < 400:
            stated = [_STATUS_OF_CODE.get(code) for code in codes] + [error.get("code")]
            status = next((int(str(code)) for code in stated if re.fullmatch(r"[45]\d\d", str(code))), 500)
        wait = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)", retry_after or "") or re.search(
            r'"retryDelay": "(\d{1,6}(?:\.\d+)?)s"', details
        )
        parameter = re.fullmatch(r"[a-z_.\[\]\d]{1,60}", str(error.get("param") or ""))
        return cls(
            status,
            codes,
            _wording(error),
            details,
            parameter[0] if parameter else "",
            float(wait[1]) if wait else None,
        )

    @property
    def failure(self) -> Failure:
        if self._is_spent():
            return Failure.SPENT
        if self._is_over_plan_limit:
            return Failure.OVERFLOW
        if self.status in (402, 429):
            return Failure.RATE_LIMITED
        if "api.model.read" in self.wording:  # A restricted OpenAI key may still make calls.
            return Failure.BAD_REQUEST
        if self.status == 401 or "API_KEY_INVALID" in self.codes or "valid API key" in self.wording:
            return Failure.BAD_KEY
        if self.status == 413 or _OVERFLOW_CODES & set(self.codes) or _OVERFLOW_WORDING.search(self.wording):
            return Failure.OVERFLOW
        if _LACKS_ABILITY.search(self.wording) or self._is_flagged:
            return Failure.BAD_REQUEST
        if self.status == 404 or _NO_SUCH_MODEL.search(self._everything):
            return Failure.UNKNOWN_MODEL
        if self.status == 403:
            return Failure.BAD_KEY
        # Groq answers 498 when it has no capacity.
        is_passing = self.status >= 500 or self.status in (408, 409, 424, 498)
        return Failure.UNAVAILABLE if is_passing else Failure.BAD_REQUEST

    @property
    def _everything(self) -> str:
        return " ".join([self.wording, *self.codes, self.parameter])

    @property
    def _is_over_plan_limit(self) -> bool:
        """The request exceeds a whole minute's token limit, so waiting will not help."""
        return self.wording.startswith("Request too large for") or (
            self.status == 413 and "rate_limit_exceeded" in self.codes
        )

    @property
    def _is_flagged(self) -> bool:
        """OpenRouter's moderation answers 403, as if the key were at fault."""
        by_code = {"content_filter", "content_policy_violation"} & set(self.codes)
        return (
            bool(by_code)
            or (self.status == 403 and "flagged" in self.wording)
            or "Exists Risk" in self.wording
        )

    def _is_spent(self) -> bool:
        wording = _SPENT_WORDING.get(self.status)
        return (
            any(_SPENT_CODES.fullmatch(code) for code in self.codes)
            or (self.status == 402 and self.retry_after is None)
            or (self.status == 429 and bool(re.search(r'"quotaId": "[^"]*PerDay', self.details)))
            or bool(wording and wording.search(self.wording))
        )

    def as_error(self, endpoint: Endpoint, model: str) -> EngineError:
        error = self._explained(endpoint, model)
        is_about_form = self.status in (400, 422, 500) and not _GARBLED.search(self._everything)
        quirk = quirk_in(self._everything) if is_about_form else None
        output_tokens = output_tokens_in(self.wording)
        return Adjustable(error, quirk, output_tokens) if quirk or output_tokens else error

    def _explained(self, endpoint: Endpoint, model: str) -> EngineError:
        provider, failure = endpoint.provider, self.failure
        cause = " ".join(filter(None, [f"HTTP {self.status}", *self.codes[:1], self.parameter]))
        # This comes first, because such an error quotes the model's own words. Groq's 422 means the same.
        if _GARBLED.search(self._everything) or (provider == "groq" and self.status == 422):
            return garbled(endpoint, model)
        for pattern, kind, advice in _KNOWN_CAUSES:
            if re.search(pattern, self._everything, re.I):
                return EngineError(kind, f"{advice.format(provider=provider, model=model)} ({cause})")
        about_model = re.search(r"model|no endpoints", f"{self.wording} {self.codes}", re.I)
        if self.status in (404, 405) and not about_model:
            message = (
                f"{endpoint.host} has no model API at that path ({cause}): check engines.{provider}.base_url"
            )
            return NoSuchRoute(Failure.NOT_CONFIGURED, message)
        if failure is Failure.UNKNOWN_MODEL:
            return unknown_model(endpoint, model)
        full = f"{provider}:{model}"
        if failure is Failure.OVERFLOW and self._is_over_plan_limit:
            return OverPlanLimit(
                failure,
                f"The request has more tokens than your plan allows {full} per minute ({cause}): "
                "start a new conversation, add a fallback model, or raise the plan",
            )
        if self._is_flagged:
            return EngineError(failure, f"{provider}'s moderation refused this text ({cause})")
        message = {
            Failure.SPENT: f"The plan behind {full} is spent ({cause}): add credit, "
            "then run `deskhand usage resume`",
            Failure.RATE_LIMITED: f"{full} is rate limited ({cause}): try again shortly",
            Failure.BAD_KEY: f"{provider} turned down the key ({cause}): run `deskhand model key {provider}`",
            Failure.OVERFLOW: f"The conversation is too long for {full}: start a new one, "
            "or use a larger context",
            Failure.UNAVAILABLE: f"{provider} is failing ({cause}): try again later",
            Failure.BAD_REQUEST: f"{full} turned down the request ({cause}): check that it takes tools and "
            "the effort that is set",
        }[failure]
        passing = failure in (Failure.RATE_LIMITED, Failure.UNAVAILABLE)
        return EngineError(failure, message, (self.retry_after or 0) if passing else None)


def _wording(error: dict[str, Any]) -> str:
    message = error.get("message") or error.get("detail") or ""
    if isinstance(message, dict):
        message = message.get("detail") or message
    if isinstance(message, list):
        # A list of invalid fields. Each repeats its input, which must not be taken for the server's words.
        message = [(each.get("loc"), each.get("msg")) for each in message if isinstance(each, dict)]
    # OpenRouter says only "Provider returned error", and puts the provider's own error here.
    metadata = error.get("metadata")
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    return f"{message} {raw or ''}".strip()[:_WORDING_CHARS]


def garbled(endpoint: Endpoint, model: str) -> EngineError:
    """It is retried, because a model seldom does this twice."""
    message = (
        f"{endpoint.provider}:{model} wrote a tool call that cannot be read: try again, or use another model"
    )
    return EngineError(Failure.BAD_REQUEST, message, retry_after=0)


def interrupted(endpoint: Endpoint) -> EngineError:
    message = f"{endpoint.provider} failed in the middle of an answer: try again later"
    return EngineError(Failure.UNAVAILABLE, message, retry_after=0)


def unknown_model(endpoint: Endpoint, model: str) -> EngineError:
    remedy = f"run `ollama pull {model}`, or " if endpoint.api == "ollama" else ""
    return EngineError(
        Failure.UNKNOWN_MODEL,
        f"{endpoint.provider} has no model {model!r}: {remedy}correct its name "
        "in super_agent.model, or wherever it is set",
    )


def too_slow(endpoint: Endpoint, timeout_ms: int) -> EngineError:
    return EngineError(
        Failure.UNAVAILABLE,
        f"{endpoint.provider} did not answer its health check in {timeout_ms} ms "
        "(super_agent.model_fallback.health_timeout_ms)",
    )


def unreadable(endpoint: Endpoint) -> EngineError:
    return EngineError(
        Failure.UNAVAILABLE,
        f"{endpoint.host} gave a broken or unfinished answer: try again, or check "
        f"engines.{endpoint.provider}.base_url",
    )
