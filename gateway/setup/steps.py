"""Setup's steps, in order. Each saves as it goes, and offers what is saved as its default."""

from collections.abc import Callable, Collection
from functools import partial

from agent.language import Text, in_language
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.client.lock import holder_of
from gateway.client.process import start_daemon, stop_daemon
from gateway.doctor.checkup import run_checkup
from gateway.settings import open_config
from gateway.setup.bridge import offer_bridge
from gateway.setup.dialogue import Dialogue
from gateway.setup.facts import Publish, ask_facts
from gateway.setup.media import offer_media
from gateway.setup.model import choose_model
from gateway.setup.names import ask_names
from gateway.setup.phone import LinkPhone, connect_phone
from gateway.setup.telegram import connect_telegram

_RUNNING = Text("""\
Deskhand is running. On Linux, to start it with the computer:
  deskhand service install""")
_SEND_TEST = Text("""\
Next, test sending. Write a word in WhatsApp's "Message yourself" chat, and run:
  deskhand doctor --send-test""")
_LINK_TEST = Text("""\
Next, test replying. Ask a friend to write, lock the phone, and run this with the friend's full name:
  deskhand doctor --link-test 'Ana Ruiz'""")


def run_setup(
    dialogue: Dialogue, home: Home, wanted: Collection[str], link_phone: LinkPhone, publish: Publish
) -> bool:
    """Run the named steps, or all of them and then the doctor's checks. Return whether all is well."""
    home.create().root.chmod(0o700)
    was_running = holder_of(home) is not None
    steps: dict[str, tuple[Text, Callable[[Dialogue, Home], None]]] = {
        "names": (Text("About you"), ask_names),
        "model": (Text("A model"), choose_model),
        "telegram": (Text("Telegram"), connect_telegram),
        "phone": (Text("Your phone"), partial(connect_phone, link_phone=link_phone)),
        "media": (Text("Voice notes and photos (optional)"), offer_media),
        "bridge": (Text("A bridge (optional)"), partial(offer_bridge, may_restart=not was_running)),
        "facts": (Text("Hours and prices (optional)"), partial(ask_facts, publish=publish)),
    }
    if dialogue.asking:
        dialogue.say(Text("Enter takes the answer in brackets. Ctrl-C stops, and keeps what is done."))
    keep_running = was_running or dialogue.flags.get("start", True)
    try:
        for number, (name, (title, step)) in enumerate(steps.items(), 1):
            if not wanted or name in wanted:
                dialogue.heading(title if wanted else f"{number}/{len(steps)} {title(dialogue.language)}")
                step(dialogue, home)
        if wanted:
            return True
        if keep_running:
            start_daemon(home)
        dialogue.heading(Text("A check, which sends nothing on WhatsApp"))
        is_well = run_checkup(home, asking=dialogue.asking, now=dialogue.flags.get("now", False))
    except DeskhandError as error:
        raise DeskhandError(in_language(dialogue.language, error)) from None
    finally:
        if not keep_running:
            stop_daemon(home)
    if keep_running and not was_running:
        dialogue.say(_RUNNING)
        if is_well:
            _say_how_to_test(dialogue, home)
    return is_well


def _say_how_to_test(dialogue: Dialogue, home: Home) -> None:
    phones = open_config(home)().phones.values()
    if any(phone.adb for phone in phones):
        dialogue.say(_SEND_TEST)
    if any(phone.link for phone in phones):
        dialogue.say(_LINK_TEST)
