"""The commands that need no model and answer at once, even during a turn."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agent.engines.chain import checked_model
from agent.language import Text, translate
from gateway.owner.notices import Bold, Code, Command, Notice, Span
from gateway.telegram.settings import Config
from gateway.telegram.turns import Turns

_HELP = Text("What I can do")
_STATUS = Text("How things stand")
_STOP = Text("Stop what I am doing")
_NEW = Text("Start a new conversation")
_MODEL = Text("Show or set the model")

_IDLE = Text("Nothing is running in this chat.")
_WORKING = Text("I am working on your message. /stop ends that.")


class Commands:
    def __init__(self, config: Config, turns: Turns, added: Sequence[Command]) -> None:
        self._config = config
        self._turns = turns
        self._added = {command.name: command for command in added}
        self._more_status = self._added.pop("status", None)

    def offered_to(self, user: int) -> dict[str, Command]:
        commands = [
            Command("stop", _STOP, partial(self._stop, user)),
            Command("new", _NEW, partial(self._new, user)),
        ]
        if user == self._config().telegram.owner_id:
            commands += [
                Command("status", _STATUS, partial(self._status, user)),
                Command("model", _MODEL, self._model),
                *self._added.values(),
            ]
        commands.append(Command("help", _HELP, partial(self._help, user)))
        return {command.name: command for command in commands}

    def listed_for(self, user: int) -> dict[str, Command]:
        return {name: command for name, command in self.offered_to(user).items() if command.is_listed()}

    async def _help(self, user: int, _: str) -> Notice:
        language = self._config.language
        lines = [f"\n/{name} – {each.description(language)}" for name, each in self.listed_for(user).items()]
        return Notice(
            (translate(language, "Write what you need, in your own words, or use a command:"), *lines)
        )

    async def _stop(self, user: int, _: str) -> Notice | None:
        if self._turns.stop(user):
            return None  # The turn itself reports that it has stopped.
        return Notice((_IDLE(self._config.language),))

    async def _new(self, user: int, _: str) -> Notice:
        await self._turns.start_new_conversation(user)
        return Notice((translate(self._config.language, "This is a new conversation."),))

    async def _status(self, user: int, _: str) -> Notice:
        settings = self._config()
        language = settings.user.language
        activity = _WORKING if self._turns.is_running(user) else _IDLE
        permissions = translate(language, "Permissions: {mode}", mode=settings.super_agent.permission_mode)
        spans = (Bold(activity(language)), "\n", *self._model_line(), f"\n{permissions}")
        more = self._more_status and await self._more_status.run("")
        return replace(more, spans=(*spans, "\n", *more.spans)) if more else Notice(spans)

    async def _model(self, model: str) -> Notice:
        if model:
            key = "self_model" if self._config().super_agent.self_model else "model"
            self._config.update({f"super_agent.{key}": checked_model(model, self._config().engines)})
        return Notice(self._model_line())

    def _model_line(self) -> tuple[Span, ...]:
        settings = self._config()
        language = settings.user.language
        if model := settings.super_agent.self_model or settings.super_agent.model:
            return translate(language, "Model: "), Code(model)
        return (translate(language, "No model is set. Choose one with /model provider:name"),)
