"""Prints the milliseconds that optally and ONNX Runtime take for a model: python -m bench.executor.race OPTALLY FILE.

It is a program, because ONNX Runtime chooses its instructions once in a process.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy

from bench.executor.onnx_runtime import OnnxRuntime
from bench.executor.timing import in_turns, run_command, timer
from bench.programs import output_of

ROUNDS = 5
ROUND_MS = 200
TOLERANCE = 1e-4


def race(program: Path, file: Path) -> dict[str, float | bool]:
    files = {path.stem: path for path in file.with_suffix("").glob("*.npy")}
    peer = OnnxRuntime(file, {name: numpy.load(path) for name, path in files.items()})
    iterations = max(round(ROUND_MS / timer(peer.run, 1)()), 3)
    options = ["--device", "cpu", "--optimize", *(f"--input={name}={files[name]}" for name in peer.inputs)]

    with tempfile.TemporaryDirectory() as folder:
        output_of(*run_command(program, file, *options, "--save-outputs", folder, iterations=1))
        expected = peer.first_output()
        error = numpy.abs(numpy.load(Path(folder) / "output.npy") - expected).max() / numpy.abs(expected).max()
    if not error <= TOLERANCE:
        raise RuntimeError(f"the outputs of {file.name} differ by {error} of the largest")

    disturbed = []

    def optally() -> float:
        summary = json.loads(output_of(*run_command(program, file, *options, iterations=iterations)))["summary"]
        disturbed.append("disturbed_percent" in summary["properties"])
        return float(summary["iteration_median_ns"]) / 1e6

    ours, theirs = in_turns([optally, peer.timer(iterations)], ROUNDS)
    return {"ours": ours, "theirs": theirs, "disturbed": 2 * sum(disturbed) > ROUNDS}


if __name__ == "__main__":
    print(json.dumps(race(*map(Path, sys.argv[1:]))))
