"""The wheel's `optally` command. It stands outside the package, whose import would load the tracer for nothing."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and a recorded program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(__file__.removesuffix("_command.py") + "/bin/optally", sys.argv)
