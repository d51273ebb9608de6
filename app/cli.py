"""The `fitline` command."""

import argparse
import gc
import os
import sys
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import uvicorn
from pydantic import ValidationError

from app import logs
from app.api.access import is_loopback
from app.api.metrics import FOLDER_VARIABLE
from app.settings import Settings
from app.store.db.database import Database
from app.store.db.failures import StoreError
from app.version import __version__


def main() -> None:
    arguments = _parser().parse_args()
    try:
        settings = Settings()
    except ValidationError as error:
        sys.exit(
            "\n".join(f"fitline: FITLINE_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        )
    if objection := _objection(settings, arguments.host, arguments.workers):
        sys.exit(f"fitline: {objection}")
    logs.configure(settings.log_level)
    try:
        database = Database(settings)
    except StoreError as error:
        sys.exit(f"fitline: {error}")
    database.close()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(arguments.host, arguments.host)
    address = f"[{host}]" if ":" in host else host
    url = f"http://{address}:{arguments.port}{settings.path_prefix}"
    print(f"Fitline {__version__}\n  Workbench: {url}/\n  Docs:      {url}/docs", flush=True)
    print(f"  Database:  {database.location}", flush=True)
    with ExitStack() as stack:
        if arguments.workers > 1:
            os.environ[FOLDER_VARIABLE] = stack.enter_context(TemporaryDirectory(prefix="fitline-metrics-"))
        uvicorn.run(
            "app.cli:worker",
            factory=True,
            host=arguments.host,
            port=arguments.port,
            workers=arguments.workers,
            log_config=None,
            access_log=False,
            server_header=False,
            http="app.api.connection:Connection",
            ws="none",
            timeout_keep_alive=settings.keep_alive_seconds,
            timeout_graceful_shutdown=30,
            timeout_worker_healthcheck=60,  # A worker deep in a large job is slow to answer, not dead.
        )


def worker() -> object:
    """The app of one worker process."""
    from app.main import create_app  # Here, so that --version and a refusal to start need not wait for it.

    app = create_app()
    gc.freeze()  # The collector need not walk the libraries again each time a large answer is built.
    gc.set_threshold(20_000)  # Nor run during each small request, whose objects are all freed without it.
    return app


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fitline",
        description="Serve correlation and regression over HTTP.",
        epilog="Other settings are FITLINE_* environment variables; see docs/deployment.md.",
    )
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8000, help="the port (default: %(default)s)")
    parser.add_argument("--workers", type=int, default=1, help="how many processes serve (default: %(default)s)")
    parser.add_argument("--version", action="version", version=f"fitline {__version__}")
    return parser


def _objection(settings: Settings, host: str, workers: int) -> str | None:
    if workers < 1:
        return "--workers must be at least 1."
    if workers > 1 and settings.database_url == "memory":
        return "with FITLINE_DATABASE_URL=memory each worker would have its own models. Use one worker, or a database."
    if not (is_loopback(host) or settings.api_keys or settings.allow_anonymous):
        return (
            f"on {host or 'all addresses'}, anyone who can reach this machine could read and delete its models. "
            "Set FITLINE_API_KEYS=name:secret, or FITLINE_ALLOW_ANONYMOUS=true if the network is trusted."
        )
    return None
