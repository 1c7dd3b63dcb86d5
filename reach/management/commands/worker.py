from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser

from reach import wiring
from reach.gateway.tasks import CALLS_AT_ONCE, app
from reach.management import base


class Command(base.Command):
    help = "Runs a Celery worker, which sends writes and slow reads upstream."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--concurrency", type=int, default=CALLS_AT_ONCE, help="Calls in flight at once.")

    def handle(self, *, concurrency: int, **options: Any) -> None:
        if settings.EMBEDDED:
            raise CommandError(
                "`reach serve` runs its own worker unless REACH_DATABASE_URL and REACH_REDIS_URL are set."
            )
        with wiring.gateway_in_background():
            worker = app.Worker(
                concurrency=concurrency, quiet=True, without_mingle=True, without_gossip=True, without_heartbeat=True
            )
            self.stderr.write("Worker started.")
            worker.start()
