from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from reach.console.forms.access import AgentForm, AgentKeyForm
from reach.console.pages.base import CataloguePage, Page, badge, column
from skills.agent_keys import create_key, revoke_key
from skills.changes import Actor
from skills.models import Agent, AgentKey

_KEY_STATES = {
    "active": (_("Active"), "success"),
    "expired": (_("Expired"), "warning"),
    "revoked": (_("Revoked"), "danger"),
}


@admin.register(Agent)
class AgentPage(CataloguePage):
    form = AgentForm
    list_display = ["name", "role_names", "guest_role", "active_keys", "enabled"]
    list_filter = ["enabled", "roles"]
    search_fields = ["name", "description"]
    autocomplete_fields = ["roles", "guest_role", "skills"]
    fieldsets = [
        (None, {"fields": ["name", "description", "enabled"]}),
        (_("What it may do"), {"fields": ["roles", "guest_role", "only_listed_skills", "skills"]}),
    ]
    conditional_fields = {"skills": "only_listed_skills"}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Agent]:
        return Agent.objects.select_related("guest_role").prefetch_related("keys")

    def consequences(self, row: Agent) -> list[str]:
        return [gettext("Active keys that stop working: %s") % self.active_keys(row)]

    role_names = column("roles", _("Roles"))

    @admin.display(description=_("Active keys"))
    def active_keys(self, agent: Agent) -> int:
        return sum(key.state == "active" for key in agent.keys.all())


@admin.register(AgentKey)
class AgentKeyPage(Page):
    form = AgentKeyForm
    list_display = ["id", "agent", "label", "standing", "can_confirm", "created_at", "expires_at"]
    list_select_related = ["agent"]
    search_fields = ["id", "agent__name", "label"]
    actions = ["revoke"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [*self.list_display, "revoked_at"] if obj else AgentKeyForm.Meta.fields

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """A key is never edited. The permission is for revoking."""
        return obj is None and super().has_change_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        key, obj.token = create_key(actor=Actor.signed_in(request.user), **form.cleaned_data)
        obj.pk = key.pk

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> HttpResponse:
        # Rendered here rather than after a redirect, so that the key is in no session and no cookie.
        context = {**self.admin_site.each_context(request), "key": obj, "title": gettext("New key for %s") % obj.agent}
        return TemplateResponse(request, "console/new_key.html", context)

    @admin.action(description=_("Revoke the selected keys"), permissions=["change"])
    def revoke(self, request: HttpRequest, keys: QuerySet[AgentKey]) -> None:
        for key in keys:
            revoke_key(key, actor=Actor.signed_in(request.user))
        self.message_user(request, _("The keys are revoked. They stop working everywhere within a second."))

    @admin.display(description=_("State"))
    def standing(self, key: AgentKey) -> str:
        return badge(*_KEY_STATES[key.state])
