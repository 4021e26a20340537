"""The settings that can be changed over HTTP. A secret can be set, but is never returned."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, get_args

from aiohttp import web
from pydantic import Field, field_validator
from yarl import URL

from agent.config.file import ConfigFile
from agent.config.model_id import Effort, parse_model_id
from agent.config.models import EngineSettings
from agent.config.providers import PROVIDERS, Provider
from agent.engine import EngineError
from agent.engines.routes import models_named_in
from agent.identity import Identity
from agent.language import Sentence, translate
from gateway.api.bodies import Body, body_of
from gateway.api.errors import ApiError
from gateway.settings import Settings

# Never add an address to this list: a stored secret would be sent to the new address.
_READABLE = (
    "user.language",
    "user.timezone",
    "super_agent.icon",
    "super_agent.model",
    "super_agent.self_model",
    "super_agent.self_model_fallback",
    "super_agent.model_fallback.enabled",
    "super_agent.model_fallback.models",
    "super_agent.permission_mode",
    "super_agent.allowed_tools",
)
_WRITABLE = (*_READABLE, "telegram.token")
_MODELS = ("super_agent.model", "super_agent.self_model", "super_agent.model_fallback.models")
_ENGINE = r"/api/settings/engines/{name:[\w-]{1,64}}"


class _Changes(Body):
    identity: dict[str, str | None] = Field(default_factory=dict)
    config: dict[str, Any] = Field(default_factory=dict)

    @field_validator("identity")
    @classmethod
    def _is_valid(cls, given: dict[str, str | None]) -> dict[str, str | None]:
        """Check this part first. It is saved second, so a late error would leave half of the change made."""
        Identity.model_validate({key: value for key, value in given.items() if value is not None})
        return given


class _Engine(Body):
    api_key: str = ""
    base_url: str | None = None


@dataclass(frozen=True)
class SettingsRoutes:
    config: ConfigFile[Settings]
    identity: ConfigFile[Identity]
    tools: Collection[str]

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/settings", self._read),
            web.patch("/api/settings", self._change),
            web.put(_ENGINE, self._set_engine),
            web.delete(_ENGINE, self._clear_engine),
        ]

    async def _read(self, request: web.Request) -> web.Response:
        settings = self.config()
        own = {name: each for name, each in settings.engines.items() if each.base_url or each.api_key}
        return web.json_response(
            {
                "identity": self.identity.get(""),
                "config": {key: self.config.get(key) for key in _READABLE},
                "has_telegram_token": bool(settings.telegram.token),
                "engines": [self._engine(name) for name in PROVIDERS | own if name != "mock"],
                "efforts": get_args(Effort),
            }
        )

    async def _change(self, request: web.Request) -> web.Response:
        changes = await body_of(request, _Changes)
        for key in changes.config:
            if key not in _WRITABLE:
                raise ApiError(400, f"{key[:80]!r} cannot be set here: use `deskhand config set`")
            _refuse_if_overridden(*key.split("."))
        self._check_models(changes.config)
        self._check_tools(changes.config.get("super_agent.allowed_tools"))
        if changes.config:
            self.config.update({tuple(key.split(".")): value for key, value in changes.config.items()})
        if changes.identity:
            self.identity.update({(key,): value for key, value in changes.identity.items()})
        return await self._read(request)

    def _check_models(self, changes: dict[str, Any]) -> None:
        settings = self.config()
        language, main = settings.user.language, changes.get("super_agent.model", "unchanged")
        if main is None or not str(main).strip():
            raise ApiError(400, translate(language, "The main model is empty. Write it as provider:model."))
        own = [name for name, each in settings.engines.items() if each.base_url and name not in PROVIDERS]
        for text in (text for key in _MODELS for text in _texts_in(changes.get(key))):
            try:
                provider = parse_model_id(text).provider
            except EngineError as error:
                raise ApiError(400, str(error)) from None
            if provider not in (*PROVIDERS, *own):
                problem = translate(
                    language,
                    "There is no provider “{name}”. Add it under Keys, or use one of: {known}",
                    name=provider[:80],
                    known=", ".join(name for name in (*PROVIDERS, *own) if name != "mock"),
                )
                raise ApiError(400, problem)

    def _check_tools(self, given: object) -> None:
        """A name that is stored already does not block the change of another."""
        settings = self.config()
        language, known = settings.user.language, {*self.tools, *settings.super_agent.allowed_tools}
        for name in _texts_in(given):
            if name not in known:
                problem = translate(language, "There is no tool “{name}”.", name=name[:80])
                if close := get_close_matches(name[:80], self.tools, n=1):
                    problem += " " + translate(language, "Did you mean {name}?", name=close[0])
                raise ApiError(400, problem)

    async def _set_engine(self, request: web.Request) -> web.Response:
        name, body = request.match_info["name"], await body_of(request, _Engine)
        given = {"api_key": key} if (key := body.api_key.strip()) else {}
        if body.base_url is not None:
            if self._engine(name)["key_source"] and not key:
                raise ApiError(
                    400,
                    Sentence("Enter the key again with a new address: a stored one is never sent elsewhere"),
                )
            given["base_url"] = body.base_url.strip()
        return await self._update_engine(request, given)

    async def _clear_engine(self, request: web.Request) -> web.Response:
        """Remove the address too. Otherwise a key from the environment would be sent to it."""
        name, settings = request.match_info["name"], self.config()
        using = [model.plain for model in models_named_in(settings.super_agent) if model.provider == name]
        if using and name not in PROVIDERS:
            problem = translate(
                settings.user.language, "{model} uses this provider. Change that model first.", model=using[0]
            )
            raise ApiError(409, problem)
        return await self._update_engine(request, {"api_key": None, "base_url": None})

    async def _update_engine(self, request: web.Request, fields: dict[str, Any]) -> web.Response:
        name = request.match_info["name"]
        for field in ("api_key", "base_url"):
            _refuse_if_overridden("engines", name, field)
        self.config.update({("engines", name, field): value for field, value in fields.items()})
        return await self._read(request)

    def _engine(self, name: str) -> dict[str, Any]:
        provider = PROVIDERS.get(name, Provider("chat"))
        settings = self.config().engines.get(name, EngineSettings())
        in_environment = os.environ.get(provider.key_variable or "")
        # A password or a query in the address may be a secret too.
        address = URL(settings.base_url).with_user(None).with_query(None) if settings.base_url else ""
        return {
            "name": name,
            "base_url": str(address),
            "default_url": provider.base_url,
            "needs_key": bool(provider.key_variable),
            "key_source": "config" if settings.api_key else "env" if in_environment else None,
        }


def _texts_in(value: object) -> list[str]:
    """Values of other types are left to the settings' own validation."""
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, str) and each]


def _refuse_if_overridden(*key: str) -> None:
    """An environment variable overrides the file, so the change would have no effect."""
    names = {f"DESKHAND_{'__'.join(key[:depth])}".upper() for depth in range(1, len(key) + 1)}
    for variable in os.environ:
        if variable.upper() in names:
            raise ApiError(
                409,
                Sentence("{variable} decides this: change it where Deskhand is started", variable=variable),
            )
