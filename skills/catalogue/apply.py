"""Makes the database match a catalogue, all or nothing."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from adapters.spec import Mistake
from skills import credentials
from skills.catalogue.absolute_urls import place_on_system
from skills.catalogue.files import Catalogue, CatalogueError, Entry
from skills.changes import Actor, Changed, Changes, changing
from skills.models import Agent, Role, System
from skills.registry import AGENTS, KINDS, ROLES, SKILLS, SYSTEMS, USERS
from skills.registry.kind import Kind, Misfits
from skills.specs.access import RoleSpec
from skills.specs.problems import Mistakes, parse
from skills.specs.system import SystemSpec


@dataclass
class Report:
    changed: list[Changed] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    to_do: list[str] = field(default_factory=list)


def apply(catalogue: Catalogue, *, actor: Actor, prune: bool = False, dry_run: bool = False) -> Report:
    # Checked before the lock is taken: in the embedded set-up, that lock holds up calls too.
    application = _Application(catalogue, prune)
    with changing(actor, dry_run=dry_run) as changes:
        return application.run(changes)


class _Application:
    _changes: Changes

    def __init__(self, catalogue: Catalogue, prune: bool) -> None:
        self._catalogue = catalogue
        self._prune = prune
        self._report = Report()
        self._problems: list[str] = []
        self._entries: dict[tuple[str, str], Entry] = {}

        self._specs: dict[Kind[Any, Any], dict[str, Any]] = {
            kind: self._parse(kind) for kind in (ROLES, USERS, AGENTS, SYSTEMS)
        }
        stored = {system.name: credentials.spec_of(system) for system in System.objects.all()}
        known: dict[str, SystemSpec] = stored | self._specs[SYSTEMS]
        self._specs[SKILLS] = self._parse(SKILLS, partial(place_on_system, systems=known))
        self._specs[SYSTEMS] |= {name: spec for name, spec in known.items() if name not in stored}
        if self._problems:
            raise CatalogueError(self._problems)

    def run(self, changes: Changes) -> Report:
        self._changes, self._report.changed = changes, changes.made
        self._imply_roles()
        for kind in (ROLES, SYSTEMS, SKILLS):
            self._save(kind)
        self._remove_others(SKILLS)
        self._save(USERS)
        self._remove_others(USERS, lambda user: "it is a console login" if user.is_staff else "")
        self._save(AGENTS)
        self._remove_others(AGENTS)
        self._remove_others(SYSTEMS, lambda system: "in use" if SYSTEMS.skills_on(system).exists() else "")
        self._remove_others(ROLES, lambda role: "in use" if ROLES.in_use(role) else "")
        self._check_skills_on_changed_systems()
        self._advise()
        return self._report

    def _parse(self, kind: Kind[Any, Any], prepare: Callable[[Any], Any] = lambda entry: entry) -> dict[str, Any]:
        specs = {}
        for entry in self._catalogue.get(kind.plural, []):
            try:
                spec = parse(kind.spec, prepare(entry.document))
            except Mistakes as mistakes:
                self._problems += map(entry.describe, mistakes.each)
                continue
            name = kind.name_of(spec)
            first = self._entries.setdefault((kind.name, name), entry)
            if first is not entry:
                self._problems.append(f'{entry.place()}: The {kind.name} "{name}" is also at {first.place()}.')
            specs[name] = spec
        return specs

    def _imply_roles(self) -> None:
        known = {*self._specs[ROLES], *Role.objects.values_list("name", flat=True)}
        for name in sorted({role for skill in self._specs[SKILLS].values() for role in skill.allowed_roles} - known):
            self._report.notices.append(f'The role "{name}" was not declared, so it is created.')
            self._specs[ROLES][name] = RoleSpec(name=name)

    def _save(self, kind: Kind[Any, Any]) -> None:
        try:
            kind.save(self._changes, list(self._specs[kind].values()))
        except Misfits as misfits:
            raise CatalogueError(
                self._entries[kind.name, name].describe(mistake) for name, mistake in misfits.mistakes.items()
            ) from None

    def _remove_others(self, kind: Kind[Any, Any], why_keep: Callable[[Any], str] = lambda row: "") -> None:
        # A file of skills alone must not take every user and agent key with it.
        if not self._prune or kind.plural not in self._catalogue:
            return
        others = set(kind.model._default_manager.values_list(kind.name_column, flat=True)) - set(self._specs[kind])
        for row in kind.named(sorted(others)):
            if reason := why_keep(row):
                others.remove(str(row))
                self._report.notices.append(f'The {kind.name} "{row}" is not in the files, but is kept: {reason}.')
        kind.remove(self._changes, sorted(others))

    def _check_skills_on_changed_systems(self) -> None:
        changed = [made.name for made in self._changes.made if (made.kind, made.verb) == ("system", "changed")]
        for name in changed:
            try:
                SKILLS.check_fit(self._specs[SYSTEMS][name])
            except Mistake as mistake:
                raise CatalogueError([self._entries["system", name].describe(mistake)]) from None

    def _advise(self) -> None:
        report, skills = self._report, self._specs[SKILLS]
        report.notices += [
            f'The skill "{name}" is taken to be a write. If it only looks things up, give it `effect: read`.'
            for name, skill in skills.items()
            if skill.is_only_assumed_to_write
        ]
        if self._prune and (absent := [kind.plural for kind in KINDS if kind.plural not in self._catalogue]):
            report.notices.append(f"Not pruned, because no file has the list: {', '.join(absent)}.")
        for system in System.objects.all():
            if missing := credentials.missing_secrets(system):
                report.to_do.append(f'Enter {", ".join(missing)} for the system "{system}", here or in the console.')
        for agent in Agent.objects.prefetch_related("keys"):
            if not any(key.state == "active" for key in agent.keys.all()):
                report.to_do.append(f'The agent "{agent}" has no key. Run: reach key create {agent}')
        report.to_do += [
            f'The skill "{name}" has no allowed_roles, so nobody can call it.'
            for name, skill in skills.items()
            if not skill.allowed_roles
        ]
