"""Keeps the trail in its own database, when there is one."""

from typing import Any

from django.conf import settings
from django.db.models import Model

_TRAIL_MODELS = ("record", "subject")


def trail_database() -> str:
    return "audit" if "audit" in settings.DATABASES else "default"


class TrailRouter:
    def db_for_read(self, model: type[Model], **hints: Any) -> str:
        return self._home(model._meta.app_label, model._meta.model_name)

    db_for_write = db_for_read

    def allow_migrate(self, db: str, app_label: str, model_name: str | None = None, **hints: Any) -> bool:
        return db == self._home(app_label, model_name)

    def _home(self, app_label: str, model_name: str | None) -> str:
        return trail_database() if app_label == "audit" and model_name in _TRAIL_MODELS else "default"
