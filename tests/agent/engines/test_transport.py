"""What stands between Deskhand and a provider: passwords, certificates and proxies."""

import asyncio
import socket
import ssl
import subprocess

import pytest
from aiohttp import web

from agent.engine import EngineError
from tests.support.model_server import ModelServer, model_server

both_sdks = pytest.mark.parametrize("provider", ["groq", "anthropic"])


def point(bench, provider, url):
    bench.config.update({f"engines.{provider}": {"base_url": url, "api_key": "any"}})
    bench.use(f"{provider}:m")


class BehindPassword(ModelServer):
    @web.middleware
    async def _front_door(self, request, handler):
        if request.headers.get("Authorization") != "Basic YW5hOnBAc3M=":  # ana:p@ss
            raise web.HTTPUnauthorized
        return await handler(request)


@both_sdks
async def test_a_user_and_password_in_the_address_are_sent(bench, provider):
    async with model_server(["ok"], kind=BehindPassword) as server:
        point(bench, provider, server.url.replace("//", "//ana:p%40ss@"))
        assert (await bench.ask()).message.text == "ok"


@both_sdks
async def test_a_certificate_that_is_not_trusted_is_named(bench, provider, tmp_path):
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout key -out certificate"
    await asyncio.to_thread(subprocess.run, make.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    async with await asyncio.start_server(
        lambda _, writer: writer.close(), "127.0.0.1", ssl=context
    ) as server:
        point(bench, provider, f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        with pytest.raises(EngineError, match="certificate is not trusted"):
            await bench.ask()


@both_sdks
async def test_a_proxy_that_is_down_is_named(bench, provider, monkeypatch):
    await bench.serve(provider)
    bench.use(f"{provider}:m")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(EngineError, match="check the proxy"):
            await bench.ask()


async def test_a_missing_file_of_certificates_is_named(bench, monkeypatch, tmp_path):
    await bench.serve("groq")
    bench.use("groq:m")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(EngineError, match="SSL_CERT_FILE"):
        await bench.ask()
