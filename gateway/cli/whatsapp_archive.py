"""`deskhand whatsapp history`, `export` and `forget`. They work on the home's files, daemon or not."""

import io
import os
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.cli.local import open_settings, with_store
from gateway.client.terminal import one_line, printable

if TYPE_CHECKING:
    from gateway.whatsapp.store.directory import Entry
    from gateway.whatsapp.store.store import WhatsAppStore


@click.command()
@click.argument("chat", nargs=-1)
def history(chat: tuple[str, ...]) -> None:
    """List the chats on record, or print all that is kept of one CHAT: a name, a phone number or '#12'."""
    from gateway.whatsapp.commands.export import records

    async def list_chats(store: "WhatsAppStore") -> None:
        rows, user = await store.history.totals(), open_settings()().user
        for chat_id, title, count, last in rows:
            when = f"{datetime.fromtimestamp(last, user.zone):%Y-%m-%d %H:%M}"
            noun = "message" if count == 1 else "messages"
            click.echo(f"#{chat_id:<5} {when} {count:>6} {noun:<8}  {one_line(title, 60)}")
        if not rows:
            click.echo("No chat is on record.")

    async def show_chat(store: "WhatsAppStore") -> None:
        async for record in records(store.history, await _stored(store, chat), open_settings()().user.zone):
            kind = "" if record["kind"] == "text" else f"[{record['kind']} {record['detail']}".strip() + "] "
            who = one_line(record["sender"] or record["author"], 40)
            text = printable(kind + record["text"]).replace("\n", "\n    ")
            click.echo(f"{record['at'][:16].replace('T', ' ')} {who}: {text}")

    with_store(show_chat if chat else list_chats)


@click.command()
@click.argument("chat", nargs=-1)
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "csv"]),
    help="By default the file's extension, or else jsonl.",
)
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), help="A new file, instead of standard output."
)
def export(chat: tuple[str, ...], form: str | None, output: Path | None) -> None:
    """Write out the stored messages, orders and bookings of one CHAT, or of all."""
    from gateway.whatsapp.commands.export import all_records, write_csv, write_jsonl

    is_csv = form == "csv" or (not form and output is not None and output.suffix.lower() == ".csv")
    write = write_csv if is_csv else write_jsonl

    async def to_file(store: "WhatsAppStore") -> None:
        messages = all_records(
            store, await _stored(store, chat) if chat else None, open_settings()().user.zone
        )
        if output is None:
            stream = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8", newline="")
            await write(messages, stream)
            stream.detach()
            return
        try:
            descriptor = os.open(output, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as file:
                await write(messages, file)
        except OSError as error:
            raise DeskhandError(f"{output} cannot be written: {error.strerror}") from None

    with_store(to_file)


@click.command("forget")
@click.argument("chat", nargs=-1, required=True)
@click.option("--yes", "-y", is_flag=True, help="Do not ask. Needs the exact name, or the number.")
def forget_chat(chat: tuple[str, ...], yes: bool) -> None:
    """Delete all that Deskhand keeps of one CHAT. The phone and Telegram keep their own copies."""
    from gateway.privacy.forgetting import forget
    from gateway.whatsapp.store.directory import exactly

    async def run(store: "WhatsAppStore") -> None:
        entry = await _entry(store, chat)
        shown = printable(str(entry))
        if yes and not exactly([entry], " ".join(chat)):
            raise DeskhandError(f"Nothing was deleted. If you mean {shown}, give its whole name")
        if not yes:
            click.confirm(f"Delete all that is kept of {shown}, for good?", abort=True)
        await forget(Home.locate(), store.database, entry)
        click.echo(f"Forgot {shown}.")

    with_store(run)


async def _entry(store: "WhatsAppStore", words: tuple[str, ...]) -> "Entry":
    from gateway.whatsapp.store.directory import directory, one_of

    return one_of(await directory(store.database), " ".join(words))


async def _stored(store: "WhatsAppStore", words: tuple[str, ...]) -> int:
    entry = await _entry(store, words)
    if entry.id is None:
        raise DeskhandError(f"{entry} has never been opened, so none of its messages is stored")
    return entry.id


COMMANDS = (history, export, forget_chat)
