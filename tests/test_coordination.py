"""One suite for both coordinators."""

import asyncio

import pytest

from reach.gateway.coordination import LocalCoordinator, RedisCoordinator


@pytest.fixture(params=["local", "redis"])
def two_processes(request):
    if request.param == "local":
        return [LocalCoordinator()] * 2
    url = request.getfixturevalue("redis").url
    return [RedisCoordinator(url), RedisCoordinator(url)]


def test_a_wake_up_reaches_everyone_who_listens_for_it_and_nobody_else(two_processes):
    here, there = two_processes

    async def scenario():
        with here.listening("a") as first, here.listening("a") as second, here.listening("b") as other:
            await there.wake("a")
            await asyncio.wait_for(first.wait(), 30)
            for woken in (first, second, other):
                woken.clear()

            await there.wake("a")
            await asyncio.wait_for(asyncio.gather(first.wait(), second.wait()), 30)
            assert not other.is_set()
        await here.close()
        await there.close()

    asyncio.run(scenario())
