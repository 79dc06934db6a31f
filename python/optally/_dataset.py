"""Converts many traces into one partitioned Parquet data set, on any executor."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from . import _native
from ._messages import Error, hide_progress, show_progress, warn
from ._options import Paths, ScopeOptions, StrPath, check_keywords, list_paths, spell

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from typing_extensions import Unpack


class Conversion(NamedTuple):
    """What became of each trace, by its absolute path."""

    converted: list[str]
    skipped: list[str]
    """Those that an earlier call had converted."""
    failed: dict[str, str]
    """With the reason. A folder that has no traces is listed too."""
    incomplete: list[str]
    """Those of the converted and the skipped that are cut short or damaged. The data set has what could be read."""


def find_traces(paths: Paths) -> tuple[list[str], dict[str, str]]:
    """Also gives the reason for each folder that has no traces."""
    files: list[str] = []
    failed = {}
    for path in list_paths(paths):
        try:
            files += map(os.path.realpath, _native.list_traces(path))
        except Error as error:
            failed[os.path.realpath(path)] = str(error)
    return list(dict.fromkeys(files)), failed


def to_parquet(
    paths: Paths,
    folder: StrPath,
    *,
    executor: Executor | None = None,
    tables: str | Sequence[str] = (),
    graph_capture: Paths | None = None,
    **options: Unpack[ScopeOptions],
) -> Conversion:
    """Converts each trace by itself, into `folder/TABLE/trace=NAME/part.parquet`. It needs pyarrow.

    `executor` may be any of `concurrent.futures`, such as Dask's `client.get_executor()`. Its workers need optally,
    and must see the files and the folder under the same paths. Without one, this process does the work.

    A trace that fails costs only itself, with a warning. A later call skips the traces that are done and unchanged.
    """
    from concurrent.futures import CancelledError, as_completed

    from ._partitions import DataSet, Outcome

    check_keywords(options, ScopeOptions)
    _native.check(spell({**options, "table": tables}))
    files, failed = find_traces(paths)
    data_set = DataSet.open(list_paths(folder)[0], tables, list_paths(graph_capture), options)

    done = {file: outcome for file in files if (outcome := data_set.earlier_outcome(file))}
    waiting = [file for file in files if file not in done]
    outcomes: dict[str, Outcome] = {}
    if executor is None:
        outcomes = {file: data_set.convert(file) for file in waiting}
    else:
        futures = {executor.submit(data_set.convert, file): file for file in waiting}
        try:
            for future in as_completed(futures):
                file = futures[future]
                # Whatever the executor raises, such as for a worker that died.
                error = CancelledError() if future.cancelled() else future.exception()
                if error is not None:
                    data_set.remove(file)
                outcomes[file] = Outcome(failure=repr(error)) if error is not None else future.result()
                show_progress(f"{len(waiting)} traces", len(outcomes) / len(waiting))
        finally:
            hide_progress()
            for future in futures:
                future.cancel()

    data_set.remove_earlier_copies(files)
    failed |= {file: outcomes[file].failure for file in waiting if outcomes[file].failure}
    result = Conversion(
        converted=[file for file in waiting if not outcomes[file].failure],
        skipped=list(done),
        failed=failed,
        incomplete=[file for file, outcome in {**done, **outcomes}.items() if not outcome.complete],
    )
    if result.failed:
        warn(f"{len(failed)} of {len({*files, *failed})} traces were not converted: {next(iter(failed.values()))}")
    if result.incomplete:
        warn(f"{len(result.incomplete)} of {len(files)} traces are incomplete, such as {result.incomplete[0]}")
    return result
