"""The one place that says whether a tool call runs, waits for the owner, or is refused."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from agent.channels import HandOff
from agent.config.settings import CoreSettings, Risk, SuperAgent
from agent.credentials import defines_agents, is_credential, names_credential
from agent.language import translate
from agent.owner import Approval, Consent, NamedApproval, NamedQuestion, Unanswered
from agent.reasons import Reason
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.system.text import exact
from agent.tool import Effect, Intent, Tool
from agent.turn import Delegation, Turn

RISKS: tuple[Risk, ...] = ("LOW", "MEDIUM", "HIGH")

_HARMLESS = {Effect.STEER, Effect.TELL_OWNER}
_DANGEROUS = {Effect.RUN_PROGRAM, Effect.SEND_WHATSAPP, Effect.WORK_PHONE}
_APPROVED_ONE_BY_ONE = {Effect.SEND_WHATSAPP, Effect.CHANGE_DESK}


_ASK_LESS = "deskhand permission set total"
_WAYS_TO_ALLOW = {
    Reason.OUTSIDE_TEXT: f"The owner can start a new conversation, or be asked less: {_ASK_LESS}",
    Reason.NOT_ALLOWED: "The owner can allow it with: deskhand config set super_agent.allowed_tools {tools}",
    Reason.RISK: (
        "The owner can turn risk grades off: deskhand config set super_agent.security_risk.enabled false"
    ),
    Reason.DANGEROUS: f"The owner can run it from a terminal, or stop these questions: {_ASK_LESS}",
}


@dataclass(frozen=True)
class Facts:
    """Everything that the rules know about a call."""

    tool: str
    effect: Effect
    risk: Risk | None = None
    credential: bool = False
    outside_project: bool = False
    outside_text: bool = False
    known_host: bool = False
    made_up_address: bool = False
    is_guess: bool = False
    only_reminds: bool = False
    may_repeat: bool = False


def reason_to_refuse(turn: Turn, tool: Tool, intent: Intent) -> str | None:
    """Why the call is refused, in words for the model. No mode or approval overrides these rules."""
    agent = turn.origin.agent
    if not turn.channel.is_owners and (intent.effect or tool.effect) is not Effect.STEER:
        return f"{tool.name} cannot be used on this channel."
    if intent.hands_to and turn.channel.hands_off is HandOff.NEVER:
        return "A sub-agent cannot hand work on. Do it yourself, or say what is left."
    if agent and any(project != turn.origin.project for project in intent.hands_to):
        return "An agent hands work on only within its own project."
    if agent and intent.judged_as == "run_shell" and "run_shell" not in turn.tools:
        return "An agent without run_shell cannot schedule a command, or set one going."
    return None


def reason_to_ask(facts: Facts, settings: SuperAgent) -> Reason | None:
    """Why the owner must be asked, or None if the call may run. The strongest rule comes first."""
    mode, graded = settings.permission_mode, settings.security_risk.enabled
    # A page can trick the model into putting private data in a URL on that page's own host.
    tells_nothing = facts.known_host and not facts.made_up_address
    only_reads = facts.effect in (Effect.READ, Effect.TELL_OWNER) or tells_nothing
    if facts.credential and not (only_reads and mode == "total"):
        return Reason.CREDENTIALS
    if facts.effect in _HARMLESS:
        return None
    if facts.effect is Effect.CHANGE_DESK or facts.is_guess:
        always = Reason.GUESS if facts.is_guess else Reason.REACHES_CONTACTS
        return Reason.OUTSIDE_TEXT if facts.outside_text else always
    if mode == "total":
        return Reason.RISK if graded and facts.risk == "HIGH" else None
    if facts.outside_text and not (only_reads or facts.only_reminds):
        return Reason.OUTSIDE_TEXT
    if facts.may_repeat:
        return Reason.REPEAT
    if mode == "permiso" and facts.tool not in settings.allowed_tools:
        return Reason.NOT_ALLOWED
    if graded and _too_risky(facts.risk, settings):
        return Reason.RISK
    if mode == "automatico" and _dangerous(facts, graded):
        return Reason.DANGEROUS
    return None


def _too_risky(risk: Risk | None, settings: SuperAgent) -> bool:
    if risk is None:
        return settings.security_risk.confirm_unknown
    return RISKS.index(risk) >= RISKS.index(settings.security_risk.confirm_at)


def _dangerous(facts: Facts, graded: bool) -> bool:
    if graded:
        return facts.effect is Effect.SEND_WHATSAPP
    return facts.effect in _DANGEROUS or (facts.effect is Effect.WRITE_FILE and facts.outside_project)


class Refused(DeskhandError):
    pass


def admit_runtime(delegation: Delegation, name: str) -> None:
    """Check this before looking for the program, so nobody is told to install what they may not run."""
    if not delegation.allows("call_runtime"):
        raise Refused(f"{name} is a runtime, and you do not have call_runtime.")


class Gate:
    def __init__(self, home: Home, settings: Callable[[], CoreSettings]) -> None:
        self._home = home
        self._settings = settings

    async def admit(self, turn: Turn, tool: Tool, intent: Intent, risk: Risk | None) -> Intent:
        """Return what may run, once it may, or raise Refused."""
        if refusal := reason_to_refuse(turn, tool, intent):
            raise Refused(refusal)
        if intent.options:
            return await _pick(turn, intent, translate(self._settings().user.language, "No"))
        facts = self._facts(turn, tool, intent, risk)
        settings = self._settings().super_agent
        reason = reason_to_ask(facts, settings)
        # Approval to follow a link does not approve sending data to the host that it leads to.
        covered = (
            f"{facts.tool} {intent.host}" if facts.made_up_address and facts.outside_text else facts.tool
        )
        if reason and (covered, reason) not in turn.consents:
            # Each message and each credential needs its own approval, so that the owner sees every one.
            one_by_one = reason is Reason.CREDENTIALS or facts.effect in _APPROVED_ONE_BY_ONE
            choices = (Consent.ONCE, Consent.NO) if one_by_one else tuple(Consent)
            shown = facts.tool, intent.summary, reason, choices
            approval = NamedApproval(*shown, intent.key) if intent.key else Approval(*shown)
            if reason is Reason.OUTSIDE_TEXT:
                asks_anyway = reason_to_ask(replace(facts, outside_text=False), settings)
                helps = turn.taint.only_from_earlier_turns and not asks_anyway
                approval = replace(approval, source=turn.taint.source, new_conversation_helps=helps)
            consent = await _ask(turn, approval, settings)
            if consent is Consent.THIS_TURN and not one_by_one:
                turn.consents.add((covered, reason))
        if intent.host:
            turn.taint.hosts.add(intent.host)
        return intent

    def _facts(self, turn: Turn, tool: Tool, intent: Intent, risk: Risk | None) -> Facts:
        effect, home = intent.effect or tool.effect, self._home
        return Facts(
            intent.judged_as or tool.name,
            effect,
            risk,
            credential=any(is_credential(path, home) for path in intent.paths)
            or (effect is Effect.WRITE_FILE and any(_grants_tools(path, turn) for path in intent.paths))
            or (
                bool(intent.command)
                and names_credential(intent.command, turn.directory or home.workspace, home)
            ),
            outside_project=not all(
                any(map(path.is_relative_to, turn.project_folders)) for path in intent.paths
            ),
            outside_text=turn.taint.outside_text,
            known_host=effect is Effect.OPEN_HOST and intent.host in turn.taint.hosts,
            made_up_address=intent.made_up,
            is_guess=intent.is_guess,
            only_reminds=intent.only_reminds,
            may_repeat=intent.may_repeat,
        )


def _grants_tools(path: Path, turn: Turn) -> bool:
    """Whether writing this file could give an agent more tools. A skill's file lists tools too."""
    return defines_agents(path) or (path.name.lower() == "skill.md" and turn.delegation.tools is not None)


async def _pick(turn: Turn, intent: Intent, no: str) -> Intent:
    if turn.owner is None:
        raise Refused("Not run: the owner has to say which is meant, and nobody can be asked here.")
    try:
        [answer] = await turn.owner.ask(
            [NamedQuestion(exact(intent.summary), (*intent.options, no), intent.key)]
        )
    except Unanswered as error:
        raise Refused(f"Not run: the owner has to say which is meant. {error}") from None
    if answer not in intent.options:
        raise Refused(f"Not run. Asked which is meant, the owner answered: {answer}")
    return intent.options[answer]


async def _ask(turn: Turn, approval: Approval, settings: SuperAgent) -> Consent:
    if turn.owner is None:
        tools = shlex.quote(json.dumps([*settings.allowed_tools, approval.tool]))
        way = _WAYS_TO_ALLOW.get(Reason(approval.reason), "").format(tools=tools)
        refusal = f"Not run: {approval.tool} needs the owner's approval, and nobody can be asked here."
        raise Refused(f"{refusal} {way}".rstrip())
    try:
        consent = await turn.owner.approve(approval)
    except Unanswered as error:
        raise Refused(f"Not run: {approval.tool} needs the owner's approval. {error}") from None
    if consent is Consent.NO:
        raise Refused("Not run: the owner said no. Do not try to do the same another way.")
    return consent
