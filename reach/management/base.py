"""What all of our commands share: the start-up checks, and failures that give their cause in one line."""

import getpass
import os
import sys
import time
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import OperationalError

from audit.outbox import Outbox
from reach import startup
from skills.changes import FOLLOWED_EVERY, Actor
from skills.keyring import KeyringError, keyring

_DJANGO_OPTIONS = ("--version", "--verbosity", "--settings", "--pythonpath", "--no-color", "--force-color")


class Command(BaseCommand):
    requires_system_checks = []
    suppressed_base_arguments = {*_DJANGO_OPTIONS, "--traceback"}
    changes_configuration = False

    def prepare(self) -> None:
        startup.prepare()

    def execute(self, *args: Any, **options: Any) -> Any:
        # Django would colour everything on standard error as a failure.
        self.stderr.style_func = None
        try:
            self.prepare()
            result = super().execute(*args, **options)
            if self.changes_configuration:
                self._chain_events()
        except (startup.NotReady, KeyringError) as error:
            raise CommandError(error) from None
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {' '.join(str(error).split())}") from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise CommandError(error) from None
        return result

    def run_from_argv(self, argv: list[str]) -> None:
        try:
            super().run_from_argv([*argv[:2], "--traceback", *argv[2:]])
        except CommandError as error:
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(error.returncode)
        if self.changes_configuration:
            # So that the next line of a script finds the running servers already up to date.
            time.sleep(FOLLOWED_EVERY)

    def _chain_events(self) -> None:
        try:
            Outbox(keyring()).drain()
        except OperationalError:
            self.stderr.write("The change is saved. Its record will join the trail when the trail's database is back.")


def account() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"


def operator() -> Actor:
    return Actor(f"{account()} (command line)")
