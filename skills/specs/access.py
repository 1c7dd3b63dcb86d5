from typing import Annotated, Any, Self

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from pydantic import Field, field_validator, model_validator

from adapters.spec import Line, Mistake, Spec, Text
from skills.specs.names import Name, Names, UserId


class RoleSpec(Spec):
    name: Name
    description: Text = ""

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str | int) else given


class UserSpec(Spec):
    id: UserId
    name: Annotated[Text, Field(max_length=255)] = ""
    email: Annotated[Line, Field(max_length=254)] = ""
    enabled: bool = True
    roles: Names = []
    attributes: dict[str, Any] = {}

    @field_validator("email")
    @classmethod
    def _is_an_address(cls, email: str) -> str:
        try:
            if email:
                validate_email(email)
        except ValidationError:
            raise ValueError("This is not an email address.") from None
        return email


class AgentSpec(Spec):
    name: Name
    description: Text = ""
    enabled: bool = True
    roles: Names = []
    guest_role: Name | None = None
    skills: Names | None = None

    @model_validator(mode="before")
    @classmethod
    def _emptied_list_is_not_no_list(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("skills", []) is None:
            raise Mistake("Write [] for no skills, or remove the key for all that the roles allow.", "skills")
        return given

    @model_validator(mode="after")
    def _guest_role_is_held(self) -> Self:
        if self.guest_role and self.guest_role not in self.roles:
            raise Mistake(f'"{self.guest_role}" must also be one of the agent\'s roles.', "guest_role")
        return self
