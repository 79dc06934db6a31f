"""Checks optally on this machine's GPU, within a time limit. docs/gpu-status.md lists the Python packages it needs.

The exit status is 0 if everything passed, 1 if anything failed, and 4 if nothing failed but time ran out.
"""

import argparse
import importlib.util
import os
import shutil
import signal
import sys
import time
from collections import Counter
from pathlib import Path

from bench.programs import has_gpu
from scripts.gpu_check.ledger import Entry, Ledger
from scripts.gpu_check.runner import GRACE_SECONDS, Runner
from scripts.gpu_check.stages import RESULTS, ROOT, Stage, all_stages

FAILED = 1
NO_GPU = 3
UNFINISHED = 4


def use_hosts_nvidia_libraries() -> None:
    """PyTorch's wheels come first, since the PyTorch that tests and benchmarks run must get its own."""
    wheels = importlib.util.find_spec("nvidia")
    roots = (wheels.submodule_search_locations or []) if wheels else []
    folders = [folder for root in roots for folder in sorted(Path(root).glob("*/lib"))]
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    path = [
        *map(str, folders),
        os.environ.get("LD_LIBRARY_PATH", ""),
        f"{toolkit}/lib64",
        f"{toolkit}/extras/CUPTI/lib64",
    ]
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, path))
    os.environ["PATH"] += f":{toolkit / 'bin'}"


def status_line(stage: Stage, ledger: Ledger, finished: bool) -> str:
    outcomes = ledger.outcomes(stage.name)
    counts = Counter(outcomes.values())
    if counts["failed"]:
        verdict = "FAILED" if finished else "FAILED and unfinished"
    elif not finished:
        verdict = "unfinished"
    else:
        verdict = "passed" if counts["passed"] else "skipped"
    line = (
        f"{stage.name}: {verdict} ({counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped)"
    )
    return "\n  cut short: ".join([line, *(check for check, outcome in outcomes.items() if outcome == "started")])


def run_stages(stages: list[Stage], ledger: Ledger, seconds: float, archive: Path) -> int:
    end = time.monotonic() + seconds - 2 * GRACE_SECONDS
    finished: set[str] = set()

    def summary() -> str:
        return "".join(status_line(stage, ledger, stage.name in finished) + "\n" for stage in stages)

    # At first no stage gets more than a third of the time, so that one that hangs leaves some for the others.
    for stage_seconds in (seconds / min(len(stages), 3), seconds):
        for stage in stages:
            started = time.monotonic()
            if stage.name in finished or started >= end:
                continue
            if stage.lacks_program:
                ledger.add(Entry(stage.name, f"{stage.needs_program} is not on the path", "skipped"))
            if stage.lacks_program or Runner(stage, ledger, min(started + stage_seconds, end)).run():
                finished.add(stage.name)
            print(
                f"[{time.monotonic() - started:3.0f} s]", status_line(stage, ledger, stage.name in finished), flush=True
            )
            (RESULTS / "summary.txt").write_text(summary())
            shutil.move(shutil.make_archive(str(RESULTS), "gztar", RESULTS.parent, RESULTS.name), archive)

    print(f"\n{summary()}The logs and captures are in {archive}.")
    if len(finished) < len(stages):
        print("Time ran out; --resume goes on from here.")
    if any("failed" in ledger.outcomes(stage.name).values() for stage in stages):
        return FAILED
    return UNFINISHED if len(finished) < len(stages) else 0


def main() -> int:
    known = {stage.name: stage for stage in all_stages()}
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"any of {', '.join(known)}; all by default")
    parser.add_argument("--minutes", type=float, default=9, help="the limit for the whole run (default: 9)")
    parser.add_argument("--resume", action="store_true", help="leave out what has passed in earlier runs")
    parser.add_argument("--output", type=Path, default=Path("gpu-check-results.tar.gz"), help="the archive to write")
    arguments = parser.parse_args()
    if unknown := set(arguments.stages) - set(known):
        parser.error(f"no stage is called {', '.join(sorted(unknown))}")
    if arguments.minutes * 60 <= 2 * GRACE_SECONDS:
        parser.error(f"--minutes must be more than {2 * GRACE_SECONDS / 60}")
    if not has_gpu():
        print(f"gpu-check: the driver finds no GPU; {ROOT / 'bin/optally'} doctor says why", file=sys.stderr)
        return NO_GPU

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    use_hosts_nvidia_libraries()
    os.environ.update(OPTALLY_BIN=str(ROOT / "bin"), OPTALLY_ONNX_DATA=str(ROOT / "onnx-data"))
    RESULTS.mkdir(exist_ok=True)
    ledger = Ledger(RESULTS / "outcomes.jsonl")
    stages = [known[name] for name in dict.fromkeys(arguments.stages or known)]
    for stage in stages:
        ledger.forget(stage.name, "started", "failed", "skipped")
        if not arguments.resume:
            ledger.forget(stage.name, "passed")
    return run_stages(stages, ledger, arguments.minutes * 60, arguments.output)


if __name__ == "__main__":
    sys.exit(main())
