"""The `deskhand` command. Each subcommand is a module in commands/, loaded only when it is named."""

import atexit
import gc
import importlib
import sys
from pathlib import Path

import click

from agent.system.errors import DeskhandError


class LazyCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(path.stem for path in Path(__file__).with_name("commands").glob("[a-z]*.py"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"gateway.cli.commands.{cmd_name}").command
        return command


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="deskhand", message="deskhand %(version)s")
def deskhand() -> None:
    """An assistant that answers your WhatsApp. To begin, run: deskhand setup"""


def main() -> None:
    atexit.register(gc.freeze)  # Collecting at exit would take a tenth of a command's time.
    try:
        sys.exit(deskhand(prog_name="deskhand", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        hint = f" See `{context.command_path} --help`." if context else ""
        click.echo(f"deskhand: {' '.join(error.format_message().split())}{hint}", err=True)
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit("Stopped.")
    except DeskhandError as error:
        sys.exit(f"deskhand: {error}")
    except OSError as error:
        sys.exit(f"deskhand: {error.filename}: {error.strerror}" if error.filename else f"deskhand: {error}")
