"""Serves static files. Their content policy forbids other origins and inline scripts."""

from collections.abc import Callable
from pathlib import Path

from aiohttp import web

from gateway.api.access import open_to_all
from gateway.web.sessions import check_origin

STATIC = Path(__file__).with_name("static")

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob:; "
    "media-src blob:; manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
# Browsers refuse a module of the wrong type, and a machine's own table of types may be wrong.
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".svg": "image/svg+xml",
    ".png": "image/png",
}


def page_routes(folder: Path, page: str, prefix: str, public_url: Callable[[], str]) -> list[web.RouteDef]:
    """The folder's index.html at `page`, and its files under `prefix`. They hold nothing of the owner's."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.suffix in _TYPES}

    @open_to_all
    async def serve(request: web.Request) -> web.StreamResponse:
        check_origin(request, public_url())
        path = files.get(request.match_info.get("name", "index.html"))
        if path is None:
            raise web.HTTPNotFound
        return web.FileResponse(path, headers=_HEADERS | {"Content-Type": _TYPES[path.suffix]})

    return [web.get(page, serve), web.get(f"{prefix}/{{name:.+}}", serve)]
