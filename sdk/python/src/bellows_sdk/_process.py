"""A plugin's life as a process: its flags, its start and its stop."""

import argparse
import asyncio
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from . import _child, _log
from ._define import TriggerType
from ._listen import CannotServe, TLSFiles, listen
from ._server import new_server
from ._service import Service

_STOP_GRACE = 5.0
_ABOUT = """A plugin for the Bellows autoscaler. Put it in the directory that "bellows run --plugin-dir" names, and
Bellows starts it. To run it as a sidecar, remotely or under KEDA, give it --listen."""


def serve(*types: TriggerType, version: str = "dev") -> NoReturn:
    """Is a plugin's whole main function. The plugin takes the name of its first type.

    Started by Bellows, it serves as a child and ends with its parent. With --listen unix://PATH or --listen HOST:PORT
    it serves there until SIGINT or SIGTERM. It makes logging write JSON lines, without secrets, to standard error.
    """
    parser = argparse.ArgumentParser(description=_ABOUT, allow_abbrev=False)
    add = parser.add_argument
    add("--listen", metavar="ADDRESS", help="serve on unix://PATH or HOST:PORT")
    add("--tls-cert-file", type=Path, metavar="FILE", help="serve TLS with the certificate in this PEM file")
    add("--tls-key-file", type=Path, metavar="FILE", help="the certificate's key, as a PEM file")
    add("--tls-client-ca-file", type=Path, metavar="FILE", help="require client certificates from a CA in this file")
    add("--log-level", type=str.lower, choices=_log.LEVELS, default="info", help="the lowest level to log")
    add("--version", action="version", version=f"{parser.prog} {version}")
    flags = parser.parse_args()
    if not flags.listen and not _child.is_child():
        parser.print_help(sys.stderr)
        sys.exit(2)

    _log.set_up(flags.log_level)
    files = TLSFiles(flags.tls_cert_file, flags.tls_key_file, flags.tls_client_ca_file)
    code = 0
    try:
        # Not asyncio.run, which would wait for ever on a task that ignores being cancelled.
        asyncio.new_event_loop().run_until_complete(_serve(Service(types, version), flags.listen, files))
    except (CannotServe, OSError) as error:
        _log.log.error("cannot serve: %s", error)
        code = 1
    # Nor may a thread that is stuck in a source's client hold up the exit.
    sys.stdout.flush()
    os._exit(code)


async def _serve(service: Service, address: str | None, files: TLSFiles) -> None:
    loop, signals = asyncio.get_running_loop(), (signal.SIGINT, signal.SIGTERM)
    for number in signals:
        loop.add_signal_handler(number, service.stopping.set)
    server = new_server(service, child=not address)
    if address:
        listen(server, address, files.credentials())
        await server.start()
        _log.log.info("listening", extra={"address": address, "tls": bool(files.cert)})
    else:
        handshake = _child.attach(server)
        await server.start()
        print(handshake, flush=True)

    await service.stopping.wait()
    for number in signals:  # a second signal kills at once
        signal.signal(number, signal.SIG_DFL)
    await server.stop(_STOP_GRACE)
    await service.instances.close_all()
