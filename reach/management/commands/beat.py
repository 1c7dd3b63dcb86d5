from typing import Any

from django.conf import settings
from django.core.management import CommandError

from reach import wiring
from reach.gateway.tasks import app
from reach.management import base


class Command(base.Command):
    help = "Runs Celery's scheduler, which sweeps invocations and writes checkpoints."

    def handle(self, **options: Any) -> None:
        if settings.EMBEDDED:
            raise CommandError("`reach serve` runs its own beat unless REACH_DATABASE_URL and REACH_REDIS_URL are set.")
        with wiring.gateway_in_background():
            self.stderr.write("Beat started.")
            app.Beat(quiet=True).run()
