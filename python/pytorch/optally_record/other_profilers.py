"""Steps aside while the program runs one of PyTorch's profilers, for those of our parts that it has no room for."""

import functools
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch

from . import tracer


class Running(threading.local):
    """The ids of this thread's profilers. torch.profiler's stops another inside it, which it starts in its own way."""

    def __init__(self) -> None:
        self.profilers: set[int] = set()


def give_way(pause: Callable[[], object], resume: Callable[[], object], what: str, undo: ExitStack) -> None:
    """Calls `pause` before a profiler starts and `resume` once it has stopped, on the thread that does so."""
    running = Running()

    @functools.cache
    def report_once() -> None:
        tracer.report_loss(f"{what} are not recorded while the program runs PyTorch's own profiler.")

    def before_start(profiler: object) -> None:
        if not getattr(profiler, "enabled", True):
            return
        if not running.profilers:
            pause()
            report_once()
        running.profilers.add(id(profiler))

    def after_stop(profiler: object) -> None:
        was_last = running.profilers == {id(profiler)}
        running.profilers.discard(id(profiler))
        if was_last:
            resume()

    def surround(profiler: type, start_name: str, stop_name: str) -> None:
        start, stop = getattr(profiler, start_name), getattr(profiler, stop_name)

        @functools.wraps(start)
        def start_after_pause(self: object, *arguments: Any) -> Any:
            before_start(self)
            return start(self, *arguments)

        @functools.wraps(stop)
        def stop_then_resume(self: object, *arguments: Any, **keywords: Any) -> Any:
            try:
                return stop(self, *arguments, **keywords)
            finally:
                after_stop(self)

        for name, ours, theirs in [(start_name, start_after_pause, start), (stop_name, stop_then_resume, stop)]:
            setattr(profiler, name, ours)
            undo.callback(setattr, profiler, name, theirs)

    surround(torch.profiler.profile, "start", "stop")
    autograd = torch.autograd.profiler
    for profiler in (autograd.profile, autograd.emit_nvtx, autograd.emit_itt):
        surround(profiler, "__enter__", "__exit__")
