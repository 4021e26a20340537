"""Chats that did not open: when each is tried again, and when the owner is told."""

from dataclasses import dataclass

from agent.system.clock import DAY, HOUR
from gateway.whatsapp.model import ListedChat, OpenFailure

FIRST_PAUSE_SECONDS = 300.0
LONGEST_PAUSE_SECONDS = 6 * HOUR


@dataclass
class _Failure:
    pause: float
    retry_at: float
    visit_id: int | None
    """The visit that took the row's badge. It says how many messages are still to be read."""


class UnopenedChats:
    """The chats of one phone that could not be opened. After a restart, each is tried once more."""

    def __init__(self) -> None:
        self._failures: dict[tuple[str, str, str], _Failure] = {}
        self._told: set[str] = set()
        self.lost_in_a_row: set[str] = set()
        """The titles that opened on an unknown screen and lost their badge, since a chat was last read."""
        self.archived: set[str] = set()
        """The waiting list's entries whose title only a search finds. They are not searched for again."""

    def is_paused(self, row: ListedChat, now: float) -> bool:
        """Whether it is too soon to try this row again. A row that has changed is tried at once."""
        failure = self._failures.get(_row_key(row))
        return failure is not None and failure.retry_at - failure.pause <= now < failure.retry_at

    def has_unread(self, row: ListedChat) -> bool:
        """Whether the row lost its badge, and its messages were never read."""
        failure = self._failures.get(_row_key(row))
        return failure is not None and failure.visit_id is not None

    @property
    def visit_ids(self) -> set[int]:
        return {each.visit_id for each in self._failures.values() if each.visit_id is not None}

    def note_failure(self, row: ListedChat, cause: OpenFailure, now: float, *, lost_in: int | None) -> bool:
        """Whether to tell the owner: once for a chat, and again only when more messages lose their badge."""
        self._failures = {key: each for key, each in self._failures.items() if now < each.retry_at + DAY}
        if lost_in is not None and cause is OpenFailure.UNKNOWN_SCREEN:
            self.lost_in_a_row.add(row.title)
        before = self._failures.get(_row_key(row))
        pause = min(before.pause * 2, LONGEST_PAUSE_SECONDS) if before else FIRST_PAUSE_SECONDS
        lost_before = before.visit_id if before else None
        self._failures[_row_key(row)] = _Failure(pause, now + pause, lost_before or lost_in)
        return self.is_first_report(row.title) or (lost_in is not None and lost_before is None)

    def is_first_report(self, title: str) -> bool:
        is_first = title not in self._told
        self._told.add(title)
        return is_first

    def note_opened(self, row: ListedChat) -> None:
        self.lost_in_a_row.clear()
        self._failures = {
            key: each
            for key, each in self._failures.items()
            if key != _row_key(row) and (key[0] != row.title or each.visit_id is None)
        }
        # If a namesake still cannot be opened, the owner is not told about it again.
        if all(title != row.title for title, _, _ in self._failures):
            self._told.discard(row.title)


def _row_key(row: ListedChat) -> tuple[str, str, str]:
    return row.title, row.preview, row.time
