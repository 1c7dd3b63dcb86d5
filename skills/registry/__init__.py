"""Reads and writes each kind of catalogue object. The console and `reach apply` both save through here."""

from typing import Any

from skills.registry.access import Agents, Roles, Users
from skills.registry.kind import Kind
from skills.registry.skills import Skills
from skills.registry.systems import Systems

ROLES, USERS, AGENTS, SYSTEMS, SKILLS = Roles(), Users(), Agents(), Systems(), Skills()
KINDS: list[Kind[Any, Any]] = [ROLES, USERS, AGENTS, SYSTEMS, SKILLS]
