"""Deskhand's own key and certificate, and the code that both screens show during pairing."""

import hashlib
import ssl
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat
from cryptography.x509.oid import NameOID

from agent.system.errors import DeskhandError
from agent.system.files import write_private
from agent.system.home import Home

# OpenSSL's X509_V_FLAG_NO_CHECK_TIME. A pinned certificate is trusted for its bytes, whatever its dates.
_IGNORE_DATES = 0x200000


def identity_path(home: Home) -> Path:
    return home.root / "link.pem"


@dataclass(frozen=True)
class LinkIdentity:
    path: Path
    device_id: str
    certificate: bytes

    @classmethod
    def load(cls, home: Home) -> "LinkIdentity":
        path = identity_path(home)
        try:
            certificate = x509.load_pem_x509_certificate(path.read_bytes())
            [name] = certificate.subject.get_attributes_for_oid(NameOID.COMMON_NAME)
            identity = cls(path, str(name.value), certificate.public_bytes(Encoding.DER))
            identity.as_tls_client()
        except (OSError, ValueError):
            raise DeskhandError(f"{path} cannot be read. Delete it, and link each phone again") from None
        return identity

    @classmethod
    def load_or_create(cls, home: Home, now: float) -> "LinkIdentity":
        if not identity_path(home).exists():
            write_private(identity_path(home), _new_key_and_certificate(now))
        return cls.load(home)

    def as_tls_client(self) -> ssl.SSLContext:
        """Accepts any certificate whose key the peer holds. The caller compares it with the pinned one."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.load_cert_chain(self.path)
        return context

    def as_tls_server(self, pinned: bytes) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.verify_mode = ssl.CERT_REQUIRED
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN | _IGNORE_DATES
        context.load_verify_locations(cadata=pinned)
        context.load_cert_chain(self.path)
        return context


def pairing_code(one: bytes, other: bytes, timestamp: int) -> str:
    """From two DER certificates, in either order, and the time in the pairing request."""
    keys = [
        x509.load_der_x509_certificate(each)
        .public_key()
        .public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        for each in (one, other)
    ]
    return hashlib.sha256(max(keys) + min(keys) + str(timestamp).encode()).hexdigest()[:8].upper()


def _new_key_and_certificate(now: float) -> str:
    key, today = ec.generate_private_key(ec.SECP256R1()), datetime.fromtimestamp(now, UTC)
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, uuid.uuid4().hex)])
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=today - timedelta(days=365),
        not_valid_after=today + timedelta(days=20 * 365),
    ).sign(key, hashes.SHA256())
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return (private + certificate.public_bytes(Encoding.PEM)).decode()
