"""What processes tell each other that the database need not remember. The only logic with two implementations."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis

_CHANNEL = "reach:wake-ups"
_RECONNECT_SECONDS = 0.5


class Coordinator(ABC):
    def __init__(self) -> None:
        self._listeners: dict[str, set[asyncio.Event]] = {}

    @contextmanager
    def listening(self, topic: str) -> Iterator[asyncio.Event]:
        """A wake-up can be lost, so a listener must also look for itself now and then."""
        woken = asyncio.Event()
        listeners = self._listeners.setdefault(topic, set())
        listeners.add(woken)
        try:
            yield woken
        finally:
            listeners.remove(woken)
            if not listeners:
                del self._listeners[topic]

    @abstractmethod
    async def wake(self, topic: str) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    def _deliver(self, topic: str) -> None:
        for woken in self._listeners.get(topic, ()):
            woken.set()


class LocalCoordinator(Coordinator):
    async def wake(self, topic: str) -> None:
        self._deliver(topic)

    async def close(self) -> None:
        pass


class RedisCoordinator(Coordinator):
    def __init__(self, url: str) -> None:
        super().__init__()
        pool = BlockingConnectionPool.from_url(
            url, max_connections=16, timeout=1, socket_timeout=1, socket_connect_timeout=1, socket_keepalive=True
        )
        self._redis = Redis.from_pool(pool)
        self._subscription: asyncio.Task[None] | None = None

    @contextmanager
    def listening(self, topic: str) -> Iterator[asyncio.Event]:
        # Not before it is needed: a worker never listens, and would be sent every wake-up for nothing.
        self._subscription = self._subscription or asyncio.create_task(self._subscribe())
        with super().listening(topic) as woken:
            yield woken

    async def wake(self, topic: str) -> None:
        with suppress(RedisError, OSError):
            await self._redis.publish(_CHANNEL, topic)

    async def close(self) -> None:
        if self._subscription:
            self._subscription.cancel()
            await asyncio.wait([self._subscription], timeout=1)
        await self._redis.aclose()

    async def _subscribe(self) -> None:
        while True:
            with suppress(RedisError, OSError):
                async with self._redis.pubsub() as channel:
                    await channel.subscribe(_CHANNEL)
                    while True:
                        message = await channel.get_message(timeout=60)
                        if message and message["type"] == "message":
                            self._deliver(message["data"].decode())
                        elif message:
                            # Subscribed only now, so anyone may have missed theirs.
                            for topic in self._listeners:
                                self._deliver(topic)
            await asyncio.sleep(_RECONNECT_SECONDS)
