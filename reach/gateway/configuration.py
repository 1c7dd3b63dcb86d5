"""Keeps this process's snapshot at most a second old, and its users in a cache that follows the same log."""

import asyncio
import logging
import time
from collections import OrderedDict

from reach.gateway.call import unavailable
from reach.gateway.database import Database
from skills import compiler
from skills.changes import FOLLOWED_EVERY
from skills.models import Change
from skills.snapshot import Person, Snapshot

log = logging.getLogger(__name__)

_STALE_AFTER = 1.0
_PATIENCE = 5.0
_CACHED_USERS = 200_000
_USERS_IN_A_QUERY = 500


class Configuration:
    def __init__(self) -> None:
        self._snapshot = Snapshot()
        self._checked_at = -_STALE_AFTER
        self._failing = False
        self._check: asyncio.Task[bool] | None = None
        self._follower: asyncio.Task[None] | None = None
        self._people: OrderedDict[str, Person | None] = OrderedDict()
        self._wanted: set[str] = set()
        self._lookup: asyncio.Task[bool] | None = None
        # One thread for both, so that a user loaded before a change is always cached before it is dropped.
        self._database = Database("configuration")

    async def start(self) -> None:
        await self._checking()
        self._follower = asyncio.create_task(self._follow())

    def stop(self) -> None:
        if self._follower:
            self._follower.cancel()

    async def snapshot(self) -> Snapshot:
        """Raises `CallError` rather than return one that could be missing a revocation."""
        asked_at = time.monotonic()
        while asked_at - self._checked_at > _STALE_AFTER:
            if not await _succeeds(self._checking()):
                raise unavailable("The gateway cannot read its configuration.")
        return self._snapshot

    async def snapshot_with(self, user_id: str) -> tuple[Snapshot, Person | None]:
        """Both as of one moment. The person is None for an id that has never been registered."""
        while True:
            snapshot = await self.snapshot()
            if user_id in self._people:
                self._people.move_to_end(user_id)
                return snapshot, self._people[user_id]
            # Users who are wanted at the same time share a query.
            self._wanted.add(user_id)
            self._lookup = self._lookup or asyncio.create_task(self._load_people())
            if not await _succeeds(self._lookup):
                raise unavailable("The gateway cannot look up the user.")

    def _checking(self) -> asyncio.Task[bool]:
        if self._check is None or self._check.done():
            self._check = asyncio.create_task(self._refresh())
        return self._check

    async def _follow(self) -> None:
        while True:
            await asyncio.sleep(FOLLOWED_EVERY)
            await self._checking()

    async def _refresh(self) -> bool:
        began = time.monotonic()
        try:
            self._snapshot, changed_users = await self._database.run(compiler.refresh, self._snapshot)
        except Exception:
            if not self._failing:
                log.exception("The configuration cannot be read. Calls are refused until it can.")
            self._failing = True
            return False
        if Change.ALL in changed_users:
            self._people.clear()
        for user_id in changed_users:
            self._people.pop(user_id, None)
        self._checked_at, self._failing = began, False
        return True

    async def _load_people(self) -> bool:
        user_ids = [self._wanted.pop() for _ in range(min(len(self._wanted), _USERS_IN_A_QUERY))]
        try:
            people = await self._database.run(compiler.load_people, user_ids)
        except Exception:
            log.exception("Users cannot be looked up.")
            return False
        finally:
            self._lookup = None
        self._people.update(people)
        while len(self._people) > _CACHED_USERS:
            self._people.popitem(last=False)
        return True


async def _succeeds(shared: asyncio.Task[bool]) -> bool:
    """Giving up leaves the task running for the others who wait on it."""
    await asyncio.wait([shared], timeout=_PATIENCE)
    return shared.done() and shared.result()
