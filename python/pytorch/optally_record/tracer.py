"""The tracer library that records this process, and telling the user what is not recorded."""

import ctypes
import sys
from multiprocessing import util
from pathlib import Path

PATH: Path
LIBRARY: ctypes.CDLL


def load(path: Path) -> None:
    """The observers name the library without a folder, and find this copy because it is loaded."""
    global PATH, LIBRARY
    PATH, LIBRARY = path, ctypes.CDLL(str(path))


def finish_with_forked_workers() -> None:
    """multiprocessing's children, such as a DataLoader's, leave by _exit, which reports would take for a crash."""
    last = -1000
    util.register_after_fork(LIBRARY, lambda library: util.Finalize(None, library.optally_stop, exitpriority=last))


def say(text: str) -> None:
    print(f"optally: {text}", file=sys.stderr, flush=True)


def report_loss(sentence: str, detail: object = "") -> None:
    """Says it now and in the capture's reports. Only the terminal gets `detail`, which may hold the user's paths."""
    say(f"{sentence} {detail}".rstrip())
    LIBRARY.optally_pytorch_note(sentence.encode())
