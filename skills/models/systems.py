from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from skills.models.fields import DocumentField
from skills.models.people import Role, User


class System(models.Model):
    name = models.CharField(_("name"), max_length=64, unique=True)
    description = models.TextField(_("description"), blank=True)
    enabled = models.BooleanField(_("enabled"), default=True)
    base_url = models.CharField(_("address"), max_length=2000, help_text=_("Such as https://shop.internal/api"))
    # The other keys of `SystemSpec`. It never holds a secret.
    settings = DocumentField(default=dict, editable=False)

    class Meta:
        verbose_name = _("system")
        verbose_name_plural = _("systems")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Credential(models.Model):
    """A system's secrets, encrypted. It is shared unless a role or a user owns it."""

    system = models.ForeignKey(System, models.CASCADE, verbose_name=_("system"), related_name="credentials")
    role = models.ForeignKey(Role, models.CASCADE, verbose_name=_("role"), null=True, blank=True)
    user = models.ForeignKey(User, models.CASCADE, verbose_name=_("user"), null=True, blank=True)
    sealed = models.BinaryField()
    updated_at = models.DateTimeField(_("last entered"), auto_now=True)

    class Meta:
        verbose_name = _("credential")
        verbose_name_plural = _("credentials")
        ordering = ["system__name"]
        constraints = [
            models.CheckConstraint(name="credential_one_owner", condition=Q(role=None) | Q(user=None)),
            models.UniqueConstraint(name="credential_shared", fields=["system"], condition=Q(role=None, user=None)),
            models.UniqueConstraint(name="credential_per_role", fields=["system", "role"]),
            models.UniqueConstraint(name="credential_per_user", fields=["system", "user"]),
        ]

    def __str__(self) -> str:
        return str(self.system)
