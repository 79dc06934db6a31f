"""`load` and `diff`, and the kinds of trace that they take."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._messages import Error, warn
from ._options import Options, PartOptions, Paths, ScopeOptions, StrPath, check_keywords, list_paths, only, spell
from ._profile import profile
from ._results import Diff, Report

if TYPE_CHECKING:
    import torch
    from typing_extensions import Unpack

    Profile: TypeAlias = profile | torch.profiler.profile
    Run: TypeAlias = StrPath | Report | Profile


def is_torch_profile(source: object) -> bool:
    profiler = sys.modules.get("torch.profiler")
    return profiler is not None and isinstance(source, profiler.profile)


def open_traces(source: Any, graph_capture: Paths | None, hold_runs: bool) -> _native.Traces:
    graphs = list_paths(graph_capture)
    if isinstance(source, profile):
        if graphs:
            warn("graph_capture is for PyTorch's traces, and is not used for a profile")
        return source._traces()
    if is_torch_profile(source):
        from ._torch_profile import exported_trace

        return _native.Traces.of_descriptor(exported_trace(source).fileno(), "torch.profiler", graphs)
    return _native.Traces.of_paths(list_paths(source), hold_runs, graphs)


def load(
    source: Paths | Profile,
    *,
    tables: str | Sequence[str] = (),
    graph_capture: Paths | None = None,
    **options: Unpack[Options],
) -> Report:
    """Reads traces, as `optally report` does.

    `source` is a file, a folder or a list of them, which are added up as ranks. It may also be a finished
    `optally.profile` or `torch.profiler.profile`. The keywords are the command's options, with `from_` for `--from`:

        optally.load("trace.json.gz", steps="1:", within="backward", category={"moe": "topk|routing"})

    With `tables`, only those are computed now, and any other when it is asked for.
    """
    check_keywords(options, Options)
    _native.check(spell({**options, "table": tables}))
    return Report(open_traces(source, graph_capture, hold_runs=False), options, tables)._with_warnings()


def diff(
    old: Run | Iterable[Run],
    new: Run | Iterable[Run],
    *,
    fail_above: float | None = None,
    allow_different_devices: bool = False,
    graph_capture: Paths | None = None,
    **options: Unpack[Options],
) -> Diff:
    """Compares two runs for one iteration, as `optally diff` does.

    Each side is a file, a folder with one file for each run, a report, a finished profile, or a list of those. A report
    brings the options that it was loaded with. `fail_above` is a percentage, and `summary["regressions"]` counts what
    is past it.
    """
    check_keywords(options, Options)
    shared: dict[str, Any] = dict(options)

    def traces_of(run: Run) -> _native.Traces:
        if not isinstance(run, Report):
            return open_traces(run, graph_capture, hold_runs=True)
        if not run._is_one_trace:
            raise Error("a report on several traces is not one run: give diff the files")
        for name, value in only(run._options, ScopeOptions).items():
            if name not in PartOptions.__annotations__ and shared.setdefault(name, value) != value:
                raise Error(f"the runs cannot be compared with different values of {name}")
        return run._analysis.part()

    def side(runs: Any) -> list[_native.Traces]:
        is_list = isinstance(runs, Iterable) and not isinstance(runs, (str, bytes, os.PathLike))
        return [traces_of(run) for run in (runs if is_list else [runs])]

    before, after = side(old), side(new)
    limit = None if fail_above is None else str(fail_above)
    return Diff(
        _native.Difference(before, after, spell(shared), limit, allow_different_devices), options
    )._with_warnings()
