"""Errors, warnings and progress. The native module calls these too."""

import sys
import warnings
from types import FrameType


class Error(RuntimeError):
    """Bad input or usage. The message is the one that the command prints."""


class TraceWarning(UserWarning):
    """Something that the figures lack, such as dropped records or a file that was left out."""


for public in (Error, TraceWarning):
    public.__module__ = "optally"


def warn(text: str) -> None:
    """The warning names the first line outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, TraceWarning, stacklevel=level)


INTERRUPTED = "interrupted by "
interruptions: list[BaseException] = []


def keep_interruption(error: BaseException) -> str:
    """Keeps what a signal handler raised while a stream was read, and gives the stream's message."""
    interruptions[:] = [error]
    return INTERRUPTED + type(error).__name__


PROGRESS_WIDTH = 79


def write_progress(line: str) -> None:
    """Only for someone who is watching: in a terminal or a notebook."""
    if sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules):
        print(f"\r{line[:PROGRESS_WIDTH]:{PROGRESS_WIDTH}}\r", end="", file=sys.stderr, flush=True)


def show_progress(name: str, share: float) -> None:
    write_progress(f"{share:4.0%} {name}")


def hide_progress() -> None:
    write_progress("")
