"""Downloads one address as text. The address rules apply to every redirect, and the size is limited."""

import asyncio
import gzip
import io
import socket
import ssl
import sys
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from agent.media import save_file, save_media
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.system.processes import plain_environment, run_program
from agent.turn import Taint
from agent.web.addresses import Addresses, may_follow, parse_url

MAX_REDIRECTS = 10

_REDIRECTS = (301, 302, 303, 307, 308)
_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; Deskhand)",
    "Accept": "text/html, application/json;q=0.9, text/*;q=0.9, */*;q=0.5",
}


@dataclass(frozen=True)
class Download:
    url: URL
    status: int
    media_type: str
    charset: str | None
    body: bytes


class _Checked(AbstractResolver):
    """Hands aiohttp the addresses that passed the rules, so that it looks nothing up itself."""

    def __init__(self) -> None:
        self.addresses: list[str] = []

    async def resolve(self, host: str, port: int = 0, family: int = 0) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in self.addresses
        ]

    async def close(self) -> None:
        """There is nothing to close."""


async def download(url: URL, addresses: Addresses, taint: Taint, max_bytes: int) -> Download:
    checked = _Checked()
    async with open_session(
        _HEADERS, checked, timeout=aiohttp.ClientTimeout(), max_field_size=2**16
    ) as session:
        for _ in range(MAX_REDIRECTS + 1):
            checked.addresses = await addresses.allowed(url.raw_host or "", url.port or 0)
            async with session.get(url, allow_redirects=False) as response:
                if response.status not in _REDIRECTS or "Location" not in response.headers:
                    body = await read_body(response, max_bytes)
                    return Download(url, response.status, response.content_type, response.charset, body)
                url = parse_url(response.headers["Location"], base=url)
            if not may_follow(url, taint):
                raise DeskhandError(f"It redirects to a new host. To go on, fetch {url}")
    raise DeskhandError(f"It redirects more than {MAX_REDIRECTS} times.")


@asynccontextmanager
async def open_session(
    headers: dict[str, str], resolver: AbstractResolver | None = None, **options: Any
) -> AsyncIterator[aiohttp.ClientSession]:
    """It leaves unpacking to `read_body`, because aiohttp takes half of a gzip stream for the whole."""
    headers = headers | {"Accept-Encoding": "gzip"}
    trusted = await asyncio.to_thread(_trusted_certificates)
    connector = aiohttp.TCPConnector(resolver=resolver, use_dns_cache=False, ssl=trusted)
    async with aiohttp.ClientSession(
        headers=headers, connector=connector, auto_decompress=False, **options
    ) as session:
        yield session


@cache
def _trusted_certificates() -> ssl.SSLContext:
    """`daemon run` does not let aiohttp load them, so every session in the daemon needs these."""
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    return context


async def read_body(response: aiohttp.ClientResponse, max_bytes: int) -> bytes:
    """The whole body of a response from `open_session`. The limit holds before and after unpacking."""
    too_large = DeskhandError(
        f"The answer is larger than the limit of {max_bytes:,} bytes. "
        "The owner can raise it with: deskhand config set web.max_mb NUMBER"
    )
    if (response.content_length or 0) > max_bytes:
        raise too_large
    body = bytearray()
    async for piece in response.content.iter_chunked(2**16):
        body += piece
        if len(body) > max_bytes:
            raise too_large
    encoding = response.headers.get("Content-Encoding", "").lower()
    if encoding in ("deflate", "br", "zstd"):
        raise aiohttp.ClientPayloadError(f"The answer is packed with {encoding}, which was not asked for.")
    if encoding not in ("gzip", "x-gzip"):
        return bytes(body)
    try:
        unpacked = await asyncio.to_thread(gzip.GzipFile(fileobj=io.BytesIO(body)).read, max_bytes + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise aiohttp.ClientPayloadError("The answer is cut off or damaged.") from None
    if len(unpacked) > max_bytes:
        raise too_large
    return unpacked


_HTML = ("text/html", "application/xhtml+xml")
_EXTRACTOR = (sys.executable, "-P", "-W", "ignore", "-m", "agent.web.article")


async def readable(download: Download, home: Home, seconds: float) -> str:
    body, media_type = download.body, download.media_type
    if not body.strip():
        return "(empty)"
    if media_type in _HTML:
        return await _article(download, home, seconds)
    if not media_type.startswith("text/") and (
        path := await asyncio.to_thread(save_media, home, "download", body)
    ):
        return f"Not text ({len(body):,} bytes). Saved as {path}"
    text = _decoded(download)
    if "\0" in text:
        path = await asyncio.to_thread(save_file, home, "download", body, download.url.name, media_type)
        return f"It is {media_type} ({len(body):,} bytes), which cannot be read as text. Saved as {path}"
    return text


def _decoded(download: Download) -> str:
    try:
        return download.body.decode(download.charset or "utf-8", errors="replace").removeprefix("\ufeff")
    except (LookupError, UnicodeError):
        raise DeskhandError(f"Its character set, {download.charset}, is unknown.") from None


async def _article(download: Download, home: Home, seconds: float) -> str:
    page = (
        b"utf-8\n" + _decoded(download).encode(errors="replace")
        if download.charset
        else b"\n" + download.body
    )
    stdin = f"{download.url}\n".encode() + page
    finished = await run_program(_EXTRACTOR, home.root, plain_environment(), Clock(), seconds, stdin)
    if finished.code != 0:
        raise DeskhandError("The page's text could not be extracted. Try browser_open.")
    return finished.output
