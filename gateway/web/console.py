"""The console's page, and the routes that only the console uses."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from aiohttp import web

from agent.config.file import ConfigFile
from agent.identity import Identity
from agent.language import sentences
from agent.projects.registry import Projects
from gateway.api.access import open_to_all
from gateway.api.asking import background_approvals
from gateway.api.bodies import Body, body_of
from gateway.owner.questions import OpenQuestions
from gateway.settings import Settings
from gateway.web.markdown import tree_of
from gateway.web.pages import STATIC, page_routes
from gateway.web.sessions import check_origin


class _Texts(Body):
    texts: list[str]


@dataclass(frozen=True)
class Console:
    config: ConfigFile[Settings]
    identity: ConfigFile[Identity]
    projects: Projects
    count_waiting: Callable[[], Awaitable[int]]
    questions: OpenQuestions

    def routes(self) -> list[web.RouteDef]:
        return [
            *page_routes(STATIC, "/", "/static", lambda: self.config().server.public_url),
            web.get("/console/overview", self._overview),
            web.get("/console/language", self._language),
            web.get("/console/manifest", self._manifest),
            web.post("/console/markdown", self._markdown),
        ]

    async def _overview(self, request: web.Request) -> web.Response:
        """What every view may show."""
        return web.json_response(
            {
                "name": self.identity().agent_name,
                "icon": self.config().super_agent.icon,
                "language": self.config().user.language,
                "zone": str(self.config().user.zone),
                "waiting": await self.count_waiting(),
                "approvals": background_approvals(self.questions),
                "projects": [
                    {"id": each.id, "name": each.name, "agents": list(self.projects.agents(each))}
                    for each in self.projects.all()
                ],
            }
        )

    @open_to_all
    async def _language(self, request: web.Request) -> web.Response:
        """Open to all, because the sign-in page is translated too."""
        check_origin(request, self.config().server.public_url)
        language = self.config().user.language
        return web.json_response({"language": language, "sentences": sentences(language)})

    @open_to_all
    async def _manifest(self, request: web.Request) -> web.Response:
        """What a browser needs to install the console. It asks for this without the session."""
        settings = self.config()
        check_origin(request, settings.server.public_url)
        icon = {"src": f"/static/icons/{settings.super_agent.icon}.png", "sizes": "512x512"}
        manifest = {
            "name": "Deskhand",
            "start_url": "/",
            "display": "standalone",
            "background_color": "#f7f6f3",
            "theme_color": "#efede8",
            "icons": [icon | {"type": "image/png", "purpose": "any maskable"}],
        }
        return web.json_response(manifest, content_type="application/manifest+json")

    async def _markdown(self, request: web.Request) -> web.Response:
        texts = (await body_of(request, _Texts)).texts
        return web.json_response({"trees": await asyncio.to_thread(lambda: list(map(tree_of, texts)))})
