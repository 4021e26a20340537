"""Transcription by faster-whisper, in a process of its own, so that its memory goes when it ends."""

import importlib.util
import json
import os
import sys
from pathlib import Path

from agent.clock import Clock
from agent.errors import DeskhandError
from agent.tools.processes import plain_environment, run_program

# The first run downloads the model too.
_LONGEST_SECONDS = 1800
_PROGRAM = Path(__file__).with_name("whisper_process.py")


async def transcribe_here(model: str, audio: bytes, language: str | None, clock: Clock) -> str:
    if not importlib.util.find_spec("faster_whisper"):
        raise DeskhandError("faster-whisper is not installed: install Deskhand with its `speech` extra")
    model = str(Path(model).expanduser()) if model.startswith("~/") else model
    if model.startswith("/") and not Path(model, "model.bin").is_file():
        raise DeskhandError(f"{model} holds no faster-whisper model: check transcription.model")
    hub = {name: value for name, value in os.environ.items() if name.startswith("HF_")}
    # -P keeps the program's own folder off its import path.
    argv = [sys.executable, "-P", str(_PROGRAM), model, language or ""]
    finished = await run_program(argv, Path("/"), plain_environment() | hub, clock, _LONGEST_SECONDS, audio)
    if finished.code is None:
        raise DeskhandError(f"faster-whisper took over {_LONGEST_SECONDS // 60} minutes: try a smaller model")
    answers = [line for line in finished.output.split("\n") if line.startswith('{"')]
    if not answers:
        raise DeskhandError(f"faster-whisper stopped with status {finished.code}: it may be out of memory")
    answer = json.loads(answers[-1])
    if "error" in answer:
        raise DeskhandError(answer["error"])
    return str(answer["words"])
