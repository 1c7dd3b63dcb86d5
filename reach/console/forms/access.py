from typing import Any

from django import forms
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db.models import Model
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminPasswordWidget

from reach.console.forms.catalogue import CatalogueForm, same_names
from reach.console.forms.fields import Paragraph, Yaml
from skills.changes import Changes
from skills.logins import console_access, record_login_change
from skills.models import Agent, AgentKey, Role, User
from skills.registry import AGENTS, ROLES, USERS


class RoleForm(CatalogueForm):
    kind = ROLES
    keys = same_names("name", "description")

    description = Paragraph(_("Description"), rows=2)

    class Meta:
        model = Role
        fields = ["name"]


class UserForm(CatalogueForm):
    kind = USERS
    keys = {"username": "id", "is_active": "enabled", "facts": "attributes", **same_names("name", "email", "roles")}

    facts = Yaml(_("Attributes"), _("One a line, such as region: east"))

    class Meta:
        model = User
        fields = ["username", "name", "email", "is_active", "roles"]

    def stored_state(self) -> Any:
        return [self.stored, self.instance.pk and console_access(self.instance)]

    def store(self, changes: Changes) -> Model:
        user = super().store(changes)
        assert isinstance(user, User)
        # These fields are in the form only for a superuser.
        if "is_staff" in self.fields:
            before = console_access(user)
            user.is_staff, user.is_superuser = (self.cleaned_data["is_staff"], self.cleaned_data["is_superuser"])
            user.save(update_fields=["is_staff", "is_superuser"])
            user.groups.set(self.cleaned_data["groups"])
            record_login_change(changes, user, before)
        return user


class AgentForm(CatalogueForm):
    kind = AGENTS
    keys = same_names("name", "description", "enabled", "roles", "guest_role", "skills")

    description = Paragraph(_("Description"), rows=2)

    class Meta:
        model = Agent
        fields = ["name", "enabled", "roles", "guest_role", "only_listed_skills", "skills"]

    def document(self) -> dict[str, Any]:
        document = super().document()
        listed = document.pop("skills", [])
        return {**document, "skills": listed} if self.cleaned_data["only_listed_skills"] else document


class AgentKeyForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = AgentKey
        fields = ["agent", "label", "can_confirm", "expires_at"]

    def clean_expires_at(self) -> Any:
        expires_at = self.cleaned_data["expires_at"]
        if expires_at and expires_at <= timezone.now():
            raise ValidationError(_("This is in the past."))
        return expires_at


class ConsoleGroupForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Group
        fields = ["name", "permissions"]

    def clean_name(self) -> Any:
        if self.cleaned_data["name"].startswith(Role.GROUP_PREFIX):
            raise ValidationError(_("Names that start like this are kept for roles."))
        return self.cleaned_data["name"]


class PasswordForm(SetPasswordForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        for field in self.fields.values():
            field.widget = UnfoldAdminPasswordWidget({"autocomplete": "new-password"})
