from typing import Any

from django.contrib.auth.management.commands import createsuperuser

from reach.management import base
from skills.changes import changing
from skills.logins import record_login_change
from skills.models import User


class Command(base.Command, createsuperuser.Command):
    changes_configuration = True

    def handle(self, *args: Any, **options: Any) -> None:
        # Not one transaction: that would hold the configuration's lock while a person types a password.
        before = list(User.objects.filter(is_superuser=True).values_list("pk", flat=True))
        super().handle(*args, **options)
        with changing(base.operator()) as changes:
            for user in User.objects.filter(is_superuser=True).exclude(pk__in=before):
                record_login_change(changes, user, {})
