import gc
import os
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from app.engine import garbage
from app.main import create_app
from app.settings import Settings

pytest.register_assert_rewrite("tests.helpers")

from tests.helpers import Api  # noqa: E402
from tests.servers import Postgres, Server, skip_unless_ci  # noqa: E402

hypothesis_settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")

# A developer's own settings must not reach the tests, least of all their database.
for name in [name for name in os.environ if name.startswith("FITLINE_")]:
    del os.environ[name]


def _start(**settings):
    app = create_app(Settings(**{"database_url": "memory", "log_level": "error"} | settings))
    return Api(app, base_url="http://127.0.0.1")


@pytest.fixture(scope="session")
def api():
    """One service with default limits, for tests that do not mind each other's models."""
    with _start() as client:
        yield client


@pytest.fixture
def start():
    """Starts a service of the test's own, with the given settings."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(_start(**settings))


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL server of the tests' own."""
    if (server := Postgres.find()) is None:
        skip_unless_ci("PostgreSQL is not installed")
    with server.running():
        yield server


@pytest.fixture
def database_url(request, tmp_path):
    """An empty database of the kind that the test is parametrized with."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").new_database()
    return f"sqlite:///{tmp_path / 'fitline.db'}" if request.param == "sqlite" else "memory"


@pytest.fixture
def serve(tmp_path):
    """Starts the real command on a free port, by default on a database of the test's own."""
    with ExitStack() as stack:

        def launch(*arguments, wait=True, **settings):
            settings.setdefault("database_url", f"sqlite:///{tmp_path / 'fitline.db'}")
            server = Server(tmp_path, arguments, settings)
            stack.callback(server.kill)
            return server.ready() if wait else server

        yield launch


@pytest.fixture
def no_automatic_collection(monkeypatch):
    """Only the service's own collections run, and one follows any heavy work."""
    monkeypatch.setattr(garbage, "_WORK_SECONDS", 0)
    gc.disable()
    yield
    gc.enable()
