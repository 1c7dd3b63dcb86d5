"""The first thing that runs in each serving process, before Django is set up."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from typing import Any, Literal

import django
from django.utils.module_loading import import_string

Plane = Literal["all", "runtime", "console"]


def load_application(plane: Plane) -> Callable[..., Any]:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    django.setup()
    application: Callable[..., Any] = import_string("reach.asgi.Application")(plane)
    return application


def _stop_with_parent() -> None:
    """After `kill -9` of the main process, one left behind would go on holding the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
