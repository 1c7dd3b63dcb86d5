"""The catalogue as a file that `reach apply` takes back unchanged. It never holds a secret."""

from skills.catalogue import yamltext
from skills.catalogue.files import escape_variables
from skills.changes import one_moment
from skills.models import User
from skills.registry import KINDS


def export() -> str:
    with one_moment():
        catalogue = {kind.plural: kind.documents() for kind in KINDS}
        # Applied elsewhere, a mere login would take its name from `createsuperuser`.
        for login in User.objects.filter(is_staff=True, roles=None, attributes={}):
            del catalogue["users"][login.username]
    return "\n".join(yamltext.dump({key: escape_variables([*named.values()])}) for key, named in catalogue.items())
