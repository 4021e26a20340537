"""The files that the assistant has handed over, which are archived in media/."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from aiohttp import web

from agent.events import FileShared
from agent.feed import Frame
from gateway.api.errors import ApiError

# A model wrote or chose these files. Opened in a browser, none may run a script as the gateway.
_HEADERS = {"Content-Security-Policy": "sandbox; default-src 'none'", "X-Content-Type-Options": "nosniff"}


class MediaRoutes:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/media/{name:.+}", self._download)]

    def describe(self, file: FileShared) -> Frame:
        name = Path(file.path).resolve().relative_to(self._folder).as_posix()
        return {**vars(file), "url": f"/api/media/{quote(name)}"}

    async def _download(self, request: web.Request) -> web.StreamResponse:
        with suppress(OSError, ValueError, RuntimeError):
            path = (self._folder / request.match_info["name"]).resolve()
            if path.is_relative_to(self._folder) and path.is_file():
                return web.FileResponse(path, headers=_HEADERS)
        raise ApiError(404, "There is no such file in media/")
