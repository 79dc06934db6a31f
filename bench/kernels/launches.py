"""Asks bench_kernel_launches which kernels an operation launches, and with what."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.kernels.operation import Operation
from bench.programs import output_of

# Buffers get made-up addresses this far apart, so an address says which buffer it is in.
BUFFER_SPACING = 1 << 36
WORKSPACE = BUFFER_SPACING


@dataclass(frozen=True)
class Launch:
    symbol: str
    grid: list[int]
    block: list[int]
    parameters: list[list[int]]  # The bytes of each.


def buffer_addresses(operation: Operation) -> dict[str, list[int]]:
    """Each is a multiple of 256 and of nothing larger, as ops::buffer_alignment promises no more."""
    count = len(operation.operands)
    addresses = [WORKSPACE + (n + 1) * BUFFER_SPACING + 256 for n in range(count + len(operation.outputs))]
    outputs = [addresses[operation.updates.get(n, count + n)] for n in range(len(operation.outputs))]
    return {"inputs": addresses[:count], "outputs": outputs}


def launches_of(
    program: Path, operations: list[Operation], parameter_sizes: dict[str, list[int]]
) -> list[list[Launch]]:
    calls = [{"operation": asdict(each), "workspace": WORKSPACE, **buffer_addresses(each)} for each in operations]
    lines = output_of(program, stdin=json.dumps({"parameter_sizes": parameter_sizes, "calls": calls})).splitlines()
    return [[Launch(**launch) for launch in json.loads(line)] for line in lines]
