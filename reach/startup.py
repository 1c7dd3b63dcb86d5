"""What must hold before a process touches the database: a current schema, and this database's own keyring."""

from django.conf import settings
from django.core.management import call_command
from django.db import connections
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from reach import environment
from skills import key_rotation


class NotReady(Exception):
    pass


def initialise() -> None:
    settings.HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(settings.HOME / "init.lock"):
        if settings.EMBEDDED:
            environment.embedded_database().touch(mode=0o600)
        for alias in _unmigrated():
            call_command("migrate", database=alias, verbosity=0, skip_checks=True)
        key_rotation.adopt_keyring()
    key_rotation.follow_database()


def prepare() -> None:
    """The embedded set-up looks after itself. In production, changing the schema is the operator's decision."""
    if settings.EMBEDDED:
        initialise()
    elif _unmigrated():
        raise NotReady("The database is not migrated for this version. Run `reach init`.")
    else:
        key_rotation.follow_database()


def _unmigrated() -> list[str]:
    behind = []
    for alias in settings.DATABASES:
        executor = MigrationExecutor(connections[alias])
        if set(executor.loader.applied_migrations) - set(executor.loader.graph.nodes) - _replaced(executor):
            raise NotReady("The database was migrated by a newer version of Agent-Reach. Upgrade this installation.")
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            behind.append(alias)
    return behind


def _replaced(executor: MigrationExecutor) -> set[tuple[str, str]]:
    return {old for migration in executor.loader.disk_migrations.values() for old in migration.replaces}
