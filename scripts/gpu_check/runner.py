"""Runs a stage's unfinished checks until a deadline, and prints each failure as it happens."""

import contextlib
import importlib.util
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from scripts.gpu_check.ledger import Entry, Ledger
from scripts.gpu_check.stages import RESULTS, ROOT, Command, Stage

# For an interrupted process to say where it was.
GRACE_SECONDS = 3
DETAIL_LINES = 25
# pytest's exit statuses when it has run all that it was asked to: all passed, some failed, and there were none.
PYTEST_FINISHED = (0, 1, 5)


def execute(words: list[str | Path], env: dict[str, str], log: Path, must_stop: Callable[[], bool]) -> int | None:
    """The exit status, or None if it had to stop first. No process of the command outlives it."""
    with log.open("w") as output:
        try:
            process = subprocess.Popen(
                words, stdout=output, stderr=output, cwd=ROOT, env=os.environ | env, start_new_session=True
            )
        except OSError as error:
            print(error, file=output)
            return 127
    try:
        while not must_stop():
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(0.1)
        os.killpg(process.pid, signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(GRACE_SECONDS)
        return None
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def last_lines(text: str) -> str:
    return "\n".join(text.splitlines()[-DETAIL_LINES:])


class Runner:
    def __init__(self, stage: Stage, ledger: Ledger, deadline: float) -> None:
        self.stage = stage
        self.ledger = ledger
        self.deadline = deadline
        self.workers = 1 if stage.timed else len(os.sched_getaffinity(0))

    def must_stop(self) -> bool:
        return time.monotonic() >= self.deadline

    def run(self) -> bool:
        """Returns whether every check of the stage has now finished."""
        finished = self.ledger.finished(self.stage.name)
        commands = [command for command in self.stage.commands if command.name not in finished]
        with ThreadPoolExecutor(self.workers) as pool:
            try:
                printed = len(self.ledger.entries())
                jobs = [pool.submit(self.run_command, command) for command in commands]
                if self.stage.tests:
                    jobs.append(pool.submit(self.run_tests))
                self.print_failures_until_done(jobs, printed)
            finally:
                # After Ctrl-C this stops the commands, which are in sessions of their own and get no signal.
                self.deadline = 0
        results = [job.result() for job in jobs]
        return all(results)

    def print_failures_until_done(self, jobs: list[Future[bool]], printed: int) -> None:
        running = True
        while running:
            running = bool(wait(jobs, timeout=0.25).not_done)
            for entry in self.ledger.entries()[printed:]:
                printed += 1
                if entry.outcome == "failed":
                    print(f"FAILED {entry.stage}: {entry.check}\n{last_lines(entry.detail)}\n", flush=True)

    def new_log(self, name: str) -> Path:
        stem = f"{self.stage.name}-{name}".replace(" ", "-")
        return RESULTS / f"{stem}-{len(list(RESULTS.glob(f'{stem}-[0-9]*.log'))) + 1}.log"

    def run_command(self, command: Command) -> bool:
        if self.must_stop():
            return False
        self.ledger.add(Entry(self.stage.name, command.name, "started"))
        log = self.new_log(command.name)
        status = execute(command.words, self.stage.env | command.env, log, self.must_stop)
        text = log.read_text(errors="replace")
        if command.shown and not status:
            print(text, end="", flush=True)
        if status is not None:
            outcome = Entry(self.stage.name, command.name, "failed" if status else "passed", last_lines(text))
            self.ledger.add(outcome)
        return status is not None

    def run_tests(self) -> bool:
        words: list[str | Path] = [sys.executable, "-m", "pytest", "--tb=short", *self.stage.tests]
        words += ["-p", "scripts.gpu_check.pytest_ledger", f"--ledger={self.ledger.path}", f"--stage={self.stage.name}"]
        if self.workers > 1 and importlib.util.find_spec("xdist"):
            # Neighbouring tests share an exported model, and this way of dealing keeps them together.
            words += ["--numprocesses", str(self.workers), "--dist", "worksteal"]
        log = self.new_log("pytest")
        # Each worker's PyTorch and ONNX Runtime would otherwise take all the cores.
        status = execute(words, {"OMP_NUM_THREADS": "1"} | self.stage.env, log, self.must_stop)
        any_failed = "failed" in self.ledger.outcomes(self.stage.name).values()
        if status is not None and (status not in PYTEST_FINISHED or (status == 1 and not any_failed)):
            self.ledger.add(Entry(self.stage.name, "pytest", "failed", last_lines(log.read_text(errors="replace"))))
        return status is not None
