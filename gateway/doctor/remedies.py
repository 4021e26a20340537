"""What the owner can do about each problem. The health report and the doctor give the same advice."""

from agent.engine import Failure
from agent.language import Text
from gateway.phone.failure import FailureCode
from gateway.telegram.failure import BotError
from gateway.whatsapp.store.phones import IncidentKind

SEE_THE_LOG = Text("See `deskhand daemon logs`, and restart it.")
SET_UP_MODEL = Text("Run `deskhand setup model`.")
SET_UP_TELEGRAM = Text("Run `deskhand setup telegram`.")
CHECK_TELEGRAMS_NETWORK = Text("Check this machine's network, and telegram.base_url.")
_WAIT = Text("Wait a minute, and try again.")

FOR_MODELS: dict[str, Text] = {
    Failure.NOT_CONFIGURED: SET_UP_MODEL,
    Failure.BAD_KEY: Text("Copy the key again from the provider's site, for `deskhand setup model`."),
    Failure.UNKNOWN_MODEL: Text("Check the model's name in the provider's list, for `deskhand setup model`."),
    Failure.SPENT: Text("Add credit with the provider, or choose another: `deskhand setup model`."),
    Failure.RATE_LIMITED: _WAIT,
    Failure.UNAVAILABLE: Text("Check the network, and that the model's server is up."),
    Failure.PAUSED: Text("To go on now, run `deskhand usage resume`."),
}
FOR_TELEGRAM: dict[str, Text] = {
    "no_token": SET_UP_TELEGRAM,
    "unpaired": SET_UP_TELEGRAM,
    BotError.BAD_TOKEN: Text("Send /token to @BotFather, and give its answer to `deskhand setup telegram`."),
    BotError.CONFLICT: Text("Stop the other program, or make a new bot for `deskhand setup telegram`."),
    BotError.BLOCKED: Text("Open the bot's chat in Telegram, and unblock it."),
    BotError.UNREACHABLE: CHECK_TELEGRAMS_NETWORK,
    BotError.RATE_LIMITED: _WAIT,
}
FOR_PHONES: dict[str, Text] = {
    FailureCode.UNREACHABLE: Text(
        "Check the cable or Wi-Fi, and that debugging is on in Developer options. Then: deskhand setup phone"
    ),
    FailureCode.UNAUTHORISED: Text('Unlock the phone, tick "Always allow" and press Allow.'),
    FailureCode.SEVERAL_PHONES: Text("Choose one with `deskhand setup phone`."),
    FailureCode.AUTOMATION_FAILED: Text("Stop Appium or any tool like it, or restart the phone."),
}
"""By an incident's code."""
ASK_THE_DOCTOR = Text("Look at the phone, and run `deskhand doctor --now`.")
FOR_INCIDENTS: dict[str, Text] = {
    IncidentKind.ADB: FOR_PHONES[FailureCode.UNREACHABLE],
    IncidentKind.MODEL: Text("Run `deskhand doctor` to test the model."),
    IncidentKind.FACTS: Text("Correct that file. Deskhand reads it again by itself."),
}
"""For the kinds of incident whose own sentence does not say what to do."""
FOR_PARTS: dict[str, Text] = {
    "config": FOR_INCIDENTS[IncidentKind.FACTS],
    "storage": Text("Check the disk's free space, and that Deskhand may write to its home."),
    "routines": Text("To see why, run `deskhand routine history NAME`."),
    "mcp": Text("Start or correct the server, and test it with `deskhand mcp list NAME`."),
    "memory": Text("Correct the memory file, or the setting memory.embeddings."),
}
