from collections.abc import Iterable
from http import HTTPStatus
from typing import Any

from django.contrib import admin, messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from reach.console.forms.access import PasswordForm, RoleForm, UserForm
from reach.console.pages.base import CataloguePage, column, is_superuser
from skills.changes import Actor
from skills.logins import record_new_password
from skills.models import Grant, Role, User


@admin.register(Role)
class RolePage(CataloguePage):
    form = RoleForm
    list_display = ["name", "description"]
    search_fields = ["name", "description"]
    readonly_fields = ["allowed_skills", "denied_skills"]

    def editing_fieldsets(self, request: HttpRequest, obj: Any) -> Any:
        return [(None, {"fields": ["name", "description", *(self.readonly_fields if obj else [])]})]

    def why_keep(self, request: HttpRequest, row: Role) -> Iterable[str]:
        """Removing it would change these, which takes the right to change them."""
        if skills := ", ".join(filter(None, [self.allowed_skills(row), self.denied_skills(row)])):
            yield gettext("Skills: %s") % skills
        yield from (gettext("Agent: %s") % agent for agent in row.agents.all())

    def consequences(self, row: Role) -> list[str]:
        return [gettext("Users who lose this role: %s") % row.users.count()]

    @admin.display(description=_("Allowed skills"))
    def allowed_skills(self, role: Role) -> str:
        return _skills_of(role, Grant.ALLOWED)

    @admin.display(description=_("Denied skills"))
    def denied_skills(self, role: Role) -> str:
        return _skills_of(role, Grant.DENIED)


def _skills_of(role: Role, codename: str) -> str:
    grants = Grant.objects.filter(group=role.group_id, permission__codename=codename)
    return ", ".join(sorted(grants.values_list("content_object__name", flat=True)))


@admin.register(User)
class UserPage(CataloguePage):
    """Only a superuser can give console access, or touch a user who has it."""

    form = UserForm
    list_display = ["username", "name", "role_names", "is_active", "is_staff"]
    list_filter = ["roles", "is_active", "is_staff"]
    search_fields = ["username", "name", "email"]
    autocomplete_fields = ["roles", "groups"]
    readonly_fields = ["password_link"]

    def editing_fieldsets(self, request: HttpRequest, obj: Any) -> Any:
        fieldsets: Any = [(None, {"fields": ["username", "name", "email", "is_active", "roles", "facts"]})]
        if is_superuser(request):
            access = ["is_staff", "is_superuser", "groups", *(["password_link"] if obj else [])]
            fieldsets.append((_("Console access"), {"fields": access}))
        return fieldsets

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "groups":
            kwargs["queryset"] = Group.objects.filter(role=None)
        return super().formfield_for_manytomany(db_field, request, **kwargs)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request, obj) and (is_superuser(request) or not (obj and obj.is_staff))

    def why_keep(self, request: HttpRequest, row: User) -> Iterable[str]:
        if row == request.user:
            yield gettext("You are signed in as %s.") % row
        elif row.is_staff and not is_superuser(request):
            yield gettext("Only a superuser can remove the console login %s.") % row

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.set_password)
        return [path("<int:user_id>/password/", view, name="skills_user_password"), *super().get_urls()]

    def set_password(self, request: HttpRequest, user_id: int) -> HttpResponse:
        if not is_superuser(request):
            raise PermissionDenied
        user = get_object_or_404(User, pk=user_id)
        form = PasswordForm(user, request.POST or None)
        if form.is_valid():
            record_new_password(form.save(), Actor.signed_in(request.user))
            if user == request.user:
                update_session_auth_hash(request, user)
            messages.success(request, gettext("The password of %s is set.") % user)
            return redirect("admin:skills_user_change", user_id)
        context = {**self.admin_site.each_context(request), "form": form, "title": gettext("Password for %s") % user}
        return TemplateResponse(request, "console/set_password.html", context)

    @admin.display(description=_("Password"))
    def password_link(self, user: User) -> str:
        words = _("Change the password") if user.has_usable_password() else _("Set a password")
        url = reverse("admin:skills_user_password", args=[user.pk])
        return format_html('<a class="reach-link" href="{}">{}</a>', url, words)

    role_names = column("roles", _("Roles"))


def change_own_password(request: HttpRequest) -> HttpResponse:
    response = admin.site.password_change(request)
    if response.status_code == HTTPStatus.FOUND and isinstance(request.user, User):
        record_new_password(request.user, Actor.signed_in(request.user))
    return response
