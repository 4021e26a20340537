"""Setup's Telegram step. The daemon receives the pairing message, so that only one program polls the bot."""

import asyncio
import sys

from agent.language import Text, translate
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.client.process import start_daemon
from gateway.doctor.services import bot_username
from gateway.settings import open_config
from gateway.setup.dialogue import KEEPS, SKIP, Dialogue
from gateway.telegram.failure import BotError, TelegramFailure
from gateway.telegram.pairing import VALID_MINUTES, Invitations
from gateway.telegram.settings import TelegramSettings

_SCAN = Text(
    "Scan or open this within {minutes} minutes, and press Start. Whoever does so becomes the owner."
)


def connect_telegram(dialogue: Dialogue, home: Home) -> None:
    config = open_config(home)
    before = config().telegram
    if not before.token:
        dialogue.say(Text("Deskhand reports to you through a bot of your own."))
        dialogue.say(Text("In Telegram, send /newbot to @BotFather, and paste the token that it gives you."))
    if not (username := dialogue.insist(lambda: _try_token(dialogue, home))):
        dialogue.say(Text("Skipped. Later: deskhand setup telegram"))
        return
    dialogue.done(translate(dialogue.language, "The bot is @{name}", name=username))
    # A new bot may not write to its owner until they have pressed Start.
    is_new_bot = before.token and _bot_id(before) != _bot_id(config().telegram)
    if "telegram_owner" in dialogue.flags:
        config.update({"telegram.owner_id": dialogue.flags["telegram_owner"]})
    elif (is_new_bot or not before.owner_id) and not _pair(dialogue, home, username):
        dialogue.say(Text("Not paired yet. For a new link: deskhand telegram pair"))
        return
    dialogue.done(translate(dialogue.language, "Paired with user {id}", id=config().telegram.owner_id))


def _try_token(dialogue: Dialogue, home: Home) -> str | None:
    config = open_config(home)
    saved = config().telegram
    known = saved.token.get_secret_value()
    hint = KEEPS if known else Text("hidden; Enter skips")
    question = translate(dialogue.language, "Bot token ({hint})", hint=hint(dialogue.language))
    token = dialogue.ask("telegram_token", question, known, secret=True)
    if token.lower() in ("", SKIP):
        return None
    try:
        username = asyncio.run(bot_username(TelegramSettings(**{**dict(saved), "token": token})))
    except ValueError:
        raise DeskhandError(
            translate(dialogue.language, "That is not a bot's token, which looks like 123456:ABC-def…")
        ) from None
    except TelegramFailure as failure:
        if failure.trouble is BotError.BAD_TOKEN:
            raise DeskhandError(
                translate(
                    dialogue.language, "Telegram rejects that token: copy all of it again from @BotFather"
                )
            ) from None
        raise
    config.update({"telegram.token": token})
    return username


def _pair(dialogue: Dialogue, home: Home, username: str) -> bool:
    import segno

    start_daemon(home)
    invitations = Invitations(home, Clock())
    code = invitations.create("owner")
    link = f"https://t.me/{username}?start={code}"
    if sys.stdout.isatty():
        segno.make(link, error="L").terminal(compact=True, border=2)
    dialogue.say(f"{_SCAN(dialogue.language, minutes=VALID_MINUTES['owner'])}\n  {link}")
    dialogue.wait_for(Text("Waiting for you…"), lambda: not invitations.is_open("owner", code))
    return invitations.was_used("owner", code)


def _bot_id(settings: TelegramSettings) -> str:
    return settings.token.get_secret_value().partition(":")[0]
