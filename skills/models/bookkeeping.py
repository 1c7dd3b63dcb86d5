from django.db import models
from django.utils import timezone


class Revision(models.Model):
    """One row. Every change locks it first, so revisions become visible in order."""

    number = models.BigIntegerField(default=0)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.number)


class Change(models.Model):
    """The log that every process follows. It keeps each object's latest change only, so it needs no trimming."""

    ALL = ""
    """As a name: every object of the kind."""

    kind = models.CharField(max_length=16)
    name = models.CharField(max_length=255)
    revision = models.BigIntegerField(db_index=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(name="change_per_object", fields=["kind", "name"])]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class KeyFingerprint(models.Model):
    """A key of the keyring that this database's contents depend on. The highest number is the one in use."""

    number = models.PositiveIntegerField(primary_key=True)
    fingerprint = models.CharField(max_length=32)
    activated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"key {self.number}"
