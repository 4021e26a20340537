"""The virtual KDE Connect's certificate, and TLS as the Android app does it: version 1.2 at most."""

import ssl
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_HANDSHAKE_RECORD, _CERTIFICATE_MESSAGE = 22, 11


class Credentials:
    def __init__(self, device_id: str) -> None:
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name.from_rfc4514_string(f"O=KDE,OU=KDE Connect,CN={device_id}")
        dates = datetime(2020, 1, 1, tzinfo=UTC), datetime(2049, 1, 1, tzinfo=UTC)
        signed = x509.CertificateBuilder(name, name, key.public_key(), 1, *dates).sign(key, hashes.SHA256())
        self.certificate = signed.public_bytes(serialization.Encoding.DER)
        self._pem = signed.public_bytes(serialization.Encoding.PEM) + key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )

    def context(self, *, server: bool) -> ssl.SSLContext:
        """For one connection. It accepts any certificate, which the caller then compares."""
        context = (
            _ServerContext(ssl.PROTOCOL_TLS_SERVER) if server else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        )
        context.check_hostname = False
        context.verify_mode = ssl.CERT_REQUIRED if server else ssl.CERT_NONE
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "phone.pem").write_bytes(self._pem)
            context.load_cert_chain(Path(folder, "phone.pem"))
        return context


def public_key(certificate: bytes) -> bytes:
    key = x509.load_der_x509_certificate(certificate).public_key()
    return key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)


class _ServerSession(ssl.SSLObject):
    def do_handshake(self) -> None:
        assert isinstance(self.context, _ServerContext)
        self.context.trust_the_client()
        super().do_handshake()


class _ServerContext(ssl.SSLContext):
    """Python's TLS server refuses an unknown client certificate, and the app has to accept one.

    TLS 1.2 sends that certificate unencrypted. So it is read and trusted just before OpenSSL checks it.
    """

    sslobject_class = _ServerSession
    _seen = b""

    def wrap_bio(self, incoming: ssl.MemoryBIO, *arguments: Any, **options: Any) -> ssl.SSLObject:
        self._incoming = incoming
        return super().wrap_bio(incoming, *arguments, **options)

    def trust_the_client(self) -> None:
        self._incoming.write(new := self._incoming.read())
        self._seen += new
        records, messages = self._seen, b""
        while len(records) >= 5 and records[0] == _HANDSHAKE_RECORD:
            end = 5 + int.from_bytes(records[3:5])
            messages, records = messages + records[5:end], records[end:]
        while len(messages) >= (end := 4 + int.from_bytes(messages[1:4])):
            if messages[0] == _CERTIFICATE_MESSAGE and end > 10:
                self.load_verify_locations(cadata=messages[10 : 10 + int.from_bytes(messages[7:10])])
            messages = messages[end:]
