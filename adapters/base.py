"""What a protocol implements. A new one is a subclass, registered as an `agent_reach.adapters` entry point."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, ClassVar

from adapters.auth import Reserved
from adapters.connection import Connection
from adapters.spec import Spec, nearest


@dataclass(slots=True)
class Attempt:
    params: Mapping[str, Any]
    user_id: str
    traceparent: str
    connection: Connection
    deadline: float
    """On the running event loop's clock."""
    is_write: bool
    headers: Mapping[str, str]
    """Sent as well by protocols that have headers: the idempotency key, for one."""


@dataclass(slots=True)
class Reply:
    status: int
    """In HTTP's terms, whatever the protocol, so that one set of error rules serves them all."""
    body: Any
    headers: Mapping[str, str] = field(default_factory=dict)
    """Names are in lower case."""
    unreadable: str | None = None
    """Why there is no body, when one came but could not be used. The status still counts."""
    wrapped: bool = False
    """Whether the body is a single element around what it has to say, as every XML document is."""

    @property
    def content(self) -> Any:
        return next(iter(self.body.values())) if self.wrapped else self.body


class Adapter(ABC):
    """One skill's endpoint. It is built once, and serves many calls at a time. Each attempt brings its system."""

    Endpoint: ClassVar[type[Spec]]
    """The shape of `endpoint_config`."""

    @abstractmethod
    def __init__(self, endpoint: Any) -> None: ...

    @abstractmethod
    def only_reads(self) -> bool:
        """The effect to assume when the skill does not declare one."""

    @abstractmethod
    def check_setup(self, params: Collection[str], always_given: Collection[str], reserved: Reserved) -> None:
        """Raises `Mistake` if the endpoint does not fit the skill's params, or lets one set a reserved name."""

    @abstractmethod
    def check_params(self, params: Mapping[str, Any]) -> None:
        """Raises `CallError` for values that this protocol cannot carry safely. Sends nothing."""

    @abstractmethod
    async def invoke(self, attempt: Attempt) -> Reply:
        """Makes one attempt. With no reply, raises `CallError` saying whether anything may have been sent."""


@cache
def installed_protocols() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="agent_reach.adapters")}


@cache
def adapter_for(protocol: str) -> type[Adapter]:
    installed = installed_protocols()
    if protocol not in installed:
        hint = nearest(protocol, installed) or f" Installed: {', '.join(sorted(installed))}."
        raise ValueError(f'No adapter is installed for "{protocol}".{hint}')
    adapter: type[Adapter] = installed[protocol].load()
    return adapter
