import asyncio
import gc
import threading
from contextlib import AsyncExitStack
from typing import Any

import uvloop
from django.conf import settings
from django.core.management import CommandError, CommandParser

from reach import wiring
from reach.gateway.tasks import CALLS_AT_ONCE, app
from reach.management import base


class Command(base.Command):
    help = "Runs a Celery worker, which sends writes and slow reads upstream."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--concurrency", type=int, default=CALLS_AT_ONCE, help="Calls in flight at once.")

    def handle(self, *, concurrency: int, **options: Any) -> None:
        if settings.EMBEDDED:
            raise CommandError(
                "`reach serve` runs its own worker unless REACH_DATABASE_URL and REACH_REDIS_URL are set."
            )
        loop = uvloop.new_event_loop()
        threading.Thread(target=loop.run_forever, name="gateway", daemon=True).start()
        running = AsyncExitStack()
        asyncio.run_coroutine_threadsafe(running.enter_async_context(wiring.running_gateway()), loop).result()
        worker = app.Worker(
            concurrency=concurrency, quiet=True, without_mingle=True, without_gossip=True, without_heartbeat=True
        )
        gc.freeze()
        self.stderr.write("Worker started.")
        try:
            worker.start()
        finally:
            asyncio.run_coroutine_threadsafe(running.aclose(), loop).result()
