"""The owner's WhatsApp commands. Telegram and the command line run the same ones."""

from collections.abc import Callable

from agent.language import Text
from agent.system.home import Home
from gateway.owner.notices import Command
from gateway.whatsapp.commands.changes import Steering
from gateway.whatsapp.commands.views import Looking
from gateway.whatsapp.store.store import WhatsAppStore


def commands(store: WhatsAppStore, home: Home, wake: Callable[[str], None]) -> list[Command]:
    looking, steering = Looking(store, wake), Steering(store, home, wake)
    return [
        Command(
            "pending",
            Text("Who is waiting for you"),
            looking.pending,
        ),
        Command(
            "chat",
            Text("Read a chat's messages"),
            looking.chat,
        ),
        Command(
            "mode",
            Text("Show or set how chats are handled"),
            steering.mode,
        ),
        Command(
            "note",
            Text("A chat's note for the assistant"),
            steering.note,
        ),
        Command(
            "facts",
            Text("What contacts may be told"),
            steering.facts,
        ),
        Command(
            "backlog",
            Text("Old unread chats"),
            looking.backlog,
        ),
        Command(
            "pause",
            Text("Stop answering on WhatsApp"),
            steering.pause,
        ),
        Command(
            "resume",
            Text("Answer on WhatsApp again"),
            steering.resume,
        ),
    ]
