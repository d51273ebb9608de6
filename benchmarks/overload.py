"""How light requests fare, and how much memory is used, while million-row uploads pour in."""

import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import numpy as np

from benchmarks import tables
from benchmarks.services import Service, running

SECONDS = 30
UPLOADERS = 12


def main() -> None:
    with TemporaryDirectory() as folder, running("fitline") as service, ThreadPoolExecutor(UPLOADERS) as pool:
        file = tables.write(tables.regression(1_000_000, 20), Path(folder, "large.csv"))
        model = service.post("/fit", {"formula": "y ~ x1", "data": tables.listed(tables.regression(200, 1))})
        end = time.monotonic() + SECONDS
        uploads = [pool.submit(keep_uploading, service, file, end) for _ in range(UPLOADERS)]
        waits: dict[str, list[float]] = {"/health": [], "/predict": []}
        with httpx2.Client(base_url=service.url, trust_env=False) as client:
            while time.monotonic() < end:
                row = {"model_id": model["id"], "data": {"x1": [0.5]}}
                for response in (client.get("/health"), client.post("/predict", json=row)):
                    waits[response.url.path].append(response.raise_for_status().elapsed.total_seconds() * 1000)
                time.sleep(0.01)
        statuses = sum((upload.result() for upload in uploads), Counter[str]())
        print(f"\n| While {UPLOADERS} clients upload for {SECONDS} s | Requests | Median | 99th percentile | Slowest |")
        print("|---|---|---|---|---|")
        for path, values in waits.items():
            print(
                f"| `{path}` | {len(values):,} |",
                " | ".join(f"{wait:.0f} ms" for wait in np.percentile(values, [50, 99, 100])),
                "|",
            )
        print(f"\nUploads by status: {dict(statuses)}. Peak memory: {service.peak_megabytes():,.0f} MB.")


def keep_uploading(service: Service, file: Path, end: float) -> Counter[str]:
    statuses = Counter[str]()
    command = [
        "curl",
        "-s",
        "--noproxy",
        "*",
        "-o",
        "/dev/null",
        "-w",
        "%{http_code}",
        "-F",
        "formula=y ~ .",
        "-F",
        f"file=@{file}",
    ]
    while time.monotonic() < end:
        statuses[status := subprocess.run([*command, f"{service.url}/fit"], capture_output=True, text=True).stdout] += 1
        if status == "503":
            time.sleep(1)
    return statuses


if __name__ == "__main__":
    main()
