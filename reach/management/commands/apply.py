import os
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from reach.management import base
from skills.catalogue.apply import apply
from skills.catalogue.files import CatalogueError, read_files


class Command(base.Command):
    help = "Makes the database match the catalogue files, all or nothing."
    changes_configuration = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="YAML or JSON.")
        parser.add_argument("--dry-run", action="store_true", help="Say what would change, and change nothing.")
        parser.add_argument("--prune", action="store_true", help="Remove what the files' lists leave out.")

    def handle(self, *, files: list[Path], dry_run: bool, prune: bool, **options: Any) -> None:
        try:
            report = apply(read_files(files, os.environ), actor=base.operator(), prune=prune, dry_run=dry_run)
        except CatalogueError as error:
            raise CommandError(f"Nothing was changed.\n{error}") from None
        for change in report.changed:
            keys = f" ({', '.join(change.keys)})" if change.verb in ("changed", "entered") else ""
            self.stdout.write(f"{change.verb} {change.kind} {change.name}{keys}")
        if not report.changed:
            self.stdout.write("No changes.")
        for notice in report.notices:
            self.stderr.write(f"Note: {notice}")
        for step in report.to_do:
            self.stderr.write(f"To do: {step}")
        if dry_run:
            self.stderr.write("This was a dry run: nothing was saved.")
