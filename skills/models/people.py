from hashlib import sha256
from typing import Any, ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.models import Group, PermissionsMixin
from django.db import models
from django.utils.translation import gettext_lazy as _

from skills.models.fields import DocumentField


class Role(models.Model):
    GROUP_PREFIX = "role:"

    name = models.CharField(_("name"), max_length=64, unique=True)
    description = models.TextField(_("description"), blank=True)
    # django-guardian grants to groups. Nobody is a member of this one, so a role gives no console rights.
    group = models.OneToOneField(Group, models.PROTECT, related_name="role", editable=False)

    class Meta:
        verbose_name = _("role")
        verbose_name_plural = _("roles")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class UserManager(BaseUserManager["User"]):
    def create_superuser(self, username: str, password: str | None = None, **fields: Any) -> "User":
        user = self.model(username=username, is_staff=True, is_superuser=True, **fields)
        user.set_password(password)
        user.save()
        return user


class User(AbstractBaseUser, PermissionsMixin):
    """Someone whom agents act for, someone who signs in to the console, or both."""

    username = models.CharField(
        _("user id"), max_length=255, unique=True, help_text=_("What agents send as the user's id.")
    )
    name = models.CharField(_("name"), max_length=255, blank=True)
    email = models.EmailField(_("email address"), blank=True)
    roles = models.ManyToManyField(Role, verbose_name=_("roles"), related_name="users", blank=True)
    attributes = DocumentField(default=dict, editable=False)
    is_active = models.BooleanField(_("enabled"), default=True)
    is_staff = models.BooleanField(_("can sign in to the console"), default=False)

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "username"
    EMAIL_FIELD = "email"
    REQUIRED_FIELDS = ["email"]

    class Meta:
        verbose_name = _("user")
        verbose_name_plural = _("users")
        ordering = ["username"]

    def __str__(self) -> str:
        return self.username


class RemovedUser(models.Model):
    """Keeps a removed user from coming back as a guest, without keeping their id."""

    digest = models.CharField(max_length=64, primary_key=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest

    @staticmethod
    def digest_of(user_id: str) -> str:
        return sha256(user_id.encode()).hexdigest()
