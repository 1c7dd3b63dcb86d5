from typing import Any

from django.contrib.auth.management.commands import changepassword

from reach.management import base
from skills.logins import record_new_password
from skills.models import User


class Command(base.Command, changepassword.Command):
    changes_configuration = True

    def handle(self, *args: Any, **options: Any) -> Any:
        result = super().handle(*args, **options)
        record_new_password(User.objects.get(username=options["username"] or base.account()), base.operator())
        return result
