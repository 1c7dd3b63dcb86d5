from skills.models.agents import Agent, AgentKey
from skills.models.bookkeeping import Change, KeyFingerprint, Revision
from skills.models.people import RemovedUser, Role, User
from skills.models.skills import Backend, Grant, Skill, SkillVersion
from skills.models.systems import Credential, System

__all__ = [
    "Agent",
    "AgentKey",
    "Backend",
    "Change",
    "Credential",
    "Grant",
    "KeyFingerprint",
    "RemovedUser",
    "Revision",
    "Role",
    "Skill",
    "SkillVersion",
    "System",
    "User",
]
