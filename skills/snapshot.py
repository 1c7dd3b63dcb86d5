"""The configuration as a process holds it: compiled, immutable, and read without touching the database."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from adapters.base import Adapter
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


@dataclass(frozen=True, slots=True)
class CompiledBackend:
    system: CompiledSystem
    adapter: Adapter


@dataclass(frozen=True, slots=True)
class CompiledSkill:
    spec: SkillSpec
    version: int
    backends: tuple[CompiledBackend, ...]
    is_write: bool
    needs_confirmation: bool
    denied_roles: frozenset[str]
    result_shape: Shape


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
