"""Writes tables as Parquet files."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from . import _native
from ._messages import Error
from ._options import RowOptions, texts_of
from ._results import Report
from ._table import Table, require, stream_errors

# Sorting would hold a whole table in memory.
EVERY_ROW = RowOptions(sort=None, ascending=False, top=None, filter=None)


def names_of(tables: str | Sequence[str]) -> list[str]:
    return texts_of("table", tables) or _native.usual_table_names()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """The file appears whole or not at all. Until then it has a name that Spark, DuckDB and pyarrow pass over."""
    unfinished = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        yield unfinished
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def write_table(table: Table, path: Path) -> None:
    parquet = require("pyarrow.parquet", "to_parquet()")
    batches = require("pyarrow", "to_parquet()").RecordBatchReader.from_stream(table)
    # Opened here, since pyarrow would take a name with a colon for a URL.
    with (
        batches,
        stream_errors(),
        replacing(path) as unfinished,
        unfinished.open("wb") as file,
        parquet.ParquetWriter(file, batches.schema, compression="zstd") as writer,
    ):
        for batch in batches:
            writer.write_batch(batch)


def write_report(report: Report, folder: str, tables: str | Sequence[str], force: bool) -> None:
    files = {Path(folder) / f"{name}.parquet": report.table(name, **EVERY_ROW) for name in names_of(tables)}
    for path in files:
        if path.exists() and not force:
            raise Error(f"{path} exists; force=True replaces it")
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path, table in files.items():
        write_table(table, path)
