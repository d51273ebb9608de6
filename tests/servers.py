"""Real processes on loopback: the `fitline` command, PostgreSQL, a Dask cluster and an S3 server."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import distributed
import httpx2
import psycopg
import pytest

from tests.helpers import Calls, eventually

BIN = Path(sys.executable).parent


def skip_unless_ci(reason):
    """.ci/run installs everything and sets NEED_ALL_TOOLS, so there a missing program is a failure."""
    (pytest.fail if os.environ.get("NEED_ALL_TOOLS") else pytest.skip)(reason)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server(Calls, httpx2.Client):
    def __init__(self, folder, arguments, settings):
        self.port = free_port()
        self.url, self.log = f"http://127.0.0.1:{self.port}", folder / f"{self.port}.log"
        super().__init__(
            base_url=self.url, timeout=60, trust_env=False, limits=httpx2.Limits(max_keepalive_connections=0)
        )
        environment = os.environ | {f"FITLINE_{name.upper()}": str(value) for name, value in settings.items()}
        with self.log.open("wb") as log:
            command = [BIN / "fitline", "--port", str(self.port), *arguments]
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True)

    def ready(self):
        def answers():
            assert self.process.poll() is None, self.log.read_text()
            with suppress(httpx2.TransportError):
                return self.get("/health").status_code == 200

        eventually(answers)
        return self

    def begin_request(self, path, length):
        """A connection whose POST the server has taken up, and whose body it now waits for."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        headers = (
            f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {length}\r\nExpect: 100-continue"
        )
        connection.sendall(f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        assert b"100 Continue" in connection.recv(100)
        return connection

    def kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Postgres:
    def __init__(self, programs):
        self._programs, self._port = programs, free_port()
        self.user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.

    @classmethod
    def find(cls):
        found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *filter(None, [shutil.which("initdb")])]
        programs = [Path(program).resolve().parent for program in found]
        return next((cls(folder) for folder in programs if (folder / "postgres").exists()), None)

    @contextmanager
    def running(self):
        with tempfile.TemporaryDirectory() as self._folder:
            if self.user:
                shutil.chown(self._folder, self.user)
            self._run("initdb", "--no-sync", "--username=fitline", "--auth=trust")
            rules = Path(self._folder, "data", "pg_hba.conf")
            rules.write_text("host all guarded,careful all scram-sha-256\n" + rules.read_text())
            self.start()
            try:
                yield
            finally:
                self.stop()

    def start(self):
        self._run("pg_ctl", "start", "--wait", "-l", "log", "-o", f"-p {self._port} -h 127.0.0.1 -k ''")

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    @contextmanager
    def frozen(self):
        """Connections stay open and new ones are accepted by the system, but nothing answers."""
        with psycopg.connect(f"postgresql://fitline@127.0.0.1:{self._port}/postgres") as connection:
            rows = connection.execute("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()").fetchall()
        postmaster = Path(self._folder, "data", "postmaster.pid").read_text().split()[0]
        processes = [int(postmaster), *(pid for (pid,) in rows)]
        _signal(processes, signal.SIGSTOP)
        try:
            yield
        finally:
            _signal(processes, signal.SIGCONT)

    def new_database(self):
        name, server = f"test_{secrets.token_hex(4)}", f"postgresql://fitline:hidden@127.0.0.1:{self._port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)


class Cluster:
    """A scheduler and its workers. No nanny starts one again when it is killed."""

    def __init__(self, folder, workers):
        self.address, self._folder = f"tcp://127.0.0.1:{(port := free_port())}", folder
        self.scheduler = self._start("scheduler", "--port", str(port))
        self.workers = [self.start_worker() for _ in range(workers)]
        self.client = distributed.Client(self.address, timeout=60, set_as_default=False)
        self.client.wait_for_workers(workers, timeout=60)

    def close(self):
        self.client.close()
        for process in [*self.workers, self.scheduler]:
            process.kill()
            process.wait()

    def start_worker(self):
        return self._start("worker", self.address, "--nthreads=1", "--no-nanny")

    def _start(self, *arguments):
        arguments += ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        with (self._folder / "dask.log").open("ab") as log:
            return subprocess.Popen([BIN / "dask", *arguments], stdout=log, stderr=log, cwd=self._folder)


@contextmanager
def s3_server():
    """Gives the environment that leads to it, and to no other host."""
    port = free_port()
    environment = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "AWS_EC2_METADATA_DISABLED": "true"}
    environment |= {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION": "us-east-1"}
    with subprocess.Popen(
        [BIN / "moto_server", "-H", "127.0.0.1", "-p", str(port)], stderr=subprocess.DEVNULL
    ) as process:

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            eventually(listens)
            yield environment
        finally:
            process.kill()


def _signal(processes, number):
    for pid in processes:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
