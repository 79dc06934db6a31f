"""One table of a report or a diff."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn

from . import _native
from ._messages import INTERRUPTED, Error, interruptions

if TYPE_CHECKING:
    import pandas
    import pyarrow


def require(package: str, purpose: str) -> Any:
    try:
        return import_module(package)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {package}: pip install {package.partition('.')[0]}") from error


@contextmanager
def stream_errors() -> Iterator[None]:
    """An error crosses an Arrow stream as its message alone, and pyarrow raises it as its own."""
    try:
        yield
    except import_module("pyarrow").ArrowInvalid as error:
        raise Error(str(error)) from None
    except OSError as error:
        if str(error).startswith(INTERRUPTED) and interruptions:
            raise interruptions.pop() from None
        raise


class Table:
    """Rows with typed columns, as an Arrow stream that can be read any number of times.

    `pyarrow.table(table)`, `polars.DataFrame(table)` and DuckDB's `FROM table` all take it. Times are integer
    nanoseconds, and what is not known is null. A table of events is computed as it is read, a batch at a time.
    """

    def __init__(self, name: str, reader: _native.TableReader, render: Callable[..., str]) -> None:
        self.name = name
        self._reader = reader
        self._render = render

    @property
    def columns(self) -> dict[str, str]:
        """Each column's description, by its name."""
        return self._reader.descriptions()

    def __arrow_c_schema__(self) -> object:
        return self._reader.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._reader.stream()

    def to_arrow(self) -> pyarrow.Table:
        """Reads it all into a pyarrow table, whose fields have their `description` and `unit` as metadata."""
        arrow = require("pyarrow", "to_arrow()")
        with stream_errors():
            return arrow.RecordBatchReader.from_stream(self).read_all()

    def to_pandas(self) -> pandas.DataFrame:
        """A DataFrame, with pandas's nullable types for integers and booleans. It needs pyarrow too."""
        frames, arrow = (require(package, "to_pandas()") for package in ("pandas", "pyarrow"))
        nullable = {arrow.int64(): frames.Int64Dtype(), arrow.bool_(): frames.BooleanDtype()}
        return self.to_arrow().to_pandas(types_mapper=nullable.get, self_destruct=True)

    def to_dicts(self) -> list[dict[str, Any]]:
        """The rows as `--format json` has them. It needs no other package."""
        document = json.loads(self._render("json"))
        if self.name == "summary":
            return [{name: document["summary"][name] for name in self.columns}]
        rows: list[dict[str, Any]] = document["tables"][self.name]
        return rows

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Table cannot be pickled: send its to_arrow() or to_pandas()")

    def __str__(self) -> str:
        """As `--table NAME` prints it."""
        return self._render("text")

    def __repr__(self) -> str:
        """Its first rows, since it may have millions."""
        return self._render("text", most_rows=20)
