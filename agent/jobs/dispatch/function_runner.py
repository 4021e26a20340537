"""Run as a script: FILE NAME ANSWER, with the arguments as JSON on standard input."""

import inspect
import json
import runpy
import sys
from pathlib import Path


def main(file: str, name: str, answer: str) -> None:
    arguments = json.load(sys.stdin)
    function = runpy.run_path(file)[name]
    value = function(*arguments[: len(inspect.signature(function).parameters)])
    if inspect.iscoroutine(value):
        import asyncio

        value = asyncio.run(value)
    Path(answer).write_text(json.dumps(value, allow_nan=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
