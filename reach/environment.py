"""The REACH_* variables, checked. `settings.py` turns them into Django's settings."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import environ
from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path

_LANGUAGES = {"en": "en", "zh": "zh-hans", "zh-cn": "zh-hans", "zh-hans": "zh-hans"}


def _read(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def home() -> Path:
    return Path(_read("REACH_HOME") or user_data_path("agent-reach", appauthor=False)).expanduser().absolute()


def embedded_database() -> Path:
    return home() / "reach.sqlite3"


def redis_url() -> str:
    """Empty in the embedded set-up."""
    url = _read("REACH_REDIS_URL")
    if bool(url) != bool(_read("REACH_DATABASE_URL")):
        raise ImproperlyConfigured("Set both REACH_DATABASE_URL and REACH_REDIS_URL for production, or neither.")
    if url and not url.startswith(("redis://", "rediss://")):
        raise ImproperlyConfigured("REACH_REDIS_URL must start with redis:// or rediss://.")
    return url


def databases() -> dict[str, dict[str, Any]]:
    configured = {"default": _postgresql("REACH_DATABASE_URL") if redis_url() else _sqlite()}
    if _read("REACH_AUDIT_DATABASE_URL") not in ("", _read("REACH_DATABASE_URL")):
        configured["audit"] = _postgresql("REACH_AUDIT_DATABASE_URL")
    return configured


def _sqlite() -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": embedded_database(),
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
        },
    }


def _postgresql(variable: str) -> dict[str, Any]:
    problem = f"{variable} must look like postgresql://user:password@host:5432/name, with special characters escaped."
    if not _read(variable).startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured(problem)
    try:
        database: dict[str, Any] = environ.Env.db_url_config(_read(variable))
    except ValueError:
        raise ImproperlyConfigured(problem) from None
    if not database.get("NAME"):
        raise ImproperlyConfigured(problem)
    # Without these, a database that vanishes from the network would hang its callers for minutes.
    patience = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 2, "tcp_user_timeout": 20_000}
    return {**database, "OPTIONS": patience | database.get("OPTIONS", {})}


def lane() -> str:
    value = _read("REACH_LANE", "auto")
    if value not in ("auto", "worker"):
        raise ImproperlyConfigured("REACH_LANE must be auto or worker.")
    return value


def public_url() -> SplitResult | None:
    if not _read("REACH_PUBLIC_URL"):
        return None
    url = urlsplit(_read("REACH_PUBLIC_URL"))
    if url.scheme not in ("http", "https") or not url.hostname or url.path.strip("/"):
        raise ImproperlyConfigured("REACH_PUBLIC_URL must be an address with no path, such as https://reach.internal.")
    return url


def time_zone() -> str:
    name = _read("REACH_TIME_ZONE", "UTC")
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ImproperlyConfigured("REACH_TIME_ZONE must name a time zone, such as Asia/Shanghai.") from None
    return name


def language() -> str:
    code = _read("REACH_LANGUAGE", "en").lower().replace("_", "-")
    if code not in _LANGUAGES:
        raise ImproperlyConfigured("REACH_LANGUAGE must be en or zh-hans.")
    return _LANGUAGES[code]
