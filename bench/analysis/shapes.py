"""Small PyTorch traces in the shapes that make a careless algorithm quadratic. The tests use them too."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

Event = dict[str, Any]


def event(category: str, name: str, start: int, duration: int, **args: int) -> Event:
    pid = 0 if category == "kernel" else 1
    return {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": 1, "ts": start, "dur": duration, "args": args}


def launch(number: int, kernel: str, duration: int = 2, stream: int = 7) -> Iterator[Event]:
    """Launches are 10 us apart."""
    yield event("cuda_runtime", "cudaLaunchKernel", 10 * number + 2, 2, correlation=number + 1)
    yield event("kernel", kernel, 10 * number + 5, duration, correlation=number + 1, device=0, stream=stream)


def open_ranges(count: int) -> Iterator[Event]:
    """All are open at once, and they end in the order in which they began, like requests in a queue."""
    for number in range(count):
        yield event("user_annotation", "request", 10 * number, 10 * count)
        yield from launch(number, "kernel")


def overlapping_kernels(count: int) -> Iterator[Event]:
    """Each is still running when the last one starts."""
    for number in range(count):
        yield from launch(number, "kernel", 10 * count)


def many_streams(count: int) -> Iterator[Event]:
    """One range launches a kernel on each."""
    yield event("user_annotation", "step", 0, 10 * count)
    for number in range(count):
        yield from launch(number, "kernel", stream=number)


def nested_ranges(count: int) -> Iterator[Event]:
    """Each has its own name, and launches a kernel with its own name."""
    for number in range(count):
        yield event("user_annotation", f"range {number}", 10 * number, 20 * (count - number))
        yield from launch(number, f"kernel {number}")


def write_trace(path: Path, events: Iterable[Event]) -> Path:
    path.write_text(json.dumps({"schemaVersion": 1, "traceEvents": list(events)}))
    return path
