"""Runs the ASGI application on granian."""

import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from django.conf import settings
from django.db import connections
from filelock import FileLock, Timeout
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from reach.server_process import Plane, load_application
from reach.startup import NotReady

# Longer than the longest attempt, so that stopping never cuts a write short.
_SECONDS_TO_STOP = 630
_MOST_CONNECTIONS = 4096


@contextmanager
def sole_server() -> Iterator[None]:
    """The embedded set-up keeps its queue in one process's memory, so a second server is refused."""
    with ExitStack() as held:
        if settings.EMBEDDED:
            try:
                held.enter_context(FileLock(settings.HOME / "serve.lock", timeout=0))
            except Timeout:
                raise NotReady(f"Another server is already using {settings.HOME}. Stop it first.") from None
        yield


def serve(host: str, port: int, plane: Plane, workers: int, when_ready: Callable[[], object]) -> None:
    # This process only supervises from here on.
    connections.close_all()
    server = Granian(
        "reach",
        address=host,
        port=port,
        interface=Interfaces.ASGI,
        workers=workers,
        websockets=False,
        backlog=_MOST_CONNECTIONS,
        backpressure=_MOST_CONNECTIONS,
        respawn_failed_workers=True,
        workers_kill_timeout=_SECONDS_TO_STOP,
        log_level=LogLevels.warning,
        log_dictconfig=settings.LOGGING,
    )
    server.on_startup(threading.Thread(target=_await_port, args=(host, port, when_ready), daemon=True).start)
    server.serve(target_loader=partial(load_application, plane), wrap_loader=False)


def free_address(host: str, port: int) -> tuple[str, int]:
    """granian shares a port with whatever already has it, so that is checked here."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        with socket.create_server(address, family=family) as probe:
            return probe.getsockname()[:2]  # type: ignore[no-any-return]
    except (OSError, OverflowError) as error:
        raise NotReady(f"Cannot listen on {host}:{port}: {getattr(error, 'strerror', error)}.") from None


def _await_port(host: str, port: int, when_ready: Callable[[], object]) -> None:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    while True:
        with suppress(OSError), socket.create_connection((host, port)):
            break
        time.sleep(0.05)
    when_ready()
    sys.stdout.flush()
