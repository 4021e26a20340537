"""The commands that need no model and answer at once, even during a turn."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agent.engines.chain import checked_model
from agent.language import Phrase
from gateway.notices import Bold, Code, Command, Notice, Span
from gateway.telegram.settings import Config
from gateway.telegram.turns import Turns

_HELP = Phrase("What I can do", "Qué puedo hacer", "O que posso fazer")
_STATUS = Phrase("How things stand", "Cómo van las cosas", "Como estão as coisas")
_STOP = Phrase("Stop what I am doing", "Detener lo que hago", "Parar o que estou fazendo")
_NEW = Phrase("Start a new conversation", "Empezar otra conversación", "Começar outra conversa")
_MODEL = Phrase("Show or set the model", "Ver o cambiar el modelo", "Ver ou trocar o modelo")

_INTRODUCTION = Phrase(
    "Write what you need, in your own words, or use a command:",
    "Escribe lo que necesitas con tus palabras, o usa un comando:",
    "Escreva o que precisa com suas palavras, ou use um comando:",
)
_IDLE = Phrase(
    "Nothing is running in this chat.", "No hay nada en curso en este chat.", "Nada em andamento neste chat."
)
_WORKING = Phrase(
    "I am working on your message. /stop ends that.",
    "Estoy con tu mensaje. /stop lo detiene.",
    "Estou cuidando da sua mensagem. /stop interrompe.",
)
_FRESH = Phrase("This is a new conversation.", "Esta es una conversación nueva.", "Esta é uma conversa nova.")
_MODEL_IS = Phrase("Model: ", "Modelo: ", "Modelo: ")
_PERMISSIONS = Phrase("Permissions: {mode}", "Permisos: {mode}", "Permissões: {mode}")
_NO_MODEL = Phrase(
    "No model is set. Choose one with /model provider:name",
    "No hay modelo. Elige uno con /model proveedor:nombre",
    "Não há modelo. Escolha um com /model provedor:nome",
)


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

    async def _help(self, user: int, _: str) -> Notice:
        language = self._config().user.language
        lines = [f"\n/{name} – {each.description(language)}" for name, each in self.offered_to(user).items()]
        return Notice((_INTRODUCTION(language), *lines))

    async def _stop(self, user: int, _: str) -> Notice | None:
        if self._turns.stop(user):
            return None  # The turn says so itself, once it really has stopped.
        return Notice((_IDLE(self._config().user.language),))

    async def _new(self, user: int, _: str) -> Notice:
        self._turns.stop(user)
        await self._turns.forget(user)
        return Notice((_FRESH(self._config().user.language),))

    async def _status(self, user: int, _: str) -> Notice:
        settings = self._config()
        language = settings.user.language
        activity = _WORKING if self._turns.is_running(user) else _IDLE
        permissions = _PERMISSIONS(language, mode=settings.super_agent.permission_mode)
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
        model, language = (
            settings.super_agent.self_model or settings.super_agent.model,
            settings.user.language,
        )
        return (_MODEL_IS(language), Code(model)) if model else (_NO_MODEL(language),)
