import sys
from datetime import date
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.utils import timezone

from audit import checkpoints, export
from audit.checkpoints import BadCheckpoint
from audit.models import Record
from audit.verification import Tampered, verify
from reach.management import base
from skills.keyring import keyring


class Command(base.Command):
    help = "Verifies, exports and checkpoints the trail."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        actions.add_parser("verify", help="Exits 0 only if the trail is whole.")
        actions.add_parser("checkpoint", help="Signs the end of every chain now, as beat does each minute.")
        exporting = actions.add_parser("export", help="Prints records, oldest first.")
        exporting.add_argument("--user")
        exporting.add_argument("--date", dest="day", metavar="YYYY-MM-DD", help="A day in REACH_TIME_ZONE.")
        exporting.add_argument("--trace")
        exporting.add_argument("--format", dest="file_format", choices=list(export.FORMATS), default="jsonl")

    def handle(self, *, action: str, **options: Any) -> None:
        try:
            getattr(self, f"_{action}")(**options)
        except (Tampered, BadCheckpoint) as error:
            raise CommandError(f"The trail is not whole. {error}") from None

    def _verify(self, **options: Any) -> None:
        covered = verify(settings.CHECKPOINT_FOLDER, keyring())
        first, last, checkpoint = (
            moment and timezone.localtime(moment).isoformat(timespec="seconds")
            for moment in (covered.first, covered.last, covered.checkpoint)
        )
        span = f", from {first} to {last}" if first else ""
        self.stdout.write(f"The trail is whole: {covered.records} records in {covered.chains} chains{span}.")
        if checkpoint:
            self.stdout.write(f"Nothing has been cut off that was there at the checkpoint of {checkpoint}.")
        else:
            self.stderr.write(f"{settings.CHECKPOINT_FOLDER} has no checkpoint yet, so a cut-off tail would not show.")

    def _checkpoint(self, **options: Any) -> None:
        checkpoints.write(settings.CHECKPOINT_FOLDER, keyring())
        self.stderr.write(f"Written to {settings.CHECKPOINT_FOLDER}.")

    def _export(
        self, *, user: str | None, day: str | None, trace: str | None, file_format: str, **options: Any
    ) -> None:
        records = Record.objects.all()
        if user is not None:
            records = records.of_user(user)
        if day is not None:
            try:
                records = records.on_day(date.fromisoformat(day))
            except (ValueError, OverflowError):
                raise CommandError("--date takes a day such as 2030-06-30.") from None
        if trace is not None:
            records = records.filter(trace_id=trace.lower())
        export.FORMATS[file_format](export.documents(records), sys.stdout)
