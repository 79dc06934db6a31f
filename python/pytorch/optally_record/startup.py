"""Starts each part that was asked for. One that fails says so, and the rest go on.

Each part leaves in an ExitStack what ends it. `optally record` never closes that, and `optally.profile` does.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import torch

from . import build, lines, modules, nvtx_mode, tracer
from .other_profilers import give_way


def start_allocations(undo: ExitStack) -> None:
    observer = build.torch_library("allocations")
    observer.observe_allocations()
    undo.callback(observer.forget_allocations)
    give_way(observer.pause_allocations, observer.resume_allocations, "Allocations", undo)


def fall_back(reason: Exception, undo: ExitStack) -> None:
    if not torch.backends.cuda.is_built():
        tracer.report_loss(
            "PyTorch's operators are not recorded: the observer could not be built, and a PyTorch without CUDA has no "
            "NVTX mode.",
            reason,
        )
        return
    tracer.report_loss(
        "The observer of PyTorch could not be built, so operators come from its slower NVTX mode, which has only "
        "their sizes and the thread that imported torch. Modules, lines and allocations are not recorded.",
        reason,
    )
    nvtx_mode.start(undo)


def observe(
    tracer_path: Path,
    undo: ExitStack,
    *,
    with_modules: bool,
    with_memory: bool,
    with_lines: bool,
    model: torch.nn.Module | None = None,
) -> None:
    tracer.load(tracer_path)
    try:
        operators = build.torch_library("operators")
    except Exception as error:
        fall_back(error, undo)
        return
    operators.observe_operators()
    undo.callback(operators.forget_operators)
    parts: list[tuple[bool, str, Callable[[ExitStack], None]]] = [
        (with_modules, "PyTorch's modules", lambda undo: modules.start(model, undo)),
        (with_memory, "PyTorch's allocations", start_allocations),
        (with_lines, "Python's functions", lines.start),
    ]
    for wanted, what, start_part in parts:
        if wanted:
            try:
                start_part(undo)
            except Exception as error:
                tracer.report_loss(f"{what} are not recorded: their observer could not be built.", error)


def start() -> None:
    """For `optally record`, which says in the environment what it wants."""
    # Without this file, `optally record` says that it never saw PyTorch.
    if folder := os.environ.get("OPTALLY_RECORD_FOLDER"):
        with suppress(OSError):
            (Path(folder) / "pytorch").touch()
    observe(
        Path(os.environ["OPTALLY_RECORD_TRACER"]),
        ExitStack(),
        with_modules=os.environ.get("OPTALLY_RECORD_MODULES") == "1",
        with_memory=os.environ.get("OPTALLY_RECORD_MEMORY") == "1",
        with_lines=os.environ.get("OPTALLY_RECORD_LINES") == "1",
    )
    tracer.finish_with_forked_workers()
