"""Finds or makes the system for a skill that gives a whole URL instead of naming one."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from adapters.connection import origin_of, web_address
from adapters.spec import Mistake
from skills.specs.problems import Mistakes, parse
from skills.specs.system import SystemSpec


def place_on_system(skill: Any, systems: dict[str, SystemSpec]) -> Any:
    """Returns the skill with a `system` and a relative URL. A system that had to be made is added to `systems`."""
    config = skill.get("endpoint_config") if isinstance(skill, dict) else None
    if not isinstance(config, dict) or not re.match("https?://", str(config.get("url")), re.IGNORECASE):
        return skill
    config = dict(config)
    auth_type = config.pop("auth_type", None)
    try:
        parts = urlsplit(config["url"])
        origin = web_address(f"{parts.scheme}://{parts.netloc}")
    except ValueError as error:
        raise _mistakes(str(error), "url") from None
    url = origin + config["url"][len(f"{parts.scheme}://{parts.netloc}") :]

    named = skill.get("system")
    system = _holding(url, {name: spec for name, spec in systems.items() if named in (None, name)})
    if system is None and named is not None:
        raise _mistakes(f'This is not below the address of a system named "{named}".', "url")
    if system is None:
        system = _new_system(origin, auth_type or "none", systems)
        systems[system.name] = system
    if auth_type not in (None, system.auth.type):
        raise _mistakes(f'The URL belongs to "{system.name}", whose auth is {system.auth.type}.', "auth_type")
    return {**skill, "system": system.name, "endpoint_config": {**config, "url": url[len(system.base_url) :]}}


def _holding(url: str, systems: Mapping[str, SystemSpec]) -> SystemSpec | None:
    path = url.partition("?")[0] + "/"
    holders = [system for system in systems.values() if path.startswith(system.base_url + "/")]
    longest = max((len(system.base_url) for system in holders), default=0)
    closest = sorted(system.name for system in holders if len(system.base_url) == longest)
    if len(closest) > 1:
        raise _mistakes(f"Several systems have this address ({', '.join(closest)}). Name one as system.", "url")
    return systems[closest[0]] if closest else None


def _new_system(origin: str, auth_type: Any, systems: Mapping[str, SystemSpec]) -> SystemSpec:
    stem = name = re.sub(r"[^a-z0-9]+", "_", origin_of(origin).partition("://")[2]).strip("_")[:60]
    for number in range(2, len(systems) + 2):
        if name in systems:
            name = f"{stem}_{number}"
    try:
        return parse(SystemSpec, {"name": name, "base_url": origin, "auth": {"type": auth_type}})
    except Mistakes as mistakes:
        raise _mistakes(str(mistakes), "auth_type") from None


def _mistakes(message: str, key: str) -> Mistakes:
    return Mistakes([Mistake(message, "endpoint_config", key)])
