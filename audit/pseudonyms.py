"""Gives each user the random pseudonym that their records are filed under."""

from collections.abc import Collection
from uuid import UUID, uuid4

from audit.chain import NOBODY
from audit.models import Subject

_REMEMBERED = 100_000


class Pseudonyms:
    def __init__(self) -> None:
        self._known = {"": NOBODY}

    def of(self, users: Collection[str]) -> dict[str, UUID]:
        if len(self._known) > _REMEMBERED:
            self._known = {"": NOBODY}
        if newcomers := self._look_up(users):
            # In one order everywhere, so that two writers cannot deadlock.
            subjects = [Subject(pseudonym=uuid4(), user=user) for user in sorted(newcomers)]
            Subject.objects.bulk_create(subjects, ignore_conflicts=True)
            self._look_up(newcomers)
        return self._known

    def _look_up(self, users: Collection[str]) -> list[str]:
        """Returns those who have no pseudonym yet."""
        unknown = [user for user in users if user not in self._known]
        if unknown:
            self._known.update(Subject.objects.filter(user__in=unknown).values_list("user", "pseudonym"))
        return [user for user in unknown if user not in self._known]
