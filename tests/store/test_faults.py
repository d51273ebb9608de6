"""Faults of the database itself: those that pass, and those that cannot."""

import os
import shutil
import signal
import sqlite3
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
from sqlalchemy import make_url

from app.errors import Problem
from app.settings import Settings
from app.store.db.database import Database
from app.store.db.failures import StoreError
from tests.helpers import assert_refused
from tests.servers import eventually, free_port, skip_unless_ci


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        result = connection.execute(statement)
        return result.fetchall() if result.description else None


@pytest.mark.parametrize(
    ("user", "preparation", "cause"),
    [
        ("guarded", "CREATE ROLE guarded LOGIN PASSWORD 'another'", "password authentication failed"),
        ("reader", "CREATE ROLE reader LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC", "permission denied"),
        ("fitline", "ALTER DATABASE {name} SET default_transaction_read_only = on", "read-only"),
    ],
)
def test_a_fault_that_cannot_pass_stops_the_start(start, postgres, user, preparation, cause):
    url = postgres.new_database()
    execute(url, preparation.format(name=make_url(url).database))
    with pytest.raises(StoreError, match=cause) as refusal:
        start(database_url=url.replace("fitline:", f"{user}:"))
    assert "hidden" not in str(refusal.value)


def test_ready_fails_once_the_database_cannot_be_written(serve, postgres):
    server = serve(database_url=(url := postgres.new_database()))
    name = make_url(url).database
    execute(url, f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    others = f"FROM pg_stat_activity WHERE datname = '{name}' AND pid <> pg_backend_pid()"
    execute(url, f"SELECT pg_terminate_backend(pid) {others}")
    eventually(lambda: server.get("/ready").status_code == 503 and "read-only" in server.log.read_text())


def test_ready_answers_while_postgresql_is_frozen(serve, postgres):
    server = serve(database_url=(url := postgres.new_database()), database_timeout_seconds=1)
    model = server.fit("y ~ x")
    with postgres.frozen():
        assert_refused(server.get("/ready"), "store_unavailable")
        assert_refused(server.try_predict(model, {"x": [1]}), "store_unavailable")
        assert server.get("/health").status_code == 200
    eventually(lambda: server.get("/ready").status_code == 200)
    assert execute(url, "SELECT id FROM fitline_models") == [(model["id"],)]


def test_through_pgbouncer_in_transaction_mode(start, postgres):
    if not (program := shutil.which("pgbouncer", path=os.environ["PATH"] + ":/usr/sbin")):
        skip_unless_ci("PgBouncer is not installed")
    url, port = make_url(postgres.new_database()), free_port()
    pooled = url.set(port=port).render_as_string(hide_password=False)

    def answers():
        with suppress(psycopg.OperationalError):
            return execute(pooled, "SELECT 1")

    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        (configuration := Path(folder, "pgbouncer.ini")).write_text(
            f"[databases]\n* = host=127.0.0.1 port={url.port} user=fitline\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 2\n"
        )
        with subprocess.Popen([program, "-q", configuration], user=postgres.user) as pooler:
            try:
                eventually(answers)
                api = start(database_url=pooled)
                with ThreadPoolExecutor(4) as pool:
                    assert list(pool.map(lambda _: api.try_fit("y ~ x").status_code, range(60))) == [201] * 60
            finally:
                pooler.send_signal(signal.SIGTERM)


def test_no_checkpoint_overlaps_another_workers_write(tmp_path):
    settings = Settings(database_url=f"sqlite:///{tmp_path / 'shared.db'}", database_timeout_seconds=0.1)
    with closing(Database(settings)) as writer, closing(Database(settings)) as other:
        with writer.writing() as connection:
            assert connection.exec_driver_sql("PRAGMA wal_autocheckpoint").scalar() == 0
            with pytest.raises(Problem):
                other.checkpoint()
        other.checkpoint()
        assert (tmp_path / "shared.db-wal").stat().st_size == 0


def test_an_old_sqlite_is_refused(start, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StoreError, match=r"3\.35"):
        start()


def test_delete_works_when_something_else_has_filled_the_disk(start, tmp_path, monkeypatch):
    api = start(database_url=f"sqlite:///{tmp_path / 'fitline.db'}")
    model, reserve = api.fit("y ~ x"), tmp_path / "fitline.db-reserve"
    held_back = reserve.stat().st_size
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0 if reserve.exists() else held_back))
    assert_refused(api.try_fit("y ~ x"), "store_full")
    assert api.delete(f"/fit/{model['id']}").status_code == 204
    assert (api.ids(), reserve.exists()) == ([], False)


def test_a_model_that_another_worker_deleted_is_gone_at_once(start, tmp_path):
    one, other = (start(database_url=f"sqlite:///{tmp_path / 'fitline.db'}") for _ in range(2))
    model = one.fit("y ~ x")
    one.predict(model, {"x": [1]})
    other.delete(f"/fit/{model['id']}")
    assert_refused(one.try_predict(model, {"x": [1]}), "model_not_found")


def test_a_password_with_an_at_sign(start, postgres, monkeypatch):
    url = postgres.new_database()
    execute(url, "CREATE ROLE careful SUPERUSER LOGIN PASSWORD 'p@ss'")
    monkeypatch.setenv("PGPASSWORD", "p@ss")
    assert start(database_url=url.replace("fitline:hidden", "careful")).fit("y ~ x")["n"] == 5
    with pytest.raises(StoreError, match="%40"):
        start(database_url=url.replace("fitline:hidden", "careful:p@ss"))
