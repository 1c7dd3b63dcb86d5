import os
import tempfile
from contextlib import contextmanager

import django
import pytest
from hypothesis import settings as hypothesis_settings

from tests.support import catalogue
from tests.support.processes import MissingProgram
from tests.support.servers import Postgres, Redis
from tests.support.site import Agent, Site
from tests.support.upstream import Upstream

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

_home = tempfile.TemporaryDirectory(prefix="reach-test-")


def pytest_configure():
    # Tests that run Django in this process must never see a developer's own installation.
    for name in [name for name in os.environ if name.startswith("REACH_")]:
        del os.environ[name]
    os.environ.update(REACH_HOME=_home.name, DJANGO_SETTINGS_MODULE="reach.settings")
    django.setup()


def pytest_unconfigure():
    _home.cleanup()


@contextmanager
def _skipping_for_missing_programs():
    try:
        yield
    except MissingProgram as missing:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(missing))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    with _skipping_for_missing_programs():
        return (yield)


pytest_runtest_call = pytest_runtest_setup


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def shop():
    with Upstream() as server:
        yield server


@pytest.fixture
def upstream(shop):
    yield shop
    shop.reset()


def _stocked_and_running(site, shop):
    with site:
        site.apply(catalogue.shop(shop.url))
        key, confirming_key = site.new_key("helpdesk"), site.new_key("helpdesk", "--can-confirm")
        site.start_everything()
        site.agent, site.host = Agent(site.url, key), Agent(site.url, confirming_key)
        yield site


@pytest.fixture(scope="session")
def embedded(tmp_path_factory, shop):
    yield from _stocked_and_running(Site(tmp_path_factory.mktemp("embedded")), shop)


@pytest.fixture(scope="session")
def production(tmp_path_factory, shop, postgres):
    with Redis() as redis:
        yield from _stocked_and_running(
            Site.in_production(tmp_path_factory.mktemp("production"), postgres, redis), shop
        )


@pytest.fixture(scope="session", params=["embedded", "production"])
def site(request):
    """A running installation that tests share. They add to its catalogue under names of their own."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["embedded", "production"])
def own_site(request, tmp_path):
    """An installation for one test, with nothing applied and nothing running."""
    if request.param == "embedded":
        site = Site(tmp_path)
    else:
        site = Site.in_production(tmp_path, request.getfixturevalue("postgres"), request.getfixturevalue("redis"))
    with site:
        yield site


@pytest.fixture
def reach(db, tmp_path, monkeypatch):
    from tests.support.commands import Commands  # Its imports need Django to be set up.

    monkeypatch.setenv("SECRET", catalogue.SECRET)
    return Commands(tmp_path)
