"""Names, language and time zone."""

from collections.abc import Callable
from typing import Any

from agent.config.file import ConfigFile
from agent.identity import Identity
from agent.language import LANGUAGES, Text
from agent.system.home import Home
from gateway.settings import open_config
from gateway.setup.dialogue import Dialogue


def ask_names(dialogue: Dialogue, home: Home) -> None:
    identity, config = ConfigFile(home.identity, Identity), open_config(home)

    def settle(file: ConfigFile[Any], key: str, ask: Callable[[], str]) -> None:
        dialogue.insist(lambda: file.update({key: ask()}))

    ask, now, user = dialogue.ask, identity(), config().user
    settle(identity, "owner_name", lambda: ask("owner_name", Text("Your name"), now.owner_name))
    settle(identity, "agent_name", lambda: ask("agent_name", Text("The assistant's name"), now.agent_name))
    settle(
        config, "user.language", lambda: ask("language", Text("Language"), user.language, choices=LANGUAGES)
    )
    settle(config, "user.timezone", lambda: ask("timezone", Text("Your time zone"), str(user.zone)))
    # Save the zone's exact name. It loads faster than a name that has to be searched for.
    config.update({"user.timezone": str(config().user.zone)})
