import sys
from pathlib import Path
from typing import Any

import click

from agent.system.home import Home

_STEPS = ("names", "model", "telegram", "phone", "media", "bridge", "facts")


@click.command("setup")
@click.argument("steps", nargs=-1, type=click.Choice(_STEPS), metavar=f"[{'|'.join(_STEPS)}]...")
@click.option("--yes", "-y", is_flag=True, help="Ask nothing: use the flags, or else the defaults.")
@click.option("--owner-name", help="Your name.")
@click.option("--agent-name", help="The assistant's name.")
@click.option("--language", help="en, es or pt.")
@click.option("--timezone", help="Such as Europe/Madrid.")
@click.option("--model", help="As provider:model.")
@click.option("--api-key", envvar="DESKHAND_SETUP_KEY", show_envvar=True, help="The provider's key.")
@click.option("--base-url", help="The address of the model's server.")
@click.option("--telegram-token", envvar="DESKHAND_SETUP_BOT", show_envvar=True, help="From @BotFather.")
@click.option("--telegram-owner", type=click.IntRange(1), help="Your Telegram user id, in place of pairing.")
@click.option("--accept-risk", is_flag=True, default=None, help="Accept that WhatsApp may ban the number.")
@click.option("--mode", type=click.Choice(["draft", "auto", "watch"]), help="At first, draft.")
@click.option("--link", metavar="HOST[:PORT]", help="Pair a carried phone's KDE Connect at this address.")
@click.option("--connection", type=click.Choice(["usb", "wifi", "skip"]), help="How the phone is connected.")
@click.option("--serial", help="The name that `adb devices` shows, or the phone's host:port.")
@click.option("--pair", metavar="HOST:PORT", help="Pair over Wi-Fi at this address.")
@click.option("--pair-code", help="The six-digit code for pairing.")
@click.option("--app", type=click.Choice(["personal", "business"]), help="Which WhatsApp, if it has both.")
@click.option("--business-text", multiple=True, help="A greeting or away message of WhatsApp Business.")
@click.option("--phone-name", help="What to call the phone. The default is main.")
@click.option("--adb-server", metavar="HOST:PORT", help="The adb server, if it is not this machine's.")
@click.option("--pin", envvar="DESKHAND_SETUP_PIN", show_envvar=True, help="The lock screen's PIN.")
@click.option("--understand-media/--no-understand-media", default=None, help="Voice notes and photos.")
@click.option("--bridge/--no-bridge", default=None, help="Whether to set up a bridge.")
@click.option("--bridge-listen", metavar="HOST:PORT", help="Where it posts to. The default is 0.0.0.0:7431.")
@click.option("--hours", help="Your opening hours, which any contact may be told.")
@click.option("--prices", help="Your main prices, which any contact may be told.")
@click.option("--publish", metavar="FILE_OR_URL", help="A price list to publish.")
@click.option("--wait", type=click.IntRange(0), help="Seconds to wait for pairing, the phone and an alert.")
@click.option("--now", is_flag=True, help="Check the phone even if it was used in the last minute.")
@click.option("--start/--no-start", default=True, help="Whether to leave the daemon running.")
def command(steps: tuple[str, ...], yes: bool, **flags: Any) -> None:
    """Set up a model, Telegram and a phone, then check them. It is safe to run again.

    Name steps to take only those. With no terminal it asks nothing, as with --yes.
    """
    from gateway.cli.phone_link import link_phone
    from gateway.cli.whatsapp_shop import publish
    from gateway.settings import open_config
    from gateway.setup.dialogue import Dialogue
    from gateway.setup.steps import run_setup

    def publish_source(source: str, yes: bool) -> None:
        source = str(Path(source).expanduser()) if source.startswith("~/") else source
        click.get_current_context().invoke(publish, source=source, name="", yes=yes)

    home = Home.locate()
    config = open_config(home)
    dialogue = Dialogue(flags, sys.stdin.isatty() and not yes, lambda: config().user.language)
    sys.exit(0 if run_setup(dialogue, home, steps, link_phone, publish_source) else 1)
