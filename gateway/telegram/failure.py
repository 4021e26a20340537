"""The ways in which a call to Telegram fails."""

from enum import StrEnum

from agent.system.errors import DeskhandError


class BotError(StrEnum):
    UNREACHABLE = "unreachable"
    RATE_LIMITED = "rate_limited"
    CONFLICT = "conflict"
    BAD_TOKEN = "bad_token"
    BLOCKED = "blocked"
    REFUSED = "refused"
    """This request will never be accepted as it is."""


_EXPLANATIONS = {
    BotError.UNREACHABLE: "Telegram cannot be reached ({cause})",
    BotError.RATE_LIMITED: "Telegram asked for a pause ({cause})",
    BotError.CONFLICT: "Another program or a webhook gets this bot's messages: stop it, or use a new bot",
    BotError.BAD_TOKEN: "Telegram rejects the bot's token: set telegram.token to the one from @BotFather",
    BotError.BLOCKED: "The bot may not write to this person: they must open its chat and press Start",
    BotError.REFUSED: "Telegram refused it ({cause})",
}


class TelegramFailure(DeskhandError):
    def __init__(self, trouble: BotError, cause: str = "", retry_after: float = 0) -> None:
        super().__init__(_EXPLANATIONS[trouble].format(cause=cause))
        self.trouble = trouble
        self.cause = cause
        self.retry_after = retry_after


def backoff(failures: int) -> float:
    """Seconds to wait after this many failures in a row."""
    return min(30, 1 << min(failures - 1, 5))
