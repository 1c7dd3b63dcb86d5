from collections.abc import Iterable
from typing import Any

from django.contrib import admin
from django.contrib.auth.models import Group, Permission
from django.db.models import QuerySet
from django.http import HttpRequest

from reach.console.forms.access import ConsoleGroupForm
from reach.console.pages.base import Page, is_superuser
from skills.changes import Actor, changing


@admin.register(Group)
class ConsoleGroupPage(Page):
    """For superusers only: whoever can edit a group can give themselves anything."""

    form = ConsoleGroupForm
    search_fields = ["name"]
    ordering = ["name"]
    filter_horizontal = ["permissions"]
    compressed_fields = False

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_superuser(request)

    has_add_permission = has_change_permission = has_delete_permission = has_view_permission

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        return Group.objects.filter(role=None).order_by("name")

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        editable = Permission.objects.filter(
            content_type__app_label="skills", codename__regex="^(add|change|delete|view)_"
        )
        readable = Permission.objects.filter(codename__in=["view_record", "view_invocation", "view_logentry"])
        kwargs["queryset"] = (
            (editable | readable).exclude(content_type__app_label="admin").select_related("content_type")
        )
        return super().formfield_for_manytomany(db_field, request, **kwargs)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        before = {**_described(form.instance), "name": form.initial["name"]} if change else {}
        super().save_related(request, form, formsets, change)
        with changing(Actor.signed_in(request.user)) as changes:
            if (after := _described(form.instance)) != before:
                changes.record("group", form.instance, before, after)

    def delete_model(self, request: HttpRequest, obj: Group) -> None:
        self.delete_queryset(request, [obj])

    def delete_queryset(self, request: HttpRequest, queryset: Iterable[Group]) -> None:
        with changing(Actor.signed_in(request.user)) as changes:
            for group in queryset:
                changes.record("group", group, _described(group), {})
                group.delete()


def _described(group: Group) -> dict[str, Any]:
    return {"name": group.name, "permissions": sorted(group.permissions.values_list("codename", flat=True))}
