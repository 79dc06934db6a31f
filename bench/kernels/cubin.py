"""Reads the kernels in a program's sm_90 machine code with cuobjdump."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from bench.kernels.sass import Instruction, parse_sass
from bench.programs import output_of

ARCHITECTURE = "sm_90"


@dataclass
class Kernel:
    registers: int = 0
    local_bytes: int = 0  # A thread's stack: spills, and arrays that are indexed at run time.
    parameters: list[tuple[int, int]] = field(default_factory=list)  # The offset and size of each.
    constant_banks: dict[int, bytes] = field(default_factory=dict)  # Jump tables and __constant__ data.
    code: dict[int, Instruction] = field(default_factory=dict)  # By address.


def cuobjdump(program: Path, *options: str) -> str:
    return output_of("cuobjdump", "-arch", ARCHITECTURE, *options, program)


def read_kernels(program: Path) -> dict[str, Kernel]:
    """By symbol, and without their code, which is slow to disassemble."""
    kernels: dict[str, Kernel] = {}
    for cubin in cuobjdump(program, "-elf").split("Fatbin elf code"):
        sections = dict(re.findall(r"^(\.nv\.\S+)\n((?:[\t0].*\n|\n)*)", cubin, re.M))
        stacks = dict(re.findall(r"function: (\w+)\S*\smin stack size: (\w+)", cubin))
        for symbol, registers in re.findall(r"function: (\w+)\S*\sregister count: (\d+)", cubin):
            places = re.findall(r"Ordinal : \w+\sOffset +: (\w+)\sSize +: (\w+)", sections[f".nv.info.{symbol}"])
            banks = {2: sections.get(f".nv.constant2.{symbol}", ""), 3: sections.get(".nv.constant3", "")}
            kernels[symbol] = Kernel(
                int(registers),
                int(stacks[symbol], 16),
                sorted((int(offset, 16), int(size, 16)) for offset, size in places),
                {number: section_bytes(dump) for number, dump in banks.items()},
            )
    return kernels


def section_bytes(dump: str) -> bytes:
    return b"".join(int(word, 16).to_bytes(4, "little") for word in dump.split())


def disassemble(program: Path, kernels: dict[str, Kernel]) -> None:
    """Fills in their code."""
    for listing in cuobjdump(program, "-sass", "-fun", ",".join(kernels)).split("Function : ")[1:]:
        kernels[listing.split(maxsplit=1)[0]].code = parse_sass(listing)
