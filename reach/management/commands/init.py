from typing import Any

from django.conf import settings

from reach import startup
from reach.management import base


class Command(base.Command):
    help = "Creates the keyring if it is absent, and migrates the database."

    def prepare(self) -> None:
        startup.initialise()

    def handle(self, **options: Any) -> None:
        self.stderr.write(f"Ready. Back up {settings.KEYRING_PATH}: without it, stored secrets cannot be read.")
