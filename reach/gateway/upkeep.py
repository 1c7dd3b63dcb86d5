"""The jobs that run on a schedule."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from audit import checkpoints, storage
from audit.outbox import Outbox
from audit.signing import Signer
from reach.gateway.database import Database
from reach.gateway.worker_lane import WorkerLane


class Upkeep:
    def __init__(self, workers: WorkerLane, outbox: Outbox, signer: Signer, checkpoint_folder: Path) -> None:
        self._workers = workers
        self._outbox = outbox
        self._signer = signer
        self._checkpoint_folder = checkpoint_folder
        self._database = Database("upkeep")

    async def sweep(self) -> None:
        await self._workers.sweep()

    async def chain_events(self) -> None:
        await self._database.run(self._outbox.drain)

    async def checkpoint(self) -> None:
        await self._database.run(checkpoints.write, self._checkpoint_folder, self._signer)

    async def make_partitions(self) -> None:
        await self._database.run(storage.make_partitions, (datetime.now(UTC) + timedelta(days=7)).date())
