"""Celery's worker and beat as threads of the serving process."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from celery.beat import Service
from celery.worker import WorkController

from reach.gateway.tasks import CALLS_AT_ONCE, UpkeepScheduler, app


@asynccontextmanager
async def celery_in_process() -> AsyncIterator[None]:
    worker = WorkController(
        app=app, concurrency=CALLS_AT_ONCE, without_mingle=True, without_gossip=True, without_heartbeat=True
    )
    beat = Service(app, scheduler_cls=UpkeepScheduler)
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    threading.Thread(target=beat.start, name="beat", daemon=True).start()
    try:
        yield
    finally:
        beat.stop()
        # Waits for the calls that are being sent. They need this loop, so it must keep running meanwhile.
        await asyncio.to_thread(worker.stop)
