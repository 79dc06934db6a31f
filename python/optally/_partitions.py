"""The files of a data set, and the work that an executor is given for each trace.

    _optally/settings.json           the options that every partition was made with
    _optally/NAME.json               written last for a trace, and so the sign that it is done
    TABLE/trace=NAME/part.parquet

Readers of Parquet pass over names that begin with an underscore or a dot.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from . import _native
from ._messages import Error
from ._options import spell
from ._parquet import names_of, replacing, write_table
from ._results import Report
from ._table import require


class Outcome(NamedTuple):
    failure: str = ""
    complete: bool = True


def partition_name(file: str) -> str:
    """Traces in different folders often have the same name."""
    readable = re.sub(r"[^A-Za-z0-9._-]", "_", Path(file).name)[:100].lstrip("._")
    return f"{readable}-{hashlib.sha256(os.fsencode(file)).hexdigest()[:12]}"


def state_of(file: str) -> dict[str, Any]:
    status = Path(file).stat()
    return {"path": file, "size": status.st_size, "modified_ns": status.st_mtime_ns}


def write_json(path: Path, value: object) -> None:
    with replacing(path) as unfinished:
        unfinished.write_text(json.dumps(value, indent=2))


@dataclass(frozen=True)
class DataSet:
    folder: Path
    tables: list[str]
    graph_captures: list[str]
    options: Mapping[str, Any]
    # Dask takes calls with equal arguments for one, and would give an earlier call's result.
    call: str = field(default_factory=lambda: uuid.uuid4().hex)

    @staticmethod
    def open(
        folder: str, tables: str | Sequence[str], graph_captures: list[str], options: Mapping[str, Any]
    ) -> DataSet:
        require("pyarrow.parquet", "to_parquet()")
        data_set = DataSet(
            Path(folder).resolve(), sorted(set(names_of(tables))), list(map(os.path.realpath, graph_captures)), options
        )
        settings = {
            "version": _native.version,
            "tables": data_set.tables,
            "graph_captures": data_set.graph_captures,
            "options": [" ".join(option) for option in sorted(spell(options), key=lambda option: option[0])],
        }
        path = data_set.folder / "_optally/settings.json"
        if path.exists() and any(data_set.folder.glob("*/trace=*")):
            earlier = json.loads(path.read_text())
            if different := [name for name in settings if earlier.get(name) != settings[name]]:
                raise Error(
                    f"{folder} was made with other {different[0]}, {earlier.get(different[0])}: use another folder"
                )
        elif not path.exists() and any((data_set.folder / table).exists() for table in data_set.tables):
            raise Error(f"{folder} has folders of tables that to_parquet did not write: use another folder")
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_json(path, settings)
        return data_set

    def record(self, file: str) -> Path:
        return self.folder / "_optally" / f"{partition_name(file)}.json"

    def part(self, table: str, file: str) -> Path:
        return self.folder / table / f"trace={partition_name(file)}" / "part.parquet"

    def earlier_outcome(self, file: str) -> Outcome | None:
        try:
            record = json.loads(self.record(file).read_text())
            is_done = record["file"] == state_of(file) and all(self.part(table, file).exists() for table in self.tables)
        except (OSError, ValueError):
            return None
        return Outcome(complete=record["complete"]) if is_done else None

    def remove(self, file: str) -> None:
        self.record(file).unlink(missing_ok=True)
        for table in self.tables:
            shutil.rmtree(self.part(table, file).parent, ignore_errors=True)

    def records(self) -> list[Any]:
        return [json.loads(path.read_text()) for path in self.folder.glob("_optally/*-*.json")]

    def remove_earlier_copies(self, files: list[str]) -> None:
        """A trace that has been moved or gzipped since an earlier call would otherwise count twice."""
        contents = {record["file"]["path"]: record["content"] for record in self.records()}
        current = {contents.pop(file, "") for file in files} - {""}
        for file, content in contents.items():
            if content in current:
                self.remove(file)

    def convert(self, file: str) -> Outcome:
        try:
            state = state_of(file)
        except OSError as error:
            # The partition may be all that is left of the trace.
            return Outcome(failure=f"{file}: {error.strerror}")
        # What a killed worker left, or the tables of the file as it was before.
        self.remove(file)
        try:
            traces = _native.Traces.of_paths([file], True, self.graph_captures)
            report = Report(traces, self.options, self.tables)
            for table in self.tables:
                self.part(table, file).parent.mkdir(parents=True, exist_ok=True)
                write_table(report.table(table), self.part(table, file))
            # An export of a part of a trace has the trace's fingerprint, and other totals.
            content = traces.fingerprint() and f"{traces.fingerprint()} {report.summary['wall_ns']}"
            write_json(self.record(file), {"file": state, "content": content, "complete": report.summary["complete"]})
        except BaseException as error:
            self.remove(file)
            if not isinstance(error, (Error, OSError)):
                raise
            return Outcome(failure=str(error))
        return Outcome(complete=report.summary["complete"])
