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

_SPENT_CODES = re.compile(
    r"insufficient_quota|credit_balance_exhausted|blocked_api_access|billing_error"
    r"|\w+_(spend|usage)_limit_(exceeded|reached)"
)
_SPENT_WORDING = {
    400: re.compile(r"usage limits|credit balance"),
    429: re.compile(r"\b(TPD|RPD)\b|free-models-per-day"),
}
_OVERFLOW_CODES = {"context_length_exceeded", "exceed_context_size_error", "request_too_large"}
_OVERFLOW_WORDING = re.compile(
    r"prompt (is )?too long|context (length|window|size|limit)|exceeds the maximum number of tokens"
    r"|too large to process",
    re.I,
)
_GARBLED = {"tool_use_failed", "output_parse_failed"}
# OpenRouter says these with a 404, and llama.cpp with a 500.
_LACKS_ABILITY = re.compile(r"image input|multimodal|support tool use", re.I)
# Errors in the middle of a stream arrive under status 200.
_STATUS_OF_CODE = {
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "invalid_request_error": 400,
    "invalid_prompt": 400,
}


class NoSuchRoute(EngineError):
    """The server is there, and does not speak this protocol."""


@dataclass(frozen=True)
class Refusal:
    """An error response, parsed from any provider's format."""

    status: int
    codes: tuple[str, ...]
    wording: str
    details: str
    parameter: str
    retry_after: float | None

    @classmethod
    def read(cls, status: int, body: Any, retry_after: str | None = None) -> "Refusal":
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
            status = next((code for code in stated if isinstance(code, int) and code >= 400), 500)
        wait = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)", retry_after or "") or re.search(
            r'"retryDelay": "(\d{1,6}(?:\.\d+)?)s"', details
        )
        parameter = re.fullmatch(r"[a-z_.\[\]\d]{1,60}", str(error.get("param") or ""))
        wording = str(error.get("message") or "")
        return cls(
            status,
            codes,
            wording,
            details,
            parameter[0] if parameter else "",
            float(wait[1]) if wait else None,
        )

    @property
    def failure(self) -> Failure:
        if self._is_spent():
            return Failure.SPENT
        # The request exceeds a whole minute's token limit, so waiting will not help.
        if self.wording.startswith("Request too large"):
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
        gone = {"model_not_found", "model_decommissioned"} & set(self.codes)
        if self.status == 404 or gone or "not a valid model" in self.wording:
            return Failure.UNKNOWN_MODEL
        if self.status == 403:
            return Failure.BAD_KEY
        return Failure.UNAVAILABLE if self.status >= 500 or self.status in (408, 409) else Failure.BAD_REQUEST

    @property
    def _is_flagged(self) -> bool:
        """OpenRouter's moderation answers 403, as if the key were at fault."""
        return self.status == 403 and "flagged" in self.wording

    def _is_spent(self) -> bool:
        wording = _SPENT_WORDING.get(self.status)
        return (
            any(_SPENT_CODES.fullmatch(code) for code in self.codes)
            or (self.status == 402 and self.retry_after is None)
            or (self.status == 429 and bool(re.search(r'"quotaId": "[^"]*PerDay', self.details)))
            or bool(wording and wording.search(self.wording))
        )

    def as_error(self, endpoint: Endpoint, model: str) -> EngineError:
        provider, failure = endpoint.provider, self.failure
        cause = " ".join(filter(None, [f"HTTP {self.status}", *self.codes[:1], self.parameter]))
        about_model = re.search(r"model|no endpoints", f"{self.wording} {self.codes}", re.I)
        if self.status in (404, 405) and not about_model:
            message = (
                f"{endpoint.host} has no model API at that path ({cause}): check engines.{provider}.base_url"
            )
            return NoSuchRoute(Failure.NOT_CONFIGURED, message)
        if failure is Failure.UNKNOWN_MODEL:
            return unknown_model(endpoint, model)
        full = f"{provider}:{model}"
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
        # Groq answers 400 when the model garbles a call, which it seldom does twice.
        passing = failure in (Failure.RATE_LIMITED, Failure.UNAVAILABLE) or _GARBLED & set(self.codes)
        return EngineError(failure, message, (self.retry_after or 0) if passing else None)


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
