"""A Parquet file."""

from base64 import b64decode
from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from app.schemas.table import Source
from app.settings import Limits
from app.tables.formats.columnar import ColumnarGrid, reading

# Encodings under which a long text that is repeated takes almost no room on disk.
_REPEATING = {"DELTA_BYTE_ARRAY", "RLE_DICTIONARY", "PLAIN_DICTIONARY"}
_BYTES_AT_ONCE = 2**27


class ParquetGrid(ColumnarGrid):
    def __init__(self, file: IO[bytes], source: Source, limits: Limits) -> None:
        with reading():
            self._metadata = metadata = pq.read_metadata(file)
            leaves = [metadata.schema.column(at) for at in range(metadata.num_columns)]
            self._leaves = {leaf.path: at for at, leaf in enumerate(leaves)}
            self._plain, self._encoded = (
                # In nanoseconds, INT96 would overflow outside the years 1677 to 2262.
                pq.ParquetFile(file, metadata=metadata, read_dictionary=paths, coerce_int96_timestamp_unit="us")
                for paths in ([], list(self._leaves))
            )
            groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
            rows = max(metadata.num_rows, sum(group.num_rows for group in groups))
            super().__init__(declared_schema(self._plain), rows, source, limits)
        self.check_text(sum(group.total_byte_size for group in groups) - 9 * rows * len(leaves))
        self.check_text(rows * sum(leaf.length for leaf in leaves if leaf.length > 16))

    def chunks(self, position: int) -> Iterator[pa.Array]:
        name = self.names[position]
        for group in range(self._metadata.num_row_groups):
            stored = self._metadata.row_group(group).column(self._leaves[name])
            if not any(encoding.startswith("DELTA_") for encoding in stored.encodings):
                yield from self._encoded.read_row_group(group, [name]).column(0).chunks
                continue
            # Arrow cannot read these as a dictionary. No one text is longer than all that is stored.
            repeats = stored.physical_type == "BYTE_ARRAY" and not _REPEATING.isdisjoint(stored.encodings)
            rows = max(1, _BYTES_AT_ONCE // max(1, stored.total_uncompressed_size)) if repeats else 2**20
            yield from (batch.column(0) for batch in self._plain.iter_batches(rows, [group], [name]))


def declared_schema(file: pq.ParquetFile) -> pa.Schema:
    """Arrow restores a categorical column only if it is text, but its writer's own schema names them all."""
    schema = file.schema_arrow
    if written := (file.metadata.metadata or {}).get(b"ARROW:schema"):
        for at, field in enumerate(pa.ipc.read_schema(pa.py_buffer(b64decode(written)))):
            if pa.types.is_dictionary(field.type) and schema.names[at : at + 1] == [field.name]:
                schema = schema.set(at, field)
    return schema
