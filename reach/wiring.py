"""Hands each layer what it needs from above, and starts and stops a process's gateway."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

import uvloop
from django.conf import settings

from adapters import outbound
from audit.outbox import Outbox
from audit.writer import Writer
from reach.gateway import tasks
from reach.gateway.configuration import Configuration
from reach.gateway.coordination import Coordinator, LocalCoordinator, RedisCoordinator
from reach.gateway.database import Database
from reach.gateway.pipeline import Gateway
from reach.gateway.trail import Trail
from reach.gateway.upkeep import Upkeep
from reach.gateway.worker_lane import WorkerLane
from skills.keyring import keyring

_DATABASE_THREADS = 6


@asynccontextmanager
async def running_gateway() -> AsyncIterator[Gateway]:
    """One for each process, on the event loop that serves it for life."""
    coordinator: Coordinator = LocalCoordinator() if settings.EMBEDDED else RedisCoordinator(settings.REDIS_URL)
    configuration = Configuration()
    writer = Writer(keyring())
    trail = Trail(writer)
    # SQLite takes one writer at a time, and makes the others sleep rather than queue.
    database = Database("invocations", 1 if settings.EMBEDDED else _DATABASE_THREADS)
    lane = WorkerLane(database, coordinator, trail, tasks.enqueue)
    gateway = Gateway(configuration, trail, lane, everything_on_workers=settings.LANE == "worker")
    upkeep = Upkeep(lane, Outbox(keyring()), keyring(), settings.CHECKPOINT_FOLDER)
    tasks.attach(asyncio.get_running_loop(), gateway, upkeep)
    await configuration.start()
    # What is loaded by now stays for good, so the collector need not walk it again and again.
    gc.freeze()
    try:
        yield gateway
    finally:
        configuration.stop()
        await writer.close()
        await coordinator.close()
        await outbound.close()
        if settings.EMBEDDED:
            # Nothing else is running that would cover this process's last records.
            await upkeep.chain_events()
            await upkeep.checkpoint()


@contextmanager
def gateway_in_background() -> Iterator[None]:
    """For Celery's processes, whose main thread is Celery's own."""
    loop = uvloop.new_event_loop()
    threading.Thread(target=loop.run_forever, name="gateway", daemon=True).start()
    running = AsyncExitStack()
    asyncio.run_coroutine_threadsafe(running.enter_async_context(running_gateway()), loop).result()
    try:
        yield
    finally:
        asyncio.run_coroutine_threadsafe(running.aclose(), loop).result()
