"""The conversations of `whatsapp eval`, for a model that is not called through Deskhand and sees no label.

python -m benchmarks.blind write FOLDER [--apart]
python -m benchmarks.blind score FOLDER ANSWERS.jsonl...

An answer is one line: {"id": ..., "tool": ..., "arguments": {...}}. If it is a search, or a call that is
refused, `score` writes the next request to FOLDER/follow-up/. Add those answers and score again.
"""

import argparse
import asyncio
import hashlib
import io
import json
import sys
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from agent.engine import Request
from agent.engines.history import new_call_id
from agent.engines.scripted import ScriptedEngine, call
from agent.messages import AssistantMessage, ToolCall, UserMessage
from agent.system.clock import Clock
from agent.system.home import Home
from gateway.settings import open_config
from gateway.whatsapp.trial.conversations import open_messages
from gateway.whatsapp.trial.labels import LabelledMessage
from gateway.whatsapp.trial.rehearsal import Rehearsed, Rehearser
from gateway.whatsapp.trial.report import desk_report

_HOW = """Each request below is a separate call to a model, with this system prompt and these tools.
Answer each one alone, with one tool call, as one line of JSON:
{"id": "<the request's id>", "tool": "<name>", "arguments": {...}}"""


def id_of(message: LabelledMessage, step: int = 1) -> str:
    return hashlib.sha256(message.name.encode()).hexdigest()[:6] + (f"-{step}" if step > 1 else "")


async def play(
    message: LabelledMessage, answers: dict[str, ToolCall], home: Home
) -> tuple[Rehearsed, tuple[str, Request] | None]:
    """The result, and the request that has no answer yet, if there is one."""
    unanswered: list[tuple[str, Request]] = []

    def answer(request: Request) -> ToolCall:
        key = id_of(message, len(engine.requests))
        if key not in answers:
            unanswered.append((key, request))
        return answers.get(key) or call("leave")

    engine = ScriptedEngine(answer)
    done = await Rehearser(engine, home, open_config(home), Clock(), ()).rehearse(message.thread)
    return done, next(iter(unanswered), None)


def write_requests(path: Path, requests: dict[str, Request]) -> None:
    """In the order of their ids, which says nothing."""
    (system,) = {each.system for each in requests.values()}
    tools = {tool.name: tool for each in requests.values() for tool in each.tools}
    schemas = [json.dumps(asdict(tool), ensure_ascii=False) for tool in tools.values()]
    parts = [_HOW, f"=== SYSTEM PROMPT\n{system}", "\n".join(["=== TOOLS", *schemas])]
    path.parent.mkdir(parents=True, exist_ok=True)
    for key, request in sorted(requests.items()):
        lines = [f"=== REQUEST {key}"]
        if absent := tools.keys() - {tool.name for tool in request.tools}:
            lines.append(f"[Not offered: {', '.join(sorted(absent))}]")
        for said in request.messages:
            if isinstance(said, UserMessage):
                lines.append(said.content)
                for photo in said.attachments:
                    Image.open(io.BytesIO(photo.data)).save(image := path.with_name(f"{key}.png"))
                    lines.append(f"[Attached image: {image}]")
            elif isinstance(said, AssistantMessage):
                lines += [f"[You called {each.name} with {each.arguments}]" for each in said.calls]
            else:
                lines.append(f"[Result]\n{said.text}")
        parts.append("\n".join(lines))
    text = "\n\n".join(parts) + "\n"
    path.write_text(text, encoding="utf-8")
    print(f"{path}: {len(requests)} requests, {len(text):,} characters")


def read_answers(paths: list[Path]) -> dict[str, ToolCall]:
    answers = {}
    for path in paths:
        for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
            try:
                if line.strip():
                    given = json.loads(line)
                    arguments = json.dumps(given.get("arguments", {}), ensure_ascii=False)
                    answers[given["id"]] = ToolCall(new_call_id(), given["tool"], arguments)
            except (ValueError, KeyError, AttributeError) as error:
                sys.exit(f"{path}, line {number}, is not an answer: {error!r}")
    return answers


async def run(folder: Path, answers: dict[str, ToolCall] | None, apart: bool = False) -> None:
    """With no answers, write the first requests."""
    files: dict[Path, dict[str, Request]] = defaultdict(dict)
    scores = []
    with TemporaryDirectory() as scratch:
        home = Home(Path(scratch)).create()
        async with open_messages() as messages:
            for message in messages:
                done, unanswered = await play(message, answers or {}, home)
                if unanswered:
                    name = f"{message.business}-{message.turn}" if apart else message.business
                    place = folder if answers is None else folder / "follow-up"
                    files[place / f"{name}.txt"].update([unanswered])
                else:
                    scores.append((message, message.judge(done)))
    if scores:
        print(desk_report(scores, len(messages), with_misses=True), end="\n\n")
    if answers is not None:
        for old in folder.glob("follow-up/*.txt"):
            old.unlink()
        if files:
            print(f"NOT FINAL: {len(messages) - len(scores)} messages wait for an answer.")
    for path, requests in files.items():
        write_requests(path, requests)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    write, score = commands.add_parser("write"), commands.add_parser("score")
    for command in (write, score):
        command.add_argument("folder", type=Path)
        command.add_argument(
            "--apart",
            action="store_true",
            help="a file for each turn, so that no file shows one request's answer in another's history",
        )
    score.add_argument("answers", type=Path, nargs="+")
    given = parser.parse_args()
    asyncio.run(
        run(given.folder, read_answers(given.answers) if given.command == "score" else None, given.apart)
    )
