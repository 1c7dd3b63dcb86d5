from typing import Any

from reach.management import base
from skills.catalogue.export import export


class Command(base.Command):
    help = "Prints the catalogue, without secrets."

    def handle(self, **options: Any) -> None:
        self.stdout.write(export())
