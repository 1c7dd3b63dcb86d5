"""The catalogue as a file that `reach apply` takes back unchanged. It never holds a secret."""

from typing import Any

from skills.catalogue import yamltext
from skills.catalogue.files import escape_variables
from skills.changes import locked
from skills.models import User
from skills.registry import KINDS


def export() -> str:
    # Locked, so that the lists agree with each other.
    with locked():
        catalogue = {
            kind.plural: [kind.document(row) for row in kind.rows().iterator(500) if not _only_a_login(row)]
            for kind in KINDS
        }
    return "\n".join(yamltext.dump({key: escape_variables(entries)}) for key, entries in catalogue.items())


def _only_a_login(row: Any) -> bool:
    return isinstance(row, User) and row.is_staff and not row.roles.all() and not row.attributes
