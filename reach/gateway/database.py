"""Runs Django's blocking database calls for the event loop, on threads that keep their connections."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from django.db import Error, connections

P = ParamSpec("P")
T = TypeVar("T")


class Database:
    def __init__(self, name: str, threads: int = 1) -> None:
        self._threads = ThreadPoolExecutor(threads, name)

    def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[T]:
        """`work` must be safe to repeat: a connection that died while idle is found out only by using it."""
        return asyncio.get_running_loop().run_in_executor(self._threads, _twice, partial(work, *args, **kwargs))


def _twice(work: Callable[[], T]) -> T:
    try:
        return work()
    except Error:
        connections.close_all()
    try:
        return work()
    except Error:
        connections.close_all()
        raise
