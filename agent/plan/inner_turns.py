"""The channel and the loop for a turn inside a job. The rest of planning is loaded only for a plan."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from agent.channels import Channel, HandOff
from agent.config.settings import CoreSettings
from agent.engine import Engine
from agent.system.home import Home


def inner_channel(channel: Channel, outer: Channel) -> Channel:
    """The channel for a turn whose answer is read by code. It waits for its hand-offs where allowed."""
    hands_off = HandOff.WAITING if outer.hands_off is HandOff.AS_ASKED else outer.hands_off
    return replace(channel, takes_questions=False, ends_by_tool=False, hands_off=hands_off)


@dataclass(frozen=True)
class LoopFactory:
    """The parts that are needed to build a loop for each phase of a plan."""

    engine: Engine
    home: Home
    settings: Callable[[], CoreSettings]

    def unjudged(self) -> CoreSettings:
        """The settings with the judge turned off, because a plan has its own verifier."""
        settings = self.settings()
        judge = settings.super_agent.judge.model_copy(update={"enabled": False, "continue_unfinished": False})
        return settings.model_copy(
            update={"super_agent": settings.super_agent.model_copy(update={"judge": judge})}
        )
