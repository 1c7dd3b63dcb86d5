from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from reach.demo import home, run
from reach.management import base


class Command(base.Command):
    help = "Starts a throwaway server on loopback, with a sample shop and its catalogue."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, help="Default: 8000, or any free port if that is taken.")

    def prepare(self) -> None:
        home.claim(settings.HOME)
        super().prepare()

    def handle(self, *, port: int | None, **options: Any) -> None:
        run.run(port, self.stdout.write)
