"""Opens a range for each call of a function of the user's own."""

import functools
import inspect
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

from . import build
from .other_profilers import give_way

# What lies between a program and its operators, besides Python's own library. Others, such as transformers, count as
# the user's, as they do in torch.profiler's traces.
LIBRARIES = {
    "functorch",
    "mpmath",
    "networkx",
    "numpy",
    "optally",
    "sympy",
    "torch",
    "torchgen",
    "triton",
    "typing_extensions",
}
HOOK_FOLDER = Path(__file__).parent.parent
STANDARD_LIBRARY = Path(inspect.__file__).parent


@functools.lru_cache(maxsize=4096)
def name_of_file(file: str) -> str:
    """Its path below the nearest folder of sys.path, as torch.profiler names it; empty if it is not the user's."""
    if file.startswith("<"):
        return file if file.startswith(("<string>", "<stdin>", "<ipython")) else ""
    path = Path(file)
    folders = [folder for folder in map(Path, sys.path) if folder.is_absolute() and folder in path.parents]
    folder = max(folders, key=lambda folder: len(folder.parts), default=path.parent)
    name = path.relative_to(folder)
    is_library = folder == STANDARD_LIBRARY or name.parts[0].removesuffix(".py") in LIBRARIES
    return "" if is_library or HOOK_FOLDER in path.parents or "torchinductor_" in file else str(name)


def start(undo: ExitStack) -> None:
    extension = build.python_extension("lines")

    def start_in_this_thread(*_event: object) -> None:
        frames = []
        frame = inspect.currentframe()
        while frame is not None:
            frames.append(frame)
            frame = frame.f_back
        extension.start(name_of_file, frames[::-1])

    start_in_this_thread()
    undo.callback(extension.stop_all_threads)
    undo.callback(threading.setprofile, threading.getprofile())
    # A new thread calls this at its first event, and the extension then takes its place.
    threading.setprofile(start_in_this_thread)
    # torch.profiler's with_stack replaces the profile function, which would leave our ranges open.
    give_way(extension.stop, start_in_this_thread, "Lines", undo)
