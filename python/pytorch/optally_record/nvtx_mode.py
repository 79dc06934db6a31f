"""PyTorch's own NVTX ranges, for where the observer cannot be built. They need a CUDA build, but no GPU."""

import atexit
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from .other_profilers import give_way

# As they are before give_way() surrounds them.
ENTER, EXIT = torch.autograd.profiler.emit_nvtx.__enter__, torch.autograd.profiler.emit_nvtx.__exit__


@contextmanager
def without_synchronize() -> Iterator[None]:
    """emit_nvtx would initialise CUDA, and the program may yet fork or choose its device."""
    synchronize = torch.cuda.synchronize
    torch.cuda.synchronize = lambda device=None: None
    try:
        yield
    finally:
        torch.cuda.synchronize = synchronize


def start(undo: ExitStack) -> None:
    """The mode is set for this thread, and for autograd's threads while they work for it."""
    thread = threading.get_ident()
    running = []

    def turn_on() -> None:
        if threading.get_ident() == thread:
            mode = torch.autograd.profiler.emit_nvtx(record_shapes=True)
            with without_synchronize():
                ENTER(mode)
            running.append(mode)

    def turn_off() -> None:
        if threading.get_ident() == thread and running:
            with without_synchronize():
                EXIT(running.pop(), None, None, None)

    turn_on()
    give_way(turn_off, turn_on, "Operators", undo)
    undo.callback(turn_off)
    # PyTorch warns of a leak if a thread ends with the mode on.
    atexit.register(turn_off)
    undo.callback(atexit.unregister, turn_off)
