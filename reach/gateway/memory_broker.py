"""The embedded set-up's broker. kombu's own memory transport polls; this one wakes as a message arrives."""

import threading
from contextlib import suppress
from queue import Empty
from typing import Any

from kombu.transport import memory

_arrived = threading.Event()
# Short, because the worker notices a request to stop only between waits.
_LONGEST_WAIT = 0.25


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        super()._put(queue, message, **kwargs)
        _arrived.set()


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None, **kwargs: Any) -> None:
        assert self.cycle
        while True:
            _arrived.clear()
            with suppress(Empty):
                self.cycle.get(self._deliver)
                return
            if not _arrived.wait(_LONGEST_WAIT):
                raise TimeoutError
