"""Reports and diffs."""

from __future__ import annotations

import functools
import json
import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from . import _native
from ._messages import Error, warn
from ._options import RowOptions, StrPath, check_keywords, list_paths, only, spell
from ._table import Table

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


def terminal_width() -> int:
    try:
        return os.get_terminal_size(sys.stdout.fileno()).columns
    except (AttributeError, OSError, ValueError):
        return 0


class Result:
    """What a report and a diff have in common."""

    summary: dict[str, Any]
    """The `summary` of `--format json`."""

    def __init__(
        self, native: _native.Analysis | _native.Difference, options: Mapping[str, Any], tables: str | Sequence[str]
    ) -> None:
        self._native = native
        self._rows = only(options, RowOptions)
        self._tables = tables

    def _read_summary(self, table: str) -> None:
        document = self._native.render(spell({"format": "json", "table": table, "top": 1}), 0)
        self.summary = json.loads(document)["summary"]

    def _with_warnings(self) -> Self:
        """A DataFrame has no place for what the report would have warned of."""
        for text in self.summary["warnings"]:
            warn(text)
        return self

    def table(self, name: str, **rows: Unpack[RowOptions]) -> Table:
        """The table of `--table NAME`, with every row unless `top` or `filter` is given.

        `sort` names a column, largest first unless `ascending`. `filter` is a regular expression for names.
        """
        check_keywords(rows, RowOptions)
        chosen: dict[str, Any] = {**self._rows, **rows}
        try:
            reader = self._native.table(name, spell(chosen))
        except Error:
            # As in the command, a table that lacks the whole report's column to sort by keeps its order.
            chosen["sort"] = rows.get("sort")
            reader = self._native.table(name, spell(chosen))

        def render(format: str, most_rows: int | None = None) -> str:
            return self.render(format, tables=name, **{**chosen, "top": chosen.get("top") or most_rows})

        return Table(name, reader, render)

    def render(
        self,
        format: str = "text",
        *,
        tables: str | Sequence[str] | None = None,
        style: str | None = None,
        **rows: Unpack[RowOptions],
    ) -> str:
        """What the command prints, as `text`, `csv`, `json`, `markdown` or `html`."""
        check_keywords(rows, RowOptions)
        chosen = {"format": format, "table": tables or self._tables, "style": style, **self._rows, **rows}
        return self._native.render(spell(chosen), terminal_width()).decode()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be pickled: send its summary, or a table's to_arrow()")

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        """A frame keeps the page's styles and script apart from the notebook's."""
        import html

        style = "width: 100%; height: 720px; border: 0; resize: vertical"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.render("html"))}"></iframe>'


class Report(Result):
    """The report on one trace, or on the sum of several. `optally.load` and `optally.profile` make one."""

    def __init__(self, traces: _native.Traces, options: Mapping[str, Any], tables: str | Sequence[str] = ()) -> None:
        self._analysis = _native.Analysis(traces, spell({**options, "table": tables}))
        self._options = options
        self._is_one_trace = traces.count() == 1
        super().__init__(self._analysis, options, tables)
        self._read_summary("summary")

    @functools.cached_property
    def table_names(self) -> list[str]:
        """Every name that `table` takes."""
        return _native.table_names()

    def export(self, path: StrPath, *, force: bool = False) -> None:
        """Writes Chrome trace JSON, gzipped if the name ends in `.gz`. Only `force` replaces a file."""
        self._analysis.export(list_paths(path)[0], force)

    def to_parquet(self, folder: StrPath, *, tables: str | Sequence[str] | None = None, force: bool = False) -> None:
        """Writes NAME.parquet for each table, with every row and in bounded memory. It needs pyarrow.

        Unless some were chosen here or in `load`, they are the summary tables and the tables of events. Only `force`
        replaces files.
        """
        from ._parquet import write_report

        write_report(self, list_paths(folder)[0], tables or self._tables, force)


class Diff(Result):
    """The comparison of two runs. `optally.diff` makes one."""

    def __init__(self, native: _native.Difference, options: Mapping[str, Any]) -> None:
        super().__init__(native, options, ())
        self._read_summary("totals")

    @functools.cached_property
    def table_names(self) -> list[str]:
        """Every name that `table` takes."""
        return _native.diff_table_names()
