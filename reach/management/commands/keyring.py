from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from reach.management import base
from skills import key_rotation


class Command(base.Command):
    help = "Rotates the keys that encrypt secrets and sign the trail, while the servers keep running."
    changes_configuration = True

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        actions.add_parser("stage", help="Adds the next key to the file, to be copied to other hosts first.")
        actions.add_parser("rotate", help="Switches to the next key, and encrypts every credential under it.")

    def handle(self, *, action: str, **options: Any) -> None:
        if action == "stage":
            self.stdout.write(f"staged key {key_rotation.stage_key()}")
            self.stderr.write(f"Copy {settings.KEYRING_PATH} to every host, then run `reach keyring rotate`.")
        else:
            self.stdout.write(f"rotated to key {key_rotation.rotate(base.operator())}")
            self.stderr.write(f"Back up {settings.KEYRING_PATH} again.")
