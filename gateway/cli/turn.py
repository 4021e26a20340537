"""One turn as the terminal shows it: the answer on standard output, all else on standard error."""

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any, TypeVar
from urllib.parse import quote

import click

from agent.plan.listing import PLANNING_TOOL, step_list
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.cli.keyboard import Keyboard
from gateway.cli.local import project_option
from gateway.client.daemon import Client
from gateway.client.terminal import leaving_on_interrupt, one_line, printable, read_piped, remark

_LINE_WIDTH = 160

Command = TypeVar("Command", bound=Callable[..., Any])

background_option = click.option("--background", is_flag=True, help="Leave it running as a job.")


def turn_options(command: Command) -> Command:
    """Each but --project is named as the chat route's body names it."""
    for option in (
        click.option("--conversation", "-c", metavar="ID", help="Carry on with this conversation."),
        project_option,
        click.option("--temperature", type=click.FloatRange(0, 2), help="The sampling temperature."),
        click.option("--max-iters", "maxIters", type=click.IntRange(1), help="The most steps in a turn."),
        click.option("--max-tokens", "maxTokens", type=click.IntRange(1), help="Cap each answer's tokens."),
        click.option("--model", "-m", metavar="ID", help="Use this model and no other."),
    ):
        command = option(command)
    return command


def inherited_delegation() -> str | None:
    """The limits of the turn that ran this command, if one did."""
    return os.environ.get("DESKHAND_MANDATE")


class TerminalTurn:
    def __init__(self, client: Client, as_json: bool = False, *, may_start_anew: bool = False) -> None:
        self._may_start_anew = may_start_anew
        self._client = client
        self._as_json = as_json
        self._previewed = ""

    def run(self, project: str | None, body: dict[str, Any]) -> dict[str, Any]:
        """Show the turn as it happens and return its result. KeyboardInterrupt stops it."""
        path = f"/api/projects/{quote(project or '0', safe='', errors='replace')}/super-agent/chat/stream"
        return self.show(path, {**body, "channel": "cli", "mandate": inherited_delegation()})

    def show(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        """The same, for any route that streams a turn."""
        began = time.monotonic()
        # Printed text cannot be taken back, so a preview is shown only on a terminal.
        result = self.follow(path, {**body, "deltas": sys.stdout.isatty() and not self._as_json})
        self._close(result, time.monotonic() - began)
        return result

    def follow(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        """Show a streaming route's frames, answer what it asks, and return its result."""
        with (
            Keyboard.find() as keyboard,
            closing(self._client.stream(path, {**body, "canAnswer": keyboard is not None})) as frames,
        ):
            while (frame := next(frames))["type"] != "final":
                if frame["type"] == "text_delta":
                    self._preview(frame["text"])
                elif frame["type"] not in ("ping", "note"):
                    self._end_preview()
                    self._show(frame, keyboard)
        result: dict[str, Any] = frame["result"]
        return result

    def _preview(self, text: str) -> None:
        self._previewed += text
        click.echo(printable(text.replace("\r", "")), nl=False)

    def _end_preview(self) -> str:
        text, self._previewed = self._previewed, ""
        if text and not text.endswith("\n"):
            click.echo()
        return text

    def _show(self, frame: dict[str, Any], keyboard: Keyboard | None) -> None:
        match frame["type"]:
            case "tool_started" if frame["tool"] == PLANNING_TOOL and (steps := step_list(frame["args"])):
                remark(steps)
            case "tool_started":
                arguments = json.dumps(frame["args"], ensure_ascii=False)
                remark(one_line(f"→ {frame['tool']} {arguments}", _LINE_WIDTH))
            case "tool_finished" if frame["is_error"]:
                remark(one_line(f"✗ {frame['tool']}: {frame['result']}", _LINE_WIDTH), "red")
            case "file_shared":
                remark(f"File: {frame['path']} {frame['caption']}".rstrip())
            case "runtime_output":
                remark(frame["text"])
            case "reply":
                click.echo(printable(f"{frame['name']}: {frame['text']}"))
            case "approval" if keyboard:
                choice = keyboard.approve(frame, self._may_start_anew)
                self._reply(f"/api/approvals/{frame['id']}", {"choice": choice})
            case "questions" if keyboard:
                answers = [keyboard.answer(question) for question in frame["questions"]]
                self._reply(f"/api/questions/{frame['id']}", {"answers": answers})
            case "error":
                raise DeskhandError(printable(frame["error"]))

    def _reply(self, path: str, body: dict[str, Any]) -> None:
        try:
            self._client.call("POST", path, body)
        except DeskhandError as error:
            remark(str(error), "red")

    def _close(self, result: dict[str, Any], seconds: float) -> None:
        if self._as_json:
            click.echo(json.dumps(result))
        elif self._end_preview().strip() != result["text"] and result["text"]:
            click.echo(printable(result["text"]))
        for note in result["notes"]:
            remark(note, "yellow")
        usage = result["usage"]
        tokens = f"{usage['input_tokens']:,} tok in / {usage['output_tokens']:,} out"
        about = (result["name"], result["model"], f"conversation {result['conversation']}")
        remark(f"# {tokens} · {seconds:.1f}s · {' · '.join(filter(None, about))}")


def handoff_body(words: tuple[str, ...], **fields: object) -> dict[str, Any]:
    """With no words, or a dash, the text is standard input."""
    text = " ".join(words)
    if text in ("", "-"):
        text = "" if sys.stdin.isatty() else read_piped()
    if not text.strip():
        raise DeskhandError("Say what to do, as an argument or on standard input")
    return {"text": text, "mandate": inherited_delegation(), **fields}


def follow(path: str, body: dict[str, Any]) -> dict[str, Any]:
    with leaving_on_interrupt():
        return TerminalTurn(Client.started(Home.locate())).follow(path, body)


def show_ending(job: dict[str, Any]) -> None:
    if job["status"] == "running":
        click.echo(f"Job {job['id']} is running. To see how it goes: deskhand jobs {job['id']}")
    elif job["status"] in ("done", "paused"):
        click.echo(printable(job["result"]))
    else:
        ending = f"Job {job['id']} gave no answer ({job['status'].replace('_', ' ')}). {job['result']}"
        raise DeskhandError(printable(" ".join(ending.split())))
