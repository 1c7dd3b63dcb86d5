"""Celery. A task carries an id at most, and hands its work to the process's one event loop."""

import asyncio
import logging
from collections.abc import Coroutine
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from celery import Celery
from celery.beat import Scheduler
from django.conf import settings
from kombu.exceptions import KombuError
from redis import RedisError

from reach.gateway.pipeline import Gateway
from reach.gateway.upkeep import Upkeep

log = logging.getLogger(__name__)

CALLS_AT_ONCE = 256
_SECONDS_BETWEEN = {"sweep": 2, "chain_events": 2, "checkpoint": 60, "make_partitions": 3600}

app = Celery("reach", fixups=[])
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://localhost",
    broker_transport=None if settings.REDIS_URL else "reach.gateway.memory_broker:Transport",
    # A caller is waiting, so a queue that is out of reach must fail at once.
    broker_transport_options={"max_retries": 0, "socket_timeout": 2, "socket_connect_timeout": 2},
    task_publish_retry_policy={"max_retries": 1, "interval_start": 0, "interval_step": 0},
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_channel_error_retry=True,
    # The row is the truth and the sweeper redelivers, so neither results nor late acknowledgement are needed.
    task_ignore_result=True,
    result_expires=None,
    task_default_queue="reach",
    worker_pool="threads",
    worker_prefetch_multiplier=2 if settings.REDIS_URL else 0,
    worker_enable_remote_control=bool(settings.REDIS_URL),
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    beat_scheduler="reach.gateway.tasks:UpkeepScheduler",
    beat_max_loop_interval=1,
    beat_schedule={job: {"task": job, "schedule": seconds} for job, seconds in _SECONDS_BETWEEN.items()},
)


@dataclass
class _Process:
    loop: asyncio.AbstractEventLoop
    gateway: Gateway
    upkeep: Upkeep


_process: _Process


def attach(loop: asyncio.AbstractEventLoop, gateway: Gateway, upkeep: Upkeep) -> None:
    global _process
    _process = _Process(loop, gateway, upkeep)


def enqueue(invocation_id: str) -> bool:
    try:
        app.send_task("reach.work", [invocation_id], ignore_result=True)
    except (KombuError, RedisError, OSError):
        return False
    return True


@app.task(name="reach.work")
def work(invocation_id: str) -> None:
    _start("work", _process.gateway.work(invocation_id)).result()


class UpkeepScheduler(Scheduler):
    """Runs each job in beat's own process, where neither a full queue nor a lost Redis can hold it up."""

    _running: dict[str, Future[None]] = {}

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        if entry.name not in self._running or self._running[entry.name].done():
            self._running[entry.name] = _start(entry.name, getattr(_process.upkeep, entry.name)())

    @property
    def producer(self) -> None:  # type: ignore[override]
        """Nothing is published, so beat does not connect to the broker."""


def _start(name: str, job: Coroutine[Any, Any, None]) -> Future[None]:
    async def logging_failure() -> None:
        try:
            await job
        except Exception:
            # Celery's own report would quote the exception's words.
            log.exception("The task %s failed.", name)

    return asyncio.run_coroutine_threadsafe(logging_failure(), _process.loop)
