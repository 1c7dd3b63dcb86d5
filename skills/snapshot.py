"""The configuration as a process holds it: compiled, immutable, and read without touching the database."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from adapters.base import Adapter, Reply
from adapters.connection import Connection
from skills.error_rules import ErrorRules
from skills.shapes import Shape
from skills.specs.skill import SkillSpec
from skills.specs.system import SystemSpec


@dataclass(frozen=True, slots=True)
class CompiledSystem:
    spec: SystemSpec
    connection: Connection
    error_rules: ErrorRules


class Definition:
    """What it takes to run one version of a skill."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        spec = self.spec = SkillSpec.model_validate(document)
        self.adapter: Adapter = spec.adapter
        self.is_write = spec.is_write
        risk = spec.risk or ("medium" if self.is_write else "low")
        self.needs_confirmation = risk == "medium" or spec.cost_level == "high"
        self._result_shape = Shape(spec.output_schema or {})

    def sensitive_in(self, reply: Reply) -> dict[str, Any] | None:
        """The output schema of an XML reply may start at its root element, or inside it."""
        if reply.wrapped and (inside := self._result_shape.sensitive_in(reply.content)) != {}:
            return dict.fromkeys(reply.body, inside)
        return self._result_shape.sensitive_in(reply.body)


class CompiledSkill:
    """What deciding needs is ready at once. The rest is compiled on first use, so thousands load in a moment."""

    def __init__(self, document: Mapping[str, Any], version: int) -> None:
        self.name: str = document["name"]
        self.version = version
        self.enabled: bool = document.get("enabled", True)
        self.allowed_roles: tuple[str, ...] = tuple(document.get("allowed_roles", ()))
        self.denied_roles: tuple[str, ...] = tuple(document.get("denied_roles", ()))
        self.system: str = document["system"]
        self._document = document

    @cached_property
    def definition(self) -> Definition:
        return Definition(self._document)


@dataclass(frozen=True, slots=True)
class CompiledKey:
    id: str
    digest: str
    agent: str
    can_confirm: bool
    expires_at: float


@dataclass(frozen=True, slots=True)
class CompiledAgent:
    name: str
    enabled: bool
    roles: frozenset[str]
    guest_role: str | None
    skills: frozenset[str] | None
    """None when the agent has no list."""
    keys: Mapping[str, CompiledKey]
    """By id, without the revoked ones."""


@dataclass(frozen=True, slots=True)
class Person:
    """A user who is, or once was, registered."""

    enabled: bool
    roles: frozenset[str] = frozenset()
    attributes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Snapshot:
    revision: int = -1
    systems: Mapping[str, CompiledSystem] = field(default_factory=dict)
    skills: Mapping[str, CompiledSkill] = field(default_factory=dict)
    agents: Mapping[str, CompiledAgent] = field(default_factory=dict)
    keys: Mapping[str, CompiledKey] = field(default_factory=dict)
    """By digest."""
