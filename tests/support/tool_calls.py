"""Calls to a skill's tools, made by a scripted model through the real loop and gate."""

from agent.engines.scripted import call
from tests.support.core import Core, ScriptedOwner


def with_skill(skill, steps):
    return in_order([call("load_skill", name=skill), *steps])


def in_order(steps):
    """A script that takes the steps. A function gets the last message's text."""
    left = iter(steps)

    def script(request):
        step = next(left, "Anything else?")
        return step(request.messages[-1].text) if callable(step) else step

    return script


class SkillUser(Core):
    def __init__(self, home, database, skill, clock=None):
        super().__init__(home, database, clock)
        self.skill = skill
        self.owner = ScriptedOwner()

    async def calls(self, *calls, **order):
        """Their results, from one turn."""
        model = with_skill(self.skill, calls)
        return (await self.run(model, **{"owner": self.owner, **order})).trace[1:]

    async def call(self, name, /, **arguments):
        return (await self.calls(call(name, **arguments)))[0]

    @property
    def asked(self):
        return [(approval.tool, approval.reason) for approval in self.owner.approvals]
