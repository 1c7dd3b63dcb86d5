from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connections

from reach.gateway.tasks import app
from reach.management import base


class Command(base.Command):
    help = "Runs Celery's scheduler, which has the workers sweep invocations and write checkpoints."

    def handle(self, **options: Any) -> None:
        if settings.EMBEDDED:
            raise CommandError("`reach serve` runs its own beat unless REACH_DATABASE_URL and REACH_REDIS_URL are set.")
        connections.close_all()
        self.stderr.write("Beat started.")
        app.Beat(quiet=True).run()
