"""How soon a request past a limit is refused, by a service that is allowed little memory."""

import gzip
import io
import json
import resource
import zipfile
from collections.abc import Iterator
from typing import Any

import httpx2
import numpy as np
import openpyxl
import pyarrow as pa
import xlsxwriter
from pyarrow import parquet

from benchmarks.services import running

MIB = 2**20
SPARE_MEMORY = 300 * MIB
JSON = {"Content-Type": "application/json"}
Request = dict[str, Any]


def main() -> None:
    print(f"\n| Request, with {SPARE_MEMORY // MIB} MiB to spare | Answer | Time |\n|---|---|---|")
    with running("fitline") as service, httpx2.Client(base_url=service.url, timeout=60, trust_env=False) as client:
        client.post("/fit", **upload(b"y,x\n1,2\n2,3\n4,4\n")).raise_for_status()
        idle, cap = service.peak_megabytes(), service.memory("VmData") + SPARE_MEMORY
        resource.prlimit(service.process.pid, resource.RLIMIT_DATA, (cap, cap))
        for title, path, request in requests():
            response = client.post(path, **request)
            code = "" if response.is_success else f" `{response.json()['code']}`"
            print(f"| {title} | {response.status_code}{code} | {response.elapsed.total_seconds():.2f} s |")
        print(f"\nPeak memory above idle: {service.peak_megabytes() - idle:.0f} MB.")


def requests() -> Iterator[tuple[str, str, Request]]:
    wide = {name: [1, 2, 4] for name in ["y", *(f"x{at}" for at in range(40))]}
    line = {"x": list(range(50_000)), "y": list(range(50_000))}
    yield "A file of 300 MiB", "/fit", upload(b"1,2\n" * (75 * MIB))
    yield "JSON of 64 MiB, chunked", "/fit", {"content": iter([b" " * MIB] * 64), "headers": JSON}
    yield "JSON nested a million deep", "/fit", {"content": b"[" * 10**6, "headers": JSON}
    yield "A CSV of 100 million cells", "/fit", upload(b"y,x\n" + b"1,2\n" * 50_000_000)
    yield "A CSV of 20,000 columns", "/fit", upload(header_and_rows(20_000, 20))
    yield "A workbook that unzips to 1 GiB", "/fit", upload(workbook(b" " * MIB, 1024))
    yield (
        "A workbook of 8 million cells",
        "/fit",
        upload(workbook(b"<row>" + b"<c><v>1</v></c>" * 1000 + b"</row>", 8000)),
    )
    yield "Parquet of 100 million cells", "/fit", upload(packed(pa.array(np.zeros(50_000_000, np.int8))))
    labels = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["a" * 100_000])
    yield "Parquet that unpacks to 10 GB of text", "/fit", upload(packed(labels))
    fixed = pa.DictionaryArray.from_arrays(np.zeros(60_000, np.int32), pa.array([b"a" * 100_000], pa.binary(100_000)))
    yield "Parquet with one 100 kB fixed-length value in 60,000 rows", "/fit", upload(packed(fixed))
    yield "A workbook with one 30 kB shared string in 200,000 unused cells", "/fit", upload(shared_strings())
    yield "A gzip file that unpacks to 1 GiB", "/fit", upload(gzip.compress(b"1,2\n" * 2**22) * 64)
    crossed = {"y": list(range(900)), "g": [f"g{at % 300}" for at in range(900)], "h": ["a"] * 899 + ["b" * 3 * MIB]}
    yield "A label of 3 MB, crossed with 300 levels", "/fit", as_json(formula="y ~ g * h", data=crossed)
    name = "x" * 1000
    grouped = {"y": list(range(900)), name: np.linspace(0, 1, 900).tolist(), "g": crossed["g"]}
    powers = as_json(formula=f"y ~ poly({name}, 999, raw = TRUE)", data=grouped, by="g")
    yield "300 groups of 999 powers of a long name", "/fit/groups", powers
    nested = "y ~ " + "scale(" * 27 + "x0" + ")" * 27
    yield "`scale()` 27 deep", "/fit", as_json(formula=nested, data=wide)
    yield "`y ~ .^30`", "/fit", as_json(formula="y ~ .^30", data=wide)
    yield "A category of 50,000 levels", "/fit", as_json(formula="y ~ factor(x)", data=line)
    yield "100,000 resamples of 50,000 rows", "/correlation", as_json(**line, resamples=100_000)
    yield "A billion simulated rows", "/simulate?format=csv", as_json(n=10**9, means={"x": 0}, covariance=[[1]])


def upload(file: bytes) -> Request:
    return {"data": {"formula": "y ~ x"}, "files": {"file": file}}


def as_json(**fields: object) -> Request:
    return {"content": json.dumps(fields), "headers": JSON}


def header_and_rows(columns: int, rows: int) -> bytes:
    return (",".join(f"v{at}" for at in range(columns)) + ("\n" + ",".join("1" * columns)) * rows).encode()


def workbook(piece: bytes, copies: int) -> bytes:
    openpyxl.Workbook().save(empty := io.BytesIO())
    with zipfile.ZipFile(empty) as source, zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            before, tag, after = source.read(name).partition(b"</sheetData>")
            with target.open(name, "w") as member:
                member.writelines([before, *[piece] * copies * bool(tag), tag, after])
    return file.getvalue()


def shared_strings() -> bytes:
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet, note = book.add_worksheet(), "a" * 30_000
        sheet.write_row(0, 0, ["y", "x", "note"])
        for row in range(1, 200_001):
            sheet.write_row(row, 0, [row % 7, row, note])
    return file.getvalue()


def packed(column: pa.Array) -> bytes:
    parquet.write_table(pa.table({"y": column, "x": column}), file := io.BytesIO(), compression="zstd")
    return file.getvalue()


if __name__ == "__main__":
    main()
