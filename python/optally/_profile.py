"""Records this process."""

from __future__ import annotations

import os
import sys
import threading
from contextlib import ExitStack
from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import _native
from ._messages import Error
from ._options import StrPath, list_paths
from ._results import Report

if TYPE_CHECKING:
    import torch
    from typing_extensions import Self

STARTING = threading.Lock()


def pytorch_hook() -> Any:
    """The package that `optally record --pytorch` runs, which is installed with the tracer."""
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    if "optally_record" not in sys.modules:
        folder = _native.tracer_path().parent.parent / "share/optally/pytorch"
        spec = PathFinder.find_spec("optally_record", [str(folder)])
        if spec is None:
            raise Error(f"recording PyTorch needs {folder}, which is missing")
        sys.modules[spec.name] = module_from_spec(spec)
    return import_module("optally_record.startup")


class profile:
    """Records this process's ranges, CUDA calls and GPU work, and PyTorch's operators if torch has been imported.

        with optally.profile(model, skip=2, steps=10) as profile:
            for batch in batches:
                train(batch)
                profile.step()
        print(profile.report)

    `step()` ends an iteration. The first `skip` of them are not recorded, and recording stops after `steps` more.
    Modules are named by their paths in `model`, or without it in the outermost module that is called. `modules`,
    `lines` and `memory` are as in `optally record --pytorch`.

    A process runs one profile at a time, and any number in turn. Each start replaces this object's last recording.
    """

    def __init__(
        self,
        model: torch.nn.Module | None = None,
        *,
        skip: int = 0,
        steps: int | None = None,
        modules: bool = True,
        lines: bool = False,
        memory: bool = False,
    ) -> None:
        if model is not None and not hasattr(model, "named_modules"):
            raise TypeError(f"model must be a torch.nn.Module, not a {type(model).__name__}")
        if skip < 0 or (steps is not None and steps < 1):
            raise ValueError("skip must not be negative, and steps must be at least 1")
        self._pytorch = {"model": model, "with_modules": modules, "with_lines": lines, "with_memory": memory}
        self._skip = skip
        self._steps = steps
        self._running: ExitStack | None = None
        self._process = 0
        self._steps_ended = 0
        self._open_step: int | None = None
        self._recorded: _native.Traces | None = None
        self._report: Report | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begins, as entering the `with` block does."""
        with ExitStack() as undo:
            with STARTING:
                if "OPTALLY_RECORD_FOLDER" in os.environ:
                    raise Error("optally record is recording this process already, so optally.profile cannot")
                if _native.capture_path() is not None:
                    raise Error("this process is being recorded already: stop the other profile first")
                _native.open_capture()
            undo.callback(_native.close_capture)
            self._recorded = self._report = None
            self._steps_ended = 0
            self._process = os.getpid()
            # Through the skipped steps too, since that is when programs capture their CUDA graphs.
            if "torch" in sys.modules:
                pytorch_hook().observe(_native.tracer_path(), undo, **self._pytorch)
            if self._skip == 0:
                self._begin_step()
            self._running = undo.pop_all()

    def _begin_step(self) -> None:
        if self._steps_ended == self._skip:
            _native.start()
        self._open_step = _native.begin_step()

    def _end_step(self) -> None:
        if self._open_step is not None:
            _native.end_step(self._open_step)
        self._open_step = None

    def step(self) -> None:
        """Ends an iteration. After the last of `steps`, it does nothing."""
        if self._running is None or self._process != os.getpid():
            return
        self._end_step()
        self._steps_ended += 1
        if self._steps_ended - self._skip == self._steps:
            self.stop()
        elif self._steps_ended >= self._skip:
            self._begin_step()

    def stop(self) -> None:
        """Waits for the GPU and ends the recording, as leaving the `with` block does."""
        running, self._running = self._running, None
        # A forked child has no part in its parent's recording.
        if running is None or self._process != os.getpid():
            return
        with running:
            # What follows the last step() is cut short by the stop, and so is no whole iteration.
            running.callback(self._end_step)
            if self._steps_ended < self._skip:
                return
            _native.stop()
            _native.set_property("steps", "marked" if self._steps_ended > self._skip else "unmarked")
            # The file has no name, and lasts while it is open.
            descriptor = os.open(str(_native.capture_path()), os.O_RDONLY)
            try:
                self._recorded = _native.Traces.of_descriptor(descriptor, "profile", [])
            finally:
                os.close(descriptor)

    def _traces(self) -> _native.Traces:
        if self._recorded is not None:
            return self._recorded
        if self._running is not None:
            raise Error("the profile is still running: use it after its `with` block, or after stop()")
        if self._steps_ended < self._skip:
            raise Error(f"nothing was recorded: skip is {self._skip}, and step() was called {self._steps_ended} times")
        raise Error("the profile has not been run: use it in a `with` block")

    @property
    def report(self) -> Report:
        """The report on the last recording. `optally.load(profile, ...)` takes options."""
        if self._report is None:
            self._report = Report(self._traces(), {})._with_warnings()
        return self._report

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Writes the last recording as a capture, for the command or for `load`. Only `force` replaces a file."""
        self._traces().save_capture(list_paths(path)[0], force)
