"""The `reach` command. Help is answered before Django loads, because that takes a second."""

import io
import os
import sys
from importlib.metadata import version

from reach.demo import home as demo_home

HELP = """\
Agent-Reach: the governed way for AI agents to use a company's systems.

usage: reach COMMAND [--help]

Run
  demo              Start a throwaway server with a sample shop
  init              Create the keyring if it is absent, and migrate the database
  serve             Serve the API and the console
  worker, beat      Run Celery's worker and scheduler, in production
  doctor            Check the set-up, and say what to fix

Configure
  apply FILE...     Make the database match catalogue files
  export            Print the catalogue, without secrets
  key               Create, list and revoke agent keys
  keyring           Rotate the keys that encrypt secrets and sign the trail
  createsuperuser   Make a console login with every console right

Audit
  audit verify      Exit 0 only if the trail is whole
  audit export      Print the trail as JSON Lines or CSV
  audit checkpoint  Sign the end of every chain now

Django's own commands work too: `reach help` lists them.
"""


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in ([], ["-h"], ["--help"]):
        sys.stdout.write(HELP)
        return
    if arguments == ["--version"]:
        print(version("agent-reach-gateway"))
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        # What is printed is read back as UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8")
    os.environ["DJANGO_SETTINGS_MODULE"] = "reach.settings"
    if arguments[0] == "demo":
        demo_home.isolate()
    try:
        _run(arguments)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)


def _run(arguments: list[str]) -> None:
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    try:
        django.setup()
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")
    execute_from_command_line(["reach", *arguments])
