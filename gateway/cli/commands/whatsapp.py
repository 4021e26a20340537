"""The owner's WhatsApp commands. They work on the home's files, which a running daemon follows."""

import json

import click

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.cli import whatsapp_archive, whatsapp_shop, whatsapp_trial
from gateway.cli.local import open_settings, with_store


@click.group("whatsapp")
def command() -> None:
    """See and control what Deskhand does on WhatsApp."""


for subcommand in (*whatsapp_archive.COMMANDS, *whatsapp_shop.COMMANDS, *whatsapp_trial.COMMANDS):
    command.add_command(subcommand)


@command.command()
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
def pending(as_json: bool) -> None:
    """List who is waiting for you, the longest wait first."""
    if not as_json:
        _run_command("pending", "all")
        return
    from gateway.api.inbox import shown_list
    from gateway.whatsapp.store.store import WhatsAppStore
    from gateway.whatsapp.store.waiting import WaitingList

    async def listed(store: WhatsAppStore) -> object:
        settings = open_settings()()
        waiting = WaitingList(store, lambda: settings.whatsapp.business_texts)
        return await shown_list(waiting, settings.user.language)

    click.echo(json.dumps(with_store(listed), ensure_ascii=False, indent=2))


@command.command()
@click.argument("name", nargs=-1, required=True)
def chat(name: tuple[str, ...]) -> None:
    """Show a chat's stored messages, by its NAME or its number, such as '#12'."""
    _run_command("chat", *name)


@command.command()
@click.argument("words", nargs=-1, metavar="[[CHAT] MODE]")
def mode(words: tuple[str, ...]) -> None:
    """Show the modes, or set one: auto, draft or watch. For a CHAT, also never or default."""
    _run_command("mode", *words)


@command.command()
@click.argument("chat", default="")
@click.argument("text", required=False)
def note(chat: str, text: str | None) -> None:
    """Show or set what the assistant is told about one CHAT. An empty TEXT removes the note."""
    _run_command("note", chat if text is None else f"{chat}: {text}")


@command.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, metavar="[add TEXT | remove NUMBER | set TEXT]")
def facts(words: tuple[str, ...]) -> None:
    """Show or edit public.md: what any contact may be told."""
    _run_command("facts", *words)


@command.command()
@click.argument("words", nargs=-1, metavar="[TEXT]")
def style(words: tuple[str, ...]) -> None:
    """Show or set how drafts in your voice should sound. A dash removes it."""
    _run_command("style", *words)


@command.command()
@click.argument("words", nargs=-1, metavar="[open [CHAT]]")
def backlog(words: tuple[str, ...]) -> None:
    """List the old unread chats that were left closed, or have them opened."""
    _run_command("backlog", *words)


@command.command()
@click.argument("words", nargs=-1, metavar="[ready NUMBER | cancel NUMBER]")
@click.option("--json", "form", flag_value="json", help="Print every accepted order as JSON.")
@click.option("--csv", "form", flag_value="csv", help="Print them as CSV, a row for each item.")
def orders(words: tuple[str, ...], form: str | None) -> None:
    """List the accepted orders that are not ready. `ready` also tells the customer."""
    import io
    import json

    from gateway.whatsapp.commands.export import accepted_orders, write_orders_csv

    if not form:
        _run_command("orders", *words)
        return
    if words:
        raise click.UsageError(f"--{form} only lists orders.")
    accepted = with_store(lambda store: accepted_orders(store, open_settings()().user.zone))
    if form == "json":
        click.echo(json.dumps(accepted))
        return
    write_orders_csv(accepted, table := io.StringIO(newline=""))
    click.echo(table.getvalue().encode(), nl=False)


@command.command()
def pause() -> None:
    """Open no chat and answer nobody. Notifications are still relayed."""
    _pause_or_resume("pause")


@command.command()
def resume() -> None:
    """End a pause, or the stop after an account restriction."""
    _pause_or_resume("resume")


def _pause_or_resume(name: str) -> None:
    """A broken settings file must not keep the owner from stopping the replies."""
    from gateway.settings_file import order_pause
    from gateway.whatsapp.store.phones import IncidentKind
    from gateway.whatsapp.store.store import WhatsAppStore

    async def catch_up(store: WhatsAppStore) -> None:
        await store.counters.wake_all()
        for incident in await store.incidents.current() if name == "resume" else ():
            await store.incidents.end(incident.phone, IncidentKind.ACCOUNT)

    try:
        open_settings()()
    except DeskhandError as error:
        order_pause(Home.locate().create(), name == "pause")
        with_store(catch_up, needs_settings=False)
        click.echo(f"{name.title()}d. The settings still need fixing: {error}")
    else:
        _run_command(name)


def _run_command(name: str, *words: str) -> None:
    from agent.system.clock import Clock
    from gateway.owner.notices import plain_text
    from gateway.whatsapp.commands.views import commands
    from gateway.whatsapp.deciding.modes import Modes
    from gateway.whatsapp.store.store import WhatsAppStore

    async def answer(store: WhatsAppStore) -> str:
        # The daemon's workers find the stored wake-up by themselves.
        clock, config = Clock(), open_settings()
        offered = commands(
            store, Modes(store, clock, config), clock, config, Home.locate(), wake=lambda phone: None
        )
        notice = await next(each for each in offered if each.name == name).run(" ".join(words))
        return plain_text(notice.spans if notice else ())

    click.echo(with_store(answer))
