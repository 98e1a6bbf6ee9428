"""Serving on an address of the plugin's own, as a sidecar or remotely."""

import re
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import grpc
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from ._log import log

_MAX_SOCKET_PATH = 107 if sys.platform == "linux" else 103


class CannotServe(Exception):
    """Ends the plugin with a message for whoever started it."""


@dataclass(frozen=True)
class TLSFiles:
    cert: Path | None
    key: Path | None
    client_ca: Path | None

    def credentials(self) -> grpc.ServerCredentials | None:
        """The files are read again at each handshake, so that a renewed certificate needs no restart."""
        if not (self.cert or self.key or self.client_ca):
            return None
        current = self._read()
        _check(*current)

        def renewed() -> object:
            nonlocal current
            try:
                if (found := self._read()) == current:
                    return None
                _check(*found)
            except CannotServe as error:
                log.warning("keeping the previous certificates: %s", error)
                return None
            current = found
            return _configuration(*current)

        return grpc.dynamic_ssl_server_credentials(_configuration(*current), renewed, self.client_ca is not None)

    def _read(self) -> tuple[bytes, bytes, bytes | None]:
        if not (self.cert and self.key):
            raise CannotServe("TLS needs both --tls-cert-file and --tls-key-file")
        try:
            client_ca = self.client_ca.read_bytes() if self.client_ca else None
            return self.cert.read_bytes(), self.key.read_bytes(), client_ca
        except OSError as error:
            raise CannotServe(f"load the TLS files: {error}") from None


def _configuration(cert: bytes, key: bytes, client_ca: bytes | None) -> object:
    return grpc.ssl_server_certificate_configuration([(key, cert)], client_ca)


def _check(cert: bytes, key: bytes, client_ca: bytes | None) -> None:
    """grpcio would take bad files without a word, and fail every handshake."""
    form = serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    try:
        certified = x509.load_pem_x509_certificate(cert).public_key().public_bytes(*form)
        if serialization.load_pem_private_key(key, None).public_key().public_bytes(*form) != certified:
            raise ValueError("the key does not match the certificate")
    except (ValueError, TypeError, UnsupportedAlgorithm) as error:
        raise CannotServe(f"load --tls-cert-file and --tls-key-file: {error}") from None
    if client_ca is not None:
        try:
            x509.load_pem_x509_certificate(client_ca)
        except ValueError:
            raise CannotServe("--tls-client-ca-file holds no PEM certificate") from None


def listen(server: grpc.aio.Server, address: str, credentials: grpc.ServerCredentials | None) -> None:
    if address.startswith("unix:"):
        path = Path(address.removeprefix("unix:").removeprefix("//"))
        bind_socket(server, path, credentials)
        # The directory decides who may connect: a sidecar often runs as another user than the core.
        path.chmod(0o666)
    elif (match := re.fullmatch(r"([^/]*):([0-9]{1,5})", address)) and int(match[2]) < 1 << 16:
        _bind(server, f"{match[1] or '[::]'}:{match[2]}", credentials)
    else:
        raise CannotServe(f'--listen takes unix://PATH or HOST:PORT, not "{address}"')


def bind_socket(server: grpc.aio.Server, path: Path, credentials: grpc.ServerCredentials | None) -> None:
    """grpcio replaces whatever socket is there, so this makes sure that it is stale."""
    if len(bytes(path)) > _MAX_SOCKET_PATH:
        raise CannotServe(f"a socket's path may have {_MAX_SOCKET_PATH} bytes, and {path} has {len(bytes(path))}")
    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as probe, suppress(ConnectionRefusedError):
            probe.settimeout(1)
            probe.connect(str(path))
            raise CannotServe(f"another process is listening on {path}; stop it or choose another path")
    elif path.exists():
        raise CannotServe(f"{path} exists and is not a socket; choose another path")
    _bind(server, f"unix:{path}", credentials)


def _bind(server: grpc.aio.Server, target: str, credentials: grpc.ServerCredentials | None) -> None:
    try:
        if credentials is None:
            server.add_insecure_port(target)
        else:
            server.add_secure_port(target, credentials)
    except RuntimeError:
        raise CannotServe(f"cannot listen on {target}; check that it is free, and ours to use") from None
