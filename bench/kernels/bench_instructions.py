"""The warp instructions that our own kernels issue on an H100, counted in their machine code. It needs no GPU.

OPTALLY_CASES is a regular expression that chooses cases by name. OPTALLY_LISTING=1 prints the instructions that were
followed, each with the times that the average warp issues it.
"""

import math
import os
import random
from collections.abc import Iterator
from pathlib import Path

from bench.kernels import follower
from bench.kernels.cases import all_cases
from bench.kernels.cubin import ARCHITECTURE, Kernel, disassemble, read_kernels
from bench.kernels.launches import BUFFER_SPACING, WORKSPACE, Launch, buffer_addresses, launches_of
from bench.kernels.operation import Operation
from bench.kernels.sass import CannotFollowError
from bench.kernels.threads import WARP_SIZE
from bench.programs import wanted
from bench.result import Counts, Figure, Result, Unmeasured

# An H100 SXM: 132 multiprocessors, each with four schedulers that issue one warp instruction a cycle.
INSTRUCTIONS_PER_SECOND = 132 * 4 * 1.98e9
BYTES_PER_SECOND = 3e12

MAX_ISSUE_OVER_MEMORY = 0.5
MAX_REGISTERS = 64

# More threads are followed only if fewer do not store their share of the outputs, to within the tolerance.
SAMPLED_THREADS = (1024, 8192, 65536)
STORE_TOLERANCE = 0.05


def sample_blocks(launch: Launch, threads: int) -> list[int]:
    """One from each equal part of the grid, at random so as not to keep step with the rows of a tensor."""
    blocks = math.prod(launch.grid)
    parts = min(blocks, max(threads // math.prod(launch.block), 2))
    generator = random.Random(0)
    return [generator.randrange(n * blocks // parts, (n + 1) * blocks // parts) for n in range(parts)]


def grid_warps(launch: Launch) -> int:
    return math.prod(launch.grid) * math.ceil(math.prod(launch.block) / WARP_SIZE)


def output_bytes_stored(operation: Operation, path: follower.Path) -> int:
    outputs = list(zip(buffer_addresses(operation)["outputs"], operation.outputs, strict=True))
    total = 0
    for addresses, size in path.stores:
        inside = sum(int(((addresses >= at) & (addresses + size <= at + y.bytes)).sum()) for at, y in outputs)
        if inside + (addresses // BUFFER_SPACING == WORKSPACE // BUFFER_SPACING).sum() != addresses.size:
            raise CannotFollowError("a store is neither in an output nor in the workspace")
        total += inside * size
    return total


def follow(operation: Operation, launches: list[Launch], kernels: dict[str, Kernel]) -> list[follower.Path]:
    """A path for each launch. A wrong path, or a sample that is unlike the grid, would store the wrong amount."""
    expected = sum(output.bytes for output in operation.outputs)
    for threads in SAMPLED_THREADS:
        paths = [follower.Follower(kernels[each.symbol], each, sample_blocks(each, threads)).run() for each in launches]
        stored = sum(
            output_bytes_stored(operation, path) * grid_warps(launch) / path.warps
            for launch, path in zip(launches, paths, strict=True)
        )
        if abs(stored - expected) <= STORE_TOLERANCE * expected:
            return paths
    raise CannotFollowError(f"the grid would store {stored:.0f} bytes, but the outputs have {expected}")


def print_listing(launch: Launch, kernel: Kernel, path: follower.Path) -> None:
    print(f"{launch.symbol}: grid {launch.grid}, block {launch.block}, {path.warps} warps followed")
    for address, issued in sorted(path.issued.items()):
        note = f"  // depends on data: {path.data_branches[address]}" if address in path.data_branches else ""
        print(f"{issued / path.warps:8.2f}  {address:05x}  {kernel.code[address].text}{note}")


def count(name: str, operation: Operation, launches: list[Launch], kernels: dict[str, Kernel]) -> tuple[Counts, bool]:
    """The figures of one case, and whether they meet the targets."""
    instructions = 0.0
    for launch, path in zip(launches, follow(operation, launches, kernels), strict=True):
        instructions += path.issued.total() * grid_warps(launch) / path.warps
        if os.environ.get("OPTALLY_LISTING") == "1":
            print_listing(launch, kernels[launch.symbol], path)
    memory_time = sum(tensor.bytes for tensor in operation.operands + operation.outputs) / BYTES_PER_SECOND
    ratio = instructions / INSTRUCTIONS_PER_SECOND / memory_time
    registers = max(kernels[launch.symbol].registers for launch in launches)
    figures = [
        Figure("issue time", "of memory time", round(ratio, 3), target=f"at most {MAX_ISSUE_OVER_MEMORY}"),
        Figure("registers", "a thread", registers, target=f"at most {MAX_REGISTERS}"),
        Figure("local memory", "bytes", max(kernels[launch.symbol].local_bytes for launch in launches)),
        Figure("instructions", "a warp", round(instructions / sum(map(grid_warps, launches)))),
    ]
    return Counts(name, figures), ratio <= MAX_ISSUE_OVER_MEMORY and registers <= MAX_REGISTERS


def measure(bin_dir: Path) -> Iterator[Result]:
    program = bin_dir / "bench_kernel_launches"
    if not program.exists():
        yield Unmeasured("instructions", "optally was built without CUDA (OPTALLY_CUDA=on installs a toolkit)")
        return
    kernels = read_kernels(program)
    if not kernels:
        yield Unmeasured("instructions", f"the build has no {ARCHITECTURE} machine code")
        return
    cases = {name: operation for name, operation in all_cases().items() if wanted(name)}
    if not cases:
        raise ValueError(f"no case matches OPTALLY_CASES; names are like '{next(iter(all_cases()))}'")

    sizes = {symbol: [size for _, size in kernel.parameters] for symbol, kernel in kernels.items()}
    launches = launches_of(program, list(cases.values()), sizes)
    disassemble(program, {launch.symbol: kernels[launch.symbol] for of_case in launches for launch in of_case})

    missed = failed = 0
    for (name, operation), of_case in zip(cases.items(), launches, strict=True):
        try:
            counts, meets_targets = count(name, operation, of_case, kernels)
        except CannotFollowError as error:
            failed += 1
            yield Unmeasured(name, str(error))
        else:
            missed += not meets_targets
            yield counts
    if failed:
        raise CannotFollowError(f"{failed} of {len(cases)} cases could not be followed")
    yield Figure("cases that miss a target", f"of {len(cases)}", missed)
