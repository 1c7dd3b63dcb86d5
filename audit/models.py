from datetime import date, datetime, time, timedelta
from typing import Any, Self

from django.db import models
from django.utils import timezone
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from audit.entry import decode_payload


class Subject(models.Model):
    """Whose pseudonym is whose. Without this row and the payloads, a record points to nobody."""

    pseudonym = models.UUIDField(primary_key=True)
    user = models.CharField(max_length=255, unique=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.pseudonym)


class RecordQuerySet(models.QuerySet["Record"]):
    def of_user(self, user: str) -> Self:
        # Looked up first, so that PostgreSQL reads only the partitions that hold this user.
        return self.filter(subject__in=list(Subject.objects.filter(user=user).values_list("pk", flat=True)))

    def on_day(self, day: date) -> Self:
        start = datetime.combine(day, time.min, timezone.get_default_timezone())
        return self.filter(at__gte=start, at__lt=start + timedelta(days=1))


class Record(models.Model):
    """Read through this model, but written only by `audit.storage`. `audit.chain` gives the format."""

    id = models.UUIDField(primary_key=True)
    at = models.DateTimeField(_("time"))
    kind = models.CharField(_("kind"), max_length=64)
    subject = models.UUIDField(_("pseudonym"))
    agent = models.CharField(_("agent"), max_length=64)
    skill = models.CharField(_("skill"), max_length=64)
    skill_version = models.IntegerField(_("skill version"), null=True)
    system = models.CharField(_("system"), max_length=64)
    status = models.CharField(_("status"), max_length=32)
    error_code = models.CharField(_("error code"), max_length=32)
    trace_id = models.CharField(_("trace"), max_length=32)
    call_id = models.CharField(_("call"), max_length=32)
    duration_ms = models.BigIntegerField(_("duration (ms)"), null=True)
    attempts = models.IntegerField(_("attempts"), null=True)
    digest = models.BinaryField()
    hash = models.BinaryField()
    key_number = models.IntegerField(null=True)
    signature = models.BinaryField(null=True)
    salt = models.BinaryField(null=True)
    payload = models.TextField(null=True)  # noqa: DJ001 - null means erased

    objects = RecordQuerySet.as_manager()

    class Meta:
        verbose_name = _("trail record")
        verbose_name_plural = _("trail")
        default_permissions = ("view",)
        indexes = [
            models.Index(fields=["at"], name="audit_record_at"),
            models.Index(fields=["subject", "at"], name="audit_record_subject"),
            models.Index(fields=["trace_id"], name="audit_record_trace"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.skill}".strip()

    @cached_property
    def details(self) -> dict[str, Any]:
        return decode_payload(self.payload) if self.payload else {}


class OutboxEvent(models.Model):
    """An administrative event that committed with its change, and is waiting to be chained."""

    sealed = models.BinaryField()
    claimed_by = models.UUIDField(null=True)
    claimed_until = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"event {self.pk}"
