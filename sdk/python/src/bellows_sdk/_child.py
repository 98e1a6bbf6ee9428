"""Serving as a child of the core, by go-plugin's handshake."""

import base64
import os
import secrets
import tempfile
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from ._contract import MAJOR
from ._listen import CannotServe, bind_socket


def is_child() -> bool:
    return os.environ.get("BELLOWS_PLUGIN") == "scaler"


def attach(server: grpc.aio.Server) -> str:
    """Binds the server, and returns the handshake to print once it runs."""
    _exit_with_parent()
    credentials, certificate = None, ""
    if host_certificate := os.environ.get("PLUGIN_CLIENT_CERT"):
        key = ec.generate_private_key(ec.SECP256R1())
        own = _self_signed(key)
        pair = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()), own.public_bytes(Encoding.PEM)
        credentials = grpc.ssl_server_credentials([pair], host_certificate.encode(), require_client_auth=True)
        certificate = base64.b64encode(own.public_bytes(Encoding.DER)).decode().rstrip("=")
    path = Path(os.environ.get("PLUGIN_UNIX_SOCKET_DIR") or tempfile.gettempdir(), f"plugin{secrets.token_hex(4)}")
    bind_socket(server, path, credentials)
    return f"1|{MAJOR}|unix|{path}|grpc|{certificate}"


def _self_signed(key: ec.EllipticCurvePrivateKey) -> x509.Certificate:
    name, now = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "localhost")]), datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + timedelta(days=30 * 365))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )


def _exit_with_parent() -> None:
    """Covers a host that is killed outright. A thread sees it even while the event loop is blocked."""
    text = os.environ.get("BELLOWS_PARENT_FD")
    if not text:
        return
    try:
        os.set_inheritable(int(text), False)
    except (ValueError, OSError):
        raise CannotServe(f'BELLOWS_PARENT_FD must be an open file descriptor, not "{text}"') from None

    def wait() -> None:
        with suppress(OSError):  # however it ends, the parent can no longer be watched
            while os.read(int(text), 512):
                pass
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
