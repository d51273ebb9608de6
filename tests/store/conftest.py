import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest


@pytest.fixture
def restore(database_url, tmp_path):
    """Puts a frozen database of an earlier format in the place of the test's own."""

    def put(name):
        path = tmp_path / "fitline.db"
        path.write_bytes(gzip.decompress(Path(__file__).with_name(f"{name}.db.gz").read_bytes()))
        if database_url.startswith("postgresql"):
            copy_to_postgresql(path, database_url)
        return database_url

    return put


def copy_to_postgresql(path, url):
    with closing(sqlite3.connect(path)) as source, psycopg.connect(url) as target:
        for kind, name, sql in source.execute(
            "SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL"
        ).fetchall():
            target.execute(sql.replace("BLOB", "BYTEA"))
            for row in source.execute(f"SELECT * FROM {name}") if kind == "table" else []:
                target.execute(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * len(row))})", row)
