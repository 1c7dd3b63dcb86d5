from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser

from reach import environment, server
from reach.management import base


class Command(base.Command):
    help = "Serves the API and the console."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument(
            "--plane", choices=["all", "runtime", "console"], default="all", help="runtime is the API alone."
        )
        parser.add_argument("--workers", type=int, default=1, help="Processes. More than one needs PostgreSQL.")

    def handle(self, *, host: str, port: int, plane: Any, workers: int, **options: Any) -> None:
        if workers < 1:
            raise CommandError("--workers must be at least 1.")
        if settings.EMBEDDED and (workers > 1 or plane != "all"):
            raise CommandError(
                "The embedded set-up is one process. For more, set REACH_DATABASE_URL and REACH_REDIS_URL."
            )
        if plane != "runtime" and host not in ("127.0.0.1", "localhost", "::1") and not environment.public_url():
            self.stderr.write("The console answers only as localhost until REACH_PUBLIC_URL gives its address.")
        with server.sole_server():
            host, port = server.free_address(host, port)
            server.serve(host, port, plane, workers, lambda: self.stderr.write(f"Serving on {host}, port {port}."))
