"""What a test can slow down or break."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass
class Latency:
    call: float = 0
    screen: float = 0


@dataclass
class Faults:
    swallow_text: bool = False
    stuck_pending: bool = False
    empty_hierarchy: bool = False
    no_jid_route: bool = False
    u2_outlives_stream: bool = False
    refuses_input: bool = False
    """As Xiaomi's phones do until a second debugging switch is on."""
    always_redacts: bool = False
    """Its notifications are printed without their words, whatever is asked for."""
    throwing_dumps: int = 0
    """How many of the next screen dumps throw NullPointerException, as the real server's do at times."""
    server_crash: str = ""
    """What the automation server prints before it dies at its start. Empty if it starts."""
    ignores_package_filter: bool = False
    """`dumpsys notification --package` prints every app's notifications."""
    tags_by_number: bool = False
    """A notification's tag is the hash of the phone number's jid, even where its shortcut is an @lid."""
    odd_headers: set[str] = field(default_factory=set)
    """The jids whose notifications have a header in a form that no known phone prints."""
    sharing: Literal[
        "", "picker", "wrong_chat", "two_chats", "no_caption", "ignores_send", "ends_on_list"
    ] = ""
    """What is unusual about the screens for a shared file."""
    asks_before_sharing: Literal["", "then_sends", "then_previews", "about_something_else"] = ""
    """A dialog comes first. The first two say what its OK does."""
    unindexed_queries: int = 0
    """How many of the next queries of the media store find nothing yet."""
    renamed_ids: dict[str, str] = field(default_factory=dict)
    stale_reads: int = 0
    """How many dumps still miss each change of the screen. This needs no clock."""


class InjectedFault(Exception):
    """A hook raises this to make the current call fail."""


class LinkDropped(InjectedFault):
    """Every stream to the phone closes."""


class ServerError(InjectedFault):
    """An RPC is answered with HTTP 500; any other call just loses its stream."""


class Hang(InjectedFault):
    """No answer comes until the caller gives up."""


class Unsupported(Exception):
    """Something that the virtual phone does not know. It fails, and is listed in `phone.errors`."""
