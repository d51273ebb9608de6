"""What is known of a table's Parquet files without reading their rows."""

import hashlib
import re
from base64 import b64decode, b64encode
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from app.datasets.listing import Listed, changed, damaged, list_files, reaching, refuse_logs_above
from app.datasets.roots import Place, Roots, filesystem
from app.engine.stream import Runner
from app.engine.threads import map_waiting
from app.errors import Problem, quote
from app.schemas.base import Notice
from app.tables.formats.columnar import is_text
from app.tables.formats.parquet import declared_schema
from app.tables.grid import no_rows

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_FILES_A_TASK = 64
# From a bucket, this much costs little more than a few bytes, and saves a request.
_TAIL_BYTES, _SMALL_FILE_BYTES = 2**16, 2**20


@dataclass(frozen=True)
class Part:
    file: Listed
    digest: str  # A hash of the file's footer, which has statistics of every column.
    row_groups: tuple[int, ...]  # The rows of each.

    @property
    def keys(self) -> dict[str, str | None]:
        """The values that Hive's folders, such as year=2024, give all its rows."""
        pairs = (map(unquote, folder.split("=", 1)) for folder in self.file.name.split("/")[:-1] if "=" in folder)
        return {name: None if value == _HIVE_NULL else value for name, value in pairs}


@dataclass(frozen=True)
class Parts:
    uri: str
    files: list[Part]
    arrow_schema: str  # The type that each column is given in every part.
    conflicts: dict[str, str]  # The columns that have no such type, and why.

    @property
    def rows(self) -> int:
        return sum(sum(part.row_groups) for part in self.files)

    def schema(self) -> pa.Schema:
        return pa.ipc.read_schema(pa.py_buffer(b64decode(self.arrow_schema)))

    def conflict(self, name: str) -> Problem:
        detail = f"Column {quote(name)} is {self.conflicts[name]}. Write the parts with one type."
        return Problem("mixed_column", detail, column=name)

    def partition_values(self, name: str) -> list[str | None]:
        """The different values that the files' folders give a column."""
        in_folders = (part.keys for part in self.files if "=" in part.file.name)
        return list(dict.fromkeys(keys[name] for keys in in_folders if name in keys))

    def verify(self, roots: Roots) -> None:
        """Raises unless the files may still be read, and are as they were."""
        if differing := set(list_files(self.uri, roots)[0]) ^ {part.file for part in self.files}:
            raise changed(min(file.name for file in differing))


def find_parts(uri: str, roots: Roots, run: Runner) -> tuple[Parts, list[Notice]]:
    files, warnings = list_files(uri, roots)
    refuse_logs_above(uri)
    if not files:
        raise Problem("invalid_table", "There is no file with any data at this `uri`.")
    types: dict[str, dict[pa.DataType, str]] = defaultdict(dict)  # For each column's types, a file that has it.
    parts, keys = [], defaultdict[str, set[str]](set)
    shares = [files[start : start + _FILES_A_TASK] for start in range(0, len(files), _FILES_A_TASK)]
    for part, schema in chain.from_iterable(run(partial(_inspect_all, Place.of(uri).scheme), shares)):
        parts.append(part)
        for field in schema if sum(part.row_groups) else ():
            types[field.name].setdefault(field.type, part.file.name)
        for name, value in part.keys.items():
            keys[name] |= {value} - {None}
    if not types:
        raise no_rows()
    fields, conflicts = [], {}
    for name, seen in types.items():
        if (common := _common_type(list(seen))) is None:
            conflicts[name] = ", but ".join(f"{kind} in {quote(file)}" for kind, file in islice(seen.items(), 3))
        fields.append((name, common or pa.null()))
    for name, values in keys.items():
        is_whole = all(re.fullmatch("0|-?[1-9][0-9]{0,14}", value) for value in values)
        fields += [] if name in types else [(name, pa.int64() if is_whole else pa.string())]
    return Parts(uri, parts, b64encode(pa.schema(fields).serialize().to_pybytes()).decode(), conflicts), warnings


def open_file(scheme: str, listed: Listed) -> pa.NativeFile:
    """A small file is fetched whole, and not with a request for each column."""
    with reaching(listed.name):
        file = filesystem(scheme).open_input_file(listed.path)
        if scheme == "file" or file.size() > _SMALL_FILE_BYTES:
            return file
        with file:
            return pa.BufferReader(file.read_buffer())


def read_footer(file: pa.NativeFile, name: str) -> tuple[pq.FileMetaData, str]:
    """The file's metadata, and a digest of it."""
    size = file.size()
    tail = file.read_at(min(size, _TAIL_BYTES), max(size - _TAIL_BYTES, 0))
    if tail[-4:] != b"PAR1" or (length := int.from_bytes(tail[-8:-4], "little") + 8) > size:
        raise damaged(name)
    footer = tail[-length:] if length <= len(tail) else file.read_at(length, size - length)
    return pq.read_metadata(pa.BufferReader(b"PAR1" + footer)), hashlib.sha256(footer).hexdigest()[:32]


def _inspect_all(scheme: str, files: list[Listed]) -> list[tuple[Part, pa.Schema]]:
    return list(map_waiting(partial(_inspect, scheme), files))


def _inspect(scheme: str, listed: Listed) -> tuple[Part, pa.Schema]:
    """A column with no value in this file has the null type, as its writer may have guessed any."""
    with reaching(listed.name), filesystem(scheme).open_input_file(listed.path) as file:
        metadata, digest = read_footer(file, listed.name)
        schema = declared_schema(pq.ParquetFile(file, metadata=metadata, coerce_int96_timestamp_unit="us"))
        groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
        leaves = {metadata.schema.column(at).path: at for at in range(metadata.num_columns)}
    if len(set(schema.names)) < len(schema.names):
        raise Problem("invalid_table", f"A column's name stands twice in {quote(listed.name)}. Rename one.")

    def is_empty(name: str) -> bool:
        found = ((group.column(leaves[name]).statistics, group.num_rows) for group in groups)
        return name in leaves and all(known is not None and known.null_count == rows for known, rows in found)

    fields = [(field.name, pa.null() if is_empty(field.name) else field.type) for field in schema]
    return Part(listed, digest, tuple(group.num_rows for group in groups)), pa.schema(fields)


def _common_type(types: list[pa.DataType]) -> pa.DataType | None:
    """A column is categorical only if every part says so."""
    types = [kind for kind in types if kind != pa.null()] or [pa.null()]
    if all(map(pa.types.is_dictionary, types)):
        values = _common_type([kind.value_type for kind in types])
        return values and pa.dictionary(pa.int32(), values)
    types = list({kind.value_type if pa.types.is_dictionary(kind) else kind for kind in types})
    if len(types) == 1:
        return types[0]
    if all(map(is_text, types)):
        return pa.string()
    if all(pa.types.is_integer(kind) and kind != pa.uint64() for kind in types):
        return pa.int64()
    if all(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind) for kind in types):
        return pa.float64()
    zones = {getattr(kind, "tz", None) for kind in types}
    if all(pa.types.is_timestamp(kind) or pa.types.is_date(kind) for kind in types) and len(zones) == 1:
        return pa.timestamp("us", zones.pop())
    return None
