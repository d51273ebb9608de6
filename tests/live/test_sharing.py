"""One database and one machine, shared among callers, replicas and releases."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import create_engine, make_url

from tests.helpers import LINE, assert_refused


def execute(database_url, statement):
    engine = create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(statement)
    engine.dispose()


def test_a_database_that_defaults_to_serializable_takes_every_job(serve, postgres):
    url = postgres.new_database()
    execute(url, f"ALTER DATABASE {make_url(url).database} SET default_transaction_isolation = 'serializable'")
    server = serve(database_url=url)
    with ThreadPoolExecutor(15) as threads:
        jobs = list(threads.map(lambda _: server.submit("/fit", LINE, formula="y ~ x"), range(30)))
    assert {server.finished(job)["status"] for job in jobs} == {"succeeded"}


@pytest.mark.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)
def test_a_replica_stands_down_when_a_newer_release_migrates(serve, database_url):
    server = serve(database_url=database_url)
    execute(database_url, "UPDATE fitline_format SET version = version + 1")
    assert_refused(server.get("/ready"), "store_unavailable", "newer Fitline")
    assert_refused(server.try_fit("y ~ x"), "store_unavailable", "newer Fitline")
