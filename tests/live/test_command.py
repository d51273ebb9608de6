import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from app.version import __version__
from tests.servers import BIN


def test_version():
    assert subprocess.check_output([BIN / "fitline", "--version"], text=True) == f"fitline {__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "settings", "words"),
    [
        (["--host", "0.0.0.0"], {}, ["FITLINE_API_KEYS", "FITLINE_ALLOW_ANONYMOUS=true"]),
        (["--workers", "2"], {"database_url": "memory"}, ["one worker"]),
        ([], {"api_keys": "hidden"}, ["FITLINE_API_KEYS", "name:secret"]),
        ([], {"database_url": "mysql://me:hidden@localhost/x"}, ["sqlite:///PATH"]),
    ],
)
def test_it_refuses_to_start_and_says_why(serve, arguments, settings, words):
    server = serve(*arguments, wait=False, **settings)
    assert server.process.wait(60) == 1
    said = server.log.read_text()
    assert all(word in said for word in words)
    assert "hidden" not in said
    assert "Traceback" not in said


@pytest.mark.skipif(sys.platform != "linux", reason="the data folder is moved by XDG_DATA_HOME")
def test_it_says_where_docs_and_database_are(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    server = serve(database_url="")
    assert f"{server.url}/docs" in server.log.read_text()
    assert f"{tmp_path}/fitline/fitline.db" in server.log.read_text()


def test_matplotlib_waits_for_the_first_picture():
    script = "import sys, app.main; app.main.create_app().openapi(); print('matplotlib' in sys.modules)"
    environment = os.environ | {"FITLINE_DATABASE_URL": "memory"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "False\n"


def test_idle_connections_last_as_long_as_the_setting_says(serve):
    with socket.create_connection(("127.0.0.1", serve(keep_alive_seconds=1).port), timeout=60) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert b" 200 " in connection.makefile("rb").read()  # This returns only when the server hangs up.


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_metrics_folder_harms_no_request(start, tmp_path, monkeypatch):
    (tmp_path / f"{os.getpid()}.new").symlink_to("/dev/full")
    monkeypatch.setenv("FITLINE_METRICS_FOLDER", str(tmp_path))
    api = start()
    api.fit("y ~ x")
    assert 'route="/fit",status="201"} 1.0' in api.get("/metrics").text
