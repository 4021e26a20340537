"""Scores a step's result, or the final answer."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.plan.record import PASS_SCORE

# A whole number must stand alone, so that "1/10" or "1 source is missing" is not a full score.
_SCORE = r"(?:0?\.\d+|1\.0+)(?![\d/%])|[01](?=\.?[ *\r]*(?:\n|$)|, *\"|})"
_SCORE_FIRST = re.compile(rf"[^\w.-]*(?:json\W*)?(?:score[^\w.-]*)?({_SCORE})", re.IGNORECASE)
_CRITIQUE_CHARS = 1000


@dataclass(frozen=True)
class Grade:
    score: float
    critique: str

    @property
    def passed(self) -> bool:
        return self.score >= PASS_SCORE


def read_grade(text: str) -> Grade | None:
    found = _SCORE_FIRST.match(text)
    return Grade(float(found[1]), text[found.end() :].strip(" \n*,.")[:_CRITIQUE_CHARS]) if found else None


def evidence(asked: str, calls: Sequence[str], result: str, view_chars: int) -> str:
    shown = {"asked": asked, "calls": "\n".join(calls), "result": result}
    return json.dumps({key: _clipped(text, view_chars) for key, text in shown.items()}, ensure_ascii=False)


def _clipped(text: str, chars: int) -> str:
    tail = chars // 4
    return text if len(text) <= chars else f"{text[: chars - tail]} […] {text[len(text) - tail :]}"
