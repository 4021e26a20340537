"""`daemon run` keeps aiohttp from loading certificates. Its clients must check them all the same."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import aiohttp
import pytest
from aiohttp.test_utils import TestServer
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from agent.engines.scripted import call
from gateway.settings import open_config
from tests.support.api import CHAT
from tests.support.daemon_process import DaemonProcess
from tests.support.model_server import ModelServer

pytestmark = pytest.mark.slow


def write_certificate(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={path.stem}")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    path.write_bytes(private + certificate.public_bytes(Encoding.PEM))
    return path


async def serve_with(certificate, app):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate)
    server = TestServer(app)
    await server.start_server(ssl=context)
    return server


@pytest.mark.parametrize("model_name", ["local:test", "anthropic:test"])
async def test_the_model_and_fetch_trust_only_the_known_certificates(home, tmp_path, monkeypatch, model_name):
    known, unknown = (write_certificate(tmp_path / name) for name in ("known.pem", "unknown.pem"))
    monkeypatch.setenv("SSL_CERT_FILE", str(known))
    model, stranger = ModelServer([], 0, None), ModelServer([], 0, None)
    async with await serve_with(known, model.app) as good, await serve_with(unknown, stranger.app) as bad:
        urls = [str(server.make_url("/v1/models")) for server in (good, bad)]
        model.follow([call("load_skill", name="web"), [call("fetch", url=url) for url in urls], "Done"])
        open_config(home).update(
            {
                "super_agent": {"model": model_name, "permission_mode": "total"},
                "engines.local.base_url": str(good.make_url("/v1")),
                "engines.anthropic": {"base_url": str(good.make_url("")), "api_key": "test-key"},
                "web.private_hosts": ["127.0.0.1"],
            }
        )
        with DaemonProcess(home) as daemon:
            body = {"prompt": f"Read {' and '.join(urls)}"}
            async with aiohttp.request(
                "POST", daemon.url + CHAT, json=body, headers=daemon.headers
            ) as answer:
                _, fetched, refused = (await answer.json())["trace"]
    assert not fetched["is_error"], fetched
    assert refused["is_error"] and "certificate" in refused["result"]
    assert not stranger.paths
