from collections.abc import Iterable
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from reach.console.forms.system import FIELDS_BY_AUTH_TYPE, SECRETS, CredentialForm, SystemForm
from reach.console.pages.base import CataloguePage
from skills import credentials
from skills.changes import Actor, changing
from skills.models import Credential, System
from skills.registry import SYSTEMS

_AUTH_FIELDS = {name: f"auth_type == '{kind}'" for kind, names in FIELDS_BY_AUTH_TYPE.items() for name in names}
_NETWORK = ["ca", "client_cert", "client_key", "proxy_url", "proxy_username", "proxy_password"]


@admin.register(System)
class SystemPage(CataloguePage):
    form = SystemForm
    list_display = ["name", "base_url", "auth", "secrets", "enabled"]
    list_filter = ["enabled"]
    search_fields = ["name", "base_url", "description"]
    fieldsets = [
        (None, {"fields": ["name", "description", "base_url", "enabled"]}),
        (_("How we sign in"), {"fields": ["auth_type", *_AUTH_FIELDS, "secret", "user_header"]}),
        (_("How it reports failure"), {"fields": ["error_rules", "detect_failures"]}),
        (_("Certificates and proxy"), {"classes": ["collapse"], "fields": _NETWORK}),
        (_("Advanced"), {"classes": ["collapse"], "fields": ["headers", "charset", "max_reply_bytes"]}),
    ]
    conditional_fields = {**_AUTH_FIELDS, "secret": "auth_type != 'none'"}

    def why_keep(self, request: HttpRequest, row: System) -> Iterable[str]:
        return [gettext("Skill: %s") % skill for skill in SYSTEMS.skills_on(row)[:20]]

    @admin.display(description=_("Auth"))
    def auth(self, system: System) -> str:
        return credentials.spec_of(system).auth.type

    @admin.display(description=_("Secrets"))
    def secrets(self, system: System) -> str:
        if missing := credentials.missing_secrets(system):
            return gettext("Still to enter: %s") % ", ".join(missing)
        return gettext("Entered") if credentials.shared_secrets(system) else gettext("None needed")


@admin.register(Credential)
class CredentialPage(CataloguePage):
    form = CredentialForm
    list_display = ["system", "definition", "updated_at"]
    search_fields = ["system__name"]
    fieldsets = [(None, {"fields": ["system", *SECRETS]})]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Credential]:
        shared = Credential.objects.filter(role=None, user=None)
        return shared.select_related("system")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["definition", "system"] if obj else []

    def delete_queryset(self, request: HttpRequest, queryset: Iterable[Any]) -> None:
        with changing(Actor.signed_in(request.user)) as changes:
            for credential in queryset:
                SYSTEMS.forget_secrets(changes, credential.system)

    @admin.display(description=_("Holds"))
    def definition(self, row: Any) -> str:
        return ", ".join(credentials.shared_secrets(row.system))
