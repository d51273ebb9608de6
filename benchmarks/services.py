"""Starting Fitline and its peers on loopback, and timing requests to them."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import httpx2

HERE = Path(__file__).parent
_OTHER_KINDS = ("glmnet", "nnet", "ordinal", "quantreg", "survival")
# `make bench` installs it as the image has it. Beside the tests' packages, Arrow would load pandas too.
_SHIPPED = HERE.parent / ".tools/shipped/bin/fitline"
FITLINE = _SHIPPED if _SHIPPED.exists() else Path(sys.executable).with_name("fitline")


@dataclass(frozen=True)
class Service:
    name: str
    url: str
    process: subprocess.Popen[bytes]
    folder: Path
    bytes_a_second: int = 0  # What curl may send; 0 for no limit.

    def post(self, path: str, body: dict[str, Any]) -> Any:
        return httpx2.post(self.url + path, json=body, timeout=600, trust_env=False).raise_for_status().json()

    def seconds(self, path: str, *arguments: str, output: Path = Path(os.devnull)) -> float:
        """From the first byte sent to the last received."""
        command = ["curl", "-sSf", "--noproxy", "*", "-H", "Expect:", "-o", str(output), "-w", "%{time_total}"]
        command += ["--limit-rate", str(self.bytes_a_second)]
        return float(subprocess.check_output([*command, *arguments, self.url + path]))

    def curl(self, path: str, *arguments: str, read: Callable[[bytes], Any] = json.loads) -> tuple[float, Any]:
        """The seconds, and the answer."""
        output = self.folder / "answer"
        return self.seconds(path, *arguments, output=output), read(output.read_bytes())

    def upload(
        self, path: str, file: Path, read: Callable[[bytes], Any] = json.loads, **fields: str
    ) -> tuple[float, Any]:
        form = [part for name, value in fields.items() for part in ("--form-string", f"{name}={value}")]
        return self.curl(path, *form, "-F", f"file=@{file};type=application/octet-stream", read=read)

    def send(self, path: str, body: dict[str, Any]) -> tuple[float, Any]:
        (file := self.folder / "body.json").write_text(json.dumps(body))
        return self.curl(path, "-H", "Content-Type: application/json", "--data-binary", f"@{file}")

    def rate(self, path: str, body: dict[str, Any], seconds: int = 2) -> float:
        """Requests a second under wrk: the better of 1 and 8 connections, so that each is seen at its best."""
        script = self.folder / "request.lua"
        post = 'wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"'
        script.write_text(f"{post}\nwrk.body = [==[{json.dumps(body)}]==]")
        rates = []
        for connections in (1, 8):
            command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", str(script), self.url + path]
            report = subprocess.check_output(command, text=True)
            if "Non-2xx" in report:
                raise RuntimeError(f"{self.name} refused requests:\n{report}")
            rates.append(float(re.findall(r"Requests/sec:\s+(\S+)", report)[0]))
        return max(rates)

    def peak_megabytes(self) -> float:
        """The highest resident memory since the process started."""
        return self.memory("VmHWM") / 1e6

    def memory(self, measure: str) -> int:
        """In bytes, by its name in /proc."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{measure}:\s+(\d+)", status)[0]) * 1024


@contextmanager
def running(name: str, **settings: str) -> Iterator[Service]:
    """One worker with its default settings, but for a database of its own."""
    port = free_port()
    uvicorn = [sys.executable, "-m", "uvicorn", "--app-dir", str(HERE / "peers"), "--no-access-log", "--port", port]
    command = {
        "fitline": [str(FITLINE), "--port", port],
        "statsmodels": [*uvicorn, "with_statsmodels:app"],
        "plumber": ["Rscript", str(HERE / "peers" / "with_plumber.R"), port],
        "plumber-mixed": ["Rscript", str(HERE / "peers" / "with_plumber.R"), port, "lmerTest", "glmmTMB"],
        "plumber-kinds": ["Rscript", str(HERE / "peers" / "with_plumber.R"), port, *_OTHER_KINDS],
    }[name]
    # Beside the checkout, as the system's temporary folder may be in memory.
    with TemporaryDirectory(dir=HERE, prefix="tmp") as folder, Path(folder, "log").open("wb") as log:
        environment = {key: value for key, value in os.environ.items() if not key.startswith("FITLINE_")}
        environment |= {f"FITLINE_{setting.upper()}": value for setting, value in settings.items()}
        environment["FITLINE_DATABASE_URL"] = f"sqlite:///{folder}/fitline.db"
        url = f"http://127.0.0.1:{port}"
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            _wait_until_up(url, process)
            yield Service(name, url, process, Path(folder))
        finally:
            process.kill()
            process.wait()


def spread(values: list[float], digits: int = 2) -> str:
    """The median and the range."""
    return f"{median(values):,.{digits}f} ({min(values):,.{digits}f} to {max(values):,.{digits}f})"


def free_port() -> str:
    """plumber takes none above 49,151."""
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            if (port := probe.getsockname()[1]) <= 49_151:
                return str(port)


def _wait_until_up(url: str, process: subprocess.Popen[bytes]) -> None:
    with httpx2.Client(trust_env=False) as client:
        for _ in range(3000):
            if process.poll() is not None:
                break
            with suppress(httpx2.TransportError):
                client.get(f"{url}/health")
                return
            time.sleep(0.02)
    raise RuntimeError(f"{process.args!r} did not start")
