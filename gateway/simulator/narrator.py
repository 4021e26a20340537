"""Prints the demo's story from what the virtual phone and Telegram saw, not from the daemon's reports."""

import shutil
import textwrap

import click

from agent.engine import Completion, Engine, EngineError, Request, TextSink, Usage
from gateway.simulator import bakery
from gateway.simulator.calls import Call
from gateway.simulator.phone import VirtualPhone
from gateway.simulator.telegram.chat import BotMessage

WIDEST, NAME_WIDTH = 110, 17
COLOURS = {"bridge": "yellow", "link": "blue", "phone": "green", "model": "magenta"}


class Narrator:
    """Watches the phone. It also wraps the engine, to see the model's calls."""

    def __init__(self, phone: VirtualPhone, engine: Engine) -> None:
        self.model_calls = 0
        self.failure: EngineError | None = None
        self._phone = phone
        self._engine = engine
        self._usage = Usage()
        self._width = min(WIDEST, max(60, shutil.get_terminal_size((WIDEST, 0)).columns))
        self._opened = self._sent = self._calls_before = 0
        self._began = phone.clock.now()
        phone.calls.after.append(self._notice_phone)

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        title = bakery.thread_of(request).title
        self.model_calls += 1
        try:
            completion = await self._engine.complete(request, on_text)
        except EngineError as error:
            self.failure = error
            self.event("model", f"{title}: failed. {error}")
            raise
        self._usage += completion.usage
        decided = ", ".join(made.name for made in completion.message.calls) or "no decision"
        self.event("model", f"{title} → {decided}")
        return completion

    def heading(self, text: str) -> None:
        click.secho(f"\n{text}", bold=True)

    def paragraph(self, text: str, lead: str = "") -> None:
        """Print the text, wrapped, beside a label that may be styled."""
        indent = len(click.unstyle(lead))
        for line in text.split("\n"):
            # A model wrote some of this text: it must not command the terminal.
            plain = "".join(each if each.isprintable() or each == "\u200d" else " " for each in line)
            for part in textwrap.wrap(plain, self._width - indent) or [""]:
                click.echo((lead + part).rstrip())
                lead = " " * indent

    def event(self, who: str, what: str) -> None:
        elapsed = click.style(f"{self._phone.clock.now() - self._began:5.1f} s", dim=True)
        self.paragraph(what, f"  {elapsed}  {click.style(who.ljust(7), fg=COLOURS[who])}")

    def unread_chats(self) -> None:
        self.heading("Five people write to the shop's WhatsApp")
        for thread in bakery.IN_THE_ROUND:
            self.paragraph(" / ".join(thread.texts), self._name(thread.title))

    def round_begins(self) -> None:
        self.heading("The round")
        self._began, self._calls_before = self._phone.clock.now(), self._phone.calls.count

    def locked_scene_begins(self) -> None:
        thread = bakery.WHILE_LOCKED
        self.heading(f"{bakery.OWNER} locks the phone, and one more person writes")
        self.paragraph(" / ".join(thread.texts), self._name(thread.title))

    def locked_scene_ends(self) -> None:
        state = "still locked" if self._phone.locked else "unlocked"
        for title, _text in self._phone.whatsapp.sent[self._sent :]:
            self.event("link", f"sends the reply to {title}")
        self.event("phone", f"is {state}")
        self._sent = len(self._phone.whatsapp.sent)

    def replies(self) -> None:
        self.heading("The replies, as the phone holds them")
        for thread in bakery.DEMO_THREADS:
            sent = self._phone.whatsapp.chat(thread.title).sent
            self.paragraph("\n".join(sent) or "(nothing sent)", self._name(thread.title))

    def telegram(self, messages: list[BotMessage]) -> None:
        self.heading(f"{bakery.OWNER}'s Telegram")
        for place, message in enumerate(messages, start=1):
            click.secho(f"  ── message {place} of {len(messages)} ".ljust(60, "─"), fg="blue")
            buttons = "  ".join(f"[{button}]" for button in message.buttons)
            self.paragraph(f"{message.text}\n{buttons}".strip(), "  ")

    def totals(self, *, scripted: bool) -> None:
        phone = self._phone
        tokens = f"{'about ' if scripted else ''}{self._usage.input_tokens:,} input tokens"
        where = "still in front" if phone.whatsapp.in_foreground else "back in the background"
        self.heading("In all")
        self.paragraph(
            f"{self.model_calls} model calls, {tokens}, "
            f"{phone.calls.count - self._calls_before} calls to the phone, "
            f"{phone.clock.now() - self._began:.1f} s. WhatsApp is {where}.",
            "  ",
        )

    def _name(self, title: str) -> str:
        wide = sum(ord(letter) > 0xFFFF for letter in title)
        return "  " + click.style(title.ljust(NAME_WIDTH - wide), fg="cyan")

    def _notice_phone(self, _: Call) -> None:
        app = self._phone.whatsapp
        if self._phone.locked:
            return
        for place in range(self._opened, len(app.opened)):
            # A chat is opened again to send, and only the send is printed.
            if app.opened[place] not in app.opened[:place]:
                self.event("phone", f"reads {app.opened[place].title}")
        for title, _text in app.sent[self._sent :]:
            self.event("phone", f"sends the reply to {title}")
        self._opened, self._sent = len(app.opened), len(app.sent)
