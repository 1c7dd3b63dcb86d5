from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from adapters.base import Adapter, adapter_for
from adapters.connection import OUR_HEADERS, ConnectionSpec
from adapters.spec import Count, HeaderName, Line, Mistake, Spec, Text, nearest
from skills.schema_checks import check_readable
from skills.schemas import ParamSchema, validator_for
from skills.shapes import Schema
from skills.specs.names import Name, Names, OrderedNames
from skills.specs.params import Params, object_schema

QUICK_TIMEOUT_MS = 3000

CostLevel = Literal["low", "medium", "high"]
Effect = Literal["read", "write"]
Risk = Literal["low", "medium"]


class Trigger(Spec):
    """How people ask for the skill."""

    intent_tags: list[Line] = []
    keywords: list[Line] = []
    examples: list[Text] = []


class SkillSpec(Spec):
    name: Name
    description: Text = ""
    domain: Annotated[Line, Field(max_length=64)] = ""
    enabled: bool = True
    trigger: Trigger = Trigger()
    params: Params = []
    input_schema: Schema | None = None
    require_any: list[Line] = []
    output_schema: Schema | None = None
    cost_level: CostLevel = "low"
    effect: Effect | None = None
    risk: Risk | None = None
    allowed_roles: OrderedNames = []
    denied_roles: Names = []
    protocol: str = "http"
    system: Name
    endpoint_config: dict[str, Any]
    lane: Literal["auto", "worker"] = "auto"
    timeout_ms: Annotated[Count, Field(ge=1, le=600_000)] = QUICK_TIMEOUT_MS
    idempotency_header: HeaderName | None = None

    @field_validator("name")
    @classmethod
    def _fit_for_a_tool(cls, name: str) -> str:
        if not (name.isascii() and name[0].isalpha() and name.replace("_", "").replace("-", "").isalnum()):
            raise ValueError("Start with a letter, and use only a-z, A-Z, 0-9, _ and -, as models require.")
        return name

    @field_validator("risk", mode="before")
    @classmethod
    def _no_approvers_yet(cls, risk: Any) -> Any:
        if risk == "high":
            raise ValueError("High risk needs approvers, which this version does not have. Use low or medium.")
        return risk

    @field_validator("input_schema", "output_schema")
    @classmethod
    def _valid_schema(cls, schema: Schema) -> Schema:
        validator_for(schema)
        check_readable(schema)
        return schema

    @field_validator("protocol")
    @classmethod
    def _installed(cls, protocol: str) -> str:
        adapter_for(protocol)
        return protocol

    @field_validator("endpoint_config")
    @classmethod
    def _fits_the_protocol(cls, config: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        if "protocol" not in info.data:
            return config
        return adapter_for(info.data["protocol"]).Endpoint.model_validate(config).document()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.params and self.input_schema is not None:
            raise Mistake("Give params or input_schema, not both.", "input_schema")
        if self.input_schema is not None and self.input_schema.get("type", "object") != "object":
            raise Mistake("The input schema must describe an object.", "input_schema", "type")
        known = self.param_schema.shape.properties
        for index, name in enumerate(self.require_any):
            if name not in known:
                raise Mistake(f"{name} is not one of the skill's params.{nearest(name, known)}", "require_any", index)
        if (self.idempotency_header or "").lower() in OUR_HEADERS:
            raise Mistake(f"{self.idempotency_header} cannot carry the idempotency key.", "idempotency_header")
        return self

    @cached_property
    def param_schema(self) -> ParamSchema:
        schema = object_schema(self.params) if self.input_schema is None else self.input_schema
        return ParamSchema(schema, self.require_any)

    @cached_property
    def adapter(self) -> Adapter:
        kind = adapter_for(self.protocol)
        return kind(kind.Endpoint.model_validate(self.endpoint_config))

    @property
    def is_write(self) -> bool:
        return self.effect == "write" if self.effect else not self.adapter.only_reads()

    @property
    def is_only_assumed_to_write(self) -> bool:
        return self.effect is None and self.is_write

    def check_fit(self, system: ConnectionSpec) -> None:
        """Raises `Mistake` if the endpoint does not fit the params or the system."""
        shape = self.param_schema.shape
        reserved = system.reserved_names()
        reserved.headers.add((self.idempotency_header or "").lower())
        try:
            self.adapter.check_setup(shape.properties, shape.always_given, reserved)
        except Mistake as mistake:
            raise Mistake(str(mistake), "endpoint_config", *mistake.path) from None
