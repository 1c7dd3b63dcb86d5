"""The two kinds of page: those that edit the catalogue, and those that nobody can edit."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, ClassVar

from django.contrib import admin
from django.contrib.contenttypes.models import ContentType
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.safestring import SafeString
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _
from unfold.admin import ModelAdmin

from reach.console.forms.catalogue import CatalogueForm
from skills.catalogue import yamltext
from skills.changes import Actor, changing
from skills.models import User


class Page(ModelAdmin):  # type: ignore[misc]
    """The change history replaces Django's own log, which has no before and after."""

    def log_addition(self, *args: Any) -> None:
        pass

    log_change = log_deletions = log_addition

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django's default allows any column in the address, and so lets a password hash be guessed bit by bit."""
        filters = [entry if isinstance(entry, str) else entry[0] for entry in self.list_filter]
        column, _, rest = lookup.partition("__")
        return lookup == "object_pk" or (column in filters and rest in ("", "exact", "id__exact", "isnull"))

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, str]:
        """A link cannot fill in a form for whoever follows it."""
        return {}

    def construct_change_message(self, *args: Any) -> list[Any]:
        return []

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        where: dict[str, Any] = {
            "content_type__id__exact": ContentType.objects.get_for_model(self.model).pk,
            "object_pk": object_id,
        }
        return redirect(f"{reverse('admin:auditlog_logentry_changelist')}?{urlencode(where)}")


class ReadOnlyPage(Page):
    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], **options: Any) -> Any:
        return super().render_change_form(request, {**context, "show_history": False}, **options)


class CataloguePage(Page):
    form: ClassVar[type[CatalogueForm]]

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        """Gives each listed row its `document`, for columns to read, in a few queries for the whole page."""
        changelist = super().get_changelist_instance(request)
        documents = self.form.kind.documents([str(row) for row in changelist.result_list])
        for row in changelist.result_list:
            row.document = documents.get(str(row), {})
        return changelist

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj and not self.has_change_permission(request, obj):
            return [(None, {"fields": ["definition"]})]
        (name, first), *others = self.editing_fieldsets(request, obj)
        return [(name, {**first, "fields": ["opened_as", *first["fields"]]}), *others]

    def editing_fieldsets(self, request: HttpRequest, obj: Any) -> Any:
        return self.fieldsets

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        # The trail and other people's programs refer to things by name.
        return [*self.readonly_fields, "definition", *([self.form.kind.name_column] if obj else [])]

    @admin.display(description=_("Definition"))
    def definition(self, row: Any) -> str:
        return preformatted(self.form.kind.document(row))

    def save_model(self, request: HttpRequest, obj: Model, form: CatalogueForm, change: bool) -> None:
        with changing(Actor.signed_in(request.user)) as changes:
            obj.pk = form.store(changes).pk

    def save_related(self, *args: Any) -> None:
        """`save_model` has saved it all."""

    def why_keep(self, request: HttpRequest, row: Any) -> Iterable[str]:
        return []

    def consequences(self, row: Any) -> list[str]:
        return []

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        going = [part for row in objs for part in (str(row), self.consequences(row)) if part]
        reasons = [reason for row in objs for reason in self.why_keep(request, row)]
        return going, {self.opts.verbose_name_plural: len(objs)}, set(), reasons

    def delete_model(self, request: HttpRequest, obj: Model) -> None:
        self.delete_queryset(request, [obj])

    def delete_queryset(self, request: HttpRequest, queryset: Iterable[Model]) -> None:
        with changing(Actor.signed_in(request.user)) as changes:
            self.form.kind.remove(changes, [str(row) for row in queryset])


def preformatted(value: dict[str, Any]) -> SafeString:
    return format_html('<pre class="reach-pre">{}</pre>', yamltext.dump(value))


def badge(text: object, colour: str | None) -> SafeString:
    return render_to_string("unfold/helpers/label.html", {"text": text, "variant": colour})


def to_the_second(moment: datetime) -> SafeString:
    return format_html('<span class="whitespace-nowrap">{}</span>', f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S}")


def trace_link(trace_id: str) -> SafeString:
    return format_html(
        '<a class="reach-link" href="{}?trace={}">{}</a>', reverse("admin:audit_record_changelist"), trace_id, trace_id
    )


def is_superuser(request: HttpRequest) -> bool:
    return isinstance(request.user, User) and request.user.is_superuser


def column(key: str, heading: Any) -> Any:
    """A list column that shows one catalogue key."""

    @admin.display(description=heading)
    def show(page: CataloguePage, row: Any) -> str:
        value = row.document.get(key, "")
        return Truncator(", ".join(value) if isinstance(value, list) else value).chars(80)

    return show
