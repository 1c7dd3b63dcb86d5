"""Chains entries and commits them. It blocks, and serves one thread at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import Error, connections

from audit import storage
from audit.chain import Chain, Row
from audit.databases import trail_database
from audit.entry import Entry
from audit.pseudonyms import Pseudonyms
from audit.signing import Signer


class Appender:
    def __init__(self, signer: Signer) -> None:
        self._chain = Chain(signer)
        self._pseudonyms = Pseudonyms()
        self._doubtful: list[Row] = []
        self._doubtful_batch: Sequence[Entry] | None = None

    def append(self, batch: Sequence[Entry]) -> None:
        """After a failure, passing the same list again sends the same bytes, so nothing is recorded twice."""
        if batch is not self._doubtful_batch:
            with _reconnecting_after_failure():
                pseudonyms = self._pseudonyms.of({entry.user for entry in batch})
            self._doubtful += self._chain.extend(batch, pseudonyms)
            self._doubtful_batch = batch
        self.settle()

    def settle(self) -> None:
        """Stores what a failed `append` had already chained. Dropping it would leave a gap."""
        if self._doubtful:
            with _reconnecting_after_failure():
                storage.insert(self._doubtful)
        self._doubtful, self._doubtful_batch = [], None


@contextmanager
def _reconnecting_after_failure() -> Iterator[None]:
    try:
        yield
    except Error:
        connections[trail_database()].close()
        raise
