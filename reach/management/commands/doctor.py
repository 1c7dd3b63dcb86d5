import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.management import CommandError
from django.db import OperationalError
from django.utils import timezone
from redis import Redis, RedisError

from adapters.transport import open_socket
from audit import checkpoints
from reach import startup
from reach.gateway.models import Invocation, State
from reach.gateway.tasks import app
from reach.management import base
from skills import credentials
from skills.keyring import KeyringError, keyring
from skills.models import System
from skills.specs.system import SystemSpec

Finding = tuple[str, str]
"""What was checked, and what to do about it. Nothing, if it is well."""


class Command(base.Command):
    help = "Checks the database, keyring, Redis, workers and each system, and says what to fix."

    def prepare(self) -> None:
        """A failed start-up check is one of the findings."""

    def handle(self, **options: Any) -> None:
        problems = 0
        for subject, fix in _findings():
            self.stdout.write(f"FIX  {subject}: {fix}" if fix else f"ok   {subject}")
            problems += bool(fix)
        if problems:
            raise CommandError(f"{problems} to fix.")


def _findings() -> Iterator[Finding]:
    try:
        startup.prepare()
    except (startup.NotReady, KeyringError, OperationalError) as error:
        yield "database and keyring", " ".join(str(error).split())
        return
    yield "database and keyring", ""
    if not settings.EMBEDDED:
        yield from _queue()
    unknown = Invocation.objects.filter(state=State.UNKNOWN).count()
    yield ("writes", f"{unknown} ended with an unknown outcome. See Invocations in the console." if unknown else "")
    systems = list(System.objects.filter(enabled=True))
    with ThreadPoolExecutor(16) as threads:
        unreachable = threads.map(_why_unreachable, [credentials.spec_of(system) for system in systems])
        for system, problem in zip(systems, unreachable, strict=True):
            missing = ", ".join(credentials.missing_secrets(system))
            yield f"system {system}", f"Enter {missing}." if missing else problem


def _queue() -> Iterator[Finding]:
    try:
        Redis.from_url(settings.REDIS_URL, socket_connect_timeout=3, socket_timeout=3).ping()
    except RedisError:
        yield "Redis", "It does not answer. Check REACH_REDIS_URL."
        return
    yield "Redis", ""
    yield "workers", "" if app.control.ping(timeout=2, limit=1) else "None answers. Start `reach worker`."
    try:
        latest = checkpoints.latest(settings.CHECKPOINT_FOLDER, keyring())
    except checkpoints.BadCheckpoint as error:
        yield "checkpoints", str(error)
        return
    is_recent = latest and timezone.now() - latest.at < timedelta(minutes=5)
    yield ("checkpoints", "" if is_recent else "There is none from the last 5 minutes. Is `reach beat` running?")


def _why_unreachable(system: SystemSpec) -> str:
    """Connects and sends nothing, since any request might have an effect."""
    url = urlsplit(system.proxy.url if system.proxy else system.base_url)
    try:
        addresses = socket.getaddrinfo(url.hostname, url.port or url.scheme, type=socket.SOCK_STREAM)
    except OSError:
        return f"The name {url.hostname} cannot be resolved."
    for address in addresses:
        try:
            with open_socket(address) as connection:
                connection.settimeout(3)
                connection.connect(address[4])
        except OSError:
            continue
        return ""
    return f"Nothing accepts a connection at {url.netloc}."
