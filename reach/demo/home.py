"""Keeps the demo away from any real installation."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

_MARKER = "demo"


def isolate() -> None:
    """Runs before the settings are read."""
    for name in ("REACH_DATABASE_URL", "REACH_AUDIT_DATABASE_URL", "REACH_REDIS_URL", "REACH_PUBLIC_URL"):
        os.environ.pop(name, None)
    if not os.environ.get("REACH_HOME", "").strip():
        os.environ["REACH_HOME"] = tempfile.mkdtemp(prefix="reach-demo-")
        atexit.register(shutil.rmtree, os.environ["REACH_HOME"], ignore_errors=True)


def claim(home: Path) -> None:
    if (home / "keyring.json").exists() and not (home / _MARKER).exists():
        sys.exit(f"Error: {home} holds a real installation. Unset REACH_HOME to run the demo in a folder of its own.")
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / _MARKER).touch()
